package server_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

func TestChangesNameTheirTargetAndOrganization(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	member, org := g.NewUser(store.RoleMember), g.Member.OrganizationID
	want := func(operation, target, organization string) {
		t.Helper()
		got := logPage(g.User, "limit=1").Data[0]
		if got.Operation != operation || got.TargetID != target || got.OrganizationID != organization || got.Outcome != "ok" {
			t.Errorf("got %+v, want %s of %q in %q", got, operation, target, organization)
		}
	}
	idOf := func(r Reply) string { return Data[struct{ ID string }](r.Want(201)).ID }
	rest := g.Import("api", `"organizationId":"`+org+`","baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[{"operationId":"text","method":"GET","path":"/"}]`+
		`,"authType":"BEARER","authConfig":{"bearerToken":"{{user.TOKEN}}"}`)
	want("createIntegration", rest.ID, org)
	member.Browser().Open(g.URL+"/connect/"+rest.ID).Press("Save", "secrets.TOKEN", "own-hush").Want(200)
	want("setConnectionSecrets", rest.ID, "")
	member.Do("DELETE", "/api/connections/"+rest.ID, "").Want(200)
	want("clearConnection", rest.ID, "")
	g.Do("DELETE", "/api/openapi/integrations/"+rest.ID, "").Want(200)
	want("deleteIntegration", rest.ID, org)
	want("createKey", idOf(member.Do("POST", "/api/keys", `{"name":"x"}`)), "")
	host := idOf(member.Do("POST", "/api/hosts", `{"name":"laptop"}`))
	want("enrollHost", host, "")
	member.Do("PATCH", "/api/hosts/"+host, `{"shared":true}`).Want(200)
	want("updateHost", host, org)
	g.Do("DELETE", "/api/hosts/"+host, "").Want(200)
	want("removeHost", host, org)
	second := idOf(g.Do("POST", "/api/organizations", `{"name":"Second"}`))
	want("createOrganization", second, second)

	team := g.Add("team", forTeam(g, Remote(t, Script{}), true))
	g.Do("POST", "/api/mcp/servers/batch", `{"action":"disconnect","serverIds":["`+team.ID+`"]}`).Want(200)
	want("batchServers", team.ID, org)
	const bundle = `"servers":[{"name":"imported","transport":"STDIO","command":"true","env":{"A":"body-hush"}}]}`
	imported := Data[api.ImportOutcome](g.Do("POST", "/api/mcp/servers/import", "{"+bundle).Want(200)).Servers[0]
	g.Do("POST", "/api/mcp/servers/import", `{"dryRun":true,`+bundle).Want(200)
	g.Do("POST", "/api/mcp/servers/batch", `{"action":"health"}`).Want(200)
	want("importServers", imported.ID, "")
	g.WantSealed("own-hush", "body-hush")
}

func TestPagesLogTheirChanges(t *testing.T) {
	t.Parallel()
	g := Start(t)
	b := NewBrowser(t)
	b.Open(invite(g.User, "{}")).Press("Create", "name", "New", "email", "new@example.com", "password", password).Want(200)
	b.Open(g.URL+"/account").Press("Save", "password", "short").Want(400)
	b.Open(g.URL+"/account").Press("Save", "current", password, "password", "another password").Want(200)
	app := g.NewApp()
	app.Redeem(app.Code(b)).Want(200)
	b.Open(g.URL + "/settings/clients").Press("Disconnect").Want(200)
	wantLog(t, g.User, "via=console", "New joinOrganization ok", "New changePassword refused", "New changePassword ok", "New allowClient ok", "New revokeGrant ok")
	wantLog(t, g.NewUser(store.RoleAdmin), "user=New@example.com", "New joinOrganization ok", "New allowClient ok", "New revokeGrant ok")
	g.WantSealed(password, "another password")
}

func TestRefusalsCannotFillTheLog(t *testing.T) {
	t.Parallel()
	g := Start(t)
	team, member, stranger := g.Add("team", forTeam(g, SDKChild(), true)), g.NewUser(store.RoleMember), g.NewStranger()
	path := "/api/mcp/servers/" + team.ID
	g.Anonymous().Do("DELETE", path, "").Want(401)
	g.WithScopes(tools.ScopeMCP).Do("DELETE", path, "").Want(403)
	stranger.Do("DELETE", path, "").Want(404)
	stranger.Do("DELETE", "/api/openapi/integrations/"+team.ID, "").Want(200)
	member.Do("DELETE", "/api/keys/"+member.Key, "").Want(404)
	member.Do("DELETE", path, "").Want(403)
	wantLog(t, g.NewUser(store.RoleAdmin), "outcome=refused", "member team deleteServer refused")
	for range 70 {
		stranger.Do("POST", "/api/organizations", `{"name":"More"}`).Want(403)
	}
	if rows := logPage(g.User, "").Data; len(rows) != 2+60 {
		t.Errorf("the log has %d rows", len(rows))
	}
	g.WantSealed(member.Key)
}

func TestChangeIsOnDiskBeforeItIsDone(t *testing.T) {
	t.Parallel()
	g := Start(t)
	seen := make(chan []store.Call, 1)
	document := NewAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		select {
		case seen <- Must(g.Store.Calls(t.Context(), 10)):
		default:
		}
		w.WriteHeader(http.StatusInternalServerError)
	})
	g.Do("POST", "/api/openapi/integrations", `{"name":"api","specUrl":"`+document.URL+`"}`)
	if rows := Receive(t, seen); !slices.ContainsFunc(rows, func(c store.Call) bool { return c.Tool == "createIntegration" && c.Outcome == "unknown" }) {
		t.Errorf("while the change ran, the log had %+v", rows)
	}
}
