package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func shortLease(c *server.Config) { c.ReplicaLease = 3 * time.Second }

func TestARunIsJoinedAndCancelledThroughAnyReplica(t *testing.T) {
	a, b := startPair(t, waitBriefly)
	running, agent := ledger(a, t, ""), a.WithScopes(tools.ScopeMCP)
	publishComposition(a.User, twoWrites)
	path, there := publishComposition(a.User, graphOf("outer", "", callNode("in", "workflow__two", "{}"))), agent.At(b.Gateway)
	agent.Call("workflow__outer", "{}").Want(200, "again with the same arguments")
	run := awaitRun(t, b.User, path, api.CompositionStatusWAITING)
	b.Do("GET", path+"/runs", "").Want(200, "WAITING")
	there.Call("workflow__outer", "{}").Want(200, run.ID, run.Approvals[0].URL)
	decideRun(b.User, run, "approve")
	awaitRun(t, b.User, path, api.CompositionStatusSUCCEEDED)
	there.Call("workflow__outer", "{}").Want(200, "structuredContent")
	wantRequests(t, running, "free guarded")

	// The outcome has been collected, so this is a new run.
	agent.Call("workflow__outer", "{}").Want(200, "again with the same arguments").Lacks(run.ID)
	run = awaitRun(t, b.User, path, api.CompositionStatusWAITING)
	a.NewStranger().At(b.Gateway).Do("POST", path+"/runs/"+run.ID+"/cancel", "").Want(404)
	b.Do("POST", path+"/runs/"+run.ID+"/cancel", "").Want(200)
	awaitRun(t, a.User, path, api.CompositionStatusCANCELLED)
	wantRequests(t, running, "free")
}

func TestAnOutcomeIsCollectedOrDroppedAtAnyReplica(t *testing.T) {
	a, b := startPair(t, waitBriefly)
	seen, path, agent := ledger(a, t, ""), publishComposition(a.User, twoWrites), a.WithScopes(tools.ScopeMCP)
	there := agent.At(b.Gateway)
	var run api.CompositionRun
	runAnew := func(meanwhile func()) {
		t.Helper()
		agent.Call("workflow__two", "{}").Want(200, "again with the same")
		run = awaitRun(t, b.User, path, api.CompositionStatusWAITING)
		meanwhile()
		decideRun(b.User, run, "approve")
		awaitRun(t, b.User, path, api.CompositionStatusSUCCEEDED)
		wantRequests(t, seen, "free guarded")
	}
	runAnew(func() {})
	there.Call("workflow__two", "{}").Want(200, "Nothing ran now", run.ID)
	runAnew(func() {})
	b.Do("POST", path+"/runs/"+run.ID+"/cancel", "").Want(200)
	runAnew(func() {})
	b.Do("POST", path+"/publish", "").Want(200)
	// A call at the other replica counts as the last one, so the outcome is kept although the run is old.
	runAnew(func() {
		a.Pass(21 * time.Hour)
		there.Call("workflow__two", "{}").Want(200, "again with the same", run.ID)
	})
	agent.Call("workflow__two", "{}").Want(200, "Nothing ran now", run.ID)
}

func TestAnotherReplicasRunSendsItsClientToItsApproval(t *testing.T) {
	a, _ := startPair(t, waitBriefly)
	seen, agent := ledger(a, t, ""), a.WithScopes(tools.ScopeMCP)
	path := publishComposition(a.User, twoWrites)
	client := NewClient(&mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
		ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			decideApproval(a.User, strings.TrimPrefix(r.Params.URL, a.URL+tools.ApprovalPath), "approve").Want(200)
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	})
	patient := agent.At(a.NewReplica(waitForDecisions).Gateway)
	for _, version := range []string{Handshake, Stateless} {
		agent.Call("workflow__two", "{}").Want(200, "again with the same")
		awaitRun(t, a.User, path, api.CompositionStatusWAITING)
		if got := CallText(t, patient.Connect(client, "/mcp", version), "workflow__two", nil); got != `{"b":{"ok":true}}` {
			t.Errorf("a client of %s got %s", version, got)
		}
		wantRequests(t, seen, "free guarded")
	}
}

func TestAStartingReplicaRemovesThoseThatHaveLongBeenSilent(t *testing.T) {
	pgtest.Require(t)
	t.Parallel()
	a := Start(t, func(c *server.Config) { c.ReplicaLease = time.Hour }) // It removes no one itself.
	dead := a.NewReplica(func(c *server.Config) { c.ReplicaLease = time.Hour })
	dead.Kill()
	before := Must(a.Store.Replicas(t.Context()))
	time.Sleep(time.Second)
	joined := Must(replica.Join(t.Context(), replica.Config{Store: a.Store, Logger: slog.New(slog.DiscardHandler), Address: Must(url.Parse(a.URL)), Lease: time.Second}))
	defer joined.Leave()
	if after := Must(a.Store.Replicas(t.Context())); len(before) != 2 || slices.Contains(after, before[1]) {
		t.Errorf("the replicas were %v, and are %v", before, after)
	}
}

func TestADeadReplicasWorkIsTakenOver(t *testing.T) {
	a, b := startPair(t, waitBriefly, shortLease)
	c := a.NewReplica()
	running, agent := ledger(a, t, ""), a.WithScopes(tools.ScopeMCP)
	slow := NewAPI(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	a.Import("slow", `"baseUrl":"`+slow.URL+`","endpoints":[{"operationId":"write","method":"POST","path":"/write","requiresApproval":false}]`)
	paused := publishComposition(a.User, twoWrites)
	writing := publishComposition(a.User, graphOf("writing", "a>b", callNode("a", "slow__write", "{}"), callNode("b", "ledger__free", "{}")))
	agent.At(b.Gateway).Call("workflow__two", "{}").Want(200, "again with the same arguments")
	run := awaitRun(t, a.User, paused, api.CompositionStatusWAITING)
	agent.At(b.Gateway).Call("workflow__writing", "{}").Want(200, "again with the same arguments")
	Receive(t, slow.Seen)
	session, lost := b.Initialize("/mcp", Handshake, "{}").At(a), make(chan Reply, 1)
	go func() { lost <- session.Call("slow__write", "{}") }()
	Receive(t, slow.Seen)

	b.Kill()
	Receive(t, lost).Want(502, "may have been carried out")
	session.Call("ledger__free", "{}").Want(200, `"ok":true`)
	// The others agree on where the session lives now.
	c.Do("DELETE", "/mcp", "", wire.HeaderSession, session.ID).Want(204)
	session.Post(Request(wire.Ping, "{}")).Want(404)

	agent.Call("workflow__two", "{}").Want(200, run.ID)
	decideRun(a.User, run, "approve")
	awaitRun(t, a.User, paused, api.CompositionStatusSUCCEEDED)
	wantText(t, awaitRun(t, a.User, writing, api.CompositionStatusFAILED).Error, "outcome unknown")
	agent.At(c.Gateway).Call("workflow__two", "{}").Want(200, "structuredContent")

	// It was only cut off. When it is back, it does none of that again.
	b.Database.Mend()
	Eventually(t, "it has joined again", func() bool { return len(Must(a.Store.Replicas(t.Context()))) == 3 })
	b.Stop()
	awaitRun(t, a.User, paused, api.CompositionStatusSUCCEEDED)
	wantRequests(t, running, "free free guarded")
	wantRequests(t, slow, "")
}

func TestAReplicaThatWasCutOffReadsEverythingAgain(t *testing.T) {
	a, b := startPair(t, shortLease)
	key := Data[api.Key](a.Do("POST", "/api/keys", `{"name":"agent"}`).Want(201))
	old := a.Add("old", Remote(t, Script{}))
	agent, kept := b.WithKey(key.Value), b.WithScopes(tools.ScopeMCP)
	agent.Ping().Want(200)
	stream := kept.Initialize("/mcp", Handshake, "{}").Stream("")

	b.Database.Cut()
	a.Do("DELETE", "/api/keys/"+key.ID, "").Want(200)
	a.Do("DELETE", "/api/mcp/servers/"+old.ID, "").Want(200)
	ledger(a, t, "")
	Eventually(t, "it refuses what it cannot judge", func() bool { return agent.Ping().Status == 503 })
	b.Database.Mend()
	Eventually(t, "it serves again", func() bool { return kept.Ping().Status == 200 })
	agent.Ping().Want(401)
	listedTools(kept).Want(200, "ledger__free").Lacks("old__")
	wantText(t, Receive(t, stream), "list_changed")
}

func TestReplicasOutlastARestartOfPostgreSQL(t *testing.T) {
	pgtest.Require(t)
	t.Parallel()
	postgres := pgtest.NewServer(t)
	a := StartOn(t, postgres.URL, waitBriefly)
	b := a.NewReplica()
	running, agent := ledger(a, t, ""), b.WithScopes(tools.ScopeMCP)
	a.Add("sdk", SDKChild())
	path := publishComposition(a.User, twoWrites)
	agent.Call("workflow__two", "{}").Want(200, "again with the same arguments")
	run := awaitRun(t, a.User, path, api.CompositionStatusWAITING)
	agent.Call("sdk__echo", "{}").Want(200)

	postgres.Stop()
	agent.Call("sdk__echo", "{}").Want(200)
	agent.Call("ledger__free", "{}").Want(503, "nothing was done")
	postgres.Start()
	for _, u := range []*User{a.User, b.User} {
		Eventually(t, "a change goes through again", func() bool { return u.Do("POST", path+"/publish", "").Status == 200 })
	}
	Eventually(t, "the decision is taken", func() bool { return decideApproval(a.User, run.Approvals[0].ID, "approve").Status == 200 })
	awaitRun(t, a.User, path, api.CompositionStatusSUCCEEDED)
	wantRequests(t, running, "free guarded")
	a.Add("later", Remote(t, Script{}))
	Eventually(t, "the other replica hears of changes", func() bool { return strings.Contains(listedTools(agent).Body, "later__") })
}
