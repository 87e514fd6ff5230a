package server_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func newToolset(u *User, name, members string) api.Toolset {
	return Data[api.Toolset](u.Do("POST", "/api/toolsets", `{"name":"`+name+`",`+members+`}`).Want(201))
}

func confinedTo(u *User, toolset string) *User {
	return u.WithKey(u.Do("POST", "/api/keys", `{"toolset":"`+toolset+`"}`).Want(201).At("data.value"))
}

func wantListed(t *testing.T, session *mcp.ClientSession, want string) {
	t.Helper()
	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		Check(t, err)
		names = append(names, tool.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the tools are %q, want %q", got, want)
	}
}

func TestAToolsetChoosesRenamesAndDescribes(t *testing.T) {
	s := newTill(t)
	s.Add("kid", SDKChild())
	set := newToolset(s.User, "work", `"include":["till","kid__e*","tasks_list"],"exclude":["*__ENV"],"description":"For work.",`+
		`"aliases":{"kid__echo":"say"},"descriptions":{"kid__echo":"Repeats."}`)
	s.Restart()
	changed := make(chan bool, 10)
	client := NewClient(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- true }})
	sessions := []*mcp.ClientSession{s.Connect(client, "/mcp/toolsets/work", Handshake), s.Connect(nil, "/mcp/toolsets/work", Stateless)}
	for _, session := range sessions {
		wantListed(t, session, "tasks_list say till__balance till__pay")
		wantText(t, JSON(Must(session.ListTools(t.Context(), nil))), `"Repeats."`)
		wantText(t, session.InitializeResult().Instructions, "For work.")
		wantText(t, CallText(t, session, "say", map[string]string{"text": "hello"}), "hello")
		wantText(t, CallText(t, session, "kid__echo", nil), "unknown tool")
		wantText(t, CallText(t, session, "kid__env", nil), "unknown tool")
	}
	s.Do("PATCH", "/api/toolsets/"+set.ID, `{"readOnly":true}`).Want(200, `"tools":["tasks_list","say","till__balance"]`)
	Receive(t, changed)
	wantListed(t, sessions[0], "tasks_list say till__balance")
	wantText(t, CallText(t, sessions[0], "till__pay", nil), "unknown tool")
}

func TestBadToolsetsAreNamed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	newToolset(g.User, "team", `"include":["*"],"organizationId":"`+g.Member.OrganizationID+`"`)
	member := g.NewUser(store.RoleMember)
	member.Do("POST", "/api/toolsets", `{"name":"team","include":["*"]}`).Want(409, "taken")
	for members, field := range map[string]string{
		`"name":"Not/ok"`: "name", `"name":"a","exclude":["a,b"]`: "exclude", `"name":"a","aliases":{"a__b":"c__d"}`: "aliases.a__b",
		`"name":"a","aliases":{"a__b":"tasks_list"}`: "aliases.a__b", `"name":"a","aliases":{"a__b":"x","a__c":"x"}`: "aliases.a__",
	} {
		member.Do("POST", "/api/toolsets", `{"include":["*"],`+members+`}`).Want(400, `"`+field)
	}
	g.NewStranger().Do("POST", "/api/keys", `{"toolset":"team"}`).Want(404)
	member.Do("POST", "/api/keys", `{"toolset":"team","scopes":["mcp","manage"]}`).Want(400)
}

func TestAHiddenToolCannotBeCalledByAnyRoute(t *testing.T) {
	s := newTill(t)
	kid := s.Add("kid", SDKChild())
	s.Do("PUT", "/api/openapi/integrations/"+s.id, `{"approval":"none"}`).Want(200)
	publishComposition(s.User, graphOf("Round", "", `{"id":"pay","type":"MCP_SERVER","config":{"tool":"till__pay"}}`))
	set := newToolset(s.User, "narrow", `"include":["till","kid__echo","workflow"],"exclude":["till__pay"],"aliases":{"till__pay":"pay"}`)
	newToolset(s.User, "wide", `"include":["*"]`)
	key := confinedTo(s.User, "narrow")
	token := s.NewApp().SignIn(s.User, "resource", s.URL+"/mcp/toolsets/narrow")

	for _, u := range []*User{key, token.User} {
		u.Initialize("/mcp/toolsets/narrow", Handshake, "{}").Call("kid__echo", `{"text":"in"}`).Want(200, `"text":"in"`)
		for _, path := range []string{
			"/mcp", "/mcp/search", "/mcp/toolsets/narrow", "/mcp/toolsets/wide", "/mcp/integrations/" + s.id, "/mcp/servers/" + kid.ID, "/api/mcp/messages", "/api/v2/agent/mcp",
		} {
			for _, params := range []string{
				`{"name":"till__pay"}`, `{"name":"pay"}`, `{"name":"workflow__round"}`, `{"name":"pid"}`, `{"name":"tasks_create","arguments":{"title":"Smuggled"}}`,
				`{"name":"call_tool","arguments":{"name":"till__pay"}}`, `{"name":"call_tool","arguments":{"name":"workflow__round"}}`,
			} {
				body, headers := StatelessRequest(wire.CallTool, params, "{}")
				if reply := u.Do("POST", path, body, headers...); !strings.Contains(reply.Body, `"error"`) && !strings.Contains(reply.Body, `"isError":true`) {
					t.Errorf("%s at %s gave %s", params, path, reply.Body)
				}
			}
			body, headers := StatelessRequest("resources/read", `{"uri":"`+NoteURI+`"}`, "{}")
			u.Do("POST", path, body, headers...).Lacks(`"contents"`)
		}
		u.Do("GET", "/api/tools?search=send+money", "").Lacks("pay\"")
		u.Call("till__pay", "{}").Lacks(`"success":true`)
	}
	s.wantPaid()
	s.Use("tasks_list", "{}").Lacks("Smuggled")
	s.Call("workflow__round", "{}").Want(200).Lacks(`"isError":true`)
	Receive(t, s.api.Seen)

	s.Do("DELETE", "/api/toolsets/"+set.ID, "").Want(200)
	token.Do("POST", "/mcp/toolsets/narrow", Request("ping", "{}")).Want(404)
	newToolset(s.User, "narrow", `"include":["*"]`)
	key.Ping().Want(401)
}

func TestSearchFindsWhatTheCallerMayUseAndCallsThroughTheGate(t *testing.T) {
	s := newTill(t)
	s.NewUser(store.RoleMember).Import("theirs", `"baseUrl":"https://example.com",`+tillEndpoints)
	newToolset(s.User, "money", `"include":["till"],"mode":"search","aliases":{"till__pay":"transfer"}`)
	for path, pay := range map[string]string{"/mcp/search": "till__pay", "/mcp/toolsets/money": "transfer"} {
		for _, version := range []string{Handshake, Stateless} {
			wantListed(t, s.agent.Connect(nil, path, version), "search_tools call_tool")
		}
		session := s.agent.Initialize(path, Handshake, "{}")
		if size := len(session.Post(Request(wire.ListTools, "{}")).Body); size >= 2000 {
			t.Errorf("the list takes %d bytes", size)
		}
		found := session.Call("search_tools", `{"query":"check my balance","limit":50}`).Want(200).Lacks("theirs")
		wantText(t, found.At("result.structuredContent.tools.0"), `"name":"till__balance"`, `"description":"Read the`, `"inputSchema":{`)
		wantText(t, session.Call("search_tools", `{"query":"sending money","limit":1}`).At("result.structuredContent.tools.0.name"), pay)
		session.Call("search_tools", `{"query":" "}`).Want(200, `"isError":true`, "query")
		session.Call("call_tool", `{"name":"theirs__balance"}`).Want(200, "unknown tool", `"isError":true`, "search_tools")
		session.Call("call_tool", `{"name":"till__balance","name":"`+pay+`"}`).Want(200, "given once")

		payment := `{"name":"` + pay + `","arguments":{"body":{"cents":9007199254740993}}}`
		session.Call("call_tool", payment).Want(200, `"isError":true`, "requires approval")
		s.wantPaid()
		decideApproval(s.User, pendingApproval(t, s.User).ID, "approve").Want(200, `"tool":"till__pay"`)
		session.Call("call_tool", payment).Want(200).Lacks(`"isError":true`)
		s.wantPaid(`{"cents":9007199254740993}`)
	}
	wantText(t, s.Do("GET", "/api/tools?search=file+a+ticket&limit=1", "").Want(200).At("data.0.name"), "tasks_create")
}
