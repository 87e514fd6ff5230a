package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

// mirrored is a list of an outside service's, with how to ask the gateway for it.
type mirrored struct {
	name, service, path string
	item                func(name string) string
	// isSecondPage matches the query of the second page, or for a list of one page, any.
	isSecondPage string
	// loop is a page that names itself as the next, and empty a list of nothing.
	loop, empty string
	// unnumbered is a page that does not say whether it is the last, as the service's pages must.
	unnumbered string
}

var mirroredLists = []mirrored{
	{
		"registry", "REGISTRY", "mcp/directory?source=registry", func(name string) string { return RegistryItem("com.example/" + name) },
		"cursor=2", `{"servers":[],"metadata":{"nextCursor":"2"}}`, `{"servers":[],"metadata":{"count":0}}`, "",
	},
	{
		"glama", "GLAMA", "mcp/directory?source=glama", func(name string) string { return glamaItem("example/" + name) },
		"after=2", `{"servers":[],"pageInfo":{"endCursor":"2","hasNextPage":true}}`, `{"servers":[],"pageInfo":{"endCursor":null,"hasNextPage":false}}`, `{"servers":[]}`,
	},
	{
		"smithery", "SMITHERY", "mcp/smithery", func(name string) string { return smitheryItem("example/" + name) },
		"page=2", `{"servers":[{}],"pagination":{"currentPage":1,"totalPages":3}}`, `{"servers":[],"pagination":{"currentPage":1,"totalPages":0}}`, `{"servers":[]}`,
	},
	{
		"skills", "SMITHERY", "mcp/skills-feed", func(name string) string { return smitheryItem("example/" + name) },
		"page=2", `{"skills":[],"pagination":{"currentPage":2,"totalPages":3}}`, `{"skills":[],"pagination":{"currentPage":1,"totalPages":0}}`, `{"skills":[]}`,
	},
	{
		"composio", "COMPOSIO", "mcp/composio", func(name string) string { return `{"slug":"` + name + `"}` },
		"cursor=2", `{"items":[],"next_cursor":"2"}`, `{"items":[],"next_cursor":null}`, "",
	},
	{
		"arcade", "ARCADE", "mcp/arcade", func(name string) string { return `{"toolkit":{"name":"` + name + `"}}` },
		"offset=2", `{"items":[],"offset":2,"total_count":5}`, `{"items":[],"offset":0,"total_count":0}`, `{"items":[]}`,
	},
	{"apis.guru", "APIS_GURU", "openapi/directory", func(name string) string { return guruItem(name, "") }, "", "", `{}`, ""},
}

// week is longer than any copy is fresh, or is refreshed by its changes alone.
const week = 8 * 24 * time.Hour

func (m mirrored) list(s *Service, prefix string) {
	var items []string
	for i := range 5 {
		items = append(items, m.item(fmt.Sprint(prefix, i)))
	}
	s.List(items...)
}

// await asks until the list's state has a text, and returns that reply.
func (m mirrored) await(t *testing.T, g *Gateway, text string) (reply Reply) {
	t.Helper()
	Eventually(t, m.name+" is "+text, func() bool {
		reply = g.Do("GET", "/api/"+m.path, "").Want(200)
		return strings.Contains(JSON(statesOf(reply)), text)
	})
	return reply
}

func statesOf(reply Reply) []api.SourceState {
	var page struct{ States []api.SourceState }
	_ = json.Unmarshal([]byte(reply.Body), &page) // The contract was checked.
	return page.States
}

// failing answers the requests whose query has a text. A status of zero is a hang.
func failing(query string, status int, body string, header ...string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !strings.Contains(r.URL.RawQuery, query):
			return false
		case status == 0:
			<-r.Context().Done()
			return true
		case header != nil:
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	}
}

func TestAFailedRefreshKeepsTheCopy(t *testing.T) {
	t.Parallel()
	for _, m := range mirroredLists {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			o := NewOutside(t)
			g, s := Start(t, o.Configure), o.All()[m.service]
			m.list(s, "old")
			g.Do("GET", "/api/"+m.path, "").Want(200, "old0", "old4", `"state":"current"`, `"complete":true,"entries":5`)
			m.list(s, "new")
			refused := map[bool]string{true: "answered HTTP 401", false: "TOOLYARD_" + m.service + "_KEY"}[m.name == "apis.guru"]
			for _, fault := range []struct {
				query      string
				status     int
				body, want string
			}{
				{m.isSecondPage, 401, `{"error":{"message":"no"}}`, refused},
				{m.isSecondPage, 200, "<!doctype html><title>Sign in</title>", "something other than JSON"},
				{m.isSecondPage, 200, `{"error":"moved"}`, "another shape"},
				{m.isSecondPage, 200, m.loop, "page"},
				{"", 200, m.empty, "an empty list"},
				{m.isSecondPage, 200, m.unnumbered, "whether more follow"},
				{m.isSecondPage, 500, `{"message":"it broke with ` + s.Key + `."}`, "HTTP 500: it broke"},
			} {
				if fault.body != "" {
					s.Instead(failing(fault.query, fault.status, fault.body))
					g.Pass(week)
					m.await(t, g, fault.want).Want(200, "old0", "old4", `"complete":true`).Lacks("new0", "key-of")
				}
			}
			s.Instead(nil)
			Eventually(t, "the list is new", func() bool {
				g.Pass(time.Hour)
				return strings.Contains(g.Do("GET", "/api/"+m.path, "").Body, "new4")
			})
			g.Do("GET", "/api/"+m.path, "").Want(200, "new0", `"entries":5`).Lacks("old0")
			g.WantSealed("key-of")
		})
	}
}

func TestASlowSourceHoldsNoRequest(t *testing.T) {
	t.Parallel()
	for _, m := range mirroredLists {
		o := NewOutside(t)
		limit := time.Hour
		g := Start(t, o.Configure, func(c *server.Config) { c.Services.Patience, c.Services.RequestLimit = time.Millisecond, limit })
		s := o.All()[m.service]
		m.list(s, "item")
		s.Instead(failing(m.isSecondPage, 0, ""))
		g.Do("GET", "/api/"+m.path, "").Want(200, `"state":"fetching"`, `"complete":false`)
		if m.name != "arcade" && m.name != "apis.guru" {
			m.await(t, g, `"entries":2`).Want(200, "item1", `"complete":false`)
		}
		limit = 20 * time.Millisecond
		g.Restart()
		m.await(t, g, "did not answer within 20ms")
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	for _, m := range mirroredLists {
		o := NewOutside(t)
		g, s := Start(t, o.Configure), o.All()[m.service]
		m.list(s, "item")
		var limits atomic.Int32
		s.Instead(func(w http.ResponseWriter, r *http.Request) bool {
			return strings.Contains(r.URL.RawQuery, m.isSecondPage) && limits.Add(1) == 1 && failing("", 429, "", "Retry-After", "0")(w, r)
		})
		m.await(t, g, `"complete":true,"entries":5`)

		s.Instead(failing("", 429, "", "Retry-After", "3600"))
		g.Pass(week)
		m.await(t, g, "rateLimited")
		sent := len(s.Seen())
		g.Pass(30 * time.Minute)
		g.Do("GET", "/api/"+m.path, "").Want(200, "item4", "no more requests until")
		if g.Stop(); len(s.Seen()) != sent {
			t.Errorf("%s was asked again during its limit", m.name)
		}
	}
}

func TestFirstRequestsShareOneFetchWhichOutlivesARestart(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	mirroredLists[0].list(o.Registry, "item")
	for _, reply := range AtOnce(100, func() Reply { return g.Do("GET", "/api/mcp/directory?q=item", "") }) {
		reply.Want(200, `"total":5`)
	}
	g.Restart()
	g.Do("GET", "/api/mcp/directory?q=item", "").Want(200, `"total":5`)
	for name, want := range map[string]int{"REGISTRY": 3, "SMITHERY": 1, "GLAMA": 1, "COMPOSIO": 1, "ARCADE": 1, "APIS_GURU": 0, "GITHUB": 0} {
		if seen := o.All()[name].Seen(); len(seen) != want {
			t.Errorf("%s got %d requests, want %d", name, len(seen), want)
		}
	}
}

func TestTheRegistryIsRefreshedByItsChanges(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g, m := Start(t, o.Configure), mirroredLists[0]
	o.Registry.List(m.item("kept"), m.item("malware"), m.item("changed"))
	o.Registry.Instead(failing("cursor=2", 200, `{"servers":[],"metadata":{"nextCursor":"1"}}`)) // An empty page is not the last.
	g.Do("GET", "/api/"+m.path, "").Want(200, `"complete":true,"entries":3`)
	o.Registry.Instead(nil)
	if line := o.Registry.Seen()[0].Line; line != "GET /v0.1/servers?limit=100&version=latest" {
		t.Error(line)
	}

	o.Registry.List(strings.Replace(m.item("malware"), "active", "deleted", 1), strings.Replace(m.item("changed"), "active", "deprecated", 1), m.item("added"), m.item("more"))
	g.Pass(2 * time.Hour)
	m.await(t, g, `"entries":4`).Want(200, "kept", "added", `"deprecated":true`).Lacks("malware")
	seen := o.Registry.Seen()
	wantText(t, seen[len(seen)-1].Line, "updated_since=20", "cursor=2")
}

func TestAnotherRegistrysCopyIsNotServed(t *testing.T) {
	t.Parallel()
	public, own := NewOutside(t), NewOutside(t)
	public.Registry.List(RegistryItem("com.example/public", npmPackage("public")))
	own.Registry.Instead(failing("", 401, ""))
	used := public
	g := Start(t, func(c *server.Config) { used.Configure(c) })
	const search, plan = "/api/mcp/directory?source=registry", `{"id":"registry:com.example/public"}`
	g.Do("GET", search, "").Want(200, "com.example/public")
	g.Do("POST", "/api/mcp/directory/plan", plan).Want(200)

	used = own
	g.Restart()
	g.Do("GET", search, "").Want(200, `"total":0`, "needsKey")
	g.Do("POST", "/api/mcp/directory/plan", plan).Want(503, "needs a key")

	// A mistaken URL costs no copy.
	used = public
	public.Registry.Instead(failing("", 401, ""))
	g.Restart()
	g.Do("GET", search, "").Want(200, "com.example/public")

	used = own
	own.Registry.Instead(nil)
	g.Restart()
	g.Do("GET", search, "").Want(200, `"total":0`, `"state":"current"`)
}

func TestASourceWithoutItsKeyIsNotAsked(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure, func(c *server.Config) {
		c.Services.Smithery.Key, c.Services.Composio.Key, c.Services.Arcade.Key, c.Services.Glama.Key = "", "", "", ""
	})
	for range 2 {
		g.Do("GET", "/api/mcp/directory", "").Want(200, "filesystem", "TOOLYARD_SMITHERY_KEY", "Glama needs a key")
	}
	for _, provider := range []string{"composio", "arcade"} {
		variable := "TOOLYARD_" + strings.ToUpper(provider) + "_KEY"
		g.Do("GET", "/api/mcp/"+provider, "").Want(200, `"data":[],"message":"`, variable)
		g.Do("POST", "/api/mcp/"+provider, `{"integration":"github"}`).Want(400, variable)
	}
	if n := len(o.Smithery.Seen()) + len(o.Composio.Seen()) + len(o.Arcade.Seen()); n != 0 || len(o.Glama.Seen()) != 1 {
		t.Errorf("%d requests without a key, and %d to Glama", n, len(o.Glama.Seen()))
	}
}

func TestGitHubsFailuresAreStates(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure, func(c *server.Config) { c.Services.Patience = 300 * time.Millisecond })
	for i, fault := range []struct {
		status     int
		body, want string
	}{{401, "", "TOOLYARD_GITHUB_TOKEN"}, {500, "", "HTTP 500"}, {200, "<html>", "other than JSON"}, {200, "{}", "no repository"}, {0, "", "fetching"}, {429, "", "rateLimited"}} {
		o.GitHub.Instead(failing("", fault.status, fault.body))
		mirrored{name: "github", path: fmt.Sprint("mcp/directory/github?repo=https://github.com/a/b", i)}.await(t, g, fault.want).Want(200, `"found":null`)
	}
}
