package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// manyTools is more than fit on a page of the gateway's list.
const manyTools = 2100

// origin is what the fixture's tool "origin" knows of how it was started.
type origin struct {
	Args  []string `json:"args"`
	Dir   string   `json:"dir"`
	Token string   `json:"token"`
}

// serveFixture is a stdio server. Its arguments may choose a way to misbehave.
func serveFixture(args []string) int {
	server := newFixture(args)
	switch {
	case slices.Contains(args, "crash"):
		fmt.Fprintln(os.Stderr, "the \x1b[31mconfiguration is missing")
		return 3
	case slices.Contains(args, "linger"):
		// It outlives its stdin, and holds a connection to the test for as long as it runs.
		leash := must(new(net.Dialer).DialContext(context.Background(), "tcp", args[1]))
		defer leash.Close()
		defer time.Sleep(2 * patience)
	case slices.Contains(args, "many"):
		for i := range manyTools {
			server.AddTool(&mcp.Tool{Name: fmt.Sprintf("z%04d", i), InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
		}
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	return 0
}

func newFixture(args []string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, nil)
	add := func(name, properties string, run func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult) {
		tool := &mcp.Tool{
			Name: name, Description: "Does \x1b]0;title\a" + name, Meta: mcp.Meta{"example.com/kept": true},
			InputSchema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`),
		}
		server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return run(ctx, call), nil
		})
	}
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	echo := func(_ context.Context, call *mcp.CallToolRequest) *mcp.CallToolResult {
		result := say(string(call.Params.Arguments))
		result.StructuredContent = call.Params.Arguments
		return result
	}
	add("echo", `"text":{"type":"string"},"n":{"type":"integer"}`, echo)
	add("routed", `"region":{"type":"string","x-mcp-header":"Region"}`, echo)
	add("origin", "", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return say(string(must(json.Marshal(origin{args, must(os.Getwd()), os.Getenv("TOKEN")}))))
	})
	add("fail", "", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		result := say("no such file")
		result.IsError = true
		return result
	})
	add("ask", "", func(_ context.Context, call *mcp.CallToolRequest) *mcp.CallToolResult {
		if answer, ok := call.Params.InputResponses["sure"].(*mcp.ElicitResult); ok {
			return say(answer.Action)
		}
		question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}}
	})
	// A call of hang reports progress and runs until it is cancelled, which a call of witness waits for.
	cancelled := make(chan struct{}, 1)
	add("hang", "", func(ctx context.Context, call *mcp.CallToolRequest) *mcp.CallToolResult {
		_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: 1})
		<-ctx.Done()
		cancelled <- struct{}{}
		return say("too late")
	})
	add("witness", "", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		<-cancelled
		return say("it was cancelled")
	})
	return server
}
