package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

func TestUpdatesAreShownAndApplied(t *testing.T) {
	s := newShell(t)
	fixture, signatures := newFixture(nil), make(chan string, 100)
	remote := httptest.NewServer(gatewaytest.Streamable(fixture, mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(remote.Close)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { signatures <- r.Header.Get("X-Toolyard-Signature") }))
	t.Cleanup(hook.Close)
	lacks(t, s.fails("serve", "--listen", "127.0.0.1:0", "--webhook-url", "hush"), "hush")
	s.with("TOOLYARD_WEBHOOK_URL="+hook.URL, "TOOLYARD_WEBHOOK_SECRET=key").serve()
	s.ok("add", "demo", remote.URL, "--no-auto-update")
	s.ok("add", "team", "--org", "Default", "--", "fixture")
	equal(t, s.server("team").AutoUpdate, false)

	fixture.AddTool(&mcp.Tool{Name: "origin", Description: "Now\U000e0041 other", InputSchema: map[string]any{"type": "object"}}, nil)
	fixture.AddTool(&mcp.Tool{Name: "extra", InputSchema: map[string]any{"type": "object"}}, nil)
	s.ok("connect", "demo")
	contains(t, gatewaytest.Receive(t, signatures), "sha256=")
	id := s.server("demo").WaitingUpdates[0]
	contains(t, s.ok("status"), "An update of demo waits", id)
	contains(t, s.ok("status", "demo"), "Auto update: false", id)
	contains(t, s.ok("updates"), id+" demo waiting all", "extra, origin")
	diff := s.ok("updates", "show", id)
	contains(t, diff, "extra: added", `+ inputSchema.type: "object"`, `- description: "Does`, `+ description: "Now\udb40\udc41 other"`)
	lacks(t, diff, "\x1b", `name: "origin"`)
	contains(t, s.fails("call", "demo__extra"), "an update waits")
	contains(t, s.fails("updates", "apply", id, "absent"), "Applied 0 changes", `"absent"`)
	contains(t, s.ok("updates", "apply", id, "extra"), "Applied 1 change. The rest waits as update_")
	contains(t, s.fails("updates", "apply", id), "superseded")
	contains(t, s.fails("updates", "show", "absent"), "there is no update")
	s.ok("updates", "auto", "demo", "on")
	equal(t, s.ok("updates", "--waiting", "--json"), "[]\n")
	contains(t, s.ok("tools", "demo"), "demo__extra", "other")
}
