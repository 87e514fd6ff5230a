package server_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/server/auth"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

type claims = map[string]any

// provider is an OpenID provider at which whoever comes is signed in with the claims that the test set last.
type provider struct {
	*httptest.Server
	mu             sync.Mutex
	next, userinfo claims
	asked          url.Values
}

func newProvider(t *testing.T) *provider {
	p, key, mux := new(provider), Must(rsa.GenerateKey(rand.Reader, 2048)), http.NewServeMux()
	serve := func(path string, reply func(*http.Request) string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if w.Header().Set("Content-Type", "application/json"); path == "/authorize" {
				http.Redirect(w, r, reply(r), http.StatusFound)
			} else {
				fmt.Fprint(w, reply(r))
			}
		})
	}
	serve("/.well-known/openid-configuration", func(*http.Request) string {
		return fmt.Sprintf(`{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","userinfo_endpoint":"%[1]s/me"}`, p.URL)
	})
	serve("/keys", func(*http.Request) string { return `{"keys":[` + JSON(jose.JSONWebKey{Key: key.Public()}) + `]}` })
	serve("/me", func(*http.Request) string { return JSON(p.userinfo) })
	serve("/authorize", func(r *http.Request) string {
		p.asked = r.URL.Query()
		return p.asked.Get("redirect_uri") + "?code=c&state=" + p.asked.Get("state")
	})
	serve("/token", func(r *http.Request) string {
		if _, secret, _ := r.BasicAuth(); secret != "provider-hush" || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != p.asked.Get("code_challenge") {
			return `{"error":"invalid_grant"}`
		}
		all := claims{"iss": p.URL, "aud": "gateway", "nonce": p.asked.Get("nonce"), "exp": time.Now().Add(time.Minute).Unix()}
		maps.Copy(all, p.next)
		signed := Must(jwt.Signed(Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil))).Claims(all).Serialize())
		return `{"access_token":"a","token_type":"Bearer","id_token":"` + signed + `"}`
	})
	p.Server = httptest.NewServer(mux)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) configure(c *server.Config) {
	c.Provider = auth.ProviderConfig{Issuer: p.URL, ClientID: "gateway", ClientSecret: "provider-hush", Domains: []string{"Example.com"}}
}

func (p *provider) will(next, userinfo claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next, p.userinfo = next, userinfo
}

func person(subject, email string) claims {
	return claims{"sub": subject, "email": email, "email_verified": true}
}

func TestProviderAdmitsVerifiedDomainsAndMatchesBySubject(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	g := Start(t, p.configure)
	signIn := func(as claims) Page {
		p.will(as, nil)
		return NewBrowser(t).Open(g.URL + "/login").Press("Continue")
	}
	with := func(name string, value any) claims {
		changed := person("2", "two@example.com")
		changed[name] = value
		return changed
	}
	signIn(person("1", "one@example.com")).Follow("Settings").Shows("one@example.com").Follow("Organization").Shows("is member")
	signIn(person("1", "renamed@other.example")).Follow("Settings").Shows("one@example.com")
	signIn(person("2", "one@example.com")).Want(409, "not linked")
	for _, outsider := range []claims{with("email_verified", false), with("email", "two@sub.example.com"), with("email", "example.com@other.example")} {
		signIn(outsider).Want(403, "no account here")
	}
	for _, forged := range []claims{with("nonce", "other"), with("aud", "other"), with("iss", "https://other.example"), with("exp", 1)} {
		signIn(forged).Want(502)
	}
	NewBrowser(t).Open(g.URL + "/login/provider/callback?code=c&state=" + p.asked.Get("state")).Want(403)
	p.will(claims{"sub": "3"}, claims{"sub": "3", "email": "three@example.com", "email_verified": "true"})
	NewBrowser(t).Open(g.NewApp().AuthorizeURL()).Press("Continue").Want(200, "<h1>Allow", "three@example.com")

	members := Data[[]api.Member](g.Do("GET", organizationPath(g.User)+"/members", "").Want(200))
	if len(members) != 3 {
		t.Fatalf("the members are %s", JSON(members))
	}
	g.Do("DELETE", organizationPath(g.User)+"/members/"+members[1].UserID, "").Want(200)
	signIn(person("1", "one@example.com")).Want(403, "no organization")

	// New people go on joining the same organization when the operator has left it.
	second := Data[api.Organization](g.Do("POST", "/api/organizations", `{"name":"Finance"}`).Want(201))
	g.Do("PATCH", organizationPath(g.User)+"/members/"+members[2].UserID, `{"role":"owner"}`).Want(200)
	g.Do("DELETE", organizationPath(g.User)+"/members/"+g.Member.UserID, "").Want(200)
	g.Restart()
	signIn(person("4", "four@example.com")).Want(200, "Default").Lacks(second.Name)
	g.WantSealed("provider-hush")
}

func TestProviderServesInvitationsAndLinksWithoutPasswords(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	g := Start(t, p.configure, func(c *server.Config) { c.NoPasswords = true })
	NewBrowser(t).Open(g.URL + "/login").Want(200).Lacks(`type="password"`)
	link := invite(g.User, `{"role":"admin"}`)
	for _, address := range []string{g.URL + "/login", link} {
		NewBrowser(t).Send("POST", address, "name=a&email=a@example.com&password=long+enough+to+pass", "Content-Type", "application/x-www-form-urlencoded").Want(403, "turned off")
	}
	p.will(person("guest", "guest@other.example"), nil)
	NewBrowser(t).Open(link).Press("Continue").Follow("Settings").Shows("guest@other.example").Follow("Organization").Shows("is admin")

	operator := g.Browser()
	operator.Open(g.URL+"/account").Press("Link").Want(409, "nother account")
	p.will(person("boss", "boss@other.example"), nil)
	operator.Open(g.URL+"/account").Press("Link").Want(200, "You can sign in with")
	NewBrowser(t).Open(g.URL+"/login").Press("Continue").Want(200, "<bdi>Operator")
}
