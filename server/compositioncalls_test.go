package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestAnEarlierOutcomeIsMarkedAndSoonDropped(t *testing.T) {
	t.Parallel()
	g := Start(t, waitBriefly)
	seen, path, agent := ledger(g, t, ""), publishComposition(g.User, twoWrites), g.WithScopes(tools.ScopeMCP)
	g.Do("POST", "/api/toolsets", `{"name":"all","include":["*"]}`).Want(201)
	var run api.CompositionRun
	startAnew := func() {
		t.Helper()
		agent.Call("workflow__two", "{}").Want(200, "again with the same").Lacks("Nothing ran")
		earlier := run.ID
		if run = awaitRun(t, g.User, path, api.CompositionStatusWAITING); run.ID == earlier {
			t.Fatal("the call started no run")
		}
	}
	finish := func() {
		t.Helper()
		decideRun(g.User, run, "approve")
		run = awaitRun(t, g.User, path, api.CompositionStatusSUCCEEDED)
		wantRequests(t, seen, "free guarded")
	}
	cancel := func() { g.Do("POST", path+"/runs/"+run.ID+"/cancel", "").Want(200) }

	startAnew()
	finish()
	ended := run.FinishedAt.UTC().Format(time.RFC3339)
	agent.Call("workflow__two", "{}").Want(200, `"structuredContent":{"b":{"ok":true}}`, "Nothing ran now. This is the outcome of the run "+run.ID, "ended at "+ended,
		`"toolyard/earlierRun":{"id":"`+run.ID+`","finishedAt":"`+ended+`"}`)

	startAnew()
	for _, drop := range []func(){cancel, func() { g.Do("POST", path+"/publish", "").Want(200) }, func() { g.Pass(61 * time.Minute) }} {
		for _, restart := range []func(){func() {}, func() { restartFor(g, agent) }} {
			finish()
			drop()
			restart()
			startAnew()
		}
	}

	g.Pass(23*time.Hour + 30*time.Minute) // The approval comes just before the next day's call.
	finish()
	startAnew()
	cancel()
	wantRequests(t, seen, "free")
	startAnew()
	if other := CallText(t, agent.Connect(nil, "/mcp/toolsets/all", Stateless), "workflow__two", nil); !strings.Contains(other, "again") || strings.Contains(other, run.ID) {
		t.Errorf("a call through a toolset gave %s", other)
	}
}

// dropCall makes a call of workflow__slow, and closes its connection once the API has a request.
func dropCall(t *testing.T, g *Gateway, slow API, sessionID string) {
	ctx, drop := context.WithCancel(t.Context())
	defer drop()
	request := Must(http.NewRequestWithContext(ctx, "POST", g.URL+"/mcp", strings.NewReader(Request(wire.CallTool, `{"name":"workflow__slow"}`))))
	if request.Header.Set("Content-Type", "application/json"); sessionID != "" {
		request.Header.Set(wire.HeaderSession, sessionID)
	}
	go func() {
		if response, err := g.HTTP().Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	Receive(t, slow.Seen)
	drop()
	Eventually(t, "the gateway has seen its caller leave", func() bool {
		return strings.Contains(g.Do("GET", "/api/logs?via=mcp&outcome=cancelled", "").Body, `"tool":"slow"`)
	})
}

func TestADroppedCallCancelsItsRunOnlyBeforeAWrite(t *testing.T) {
	for _, c := range []struct {
		name, method string
		hasSession   bool
	}{{"write", "POST", false}, {"write in a session", "POST", true}, {"read", "GET", false}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g, release := Start(t), make(chan struct{})
			slow := NewAPI(t, func(_ http.ResponseWriter, r *http.Request) {
				select {
				case <-release:
				case <-r.Context().Done():
				}
			})
			g.Import("api", `"approval":"none","baseUrl":"`+slow.URL+`","endpoints":[{"operationId":"first","method":"`+c.method+`","path":"/first"},
				{"operationId":"second","method":"POST","path":"/second"}]`)
			path := publishComposition(g.User, graphOf("slow", "a>b", callNode("a", "api__first", "{}"), callNode("b", "api__second", "{}")))
			var sessionID string
			if c.hasSession {
				sessionID = g.Initialize("/mcp", Handshake, "{}").ID
			}
			if dropCall(t, g, slow, sessionID); c.method == "GET" {
				awaitRun(t, g.User, path, api.CompositionStatusCANCELLED)
				wantRequests(t, slow, "")
				return
			}
			close(release)
			g.Call("workflow__slow", "{}").Want(200, `"structuredContent":{"b":`)
			wantRequests(t, slow, "second")
		})
	}
}

func TestAPausedRunSendsItsClientToEachApproval(t *testing.T) {
	for _, version := range []string{Handshake, Stateless} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			g := Start(t, waitForDecisions)
			seen := ledger(g, t, "")
			publishComposition(g.User, twoWrites)
			publishComposition(g.User, graphOf("outer", "", callNode("n", "workflow__two", `{},"forEach":"lists.range(int(input.times))","parallel":2`)))
			var links atomic.Int32
			var decision atomic.Value
			client := NewClient(&mcp.ClientOptions{
				Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
				ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					if links.Add(1); decision.Load() == "" {
						return &mcp.ElicitResult{Action: "decline"}, nil
					}
					decideApproval(g.User, strings.TrimPrefix(r.Params.URL, g.URL+tools.ApprovalPath), decision.Load().(string)).Want(200)
					return &mcp.ElicitResult{Action: "accept"}, nil
				},
			})
			session := g.WithScopes(tools.ScopeMCP).Connect(client, "/mcp", version)
			for _, c := range []struct {
				decision, times, want string
				links                 int32
			}{{"approve", "3", `{"n":[{"b":{"ok":true}},`, 3}, {"deny", "1", "denied", 1}, {"", "1", tools.ApprovalPath, 1}, {"approve", "1", `{"n":[{"b"`, 1}} {
				decision.Store(c.decision)
				got := CallText(t, session, "workflow__outer", map[string]string{"times": c.times})
				if shown := links.Swap(0); !strings.Contains(got, c.want) || strings.Contains(got, "Nothing ran") || shown != c.links {
					t.Errorf("%q showed %d links and gave %s", c.decision, shown, got)
				}
			}
			if requests := len(seen.Seen); requests != 3*2+1+2 {
				t.Errorf("the API got %d requests", requests)
			}
		})
	}
}
