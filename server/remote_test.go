package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestOldServersMayRefuseDiscoveryInAnyWay(t *testing.T) {
	t.Parallel()
	refuseWith := func(status int, body string) api.NewServer {
		return Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") == wire.Discover {
				http.Error(w, body, status)
			} else {
				Script{}.ServeHTTP(w, r)
			}
		}))
	}
	g := Start(t)
	for name, definition := range map[string]api.NewServer{
		"error": ScriptChild(Script{}), "silence": ScriptChild(Script{Replies: map[string]string{wire.Discover: ""}}),
		"empty": ScriptChild(Script{Replies: map[string]string{wire.Discover: `"result":{}`}}),
		"h404":  refuseWith(404, "nothing here"), "h500": refuseWith(500, "oops"),
		"h400":   refuseWith(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no session"}}`),
		"listed": refuseWith(400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"old","data":{"supported":["2025-06-18"]}}}`),
	} {
		added := g.Add(name, definition)
		g.Stateless(wire.CallTool, `{"name":"`+name+`__mirror"}`).Want(200, `"resultType":"complete"`).Lacks("protocolVersion")
		if g.Running(added.ID) != 1 || g.Server(added.ID).Status != api.ServerStatusCONNECTED {
			t.Errorf("%s: the probe left a trace", name)
		}
	}
	g.Add("h401", refuseWith(401, "who"))
	g.Stateless(wire.CallTool, `{"name":"h401__mirror"}`).Want(200, "-32603", "401")
	g.Add("future", refuseWith(400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"new","data":{"supported":["2030-01-01"]}}}`))
	g.Stateless(wire.CallTool, `{"name":"future__mirror"}`).Want(200, "-32603", "2030-01-01")
}

func TestForgottenSessionIsOpenedAgainAndNoCallRunsTwice(t *testing.T) {
	t.Parallel()
	for _, status := range []int{404, 400} {
		var current, handshakes, calls atomic.Int32
		g := Start(t)
		g.Add("up", Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch text := string(body); {
			case strings.Contains(text, `"initialize"`):
				handshakes.Add(1)
				w.Header().Set(wire.HeaderSession, fmt.Sprint(current.Load()))
			case r.Header.Get(wire.HeaderSession) != fmt.Sprint(current.Load()):
				http.Error(w, "unknown", status)
				return
			case strings.Contains(text, "drop"):
				calls.Add(1)
				panic(http.ErrAbortHandler)
			case strings.Contains(text, "invalid"):
				w.WriteHeader(http.StatusBadRequest)
			}
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			Script{}.ServeHTTP(w, r)
		})))
		current.Add(1)
		g.Call("up__mirror", "{}").Want(200)
		g.Call("up__mirror", `{"drop":true}`).Want(502)
		g.Call("up__reply", `{"error":{"code":-32602,"message":"invalid checkout session"}}`).Want(400, "invalid")
		if handshakes.Load() != 2 || calls.Load() != 1 {
			t.Errorf("HTTP %d: %d handshakes, and the dropped call ran %d times", status, handshakes.Load(), calls.Load())
		}
	}
}

func TestRemoteThatGoesAwayAndAStreamThatIsResumed(t *testing.T) {
	t.Parallel()
	sdk := NewSDKServer("remote")
	mcp.AddTool(sdk, &mcp.Tool{Name: "hang_up"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "resumed"}}}, nil, nil
	})
	running := httptest.NewServer(Streamable(sdk, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}))
	g := Start(t)
	added := g.Add("up", api.NewServer{Transport: api.TransportSSE, EndpointURL: new(running.URL + "/?token=hunter22")})
	wantText(t, g.Text("up__hang_up", "{}"), "resumed")
	Check(t, running.Config.Close())
	Eventually(t, "the status is ERROR without a call", statusIs(g, added.ID, api.ServerStatusERROR))
	g.Call("up__echo", "{}").Want(502, "connection refused").Lacks("hunter22")
	g.Restart()
	if status := g.Server(added.ID).Status; status != api.ServerStatusERROR {
		t.Errorf("after a restart it is %s", status)
	}
}

// hooked serves a script with a session. The hook sees each message first, and reports whether it answered.
func hooked(script Script, hook func(w http.ResponseWriter, m *wire.Message) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := Must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		w.Header().Set(wire.HeaderSession, "only")
		if r.Method != http.MethodPost || !hook(w, Must(wire.Parse(body))) {
			script.ServeHTTP(w, r)
		}
	}
}

func TestCallIsNotRepeatedWhenItsStreamCannotBeResumed(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	var refuseNext atomic.Bool
	g := Start(t, func(c *server.Config) {
		c.Egress.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if refuseNext.Swap(false) {
				return nil, &net.OpError{Op: "dial", Err: io.ErrClosedPipe}
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	})
	handler := hooked(Script{}, func(w http.ResponseWriter, m *wire.Message) bool {
		if m.Method != wire.CallTool || runs.Add(1) > 1 {
			return false
		}
		refuseNext.Store(true)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
		return true
	})
	g.Add("up", Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		handler(w, r)
	})))
	if g.Call("up__mirror", "{}").Want(502, "ended before its reply"); runs.Load() != 1 {
		t.Errorf("the call ran %d times", runs.Load())
	}
}

func TestSessionErrorWithTheRequestsIDIsStillALostSession(t *testing.T) {
	t.Parallel()
	var forgotten atomic.Bool
	g := Start(t)
	g.Add("up", Remote(t, hooked(Script{}, func(w http.ResponseWriter, m *wire.Message) bool {
		if m.Method == wire.Initialize {
			forgotten.Store(false)
		}
		if !forgotten.Load() {
			return false
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"not initialized"}}`, m.ID)
		return true
	})))
	for range 8 {
		forgotten.Store(true)
		g.Call("up__mirror", "{}").Want(200)
	}
}

func TestBrokenListsNeitherHideToolsNorLoop(t *testing.T) {
	t.Parallel()
	refusing := func(method string) api.NewServer {
		script := Script{Replies: map[string]string{wire.Initialize: `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}}}`}}
		return Remote(t, hooked(script, func(w http.ResponseWriter, m *wire.Message) bool {
			if m.Method == method {
				http.NotFound(w, nil)
			}
			return m.Method == method
		}))
	}
	g := Start(t)
	if added := g.Add("up", refusing(wire.ListTemplates)); len(added.CachedTools) != 3 {
		t.Errorf("the tools are %s", JSON(added.CachedTools))
	}
	path := "/api/mcp/servers/" + g.Register(refusing(wire.ListTools)).ID
	g.Do("POST", path+"/connect", "").Want(400)
	Eventually(t, "it backs off", func() bool { return strings.Contains(g.Do("GET", path+"/metrics", "").Body, `"OPEN"`) })
}

func TestCallsFinishOnAServerThatIsDraining(t *testing.T) {
	t.Parallel()
	begun, finish := make(chan struct{}), make(chan struct{})
	posts := hooked(Script{}, func(_ http.ResponseWriter, m *wire.Message) bool {
		if m.Method == wire.CallTool {
			close(begun)
			<-finish
		}
		return false
	})
	draining := make(chan struct{})
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Connection", "close"); r.Method != http.MethodGet {
			posts(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "retry: 1\n\n")
		w.(http.Flusher).Flush()
		<-draining
	}))
	defer running.Close()
	g := Start(t)
	added := g.Add("up", api.NewServer{Transport: api.TransportSSE, EndpointURL: &running.URL})
	reply := make(chan Reply)
	go func() { reply <- g.Call("up__mirror", "{}") }()
	Receive(t, begun)
	_ = running.Listener.Close()
	close(draining)
	Eventually(t, "the server counts as down", statusIs(g, added.ID, api.ServerStatusERROR))
	close(finish)
	Receive(t, reply).Want(200)
}
