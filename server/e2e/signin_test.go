//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

// journey is a client that has been given a URL, and its user's browser.
type journey struct {
	site
	browser  *browser
	settings oauthSettings
	start    func(site, oauthSettings) oauthClient
	client   oauthClient
}

// forEachOAuthClient runs a parallel subtest for both SDKs and both eras.
func forEachOAuthClient(t *testing.T, test func(*testing.T, *journey)) {
	for sdk, start := range map[string]func(site, oauthSettings) oauthClient{"go": startGoOAuth, "ts": startTypeScriptOAuth} {
		for era, revision := range map[string]string{"handshake": handshakeRevision, "stateless": statelessRevision} {
			t.Run(sdk+"-"+era, func(t *testing.T) {
				t.Parallel()
				test(t, &journey{
					site: startSite(t), browser: startBrowser(t), start: start,
					settings: oauthSettings{Name: clientName, Revision: revision, Redirect: startClientPage(t)},
				})
			})
		}
	}
}

// begin gives a new client a URL, and follows it as far as the sign-in page.
func (j *journey) begin(endpoint, tool string) {
	j.t.Helper()
	wantStatus(j.t, endpoint, "", http.StatusUnauthorized)
	j.settings.URL, j.settings.Tool = endpoint, tool
	j.client = j.start(j.site, j.settings)
	j.followClient()
	j.browser.see("Sign in", "Password")
}

// followClient makes a call that must need a sign-in, and opens the address that the client gives.
func (j *journey) followClient() {
	j.t.Helper()
	got := j.client.call()
	if !strings.HasPrefix(got.SignIn, j.URL+"/") {
		j.t.Fatalf("got %+v, want to be sent to sign in at %s", got, j.URL)
	}
	j.browser.open(got.SignIn)
}

// allow consents on a page that must show the given parts, after which the call must succeed.
func (j *journey) allow(parts ...string) {
	j.t.Helper()
	callback := j.browser.allow(append(parts, clientName, j.settings.Redirect, j.organization.Name)...)
	if !strings.HasPrefix(callback, j.settings.Redirect+"?") {
		j.t.Fatalf("the browser came to %s, want %s", callback, j.settings.Redirect)
	}
	j.wantAnswer(j.client.resume(callback))
}

func (j *journey) wantAnswer(got outcome) {
	j.t.Helper()
	if !strings.Contains(got.Text, simpleText) || got.Revision != j.settings.Revision {
		j.t.Fatalf("got %+v, want the tool's text by revision %s", got, j.settings.Revision)
	}
}

// refresh sees that the client renews both tokens without its user.
func (j *journey) refresh() {
	j.t.Helper()
	before := j.client.tokens()
	j.client.age()
	j.wantAnswer(j.client.call())
	if after := j.client.tokens(); after.AccessToken == before.AccessToken || after.RefreshToken == before.RefreshToken {
		j.t.Fatal("the client kept a token through the refresh")
	}
}

// revokeBy sees that a revocation ends the access token at once, and that the client must go back to its user.
func (j *journey) revokeBy(revoke func()) {
	j.t.Helper()
	token := j.client.tokens().AccessToken
	wantStatus(j.t, j.settings.URL, token, http.StatusOK)
	revoke()
	wantStatus(j.t, j.settings.URL, token, http.StatusUnauthorized)
	j.followClient()
	j.allow()
}

func (j *journey) disconnect() {
	j.t.Helper()
	j.browser.open(j.URL + "/settings/clients")
	j.browser.see(clientName)
	j.browser.confirm("Disconnect")
}

func TestOperatorSignsInByLink(t *testing.T) {
	forEachOAuthClient(t, func(_ *testing.T, j *journey) {
		j.share()
		j.begin(j.URL+"/mcp", "shared__"+simpleTool)
		j.browser.open(j.loginLink())
		j.allow()
		j.refresh()
		j.revokeBy(func() { j.revoke(j.client.tokens().RefreshToken) })
	})
}

func TestInvitedMemberSignsInThroughLocalhost(t *testing.T) {
	forEachOAuthClient(t, func(_ *testing.T, j *journey) {
		j.share()
		j.browser.join(j.site)
		j.begin(strings.Replace(j.URL, "127.0.0.1", "localhost", 1)+"/mcp", "shared__"+simpleTool)
		// A slip does not lose the way back to the client.
		j.browser.signIn("not the password")
		j.browser.wantRefusal(http.StatusUnauthorized)
		j.browser.signIn(memberPassword)
		j.allow(memberName, memberEmail)
		j.refresh()
		j.revokeBy(j.disconnect)
	})
}

func TestSignInToOneServer(t *testing.T) {
	forEachOAuthClient(t, func(t *testing.T, j *journey) {
		j.begin(j.URL+"/mcp/servers/"+j.share(), simpleTool)
		j.browser.open(j.loginLink())
		j.allow("of shared as you, and of nothing else")
		j.refresh()
		wantStatus(t, j.URL+"/mcp", j.client.tokens().AccessToken, http.StatusUnauthorized)
		j.revokeBy(j.disconnect)
	})
}
