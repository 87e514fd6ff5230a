package server_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestARequestsIDIsInItsReplyAndItsLogLines(t *testing.T) {
	t.Parallel()
	log := Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	g := Start(t, func(c *server.Config) {
		c.Logger = slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	added, session := g.Add("up", SDKChild()), g.Initialize("/mcp", Handshake, "{}")
	wantLines := func(reply Reply, messages ...string) {
		t.Helper()
		id := reply.Header.Get(telemetry.RequestIDHeader)
		var lines string
		Eventually(t, "the request's end is logged", func() bool {
			all := regexp.MustCompile(`.*"request_id":"`+id+`".*`).FindAllString(string(Must(os.ReadFile(log.Name()))), -1)
			lines = strings.Join(all, "\n")
			return strings.Count(lines, "a request ended") == 1
		})
		for _, message := range messages {
			wantText(t, lines, message)
		}
	}
	wantLines(session.Call("up__echo", `{"text":"hush"}`), "a call ended", `"tool":"echo"`, `"route":"/mcp"`)
	wantLines(g.Stateless(wire.CallTool, `{"name":"up__fail"}`), `"outcome":"tool_error"`)
	wantLines(g.Anonymous().Do("GET", "/nothing/hush", ""), `"status":404`)
	for given, isKept := range map[string]bool{"proxy-1_A.b": true, `a" level=ERROR`: false, strings.Repeat("a", 65): false} {
		reply := g.Anonymous().Do("GET", "/api/tools", "", telemetry.RequestIDHeader, given).Want(401)
		if wantLines(reply, `"status":401`); (reply.Header.Get(telemetry.RequestIDHeader) == given) != isKept {
			t.Errorf("the id %q became %q", given, reply.Header.Get(telemetry.RequestIDHeader))
		}
	}
	Check(t, g.Store.Close())
	wantLines(g.Do("GET", "/readyz", "").Want(503), "the database does not answer")
	wantLines(g.Do("DELETE", "/api/mcp/servers/"+added.ID, "").Want(500), "a request failed")
	if text := string(Must(os.ReadFile(log.Name()))); strings.Contains(text, "hush") || strings.Contains(text, g.Key) {
		t.Errorf("the log tells too much:\n%s", text)
	}
}

func TestAForwardedRequestHasOneID(t *testing.T) {
	a, b := startPair(t)
	if ids := a.Initialize("/mcp", Handshake, "{}").At(b.Gateway).Post(Request(wire.Ping, "{}")).Want(200).Header[telemetry.RequestIDHeader]; len(ids) != 1 {
		t.Errorf("the ids are %q", ids)
	}
}

func TestMetricsCountCallsForAnOperatorAlone(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild())
	g.Call("up__echo", "{}").Want(200)
	g.Call("up__fail", "{}").Want(200)
	g.Call("up__invented", "{}").Want(404)
	g.Call("tasks_list", "{}").Want(200)
	scraper := g.WithKey(g.Do("POST", "/api/keys", `{"scopes":["metrics"]}`).Want(201).At("data.value"))
	scraper.Do("GET", "/metrics", "").Want(200,
		"# TYPE toolyard_calls_total counter\n", `toolyard_calls_total{source="up",outcome="ok"} 1`, `toolyard_calls_total{source="up",outcome="tool_error"} 1`,
		`toolyard_calls_total{source="_builtin",outcome="ok"} 1`, `toolyard_call_duration_seconds_count{source="up"} 2`, `toolyard_calls_in_flight{source="up"} 0`,
		`toolyard_http_responses_total{code="404"} 1`, `toolyard_build_info{version="1.2.3"} 1`, "\ngo_goroutines ",
	).Lacks("invented")
	scraper.Call("up__echo", "{}").Want(403, "scope")
	scraper.Do("GET", "/api/mcp/servers", "").Want(403, "scope")
	admin := g.NewUser(store.RoleAdmin)
	admin.Do("POST", "/api/keys", `{"scopes":["mcp","metrics"]}`).Want(403, "operator")
	admin.WithScopes(tools.ScopeMetrics).Do("GET", "/metrics", "").Want(403, "operator")
}
