package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

const shopDocument = `openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "%s"}]
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: getOrder, tags: [reading], responses: {"200": {description: The order}}}
    delete: {operationId: deleteOrder, responses: {"204": {description: Gone}}}
`

const nothingChanged = "0 created, 0 updated, 0 removed"

func newShop(t *testing.T) gatewaytest.API {
	return gatewaytest.NewAPI(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"total":19.90}`) })
}

// configure writes toolyard.yaml with the given sections.
func (s shell) configure(sections string) shell {
	s.write("toolyard.yaml", "version: 1\n"+sections+"\n...\n")
	return s
}

func TestTheManualsConfigurationFile(t *testing.T) {
	s, shop := newShell(t), newShop(t)
	s.serve()
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(read("../../docs/configuration-file.md"), -1)
	docs := gatewaytest.Remote(t, gatewaytest.Script{})
	s.write("toolyard.yaml", blocks[0][1])
	s.write("apis/shop.yaml", fmt.Sprintf(shopDocument, shop.URL))
	secrets := []string{"docs-secret", "shop-secret", *docs.EndpointURL}
	var said string
	for line := range strings.Lines(blocks[1][1]) {
		said += s.with("DOCS_TOKEN="+secrets[0], "SHOP_TOKEN="+secrets[1], "DOCS_URL="+secrets[2]).ok(strings.Fields(line)[1:]...)
	}
	contains(t, said, "4 to create", "4 created", "+ headers.Authorization: (secret)", `+ approval: "writes"`)
	equal(t, s.line("composition", "run", "order-total", "order=7"), "19.90")
	equal(t, (<-shop.Seen).Header.Get("Authorization"), "Bearer shop-secret")
	lacks(t, s.ok("tools"), "deleteOrder")
	exported := read(s.path("current.yaml"))
	lacks(t, said+exported+s.ok("status", "--json"), secrets...)
	lacks(t, exported, "__REDACTED__", "openapi_", "callTimeout")
	contains(t, s.ok("apply", "-f", "current.yaml", "--prune"), nothingChanged, "4 unchanged")
	contains(t, s.ok("logs"), "createServer", "createComposition")

	// On another installation, from another folder, the export needs only its variables.
	other := anotherShell(t)
	other.serve()
	contains(t, other.fails("apply", "-f", s.path("current.yaml")), "current.yaml:4: servers.docs.url has a variable that is not set", "apis.shop.auth.bearerToken")
	other.with("TY_DOCS_URL="+secrets[2], "TY_DOCS_AUTHORIZATION=Bearer x", "TY_SHOP_BEARERTOKEN=y").ok("apply", "-f", s.path("current.yaml"))
	equal(t, other.line("composition", "run", "order-total", "order=7"), "19.90")
	equal(t, other.ok("export"), s.ok("export"))
}

func TestOnlyAChangeInHowAServerIsReachedRestartsIt(t *testing.T) {
	s := newShell(t)
	s.serve()
	// Each start adds a line to a file.
	entry := fmt.Sprintf("servers:\n  local:\n    command: /bin/sh\n    args: [-c, 'echo >>%s; exec %s $0', '${WORD}']\n    env: {TOKEN: '${TOKEN}', PORT: 010}\n", s.path("starts"), s.path("bin", "fixture"))
	starts := func() int { return len(read(s.path("starts"))) }
	s = s.configure(entry).with("WORD=plainword", "TOKEN=first-secret")
	said := s.ok("apply")
	before := starts()
	contains(t, s.ok("apply"), nothingChanged)
	contains(t, s.configure(entry+"    name: Local tools\n    approvalOverrides: {fail: true}").ok("apply"), `+ name: "Local tools"`, "1 updated")
	equal(t, starts(), before)

	s = s.with("WORD=otherword", "TOKEN=second-secret")
	said += s.ok("apply", "--dry-run", "--json") + s.ok("apply", "--dry-run")
	contains(t, said, "update servers.local (restarts)", "~ env.TOKEN: (secret) has changed", "~ args:")
	contains(t, s.ok("call", "local__origin"), "first-secret")
	said += s.ok("apply") + s.ok("export")
	contains(t, s.ok("call", "local__origin"), "second-secret", "otherword")
	lacks(t, said, "plainword", "otherword", "-secret")
	contains(t, s.configure(entry+"    disconnected: true").ok("apply"), `- name: "Local tools"`)
	equal(t, s.server("local").Status, api.ServerStatusDISCONNECTED)
}

func TestAKeptSecretDoesNotFollowANewOrigin(t *testing.T) {
	s, first, second := newShell(t), newShop(t), newShop(t)
	s.serve()
	s.write("shop.yaml", fmt.Sprintf(shopDocument, first.URL))
	sections := "servers:\n  web: {url: '%s', disconnected: true, headers: {Key: 'Bearer ${KEY?}'}}\napis:\n  shop: {document: shop.yaml, baseUrl: '%[1]s', auth: {bearerToken: '${KEY?}'}}"
	s.configure(fmt.Sprintf(sections, first.URL)).with("KEY=secret").ok("apply")
	contains(t, s.ok("apply"), nothingChanged)
	contains(t, s.configure(fmt.Sprintf(sections, second.URL)).fails("apply"), ":3: servers.web.headers.Key has a variable that is not set", ":5: apis.shop.auth has")
	s.write("shop.yaml", fmt.Sprintf(shopDocument, second.URL))
	contains(t, s.configure("apis:\n  shop: {document: shop.yaml, auth: {bearerToken: '${KEY}'}}").with("KEY=secret").fails("apply"), "baseUrl is required")
	equal(t, len(second.Seen), 0)
}

func TestAFaultyFileChangesNothing(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.write("shop.yaml", fmt.Sprintf(shopDocument, newShop(t).URL))
	said := s.configure(`servers:
  good: {command: fixture, disconnected: true}
  Bad Slug: {command: fixture}
  both: {url: "http://127.0.0.1:1", command: fixture}
apis:
  good: {document: shop.yaml}
  shop: {document: shop.yaml, overrides: {getOrdr: {requiresApproval: true}}}
toolsets:
  set: {include: ["a?"]}
compositions:
  egg: {nodes: [{id: a, type: MCP_SERVER, config: {tool: workflow__hen}}]}
  hen: {nodes: [{id: a, type: MCP_SERVER, config: {tool: workflow__egg}}]}
  lost:
    nodes:
      - {id: a, type: MCP_SERVER, config: {tool: nowhere__tool}}`).fails("apply")
	contains(t, said, ":4: servers.Bad Slug is refused: this is not a slug; write bad-slug", ":5: servers.both.command does not go with url",
		":7: apis.good is refused: this slug is taken", ":8: apis.shop.overrides.getOrdr is the operationId of none", ":10: toolsets.set.include has a pattern",
		":12: compositions.egg is refused: it is in a cycle: egg calls hen calls egg", ":16: compositions.lost.nodes.a has no tool to call")
	contains(t, s.configure("apis:\n  shop: {document: absent.yaml}").fails("apply"), ":3: apis.shop.document", "absent.yaml")
	equal(t, s.ok("export"), "version: 1\n...\n")
}

func TestApplyingAgainFinishes(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.configure("toolsets:\n  old: {include: ['*']}").ok("apply")
	sections := `toolsets: {}
servers:
  late: {command: '` + s.path("bin", "late") + `'}
compositions:
  a-outer: {nodes: [{id: a, type: MCP_SERVER, config: {tool: workflow__inner}}]}
  inner: {nodes: [{id: a, type: MCP_SERVER, config: {tool: late__echo, arguments: {text: hello}}}]}`
	contains(t, s.configure(sections).fails("apply", "--prune"), "Warning: cannot connect to late", "create compositions.inner: NOT DONE: the draft is stored",
		"create compositions.a-outer: NOT DONE: it needs compositions.inner", "remove toolsets.old: NOT DONE", "3 of 4 steps could not be done")
	check(t, os.Chmod(s.write("bin/late", "#!/bin/sh\nexec "+s.path("bin", "fixture")), 0o700))
	contains(t, s.ok("apply", "--prune"), "1 created, 1 updated, 1 removed, 1 unchanged")
	contains(t, s.ok("composition", "run", "a-outer"), "hello")

	// A source that comes back has a new id, to which its callers are bound anew.
	s.ok("remove", "late")
	contains(t, s.ok("apply"), "create servers.late", "update compositions.inner")
	contains(t, s.ok("composition", "run", "a-outer"), "hello")
}

func TestPruningKeepsToItsScope(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("org", "create", "Acme")
	server := "  %s: {command: '" + s.path("bin", "fixture") + "'}\n"
	s.configure("servers:\n" + fmt.Sprintf(server, "mine")).ok("apply")
	team := "organization: Acme\nservers:\n" + fmt.Sprintf(server, "one")
	s.configure(team + fmt.Sprintf(server, "two") + "toolsets:\n  set: {include: [one]}\ncompositions:\n  uses: {nodes: [{id: a, type: MCP_SERVER, config: {tool: two__echo}}]}").ok("apply")
	contains(t, s.ok("export", "--org", "Acme"), "organization: Acme", "two:")
	lacks(t, s.ok("export"), "two:")

	contains(t, s.configure(team).ok("apply"), nothingChanged, "left alone: toolsets.set, compositions.uses, servers.two")
	contains(t, s.fails("apply", "--prune"), "compositions.uses is not in the configuration and stays, but calls two")
	contains(t, s.fails("apply", "--prune", "-f", s.write("empty.yaml", "# Nothing\n")), "is empty")
	contains(t, s.fails("apply", "--prune", "-f", s.write("cut.yaml", "version: 1\n"+team)), "may be cut off")
	contains(t, s.configure(team+"compositions: {}").ok("apply", "--prune"), "remove compositions.uses", "remove servers.two", "2 removed", "left alone: toolsets.set")
	equal(t, len(s.servers()), 2)
	contains(t, s.configure("servers:\n"+fmt.Sprintf(server, "one")).fails("apply"), "slug is taken")
	contains(t, s.fails("export", "-f", "toolyard.yaml"), "exists", "--force")
}

func TestAChangedDocumentKeepsTheAPIsIdentity(t *testing.T) {
	s, shop := newShell(t), newShop(t)
	s.serve()
	document := fmt.Sprintf(shopDocument, shop.URL)
	s.write("shop.yaml", document)
	s.configure("apis:\n  shop: {document: shop.yaml}").ok("apply")
	id := s.server("shop").ID
	s.write("shop.yaml", strings.Replace(strings.Replace(document, "deleteOrder", "dropOrder", 1), "tags:", "summary: Fetch, tags:", 1))
	contains(t, s.ok("apply"), `operations added: [ "dropOrder" ]`, `operations changed: [ "getOrder" ]`, `operations removed: [ "deleteOrder" ]`)

	home := gatewaytest.NewAPI(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, document) })
	s.configure("apis:\n  shop: {document: '" + home.URL + "', baseUrl: '" + shop.URL + "', tags: [reading]}").ok("apply")
	contains(t, s.ok("apply"), nothingChanged)
	equal(t, len(home.Seen), 1)
	lacks(t, s.ok("tools"), "dropOrder", "deleteOrder")
	contains(t, s.ok("call", "shop__getOrder", "id=1"), "19.90")
	equal(t, s.server("shop").ID, id)
}
