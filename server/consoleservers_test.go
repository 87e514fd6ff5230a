package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// consoleChanges returns what the pages have logged, oldest first.
func consoleChanges(u *User) string {
	var changes []string
	for _, row := range slices.Backward(Data[[]api.LogEntry](u.Do("GET", "/api/logs?via=console", "").Want(200))) {
		changes = append(changes, row.Operation+strings.TrimPrefix(row.Action, "change")+" "+row.Outcome)
	}
	return strings.Join(changes, ", ")
}

func ownServers(u *User) []api.Server {
	return Data[[]api.Server](u.Do("GET", "/api/mcp/servers", "").Want(200))
}

func TestServerFormKeepsWhatWasTypedAndAddsNothingThatFails(t *testing.T) {
	t.Parallel()
	g := Start(t)
	form := g.Browser().Open(g.URL + "/servers/new/command")
	form.Press("Add and", "name", "x", "command", "some-program").Want(400, `value="some-program"`, "aria-invalid")
	form.Press("Add and", "name", "broken", "command", "some-program", "env", "A=1\nhush").Want(400, "needs NAME=VALUE on line 2")
	form.Press("Add and", "name", "broken", "command", "some-program", "callTimeout", "0").Want(400, "<details open", "aria-invalid")
	form.Press("Add and", "name", "broken", "command", `sh -c 'echo "<b>no token</b>" >&2; sleep 0.1'`).Want(400, "&lt;b&gt;no token", "Nothing was added", `value="broken"`)
	if left := ownServers(g.User); len(left) > 0 {
		t.Errorf("a failed form left %+v", left)
	}
	wantText(t, consoleChanges(g.User), "createServer ok, connectServer failed, deleteServer ok")
}

func TestServerSettingsKeepSecretsUnseenAndReconnect(t *testing.T) {
	t.Parallel()
	g := Start(t)
	remote := Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != "a: hush" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		Script{}.ServeHTTP(w, r)
	}))
	page := g.Browser().Open(g.URL+"/servers/new/url").Press("Add and", "name", "up", "endpointUrl", *remote.EndpointURL, "headers", "X-Token: a: hush\r\n").Shows("up is added", "Connected")
	settings := page.Follow("Settings")
	settings.Lacks("hush")
	settings.Press("Save and", "name", "Renamed").Shows("<h1>Renamed", "connected again")
	g.Call("up__mirror", "{}").Want(200)

	page.Follow("Tools").Press("Hold its calls").Shows("Calls of mirror now wait").Press("Stop holding")
	if overrides := ownServers(g.User)[0].ApprovalOverrides; overrides != nil {
		t.Errorf("an override that says what the level does was kept: %v", *overrides)
	}
	settings.Press("Save the rules", "approval", "all").Shows("Saved")
	g.Call("up__mirror", "{}").Want(403)
	settings.Press("Remove").Shows("Renamed is removed", "No servers yet")
}

func TestMembersSeeNoActionOnTheTeamsSources(t *testing.T) {
	t.Parallel()
	g := Start(t)
	team := g.Add("team", forTeam(g, Remote(t, Script{}), true))
	rest := g.Import("api", `"organizationId":"`+g.Member.OrganizationID+`","baseUrl":"`+NewAPI(t, nil).URL+`/hush","endpoints":[{"operationId":"text","method":"GET","path":"/"}]`)
	member, stranger := g.NewUser(store.RoleMember).Browser(), g.NewStranger().Browser()
	for _, path := range []string{"/servers/" + team.ID, "/apis/" + rest.ID} {
		member.Open(g.URL+path).Shows().Lacks(path+"/settings", ">Disconnect", "Turn off", "hush")
		member.Open(g.URL + path + "/settings").Want(403)
		stranger.Open(g.URL + path).Want(404)
		member.Open(g.URL + "/account").Submit(path + "/delete").Want(403)
		stranger.Open(g.URL + "/account").Submit(path + "/delete").Want(404)
	}
	member.Open(g.URL+"/servers/new").Shows().Lacks("/servers/new/command", "Everyone in")
	member.Open(g.URL+"/servers/new/command").Press("Add and", "name", "shell", "command", "some-program").Want(403, "only an operator")
	g.Call("team__mirror", "{}").Want(200)
	g.Call("api__text", "{}").Want(200)
}

func TestPastedConfigurationReadsNothingOfTheGatewaysMachine(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	member, address := g.NewUser(store.RoleMember), *Remote(t, Script{}).EndpointURL
	form := member.Browser().Open(g.URL + "/servers/new/paste")
	text := fmt.Sprintf(`{"mcpServers": {
		"good": {"url": %q, "headers": {"X-Path": "${PATH:-none}"}}, // with a comment
		"variable": {"url": %[1]q, "headers": {"X-Path": "${PATH}"}},
		"home": {"url": %[1]q, "headers": {"X-Path": "${userHome}"}},
		"codex": {"url": %[1]q, "bearer_token_env_var": "PATH"},
		"file": {"command": "some-program", "envFile": %q},
		"program": {"command": "some-program"},
		"loop": {"url": %q}}}`, address, g.Dir+"/secret.key", g.URL+"/mcp")
	form.Press("Add and", "configuration", text).
		Shows("3 tools", "${PATH} has no value here", "${userHome} has no value", ">PATH has no value", "envFile is not read", "only an operator", "points at Toolyard itself", "with a comment")
	wantText(t, member.Do("GET", "/api/mcp/servers/export", "").Body, `"X-Path":"none"`)
	form.Press("Add and", "configuration", fmt.Sprintf(`"again": {"url": %q, "headers": {"X-Path": "none"}}`, address)).Shows("the same as good")
	form.Press("Add and", "configuration", `{"mcpServers": [`).Want(400, "aria-invalid", "not valid JSON")
	form.Press("Add and", "configuration", strings.Repeat("x", 65<<10)).Want(400, "limit of 64 KiB")
	if added := ownServers(member); len(added) != 1 {
		t.Errorf("added %+v", added)
	}
}

func TestUpdateIsReviewedAsADiff(t *testing.T) {
	t.Parallel()
	g := Start(t)
	up := addChangeable(t, g, nil, described("read", "Reads a file."))
	up.offer(described("read", "Reads a <b>\u202esecret file."), ToolJSON("extra"))
	g.NewUser(store.RoleMember).Browser().Open(g.URL+"/servers/"+up.ID).Follow("Review").Shows("must apply it").Lacks("Apply", " waiting")

	review := g.Browser().Open(g.URL).Shows("Its tools have changed", `1<span class="unseen"> waiting`).Follow("Review")
	review.Shows(`Reads a <mark>&lt;b&gt;\u202esecret </mark>file.`)
	rest := review.Press("Apply only this", "tool", "extra").Shows("Applied 1 change. These still wait")
	review.Press("Apply 2").Want(409, "no longer waits")
	wantWaiting(t, g.User, "read description_changed")
	rest.Press("Apply 1").Shows("Applied").Lacks("Waits", " waiting")
	wantText(t, consoleChanges(g.User), "apply_update ok, apply_update ok")
}
