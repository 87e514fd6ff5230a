package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// scripted adds a Script server that lists some tools.
func scripted(t *testing.T, u *User, name string, definitions ...string) api.Server {
	return u.Add(name, Remote(t, Script{Replies: map[string]string{wire.ListTools: `"result":{"tools":[` + strings.Join(definitions, ",") + `]}`}}))
}

func TestToolsPageSearchesFiltersAndPages(t *testing.T) {
	t.Parallel()
	g := Start(t)
	var many []string
	for i := range 120 {
		many = append(many, ToolJSON(fmt.Sprintf("tool%03d", i)))
	}
	bulk := scripted(t, g.User, "bulk", many...)
	scripted(t, g.User, "sky", `{"name":"forecast","description":"<img src=x> Tomorrow's weather","inputSchema":{"type":"object"}}`)
	browser := g.Browser()
	page := browser.Open(g.URL+"/tools?source="+bulk.ID).Shows("bulk__tool049", "1 to 50 of 120")
	page.Lacks("bulk__tool050", "sky__forecast")
	page.Follow("Next").Follow("Next").Shows("bulk__tool100", "bulk__tool119").Lacks("bulk__tool099")
	browser.Open(g.URL+"/tools?q=weather").Shows("sky__forecast", "&lt;img src=x&gt;").Lacks("bulk__", "<img src=x>")
	browser.Open(g.URL + "/tools?q=weather&source=bulk").Shows("No tool fits")

	other := g.NewUser(store.RoleAdmin).Browser()
	other.Open(g.URL + "/tools?q=weather").Shows().Lacks("sky__forecast")
	other.Open(g.URL + "/tools/sky__forecast").Want(404)
}

func TestToolPageSendsWhatWasTypedThroughTheGate(t *testing.T) {
	t.Parallel()
	g := Start(t)
	scripted(t, g.User, "raw", `{"name":"mirror","inputSchema":{"type":"object","required":["n"],"properties":{
		"n":{"type":"number"},"page":{"type":"integer","default":1},"tags":{"type":"array","items":{"type":"string"}}}}}`)
	page := g.Browser().Open(g.URL + "/tools/raw__mirror").Shows("Default: 1")
	page = page.Press("Add", "arguments/tags/0", "<b>", "arguments/n", "1,5").Shows().Press("Run", "arguments/tags/1", "two")
	page.Want(400, `aria-invalid="true"`, `value="1,5"`, `value="two"`, "must be a number")
	g.Do("GET", "/api/logs?tool=mirror", "").Want(200, `"data":[]`)

	page = page.Press("Run", "arguments/n", "9007199254740993.50").Shows("&#34;n&#34;: 9007199254740993.50", "&#34;&lt;b&gt;&#34;", "&#34;two&#34;")
	page.Lacks("&#34;page&#34;: 1")
	g.Do("GET", "/api/logs?tool=mirror&via=console", "").Want(200, `"outcome":"ok"`)
	page.Press("Edit as JSON").Press("Run", "arguments", `{"extra":null}`).Shows("&#34;extra&#34;: null").Press("Edit as fields").Want(400, "stays as JSON")
}

func TestToolPageShowsEachKindOfResultWithinBounds(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("raw", Remote(t, Script{}))
	browser := g.Browser()
	call := func(tool, arguments string) Page {
		return browser.Open(g.URL+"/tools/raw__"+tool).Press("Run", "arguments", arguments)
	}
	call("reply", `{"result":{"content":[
		{"type":"text","text":"{\"a\":[1.10]}"}, {"type":"image","mimeType":"image/png","data":"AAAA"},
		{"type":"image","mimeType":"text/html","data":"BBBB"}, {"type":"image","mimeType":"image/png","data":"\"><script>"},
		{"type":"resource_link","name":"run","uri":"javascript:alert(1)"}, {"type":"resource","resource":{"uri":"note://a","text":"<i>noted"}}]}}`).
		Shows("[\n    1.10\n  ]", `src="data:image/png;base64,AAAA"`, "not shown here", "not valid base64", "Link to run", "&lt;i&gt;noted").
		Lacks("data:text/html", `href="javascript`, "<script>", "<i>")
	call("reply", `{"result":{"isError":true,"content":[{"type":"text","text":"no stock"}]}}`).Shows("The tool reported an error")
	call("reply", `{"error":{"code":-32602,"message":"<u>wrong"}}`).Want(400, "the server refused: &lt;u&gt;wrong", "Failed")
	large := call("text", JSON(map[string]any{"pad": 5 << 20, "line": `{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"PAD"},{"type":"text","text":"end"}]}}`}))
	if large.Shows("the first 128 KiB of 5 MiB", "1 more part"); len(large.Body) > 256<<10 {
		t.Errorf("the page has %d bytes", len(large.Body))
	}
}

func TestToolPageHoldsACallUntilItIsApprovedAndSendsItOnce(t *testing.T) {
	s := newTill(t)
	held := s.Browser().Open(s.URL+"/tools/till__pay").Press("Run", "arguments/body", `{"cents":1.50}`).Shows("needs approval", "1.50")
	s.wantPaid()
	s.Browser().Open(held.URL.String()).Want(404, "from this browser")
	held.Press("Approve and run").Shows("Done in")
	held.Press("Approve and run").Shows("Approved, and sent")
	s.wantPaid(`{"cents":1.50}`)
	held.Press("Run").Press("Take back").Shows("Taken back")
	s.wantPaid()

	s.Import("team", `"baseUrl":"`+s.api.URL+`","organizationId":"`+s.Member.OrganizationID+`",`+tillEndpoints)
	member := s.NewUser(store.RoleMember).Browser()
	held = member.Open(s.URL+"/tools/team__pay").Press("Run", "arguments/body", `{"n":2}`).Shows("An admin of the organization must decide")
	held.Lacks("Approve and run")
	held.Press("Take back", "action", "approve").Want(403, "owners and admins")
	held.Press("Take back", "action", "send").Shows("must decide")
	s.wantPaid()
	s.Browser().Open(s.URL + "/approvals").Press("Approve")
	member.Open(held.URL.String()).Press("Run it now").Shows("Done in")
	s.wantPaid(`{"n":2}`)
}

func TestToolPageLeadsToTheUsersOwnCredentials(t *testing.T) {
	t.Parallel()
	g, upstream := Start(t), NewAPI(t, nil)
	g.Import("bank", `"baseUrl":"`+upstream.URL+`","authType":"BEARER","authConfig":{"bearerToken":"{{user.BANK_TOKEN}}"},`+tillEndpoints)
	page := g.Browser().Open(g.URL + "/tools/bank__balance").Shows("needs your own account")
	page.Press("Run").Want(403, "needs your own BANK_TOKEN").Lacks("in a browser")
	page.Follow("Connect your account").Press("Save", "secrets.BANK_TOKEN", "mine")
	page.Press("Run").Shows("Done in").Lacks("needs your own")

	// A server that lists nothing without them has no tool to try yet.
	locked := Remote(t, Script{})
	locked.Name, locked.ConnectOnCreate, locked.Headers = "locked", new(true), &api.Headers{"X-Token": "{{user.TOKEN}}"}
	g.Register(locked)
	list := g.Browser().Open(g.URL + "/tools/locked__connect_account").Shows("Its tools appear after that")
	list.Follow("Connect your account").Press("Save", "secrets.TOKEN", "mine")
	g.Browser().Open(list.URL.String()).Shows("locked__mirror").Lacks("needs your own")
}

func TestApprovalPagesListWhatWaitsWhatIsAllowedAndWhatWasDecided(t *testing.T) {
	s := newTill(t)
	long := s.hold(`{"body":{"note":"` + strings.Repeat("x", 5000) + `the end"}}`)
	browser := s.Browser()
	queue := browser.Open(s.URL + "/approvals").Shows("too long for this list")
	queue.Lacks(`value="approve"`)
	queue.Follow("Read them").Shows("the end").Press("Deny").Shows("Denied")

	var ids []string
	for n := range 22 {
		ids = append(ids, s.hold(fmt.Sprintf(`{"body":{"n":%d}}`, n)))
	}
	queue = browser.Open(s.URL+"/approvals").Shows(ids[0], ids[19], "2 more calls")
	queue.Lacks(ids[20], long)
	if decided := queue.Press("Approve", "allow", "always"); decided.URL.Path != "/approvals/"+ids[0] {
		t.Errorf("deciding led to %s", decided.URL)
	}
	queue.Press("Deny").Want(409, "no longer pending")
	browser.Open(s.URL+"/approvals/incoming?open="+strings.Join(ids[:20], "&open=")).Shows(`data-settles="`+ids[0], `data-approval="`+ids[20], "1 more call").Lacks(`"`+ids[1], ids[21])
	s.NewUser(store.RoleAdmin).Browser().Open(s.URL+"/approvals/incoming?open="+ids[0]).Shows().Lacks("till__pay", "Approved")

	s.agent.Call("till__pay", `{"body":{"n":99}}`).Want(200)
	queue.Follow("Allowed").Shows("till__pay").Press("Take back").Shows("The allowance is taken back", "No tool is allowed")
	s.hold(`{"body":{"n":99}}`)
	queue.Follow("History").Shows(long, "Denied", ids[0], "Taken back").Lacks(ids[1])
}
