package server_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func TestDiscoveryLeadsFromEachEndpointToTheIssuer(t *testing.T) {
	t.Parallel()
	g := Start(t)
	stranger, alias := g.Anonymous(), "localhost:"+Must(url.Parse(g.URL)).Port()
	for _, endpoint := range []string{"/mcp", "/mcp/", "/mcp?team=a", "/api/v2/agent/mcp", "/mcp/servers/mcp_any", "/mcp/integrations/openapi_any"} {
		for _, host := range []string{strings.TrimPrefix(g.URL, "http://"), alias} {
			path := "/.well-known/oauth-protected-resource" + endpoint
			wantText(t, stranger.Do("POST", endpoint, "{}", "Host", host).Want(401).Header.Get("WWW-Authenticate"), `resource_metadata="http://`+host+path+`"`)
			stranger.Do("GET", path, "", "Host", host).Want(200, `"resource":"http://`+host+endpoint+`"`, `"authorization_servers":["`+g.URL+`"]`)
		}
	}
	stranger.Do("GET", "/.well-known/oauth-protected-resource/api/keys", "").Want(404)
	for _, path := range []string{"oauth-authorization-server", "oauth-authorization-server/mcp/servers/x", "openid-configuration", "openid-configuration/mcp"} {
		stranger.Do("GET", "/.well-known/"+path, "", "Host", alias, "X-Forwarded-Host", "evil.example", "X-Forwarded-Proto", "https").
			Want(200, `"issuer":"`+g.URL+`"`, `"skill":"`+g.URL+`/auth.md"`).Lacks("localhost", "evil")
	}
	stranger.Do("GET", "/auth.md", "").Want(200, g.URL+"/api/auth/oauth2/token").Lacks("ORIGIN")

	proxied := Start(t, func(c *server.Config) { c.URL = Must(url.Parse("https://tools.example.com")) })
	proxied.Anonymous().Do("GET", "/.well-known/oauth-protected-resource/mcp", "").Want(200, `"resource":"https://tools.example.com/mcp"`).Lacks("127.0.0.1")
}

func TestAnySiteMayUseOAuthAndNothingElse(t *testing.T) {
	t.Parallel()
	stranger := Start(t).Anonymous()
	for _, path := range []string{"/api/auth/oauth2/token", "/api/auth/oauth2/register", "/.well-known/oauth-authorization-server"} {
		wantText(t, JSON(stranger.Do("OPTIONS", path, "", "Origin", "https://app.example").Want(204).Header), `"Access-Control-Allow-Origin":["*"]`)
	}
	for _, path := range []string{"/mcp", "/api/keys", "/login", "/api/auth/../keys"} {
		if reply := stranger.Do("POST", path, "{}", "Origin", "https://app.example"); reply.Status != 403 && reply.Status != 404 {
			t.Errorf("%s gave %d", path, reply.Status)
		}
	}
}

func TestConsentNamesEverythingAndItsTokenCallsTools(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild())
	app := g.RegisterApp(`{"client_name":"<b>Bold</b>\u202e app","redirect_uris":["` + AppRedirect + `?keep=a%20b"],"logo_uri":null,"scope":null}`)
	b := NewBrowser(t)
	b.Open(app.AuthorizeURL("redirect_uri", "", "scope", "openid profile made-up", "nonce", "once")).Want(200, "Sign in", "toolyard login-link")
	consent := b.Open(g.LoginLink())
	consent.Want(200, "&lt;b&gt;Bold&lt;/b&gt; app", AppRedirect, "Default", "Read your name").Lacks("<b>", "\u202e", "email address")
	if policy := consent.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "form-action") {
		t.Errorf("the policy is %s", policy)
	}
	wantText(t, consent.Press("Deny").Answer().Encode(), "error=access_denied", "iss=", "state=")
	consent.Press("Allow", "csrf", "").Want(403)
	consent.Press("Allow", "organization", g.NewStranger().Member.OrganizationID).Want(403)
	answer := consent.Press("Allow").Answer()
	if answer.Get("state") != "s &+é" || answer.Get("iss") != g.URL || answer.Get("keep") != "a b" {
		t.Fatalf("the answer is %v", answer)
	}

	app.Redeem(answer.Get("code"), "client_secret", "").Want(401, "invalid_client")
	app.Redeem(answer.Get("code"), "client_id", "", "client_secret", "").Want(401, "invalid_client")
	reply := app.Redeem(answer.Get("code")).Want(200, `"expires_in":3600`, `"scope":"openid profile"`)
	wantText(t, reply.Header.Get("Cache-Control"), "no-store")
	holder := app.Holder(reply)
	g.Restart()
	wantText(t, CallText(t, holder.Connect(nil, "/mcp", Stateless), "up__echo", map[string]string{"text": "hi"}), "hi")
	holder.Do("GET", "/api/auth/oauth2/userinfo", "").Want(200, g.Member.UserID, "Operator")

	ctx := oidc.ClientContext(t.Context(), g.Anonymous().HTTP())
	id := Must(Must(oidc.NewProvider(ctx, g.URL)).Verifier(&oidc.Config{ClientID: app.ID}).Verify(ctx, holder.IDToken))
	if id.Subject != g.Member.UserID || id.Nonce != "once" {
		t.Errorf("the ID token is %+v", id)
	}
	g.WantSealed(app.Secret, answer.Get("code"), holder.AccessToken, holder.RefreshToken, "tys_", "tyl_")
}

func TestBadAuthorizationRequestsGoBackOnlyToKnownAddresses(t *testing.T) {
	t.Parallel()
	g := Start(t)
	app, b := g.NewApp(), g.Browser()
	for _, fields := range [][]string{
		{"client_id", ""}, {"client_id", "client_unknown"}, {"redirect_uri", "https://evil.example/app"}, {"redirect_uri", "http://127.0.0.1/other/app"},
		{"redirect_uri", AppRedirect + "?x=1"}, {"redirect_uri", "http://127.0.0.1@evil.example/app"}, {"state", strings.Repeat("x", 5000)},
	} {
		page := b.Open(app.AuthorizeURL(append(fields, "response_type", "token")...))
		if page.Want(400, "<html"); page.Header.Get("Location") != "" {
			t.Errorf("%v was redirected", fields)
		}
	}
	for refusal, cases := range map[string][][]string{
		"invalid_request":           {{"code_challenge", ""}, {"code_challenge_method", ""}, {"code_challenge_method", "plain"}, {"code_challenge", "short"}, {"max_age", "x"}},
		"unsupported_response_type": {{"response_type", "token"}},
		"invalid_target":            {{"resource", "https://other.example/mcp"}, {"resource", g.URL + "/api/keys"}, {"resource", g.URL + "/mcp#x"}},
		"interaction_required":      {{"prompt", "none"}},
	} {
		for _, fields := range cases {
			if answer := b.Open(app.AuthorizeURL(fields...)).Answer(); answer.Get("error") != refusal || answer.Get("iss") != g.URL || answer.Has("code") {
				t.Errorf("%v gave %v", fields, answer)
			}
		}
	}
	const site = "https://client.example/app"
	remote := g.RegisterApp(`{"redirect_uris":["` + site + `"]}`)
	b.Open(remote.AuthorizeURL("redirect_uri", site, "code_challenge", "")).Want(400, "PKCE")
	remote.Code(b, "redirect_uri", site)
	wantText(t, b.Open(remote.AuthorizeURL("redirect_uri", site, "code_challenge", "")).Answer().Get("error"), "invalid_request")

	g.Pass(time.Hour)
	b.Open(app.AuthorizeURL("max_age", "600")).Want(200, "<h1>Sign in")
	b.Open(app.AuthorizeURL("max_age", "6000")).Want(200, "<h1>Allow")
}

func TestCodeWorksOnceForItsOwnClient(t *testing.T) {
	t.Parallel()
	g := Start(t)
	app, b := g.NewApp(), g.Browser()
	code := app.Code(b)
	app.Redeem(code, "code_verifier", "").Want(400, "invalid_request")
	app.Redeem(code, "code_verifier", Verifier+"x").Want(400, "invalid_grant")
	app.Redeem(code, "redirect_uri", "http://127.0.0.1:5/app").Want(400, "invalid_grant")
	g.NewApp().Redeem(code).Want(400, "invalid_grant")
	app.Redeem(code, "client_id", "client_unknown").Want(401, "invalid_client")
	app.Redeem(code, "grant_type", "password").Want(400, "unsupported_grant_type")
	app.Redeem(code, "grant_type", "").Want(400, "invalid_request")
	holder := app.Holder(app.Redeem(code, "redirect_uri", AppRedirect))
	stream := holder.Initialize("/mcp", Handshake, "{}").Stream("")

	g.Pass(20 * time.Minute)
	app.Redeem(code).Want(400, "invalid_grant", "used before")
	holder.Ping().Want(401)
	app.Refresh(holder.RefreshToken).Want(400, "invalid_grant")
	Receive(t, stream)

	late := app.Code(b)
	g.Pass(11 * time.Minute)
	app.Redeem(late).Want(400, "invalid_grant")

	raced := app.Code(b)
	replies := AtOnce(20, func() Reply { return app.Redeem(raced) })
	if refused := slices.DeleteFunc(replies, func(r Reply) bool { return r.Status != 400 }); len(refused) != 19 {
		t.Errorf("%d of 20 redemptions were refused", len(refused))
	}
}

func TestRefreshRotatesWithGrace(t *testing.T) {
	t.Parallel()
	g := Start(t)
	app := g.NewApp()
	first := app.SignIn(g.User)
	first.Ping().Want(200)
	g.Pass(time.Hour)
	wantText(t, first.Ping().Want(401).Header.Get("WWW-Authenticate"), `error="invalid_token"`, "resource_metadata")
	app.Refresh(first.AccessToken).Want(400, "invalid_grant")

	var windows []Bearer
	for _, reply := range AtOnce(20, func() Reply { return app.Refresh(first.RefreshToken) }) {
		windows = append(windows, app.Holder(reply))
	}
	g.Pass(4 * time.Minute)
	app.Refresh(first.RefreshToken, "client_id", "").Want(200)
	g.Pass(2 * time.Minute)
	for i, window := range windows {
		window.Ping().Want(200)
		windows[i] = app.Holder(app.Refresh(window.RefreshToken))
	}
	g.Anonymous().Do("GET", "/api/tools", "", "Authorization", "Bearer "+windows[0].RefreshToken).Want(401)
	g.NewApp().Refresh(first.RefreshToken).Want(400, "another client")
	windows[0].Ping().Want(200)
	app.Refresh(first.RefreshToken).Want(400, "invalid_grant", "used before")
	for _, window := range windows {
		window.Ping().Want(401)
		app.Refresh(window.RefreshToken).Want(400, "invalid_grant")
	}

	lasting := app.SignIn(g.User)
	for range 3 {
		g.Pass(29 * 24 * time.Hour)
		lasting = app.Holder(app.Refresh(lasting.RefreshToken))
	}
	lasting.Ping().Want(200)
	g.Pass(31 * 24 * time.Hour)
	app.Refresh(lasting.RefreshToken).Want(400, "invalid_grant")
}

func TestTokenOpensOneEndpoint(t *testing.T) {
	t.Parallel()
	g := Start(t)
	one, other := "/mcp/servers/"+g.Add("one", SDKChild()).ID, "/mcp/servers/"+g.Add("other", SDKChild()).ID
	app, ping := g.NewApp(), Request("ping", "{}")
	wantOpen := func(holder Bearer, open ...string) {
		t.Helper()
		for _, path := range []string{"/mcp", "/api/v2/agent/mcp", "/api/tools/one__echo/call", one, other} {
			if got := holder.Do("POST", path, ping).Status; (got == 200) != slices.Contains(open, path) || got != 200 && got != 401 {
				t.Errorf("%s gave %d to a token for %v", path, got, open)
			}
		}
	}
	for _, resource := range []string{"", g.URL, g.URL + "/", g.URL + "/mcp/?a=b", g.URL + "/api/v2/agent/mcp", strings.Replace(g.URL, "127.0.0.1", "LOCALHOST", 1) + "/mcp"} {
		wantOpen(app.SignIn(g.User, "resource", resource), "/mcp", "/api/v2/agent/mcp", "/api/tools/one__echo/call")
	}
	narrow := app.SignIn(g.User, "resource", g.URL+one+"/")
	app.Refresh(narrow.RefreshToken, "resource", g.URL+"/mcp").Want(400, "invalid_target")
	wantOpen(app.Holder(app.Refresh(narrow.RefreshToken, "resource", g.URL+one)), one)
	g.NewUser(store.RoleAdmin).Browser().Open(app.AuthorizeURL("resource", g.URL+one)).Want(403).Lacks(`value="allow"`, "<strong>one")
}

func TestEveryRevocationHoldsAtOnceAndClosesStreams(t *testing.T) {
	t.Parallel()
	g := Start(t)
	app, bystander := g.NewApp(), g.NewApp().SignIn(g.User)
	grantOf := func(u *User) string {
		return "/api/grants/" + Data[[]api.Grant](u.Do("GET", "/api/grants", "").Want(200, "Test app"))[0].ID
	}
	for name, revoke := range map[string]func(*User, Bearer){
		"access token":  func(_ *User, b Bearer) { app.Post("revoke", "token", b.AccessToken).Want(200) },
		"refresh token": func(_ *User, b Bearer) { app.Post("revoke", "token", b.RefreshToken, "client_id", "").Want(200) },
		"own grant":     func(u *User, _ Bearer) { u.Do("DELETE", grantOf(u), "").Want(200) },
		"by an admin":   func(u *User, _ Bearer) { g.Do("DELETE", grantOf(u), "").Want(200) },
		"page":          func(u *User, _ Bearer) { u.Browser().Open(g.URL + "/settings/clients").Press("Disconnect").Want(200) },
		"removal": func(u *User, _ Bearer) {
			g.Do("DELETE", "/api/organizations/"+u.Member.OrganizationID+"/members/"+u.Member.UserID, "").Want(200)
			u.Ping().Want(401)
		},
	} {
		member := g.NewUser(store.RoleMember)
		holder := app.SignIn(member)
		stream := holder.Initialize("/mcp", Handshake, "{}").Stream("")
		g.NewApp().Post("revoke", "token", holder.RefreshToken).Want(400, "another client")
		revoke(member, holder)
		holder.Ping().Want(401)
		Receive(t, stream)
		if got := app.Refresh(holder.RefreshToken).Status; (got == 200) != (name == "access token") {
			t.Errorf("%s: a refresh gave %d", name, got)
		}
	}
	app.Post("revoke", "token", "unknown").Want(200)
	bystander.Ping().Want(200)
}

func TestRateLimitCountsByGrant(t *testing.T) {
	t.Parallel()
	g := Start(t, func(c *server.Config) { c.RateLimit = 2 })
	app := g.NewApp()
	holder := app.SignIn(g.User)
	for _, status := range []int{200, 200, 429} {
		holder.Ping().Want(status)
		holder = app.Holder(app.Refresh(holder.RefreshToken))
	}
	app.SignIn(g.User).Ping().Want(200)
}
