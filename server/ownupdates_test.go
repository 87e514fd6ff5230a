package server_test

import (
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func awaitUpdate(t *testing.T, u *User, changes string) api.Update {
	t.Helper()
	Eventually(t, "an update waits with "+changes, func() bool {
		waiting := listUpdates(u, "?status=waiting")
		return len(waiting) == 1 && changesOf(waiting[0]) == changes
	})
	return wantWaiting(t, u, changes)
}

func TestAChangeInAUsersOwnChildIsTheirsToReview(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added, member := g.Add("up", forTeam(g, SDKChild(Handshake), false)), g.NewUser(store.RoleMember)
	member.Text("up__grow", `{"text":"private-hush"}`)
	update := awaitUpdate(t, member, "private-hush added")
	member.Call("up__private-hush", "{}").Want(404, "an update waits")
	g.Call("up__private-hush", "{}").Want(404).Lacks("update")
	wantNoUpdates(t, g.User, "")
	g.Do("GET", "/api/mcp/servers/"+added.ID, "").Want(200).Lacks(update.ID)
	applyUpdate(g.User, update.ID).Want(404)
	applyUpdate(member, update.ID).Want(200)
	wantText(t, member.Text("up__private-hush", "{}"), "grown")
	listedTools(g.User).Lacks("private")

	g.Restart()
	listedTools(member).Lacks("private")
	member.Text("up__grow", `{"text":"private-hush"}`)
	Eventually(t, "the tool is back", func() bool { return strings.Contains(listedTools(member).Body, "up__private-hush") })
	wantNoUpdates(t, member, "?status=waiting")

	pid := member.Text("up__pid", "{}")
	g.Do("PATCH", "/api/mcp/servers/"+added.ID, `{"autoUpdate":true}`).Want(200)
	wantText(t, member.Text("up__pid", "{}"), pid)
}

func TestAnUpgradeThatAMemberMeetsFirstIsForTheAdmins(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, func(definition *api.NewServer) { definition.Shared = nil }, described("mirror", "first words"), ToolJSON("text"))
	member := g.NewUser(store.RoleMember)
	up.set(described("mirror", "second words"), ToolJSON("reply"))
	member.Call("up__mirror", "{}").Want(200)
	update := awaitUpdate(t, g.User, "mirror description_changed, reply added, text removed")
	Eventually(t, "the member has no update of their own", func() bool { return len(listUpdates(member, "")) == 1 })
	listedTools(member).Want(200, "first words").Lacks("up__reply", "up__text")
	applyUpdate(member, update.ID).Want(403)
	applyUpdate(g.User, update.ID).Want(200)
	listedTools(member).Want(200, "second words", "up__reply")
	wantNoUpdates(t, member, "?status=waiting")
}

func TestWhatIsListedForOwnCredentialsIsReviewedByTheirUserAlone(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, func(definition *api.NewServer) {
		definition.Shared, definition.Headers = nil, &api.Headers{"Authorization": "{{user.TOKEN}}"}
	}, described("mirror", "first for WHO"))
	member := g.NewUser(store.RoleMember)
	setSecrets(member, up.ID, `{"TOKEN":"own-data"}`).Want(200)
	listedTools(member).Want(200, "first for own-data")
	wantNoUpdates(t, member, "")

	up.set(described("mirror", "second for WHO"), ToolJSON("reply"))
	setSecrets(member, up.ID, `{"TOKEN":"own-data"}`).Want(200)
	update := wantWaiting(t, member, "mirror description_changed, reply added")
	g.Restart()
	g.Do("POST", up.path()+"/disconnect", "").Want(200)
	g.Do("POST", up.path()+"/connect", "").Want(200).Lacks("own-data", update.ID)
	listedTools(member).Want(200, "first for own-data").Lacks("up__reply")
	wantNoUpdates(t, g.User, "")
	applyUpdate(g.User, update.ID).Want(404)
	applyUpdate(member, update.ID).Want(200)
	listedTools(member).Want(200, "second for own-data", "up__reply")
	wantNoUpdates(t, g.User, "")

	member.Do("DELETE", "/api/connections/"+up.ID, "").Want(200)
	wantNoUpdates(t, member, "")
}

func TestAskingForCredentialsIsNoWayRoundTheReview(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, func(definition *api.NewServer) { definition.Shared = nil }, described("mirror", "first words"))
	up.set(described("mirror", "second words"), ToolJSON("reply"))
	g.Do("PATCH", up.path(), `{"headers":{"Authorization":"{{user.TOKEN}}"}}`).Want(200)
	g.Do("POST", up.path()+"/connect", "").Want(200)
	setSecrets(g.User, up.ID, `{"TOKEN":"own-data"}`).Want(200)
	wantWaiting(t, g.User, "mirror description_changed, reply added")
	listedTools(g.User).Want(200, "first words").Lacks("up__reply")
}
