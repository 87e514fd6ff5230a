package server_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const integrations = "/api/openapi/integrations"

func TestIntegrationLifecycle(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	g.Register(api.NewServer{Name: "Ticket API", Transport: "STDIO", Command: new("true")})
	stream := g.Initialize("/mcp", Handshake, "{}").Stream("")
	created := g.Import("Ticket API", `"specUrl":"https://example.com/o.json?token=hush","rawSpec":"\"openapi\":\"3.0.0\"","baseUrl":"`+shop.URL+`",
		"authType":"BEARER","authConfig":{"bearerToken":"hush"},"endpoints":[{"operationId":"listTickets","method":"GET","path":"/tickets"}]`)
	path := integrations + "/" + created.ID
	wantText(t, JSON(created), `"slug":"ticket-api-2"`, `"publicName":"ticket-api-2__listTickets"`, `"requiresApproval":false`, `"status":"CONNECTED"`)
	wantText(t, Receive(t, stream), wire.ToolsChanged)

	parsed := Must(g.API.ParseDocumentWithResponse(t.Context(), api.DocumentSource{RawSpec: api.RawSpec(JSON(shopDocument))})).JSON200.Data
	parsed.Endpoints[0].CustomName, parsed.Endpoints[1].Enabled = "find item", new(false)
	g.Do("PUT", path, JSON(api.IntegrationChange{Endpoints: &parsed.Endpoints, AuthConfig: created.AuthConfig, BaseURL: &created.BaseURL})).Want(200, `"toolCount":6`)
	listed := g.Do("GET", "/api/tools", "").Want(200, "ticket-api-2__find_item").Lacks("putItem", "listTickets").Body
	g.Restart()
	g.Do("GET", "/api/tools", "").Want(200, listed)
	g.Call("ticket-api-2__putItem", "{}").Want(404)
	g.Call("ticket-api-2__find_item", `{"id":"a"}`).Want(200)
	wantText(t, Receive(t, shop.Seen).Header.Get("Authorization"), "Bearer hush")
	g.Do("GET", path, "").Want(200, `"rawSpec":"\"openapi\"`, `"bearerToken":"__REDACTED__"`).Lacks("hush")
	g.Do("GET", integrations+"?limit=999", "").Want(200, `"endpoints":[`).Lacks("rawSpec", "hush")
	g.Do("GET", integrations+"?brief=true", "").Want(200, `"endpointCount":7`).Lacks(`"endpoints"`)

	other := NewAPI(t, nil)
	g.Do("PUT", path, `{"endpoints":[{"operationId":"a","method":"GET","path":"/../x"}]}`).Want(400, "endpoints.0.path")
	g.Do("PUT", path, `{"authType":"BASIC"}`).Want(400, "basicUsername")
	g.Do("PUT", path, `{"baseUrl":"`+other.URL+`","authConfig":`+JSON(created.AuthConfig)+`}`).Want(200, `"authType":"NONE"`, "credentials were dropped")
	g.Call("ticket-api-2__find_item", `{"id":"a"}`).Want(200)
	if seen := Receive(t, other.Seen); seen.Header["Authorization"] != nil {
		t.Errorf("the new origin got %v", seen.Header)
	}
	for _, file := range Must(filepath.Glob(filepath.Join(g.Dir, "*.db*"))) {
		if !strings.HasSuffix(file, "-shm") && strings.Contains(string(Must(os.ReadFile(file))), "hush") {
			t.Errorf("%s holds a secret in clear", file)
		}
	}
	g.Do("DELETE", path, "").Want(200)
	g.Do("DELETE", path, "").Want(200)
	g.Restart()
	g.Do("GET", path, "").Want(404)
}

func TestIntegrationsBelongToTheirOwners(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	id := importShop(g, shop, `,"specUrl":"https://example.com/private.json","authType":"BEARER","authConfig":{"bearerToken":"hush"},"organizationId":"`+g.Member.OrganizationID+`"`)
	member, stranger := g.NewUser(store.RoleMember), g.NewStranger()
	member.Call("shop__items_get", `{"id":"a"}`).Want(200)
	member.Do("GET", integrations+"/"+id, "").Want(200, `"baseUrl":"`+shop.URL+`"`).Lacks("authConfig", "rawSpec", "private")
	for _, o := range operations() {
		if !strings.Contains(o.path, "integrations/{id}") {
			continue
		}
		unknown, foreign := stranger.Do(o.method, o.at("openapi_x"), o.validBody()), stranger.Do(o.method, o.at(id), o.validBody())
		if foreign.Status != unknown.Status || strings.ReplaceAll(foreign.Body, id, "openapi_x") != unknown.Body {
			t.Errorf("%s: foreign %s, unknown %s", o.OperationID, foreign.Body, unknown.Body)
		}
		if o.Tags[0] == "integrations" && o.method != "GET" {
			member.Do(o.method, o.at(id), o.validBody()).Want(403)
		}
	}
	g.Do("GET", integrations+"/"+id, "").Want(200)
}

func TestTextThatIsNoDocumentIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	g := Start(t)
	bomb := "openapi: 3.0.0\na0: &a0 [x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for text, cause := range map[string]string{
		"<!DOCTYPE html><title>Docs</title>":                   "HTML page",
		`{"info":{"_postman_id":"1"},"item":[]}`:               "Postman collection",
		`{"openapi":"3.0.0","paths":{"/a":{"get":{"summ`:       "cut off",
		"{\"openapi\":\"3.0.0\",\n\"paths\":}}":                "line 2",
		bomb:                                                   "alias",
		"openapi: &a\n  self: *a":                              "anchor",
		`{"openapi":` + strings.Repeat("[", 100_000):           "depth",
		"openapi: 3.0.0\nx: " + strings.Repeat("[", 100_000):   "depth",
		"openapi: 3.0.0\nx:\n" + strings.Repeat("- ", 100_000): "depth",
		"just some words":                                      "not an OpenAPI document",
		"a: b\n c: d":                                          "YAML",
	} {
		g.Do("POST", "/api/openapi/parse", `{"rawSpec":`+JSON(text)+`}`).Want(400, cause)
	}
	g.Do("POST", "/api/openapi/parse", `{"rawSpec":{"x":`+strings.Repeat("[", 100_000)+`}}`).Want(400, "depth")
	g.Do("POST", "/api/openapi/parse", `{}`).Want(400, "specUrl")
	g.Do("POST", "/api/openapi/parse", `{"specUrl":"file:///etc/hosts"}`).Want(400, "http or https")
	g.Do("POST", "/api/openapi/parse", `{"rawSpec":{"openapi":"3.0.0","paths":{}}}`).Want(200, `"endpoints":[]`)
	g.Do("POST", integrations, `{"name":"ab","baseUrl":"https://example.com","tags":["itemz"],"rawSpec":`+JSON(shopDocument)+`}`).Want(400, "itemz")
	g.Do("POST", integrations, `{"name":"ab","rawSpec":`+JSON(shopDocument)+`}`).Want(400, "baseUrl is required")
	g.Do("GET", integrations, "").Want(200, `"data":[]`)
}

func TestFetchedDocumentReachesOnlyWhatItsURLMay(t *testing.T) {
	t.Parallel()
	private := filepath.Join(t.TempDir(), "private.json")
	Check(t, os.WriteFile(private, []byte(`{"description":"hush"}`), 0o600))
	elsewhere := NewAPI(t, nil)
	site := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"/docs/api.yaml": "openapi: 3.1.0\nservers: [{url: '../{v}', variables: {v: {default: v2}}}]\npaths: {/a: {$ref: 'parts/a.yaml'}, " +
				"/far: {servers: [{url: '" + elsewhere.URL + "'}], get: {}}}",
			"/docs/parts/a.yaml": "get: {parameters: [{name: near, in: query, schema: {$ref: '../types.json#/N'}}, {name: local, in: query, schema: {$ref: 'file://" + private +
				"'}}, {name: far, in: query, schema: {$ref: '" + elsewhere.URL + "/x.json'}}]}",
			"/docs/types.json": `{"N":{"type":"integer","description":"From afar"}}`,
			"/moved.yaml":      "openapi: 3.0.0\nservers: [{url: '" + elsewhere.URL + "'}]\npaths: {/a: {get: {}}}",
		}[r.URL.Path])
	})
	g := Start(t)
	created := g.Import("site", `"specUrl":"`+site.URL+`/docs/api.yaml","authType":"BEARER","authConfig":{"bearerToken":"token-hush"}`)
	if wantText(t, JSON(created), `"baseUrl":"`+site.URL+`/v2"`, "From afar", "reads none of its own", "not allowed"); strings.Contains(JSON(created), "hush") {
		t.Error("the import shows a local file or a secret")
	}
	g.Call("site__get_a", "{}").Want(200).Lacks("isError")
	g.Call("site__get_far", "{}").Want(502, "not allowed")
	moved := g.Import("moved", `"specUrl":"`+site.URL+`/moved.yaml"`)
	g.Call("moved__get_a", "{}").Want(502, "not allowed")
	g.Do("POST", "/api/openapi/parse", `{"rawSpec":{"openapi":"3.0.0","paths":{"/a":{"$ref":"`+private+`"},"/b":{"$ref":"`+elsewhere.URL+`"}}}}`).Want(200, `"endpoints":[]`)
	if len(elsewhere.Seen) > 0 {
		t.Fatalf("another origin got %+v", <-elsewhere.Seen)
	}
	g.Do("GET", integrations+"/"+moved.ID, "").Want(200, `"status":"ERROR"`)
	g.Do("PUT", integrations+"/"+moved.ID, `{"baseUrl":"`+elsewhere.URL+`/"}`).Want(200)
	g.Call("moved__get_a", "{}").Want(200)
}

func TestCredentialsStayOnTheirOwnOrigin(t *testing.T) {
	t.Parallel()
	elsewhere := NewAPI(t, nil)
	home := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.RequestURI, http.StatusFound)
	})
	g := Start(t, func(c *server.Config) { c.Egress.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	for i, auth := range []string{`"apiKeyHeader":"X-Key"`, `"apiKeyQueryParam":"key"`, `"apiKeyCookie":"key"`} {
		name := fmt.Sprint("api", i)
		g.Import(name, `"baseUrl":"`+home.URL+`","authType":"API_KEY","authConfig":{"apiKeyValue":"hush",`+auth+`},"endpoints":[
			{"operationId":"moved","method":"GET","path":"/a"},{"operationId":"own","method":"GET","path":"/a","serverUrl":"`+elsewhere.URL+`"}]`)
		for _, tool := range []string{"__moved", "__own"} {
			g.Call(name+tool, `{"q":1}`).Want(200, `"ok":true`)
			if seen := Receive(t, elsewhere.Seen); seen.Line != "GET /a?q=1" || strings.Contains(JSON(seen), "hush") {
				t.Errorf("with %s, another origin got %+v", auth, seen)
			}
		}
	}
}

func TestRefreshKeepsChoicesAndReportsChanges(t *testing.T) {
	t.Parallel()
	var paths atomic.Value
	paths.Store(`/same: {get: {tags: [a]}}, /changed: {post: {operationId: old, tags: [a]}}, /gone: {get: {tags: [a]}}, /other: {get: {}}`)
	site := NewAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "openapi: 3.0.0\npaths: {%s}", paths.Load())
	})
	g := Start(t)
	tagged := g.Import("tagged", `"specUrl":"`+site.URL+`","tags":["A"]`)
	tagged.Endpoints[0].Enabled, tagged.Endpoints[1].RequiresApproval, tagged.Endpoints[1].CustomName = new(false), new(false), "mine"
	own := api.Endpoint{OperationID: "own", Method: "GET", Path: "/own"}
	g.Do("PUT", integrations+"/"+tagged.ID, `{"endpoints":`+JSON(append(tagged.Endpoints, own))+`}`).Want(200)
	picked := g.Import("picked", `"baseUrl":"`+site.URL+`","specUrl":"`+site.URL+`","rawSpec":`+string(tagged.RawSpec)+`,"endpoints":`+JSON(tagged.Endpoints[:1]))
	refresh := func(id string) Reply { return g.Do("POST", integrations+"/"+id+"/refresh", "") }
	refresh(tagged.ID).Want(200, `"added":[]`, `"changed":[]`, `"removed":[]`)

	paths.Store(`/same: {get: {tags: [a]}}, /changed: {post: {operationId: new, summary: Better, tags: [a]}}, /other: {get: {}}, /new: {get: {tags: [a]}}, /far: {get: {}}`)
	refresh(tagged.ID).Want(200, `"added":["get_new"]`, `"changed":["old"]`, `"removed":["get_gone"]`)
	refresh(picked.ID).Want(200, `"added":["get_new","get_far"]`, `"toolCount":0`)
	listed := g.Do("GET", "/api/tools", "").Want(200, "tagged__mine", "Better", "tagged__own", "tagged__get_new").Lacks("get_same", "get_other", "get_far").Body
	g.Call("tagged__mine", "{}").Want(200)
	for _, broken := range []string{"", "]"} {
		paths.Store(broken)
		refresh(tagged.ID).Want(400)
	}
	g.Do("GET", "/api/tools", "").Want(200, listed)
}
