//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	handshakeRevision = "2025-11-25"
	statelessRevision = "2026-07-28"

	// What every client answers when a server asks.
	sampledText  = "a sampled answer"
	elicitedName = "an elicited name"
)

// session is an SDK's client, connected to /mcp. Both SDKs are driven in go-sdk's types, so that each
// scenario is written once.
type session interface {
	ListTools(context.Context, *mcp.ListToolsParams) (*mcp.ListToolsResult, error)
	CallTool(context.Context, *mcp.CallToolParams) (*mcp.CallToolResult, error)
	ListPrompts(context.Context, *mcp.ListPromptsParams) (*mcp.ListPromptsResult, error)
	GetPrompt(context.Context, *mcp.GetPromptParams) (*mcp.GetPromptResult, error)
	ListResources(context.Context, *mcp.ListResourcesParams) (*mcp.ListResourcesResult, error)
	ListResourceTemplates(context.Context, *mcp.ListResourceTemplatesParams) (*mcp.ListResourceTemplatesResult, error)
	ReadResource(context.Context, *mcp.ReadResourceParams) (*mcp.ReadResourceResult, error)
	Complete(context.Context, *mcp.CompleteParams) (*mcp.CompleteResult, error)
	Subscribe(context.Context, *mcp.SubscribeParams) error
	SetLoggingLevel(context.Context, *mcp.SetLoggingLevelParams) error
}

// clientKind is one SDK, speaking one revision over one transport.
type clientKind struct {
	name, revision string
	// open connects until the test ends. The client offers one root, a URI, and reports to heard.
	open func(t *testing.T, kind clientKind, gateway *rig.Gateway, root string, heard *inbox) session
}

var (
	goHandshake = clientKind{"go-handshake", handshakeRevision, openGo}
	clientKinds = []clientKind{
		goHandshake,
		{"go-stateless", statelessRevision, openGo},
		{"ts-handshake", handshakeRevision, openTypeScript},
		{"ts-sse", handshakeRevision, openTypeScript},
		{"ts-stateless", statelessRevision, openTypeScript},
	}
)

// forEachClient runs a parallel subtest for every kind of client.
func forEachClient(t *testing.T, test func(*testing.T, clientKind)) {
	for _, kind := range clientKinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// client is a session, with the notifications and requests that have reached it.
type client struct {
	session
	revision string
	heard    *inbox
}

func (k clientKind) connect(t *testing.T, gateway *rig.Gateway, rootDir string) client {
	t.Helper()
	heard := new(inbox)
	return client{k.open(t, k, gateway, "file://"+rootDir, heard), k.revision, heard}
}

// bounded returns a context for requests, so that a lost reply fails one test and does not hang them all.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func (c client) toolNames(t *testing.T) (names []string) {
	t.Helper()
	list, err := c.ListTools(bounded(t), &mcp.ListToolsParams{})
	check(t, err)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// try calls a tool with arguments in JSON. Only a protocol error fails the test.
func (c client) try(t *testing.T, tool, arguments string, meta mcp.Meta) *mcp.CallToolResult {
	t.Helper()
	result, err := c.CallTool(bounded(t), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), Meta: meta})
	check(t, err)
	return result
}

// call calls a tool that must succeed, and returns its text.
func (c client) call(t *testing.T, tool, arguments string) string {
	t.Helper()
	result := c.try(t, tool, arguments, nil)
	if result.IsError {
		t.Fatalf("%s failed: %s", tool, textOf(result.Content...))
	}
	return textOf(result.Content...)
}

func (c client) read(t *testing.T, uri string) string {
	t.Helper()
	result, err := c.ReadResource(bounded(t), &mcp.ReadResourceParams{URI: uri})
	check(t, err)
	if len(result.Contents) != 1 || result.Contents[0].URI != uri {
		t.Fatalf("reading %s gave %+v", uri, result.Contents)
	}
	return result.Contents[0].Text
}

func textOf(contents ...mcp.Content) string {
	var texts []string
	for _, content := range contents {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// inbox holds what a client was told or asked. It is safe for concurrent use.
type inbox struct {
	mu       sync.Mutex
	messages []message
}

type message struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

func (i *inbox) add(m message) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.messages = append(i.messages, m)
}

// has reports whether a message of the method has come whose params, as JSON, contain all the parts.
func (i *inbox) has(method string, parts ...string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.ContainsFunc(i.messages, func(m message) bool {
		lacks := func(part string) bool { return !strings.Contains(string(m.Params), part) }
		return m.Method == method && !slices.ContainsFunc(parts, lacks)
	})
}
