package server_test

import (
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
)

// startWithWebhook returns a gateway and the bodies that its webhook gets.
func startWithWebhook(t *testing.T) (*Gateway, <-chan string) {
	bodies := make(chan string, 100)
	receiver := Remote(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { bodies <- string(Must(io.ReadAll(r.Body))) }))
	return Start(t, func(c *server.Config) { c.Webhook.URL = Must(url.Parse(*receiver.EndpointURL)) }), bodies
}

func TestWebhookHearsOfUpdates(t *testing.T) {
	t.Parallel()
	g, bodies := startWithWebhook(t)
	up := addChangeable(t, g, nil)
	up.offer(ToolJSON("<!channel>"))
	update := wantWaiting(t, g.User, "<!channel> added")
	wantText(t, Receive(t, bodies), `"update.waiting"`, update.ID, "lt;!channel")
	g.Restart()
	applyUpdate(g.User, update.ID).Want(200)
	wantText(t, Receive(t, bodies), `"update.applied"`, update.ID)

	g.Add("child", forTeam(g, SDKChild(Handshake), false))
	g.NewUser(store.RoleMember).Text("child__grow", `{"text":"private"}`)
	wantText(t, Receive(t, bodies), "It changes one user's tools.")

	for range 15 {
		up.offer(ToolJSON("a"))
		up.offer(ToolJSON("b"))
	}
	if g.Stop(); len(bodies) == 0 || len(bodies) > 20 {
		t.Errorf("30 changes made %d announcements", len(bodies))
	}
}

func TestWebhookHearsOfFailedRunsOnly(t *testing.T) {
	t.Parallel()
	g, bodies := startWithWebhook(t)
	h := g.NewHost("builder")
	hosttest.Install(t, h.Dir)
	n := nightly{g, t, h, newProject(t, h.Dir)}
	var failed string
	for _, run := range []struct{ prompt, status string }{{"say Fine", "succeeded"}, {"exit 3", "failed"}} {
		id, ref := n.create(run.prompt, "")
		n.Use("automations_run", ref)
		failed = n.await(id, run.status).At("result.0.id")
	}
	wantText(t, Receive(t, bodies), `"run.failed"`, failed, "Hourly job")
}
