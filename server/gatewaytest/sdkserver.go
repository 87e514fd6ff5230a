package gatewaytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// NoteURI is the SDK server's one listed resource.
const NoteURI = "note://today"

// sdkServer is an upstream built on the official Go SDK. Each of its tools shows one behaviour.
type sdkServer struct {
	*mcp.Server
	label                      string
	held, cancelled, following atomic.Int32
	release                    chan struct{}
}

type toolCall struct {
	*mcp.CallToolRequest
	text string
}

// NewSDKServer returns a server whose resource reads as label. With no versions it has both eras.
func NewSDKServer(label string, versions ...string) *mcp.Server {
	s := &sdkServer{label: label, release: make(chan struct{})}
	s.Server = mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "9"}, &mcp.ServerOptions{
		SupportedProtocolVersions: versions, Instructions: "Use " + label + " gently.", PageSize: 5,
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { s.following.Add(1); return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { s.following.Add(-1); return nil },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + r.Params.Ref.URI}}}, nil
		},
	})
	if slices.Equal(versions, []string{Stateless}) {
		s.AddReceivingMiddleware(refuseHandshake)
	}
	s.AddResource(&mcp.Resource{Name: "today", URI: NoteURI}, s.read)
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: label + "://pages/{n}"}, s.read)
	s.AddPrompt(&mcp.Prompt{Name: "greet"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Hello " + r.Params.Arguments["who"]}}}}, nil
	})
	s.addPlainTools()
	s.addTalkingTools()
	return s.Server
}

// refuseHandshake makes a child lack the older era, which the SDK serves on stdio whatever it lists.
func refuseHandshake(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "initialize" && request.GetExtra() == nil {
			return nil, errors.New("only 2026-07-28 is spoken here")
		}
		return next(ctx, method, request)
	}
}

func (s *sdkServer) read(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: s.label}}}, nil
}

// tool adds a tool with the one argument "text". Only echo is read-only.
func (s *sdkServer) tool(name string, run func(context.Context, toolCall) *mcp.CallToolResult) {
	definition := &mcp.Tool{
		Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "echo", DestructiveHint: new(false)},
		InputSchema: json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}}}`),
	}
	if name == "routed" {
		definition.InputSchema = json.RawMessage(`{"type":"object","properties":{"text":{"type":"string","x-mcp-header":"Text"}}}`)
	}
	s.AddTool(definition, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var arguments struct{ Text string }
		_ = json.Unmarshal(r.Params.Arguments, &arguments) // They may be absent.
		return run(ctx, toolCall{r, arguments.Text}), nil
	})
}

func say(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (s *sdkServer) addPlainTools() {
	plain := map[string]func(c toolCall) string{
		"echo":      func(c toolCall) string { return c.text },
		"routed":    func(c toolCall) string { return c.text },
		"pid":       func(toolCall) string { return strconv.Itoa(os.Getpid()) },
		"env":       func(toolCall) string { return strings.Join(os.Environ(), "\n") },
		"where":     func(toolCall) string { return Must(os.Getwd()) + " " + JSON(os.Args[1:]) },
		"version":   func(c toolCall) string { return c.ProtocolVersion() },
		"held":      func(toolCall) string { return fmt.Sprint(s.held.Load()) },
		"cancelled": func(toolCall) string { return fmt.Sprint(s.cancelled.Load()) },
		"following": func(toolCall) string { return fmt.Sprint(s.following.Load()) },
		"release":   func(toolCall) string { close(s.release); return "released" },
		"crash":     func(c toolCall) string { fmt.Fprintln(os.Stderr, c.text); os.Exit(3); return "" },
	}
	for name, run := range plain {
		s.tool(name, func(_ context.Context, c toolCall) *mcp.CallToolResult { return say(run(c)) })
	}
	s.tool("fail", func(context.Context, toolCall) *mcp.CallToolResult {
		result := say("it broke")
		result.IsError = true
		return result
	})
	s.tool("hold", func(ctx context.Context, c toolCall) *mcp.CallToolResult {
		s.hold(ctx)
		return say(c.text)
	})
	s.tool("grow", func(_ context.Context, c toolCall) *mcp.CallToolResult {
		s.tool(c.text, func(context.Context, toolCall) *mcp.CallToolResult { return say("grown") })
		return say("ok")
	})
	s.tool("touch", func(ctx context.Context, _ toolCall) *mcp.CallToolResult {
		return say(fmt.Sprint(s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: NoteURI})))
	})
}

// hold waits until the release tool is called.
func (s *sdkServer) hold(ctx context.Context) {
	s.held.Add(1)
	select {
	case <-s.release:
	case <-ctx.Done():
		s.cancelled.Add(1)
	}
}

// addTalkingTools adds those that address the client. For a handshake client, the SDK turns an input
// request into a request of the server's own.
func (s *sdkServer) addTalkingTools() {
	ask := func(c toolCall, request mcp.InputRequest) *mcp.CallToolResult {
		if answer := c.Params.InputResponses["q"]; answer != nil {
			return say(c.Params.RequestState + " " + JSON(answer))
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": request}, RequestState: "kept"}
	}
	form := func(c toolCall) mcp.InputRequest {
		return &mcp.ElicitParams{Message: c.text, RequestedSchema: &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{"answer": {Type: "string"}},
		}}
	}
	s.tool("ask", func(_ context.Context, c toolCall) *mcp.CallToolResult { return ask(c, form(c)) })
	s.tool("ask_when_released", func(_ context.Context, c toolCall) *mcp.CallToolResult {
		if c.Params.InputResponses == nil {
			s.hold(context.Background())
		}
		return ask(c, form(c))
	})
	s.tool("sample", func(_ context.Context, c toolCall) *mcp.CallToolResult {
		return ask(c, &mcp.CreateMessageParams{MaxTokens: 5, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: c.text}}}})
	})
	s.tool("roots", func(_ context.Context, c toolCall) *mcp.CallToolResult { return ask(c, &mcp.ListRootsParams{}) })
	s.tool("report", func(ctx context.Context, c toolCall) *mcp.CallToolResult {
		if token := c.Params.GetProgressToken(); token != nil {
			_ = c.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1, Total: 4, Message: c.text})
		}
		_ = c.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug", Data: "detail " + c.text})
		_ = c.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: "alarm " + c.text})
		return say("reported")
	})
}
