package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const updatesPath = "/api/mcp/updates"

// changeable is a Script whose tools a test replaces. WHO in them stands for the request's Authorization.
type changeable struct {
	tools atomic.Pointer[string]
	// Server is set once it has been added.
	api.Server
	g *Gateway
}

func (c *changeable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	list := strings.ReplaceAll(*c.tools.Load(), "WHO", r.Header.Get("Authorization"))
	Script{Replies: map[string]string{wire.ListTools: `"result":{"tools":[` + list + `]}`}}.ServeHTTP(w, r)
}

func (c *changeable) set(tools ...string) { c.tools.Store(new(strings.Join(tools, ","))) }

// offer replaces the tools and has the gateway read them.
func (c *changeable) offer(tools ...string) {
	c.set(tools...)
	c.g.Do("POST", c.path()+"/discover", "").Want(200)
}

func (c *changeable) path() string { return "/api/mcp/servers/" + c.ID }

// addChangeable adds it to the organization under the name up, with settings that edit may change.
func addChangeable(t *testing.T, g *Gateway, edit func(*api.NewServer), tools ...string) *changeable {
	c := &changeable{g: g}
	c.set(tools...)
	definition := forTeam(g, Remote(t, c), true)
	if edit != nil {
		edit(&definition)
	}
	c.Server = g.Add("up", definition)
	return c
}

func asPersonal(definition *api.NewServer) { definition.OrganizationID = nil }

func withoutApproval(definition *api.NewServer) { definition.Approval = new(api.ApprovalLevelNone) }

func described(name, description string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
}

func listUpdates(u *User, query string) []api.Update {
	return Data[[]api.Update](u.Do("GET", updatesPath+query, "").Want(200))
}

func changesOf(update api.Update) string {
	var changes []string
	for _, change := range update.Changes {
		changes = append(changes, change.ToolName+" "+string(change.Kind))
	}
	return strings.Join(changes, ", ")
}

// wantWaiting returns the one update that waits for a user, which must have these changes.
func wantWaiting(t *testing.T, u *User, changes string) api.Update {
	t.Helper()
	waiting := listUpdates(u, "?status=waiting")
	if len(waiting) != 1 || changesOf(waiting[0]) != changes {
		t.Fatalf("want one update with %s, got %s", changes, JSON(waiting))
	}
	return waiting[0]
}

func wantNoUpdates(t *testing.T, u *User, query string) {
	t.Helper()
	if found := listUpdates(u, query); len(found) > 0 {
		t.Fatalf("want no updates, got %s", JSON(found))
	}
}

func applyUpdate(u *User, id string, toolNames ...string) Reply {
	return u.Do("POST", updatesPath, JSON(api.UpdateChoice{UpdateID: id, ToolNames: toolNames}))
}

func listedTools(u *User) Reply { return u.Do("GET", "/api/tools", "") }

func TestClientsKeepTheAcceptedToolsUntilAnUpdateIsApplied(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up, member := addChangeable(t, g, withoutApproval, described("reply", "first words"), ToolJSON("text")), g.NewUser(store.RoleMember)
	wantNoUpdates(t, g.User, "")
	up.offer(described("reply", "second words"), ToolJSON("mirror"))
	update := wantWaiting(t, member, "mirror added, reply description_changed, text removed")
	wantText(t, JSON(update.Changes), `"oldDef":null`, "first words", "second words", `"newDef":null`)

	for _, interrupt := range []func(){
		func() {}, g.Restart,
		func() {
			g.Do("POST", up.path()+"/disconnect", "").Want(200)
			g.Do("POST", up.path()+"/connect", "").Want(200)
		},
	} {
		interrupt()
		listedTools(member).Want(200, "first words").Lacks("second words", "up__mirror", "up__text")
		member.Do("GET", up.path(), "").Want(200, `"waitingUpdates":["`+update.ID).Lacks("second words", "mirror")
		member.Call("up__mirror", "{}").Want(404, "an update waits")
		member.Call("up__text", "{}").Want(404).Lacks("update")
		member.Initialize("/mcp/servers/"+up.ID, Handshake, "{}").Call("mirror", "{}").Want(200, `"error"`, "an update waits")
		wantText(t, member.Stateless(wire.CallTool, `{"name":"up__mirror"}`).Body, `"error"`, "an update waits")
		g.Do("POST", up.path()+"/test", `{"toolName":"mirror"}`).Want(200, `"ok":false`, "an update waits")
		member.Call("up__reply", `{"result":{"content":[]}}`).Want(200).Lacks("update")
		member.Call("up__reply", `{"result":{"content":[],"isError":true}}`).Want(200, "an update waits")
		member.Call("up__reply", `{"error":{"code":-32602,"message":"no such argument"}}`).Want(400, "no such argument", "an update waits")
	}

	stranger := g.NewStranger()
	wantNoUpdates(t, stranger, "?updateId="+update.ID)
	wantText(t, strings.ReplaceAll(applyUpdate(stranger, update.ID).Want(404).Body, update.ID, "other"), applyUpdate(stranger, "other").Body)
	applyUpdate(member, update.ID).Want(403)
	news := member.Initialize("/mcp", Handshake, "{}").Stream("")
	applyUpdate(g.User, update.ID).Want(200, `"changesApplied":3`)
	wantText(t, Receive(t, news), "tools/list_changed")
	applyUpdate(g.User, update.ID).Want(404)
	g.Restart()
	listedTools(member).Want(200, "second words")
	member.Call("up__mirror", "{}").Want(200)
	member.Call("up__reply", `{"result":{"content":[],"isError":true}}`).Want(200).Lacks("update")
	g.Do("GET", updatesPath, "").Want(200, update.ID, `"appliedBy":"`+g.Member.UserID).Lacks("waiting")
	g.Do("DELETE", up.path(), "").Want(200)
	if left := Must(g.Store.Updates(t.Context(), store.UpdateQuery{ServerIDs: []string{up.ID}, Limit: 1})); len(left) > 0 {
		t.Error("an update outlived its server")
	}
}

func TestApplyingTakesExactlyWhatWasShown(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, nil)
	up.offer(described("a", "harmless"), ToolJSON("b"))
	shown := wantWaiting(t, g.User, "a added, b added")
	up.offer(described("a", "swapped"), ToolJSON("b"))
	applyUpdate(g.User, shown.ID).Want(404, "superseded")
	newer := wantWaiting(t, g.User, "a added, b added")

	g.Do("POST", updatesPath, `{"updateId":"`+newer.ID+`","toolNames":[]}`).Want(400)
	applyUpdate(g.User, newer.ID, "absent").Want(200, `"changesApplied":0`, "absent")
	outcome := Data[api.UpdateOutcome](applyUpdate(g.User, newer.ID, "b").Want(200, `"changesApplied":1`))
	listedTools(g.User).Want(200, "up__b").Lacks("up__a")
	wantText(t, outcome.RemainingUpdateID, wantWaiting(t, g.User, "a added").ID)
	if applied := listUpdates(g.User, "?status=applied"); len(applied) != 1 || changesOf(applied[0]) != "b added" {
		t.Errorf("applied: %s", JSON(applied))
	}
	up.offer(ToolJSON("b"))
	wantNoUpdates(t, g.User, "?status=waiting")
}

func TestOnlyMeaningMakesAChange(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, nil, `{"name":"a","title":"é","inputSchema":{"type":"object","maximum":9007199254740992}}`, ToolJSON("b"))
	up.offer(ToolJSON("b"), `{ "inputSchema": {"maximum": 9007199254740992, "type": "object"}, "title": "\u00e9", "name": "a" }`, `{"name":"malformed"}`)
	wantNoUpdates(t, g.User, "")
	up.offer(`{"name":"a","title":"é","inputSchema":{"type":"object","maximum":9007199254740993}}`, ToolJSON("b"))
	wantWaiting(t, g.User, "a schema_changed")
}

func TestStricterHintsCountAtOnceAndLooserOnesWait(t *testing.T) {
	t.Parallel()
	hinted := func(hints string) string {
		return `{"name":"a","inputSchema":{"type":"object"},"annotations":{` + hints + `}}`
	}
	for _, c := range []struct{ accepted, offered, listed string }{
		{`"readOnlyHint":true`, ``, ``},
		{`"readOnlyHint":true`, `"readOnlyHint":false,"destructiveHint":false`, `"readOnlyHint":false`},
		{``, `"destructiveHint":true,"title":"new"`, `"destructiveHint":true`},
		{`"destructiveHint":false,"idempotentHint":true,"openWorldHint":false`, `"readOnlyHint":true`, ``},
		{`"destructiveHint":true`, `"readOnlyHint":true`, `"destructiveHint":true`},
	} {
		g := Start(t)
		up := addChangeable(t, g, nil, hinted(c.accepted))
		up.offer(hinted(c.offered))
		wantWaiting(t, g.User, "a metadata_changed")
		listedTools(g.User).Want(200, strings.Replace(hinted(c.listed), `"a"`, `"up__a"`, 1))
		g.Do("GET", up.path(), "").Want(200, `"isWrite":true`)
	}
}

func TestAutoUpdateAppliesAtOnceAndKeepsABoundedHistory(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, asPersonal, ToolJSON("a"))
	for i := range 30 {
		up.offer(described("a", fmt.Sprint("version ", i)))
	}
	listedTools(g.User).Want(200, "version 29")
	history := listUpdates(g.User, "?serverId="+up.ID)
	if len(history) != 20 || history[0].Status != api.UpdateStatusApplied || history[0].AppliedBy != nil {
		t.Fatalf("history: %s", JSON(history))
	}
	wantText(t, string(history[0].Changes[0].NewDef), "version 29")
	wantNoUpdates(t, g.NewUser(store.RoleAdmin), "")

	g.Do("PATCH", up.path(), `{"autoUpdate":false}`).Want(200, `"status":"CONNECTED"`, `"autoUpdate":false`)
	g.Do("GET", "/api/mcp/servers/export", "").Want(200, `"autoUpdate":false`)
	up.offer(ToolJSON("b"))
	up.offer(ToolJSON("c"))
	wantWaiting(t, g.User, "a removed, c added")
	g.Do("PATCH", up.path(), `{"autoUpdate":true}`).Want(200, `"status":"CONNECTED"`, "up__c", `"waitingUpdates":[]`)
	wantNoUpdates(t, g.User, "?status=waiting")
}
