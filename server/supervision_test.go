package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// inShell wraps a child in a shell script, in which "$@" is the child's command.
func inShell(definition api.NewServer, script string) api.NewServer {
	definition.Args = &[]string{"-c", script, "sh", Must(os.Executable())}
	definition.Command = new("/bin/sh")
	return definition
}

func statusIs(g *Gateway, id string, status api.ServerStatus) func() bool {
	return func() bool { return g.Server(id).Status == status }
}

func TestKilledChildIsShownAsFailedUntilItIsBack(t *testing.T) {
	t.Parallel()
	g := Start(t)
	blocker := filepath.Join(t.TempDir(), "blocked")
	added := g.Add("up", inShell(SDKChild(), `if [ -e `+blocker+` ]; then echo "port in use" >&2; exit 1; fi; exec "$@"`))
	g.Add("other", SDKChild())
	session := g.Initialize("/mcp", Handshake, "{}")
	stream := session.Stream("")
	session.Post(Request(wire.Subscribe, `{"uri":"toolyard://up/`+NoteURI+`"}`)).Want(200, `"result"`)
	pid, otherPid := g.Text("up__pid", "{}"), g.Text("other__pid", "{}")

	Check(t, os.WriteFile(blocker, nil, 0o600))
	Check(t, syscall.Kill(Must(strconv.Atoi(pid)), syscall.SIGKILL))
	Eventually(t, "the status is ERROR", statusIs(g, added.ID, api.ServerStatusERROR))
	g.Do("GET", "/api/mcp/servers/"+added.ID+"/health", "").Want(200, "unavailable")
	g.Do("GET", "/api/mcp/servers/"+added.ID+"/metrics", "").Want(200, "OPEN")
	g.Call("up__echo", "{}").Want(502, "UPSTREAM_ERROR", "server up failed", "port in use")
	session.Call("up__echo", "{}").Want(200, "-32603", "exit status 1")
	g.Do("GET", "/api/tools", "").Want(200, "up__echo", "other__echo")

	Check(t, os.Remove(blocker))
	Eventually(t, "it has restarted by itself", statusIs(g, added.ID, api.ServerStatusCONNECTED))
	if g.Text("up__pid", "{}") == pid || g.Text("other__pid", "{}") != otherPid {
		t.Error("not exactly the killed child was restarted")
	}
	Eventually(t, "the subscription is back", func() bool { return g.Text("up__following", "{}") == "1" })
	g.Text("up__touch", "{}")
	wantText(t, Receive(t, stream), wire.ResourceUpdated)
}

func TestCallThatCrashesItsChildIsNotRepeated(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	g.Call("up__crash", `{"text":"last words"}`).Want(502, "exit status 3", "last words")
	wantText(t, g.Text("up__echo", `{"text":"back"}`), "back")
	if lines := g.Server(added.ID).Stderr; len(lines) != 1 {
		t.Errorf("stderr is %q", lines)
	}
}

func TestStoppingAChildEndsItsStubbornDescendants(t *testing.T) {
	t.Parallel()
	for _, stop := range []string{"disconnect", "delete", "shutdown"} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			g := Start(t)
			pidFile := filepath.Join(t.TempDir(), "pid")
			added := g.Add("up", inShell(SDKChild(), `trap '' TERM; sleep 300 & echo $! > `+pidFile+`; "$@"; wait`))
			pid := strings.TrimSpace(string(Must(os.ReadFile(pidFile))))
			if !Alive(pid) {
				t.Fatal("the descendant is not running")
			}
			switch stop {
			case "disconnect":
				g.Do("POST", "/api/mcp/servers/"+added.ID+"/disconnect", "").Want(200)
			case "delete":
				g.Do("DELETE", "/api/mcp/servers/"+added.ID, "").Want(200)
			default:
				g.Stop()
			}
			Eventually(t, "the descendant is gone", func() bool { return !Alive(pid) })
		})
	}
}

func TestIdleChildStopsAndListingDoesNotStartIt(t *testing.T) {
	t.Parallel()
	g := Start(t)
	brief, lasting := SDKChild(), SDKChild()
	brief.IdleTimeout, lasting.IdleTimeout = new(1), new(0)
	stopping, staying, usual := g.Add("brief", brief), g.Add("lasting", lasting), g.Add("usual", SDKChild())
	pid := g.Text("brief__pid", "{}")
	Eventually(t, "the idle child is gone", func() bool { return !Alive(pid) })
	g.Do("GET", "/api/tools", "").Want(200, "brief__echo")
	if g.Running(stopping.ID) != 0 || g.Running(staying.ID) != 1 || g.Server(stopping.ID).Status != api.ServerStatusCONNECTED {
		t.Error("only the idle child should have stopped, and quietly")
	}
	wantText(t, g.Text("brief__echo", `{"text":"again"}`), "again")

	g.Restart()
	g.Do("GET", "/api/tools", "").Want(200, "usual__echo")
	Eventually(t, "the child that never idles is back", func() bool { return g.Running(staying.ID) == 1 })
	if g.Running(usual.ID) != 0 {
		t.Error("a child was started with no call for it")
	}
	wantText(t, g.Text("usual__echo", `{"text":"awake"}`), "awake")
}

func TestSilentCallTimesOutAndIsCancelled(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := SDKChild()
	definition.CallTimeout = new(2)
	g.Add("up", definition)
	g.Call("up__hold", "{}").Want(504, "UPSTREAM_TIMEOUT", "callTimeout")
	Eventually(t, "the server sees the cancellation", func() bool { return g.Text("up__cancelled", "{}") == "1" })
}

func TestChildGetsItsOwnSettingsAndNoneOfOurs(t *testing.T) {
	t.Setenv("TOOLYARD_SECRET_KEY", "ours")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "ours")
	t.Setenv("LC_PAPER", "a4")
	g := Start(t)
	definition, dir := SDKChild(), Must(filepath.EvalSymlinks(t.TempDir()))
	*definition.Command += ` "two words" $HOME ;`
	definition.Args, definition.Cwd, definition.Headers = &[]string{"$(id) 'x'"}, &dir, &api.Headers{"AS_HEADER": "given"}
	g.Add("up", definition)
	env := g.Text("up__env", "{}")
	if wantText(t, env, "LC_PAPER=a4", "AS_HEADER=given", "PATH="); strings.Contains(env, "=ours") {
		t.Errorf("the child got our secrets: %s", env)
	}
	wantText(t, g.Text("up__where", "{}"), dir+` ["two words","$HOME",";","$(id) 'x'"]`)
}

func TestOddOutputHarmsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", ScriptChild(Script{Banner: "Welcome!\n{not json\n[info] ready\n42\n\n"}))
	wantText(t, JSON(g.Server(added.ID).Stderr), "Welcome!")
	g.Add("http", Remote(t, Script{}))
	say := func(slug, line string, pad int) Reply {
		return g.Call(slug+"__text", fmt.Sprintf(`{"line":%q,"pad":%d}`, line, pad))
	}
	for _, slug := range []string{"up", "http"} {
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":{"pad":"PAD"}}`, wire.MaxMessage).Want(502, "32 MiB")
		say(slug, `{"result":{"pad":"PAD"},"jsonrpc":"2.0","id":ID}`, wire.MaxMessage).Want(502, "32 MiB")
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}`, 0).Want(502)
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":7}`, 0).Want(502)
		say(slug, `[{"jsonrpc":"2.0","id":"ID","result":{"pad":"PAD"}}]`, 3).Want(200, `"pad":"xxx"`)
	}
}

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
		g.Call("up__reply", `{"error":{"code":-32602,"message":"invalid"}}`).Want(400, "invalid")
		if handshakes.Load() != 2 || calls.Load() != 1 {
			t.Errorf("HTTP %d: %d handshakes, and the dropped call ran %d times", status, handshakes.Load(), calls.Load())
		}
	}
}

func TestRemoteThatGoesAwayAndAStreamThatIsResumed(t *testing.T) {
	t.Parallel()
	server := NewSDKServer("remote")
	mcp.AddTool(server, &mcp.Tool{Name: "hang_up"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "resumed"}}}, nil, nil
	})
	running := httptest.NewServer(Streamable(server, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}))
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

func TestRepeatedCursorsAndMalformedToolsSpareTheList(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", ScriptChild(Script{Replies: map[string]string{
		wire.ListTools: `"result":{"nextCursor":"a","tools":[` + ToolJSON("first") + `,7,{"name":"bare"},` +
			`{"name":"dangling","inputSchema":{"type":"object","properties":{"p":{"$ref":"#/$defs/gone"}}}}]}`,
		wire.ListTools + " a": `"result":{"nextCursor":"b","tools":[` + ToolJSON("has space/and.dots") + `]}`,
		wire.ListTools + " b": `"result":{"nextCursor":"a","tools":[` + ToolJSON("last") + `]}`,
	}}))
	if len(added.CachedTools) != 3 || len(added.Problems) != 3 {
		t.Fatalf("tools %s, problems %s", JSON(added.CachedTools), JSON(added.Problems))
	}
	wantText(t, JSON(added.Problems), "tools[1]", "no inputSchema", "$defs/gone")
	wantText(t, strings.Join(toolNames(t, g.Connect(nil, "/mcp", Handshake)), " "), "up__first up__has_space_and_dots_", "up__last")
}

func TestServerThatHangsOnStartDelaysNoOther(t *testing.T) {
	t.Parallel()
	g := Start(t)
	hanging := g.Register(ScriptChild(Script{Banner: "started\n", Replies: map[string]string{wire.Initialize: ""}}))
	connected := make(chan Reply)
	go func() { connected <- g.Do("POST", "/api/mcp/servers/"+hanging.ID+"/connect", "") }()
	Eventually(t, "it has started", func() bool { return len(g.Server(hanging.ID).Stderr) > 0 })
	g.Add("up", SDKChild())
	g.Do("GET", "/api/tools", "").Want(200, "up__echo")
	g.Do("DELETE", "/api/mcp/servers/"+hanging.ID, "").Want(200)
	Receive(t, connected).Want(404)
}
