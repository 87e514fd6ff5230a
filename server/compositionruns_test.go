package server_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// waitBriefly has a call that cannot finish say so soon.
func waitBriefly(c *server.Config) { c.ApprovalWait = 50 * time.Millisecond }

// ledger is an API with a write that needs no approval, free, and one that does, guarded.
func ledger(g *Gateway, t *testing.T, more string) API {
	running := NewAPI(t, nil)
	g.Import("ledger", more+`"baseUrl":"`+running.URL+`","endpoints":[
		{"operationId":"free","method":"POST","path":"/free","requiresApproval":false},{"operationId":"guarded","method":"POST","path":"/guarded"}]`)
	return running
}

var twoWrites = graphOf("two", "a>b", callNode("a", "ledger__free", "{}"), callNode("b", "ledger__guarded", "{}"))

// awaitRun returns the newest run of a composition once it has a status.
func awaitRun(t *testing.T, u *User, path string, status api.CompositionStatus) (run api.CompositionRun) {
	t.Helper()
	Eventually(t, "the run is "+string(status), func() bool {
		runs := Data[[]api.CompositionRun](u.Do("GET", path+"/runs", ""))
		if len(runs) > 0 {
			run = Data[api.CompositionRun](u.Do("GET", path+"/runs/"+runs[0].ID, ""))
		}
		return run.Status == status
	})
	return run
}

func decideRun(u *User, run api.CompositionRun, decision string) {
	for _, approval := range run.Approvals {
		u.Do("POST", "/api/approvals/"+approval.ID, `{"decision":"`+decision+`"}`).Want(200)
	}
}

func wantRequests(t *testing.T, running API, want string) {
	t.Helper()
	var got []string
	for len(running.Seen) > 0 {
		got = append(got, strings.TrimPrefix((<-running.Seen).Line, "POST /"))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the API got %q, want %q", got, want)
	}
}

func TestTheDocumentedCompositionRuns(t *testing.T) {
	t.Parallel()
	g, dir := Start(t, waitBriefly), t.TempDir()
	shop := NewAPI(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"total":120.1}`) })
	g.Import("shop", `"rawSpec":{"openapi":"3.0.3","info":{"title":"Shop","version":"1"},"servers":[{"url":"`+shop.URL+`"}],"paths":{"/orders/{id}":{"get":{
		"operationId":"getOrder","parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],"responses":{"200":{"description":"The order"}}}}}}`)
	files := mcp.NewServer(&mcp.Implementation{Name: "files", Version: "1"}, nil)
	type file struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	}
	mcp.AddTool(files, &mcp.Tool{Name: "write_file"}, func(_ context.Context, _ *mcp.CallToolRequest, f file) (*mcp.CallToolResult, file, error) {
		return nil, f, os.WriteFile(filepath.Join(dir, f.Path), []byte(f.Content), 0o600)
	})
	g.Add("files", forTeam(g, Remote(t, Streamable(files, mcp.StreamableHTTPOptions{})), true))
	_, example, _ := strings.Cut(string(Must(os.ReadFile("../docs/compositions.md"))), "```json\n")
	example, _, _ = strings.Cut(example, "```")
	path, agent := publishComposition(g.User, example), g.WithScopes(tools.ScopeMCP)

	agent.Call("workflow__flag-order", `{"order":7,"limit":100}`).Want(200, "again with the same arguments")
	run := awaitRun(t, g.User, path, api.CompositionStatusWAITING)
	agent.Call("workflow__flag-order", `{"limit":100,"order":7}`).Want(200, run.ID, run.Approvals[0].URL)
	if written, _ := os.ReadDir(dir); len(written) > 0 {
		t.Fatal("the file was written before its approval")
	}
	decideRun(g.User, run, "approve")
	awaitRun(t, g.User, path, api.CompositionStatusSUCCEEDED)
	agent.Call("workflow__flag-order", `{"order":7,"limit":100}`).Want(200, `"structuredContent":{"total":120.1,"flagged":true}`)
	if note := string(Must(os.ReadFile(filepath.Join(dir, "order-7.txt")))); note != "Over the limit by 20.1" {
		t.Errorf("the note is %q", note)
	}
	wantRequests(t, shop, "GET /orders/7")
	runComposition(g.User, path, `{"order":8,"limit":200}`).Want(200)
	if output := string(awaitRun(t, g.User, path, api.CompositionStatusSUCCEEDED).Output); output != `{"total":120.1,"flagged":false}` {
		t.Errorf("the output is %s", output)
	}
}

// restartFor keeps a user's next request off a connection that the old gateway has closed.
func restartFor(g *Gateway, u *User) {
	g.Restart()
	u.HTTP().CloseIdleConnections()
}

func TestAPausedRunOutlivesRestartsAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	g := Start(t, waitBriefly)
	seen, agent := ledger(g, t, ""), g.WithScopes(tools.ScopeMCP)
	publishComposition(g.User, twoWrites)
	path := publishComposition(g.User, graphOf("outer", "first>inner", callNode("first", "ledger__free", "{}"), callNode("inner", "workflow__two", `{},"forEach":"[1, 2]","parallel":2`)))
	bothWait := func() (run api.CompositionRun) {
		Eventually(t, "both items wait", func() bool {
			run = awaitRun(t, g.User, path, api.CompositionStatusWAITING)
			return len(run.Approvals) == 2
		})
		return run
	}
	agent.Call("workflow__outer", "{}").Want(200, "again")
	run := bothWait()
	restartFor(g, agent)
	for _, reply := range AtOnce(50, func() Reply { return agent.Call("workflow__outer", "{}") }) {
		reply.Want(200, run.ID, run.Approvals[1].URL)
	}
	wantRequests(t, seen, "free free free")
	decideRun(g.User, run, "approve")
	awaitRun(t, g.User, path, api.CompositionStatusSUCCEEDED)
	restartFor(g, agent)
	agent.Call("workflow__outer", "{}").Want(200, `{"inner":[{"b":{"ok":true}},{"b":{"ok":true}}]}`)
	wantRequests(t, seen, "guarded guarded")

	restartFor(g, agent)
	agent.Call("workflow__outer", "{}").Want(200, "again").Lacks(run.ID)
	run = bothWait()
	g.Do("POST", path+"/runs/"+run.ID+"/cancel", "").Want(200)
	awaitRun(t, g.User, path, api.CompositionStatusCANCELLED)
	g.Do("GET", "/api/approvals", "").Want(200).Lacks(`"pending"`)
	wantRequests(t, seen, "free free free")
}

func TestAPausedRunEndsWithoutItsWrite(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(g *Gateway, keyID string, run api.CompositionRun){
		"node b: ": func(g *Gateway, _ string, run api.CompositionRun) { decideRun(g.User, run, "deny") },
		"revoked": func(g *Gateway, keyID string, run api.CompositionRun) {
			g.Do("DELETE", "/api/keys/"+keyID, "").Want(200)
			g.Do("POST", "/api/approvals/"+run.Approvals[0].ID, `{"decision":"approve"}`)
		},
		"node b: its approval was withdrawn": func(g *Gateway, _ string, run api.CompositionRun) {
			g.Do("DELETE", "/api/approvals/"+run.Approvals[0].ID, "").Want(200)
		},
		"24 hours": func(g *Gateway, _ string, _ api.CompositionRun) {
			g.Stop()
			g.Pass(25 * time.Hour)
			g.Restart()
		},
	} {
		t.Run(want, func(t *testing.T) {
			g := Start(t)
			seen, path, starter := ledger(g, t, ""), publishComposition(g.User, twoWrites), g.WithScopes(tools.ScopeManage)
			run := Data[api.CompositionRun](runComposition(starter, path, "{}").Want(200, `"status":"WAITING"`))
			end(g, Must(g.Store.Key(t.Context(), store.HashOf(starter.Key))).ID, run)
			if failed := awaitRun(t, g.User, path, api.CompositionStatusFAILED); !strings.Contains(failed.Error, want) {
				t.Errorf("the error is %s", failed.Error)
			}
			g.Do("GET", "/api/approvals", "").Want(200).Lacks(`"pending"`)
			wantRequests(t, seen, "free")
		})
	}
}

func TestAPausedRunAsksAgainIfItsApprovalLapses(t *testing.T) {
	t.Parallel()
	g := Start(t)
	seen, path := ledger(g, t, ""), publishComposition(g.User, twoWrites)
	first := Data[api.CompositionRun](runComposition(g.WithScopes(tools.ScopeManage), path, "{}").Want(200)).Approvals[0].ID
	g.Do("PUT", "/api/openapi/integrations/"+pendingApproval(t, g.User).SourceID, `{"baseUrl":"`+seen.URL+`/v2"}`).Want(200)
	g.Restart()
	if second := pendingApproval(t, g.User).ID; second == first {
		t.Error("the approval did not lapse")
	} else {
		decideApproval(g.User, second, "approve").Want(200)
	}
	awaitRun(t, g.User, path, api.CompositionStatusSUCCEEDED)
	wantRequests(t, seen, "free v2/guarded")
}

func TestANewAccessTokenRevokesTheOldOnesRuns(t *testing.T) {
	t.Parallel()
	token := "first_example_token"
	g := Start(t, waitBriefly, func(c *server.Config) { c.AccessToken = token })
	seen, path := ledger(g, t, ""), publishComposition(g.User, twoWrites)
	call := func() Reply {
		return g.Anonymous().Do("POST", "/api/mcp/messages", Request("tools/call", `{"name":"workflow__two"}`), "Authorization", "Bearer "+token).Want(200, "again")
	}
	call()
	old := awaitRun(t, g.User, path, api.CompositionStatusWAITING)
	g.Restart()
	call().Want(200, old.ID)

	token = "second_example_token"
	g.Restart()
	wantText(t, awaitRun(t, g.User, path, api.CompositionStatusFAILED).Error, "revoked")
	call().Lacks(old.ID)
	awaitRun(t, g.User, path, api.CompositionStatusWAITING)
	wantRequests(t, seen, "free free")
}

func TestWebhookHearsOfAFailedCompositionOnce(t *testing.T) {
	t.Parallel()
	g, bodies := startWithWebhook(t)
	publishComposition(g.User, graphOf("inner", "", exprNode("out", "OUTPUT", "1 / input.by")))
	path := publishComposition(g.User, graphOf("outer", "", callNode("divide", "workflow__inner", `"${input}"`)))
	runComposition(g.User, path, `{"by":1}`).Want(200).Lacks("FAILED")
	failed := runComposition(g.User, path, `{"by":0}`).Want(200, "division by zero").At("data.id")
	body := Receive(t, bodies)
	wantText(t, body, `"run.failed"`, failed, "workflow__outer", "divide")
	if g.Stop(); len(bodies) > 0 || strings.Contains(body, "division") {
		t.Errorf("it heard %s and %d more", body, len(bodies))
	}
	g.Restart()
	g.Do("GET", "/api/logs?via=composition", "").Want(200, `"tool":"inner"`).Lacks(`"tool":"outer"`)
}

func TestRunsGoWithTheirMemberAndOrganization(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	ledger(g, t, `"organizationId":"`+g.Member.OrganizationID+`",`)
	member, path := g.NewUser(store.RoleMember), publishComposition(g.User, twoWrites, "X-Organization-Id", g.Member.OrganizationID)
	runComposition(member, path, "{}").Want(200, "WAITING")
	g.Do("DELETE", organizationPath(g.User)+"/members/"+member.Member.UserID, "").Want(200)
	g.Restart()
	if open := Must(g.Store.OpenCompositionRuns(t.Context())); len(open) > 0 {
		t.Errorf("the runs %v are left", open)
	}

	stranger, simple := g.NewStranger(), graphOf("one", "", exprNode("out", "OUTPUT", "1"))
	runComposition(stranger, publishComposition(stranger, simple), "{}").Want(200)
	theirs := draftComposition(stranger, simple, "X-Organization-Id", stranger.Member.OrganizationID)
	stranger.Do("DELETE", organizationPath(stranger), "").Want(409, "compositions")
	stranger.Do("DELETE", theirs, "").Want(200)
	stranger.Do("DELETE", organizationPath(stranger), "").Want(200)
}
