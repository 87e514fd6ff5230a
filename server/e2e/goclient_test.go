//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func openGo(t *testing.T, kind clientKind, gateway *rig.Gateway, root string, heard *inbox) session {
	t.Helper()
	record := func(method string, params mcp.Params) {
		text, err := json.Marshal(params)
		if err != nil {
			t.Error(err)
		}
		heard.add(message{method, text})
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: kind.name, Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(_ context.Context, r *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			record("sampling/createMessage", r.Params)
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: &mcp.TextContent{Text: sampledText}}, nil
		},
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			record("elicitation/create", r.Params)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": elicitedName}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			record("notifications/progress", r.Params)
		},
		LoggingMessageHandler: func(_ context.Context, r *mcp.LoggingMessageRequest) {
			record("notifications/message", r.Params)
		},
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
			record("notifications/resources/updated", r.Params)
		},
	})
	sdk.AddRoots(&mcp.Root{URI: root})
	transport := &mcp.StreamableClientTransport{Endpoint: gateway.URL + "/mcp", HTTPClient: gateway.HTTPClient()}
	connected, err := sdk.Connect(bounded(t), transport, &mcp.ClientSessionOptions{ProtocolVersion: kind.revision})
	check(t, err)
	t.Cleanup(func() { connected.Close() })
	if got := connected.InitializeResult().ProtocolVersion; got != kind.revision {
		t.Fatalf("the client speaks %s, want %s", got, kind.revision)
	}
	return connected
}
