package load

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func serve(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

// A gateway must not look fast by answering wrongly.
func TestDriveChecksEveryReply(t *testing.T) {
	honest := serve(t, RelayToURL(serve(t, NewUpstream(3, true).Handler())))
	always := func(reply string) string {
		return serve(t, replyWith(func([]byte) []byte { return []byte(reply) }))
	}
	for name, test := range map[string]struct {
		workload Workload
		failure  string
	}{
		"a call":          {Workload{URL: honest, Tool: "echo", Size: 64}, ""},
		"a full list":     {Workload{URL: honest, List: 3}, ""},
		"a short list":    {Workload{URL: honest, List: 4}, "has 3 tools"},
		"a stale reply":   {Workload{URL: always(`{"result":"m0x0x."}`), Protocol: Stateless}, "wrong reply"},
		"a tool's error":  {Workload{URL: always(`{"result":{"isError":true,"text":"m0x0x. m1x0x."}}`), Protocol: Stateless}, "wrong reply"},
		"a REST failure":  {Workload{URL: always(`{"success":false,"error":"m0x0x. m1x0x."}`), Protocol: REST}, "wrong reply"},
		"an HTTP refusal": {Workload{URL: serve(t, http.NotFoundHandler()), Protocol: Stateless}, "HTTP 404"},
	} {
		t.Run(name, func(t *testing.T) {
			clients, err := Connect(t.Context(), test.workload, 2)
			if err != nil {
				t.Fatal(err)
			}
			defer clients.Close()
			latencies, err := clients.Drive(t.Context(), 0)
			if test.failure == "" && (err != nil || len(latencies) != 2) {
				t.Errorf("got %d steps and error %v, want one step for each client", len(latencies), err)
			}
			if test.failure != "" && (err == nil || !strings.Contains(err.Error(), test.failure)) {
				t.Errorf("got error %v, want %q", err, test.failure)
			}
		})
	}
}
