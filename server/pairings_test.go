package server_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

// upstreams has every transport in every era that it can carry.
var upstreams = map[string]func(*testing.T) api.NewServer{
	"stdio handshake": func(*testing.T) api.NewServer { return SDKChild(Handshake) },
	"stdio stateless": func(*testing.T) api.NewServer { return SDKChild(Stateless) },
	"stdio both":      func(*testing.T) api.NewServer { return SDKChild() },
	"http handshake": func(t *testing.T) api.NewServer {
		return Remote(t, Streamable(NewSDKServer("child"), mcp.StreamableHTTPOptions{}))
	},
	"http handshake json": func(t *testing.T) api.NewServer {
		return Remote(t, Streamable(NewSDKServer("child"), mcp.StreamableHTTPOptions{JSONResponse: true}))
	},
	"http stateless": func(t *testing.T) api.NewServer {
		return Remote(t, Streamable(NewSDKServer("child", Stateless), mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}))
	},
	"http both without sessions": func(t *testing.T) api.NewServer {
		return Remote(t, Streamable(NewSDKServer("child"), mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}))
	},
	"http+sse": func(t *testing.T) api.NewServer {
		server := NewSDKServer("child", Handshake)
		return Remote(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))
	},
}

// attentive is a client that answers every question and records every notification.
type attentive struct {
	*mcp.Client
	heard chan string
}

func newAttentive(name string) attentive {
	heard := make(chan string, 100)
	return attentive{heard: heard, Client: NewClient(&mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			heard <- "asked " + r.Params.Message
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": name + " on " + r.Params.Message}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "sampled by " + name}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			heard <- "progress " + JSON(r.Params.ProgressToken) + " " + r.Params.Message
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { heard <- "tools changed" },
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { heard <- "updated " + r.Params.URI },
	})}
}

func (a attentive) hears(t *testing.T, want string) {
	t.Helper()
	for Receive(t, a.heard) != want {
		t.Log("heard something before", want)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%.1000q lacks %q", got, part)
		}
	}
}

func toolNames(t *testing.T, session *mcp.ClientSession) (names []string) {
	t.Helper()
	for tool, err := range session.Tools(t.Context(), nil) {
		Check(t, err)
		names = append(names, tool.Name)
	}
	return names
}

func TestEveryClientWorksWithEveryUpstream(t *testing.T) {
	t.Parallel()
	for name, define := range upstreams {
		for _, version := range []string{Handshake, Stateless} {
			t.Run(name+"/client "+version, func(t *testing.T) {
				t.Parallel()
				g := Start(t)
				g.Add("up", define(t))
				client := newAttentive("Ann")
				session := g.Connect(client.Client, "/mcp", version)
				checkBasics(t, session)
				checkQuestions(t, session)
				checkNotifications(t, client, session)
				checkCancellation(t, session)
			})
		}
	}
}

func checkBasics(t *testing.T, session *mcp.ClientSession) {
	ctx := t.Context()
	if names := toolNames(t, session); !slices.Contains(names, "up__ask") || !slices.Contains(names, "up__where") {
		t.Fatalf("the first and last pages are not both in %v", names)
	}
	const awkward = " héllo\n世界 "
	for _, tool := range []string{"up__echo", "up__routed"} {
		if got := CallText(t, session, tool, map[string]string{"text": awkward}); got != awkward {
			t.Errorf("%s gave %q", tool, got)
		}
	}
	wantText(t, CallText(t, session, "up__fail", nil), "error: it broke")
	wantText(t, JSON(Must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "up__greet", Arguments: map[string]string{"who": "you"}}))), "Hello you")
	wantText(t, JSON(Must(session.ListResources(ctx, nil))), NoteURI)
	wantText(t, JSON(Must(session.ListResourceTemplates(ctx, nil))), "child://pages/{n}")
	wantText(t, JSON(Must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "child://pages/7"}))), `"text":"child"`)
	completion := Must(session.Complete(ctx, &mcp.CompleteParams{
		Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "up__greet"}, Argument: mcp.CompleteParamsArgument{Name: "who"},
	}))
	wantText(t, JSON(completion), `["greet"]`)
}

func checkQuestions(t *testing.T, session *mcp.ClientSession) {
	wantText(t, CallText(t, session, "up__ask", map[string]string{"text": "tea"}), "kept", "Ann on tea")
	wantText(t, CallText(t, session, "up__sample", nil), "sampled by Ann")
}

func checkNotifications(t *testing.T, client attentive, session *mcp.ClientSession) {
	params := &mcp.CallToolParams{Name: "up__report", Arguments: map[string]string{"text": "step"}}
	params.SetProgressToken("mine")
	// A server that replies in JSON sends progress on another stream, where it may lose the race.
	if Must(session.CallTool(t.Context(), params)); !strings.Contains(t.Name(), "json") {
		client.hears(t, `progress "mine" step`)
	}

	CallText(t, session, "up__grow", map[string]string{"text": "extra"})
	client.hears(t, "tools changed")
	Eventually(t, "the new tool is listed", func() bool { return slices.Contains(toolNames(t, session), "up__extra") })

	Check(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: NoteURI}))
	Eventually(t, "the server is subscribed to", func() bool { return CallText(t, session, "up__following", nil) == "1" })
	Eventually(t, "the update arrives", func() bool {
		CallText(t, session, "up__touch", nil)
		return len(client.heard) > 0 && <-client.heard == "updated "+NoteURI
	})
	Check(t, session.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: NoteURI}))
	Eventually(t, "the subscription has ended", func() bool { return CallText(t, session, "up__following", nil) == "0" })

	CallText(t, session, "up__grow", map[string]string{"text": "later"})
	Eventually(t, "changes are still followed", func() bool { return slices.Contains(toolNames(t, session), "up__later") })
}

func checkCancellation(t *testing.T, session *mcp.ClientSession) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "up__hold"}) }()
	Eventually(t, "the call is held", func() bool { return CallText(t, session, "up__held", nil) == "1" })
	cancel()
	Eventually(t, "the upstream sees the cancellation", func() bool { return CallText(t, session, "up__cancelled", nil) == "1" })
}

func TestEachEraGetsItsOwnChildOnFirstNeed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	if running := g.Running(added.ID); running != 1 {
		t.Fatalf("%d children after connecting", running)
	}
	for _, version := range []string{Stateless, Handshake, Stateless} {
		if got := CallText(t, g.Connect(nil, "/mcp", version), "up__version", nil); got != version {
			t.Errorf("a client of %s was relayed as %s", version, got)
		}
	}
	if running := g.Running(added.ID); running != 2 {
		t.Errorf("%d children for two eras", running)
	}
}

func TestEveryHandshakeRevisionAndTheOldTransport(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", Handshake} {
		wantText(t, CallText(t, g.Connect(nil, "/api/v2/agent/mcp", version), "up__echo", map[string]string{"text": version}), version)
	}
	client := newAttentive("Old")
	transport := &mcp.SSEClientTransport{Endpoint: g.URL + "/mcp/servers/" + added.ID, HTTPClient: g.HTTP()}
	session := Must(client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2024-11-05"}))
	defer session.Close()
	wantText(t, JSON(session.InitializeResult()), `"name":"sdk"`, "Use child gently.")
	wantText(t, CallText(t, session, "ask", map[string]string{"text": "tea"}), "Old on tea")
	CallText(t, session, "grow", map[string]string{"text": "extra"})
	client.hears(t, "tools changed")
}
