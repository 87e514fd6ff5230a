package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

const petPaths = `
  /pets:
    get: {operationId: listPets, tags: [pets]}
    post: {operationId: addPet, tags: [pets]}
  /stores:
    get: {operationId: listStores, tags: ["stores, shops"]}
  /staff:
    get: {operationId: listStaff}
`

// restAPI serves a document and OAuth tokens, and records any other request.
type restAPI struct {
	url, documentURL string
	paths            atomic.Pointer[string]
	calls            atomic.Int32
	last             atomic.Pointer[received]
}

// received is a request as a restAPI saw it.
type received struct {
	Method string      `json:"method"`
	URI    string      `json:"uri"`
	Header http.Header `json:"header"`
}

func newRESTAPI(t *testing.T) *restAPI {
	rest := &restAPI{}
	rest.paths.Store(new(petPaths))
	routes := http.NewServeMux()
	routes.HandleFunc("/openapi.yaml", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, openAPI("http://"+r.Host+"/v1", *rest.paths.Load()))
	})
	routes.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		id, secret, ok := r.BasicAuth()
		if !ok {
			id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
		}
		if id != "robot" || secret != "s3cret" || r.FormValue("scope") != "read write" || r.FormValue("audience") != "shop" {
			http.Error(w, "who is it?", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"granted","token_type":"Bearer","expires_in":3600}`)
	})
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		rest.calls.Add(1)
		rest.last.Store(&received{r.Method, r.RequestURI, r.Header})
		w.WriteHeader(http.StatusNoContent)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	rest.url, rest.documentURL = server.URL, server.URL+"/openapi.yaml"
	return rest
}

// call runs a tool, and returns the request that it caused.
func (rest *restAPI) call(s shell, args ...string) received {
	s.t.Helper()
	before := rest.calls.Load()
	s.ok(append([]string{"call"}, args...)...)
	equal(s.t, rest.calls.Load(), before+1)
	return *rest.last.Load()
}

func openAPI(server, paths string) string {
	return "openapi: 3.0.3\ninfo: {title: Pets, version: 1.0}\nservers: [{url: \"" + server + "\"}]\npaths:" + paths
}

func TestAddARESTAPI(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	added := s.ok("add", "Pet Shop", "--openapi", rest.documentURL, "--tag", "pets", "--call-timeout", "90s")
	contains(t, added, "2 tools, named pet-shop__*", "Requests go to "+rest.url+"/v1", "1 tool wait for approval", "toolyard approvals require pet-shop")
	contains(t, s.ok("tools", "Pet Shop"), "pet-shop__listPets read", "pet-shop__addPet write")
	contains(t, s.fails("call", "pet-shop__addPet"), "approval")
	equal(t, rest.calls.Load(), 0)
	equal(t, rest.call(s, "pet-shop__listPets").URI, "/v1/pets")
	contains(t, s.ok("status", "pet shop"), "Kind: rest", "Approval: writes (holds 1 tool)", "Document: "+rest.documentURL,
		"Call timeout: 1m30s", "/mcp/integrations/openapi_")

	chosen := parse[api.Integration](t, s.ok("add", "chosen", "--openapi", rest.documentURL, "--json", "--allow-writes",
		"--base-url", rest.url+"/v2", "--tag", "stores, shops", "--operation", "addPet", "--operation", "listStaff"))
	equal(t, chosen.ToolCount, 3)
	equal(t, chosen.ApprovalCount+len(chosen.Endpoints)+len(chosen.RawSpec), 0)
	write := rest.call(s, "chosen__addPet")
	equal(t, write.Method+" "+write.URI, "POST /v2/pets")

	s.bridge("2025-11-25", chosen.ID).call(t.Context(), "listStaff", map[string]string{})
	equal(t, rest.last.Load().URI, "/v2/staff")
}

func TestEachKindOfAuthReachesTheAPI(t *testing.T) {
	s, rest := newShell(t).with("SECRET=s3cret\n", "PASSWORD=s3cret ", "EMPTY="), newRESTAPI(t)
	s.serve()
	for name, test := range map[string]struct{ flags, want string }{
		"bearer":  {"--bearer-env SECRET", `"Authorization":["Bearer s3cret"]`},
		"header":  {"--api-key-env SECRET --api-key-header X-Key", `"X-Key":["s3cret"]`},
		"query":   {"--api-key-env SECRET --api-key-query key", `"/v1/pets?key=s3cret"`},
		"cookie":  {"--api-key-env SECRET --api-key-cookie key", `"Cookie":["key=s3cret"]`},
		"basic":   {"--basic-user me --basic-password-env PASSWORD", `"Authorization":["Basic bWU6czNjcmV0IA=="]`},
		"no-word": {"--basic-user me --basic-password-env EMPTY", `"Authorization":["Basic bWU6"]`},
		"custom":  {"-H X-A:s3cret --header X-B:a,b", `"X-A":["s3cret"],"X-B":["a,b"]`},
		"oauth": {
			"--token-url " + rest.url + "/token --client-id robot --client-secret-env SECRET --scope read --scope write --audience shop",
			`"Authorization":["Bearer granted"]`,
		},
	} {
		added := s.ok(append([]string{"add", name, "--openapi", rest.documentURL}, strings.Fields(test.flags)...)...)
		contains(t, added, "the credential go to "+rest.url)
		contains(t, string(must(json.Marshal(rest.call(s, name+"__listPets")))), test.want)
		lacks(t, added+s.ok("status", name), "s3cret")
	}
	lacks(t, s.ok("status", "--json"), "s3cret")
}

func TestAddRefusesFlagsThatDoNotFit(t *testing.T) {
	s, rest := newShell(t).with("SECRET=s3cret"), newRESTAPI(t)
	s.serve()
	for flags, want := range map[string]string{
		"--shared --env A=b":              "flags for an MCP server: --env, --shared",
		"-- fixture":                      "no URL or command",
		"--bearer-env SECRET -H A:b":      "--bearer-env and --header are different kinds",
		"--basic-user me --audience shop": "--audience and --basic-user are different kinds",
		"--bearer-env s3cret":             "--bearer-env takes the name of an exported variable",
		"--api-key-env SECRET":            "one of --api-key-header",
		"--api-key-env SECRET --api-key-query a --api-key-cookie a": "one of --api-key-header",
		"--api-key-header A --api-key-query a":                      "takes --api-key-env",
		"--basic-user me":                                           "both --basic-user and --basic-password-env",
		"--basic-user me --basic-password-env s3cret":               "not set",
		"--client-id robot":                                         "all of --token-url",
		"--call-timeout soon":                                       "takes a duration",
		"--org org_unknown":                                         "not a member",
		"--tag absent":                                              "absent",
	} {
		output := s.fails(append([]string{"add", "pets", "--openapi", rest.documentURL}, strings.Fields(flags)...)...)
		contains(t, output, want)
		lacks(t, output, "s3cret")
	}
	contains(t, s.fails("add", "pets", "--openapi", ""), "its value is empty")
	contains(t, s.fails("add", "pets", rest.url, "--tag", "pets", "--audience", "shop"), "need --openapi FILE_OR_URL: --tag, --audience")
	equal(t, s.ok("status", "--json"), "[]\n")
}

func TestCommandsCoverBothKindsOfSource(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	s.ok("add", "pets", "--openapi", rest.documentURL)
	s.ok("add", "tools", "--", "fixture")
	contains(t, s.fails("add", "Pets", "--", "fixture"), `a REST API named "Pets" exists`)
	contains(t, s.fails("add", "tools", "--openapi", rest.documentURL), `an MCP server named "tools" exists`)
	contains(t, s.ok("status"), "pets connected 4 rest "+rest.url+"/v1 tools connected 7 mcp")
	listing := s.ok("status", "--json")
	contains(t, listing, `"kind": "rest"`, `"toolCount": 4`, `"kind": "mcp"`, `"transport": "STDIO"`)
	lacks(t, listing, "listPets")

	contains(t, s.fails("disconnect", "tools", "pets"), "pets is a REST API, and disconnect is for MCP servers")
	contains(t, s.fails("connect", "pets"), "pets is a REST API, and connect is for MCP servers")
	contains(t, s.fails("refresh", "pets", "tools"), "tools is an MCP server")
	equal(t, s.server("tools").Status, api.ServerStatusCONNECTED)
	equal(t, s.ok("disconnect", "--all"), "Disconnected tools.\n")
	rest.call(s, "pets__listPets")

	equal(t, s.ok("remove", "pets", "tools"), "Removed pets.\nRemoved tools.\n")
	equal(t, s.ok("status", "--json"), "[]\n")
	lacks(t, s.ok("tools"), "__")
}

func TestRefresh(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	s.ok("add", "pets", "--openapi", rest.documentURL)
	s.ok("add", "local", "--openapi", s.write("pets.yaml", openAPI(rest.url, petPaths)))
	contains(t, s.ok("refresh", "pets"), "Refreshed pets: no operation changed")

	paths := strings.NewReplacer("listStaff", "listPeople", "/staff", "/people", "listPets,", "listPets, summary: New,").Replace(petPaths)
	rest.paths.Store(&paths)
	// A failure does not stop the others.
	contains(t, s.fails("refresh", "local", "pets"), "toolyard: local:",
		"1 added, 1 changed, 1 removed", "Added: listPeople Changed: listPets Removed: listStaff")
	equal(t, rest.call(s, "pets__listPeople").URI, "/v1/people")

	var many strings.Builder
	for i := range 30 {
		fmt.Fprintf(&many, "  /n%d: {get: {operationId: n%[1]d}}\n", i)
	}
	rest.paths.Store(new(paths + many.String()))
	contains(t, s.ok("refresh", "pets"), "30 added", "and 10 more", "34 tools")
	rest.paths.Store(&paths)
	equal(t, len(parse[[]api.RefreshOutcome](t, s.ok("refresh", "pets", "--json"))[0].Removed), 30)
}
