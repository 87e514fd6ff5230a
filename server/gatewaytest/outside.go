package gatewaytest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// pageLength is small, so that a few items make several pages.
const pageLength = 2

// Service stands in for an outside service, and replies in the shapes that it documents.
type Service struct {
	URL, Key string

	mu      sync.Mutex
	items   []string
	instead func(http.ResponseWriter, *http.Request) bool
	seen    []Seen
	routes  *http.ServeMux
}

// Outside is all the services. Smithery lists the same items as servers and as skills.
type Outside struct {
	Registry, Smithery, Glama, Composio, Arcade, APIsGuru, GitHub *Service
}

// List sets the items that the service lists, each as JSON. For APIs.guru, each is a member of an object.
func (s *Service) List(items ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = items
}

// Instead has a function see each request first, and say whether it has answered. Nil ends that.
func (s *Service) Instead(answer func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instead = answer
}

// Reply answers the requests that match a pattern with a text.
func (s *Service) Reply(pattern, text string) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

// Seen returns the requests so far.
func (s *Service) Seen() []Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *Service) listed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items
}

// page returns the items from a position on, and the position of the next page, which is zero after the last.
func (s *Service) page(from string) (items string, next int) {
	all := s.listed()
	start, _ := strconv.Atoi(from)
	if next = start + pageLength; next >= len(all) {
		next = 0
	}
	return strings.Join(all[min(start, len(all)):min(start+pageLength, len(all))], ","), next
}

func cursorJSON(next int) string {
	if next == 0 {
		return "null"
	}
	return strconv.Quote(strconv.Itoa(next))
}

func newService(t testing.TB, name, keyHeader string) *Service {
	s := &Service{routes: http.NewServeMux()}
	if keyHeader != "" {
		s.Key = "key-of-" + name
	}
	s.URL = strings.TrimSuffix(*Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		s.mu.Lock()
		s.seen = append(s.seen, Seen{Line: r.Method + " " + r.RequestURI, Header: r.Header.Clone(), Body: string(body)})
		instead := s.instead
		s.mu.Unlock()
		if w.Header().Set("Content-Type", "application/json"); instead != nil && instead(w, r) {
			return
		} else if keyHeader != "" && strings.TrimPrefix(r.Header.Get(keyHeader), "Bearer ") != s.Key {
			http.Error(w, `{"error":{"code":"unauthorized","message":"Invalid API key"}}`, http.StatusUnauthorized)
			return
		}
		s.routes.ServeHTTP(w, r)
	})).EndpointURL, "/mcp")
	return s
}

// NewOutside serves empty services until the test ends. Composio's sessions and Arcade's gateway "github" are Scripts.
func NewOutside(t testing.TB) *Outside {
	o := &Outside{
		Registry: newService(t, "registry", ""), Smithery: newService(t, "smithery", "Authorization"), Glama: newService(t, "glama", "Authorization"),
		Composio: newService(t, "composio", "X-Api-Key"), Arcade: newService(t, "arcade", "Authorization"),
		APIsGuru: newService(t, "apis", ""), GitHub: newService(t, "github", "Authorization"),
	}
	o.Registry.routes.HandleFunc("GET /v0.1/servers", func(w http.ResponseWriter, r *http.Request) {
		items, next := o.Registry.page(r.FormValue("cursor"))
		fmt.Fprintf(w, `{"servers":[%s],"metadata":{"count":%d,"nextCursor":%s}}`, items, pageLength, cursorJSON(next))
	})
	o.Registry.routes.HandleFunc("GET /v0.1/servers/{name}/versions/latest", func(w http.ResponseWriter, r *http.Request) {
		for _, item := range o.Registry.listed() {
			if wire.AsObject(wire.Value(item)).Object("server").Text("name") == r.PathValue("name") && !strings.Contains(item, `"deleted"`) {
				fmt.Fprint(w, item)
				return
			}
		}
		http.Error(w, `{"title":"Not Found","status":404,"detail":"Server not found"}`, http.StatusNotFound)
	})
	o.Glama.routes.HandleFunc("GET /v1/servers", func(w http.ResponseWriter, r *http.Request) {
		items, next := o.Glama.page(r.FormValue("after"))
		fmt.Fprintf(w, `{"servers":[%s],"pageInfo":{"endCursor":"%d","hasNextPage":%t}}`, items, next, next > 0)
	})
	for _, kind := range []string{"servers", "skills"} {
		o.Smithery.routes.HandleFunc("GET /"+kind, func(w http.ResponseWriter, r *http.Request) {
			page, total := Must(strconv.Atoi(r.FormValue("page"))), len(o.Smithery.listed())
			items, _ := o.Smithery.page(strconv.Itoa((page - 1) * pageLength))
			fmt.Fprintf(w, `{%q:[%s],"pagination":{"currentPage":%d,"pageSize":%d,"totalPages":%d,"totalCount":%d}}`, kind, items, page, pageLength, (total+pageLength-1)/pageLength, total)
		})
	}
	o.APIsGuru.routes.HandleFunc("GET /list.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{%s}", strings.Join(o.APIsGuru.listed(), ","))
	})
	o.serveProviders()
	return o
}

func (o *Outside) serveProviders() {
	o.Composio.routes.HandleFunc("GET /toolkits", func(w http.ResponseWriter, r *http.Request) {
		items, next := o.Composio.page(r.FormValue("cursor"))
		fmt.Fprintf(w, `{"items":[%s],"next_cursor":%s,"total_items":%d}`, items, cursorJSON(next), len(o.Composio.listed()))
	})
	o.Composio.routes.HandleFunc("POST /tool_router/session", func(w http.ResponseWriter, r *http.Request) {
		id := "trs_" + wire.AsObject(Must(io.ReadAll(r.Body))).Text("user_id")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"session_id":%q,"mcp":{"type":"http","url":"http://%s/tool_router/%[1]s/mcp"},"tool_router_tools":[]}`, id, r.Host)
	})
	o.Composio.routes.Handle("/tool_router/{session}/mcp", Script{})
	o.Arcade.routes.HandleFunc("GET /v1/tools", func(w http.ResponseWriter, r *http.Request) {
		items, _ := o.Arcade.page(r.FormValue("offset"))
		fmt.Fprintf(w, `{"items":[%s],"offset":%s,"total_count":%d}`, items, cmp.Or(r.FormValue("offset"), "0"), len(o.Arcade.listed()))
	})
	o.Arcade.routes.Handle("/mcp/github", Script{})
}

// All returns the services by their names in flags and variables.
func (o *Outside) All() map[string]*Service {
	return map[string]*Service{
		"REGISTRY": o.Registry, "SMITHERY": o.Smithery, "GLAMA": o.Glama, "COMPOSIO": o.Composio, "ARCADE": o.Arcade, "APIS_GURU": o.APIsGuru, "GITHUB": o.GitHub,
	}
}

// Configure points a gateway at the services. A first request waits for a whole list, and a failed page is soon tried again.
func (o *Outside) Configure(config *server.Config) {
	at := func(s *Service) service.Config { return service.Config{URL: Must(url.Parse(s.URL)), Key: s.Key} }
	config.Services = directory.Services{
		Timing:   service.Timing{Patience: patience, FirstPause: time.Millisecond},
		Registry: at(o.Registry), Smithery: at(o.Smithery), Glama: at(o.Glama), Composio: at(o.Composio), Arcade: at(o.Arcade),
		APIsGuru: at(o.APIsGuru), GitHub: at(o.GitHub), ArcadeGateways: o.Arcade.URL + "/mcp/" + directory.IntegrationSlot,
	}
}

// Variables point `toolyard serve` at the services.
func (o *Outside) Variables() []string {
	variables := []string{"TOOLYARD_OFFLINE=false", "TOOLYARD_GITHUB_TOKEN=" + o.GitHub.Key}
	for name, s := range o.All() {
		variables = append(variables, "TOOLYARD_"+name+"_URL="+s.URL, "TOOLYARD_"+name+"_KEY="+s.Key)
	}
	return variables
}

// RegistryItem returns an active server of the MCP Registry, with further members of its server.json.
func RegistryItem(name string, members ...string) string {
	return fmt.Sprintf(`{"server":{%s},"_meta":{"io.modelcontextprotocol.registry/official":{"status":"active","isLatest":true}}}`,
		strings.Join(append([]string{`"name":` + JSON(name), `"version":"1.0.0"`}, members...), ","))
}
