package server_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func shownSecret(t *testing.T, p Page, pattern string) string {
	t.Helper()
	found := regexp.MustCompile(pattern + `[0-9a-f]{40,}`).FindString(p.Shows().Main())
	if found == "" {
		t.Fatalf("the page has no %s: %s", pattern, p.Main())
	}
	return found
}

func TestNewKeyIsShownOnce(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", Remote(t, Script{}))
	toolset, b := newToolset(g.User, "few", `"include":["up__mirror"]`), g.Browser()
	key := shownSecret(t, b.Open(g.URL+"/settings/keys").Press("Make a key", "name", "Script", "scopes", "toolset "+toolset.ID), "ty_")
	holder := g.WithKey(key)
	holder.Call("up__mirror", "{}").Want(200)
	holder.Call("up__text", "{}").Want(404)
	page := b.Open(g.URL + "/settings/keys").Shows("Calls only few")
	page.Lacks(key)
	page.Press("Revoke").Shows("The key is revoked")
	holder.Ping().Want(401)

	for _, client := range []string{"claude-code", "claude-desktop", "cursor", "vscode", "codex", "other"} {
		setup := b.Open(g.URL+"/?client="+client).Submit("/setup/key", "client", client)
		key := shownSecret(t, setup, "ty_")
		g.WithKey(key).Ping().Want(200)
		g.WithKey(key).Do("GET", "/api/keys", "").Want(403)
		b.Open(setup.URL.String()).Lacks(key)
	}
}

func TestMembersAreInvitedChangedAndRemoved(t *testing.T) {
	t.Parallel()
	g := Start(t)
	admin := g.NewUser(store.RoleAdmin)
	members := admin.Browser().Open(g.URL + "/settings/members")
	members.Shows().Lacks(`value="owner"`, "All users", "Remove Operator")
	members.Press("Make an invitation", "role", "owner").Want(403)
	members.Press("Make an invitation", "email", "no address").Want(400, `value="no address"`, "aria-invalid")
	link := shownSecret(t, members.Press("Make an invitation"), g.URL+"/join/tyi_")
	joined := NewBrowser(t)
	joined.Open(link).Press("Create", "name", "New", "email", "new@example.com", "password", password).Shows("Overview")
	joined.Open(g.URL+"/settings/members").Shows("new@example.com").Lacks("Invite someone", "Remove ")
	joined.Open(g.URL + "/settings/users").Want(403)

	id := Data[[]api.Member](g.Do("GET", organizationPath(g.User)+"/members", ""))[2].UserID
	members.Submit("/settings/members/"+id+"/role?organization="+g.Member.OrganizationID, "role", "admin").Shows("role is changed")
	link = shownSecret(t, joined.Open(g.URL+"/settings/members").Press("Make an invitation"), g.URL+"/join/tyi_")
	admin.Browser().Open(g.URL + "/settings/members").Press("Withdraw").Shows("is withdrawn").Press("Remove").Shows("is removed")
	NewBrowser(t).Open(link).Want(410)
	joined.Open(g.URL).Shows("<h1>Sign in")

	signIn := shownSecret(t, g.Browser().Open(g.URL+"/settings/users").Submit("/settings/users/"+id+"/link"), g.URL+"/login/tyl_")
	joined.Open(signIn).Press("Sign in").Shows("Your account", "belongs to no organization").Follow("Servers").Want(403)
}

func TestOnlyTheNewestInvitationsAreListed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	for i := range 51 {
		g.Do("POST", "/api/organizations/"+g.Member.OrganizationID+"/invitations", fmt.Sprintf(`{"email":"guest%d@example.com"}`, i)).Want(201)
	}
	g.Browser().Open(g.URL+"/settings/members").Shows("newest 50 of 51", "guest50@", "It expires <time").Lacks("guest0@")
}

func TestFormActsOnTheOrganizationThatItsPageShowed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("team", forTeam(g, Remote(t, Script{}), true))
	b := g.Browser()
	first := b.Open(g.URL + "/settings/organization")
	first.Press("Create it", "name", "Second").Shows("Invite someone to Second").Follow("Servers").Shows("No servers yet")
	first.Press("Save", "name", "Renamed").Shows("<h2>Second")
	first.Press("Delete").Want(409)
	b.Open(g.URL + "/servers").Press("Renamed").Shows(">team<")
	first.Submit("/organization", "id", g.NewStranger().Member.OrganizationID).Want(403)
	first.Press("Save", "name", "Forged", "csrf", "").Want(403)
}

func TestOAuthClientIsMadeOnAPage(t *testing.T) {
	t.Parallel()
	g := Start(t)
	page := g.Browser().Open(g.URL + "/settings/clients")
	page.Press("Add the client", "name", "Nightly", "redirectUris", "javascript:0").Want(400, "<details open", "aria-invalid")
	page = page.Press("Add the client", "name", "Nightly")
	id, secret := regexp.MustCompile(`client_\w+`).FindString(page.Body), shownSecret(t, page, store.ClientSecretPrefix)
	app := g.NewApp()
	holder := app.Holder(app.Post("token", "grant_type", "client_credentials", "client_id", id, "client_secret", secret))
	holder.Ping().Want(200)
	page.Follow("Connected clients").Shows("Itself").Press("Delete").Shows("is deleted")
	holder.Ping().Want(401)
}

func TestPagesCountAgainstTheRateLimit(t *testing.T) {
	t.Parallel()
	g := Start(t, func(c *server.Config) { c.RateLimit = 2 })
	page := g.Browser().Open(g.URL + "/settings/keys").Shows()
	page.Press("Make a key", "name", "One too many").Want(429, "limit of 2 requests")
	g.Do("GET", "/api/keys", "").Want(200).Lacks("One too many")
	page.Press("Sign out").Shows("<h1>Sign in")
}

func TestReferenceHasEveryOperationAndNoDeadLink(t *testing.T) {
	t.Parallel()
	g := Start(t)
	b, links := g.Browser(), regexp.MustCompile(`href="(/reference/[^"#]+)"`)
	seen := map[string]bool{}
	for queue := []string{"/reference"}; len(queue) > 0; queue = queue[1:] {
		for _, link := range links.FindAllStringSubmatch(b.Open(g.URL+queue[0]).Shows().Body, -1) {
			if !seen[link[1]] {
				seen[link[1]], queue = true, append(queue, link[1])
			}
		}
	}
	for _, o := range operations() {
		if !seen["/reference/"+o.OperationID] {
			t.Errorf("%s is not listed", o.OperationID)
		}
	}
	b.Open(g.URL+"/reference/createServer").Shows("curl -X POST", "endpointUrl", "X-Organization-Id", "<code>manage</code>")
}
