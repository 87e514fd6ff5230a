package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

const compositionsPath = "/api/mcp/compositions"

// graphOf writes a composition. Its edges are words such as a>b, or a>b:true out of a condition.
func graphOf(name, edges string, nodes ...string) string {
	links := []api.CompositionEdge{}
	for word := range strings.FieldsSeq(edges) {
		source, rest, _ := strings.Cut(word, ">")
		target, label, _ := strings.Cut(rest, ":")
		links = append(links, api.CompositionEdge{Source: source, Target: target, Label: label})
	}
	return fmt.Sprintf(`{"name":%q,"nodes":[%s],"edges":%s}`, name, strings.Join(nodes, ","), JSON(links))
}

func exprNode(id, kind, expression string) string {
	return fmt.Sprintf(`{"id":%q,"type":%q,"config":{"expression":%q}}`, id, kind, expression)
}

// callNode takes the further members of the config after the arguments.
func callNode(id, tool, arguments string) string {
	return fmt.Sprintf(`{"id":%q,"type":"MCP_SERVER","config":{"tool":%q,"arguments":%s}}`, id, tool, arguments)
}

// draftComposition returns the composition's path.
func draftComposition(u *User, graph string, headers ...string) string {
	return compositionsPath + "/" + u.Do("POST", compositionsPath, graph, headers...).Want(200).At("data.id")
}

func publishComposition(u *User, graph string, headers ...string) string {
	path := draftComposition(u, graph, headers...)
	u.Do("POST", path+"/publish", "").Want(200, `"isPublished":true`)
	return path
}

func runComposition(u *User, path, input string) Reply {
	return u.Do("POST", path+"/run", `{"input":`+input+`}`)
}

func TestCompositionDraftsAndVersions(t *testing.T) {
	t.Parallel()
	g := Start(t)
	path := draftComposition(g.User, `{"name":"Research composition","description":"Search and summarize sources.","nodes":[{"id":"search"}],"edges":[],"tags":["Papers"]}`)
	g.Do("GET", compositionsPath+"?q=pAPER", "").Want(200, `"total":1`, `"isPublished":false`, `"usedBy":0`, `"rating":0`, `"nodes":[{"id":"search"}]`)
	g.Do("GET", compositionsPath+"?q=other", "").Want(200, `"total":0`, `"data":[]`)
	g.Do("POST", path+"/publish", "").Want(400, `"nodes.search":["has no type"]`)
	const tool = "workflow__research-composition"
	g.Call(tool, "{}").Want(404)

	g.Do("PATCH", path, graphOf("Renamed", "", exprNode("out", "OUTPUT", "input.count + 1"))).Want(200)
	runComposition(g.User, path, `{"count":9007199254740993}`).Want(200, `"output":9007199254740994`, `"version":0`)
	g.Do("POST", path+"/publish", "").Want(200, `"version":1`)
	g.Do("PATCH", path, graphOf("Renamed", "", exprNode("out", "OUTPUT", "'draft'"))).Want(200)
	publishComposition(g.User, graphOf("Research composition", "", exprNode("last", "TRANSFORM", "'second'")))
	g.Restart()
	g.Call(tool, `{"count":1}`).Want(200, `"text":"2"`)
	g.Call(tool, `{"count":1,"count":2}`).Want(200, "Nothing was run", "duplicate")
	g.Call(tool+"-2", `{}`).Want(200, `"structuredContent":{"last":"second"}`)
	g.Do("POST", path+"/run", `{"draft":true}`).Want(200, `"output":"draft"`)
	g.Do("DELETE", path, "").Want(200)
	g.Call(tool, "{}").Want(404)
	g.Do("GET", "/api/tools", "").Want(200, tool+"-2")
}

func TestPublishingNamesEachNodesProblem(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("sdk", SDKChild())
	g.Import("till", `"baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[{"operationId":"pay","method":"POST","path":"/","parameters":[{"name":"sum","in":"query","required":true}]}]`)
	path := draftComposition(g.User, graphOf("bad", "a>b b>a if>tool gone>a",
		exprNode("a", "TRANSFORM", "1"), exprNode("b", "TRANSFORM", "1 +"), exprNode("if", "CONDITION", "nodes.a && nodes.z"), exprNode("stray", "OUTPUT", "item"),
		callNode("tool", "sdk__nothing", "{}"), callNode("retry", "sdk__pid", `{},"retries":1`), callNode("self", "workflow__bad", "{}"),
		callNode("lacks", "till__pay", `{},"args":{"sum":1}`), callNode("wide", "till__pay", `{"sum":1},"forEach":"[1]","parallel":17`),
		`{"id":"search","type":"MCP_SERVER","serverId":"search","toolName":"call_tool","config":{"arguments":{"name":"x"}}}`,
		callNode("text", "sdk__echo", `{"text":"${"}`), `{"id":"in","type":"INPUT","config":{"schema":{"$ref":"file:///schema.json"}}}`))
	g.Do("POST", path+"/publish", "").Want(400,
		`"nodes.a":["is in a cycle"]`, `"nodes.b":["has a bad expression`, "not labelled true or false", "nodes.a, from which no edges", "nodes.z, which does not exist",
		`"nodes.stray":["uses item`, `"nodes.tool":["has no tool`, "neither read-only nor idempotent", `"nodes.self":["is in a cycle`, `"nodes.text":["has bad arguments`,
		`"nodes.in":["has a bad schema`, `"edges.3"`, `"nodes.lacks":["lacks what till__pay requires in config.arguments: sum"]`,
		`"nodes.wide":["has a parallel`, `"nodes.search":["has no tool`)
	long := make([]string, 12)
	for i := range long {
		long[i] = exprNode(fmt.Sprint("n", i), "TRANSFORM", "'"+strings.Repeat("x", 9000)+"'")
	}
	g.Do("POST", draftComposition(g.User, graphOf("long", "", long...))+"/publish", "").Want(400, `"nodes.n11"`, "100,000 characters").Lacks(`"nodes.n10"`)

	first := publishComposition(g.User, graphOf("c1", "", exprNode("out", "OUTPUT", "'12'")))
	for i := 2; i <= 5; i++ {
		publishComposition(g.User, graphOf(fmt.Sprint("c", i), "inner>out", callNode("inner", fmt.Sprint("workflow__c", i-1), "{}"), exprNode("out", "OUTPUT", "nodes.inner + '3'")))
	}
	g.Call("workflow__c5", "{}").Want(200, `"text":"123333"`)
	g.Do("POST", draftComposition(g.User, graphOf("c6", "", callNode("in", "workflow__c5", "{}")))+"/publish", "").Want(400, "limit of 5")
	g.Do("PATCH", first, graphOf("c1", "", callNode("back", "workflow__c3", "{}"))).Want(200, `"usedBy":1`)
	g.Do("POST", first+"/publish", "").Want(400, "nodes.back is in a cycle: workflow__c1 calls workflow__c3 calls workflow__c2 calls workflow__c1")
}

func TestConditionsChooseNodes(t *testing.T) {
	t.Parallel()
	g := Start(t)
	value := func(id string) string { return exprNode(id, "TRANSFORM", "0") }
	path := publishComposition(g.User, graphOf("choose", "in>guarded p>guarded:true p>both:true q>both:true p>no:false no>after guarded>join p>join:false both>out after>out join>out q>out:true q>out:false",
		`{"id":"in","type":"INPUT","config":{"schema":{"required":["p"]}}}`, exprNode("p", "CONDITION", "input.p"), exprNode("q", "CONDITION", "input.q"),
		value("guarded"), value("both"), value("no"), value("after"), value("join"),
		exprNode("out", "OUTPUT", "['guarded', 'both', 'no', 'after', 'join'].filter(id, id in nodes).join(' ')")))
	runComposition(g.User, path, `{"p":true,"q":true}`).Want(200, `"output":"guarded both join"`)
	runComposition(g.User, path, `{"p":true,"q":false}`).Want(200, `"output":"guarded join"`, "SKIPPED")
	runComposition(g.User, path, `{"p":false,"q":true}`).Want(200, `"output":"no after join"`)
	runComposition(g.User, path, `{"p":1,"q":true}`).Want(200, `"status":"FAILED"`, "node p: a condition must be true or false")
	runComposition(g.User, path, `{}`).Want(400, "missing property 'p'")
}

func TestAnEdgeFromElsewhereNeverOverrulesACondition(t *testing.T) {
	t.Parallel()
	g := Start(t)
	seen := ledger(g, t, "")
	for _, edges := range []string{"ok>a:true a>delete order>delete delete>out", "ok>delete:true ok>a:true a>b b>delete order>b delete>out"} {
		path := publishComposition(g.User, graphOf("guard", edges, exprNode("ok", "CONDITION", "input.ok"), exprNode("order", "TRANSFORM", "0"),
			exprNode("a", "TRANSFORM", "0"), exprNode("b", "TRANSFORM", "0"), callNode("delete", "ledger__free", "{}"), `{"id":"out","type":"OUTPUT"}`))
		runComposition(g.User, path, `{"ok":false}`).Want(200, `"status":"SUCCEEDED"`, `"note":"no OUTPUT node ran, because ok was false"`)
		g.Call("workflow__guard", `{"ok":false}`).Want(200, "no output: no OUTPUT node ran, because ok was false").Lacks("isError")
		wantRequests(t, seen, "")
		runComposition(g.User, path, `{"ok":true}`).Want(200, `"output":{"ok":true}`).Lacks(`"note"`)
		wantRequests(t, seen, "free")
	}
}

func TestAnOutputOfSeveralNodesNamesThem(t *testing.T) {
	t.Parallel()
	g := Start(t)
	path := publishComposition(g.User, graphOf("both", "a>out if>yes:true if>no:false yes>out no>out", `{"id":"out","type":"OUTPUT"}`,
		exprNode("a", "TRANSFORM", "1"), exprNode("if", "CONDITION", "true"), exprNode("yes", "TRANSFORM", "2"), exprNode("no", "TRANSFORM", "3")))
	runComposition(g.User, path, "{}").Want(200, `"output":{"a":1,"yes":2}`)
}

func TestInputsTakeTheirDefaults(t *testing.T) {
	t.Parallel()
	g := Start(t)
	input := func(properties string) string {
		return graphOf("defaults", "", `{"id":"in","type":"INPUT","config":{"schema":{"type":"object","required":["limit"],"properties":`+properties+`}}}`)
	}
	publishComposition(g.User, input(`{"limit":{"type":"number","default":19.90},"tag":{"default":"x"}}`))
	for given, want := range map[string]string{
		`{}`: `{"limit":19.90,"tag":"x"}`, `{"tag": null, "TAG": 1}`: `{"tag":null,"TAG":1,"limit":19.90}`, `{"tag":"y","limit":1}`: `{"tag":"y","limit":1}`,
	} {
		g.Call("workflow__defaults", given).Want(200, `"structuredContent":{"in":`+want)
	}
	publishComposition(g.User, graphOf("outer", "", callNode("n", "workflow__defaults", "{}")))
	g.Do("POST", draftComposition(g.User, input(`{"limit":{"type":"number","default":null}}`))+"/publish", "").Want(400, "a default for limit that its own schema refuses")
}

func TestValuesKeepTheirTextThroughARestart(t *testing.T) {
	t.Parallel()
	const order = `{"z":12345678901234567.89,"near":1.000000000000000001,"price":19.90,"tiny":0.00000001}`
	g, shop := Start(t), NewAPI(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, order) })
	g.Import("shop", `"baseUrl":"`+shop.URL+`","endpoints":[{"operationId":"get","method":"GET","path":"/"},{"operationId":"put","method":"POST","path":"/"}]`)
	path := publishComposition(g.User, graphOf("copy", "o>first first>second", callNode("o", "shop__get", "{}"), callNode("first", "shop__put", "{}"),
		callNode("second", "shop__put", `{"o":"${nodes.o}","v":"${input.v}","text":"at ${nodes.o.tiny}"}`)))
	runComposition(g.WithScopes(tools.ScopeManage), path, `{"v":`+order+`}`).Want(200)
	g.Restart()
	for _, request := range []string{"", "", `{"o":` + order + `,"v":` + order + `,"text":"at 0.00000001"}`} {
		if got := Receive(t, shop.Seen).Body; request == "" {
			decideApproval(g.User, pendingApproval(t, g.User).ID, "approve").Want(200)
		} else if got != request {
			t.Errorf("the API got %s", got)
		}
	}
}

func TestDeepValuesAreRefused(t *testing.T) {
	t.Parallel()
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	g := Start(t)
	g.Add("sdk", SDKChild())
	path := publishComposition(g.User, graphOf("deep", "", callNode("n", "sdk__echo", `{"text":"${input.text}","more":[["${input.?more}"]]}`)))
	runComposition(g.User, path, `{"text":"`+nested(9999)+`"}`).Want(200, "node n: the value is nested deeper than the limit of 200 levels")
	runComposition(g.User, path, `{"text":"","more":`+nested(199)+`}`).Want(200, "node n: the arguments are refused", "200 levels")
	g.Call("workflow__deep", `{"text":`+nested(200)+`}`).Want(200, "Nothing was run", "200 levels")
	g.Do("POST", compositionsPath, graphOf("deeper", "", callNode("n", "sdk__echo", `{"text":`+nested(200)+`}`))).Want(400, "nodes.n", "200 levels")
	g.Restart()
	runComposition(g.User, path, `{"text":"`+nested(200)+`"}`).Want(200, `"status":"SUCCEEDED"`).Lacks("FAILED")
}

func TestForEachWritesOneAtATime(t *testing.T) {
	t.Parallel()
	var underWay atomic.Int32
	g, release := Start(t), make(chan struct{})
	file := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		defer underWay.Add(-1)
		if underWay.Add(1) > 1 && r.URL.Path == "/edit" {
			w.WriteHeader(http.StatusConflict)
		} else if r.URL.Path != "/edit" {
			<-release
		}
	})
	g.Import("file", `"approval":"none","baseUrl":"`+file.URL+`","endpoints":[{"operationId":"edit","method":"POST","path":"/edit"},
		{"operationId":"read","method":"GET","path":"/held"},{"operationId":"write","method":"POST","path":"/held"}]`)
	runComposition(g.User, publishComposition(g.User, graphOf("edits", "", callNode("n", "file__edit", `{"n":"${item}"},"forEach":"lists.range(16)"`))), "{}").Lacks("FAILED")
	for i := range 16 {
		if got := Receive(t, file.Seen).Body; got != fmt.Sprintf(`{"n":%d}`, i) {
			t.Fatalf("edit %d was %s", i, got)
		}
	}
	path, ended := publishComposition(g.User, graphOf("wide", "",
		callNode("reads", "file__read", `{},"forEach":"[1, 2, 3]"`), callNode("writes", "file__write", `{},"forEach":"[1, 2, 3]","parallel":3`))), make(chan Reply)
	go func() { ended <- runComposition(g.User, path, "{}") }()
	for range 6 {
		Receive(t, file.Seen)
	}
	close(release)
	Receive(t, ended).Want(200).Lacks("FAILED")
}

func TestAToolsetRefusesARunBeforeItsFirstWrite(t *testing.T) {
	t.Parallel()
	g := Start(t)
	seen := ledger(g, t, "")
	publishComposition(g.User, twoWrites)
	publishComposition(g.User, graphOf("outer", "first>inner", callNode("first", "ledger__free", "{}"), callNode("inner", "workflow__two", "{}")))
	g.Do("POST", "/api/toolsets", `{"name":"narrow","include":["workflow","ledger__free"]}`).Want(201)
	wantText(t, CallText(t, g.Connect(nil, "/mcp/toolsets/narrow", Stateless), "workflow__outer", nil),
		"Nothing was run: node inner of workflow__outer: node b of workflow__two: the toolset narrow does not have ledger__guarded")
	wantRequests(t, seen, "")
}

func TestForEachKeepsOrderAndLimits(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("sdk", SDKChild())
	path := publishComposition(g.User, graphOf("each", "each>out", `{"id":"out","type":"OUTPUT"}`,
		`{"id":"each","type":"MCP_SERVER","serverId":"`+added.ID+`","toolName":"echo","config":{"forEach":"input.list","arguments":{"text":"${item}"}}}`))
	g.Do("GET", "/api/tools", "").Want(200, `"workflow__each","title":"each","description":"each","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}`)
	runComposition(g.User, path, `{"list":["a secret text","{\"n\": 9007199254740993}","3"]}`).Want(200, `"output":["a secret text",{"n":9007199254740993},3]`, `"index":2`)
	runComposition(g.User, path, `{"list":[]}`).Want(200, `"output":[]`)
	runComposition(g.User, path, `{"list":"x"}`).Want(200, "must be a list")
	runComposition(g.User, path, `{"list":[`+strings.Repeat("0,", 1000)+`0]}`).Want(200, "the limit is 1000")
	large := publishComposition(g.User, graphOf("large", "", callNode("each", "sdk__echo", `{"text":"${input.text}"},"forEach":"[1,2,3,4,5,6,7,8,9]"`)))
	g.Call("workflow__large", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`).Want(200, "limit of 16 MiB")
	g.Do("DELETE", large, "").Want(200)
	for range 101 {
		g.Call("workflow__each", `{"list":[]}`).Want(200)
	}
	if kept := Data[[]api.CompositionRun](g.Do("GET", path+"/runs?limit=200", "")); len(kept) != 100 {
		t.Errorf("%d runs are kept", len(kept))
	}
	g.WantSealed("a secret text", "input.list")
}

func TestIndependentNodesRunTogether(t *testing.T) {
	t.Parallel()
	g, release := Start(t), make(chan struct{})
	slow := NewAPI(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	})
	g.Import("slow", `"baseUrl":"`+slow.URL+`","endpoints":[{"operationId":"get","method":"GET","path":"/"}]`)
	var nodes []string
	for i := range 10 {
		nodes = append(nodes, callNode(fmt.Sprint("n", i), "slow__get", "{}"))
	}
	path, ended := publishComposition(g.User, graphOf("wide", "", nodes...)), make(chan Reply)
	go func() { ended <- runComposition(g.User, path, "{}") }()
	for range nodes {
		Receive(t, slow.Seen)
	}
	impatient := draftComposition(g.User, graphOf("impatient", "", callNode("get", "slow__get", `{},"timeout":0.01,"retries":2`)))
	runComposition(g.User, impatient, "{}").Want(200, "did not answer within 0.01 s", `"attempts":3`)
	close(release)
	Receive(t, ended).Want(200, `"n9":"HTTP 200 OK"`).Lacks("FAILED")
}

func TestCompositionsRunWithTheCallersRights(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("mine", SDKChild())
	g.Add("ours", forTeam(g, SDKChild(), true))
	member, team := g.NewUser(store.RoleMember), []string{"X-Organization-Id", g.Member.OrganizationID}
	g.Do("POST", draftComposition(g.User, graphOf("leak", "", callNode("n", "mine__echo", "{}")), team...)+"/publish", "").Want(400, "is personal")
	shared := publishComposition(g.User, graphOf("shared", "", callNode("n", "ours__echo", `{"text":"hello"}`)), team...)
	personal := publishComposition(g.User, graphOf("personal", "", callNode("n", "mine__echo", "{}")))

	member.Do("GET", personal, "").Want(404)
	member.Call("workflow__personal", "{}").Want(404)
	member.Do("POST", shared+"/run", `{"draft":true}`).Want(403)
	run := shared + "/runs/" + runComposition(member, shared, "{}").Want(200, `"output":{"n":"hello"}`).At("data.id")
	member.Do("GET", run, "").Want(200, `"tool":"ours__echo"`)
	g.Do("GET", run, "").Want(404)
	g.Do("GET", shared+"/runs", "").Want(200, `"data":[]`)
	g.Do("DELETE", organizationPath(g.User)+"/members/"+member.Member.UserID, "").Want(200)

	g.Do("POST", "/api/toolsets", `{"name":"narrow","include":["workflow","ours__echo"],"exclude":["workflow__hidden"]}`).Want(201)
	publishComposition(g.User, graphOf("hidden", "", exprNode("out", "OUTPUT", "1")))
	narrow := g.Connect(nil, "/mcp/toolsets/narrow", Stateless)
	for tool, want := range map[string]string{"shared": "hello", "personal": "the toolset narrow does not have mine__echo", "hidden": "unknown tool"} {
		if got := CallText(t, narrow, "workflow__"+tool, nil); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", tool, got)
		}
	}

	g.NewHost("laptop")
	projects := graphOf("hosts", "", callNode("n", "hosts_list", "{}"))
	runComposition(g.User, publishComposition(g.User, projects), "{}").Want(200, "laptop")
	runComposition(g.User, publishComposition(g.User, projects, team...), "{}").Want(200).Lacks("laptop")
}

func TestWorkflowRoutesAndTheirToken(t *testing.T) {
	t.Parallel()
	const token = "mcp_example_token"
	g := Start(t, func(c *server.Config) { c.AccessToken = token })
	g.NewHost("laptop")
	publishComposition(g.User, graphOf("hosts", "", callNode("n", "hosts_list", "{}")))
	draftComposition(g.User, graphOf("draft", "", exprNode("out", "OUTPUT", "1")))
	for _, path := range []string{"/api/mcp/sse", "/api/mcp/messages"} {
		for _, version := range []string{Handshake, Stateless} {
			session := g.Connect(nil, path, version)
			if listed := Must(session.ListTools(t.Context(), nil)).Tools; len(listed) != 1 || !strings.Contains(CallText(t, session, listed[0].Name, nil), "laptop") {
				t.Errorf("%s lists %s", path, JSON(listed))
			}
		}
	}
	old := Must(NewClient(nil).Connect(t.Context(), &mcp.SSEClientTransport{Endpoint: g.URL + "/api/mcp/sse", HTTPClient: g.HTTP()}, &mcp.ClientSessionOptions{ProtocolVersion: Handshake}))
	defer old.Close()
	if got := CallText(t, old, "hosts_list", nil); !strings.Contains(got, "unknown tool") {
		t.Errorf("a built-in tool gave %s", got)
	}

	holder, bearer := g.Anonymous(), []string{"Authorization", "Bearer " + token}
	events := holder.Events("GET", "/api/mcp/sse", "", bearer...)
	endpoint := Receive(t, events)
	holder.Do("POST", endpoint, Request("tools/call", `{"name":"workflow__hosts"}`), bearer...).Want(202)
	if reply := Receive(t, events); !strings.HasPrefix(endpoint, "/api/mcp/messages?") || !strings.Contains(reply, `"result"`) || strings.Contains(reply, "laptop") {
		t.Errorf("%s gave %s", endpoint, reply)
	}
	publishComposition(g.User, graphOf("another", "", exprNode("out", "OUTPUT", "1")))
	if news := Receive(t, events); !strings.Contains(news, "tools/list_changed") {
		t.Errorf("got %s", news)
	}
	holder.Do("POST", "/api/mcp/sse", Request("tools/list", "{}"), "Authorization", "Bearer "+token+"x").Want(401)
	for _, o := range operations() {
		if (o.scope == tools.ScopeMCP || o.scope == tools.ScopeManage) && !strings.HasPrefix(o.OperationID, "workflow") {
			holder.Do(o.method, o.at("x"), o.validBody(), bearer...).Want(401)
		}
	}
}
