package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func TestOneGatewaySignsInToAnotherForEachUser(t *testing.T) {
	t.Parallel()
	inner, g := Start(t), Start(t)
	inner.Add("private", SDKChild())
	inner.Add("team", forTeam(inner, SDKChild(), true))
	added := g.Add("inner", forTeam(g, api.NewServer{Transport: api.TransportSSE, EndpointURL: new(inner.URL + "/mcp")}, true))
	member := g.NewUser(store.RoleMember)
	atConsent := func(outer, within *User) Page {
		b := outer.Browser()
		b.Open(within.LoginLink()).Want(200)
		return b.Open(setupLink(g, added.ID, outer)).Press("Sign in")
	}
	g.Call("inner__private__echo", "{}").Want(403, "needs you to sign in", setupLink(g, added.ID, g.User))
	consent := atConsent(g.User, inner.User)
	consent.Press("Deny").Want(502, "access_denied")
	consent = atConsent(g.User, inner.User)
	consent.Press("Allow").Want(200, "You are connected")
	g.Call("inner__private__echo", "{}").Want(200)
	member.Call("inner__team__echo", "{}").Want(403, setupLink(g, added.ID, member))

	// A colleague who is lured to the member's consent page must not connect the member's account.
	consent = atConsent(member, inner.NewUser(store.RoleMember))
	lured := g.Browser()
	lured.Open(inner.LoginLink()).Want(200)
	lured.Open(consent.URL.String()).Press("Allow").Want(403, "another account")
	consent.Press("Allow").Want(200, "You are connected")
	member.Do("GET", "/api/tools", "").Want(200, "inner__team__echo").Lacks("private")
	if grants := Data[[]api.Grant](inner.Do("GET", "/api/grants?organizationId="+inner.Member.OrganizationID, "")); len(grants) != 2 || grants[0].ClientID != grants[1].ClientID {
		t.Errorf("the grants are %s", JSON(grants))
	}

	g.Restart()
	inner.Pass(2 * time.Hour)
	for _, era := range []string{Handshake, Stateless} {
		wantText(t, CallText(t, g.Connect(nil, "/mcp", era), "inner__private__echo", map[string]string{"text": "hi"}), "hi")
	}
	inner.Browser().Open(inner.URL + "/settings/clients").Press("Disconnect").Want(200)
	g.Call("inner__private__echo", "{}").Want(403, setupLink(g, added.ID, g.User))
	member.Call("inner__team__echo", "{}").Want(200)
	if got := g.Server(added.ID); got.Status != api.ServerStatusCONNECTED || got.SetupURL == "" {
		t.Errorf("the server is %s", JSON(got))
	}
	g.WantSealed("tya_", "tyr_")
}

// strict is an MCP server with an authorization server of its own whose refresh tokens work exactly once.
type strict struct {
	*httptest.Server
	mu sync.Mutex
	// The test sets these through change.
	tenant, resource, answerIssuer, needsScope string
	down, listsForAnyone                       bool
	// generation numbers the valid tokens, and expired says that the access token is not valid any more.
	generation int
	expired    bool
	asked      url.Values
}

func newStrict(t *testing.T) *strict {
	s := &strict{tenant: "/tenant"}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	s.resource, s.answerIssuer = s.URL+"/mcp", s.URL+s.tenant
	return s
}

func (s *strict) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *strict) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/about":
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, s.resource, s.URL+s.tenant)
	case s.tenant + "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer":"%[1]s%[2]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","code_challenge_methods_supported":["S256"],
			"token_endpoint_auth_methods_supported":["client_secret_post"],"authorization_response_iss_parameter_supported":true}`, s.URL, s.tenant)
	case "/authorize":
		s.asked = r.URL.Query()
		http.Redirect(w, r, s.asked.Get("redirect_uri")+"?code=c&state="+s.asked.Get("state")+"&iss="+url.QueryEscape(s.answerIssuer), http.StatusFound)
	case "/token":
		s.token(w, r)
	case "/mcp":
		s.mcp(w, r)
	default:
		fmt.Fprint(w, "<html>Every other path is a page.")
	}
}

func (s *strict) token(w http.ResponseWriter, r *http.Request) {
	switch valid := r.FormValue("code_verifier") != "" || r.FormValue("refresh_token") == fmt.Sprint("refresh-hush-", s.generation); {
	case s.down:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"temporarily_unavailable"}`)
	case !valid || r.FormValue("client_secret") != "client-hush" || r.FormValue("resource") != s.resource:
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
	default:
		s.generation, s.expired = s.generation+1, false
		fmt.Fprintf(w, `{"access_token":"access-hush-%[1]d","refresh_token":"refresh-hush-%[1]d","token_type":"bearer"}`, s.generation)
	}
}

func (s *strict) mcp(w http.ResponseWriter, r *http.Request) {
	switch open := s.listsForAnyone && !isCall(r); {
	case !open && (s.expired || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-hush-", s.generation)):
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/about", scope="read"`)
		w.WriteHeader(http.StatusUnauthorized)
	case !strings.Contains(s.asked.Get("scope"), s.needsScope):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+s.needsScope+`"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		Script{}.ServeHTTP(w, r)
	}
}

func isCall(r *http.Request) bool {
	body := Must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("tools/call"))
}

func (s *strict) definition() api.NewServer {
	return api.NewServer{Transport: api.TransportSSE, EndpointURL: new(s.URL + "/mcp"), Oauth: &api.UpstreamClient{ClientID: "preset", ClientSecret: "client-hush"}}
}

func TestUpstreamTokensAreRenewedOnceAtATime(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newStrict(t)
	added := g.Add("strict", s.definition())
	page := g.Browser().Open(added.SetupURL)
	page.Press("Sign in").Want(200, "You are connected")
	s.change(func() { s.expired = true })
	for _, reply := range AtOnce(20, func() Reply { return g.Call("strict__mirror", "{}") }) {
		reply.Want(200)
	}
	s.change(func() {
		if s.generation != 2 || s.asked.Get("scope") != "read" || s.asked.Get("resource") != s.resource {
			t.Errorf("%d tokens were issued for %v", s.generation, s.asked)
		}
		s.expired, s.down = true, true
	})
	g.Call("strict__mirror", "{}").Want(502, "cannot be renewed").Lacks("hush")
	s.change(func() { s.down = false })
	Eventually(t, "the sign-in has outlasted the outage", func() bool { return g.Call("strict__mirror", "{}").Status == 200 })

	s.change(func() { s.needsScope = "write" })
	g.Call("strict__mirror", "{}").Want(403, "sign in again")
	page.Press("Sign in").Want(200, "You are connected")
	s.change(func() { wantText(t, s.asked.Get("scope"), "read write") })
	g.Do("GET", "/api/mcp/servers", "").Want(200, `"clientSecret":"__REDACTED__"`).Lacks("hush")

	g.Do("PATCH", "/api/mcp/servers/"+added.ID, `{"endpointUrl":"`+s.URL+`/other"}`).Want(200)
	if left := Must(g.Store.Connections(t.Context())); len(left) != 0 {
		t.Error("tokens outlived the URL that they were for")
	}
	g.WantSealed("hush")
}

func TestUpstreamSignInTrustsNoOtherIssuerOrResource(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newStrict(t)
	s.change(func() { s.listsForAnyone = true })
	added := g.Add("strict", s.definition())
	g.Call("strict__mirror", "{}").Want(403, setupLink(g, added.ID, g.User))
	page := g.Browser().Open(setupLink(g, added.ID, g.User))
	for _, issuer := range []string{"", s.URL + "/tenant/", "https://other.example"} {
		s.change(func() { s.answerIssuer = issuer })
		page.Press("Sign in").Want(502, "not from the authorization server")
	}
	s.change(func() { s.tenant = "/moved" })
	page.Press("Sign in").Want(502, "its OAuth client is one of")
	s.change(func() { s.resource = "https://bank.example/mcp" })
	page.Press("Sign in").Want(502, "another resource")
	s.change(func() {
		if s.generation != 0 {
			t.Error("a code was redeemed")
		}
		s.tenant, s.resource, s.answerIssuer = "/tenant", s.URL, s.URL+"/tenant"
	})
	page.Press("Sign in").Want(200, "You are connected")
	g.Call("strict__mirror", "{}").Want(200)

	bare := s.definition()
	bare.Oauth = nil
	s.change(func() { s.listsForAnyone = false })
	unsigned := g.Add("bare", bare)
	g.Browser().Open(unsigned.SetupURL).Press("Sign in").Want(502, "lets no client register", g.URL+"/connect/callback")
	s.change(func() { s.listsForAnyone = true })
	g.Do("POST", "/api/mcp/servers/"+unsigned.ID+"/connect", "").Want(200, "bare__mirror").Lacks("setupUrl")
}
