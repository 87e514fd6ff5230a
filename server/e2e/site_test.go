//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	rest "github.com/toolyard-mcp/toolyard/gen/client"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	clientName     = "Test client"
	memberName     = "Invited member"
	memberEmail    = "member@example.com"
	memberPassword = "a long enough password"

	// A tool of go-sdk's conformance server, and what it answers.
	simpleTool = "test_simple_text"
	simpleText = "This is a simple text response"
)

// site is a gateway that people sign in to.
type site struct {
	*rig.Gateway
	t    *testing.T
	data string
	// operator calls the management API.
	operator     *rest.ClientWithResponses
	organization api.Organization
}

func startSite(t *testing.T, env ...string) site {
	t.Helper()
	s := site{t: t, data: t.TempDir()}
	s.Gateway = startGateway(t, s.data, env...)
	s.operator = s.clientWith(s.HTTPClient())
	listed, err := s.operator.ListOrganizationsWithResponse(bounded(t))
	check(t, err)
	s.organization = must(t, listed.JSON200, listed.Body).Data[0]
	return s
}

// must returns the expected form of a reply.
func must[T any](t *testing.T, parsed *T, body []byte) T {
	t.Helper()
	if parsed == nil {
		t.Fatalf("the gateway answered %s", body)
	}
	return *parsed
}

func (s site) clientWith(sender *http.Client) *rest.ClientWithResponses {
	made, err := rest.NewClientWithResponses(s.URL, rest.WithHTTPClient(sender))
	check(s.t, err)
	return made
}

func (s site) anonymous() *rest.ClientWithResponses { return s.clientWith(http.DefaultClient) }

// share gives the organization a server named "shared", with simpleTool, and returns its id.
func (s site) share() string {
	s.t.Helper()
	definition := rig.Stdio("shared", built("everything-server"))
	definition.OrganizationID = &s.organization.ID
	return addServer(s.t, s.Gateway, definition)
}

// addLocked adds a server that cannot connect until a user gives credentials.
func (s site) addLocked(definition api.NewServer) {
	s.t.Helper()
	definition.ConnectOnCreate = new(true)
	created, err := s.operator.CreateServerWithResponse(bounded(s.t), nil, definition)
	check(s.t, err)
	must(s.t, created.JSON201, created.Body)
}

func (s site) loginLink() string {
	s.t.Helper()
	link, err := rig.Output(rig.Command(bounded(s.t), built("toolyard"), "login-link", "--data", s.data))
	check(s.t, err)
	return link
}

func (s site) invitation() string {
	s.t.Helper()
	created, err := s.operator.CreateInvitationWithResponse(bounded(s.t), s.organization.ID, api.NewInvitation{})
	check(s.t, err)
	return must(s.t, created.JSON201, created.Body).Data.URL
}

// revoke gives up a token of a client without a secret.
func (s site) revoke(token string) {
	s.t.Helper()
	reply, err := http.PostForm(s.URL+"/api/auth/oauth2/revoke", url.Values{"token": {token}})
	check(s.t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		s.t.Fatalf("revoking a token: %s", reply.Status)
	}
}

// wantStatus pings an MCP endpoint with a token, or with none.
func wantStatus(t *testing.T, endpoint, token string, want int) {
	t.Helper()
	request, err := http.NewRequestWithContext(bounded(t), http.MethodPost, endpoint, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	check(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(request)
	check(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != want {
		t.Fatalf("%s answered %s, want %d", endpoint, reply.Status, want)
	}
}

// startClientPage serves a blank page at every path of another origin, and returns a redirect URI there.
func startClientPage(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>A client</title>")
	}))
	t.Cleanup(server.Close)
	return server.URL + "/callback"
}

// startConsole returns a gateway, and a browser in which its operator is signed in.
func startConsole(t *testing.T, env ...string) (site, *browser) {
	t.Helper()
	s, b := startSite(t, env...), startBrowser(t)
	b.open(s.loginLink())
	return s, b
}

// join accepts an invitation with a new account, and signs out again.
func (b *browser) join(s site) {
	b.t.Helper()
	b.open(s.invitation())
	b.see("Join " + s.organization.Name)
	b.fill("Your name", memberName)
	b.fill("Email address", memberEmail)
	b.fill("Password", memberPassword)
	b.press("Create an account and join")
	b.see(memberName, s.organization.Name)
	b.press("Sign out")
}

// signIn fills in the sign-in page as the member who joined.
func (b *browser) signIn(password string) {
	b.t.Helper()
	b.fill("Email address", memberEmail)
	b.fill("Password", password)
	b.press("Sign in")
}

// allow consents on a page that must show the given parts, and returns the address that the browser is sent to.
func (b *browser) allow(parts ...string) string {
	b.t.Helper()
	b.see(append(parts, "to use your tools?")...)
	b.press("Allow")
	return b.location()
}
