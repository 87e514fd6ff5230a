package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// slowTill is a till whose balance is answered only once release is called.
func slowTill(t *testing.T, options ...func(*server.Config)) (_ till, release func()) {
	t.Parallel()
	released := make(chan struct{})
	g, upstream := Start(t, options...), NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		_, _ = w.Write([]byte(`"answered"`))
	})
	id := g.Import("till", `"maxInFlight":2,"baseUrl":"`+upstream.URL+`",`+tillEndpoints).ID
	return till{g, t, g.WithScopes(tools.ScopeMCP), upstream, id}, func() { close(released) }
}

// occupy returns once a call has reached the API.
func (s till) occupy() <-chan Reply {
	ended := make(chan Reply, 1)
	go func() { ended <- s.Call("till__balance", "{}") }()
	Receive(s.t, s.api.Seen)
	return ended
}

func TestAFullAPIShedsAllButApprovedCalls(t *testing.T) {
	s, release := slowTill(t)
	first, second := s.occupy(), s.occupy()
	if shed := s.Call("till__balance", "{}").Want(503, "OVERLOADED", "limit of 2 calls", "maxInFlight"); shed.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.Stateless(wire.CallTool, `{"name":"till__balance"}`).Want(200, `"code":"OVERLOADED"`)
	s.Call("tasks_list", "{}").Want(200)
	decideApproval(s.User, s.hold(`{"body":{"to":"me"}}`), "approve").Want(200)
	s.agent.Call("till__pay", `{"body":{"to":"me"}}`).Want(200, "answered")
	s.wantPaid(`{"to":"me"}`)
	s.WithScopes(tools.ScopeMetrics).Do("GET", "/metrics", "").Want(200, `toolyard_calls_in_flight{source="till"} 2`, `toolyard_calls_shed_total{source="till"} 2`)

	s.Do("PUT", "/api/openapi/integrations/"+s.id, `{"maxInFlight":3}`).Want(200, `"maxInFlight":3`)
	third := s.occupy()
	s.Call("till__balance", "{}").Want(503, "limit of 3 calls")
	release()
	for _, ended := range []<-chan Reply{first, second, third} {
		Receive(t, ended).Want(200, "answered")
	}
	s.Call("till__balance", "{}").Want(200, "answered")
}

func TestAServersLimitChangesWhileItRunsAndCoversResources(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	path, ended := "/api/mcp/servers/"+added.ID, make(chan Reply, 1)
	g.Do("GET", path, "").Want(200, `"maxInFlight":1024`)
	go func() { ended <- g.Call("up__hold", `{"text":"done"}`) }()
	Eventually(t, "the call is held", func() bool { return g.Text("up__held", "{}") == "1" })
	g.Do("PATCH", path, `{"maxInFlight":1}`).Want(200, `"status":"CONNECTED"`)
	g.Call("up__echo", "{}").Want(503, "OVERLOADED")
	g.Stateless(wire.ReadResource, `{"uri":"`+NoteURI+`"}`).Want(200, "OVERLOADED")
	g.Do("PATCH", path, `{"maxInFlight":2}`).Want(200)
	g.Call("up__release", "{}").Want(200)
	Receive(t, ended).Want(200, "done")
	g.Restart()
	g.Do("GET", "/api/mcp/servers/export", "").Want(200, `"maxInFlight":2`)
}

func TestShutdownStopsBeingReadyAndThenDrains(t *testing.T) {
	s, release := slowTill(t, func(c *server.Config) { c.DrainDelay, c.DrainTimeout = 2*time.Second, time.Minute })
	plain, old := s.occupy(), s.Events("GET", "/mcp", "", "Accept", "text/event-stream")
	s.Do("POST", Receive(t, old), Request(wire.CallTool, `{"name":"till__balance"}`)).Want(202)
	Receive(t, s.api.Seen)
	idle := s.Initialize("/mcp", Handshake, "{}").Stream("")
	s.Do("GET", "/readyz", "").Want(200)

	go s.Stop()
	Eventually(t, "it is not ready", func() bool { return s.Do("GET", "/readyz", "").Status == 503 })
	awaitEnd(t, idle)
	release()
	Receive(t, plain).Want(200, "answered")
	wantText(t, Receive(t, old), "answered")
}
