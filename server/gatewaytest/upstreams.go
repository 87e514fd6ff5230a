package gatewaytest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const childVariable = "GATEWAYTEST_CHILD"

type childPlan struct {
	Versions []string
	Script   *Script
}

// RunIfChild turns the test binary into an upstream if a gateway started it as one. Call it first in TestMain.
func RunIfChild() {
	var plan childPlan
	if json.Unmarshal([]byte(os.Getenv(childVariable)), &plan) != nil {
		return
	}
	if plan.Script == nil {
		_ = NewSDKServer("child", plan.Versions...).Run(context.Background(), &mcp.StdioTransport{})
		os.Exit(0)
	}
	fmt.Print(plan.Script.Banner)
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		if reply := plan.Script.Answer(lines.Bytes()); reply != "" {
			fmt.Println(reply)
		}
	}
	os.Exit(0)
}

func child(plan childPlan) api.NewServer {
	env := api.Env{childVariable: JSON(plan), "GORACE": "atexit_sleep_ms=0"}
	return api.NewServer{Name: "child", Transport: api.TransportSTDIO, Command: new(shellquote.Join(Must(os.Executable()))), Env: &env}
}

// SDKChild defines a stdio server that runs NewSDKServer.
func SDKChild(versions ...string) api.NewServer { return child(childPlan{Versions: versions}) }

// ScriptChild defines a stdio server that runs a Script.
func ScriptChild(script Script) api.NewServer { return child(childPlan{Script: &script}) }

// Remote serves a handler until the test ends and defines a server at its URL.
func Remote(t testing.TB, handler http.Handler) api.NewServer {
	running := httptest.NewServer(handler)
	t.Cleanup(func() {
		_ = running.Listener.Close()
		running.CloseClientConnections()
		_ = running.Config.Close()
	})
	return api.NewServer{Name: "remote", Transport: api.TransportSSE, EndpointURL: new(running.URL + "/mcp")}
}

// Streamable serves an SDK server over Streamable HTTP.
func Streamable(server *mcp.Server, options mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options)
}

// Alive reports whether a process runs. One that has ended but has not been waited for does not.
func Alive(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return syscall.Kill(Must(strconv.Atoi(pid)), 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// Script is a handshake server written by hand, for what no SDK would send. It has three tools:
// "mirror" returns the request's own bytes, "reply" answers with its arguments as the rest of the envelope,
// and "text" answers with the text of "line", with ID replaced, padded in place of PAD with "pad" bytes.
type Script struct {
	Banner string
	// Replies overrides the rest of the envelope for a method, or for a method, a space and a cursor.
	// An empty one is silence.
	Replies map[string]string
}

// Answer returns the reply to a message, or "".
func (s Script) Answer(message []byte) string {
	m := Must(wire.Parse(message))
	rest, overridden := s.Replies[strings.TrimSpace(m.Method+" "+m.Params.Text("cursor"))]
	arguments := m.Params.Object("arguments")
	switch {
	case !m.IsRequest() || overridden && rest == "":
		return ""
	case overridden:
	case m.Method == wire.Initialize:
		rest = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`
	case m.Method == wire.Ping:
		rest = `"result":{}`
	case m.Method == wire.ListTools:
		rest = `"result":{"tools":[` + ToolJSON("mirror") + "," + ToolJSON("reply") + "," + ToolJSON("text") + `]}`
	case m.Params.Text("name") == "mirror":
		rest = `"result":{"content":[],"structuredContent":` + string(message) + `}`
	case m.Params.Text("name") == "reply":
		rest = strings.TrimSuffix(string(arguments.Value()[1:]), "}")
	case m.Params.Text("name") == "text":
		pad, _ := strconv.Atoi(string(arguments.Get("pad")))
		return strings.NewReplacer("ID", string(m.ID), "PAD", strings.Repeat("x", pad)).Replace(arguments.Text("line"))
	default:
		rest = `"error":{"code":-32601,"message":"no such method"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, rest)
}

// ServeHTTP serves the script over Streamable HTTP, with no session and no streams.
func (s Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
	} else if reply := s.Answer(Must(io.ReadAll(r.Body))); reply == "" {
		w.WriteHeader(http.StatusAccepted)
	} else {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, reply)
	}
}

// ToolJSON returns the smallest valid tool definition.
func ToolJSON(name string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
}
