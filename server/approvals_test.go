package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// till is a REST API named till, whose tool pay is a write and balance is not. Agent has the operator's mcp key.
type till struct {
	*Gateway
	t     *testing.T
	agent *User
	api   API
	id    string
}

const tillEndpoints = `"endpoints":[{"operationId":"balance","method":"GET","path":"/balance","summary":"Read the account's balance"},
	{"operationId":"pay","method":"POST","path":"/pay","summary":"Send money","requestBody":{"contentType":"application/json","schema":{"type":"object"}}}]`

func newTill(t *testing.T, options ...func(*server.Config)) till {
	t.Parallel()
	g, upstream := Start(t, options...), NewAPI(t, nil)
	return till{g, t, g.WithScopes(tools.ScopeMCP), upstream, g.Import("till", `"baseUrl":"`+upstream.URL+`",`+tillEndpoints).ID}
}

func waitForDecisions(config *server.Config) { config.ApprovalWait = time.Minute }

func pendingApproval(t *testing.T, u *User) (found api.Approval) {
	t.Helper()
	Eventually(t, "a call waits", func() bool {
		for _, found = range Data[[]api.Approval](u.Do("GET", "/api/approvals", "")) {
			if found.Status == api.ApprovalStatusPending {
				return true
			}
		}
		return false
	})
	return found
}

func decideApproval(u *User, id, decision string) Reply {
	return u.Do("POST", "/api/approvals/"+id, `{"decision":"`+decision+`"}`)
}

// hold makes a payment that must be held, and returns its approval's id.
func (s till) hold(arguments string) string {
	s.t.Helper()
	return s.agent.Call("till__pay", arguments).Want(403, "APPROVAL_REQUIRED", tools.ApprovalPath, "call again").At("error.approvalId")
}

// wantPaid checks the bodies that have reached the API since it was last asked.
func (s till) wantPaid(bodies ...string) {
	s.t.Helper()
	var got []string
	for len(s.api.Seen) > 0 {
		got = append(got, (<-s.api.Seen).Body)
	}
	if fmt.Sprint(got) != fmt.Sprint(bodies) {
		s.t.Errorf("the API got %q, want %q", got, bodies)
	}
}

func TestOneApprovalRunsItsStoredArgumentsOnce(t *testing.T) {
	s := newTill(t)
	id := s.hold(`{"body":{"to":"é","cents":9007199254740993}}`)
	s.Do("GET", "/api/approvals/"+id, "").Want(200, `"arguments":{"body":{"to":"é","cents":9007199254740993}}`, `"tool":"till__pay"`)
	const respelled = `{ "body": {"cents":9007199254740993, "to":"\u00e9"} }`
	wantText(t, s.hold(respelled), id)
	decideApproval(s.User, id, "approve").Want(200, `"status":"approved"`)
	decideApproval(s.User, id, "deny").Want(409, "no longer pending")
	s.Restart()

	if s.hold(`{"body":{"to":"é","cents":9007199254740992}}`) == id {
		t.Error("other arguments share the approval")
	}
	s.WithScopes(tools.ScopeMCP).Call("till__pay", respelled).Want(403, "APPROVAL_REQUIRED").Lacks(id)
	s.agent.Call("till__pay", `{"body":{"to":"é","cents":1,"cents":9007199254740993}}`).Lacks(id, `"ok"`)
	s.agent.Call("till__pay", `{"bodies":{}}`).Want(200, "Nothing was sent")
	s.wantPaid()

	ran := 0
	for _, reply := range AtOnce(50, func() Reply { return s.agent.Call("till__pay", respelled) }) {
		if reply.Status == 200 {
			ran++
		}
	}
	if s.wantPaid(`{"to":"é","cents":9007199254740993}`); ran != 1 {
		t.Errorf("%d calls were told that they ran", ran)
	}
	s.Do("GET", "/api/logs?action=approve", "").Want(200, `"tool":"pay"`, id)
	s.Do("GET", "/api/logs?outcome=held&tool=till__pay", "").Want(200, `"tool":"pay"`)
	s.Do("GET", "/api/logs?outcome=helt", "").Want(400, "outcome")
	s.WantSealed("9007199254740993")
}

func TestCallsThatWaitShareOneDecision(t *testing.T) {
	s := newTill(t, waitForDecisions)
	replies := make(chan []Reply)
	go func() { replies <- AtOnce(50, func() Reply { return s.agent.Call("till__pay", `{"body":{"n":1}}`) }) }()
	decideApproval(s.User, pendingApproval(t, s.User).ID, "approve").Want(200)
	Receive(t, s.api.Seen)
	// A call that came after the approval was used asks anew, and a stop lets it return.
	s.Stop()
	Receive(t, replies)
	s.wantPaid()
}

func TestAnApprovalThatIsDeniedOldOrTakenBackRunsNothing(t *testing.T) {
	for name, spoil := range map[string]func(s till, id string) (status string){
		"expiry": func(s till, _ string) string { s.Pass(25 * time.Hour); return "expired" },
		"taken back": func(s till, id string) string {
			s.Do("DELETE", "/api/approvals/"+id, "").Want(200)
			return "withdrawn"
		},
		"changed source": func(s till, _ string) string {
			s.Do("PUT", "/api/openapi/integrations/"+s.id, `{"baseUrl":"`+s.api.URL+`/other"}`).Want(200)
			return "lapsed"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t)
			id := s.hold("{}")
			decideApproval(s.User, id, "approve").Want(200)
			status := spoil(s, id)
			s.Do("GET", "/api/approvals/"+id, "").Want(200, `"status":"`+status+`"`)
			again := s.hold("{}")
			decideApproval(s.User, again, "deny").Want(200)
			s.agent.Call("till__pay", "{}").Want(403, "APPROVAL_DENIED")
			s.Do("GET", "/api/approvals", "").Want(200, `"data":[]`)
			s.Do("GET", "/api/approvals?all=true", "").Want(200, id, again)
			s.wantPaid()
		})
	}
}

func TestAnAllowanceCoversOneToolOfOneUserUntilItEnds(t *testing.T) {
	s := newTill(t)
	s.Do("POST", "/api/approvals/"+s.hold(`{"body":{"n":1}}`), `{"decision":"deny","allow":"always"}`).Want(400, "allow")
	s.Do("POST", "/api/approvals/"+s.hold(`{"body":{"n":1}}`), `{"decision":"approve","allow":"hour"}`).Want(200, `"allows":"hour"`)
	s.agent.Call("till__pay", `{"body":{"n":1}}`).Want(200)
	s.agent.Call("till__pay", `{"body":{"n":2}}`).Want(200)
	s.Pass(61 * time.Minute)

	always := s.hold(`{"body":{"n":1}}`)
	s.Do("POST", "/api/approvals/"+always, `{"decision":"approve","allow":"always"}`).Want(200)
	s.Pass(100 * 24 * time.Hour)
	s.Restart()
	s.agent.Call("till__pay", `{"body":{"n":3}}`).Want(200)
	s.Do("GET", "/api/approvals", "").Want(200, always, `"allows":"always"`)
	s.Do("DELETE", "/api/approvals/"+always, "").Want(200)
	s.hold(`{"body":{"n":3}}`)
	s.wantPaid(`{"n":1}`, `{"n":2}`, `{"n":3}`)
}

func TestAnAdminDecidesForAnOrganizationAndNoCredentialForItself(t *testing.T) {
	s := newTill(t)
	s.Import("team", `"organizationId":"`+s.Member.OrganizationID+`","baseUrl":"`+s.api.URL+`",`+tillEndpoints)
	member, colleague, admin := s.NewUser(store.RoleMember), s.NewUser(store.RoleMember), s.NewUser(store.RoleAdmin)
	personal := s.hold("{}")
	decideApproval(admin, personal, "approve").Want(404)

	admin.Call("team__pay", `{"body":{"n":1}}`).Want(403, "Ask the user")
	own := pendingApproval(t, admin)
	decideApproval(admin, own.ID, "approve").Want(403, "credential that made a call")
	admin.Browser().Open(own.URL).Shows("team__pay").Press("Deny").Want(200, "Denied")

	member.Call("team__pay", `{"body":{"note":"<b>\u202egnp.exe"}}`).Want(403, "an admin of the organization")
	held := pendingApproval(t, member)
	decideApproval(member.WithScopes(tools.ScopeManage), held.ID, "approve").Want(403, "admins")
	member.Browser().Open(held.URL).Want(200, "must decide").Lacks(`value="approve"`)
	colleague.Browser().Open(held.URL).Want(404)
	NewBrowser(t).Open(held.URL).Lacks("team__pay")
	admin.Browser().Open(held.URL).Shows(`&lt;b&gt;\u202egnp.exe`).Press("Approve", "allow", "always").Want(200, "Approved")
	colleague.Call("team__pay", "{}").Want(403, "APPROVAL_REQUIRED")
	s.wantPaid()
	member.Call("team__pay", `{"body":{"n":2}}`).Want(200)
	s.wantPaid(`{"n":2}`)
}

func TestAnEndpointThatWasSetByHandOutlastsChangesOfLevel(t *testing.T) {
	s := newTill(t)
	path := "/api/openapi/integrations/" + s.id
	s.Do("PUT", path, "{"+strings.Replace(tillEndpoints, `"method":"GET"`, `"requiresApproval":true,"method":"GET"`, 1)+"}").Want(200)
	for _, level := range []string{"all", "none"} {
		s.Do("PUT", path, `{"approval":"`+level+`"}`).Want(200)
	}
	s.Call("till__balance", "{}").Want(403)
	s.Call("till__pay", "{}").Want(200)
	s.Do("PUT", path, "{"+tillEndpoints+"}").Want(200)
	s.Do("PUT", path, `{"approval":"all"}`).Want(200, `"approvalCount":2`)
}

func TestPendingCallsAreLimitedButLapsedOnesDoNotCount(t *testing.T) {
	s := newTill(t)
	for n := range 200 {
		s.hold(fmt.Sprintf(`{"body":{"n":%d}}`, n))
	}
	s.agent.Call("till__pay", "{}").Want(429, "200 of your calls")
	s.Do("PUT", "/api/openapi/integrations/"+s.id, `{"baseUrl":"`+s.api.URL+`/v2"}`).Want(200)
	s.hold("{}")
}

func TestWhichToolsOfAServerAreHeld(t *testing.T) {
	t.Parallel()
	g := Start(t)
	hinted := func(name, hints string) string {
		return `{"name":"` + name + `","inputSchema":{"type":"object"},"annotations":{` + hints + `}}`
	}
	offered := []string{
		hinted("delete_view", `"readOnlyHint":true`), hinted("tidy", `"destructiveHint":true`), hinted("create_note", `"destructiveHint":false`),
		ToolJSON("deleteHTTPRoute"), ToolJSON("get_workflow_run"), ToolJSON("find_and_replace"),
	}
	up := addChangeable(t, g, nil, offered...)
	held := func(id string) (names string) {
		for _, tool := range g.Server(id).CachedTools {
			isHeld := g.Call(g.Server(id).Slug+"__"+tool.Name, "{}").Status == 403
			if isHeld != tool.RequiresApproval {
				t.Errorf("%s is held: %v, and shown as %s", tool.Name, isHeld, JSON(tool))
			} else if isHeld {
				names += tool.Name + " "
			}
		}
		return names + "."
	}
	for _, c := range [][2]string{
		{"", "tidy deleteHTTPRoute find_and_replace ."},
		{`"approval":"writes"`, "tidy create_note deleteHTTPRoute get_workflow_run find_and_replace ."},
		{`"approval":"all","approvalOverrides":{"tidy":false}`, "delete_view create_note deleteHTTPRoute get_workflow_run find_and_replace ."},
		{`"approval":"none","approvalOverrides":{"delete_view":true}`, "delete_view ."},
	} {
		if c[0] != "" {
			g.Do("PATCH", up.path(), "{"+c[0]+"}").Want(200, `"status":"CONNECTED"`)
		}
		if got := held(up.ID); got != c[1] {
			t.Errorf("with %s it holds %s", c[0], got)
		}
	}
	if got := held(addChangeable(t, g, asPersonal, offered...).ID); got != "." {
		t.Errorf("a personal server holds %s", got)
	}
}

func TestAClientIsSentToThePageAndAnswersTheToolUnderOneApproval(t *testing.T) {
	for _, versions := range [][2]string{{Handshake, Handshake}, {Handshake, Stateless}, {Stateless, Handshake}, {Stateless, Stateless}} {
		t.Run(strings.Join(versions[:], " to "), func(t *testing.T) {
			t.Parallel()
			g, definition := Start(t, waitForDecisions), SDKChild(versions[1])
			definition.Approval = new(api.ApprovalLevelWrites)
			g.Add("kid", definition)
			browser, links, button := g.Browser(), 0, "Approve"
			// A call goes on at the decision, while the browser still loads the page that follows.
			var browsing sync.Mutex
			client := NewClient(&mcp.ClientOptions{
				Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}}},
				ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					browsing.Lock()
					defer browsing.Unlock()
					if r.Params.URL == "" {
						return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": r.Params.Message}}, nil
					} else if links++; button == "" {
						return &mcp.ElicitResult{Action: "decline"}, nil
					}
					browser.Open(r.Params.URL).Shows("kid__ask").Press(button, "allow", "once")
					return &mcp.ElicitResult{Action: "accept"}, nil
				},
			})
			session, arguments := g.WithScopes(tools.ScopeMCP).Connect(client, "/mcp", versions[0]), map[string]string{"text": "why?"}
			callAndThen := func(next string) string {
				text := CallText(t, session, "kid__ask", arguments)
				browsing.Lock()
				defer browsing.Unlock()
				button = next
				return text
			}
			wantText(t, callAndThen("Deny"), `"answer":"why?"`)
			wantText(t, callAndThen(""), "error", "denied")
			if wantText(t, callAndThen(""), "error", tools.ApprovalPath, "call again"); links != 3 {
				t.Errorf("three calls showed %d links", links)
			}
		})
	}
}

func TestALaterRoundCannotChangeOrRepeatAnApprovedCall(t *testing.T) {
	t.Parallel()
	g, definition := Start(t), SDKChild()
	definition.Approval = new(api.ApprovalLevelAll)
	g.Add("kid", definition)
	agent := g.WithScopes(tools.ScopeMCP)
	call := func(tool, text, more string) Reply {
		return agent.Stateless(wire.CallTool, fmt.Sprintf(`{"name":%q,"arguments":{"text":%q}%s}`, tool, text, more))
	}
	round := func(r Reply) string {
		return `,"inputResponses":{"q":{"action":"accept","content":{}}},"requestState":` + string(r.Result().Get("requestState"))
	}
	asked := round(call("kid__ask", "one", ""))
	decideApproval(g.User, pendingApproval(t, g.User).ID, "approve").Want(200)
	call("kid__echo", "two", asked).Lacks(`"text":"two"`, `"text":"one"`)
	question := round(call("kid__ask", "one", "").Want(200, `"message":"one"`))
	call("kid__echo", "two", question).Lacks(`"text":"two"`, `"text":"one"`)
	call("kid__ask", "one", question).Want(200, "kept")
	call("kid__ask", "one", question).Want(200, "already used").Lacks("kept")
}
