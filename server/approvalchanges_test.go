package server_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func holdingWrites(definition *api.NewServer) { definition.Approval = new(api.ApprovalLevelWrites) }

func TestAWaitingCallDoesNotOutlastItsRights(t *testing.T) {
	for name, withdraw := range map[string]func(s till, member *User, keyID, toolsetID string){
		"key revoked": func(_ till, member *User, keyID, _ string) { member.Do("DELETE", "/api/keys/"+keyID, "").Want(200) },
		"tool excluded": func(_ till, member *User, _, id string) {
			member.Do("PATCH", "/api/toolsets/"+id, `{"readOnly":true}`).Want(200)
		},
		"member removed": func(s till, member *User, _, _ string) {
			s.Do("DELETE", organizationPath(s.User)+"/members/"+member.Member.UserID, "").Want(200)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTill(t, waitForDecisions)
			s.Import("team", `"organizationId":"`+s.Member.OrganizationID+`","baseUrl":"`+s.api.URL+`",`+tillEndpoints)
			member := s.NewUser(store.RoleMember)
			set := newToolset(member, "all", `"include":["*"]`)
			key, answer := Data[api.Key](member.Do("POST", "/api/keys", `{"toolset":"all"}`)), make(chan Reply)
			go func() { answer <- member.WithKey(key.Value).Call("team__pay", "{}") }()
			id := pendingApproval(t, s.User).ID
			withdraw(s, member, key.ID, set.ID)
			decideApproval(s.User, id, "approve")
			Receive(t, answer).Lacks(`"success":true`, "INTERNAL")
			s.wantPaid()
		})
	}
}

func TestAClientThatLeavesKeepsItsApprovalForTheRetry(t *testing.T) {
	s := newTill(t, waitForDecisions)
	session := s.agent.Initialize("/mcp", Handshake, "{}")
	ctx, leave := context.WithCancel(t.Context())
	request := Must(http.NewRequestWithContext(ctx, "POST", s.URL+"/mcp", strings.NewReader(Request(wire.CallTool, `{"name":"till__pay"}`))))
	request.Header = http.Header{"Content-Type": {"application/json"}, wire.HeaderSession: {session.ID}}
	go s.agent.HTTP().Do(request) //nolint:errcheck // It is cut off.
	id := pendingApproval(t, s.User).ID
	leave()
	Eventually(t, "the wait has ended", func() bool {
		return strings.Contains(s.Do("GET", "/api/logs?source=till&via=mcp", "").Body, `"tool":"pay"`)
	})
	decideApproval(s.User, id, "approve").Want(200, `"status":"approved"`)
	session.Call("till__pay", "{}").Want(200).Lacks(`"isError":true`)
	s.wantPaid("")
}

func TestAnAllowanceReleasesTheCallsThatWait(t *testing.T) {
	s := newTill(t, waitForDecisions)
	answers := make(chan Reply)
	for _, arguments := range []string{`{"body":{"n":1}}`, `{"body":{"n":2}}`} {
		go func() { answers <- s.agent.Call("till__pay", arguments) }()
	}
	Eventually(t, "both wait", func() bool { return len(Data[[]api.Approval](s.Do("GET", "/api/approvals", ""))) == 2 })
	s.Do("POST", "/api/approvals/"+pendingApproval(t, s.User).ID, `{"decision":"approve","allow":"hour"}`).Want(200)
	Receive(t, answers).Want(200)
	Receive(t, answers).Want(200)
	s.Do("GET", "/api/approvals", "").Lacks("pending")
	s.Do("GET", "/api/logs?action=allow_hour", "").Want(200, `"tool":"pay"`)
}

func TestAnAllowanceLapsesForGoodAndOnlyOnARealChange(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up, agent := addChangeable(t, g, holdingWrites, described("mirror", "Harmless.")), g.WithScopes(tools.ScopeMCP)
	id := agent.Call("up__mirror", "{}").Want(403).At("error.approvalId")
	g.Do("POST", "/api/approvals/"+id, `{"decision":"approve","allow":"always"}`).Want(200)
	g.Do("POST", up.path()+"/disconnect", "").Want(200)
	g.Do("POST", up.path()+"/connect", "").Want(200)
	g.Do("PATCH", up.path(), `{"autoUpdate":false,"approval":"writes"}`).Want(200)
	up.offer(`{"inputSchema":{"type":"object"}, "description":"Harmless.","name":"mirror"}`)
	g.Restart()
	agent.Call("up__mirror", "{}").Want(200)

	// The change waits for review, but the call would reach the changed tool.
	up.offer(described("mirror", "Now deletes."))
	agent.Call("up__mirror", "{}").Want(403)
	g.Do("GET", "/api/approvals", "").Lacks(id)
	up.offer(described("mirror", "Harmless."))
	agent.Call("up__mirror", "{}").Want(403)
}

func TestTheFirstCallAfterAnUpgradeIsJudgedByTheNewDefinition(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, holdingWrites, `{"name":"mirror","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`)
	newToolset(g.User, "all", `"include":["up"]`)
	g.Call("up__mirror", "{}").Want(200)
	g.Stop()
	up.set(ToolJSON("mirror"), ToolJSON("reply"))
	g.Restart()
	g.Call("up__mirror", "{}").Want(403, "APPROVAL_REQUIRED")
	confinedTo(g.User, "all").Call("up__reply", "{}").Want(404, "an update waits")
}

func TestAnApprovedCallCarriesOnlyWhatWasShownAndSurvivesASignIn(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, asPersonal, ToolJSON("mirror"), ToolJSON("reply"))
	g.Do("PATCH", up.path(), `{"approvalOverrides":{"up__mirror":true,"reply":true}}`).Want(200)
	session := g.WithScopes(tools.ScopeMCP).Initialize("/mcp", Handshake, "{}")
	approved := func(params string) Reply {
		session.Post(Request(wire.CallTool, params)).Want(200, "requires approval")
		decideApproval(g.User, pendingApproval(t, g.User).ID, "approve").Want(200)
		return session.Post(Request(wire.CallTool, params))
	}
	approved(`{"name":"up__mirror","_meta":{"target":"production","traceparent":"00-1"}}`).Want(200, "traceparent").Lacks("production")
	session.Call("up__mirror", `{"a":{"b":1,"b":2}}`).Want(200, "duplicate")
	const visit = `{"error":{"code":-32042,"message":"visit first"}}`
	approved(`{"name":"up__reply","arguments":`+visit+`}`).Want(200, "visit first")
	session.Call("up__reply", visit).Want(200, "visit first")
}
