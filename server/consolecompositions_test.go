package server_test

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// payEach pays each of the input's amounts if there are any. Its members that no field edits must outlast the editor.
const payEach = `"nodes":[
	{"id":"in","type":"INPUT","position":{"x":1},"config":{"schema":{"type":"object","properties":{"cents":{"type":"array","items":{"type":"integer","minimum":1}}}}}},
	{"id":"any ?","type":"CONDITION","label":"<b>Any","config":{"expression":"has(input.cents)"}},
	{"id":"pay","type":"MCP_SERVER","serverId":%q,"toolName":"pay","config":{"colour":"red","forEach":"input.cents","arguments":{"body":{"n":"${item}","max":1.50}}}},
	{"id":"out","type":"OUTPUT"}],
	"edges":[{"id":"e1","source":"in","target":"any ?"},{"source":"any ?","target":"pay","sourceOutput":"true"},{"source":"pay","target":"out"},{"source":"any ?","target":"out","label":"false"}]`

func storePayEach(s till, sourceID, more string) string {
	return s.Do("POST", "/api/mcp/compositions", `{"name":"Pay each",`+more+fmt.Sprintf(payEach, sourceID)+`}`).Want(200).At("data.id")
}

func storedGraph(s till, id string) string {
	stored := Data[api.Composition](s.Do("GET", "/api/mcp/compositions/"+id, ""))
	return JSON(stored.Nodes) + JSON(stored.Edges)
}

func TestGraphEditorChangesOnlyWhatIsEdited(t *testing.T) {
	s := newTill(t)
	id := storePayEach(s, s.id, "")
	before, browser := storedGraph(s, id), s.Browser()
	graph := browser.Open(s.URL+"/compositions/"+id).Shows("&lt;b&gt;Any", "The draft can run")
	for _, node := range []string{"in:", "<b>Any:", "pay:", "out:"} {
		graph.Follow(node).Press("Save the node").Shows("The node is saved")
	}
	graph.Follow("Definition").Press("Save the draft").Shows("The draft is saved")
	if after := storedGraph(s, id); after != before {
		t.Fatalf("saving without a change made\n%s of\n%s", after, before)
	}

	pay := graph.Follow("pay:").Shows(`value="till__pay"`)
	pay.Press("Save", "arguments", "{\n\"kept\":", "after", "in ").Want(400, "&#34;kept&#34;:", "on line 2", `aria-invalid="true"`, `value="in " checked`)
	pay.Press("Save", "id", "out").Want(400, "another node")
	pay.Press("Save", "label", strings.Repeat("x", 201)).Want(400, `aria-invalid="true"`)
	pay.Press("Save", "retries", "twice").Want(400, "must be a number")
	stale := graph.Follow("Definition")
	pay.Press("Save", "id", "send", "tool", "till__nothing").Shows("This node has no tool to call").Press("Publish").Want(400, "nothing was published")
	s.Do("GET", "/api/mcp/compositions/"+id, "").Want(200, `"source":"send"`, `"target":"send"`, `"colour":"red"`).Lacks(`"pay"`, s.id)
	s.Do("GET", "/api/logs?via=console&tool=updateComposition", "").Want(200, `"targetId":"`+id)

	stale.Press("Save the draft", "graph", `{"nodes":[{"id":""}],"edges":[]}`).Want(400, "nodes.0.id", `aria-invalid="true"`)
	stale = stale.Press("Save the draft")
	stale.Want(409, "has changed since")
	stale.Press("Save the draft").Press("Publish").Shows("Version 1 is published", "This is what clients call")
	graph.Follow("pay:").Press("Remove").Shows("This draft has changes")
	s.Do("GET", "/api/mcp/compositions/"+id, "").Want(200).Lacks(`"pay"`)
	graph.Follow("Definition").Press("Delete").Shows("No compositions yet")
}

func TestRunPageShowsTheTraceAndLeadsToEachApproval(t *testing.T) {
	s := newTill(t)
	id, browser := storePayEach(s, s.id, ""), s.Browser()
	form := browser.Open(s.URL + "/compositions/" + id).Press("Publish").Follow("Run")
	await := func(run Page, text string) (now Page) {
		t.Helper()
		Eventually(t, "the run's page has "+text, func() bool { now = browser.Open(run.URL.String()); return strings.Contains(now.Body, text) })
		return now
	}
	form.Press("Run", "arguments/cents/0", "0").Want(400, "minimum", `value="0"`)
	skipping := await(form.Press("Run"), "Run again").Shows("pay: pay. Skipped")

	run := await(form.Press("Run", "arguments/cents/0", "5"), "Review the call").Shows("pay: pay. Waits for approval", "out: Output. Not started", "data-live")
	if back := run.Follow("Review the call").Shows("1.50").Press("Approve"); back.URL.Path != run.URL.Path {
		t.Errorf("approving led to %s", back.URL)
	}
	await(run, "Run again").Follow("pay:").Shows("Item 0", "&#34;n&#34;: 5").Follow("Run again").Shows(`value="5"`)
	s.wantPaid(`{"n":5,"max":1.50}`)
	s.Do("GET", "/api/logs?via=console&tool=pay-each", "").Want(200, `"action":"write"`)

	stopped := await(form.Press("Run", "arguments/cents/0", "6"), "Review the call").Press("Stop the run").Shows("Cancelled")
	stopped.Lacks("Review the call")
	s.wantPaid()

	// A run is drawn on the graph that it ran, even after a later version.
	browser.Open(s.URL + "/compositions/" + id + "?node=pay").Press("Remove").Press("Publish").Shows("Version 2")
	browser.Open(skipping.URL.String()).Shows("Skipped")
	browser.Open(run.URL.String()).Shows("pay: pay. Succeeded").Lacks("has changed since")
}

func TestAMemberReadsAndRunsACompositionAndChangesNothing(t *testing.T) {
	s := newTill(t)
	shared := `"organizationId":"` + s.Member.OrganizationID + `",`
	id := storePayEach(s, s.Import("team", `"baseUrl":"`+s.api.URL+`",`+shared+tillEndpoints).ID, shared)
	address, before, member := s.URL+"/compositions/"+id, storedGraph(s, id), s.NewUser(store.RoleMember).Browser()
	member.Open(address + "/runs").Shows("not published yet")
	s.Browser().Open(address).Press("Publish")
	member.Open(address+"?node=pay").Shows("input.cents").Lacks("Save the node", "Publish", "/definition")
	member.Open(address + "/definition").Want(403)

	run := member.Open(address + "/runs").Press("Run").Shows("A run of version 1")
	s.Browser().Open(run.URL.String()).Want(404)
	s.NewStranger().Browser().Open(address).Want(404)
	_, token, _ := strings.Cut(run.Body, `name="csrf" content="`)
	for _, action := range []string{"?node=pay", "/add-node", "/remove-node?node=pay", "/publish", "/delete"} {
		member.Send("POST", address+action, "type=OUTPUT&id=x&csrf="+token[:64], "Content-Type", "application/x-www-form-urlencoded").Want(403, "owners and admins")
	}
	if after := storedGraph(s, id); after != before {
		t.Errorf("the graph became %s", after)
	}
}

func TestToolsetPagesAgreeWithItsEndpoint(t *testing.T) {
	s := newTill(t)
	s.Import("team", `"baseUrl":"`+s.api.URL+`","organizationId":"`+s.Member.OrganizationID+`",`+tillEndpoints)
	form := s.Browser().Open(s.URL + "/toolsets/new")
	form.Press("Create", "name", "Desk", "include", "till").Want(400, `value="Desk"`, `aria-invalid="true"`, "2 tools of")
	form.Press("Create", "name", "desk", "include", "till?").Want(400, "No preview", "wildcard other than *")
	form.Press("Create", "name", "desk", "include", "till", "tool", "till__pay", "alias", "a__b").Want(400, `name="aliases.till__pay"`, `aria-invalid="true"`)
	form.Press("Preview", "include", "t*__pay", "readOnly", "yes", "tool", "till__pay", "alias", "pay").Shows("0 tools of", "not in the set")
	s.Do("GET", "/api/toolsets", "").Want(200, `"data":[]`)

	set := form.Press("Create", "name", "desk", "organizationId", s.Member.OrganizationID, "include", "team\r\ntill__*", "exclude", "till__pay",
		"tool", "team__balance", "alias", "balance", "about", "Two\r\nlines").Shows("3 tools of", "/mcp/toolsets/desk")
	form.Press("Create", "name", "desk", "include", "till").Want(400, "is taken", `aria-invalid="true"`)
	set.Follow("Edit").Press("Save", "description", "For the desk").Shows("Saved")
	s.Do("GET", "/api/toolsets/"+path.Base(set.URL.Path), "").Want(200, `"team__balance":"balance"`, `"team__balance":"Two\nlines"`, `"exclude":["till__pay"]`)

	member := s.NewUser(store.RoleMember)
	theirs := member.Browser().Open(set.URL.String()).Shows("2 tools of")
	theirs.Lacks("Delete", ">Edit<")
	member.Browser().Open(set.URL.String() + "/edit").Want(403)
	made := theirs.Press("Create a key").Shows("not shown again")
	key := regexp.MustCompile(`ty_\w{20,}`).FindString(made.Body)
	confined := member.WithKey(key)
	listed := confined.Do("GET", "/api/tools", "").Want(200, `"name":"balance"`, "team__pay").Lacks("till__").Body
	theirs.Shows(fmt.Sprint(len(listed)-len(`{"success":true,"data":[}`), " bytes of JSON"))
	made.Reload().Shows("Revoke").Lacks(key)
	made.Press("Revoke").Shows("revoked").Lacks(key)
	confined.Do("GET", "/api/tools", "").Want(401)
	set.Follow("Edit").Press("Save", "mode", "search").Shows("3 tools of", "Only the two tools")
}
