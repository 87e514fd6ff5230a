package server_test

import (
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestASessionWorksThroughAnyReplica(t *testing.T) {
	a, b := startPair(t, func(c *server.Config) { c.AllowOrigins = []string{"https://app.example"} })
	id := a.Add("sdk", SDKChild(Handshake)).ID
	here := a.Initialize("/mcp", Handshake, `{"elicitation":{}}`)
	there := here.At(b.Gateway)
	for asker, answerer := range map[Session]Session{here: there, there: here} {
		events := asker.Stream(Request(wire.CallTool, `{"name":"sdk__ask","arguments":{"text":"Who?"}}`))
		question := Reply{Body: Receive(t, events)}.At("id")
		answerer.Post(`{"jsonrpc":"2.0","id":"` + question + `","result":{"action":"accept","content":{"answer":"me"}}}`).Want(202)
		wantText(t, Receive(t, events), "me")
	}

	ended := make(chan Reply, 1)
	go func() { ended <- here.Call("sdk__hold", "{}") }()
	Eventually(t, "the call is held", func() bool { return a.Text("sdk__held", "{}") == "1" })
	there.Post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`).Want(202)
	Receive(t, ended).Lacks("result")

	stream, progress := there.Stream(""), b.Events("GET", "/api/mcp/servers/"+id+"/progress", "")
	wantText(t, Receive(t, progress), "connected")
	there.Post(Request(wire.Subscribe, `{"uri":"`+NoteURI+`"}`)).Want(200, "result")
	here.Call("sdk__touch", "{}").Want(200)
	wantText(t, Receive(t, stream), "resources/updated")
	wantText(t, Receive(t, progress), "touch")
	if allowed := b.Do("POST", "/mcp", Request(wire.Ping, "{}"), wire.HeaderSession, here.ID, "Origin", "https://app.example").Want(200).Header["Access-Control-Allow-Origin"]; len(allowed) != 1 {
		t.Errorf("a forwarded reply allows the origins %q", allowed)
	}
	b.Do("DELETE", "/mcp", "", wire.HeaderSession, here.ID).Want(204)
	here.Post(Request(wire.Ping, "{}")).Want(404)
	awaitEnd(t, stream)

	old := a.Events("GET", "/mcp", "", "Accept", "text/event-stream")
	b.Do("POST", Receive(t, old), Request(wire.CallTool, `{"name":"sdk__echo","arguments":{"text":"by the old way"}}`)).Want(202)
	wantText(t, Receive(t, old), "by the old way")
}

func TestAParkedCallIsResumedThroughAnyReplica(t *testing.T) {
	a, b := startPair(t)
	a.Add("sdk", SDKChild(Handshake))
	asked := a.Stateless(wire.CallTool, `{"name":"sdk__ask"}`).Result()
	again := fmt.Sprintf(`{"name":"sdk__ask","requestState":%s,"inputResponses":{%q:{"action":"accept","content":{"answer":"me"}}}}`,
		asked.Get("requestState"), asked.Object("inputRequests")[0].Name)
	b.Stateless(wire.CallTool, again).Want(200, `\"answer\":\"me\"`)
	b.Stateless(wire.CallTool, again).Want(200, "is over")
}

func TestOnlyReplicasAreTakenForReplicas(t *testing.T) {
	a, b := startPair(t)
	session := a.Initialize("/mcp", Handshake, "{}")
	browser := NewBrowser(t)
	for _, path := range []string{replica.PingPath, replica.CatchUpPath, replica.Path + "hosts/any"} {
		browser.Send("POST", b.URL+path, "", "Authorization", "Bearer "+b.Key).Want(404)
		browser.Send("POST", b.URL+path, "", replica.Header, "made up").Want(421)
	}
	browser.Send("POST", b.URL+"/mcp", Request(wire.Ping, "{}"), "Authorization", "Bearer "+b.Key, replica.Header, "made up").Want(421)
	_, sealed := replica.CutTag(session.ID)
	for _, id := range []string{sealed, "replica_unknown." + sealed} {
		b.Do("POST", "/mcp", Request(wire.Ping, "{}"), wire.HeaderSession, id).Want(404)
	}
	b.Anonymous().Do("POST", "/mcp", Request(wire.Ping, "{}"), wire.HeaderSession, session.ID).Want(401)
	a.NewStranger().At(b.Gateway).Do("POST", "/mcp", Request(wire.Ping, "{}"), wire.HeaderSession, session.ID).Want(404)

	// A replica that gave out another's address is not reached there, and nothing goes round in circles.
	wrong := a.NewReplica()
	wrong.Web.Close()
	astray := Start(t, func(c *server.Config) { c.Store, c.ReplicaURL = wrong.Store, Must(url.Parse(b.URL)) })
	a.At(astray).Initialize("/mcp", Handshake, "{}").At(b.Gateway).Post(Request(wire.Ping, "{}")).Want(200, "result")
}

func TestAHostIsReachedThroughAnyReplica(t *testing.T) {
	a, b := startPair(t)
	h := b.NewHost("builder")
	hosttest.Install(t, h.Dir)
	n := nightly{a, t, h, newProject(t, h.Dir)}
	Eventually(t, "the other replica knows", func() bool { return a.Use("hosts_list", "{}").At("result.0.online") == "true" })
	a.Use("projects_list", "{}").Want(200, n.project)
	a.Refused("terminals_list", `{"workspaceId":"none"}`, "NOT_FOUND")
	a.WithKey(h.Credential).Do("GET", "/api/host-link", "", "Upgrade", "websocket").Want(409)

	workspaces := func() int { return len(Decode[struct{ Result []struct{} }](a.Use("workspaces_list", "{}")).Result) }
	before := workspaces()
	id, _ := n.create("say All good", "")
	a.Pass(time.Hour)
	n.await(id, "succeeded")
	if made := workspaces() - before; made != 1 {
		t.Errorf("one slot made %d workspaces", made)
	}
	Check(t, h.Disconnect())
	Eventually(t, "the host is offline for the other replica", func() bool { return strings.Contains(a.Call("projects_list", "{}").Body, "is offline") })
}

func TestOneReplicasMachineIsAHostForAll(t *testing.T) {
	a, _ := startPair(t)
	dir := t.TempDir()
	machine := Must(host.Open(host.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(machine.Close)
	project := newProject(t, dir)
	var config server.Config
	a.NewReplica(func(c *server.Config) {
		c.Machine, c.MachineName = machine, "own"
		config = *c
	})
	Eventually(t, "the other replica reaches it", func() bool { return strings.Contains(a.Call("projects_list", "{}").Body, project) })
	if _, err := server.New(t.Context(), config); err == nil || !strings.Contains(err.Error(), "already runs with --host") {
		t.Errorf("a second replica with a machine: %v", err)
	}
}
