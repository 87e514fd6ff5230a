package server_test

import (
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

const password = "caf\u00e9 on the corner"

func organizationPath(u *User) string { return "/api/organizations/" + u.Member.OrganizationID }

func invite(u *User, definition string) string {
	return Data[api.Invitation](u.Do("POST", organizationPath(u)+"/invitations", definition).Want(201)).URL
}

func logIn(t *testing.T, g *Gateway, email, password string) Page {
	return NewBrowser(t).Open(g.URL+"/login").Press("Sign in", "email", email, "password", password)
}

func TestInvitationMakesOneAccountWithAPassword(t *testing.T) {
	t.Parallel()
	g := Start(t)
	link := invite(g.User, `{"role":"admin","email":"New@Example.com"}`)
	g.Do("GET", organizationPath(g.User)+"/invitations", "").Want(200, "new@example.com").Lacks("tyi_")
	b := NewBrowser(t)
	page := b.Open(link)
	page.Want(200, "Join Default", "admin")
	page.Press("Create", "name", "<i>New", "password", "short-hush").Want(200, "&lt;i&gt;New")
	b.Open(link).Want(410)

	link = invite(g.User, `{"email":"second@example.com"}`)
	page = NewBrowser(t).Open(link)
	page.Press("Create", "name", "Kept", "password", "hush").Want(400, "10 characters", `value="Kept"`, "aria-invalid").Lacks("hush")
	page.Press("Create", "name", "Other", "email", "other@example.com", "password", password).Want(403, "is for second@example.com")
	page.Press("Create", "name", "Taker", "email", "new@example.com", "password", password).Want(400, "not that of the account")
	pages := AtOnce(4, func() Page {
		return NewBrowser(t).Send("POST", link, "name=Second&email=second@example.com&password="+url.QueryEscape(password), "Content-Type", "application/x-www-form-urlencoded")
	})
	if pages = slices.DeleteFunc(pages, func(p Page) bool { return p.Status != 200 }); len(pages) != 1 {
		t.Errorf("the link worked %d times", len(pages))
	}
	logIn(t, g, " Second@example.com", "cafe\u0301 on the corner").Want(200, "<h1>Overview")
	wrong, unknown := logIn(t, g, "second@example.com", "wrong").Want(401), logIn(t, g, "nobody@example.com", "wrong").Want(401)
	if len(wrong.Body) != len(unknown.Body) {
		t.Error("the page tells who has an account")
	}
	for range 8 {
		logIn(t, g, "second@example.com", "wrong").Want(401)
	}
	logIn(t, g, "second@example.com", password).Want(429)

	late := invite(g.User, "{}")
	g.Pass(8 * 24 * time.Hour)
	NewBrowser(t).Open(late).Want(410)
	g.WantSealed(password, "short-hush", "tyi_")
}

func TestLoginLinksWorkOnceAndResetPasswords(t *testing.T) {
	t.Parallel()
	g := Start(t)
	link, late := g.LoginLink(), g.LoginLink()
	first := NewBrowser(t)
	first.Open(link).Follow("Settings").Press("Save", "email", "operator@example.com", "password", password).Want(200, "Saved")
	NewBrowser(t).Open(link).Want(410, "toolyard login-link")
	g.Pass(61 * time.Minute)
	NewBrowser(t).Open(late).Want(410)
	first.Open(g.URL+"/account").Press("Save", "password", "another password").Want(400, "current password is wrong")
	first.Open(g.URL+"/account").Press("Save", "email", "moved@example.com").Want(400, "current password is wrong")

	sent := Data[api.Link](g.Do("POST", "/api/users/"+g.Member.UserID+"/login-link", "").Want(201)).URL
	NewBrowser(t).Open(sent).Want(200, "Sign in as Operator") // A preview does not use it up.
	second := NewBrowser(t)
	second.Open(sent).Press("Sign in").Press("Save", "password", "another password").Want(200, "Saved")
	first.Open(g.URL + "/api/me").Want(401)
	logIn(t, g, "operator@example.com", password).Want(401)
	second.Open(g.URL+"/account").Press("Sign out").Want(200, "<h1>Sign in")
	second.Open(g.URL + "/api/me").Want(401)

	for _, next := range []string{"//evil.example", `/\evil.example`, "https://evil.example", "/\t/evil.example"} {
		if got := NewBrowser(t).Open(g.URL+"/login").Press("Sign in", "email", "operator@example.com", "password", "another password", "next", next); got.URL.String() != g.URL+"/" {
			t.Errorf("%q led to %s %s", next, got.URL, got.Header.Get("Location"))
		}
	}
}

func TestSessionManagesFromOwnPagesOnly(t *testing.T) {
	t.Parallel()
	g := Start(t, func(c *server.Config) { c.AllowOrigins = []string{"https://app.example"} })
	b := g.Browser()
	create := func(headers ...string) Page {
		return b.Send("POST", g.URL+"/api/keys", `{"name":"by-cookie"}`, append(headers, "Content-Type", "application/json")...)
	}
	create().Want(403)
	create("Origin", "https://app.example").Want(403)
	create("Origin", "http://127.0.0.1:9").Want(403)
	create("Sec-Fetch-Site", "same-site").Want(403)
	b.Send("GET", g.URL+"/api/mcp/servers/export", "", "Sec-Fetch-Site", "cross-site").Want(403)
	b.Open(g.URL + "/api/keys").Want(200).Lacks("by-cookie")
	create("Origin", g.URL).Want(201, `"value":"ty_`, `"scopes":["mcp"]`)
	b.Open(g.URL + "/api/tools").Want(401)
	NewBrowser(t).Send("POST", g.URL+"/login", "email=a", "Origin", "https://app.example").Want(403)
	g.Pass(31 * 24 * time.Hour)
	b.Open(g.URL + "/api/keys").Want(401)
}

func TestRolesChangeAtOnceAndNoOneIsLockedOut(t *testing.T) {
	t.Parallel()
	g := Start(t)
	admin, member := g.NewUser(store.RoleAdmin), g.NewUser(store.RoleMember)
	of := func(u *User) string { return organizationPath(g.User) + "/members/" + u.Member.UserID }
	admin.Do("PATCH", of(admin), `{"role":"owner"}`).Want(403)
	admin.Do("PATCH", of(g.User), `{"role":"member"}`).Want(403)
	admin.Do("DELETE", of(g.User), "").Want(403)
	admin.Do("POST", organizationPath(admin)+"/invitations", `{"role":"owner"}`).Want(403)
	g.Do("DELETE", of(g.User), "").Want(409, "keep an owner")
	g.Do("PATCH", "/api/users/"+g.Member.UserID, `{"operator":false}`).Want(409, "keep an operator")
	g.Do("DELETE", organizationPath(g.User), "").Want(409, "keep an operator")

	stream, kept := admin.Initialize("/mcp", Handshake, "{}").Stream(""), invite(admin, `{"role":"admin"}`)
	g.Do("PATCH", of(admin), `{"role":"member"}`).Want(200)
	admin.Do("GET", organizationPath(admin)+"/invitations", "").Want(403)
	NewBrowser(t).Open(kept).Want(410)
	g.Add("team", forTeam(g, SDKChild(), true))
	wantText(t, Receive(t, stream), "list_changed")

	member.Do("POST", "/api/mcp/servers", JSON(SDKChild())).Want(403)
	g.Do("PATCH", "/api/users/"+member.Member.UserID, `{"operator":true}`).Want(200)
	member.Do("POST", "/api/mcp/servers", JSON(SDKChild())).Want(201)

	b := admin.Browser()
	b.Open(g.URL+"/account").Press("Save", "email", "leaver@example.com", "password", password).Want(200)
	admin.Do("DELETE", of(admin), "").Want(200)
	b.Open(g.URL + "/api/me").Want(401)
	logIn(t, g, "leaver@example.com", password).Want(403, "no organization")
	NewBrowser(t).Open(invite(g.User, "{}")).Press("Create", "name", "Back", "email", "leaver@example.com", "password", password).Want(200, "Default")
	admin.Ping().Want(401)
	b.Open(g.URL + "/api/me").Want(401)
}

func TestAFormerOperatorKeepsNothingOfIt(t *testing.T) {
	t.Parallel()
	g := Start(t)
	former := g.NewUser(store.RoleMember)
	path := "/api/users/" + former.Member.UserID
	g.Do("PATCH", path, `{"operator":true,"email":"Former@example.com"}`).Want(200, "former@example.com")
	child, remote := former.Add("child", SDKChild()), former.Add("remote", Remote(t, Script{}))
	former.Import("api", `"baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[{"operationId":"get","method":"GET","path":"/"}]`)
	former.Call("api__get", "{}").Want(200)
	pid := former.Text("child__pid", "{}")
	g.Do("DELETE", organizationPath(g.User)+"/members/"+former.Member.UserID, "").Want(200)
	if Alive(pid) {
		t.Error("their program still runs")
	}

	b := former.Browser()
	b.Open(g.URL+"/api/me").Want(403, "no organization")
	b.Open(g.URL+"/account").Press("Save", "email", "colleague@example.com").Want(400, "only by an operator")
	b.Open(g.URL+"/account").Press("Save", "password", password).Want(200, "Saved")
	b.Open(invite(g.User, "{}")).Press("Join").Want(200, "Default")
	b.Open(g.URL+"/api/me").Want(200, `"operator":false`)
	back := former.WithScopes("mcp", "manage")
	back.Do("POST", "/api/mcp/servers/"+child.ID+"/connect", "").Want(403, "operator")
	back.Do("POST", "/api/mcp/servers/"+remote.ID+"/connect", "").Want(400, "not allowed")
	back.Call("api__get", "{}").Want(502, "not allowed")
}

func TestBadLinksLockNoOneOut(t *testing.T) {
	t.Parallel()
	g := Start(t)
	b := NewBrowser(t)
	for range 60 {
		b.Open(g.URL + "/login/x").Want(410)
	}
	b.Open(g.URL + "/join/x").Want(429)
	b.Open(g.LoginLink()).Want(200)
	logIn(t, g, "nobody@example.com", "wrong").Want(401)
}

func TestASecondOrganizationKeepsItsOwnTools(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	member := g.NewUser(store.RoleMember)
	second := Data[api.Organization](g.Do("POST", "/api/organizations", `{"name":"Second"}`).Want(201, `"role":"owner"`))
	path, definition := "/api/organizations/"+second.ID, Remote(t, Script{})
	definition.OrganizationID, definition.ConnectOnCreate = &g.Member.OrganizationID, new(true)
	shared := Data[api.Server](g.Do("POST", "/api/mcp/servers", JSON(definition), "X-Organization-Id", second.ID).Want(201, `"organizationId":"`+second.ID))
	g.Do("POST", "/api/openapi/integrations", `{"name":"api","organizationId":"`+g.Member.OrganizationID+`","baseUrl":"https://example.com","endpoints":[{"operationId":"a","method":"GET","path":"/"}]}`,
		"X-Organization-Id", second.ID).Want(201, `"organizationId":"`+second.ID)

	own := member.Add("remote", Remote(t, Script{}))
	b, link := member.Browser(), Data[api.Invitation](g.Do("POST", path+"/invitations", "{}").Want(201)).URL
	b.Open(link).Press("Join").Want(409, "named remote")
	member.Do("DELETE", "/api/mcp/servers/"+own.ID, "").Want(200)
	b.Open(link).Press("Join").Want(200, "Second")

	app := g.NewApp()
	consent := b.Open(app.AuthorizeURL())
	consent.Want(200, "<select")
	holder := app.Holder(app.Redeem(consent.Press("Allow", "organization", second.ID).Answer().Get("code")))
	holder.Call("remote__mirror", "{}").Want(200)
	member.Call("remote__mirror", "{}").Want(404)
	b.Open(app.AuthorizeURL("resource", g.URL+"/mcp/servers/"+shared.ID)).Want(200, "Second", "<strong>remote").Lacks("<select")

	g.Do("DELETE", path, "").Want(409, "still has servers")
	g.Do("DELETE", path+"/members/"+member.Member.UserID, "").Want(200)
	holder.Ping().Want(401)
	member.Do("GET", "/api/mcp/servers/"+shared.ID, "").Want(404)
	b.Open(g.URL+"/api/organizations").Want(200, "Default").Lacks("Second")
}
