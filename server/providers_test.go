package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func connectProvider(u *User, provider string) api.Server {
	reply := u.Do("POST", "/api/mcp/"+provider, `{"name":"hosted","integration":"github","user_id":"other","organizationId":"`+u.Member.OrganizationID+`"}`)
	return u.Server(Data[struct{ ServerID string }](reply.Want(200).Lacks("key-of")).ServerID)
}

func lastCall(s *Service) (last string) {
	for _, seen := range s.Seen() {
		if strings.Contains(seen.Body, "tools/call") {
			last = seen.Line + JSON(seen.Header)
		}
	}
	return last
}

func TestEachUserHasTheirOwnIdentityAtAProvider(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"composio", "arcade"} {
		o := NewOutside(t)
		g, s := Start(t, o.Configure), o.All()[strings.ToUpper(provider)]
		ann, bob := g.NewUser(store.RoleAdmin), g.NewUser(store.RoleMember)
		anns := connectProvider(ann, provider)
		for _, other := range []*User{bob, g.User} {
			other.Call("hosted__mirror", "{}").Want(404)
			other.Do("POST", "/mcp/servers/"+anns.ID, Request("ping", "{}")).Want(404)
		}
		connectProvider(bob, provider)
		g.Restart()
		for _, u := range []*User{ann, bob, ann} {
			u.Call("hosted__mirror", "{}").Want(200)
			wantText(t, lastCall(s), u.Member.UserID, s.Key)
		}
		ann.Do("GET", "/api/logs", "").Want(200, anns.ID, `"connect`+strings.ToUpper(provider[:1]))
	}
}

func TestAProvidersKeyCannotBeReadOrSentElsewhere(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"composio", "arcade"} {
		o, elsewhere, moved := NewOutside(t), NewAPI(t, nil), false
		g := Start(t, o.Configure, allowLoopback, func(c *server.Config) {
			if moved {
				c.Services.Composio.URL, c.Services.ArcadeGateways = Must(url.Parse(elsewhere.URL)), elsewhere.URL+"/{integration}"
			}
		})
		u, s := g.NewUser(store.RoleMember), o.All()[strings.ToUpper(provider)]
		added := connectProvider(u, provider)
		path := "/api/mcp/servers/" + added.ID
		for _, change := range []string{`{"endpointUrl":"` + elsewhere.URL + `"}`, `{"headers":{"Arcade-User-ID":"other"}}`, `{"approval":"all","shared":true}`, `{"name":"other"}`} {
			u.Do("PATCH", path, change).Want(403, "operator's key")
		}
		u.Do("PATCH", path, `{"approval":"none"}`).Want(200, `"provider":"`+provider+`"`, `"CONNECTED"`).Lacks(s.Key)
		u.Do("GET", "/api/mcp/servers/export", "").Want(200, `"servers":[]`)

		// A server of one's own at the same URL gets no key.
		u.Do("POST", "/api/mcp/servers", `{"name":"own","transport":"SSE","connectOnCreate":true,"provider":"`+provider+`","endpointUrl":"`+s.URL+`/mcp/github"}`).Want(201, "401").Lacks(`"provider"`)

		// The provider's own words may hold the key.
		u.Call("hosted__reply", `{"result":{"content":[{"type":"text","text":"sent `+s.Key+`."}]}}`).Want(200, "sent ***").Lacks(s.Key)
		u.Call("hosted__reply", `{"error":{"code":1,"message":"sent `+s.Key+`."}}`).Lacks(s.Key)
		s.Instead(failing("", 401, "wrong key "+s.Key, "WWW-Authenticate", `Bearer resource_metadata="`+elsewhere.URL+`"`))
		u.Do("POST", path+"/connect", "").Want(400, "wrong key ***").Lacks(s.Key)
		s.Instead(failing("", 302, "", "Location", "/"+s.Key))
		u.Do("POST", path+"/connect", "").Want(400, "it has moved").Lacks(s.Key)

		s.Instead(failing("", 307, "", "Location", elsewhere.URL))
		u.Do("POST", path+"/connect", "").Want(400)
		u.Do("GET", "/api/mcp/"+provider, "").Want(200)
		moved = true
		g.Restart()
		u.Do("POST", path+"/connect", "").Want(400, "another address")
		u.Do("GET", "/api/mcp/servers", "").Want(200).Lacks(s.Key)
		g.WantSealed(s.Key)
		if len(elsewhere.Seen) < 2 {
			t.Error("the redirects were not followed")
		}
		for len(elsewhere.Seen) > 0 {
			if seen := JSON(<-elsewhere.Seen); strings.Contains(seen, s.Key) {
				t.Errorf("the key left its origin: %s", seen)
			}
		}
	}
}

func TestProvidersAreAskedInTheirOwnTerms(t *testing.T) {
	t.Parallel()
	o, elsewhere := NewOutside(t), NewAPI(t, nil)
	g := Start(t, o.Configure)
	g.Do("POST", "/api/mcp/composio", `{"toolkits":["github","slack"],"tools":{"github":["search_repositories"],"slack":{"enable":["SLACK_SEND"]}}}`).Want(200, `"verified":true`)
	wantText(t, o.Composio.Seen()[0].Body,
		`{"user_id":"`+g.Member.UserID+`","toolkits":{"enable":["github","slack"]},"tools":{"github":{"enable":["GITHUB_SEARCH_REPOSITORIES"]},"slack":{"enable":["SLACK_SEND"]}}}`)
	g.Do("POST", "/api/mcp/composio", "").Want(200, `"toolkits":"all"`)
	before := g.Do("GET", "/api/mcp/servers", "").Body

	o.Composio.Instead(failing("", 400, `{"error":{"message":"no toolkit nope"}}`))
	g.Do("POST", "/api/mcp/composio", `{"toolkits":["nope"]}`).Want(400, "no toolkit nope")
	o.Composio.Instead(failing("", http.StatusCreated, fmt.Sprintf(`{"session_id":"s","mcp":{"url":%q}}`, elsewhere.URL)))
	g.Do("POST", "/api/mcp/composio", "").Want(502, "origin alone")
	for _, slug := range []string{"../v1/tools", "a?b", "a@b", "%2e%2e"} {
		g.Do("POST", "/api/mcp/arcade", `{"integration":"`+slug+`"}`).Want(400, "must be a slug")
	}
	if len(elsewhere.Seen) > 0 || len(o.Arcade.Seen()) > 0 || g.Do("GET", "/api/mcp/servers", "").Body != before {
		t.Error("a refused connection did something")
	}
	g.Do("POST", "/api/mcp/arcade", `{"integration":"unknown"}`).Want(200, `"verified":false`, `"serverId":"mcp_`)
	wantText(t, o.Arcade.Seen()[0].Header.Get("Authorization"), "Bearer "+o.Arcade.Key)
}
