package gatewaytest

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The newest revision of each era.
const (
	Handshake = wire.LastHandshakeVersion
	Stateless = wire.StatelessVersion
)

// NewClient returns a client of the official Go SDK.
func NewClient(options *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
}

// Connect connects an SDK client, or a plain one if it is nil, until the test ends.
func (u *User) Connect(client *mcp.Client, path, version string) *mcp.ClientSession {
	t := u.gateway.t
	t.Helper()
	if client == nil {
		client = NewClient(nil)
	}
	transport := &mcp.StreamableClientTransport{Endpoint: u.gateway.URL + path, HTTPClient: u.http}
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("the client speaks %s, want %s", got, version)
	}
	return session
}

// HTTP returns the client that adds the user's key.
func (u *User) HTTP() *http.Client { return u.http }

// CallText calls a tool and returns the text of its result, or of its error after "error: ".
func CallText(t testing.TB, session *mcp.ClientSession, tool string, arguments map[string]string) string {
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "error: " + err.Error()
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

// Session is a handshake client that sends exactly the JSON that a test writes.
type Session struct {
	ID   string
	user *User
	path string
}

// Initialize opens a session.
func (u *User) Initialize(path, version, capabilities string) Session {
	u.gateway.t.Helper()
	params := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"test","version":"1"}}`, version, capabilities)
	s := Session{u.Do("POST", path, Request(wire.Initialize, params)).Want(http.StatusOK).Header.Get(wire.HeaderSession), u, path}
	s.Post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).Want(http.StatusAccepted)
	return s
}

// Request returns a JSON-RPC request with the id 1.
func Request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// Post sends a body and reads the whole reply.
func (s Session) Post(body string) Reply {
	return s.user.Do("POST", s.path, body, wire.HeaderSession, s.ID)
}

// Call calls a tool.
func (s Session) Call(tool, arguments string) Reply {
	return s.Post(Request(wire.CallTool, fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)))
}

// Stream opens the session's event stream, or with a body, that of a POST.
func (s Session) Stream(body string) <-chan string {
	if body == "" {
		return s.user.Events("GET", s.path, "", wire.HeaderSession, s.ID, "Accept", "text/event-stream")
	}
	return s.user.Events("POST", s.path, body, wire.HeaderSession, s.ID)
}

// Events returns the data of each event in a response, and is closed at its end.
func (u *User) Events(method, path, body string, headers ...string) <-chan string {
	response := Must(u.Open(method, path, body, headers...)) //nolint:bodyclose // The goroutine closes it.
	events := make(chan string, 1000)
	go func() {
		defer close(events)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				events <- data
			}
		}
	}()
	return events
}

// StatelessRequest returns the body and headers of a request of revision 2026-07-28.
func StatelessRequest(method, params, capabilities string) (body string, headers []string) {
	members := wire.WithMeta(Must(wire.ParseObject([]byte(params))), wire.MetaVersion, wire.String(Stateless))
	members = wire.WithMeta(members, wire.MetaCapabilities, wire.Value(capabilities))
	for name, values := range wire.RoutingHeaders(&wire.Message{Method: method, Params: members}, Stateless, nil) {
		headers = append(headers, name, values[0])
	}
	return Request(method, string(members.Value())), headers
}

// Stateless sends a request of revision 2026-07-28 to /mcp from a client that can answer elicitations.
func (u *User) Stateless(method, params string, more ...string) Reply {
	body, headers := StatelessRequest(method, params, `{"elicitation":{"form":{},"url":{}}}`)
	return u.Do("POST", "/mcp", body, append(headers, more...)...)
}

// Result returns the result of a JSON reply.
func (r Reply) Result() wire.Object {
	r.t.Helper()
	m, err := wire.Parse([]byte(r.Body))
	if err != nil || m.Result == nil {
		r.t.Fatalf("status %d and no result: %.1000s", r.Status, r.Body)
	}
	return m.Result
}
