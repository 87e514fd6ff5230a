package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	statelessMeta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
)

func inBothEras(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	t.Parallel()
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// bridged is an independent client behind toolyard stdio.
type bridged struct {
	*mcp.ClientSession
	progress, listChanged chan struct{}
}

func (s shell) bridge(version string, args ...string) bridged {
	b := bridged{progress: make(chan struct{}, 100), listChanged: make(chan struct{}, 100)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { b.progress <- struct{}{} },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { b.listChanged <- struct{}{} },
	})
	command := s.command(append([]string{"stdio"}, args...)...)
	b.ClientSession = must(client.Connect(s.t.Context(), &mcp.CommandTransport{Command: command}, &mcp.ClientSessionOptions{ProtocolVersion: version}))
	s.t.Cleanup(func() { check(s.t, b.Close()) })
	equal(s.t, b.InitializeResult().ProtocolVersion, version)
	return b
}

// call returns the result's text, or the error's.
func (b bridged) call(ctx context.Context, tool string, arguments map[string]string) string {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(tool)
	result, err := b.CallTool(ctx, params)
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func await(t *testing.T, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatal("the notification did not come")
	}
}

func TestBridgeCarriesMessagesBothWays(t *testing.T) {
	inBothEras(t, func(t *testing.T, version string) {
		s := newShell(t)
		s.serve()
		s.ok("add", "demo", "--", "fixture")
		b, ctx := s.bridge(version), t.Context()
		equal(t, b.call(ctx, "demo__routed", map[string]string{"region": "süd"}), `{"region":"süd"}`)
		equal(t, b.call(ctx, "demo__ask", nil), "decline")

		hanging, cancel := context.WithCancel(ctx)
		defer cancel()
		go b.call(hanging, "demo__hang", nil)
		await(t, b.progress)
		equal(t, b.call(ctx, "demo__echo", map[string]string{"text": "meanwhile"}), `{"text":"meanwhile"}`)
		cancel()
		equal(t, b.call(ctx, "demo__witness", nil), "it was cancelled")

		one := s.bridge(version, s.server("demo").ID)
		equal(t, one.call(ctx, "echo", map[string]string{}), "{}")
		s.ok("disconnect", "demo")
		await(t, b.listChanged)
		contains(t, one.call(ctx, "echo", nil), "Run: toolyard connect demo")
	})
}

func TestBridgeOutlivesTheGateway(t *testing.T) {
	inBothEras(t, func(t *testing.T, version string) {
		s := newShell(t)
		stop := s.serve()
		b := s.bridge(version)
		s.ok("add", "demo", "--", "fixture")
		await(t, b.listChanged)

		lost := make(chan string)
		go func() { lost <- b.call(t.Context(), "demo__hang", nil) }()
		await(t, b.progress)
		stop(syscall.SIGKILL)
		contains(t, <-lost, "Toolyard gateway")
		contains(t, b.call(t.Context(), "demo__echo", nil), "Toolyard gateway")
		for len(b.listChanged) > 0 {
			<-b.listChanged
		}

		s.serve() // On another port.
		await(t, b.listChanged)
		equal(t, b.call(t.Context(), "demo__ask", nil), "decline")
	})
}

func TestBridgeAnswersEveryLineBeforeItEnds(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--", "fixture")
	s.stdin = "\ufeff" + initialize + `
{"jsonrpc":"2.0","id":
"text"
{"id":"bare","method":"ping"}
{"jsonrpc":"2.0","id":"list","method":"ping","params":[]}
[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"notifications/roots/list_changed"},{"jsonrpc":"2.0","id":"b","method":"ping"}]
{"jsonrpc":"2.0","id":"huge","method":"ping","params":{"id":7,"pad":"` + strings.Repeat("x", 33<<20) + `"}}
{"jsonrpc":"2.0","id":"dropped","method":"tools/call","params":{"name":"demo__hang"}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"dropped"}}
{"jsonrpc":"2.0","id":"unanswerable","method":"tools/call","params":{"name":"demo__ask"}}
{"jsonrpc":"2.0","id":"endless","method":"subscriptions/listen","params":{"notifications":{},"_meta":{` + statelessMeta + `}}}
{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"demo__echo","arguments":{"n":9007199254740993}}}`
	output := s.ok("stdio")
	contains(t, output, `"id":null,"error":{"code":-32700`, `"id":null,"error":{"code":-32600`, `"id":"bare","error"`, `"id":"list","error"`,
		`"id":"a","result"`, `"id":"b","result"`, `"id":"huge","error"`, `"id":"unanswerable"`, `"id":9007199254740993,"result"`, `{"n":9007199254740993}`)
	lacks(t, output, `"id":"dropped"`)
	equal(t, strings.HasPrefix(output, `{"jsonrpc":"2.0","id":0,"result"`), true)
	equal(t, strings.Count(output, "\n["), 1)
	for line := range strings.Lines(output) {
		if line[0] != '[' {
			equal(t, parse[struct{ JSONRPC string }](t, line).JSONRPC, "2.0")
		}
	}
}

func TestBridgeStartedBeforeTheGatewayServesOnceThatIsUp(t *testing.T) {
	s := newShell(t)
	s.serve()(syscall.SIGTERM)
	command := s.command("stdio")
	stdin, stdout := must(command.StdinPipe()), bufio.NewReader(must(command.StdoutPipe()))
	check(t, command.Start())
	ask := func(lines string) string {
		must(fmt.Fprint(stdin, lines))
		return must(stdout.ReadString('\n'))
	}
	contains(t, ask(initialize), `"id":0,"error"`, "Is toolyard serve running?")
	s.serve()
	contains(t, ask(initialize), `"id":0,"result"`)

	check(t, command.Process.Signal(syscall.SIGTERM))
	equal(t, string(must(io.ReadAll(stdout))), "")
	check(t, command.Wait())
}
