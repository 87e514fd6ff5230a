package server_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
	"github.com/toolyard-mcp/toolyard/tools/host/link"
)

func shellIn(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestTaskPages(t *testing.T) {
	t.Parallel()
	g := Start(t)
	browser := g.Browser()
	form := browser.Open(g.URL + "/tasks").Shows("No tasks yet").Follow("New task")
	form.Press("File", "title", "<i>Kept</i>", "estimate", "0").Want(400, "&lt;i&gt;Kept", `aria-invalid="true" autocomplete="off" autofocus`)
	page := form.Press("File", "title", "<i>Fix</i> it", "labels", "a, b,", "priority", "high").Shows("&lt;i&gt;Fix", "Backlog", "a, b", "High")
	ref := `{"idOrSlug":"i-fix-i-it"}`

	// The form cannot show a time of day or a comma in a label, and must not lose them.
	g.Use("tasks_update", `{"id":"i-fix-i-it","dueDate":"2027-03-01T09:30:00Z","labels":["a, b"],"description":"Gone soon"}`)
	page.Follow("Edit").Press("Save", "title", " ").Want(400, "must not be blank")
	page.Follow("Edit").Press("Save", "description", "", "estimate", "3").Shows("The task is saved")
	g.Use("tasks_get", ref).Want(200, "T09:30", `["a, b"]`, `"description":null`, `"estimate":3`)

	list := browser.Open(g.URL + "/tasks?priority=high").Press("In Progress").Shows("Moved to In Progress").Press("Assign to me")
	if list.URL.RawQuery != "priority=high" || g.Use("tasks_list", `{"assigneeMe":true}`).At("result.0.statusName") != "In Progress" {
		t.Errorf("the task was not moved and assigned, or the filter was lost: %s", list.URL)
	}
	g.NewStranger().Browser().Open(page.URL.String()).Want(404)
	page.Press("Delete").Shows("No tasks yet")
	if created := countInLog(g.User, "tasks_create"); created != 2 {
		t.Errorf("the log has %d calls, not the refused and the good one", created)
	}

	for range 52 {
		g.Use("tasks_create", `{"title":"Many"}`)
	}
	last := browser.Open(g.URL + "/tasks").Follow("All in Backlog").Follow("Next")
	if rows := strings.Count(last.Body, `<li id="task-`); rows != 2 {
		t.Errorf("the second page has %d tasks", rows)
	}
}

func TestARefreshIsLoggedOnlyIfItReadsSomethingNew(t *testing.T) {
	t.Parallel()
	g := Start(t)
	browser := g.Browser()
	for _, step := range []struct {
		query, refresh string
		want           int
	}{{"", "1", 1}, {"", "1", 1}, {"", "", 2}, {"?q=other", "1", 3}} {
		browser.Send("GET", g.URL+"/automations"+step.query, "", "X-Refresh", step.refresh).Shows()
		if got := countInLog(g.User, "automations_list"); got != step.want {
			t.Fatalf("after %+v the log has %d reads", step, got)
		}
	}
}

func TestHostPages(t *testing.T) {
	t.Parallel()
	g := Start(t)
	owner := g.NewUser(store.RoleMember)
	browser := owner.Browser()
	form := browser.Open(g.URL+"/hosts").Shows("toolyard serve --host", "toolyard host --server "+g.URL).Follow("Add a host")
	form.Press("Add", "name", strings.Repeat("x", 101)).Want(400, "aria-invalid")
	enrolled := form.Press("Add", "name", "laptop").Shows("TOOLYARD_KEY=tyh_")
	enrolled.Reload().Shows("laptop").Lacks("tyh_")
	_, credential, _ := strings.Cut(enrolled.Body, "TOOLYARD_KEY=")
	credential, _, _ = strings.Cut(credential, " ")
	useCredential := func(status int) {
		g.Anonymous().Do("GET", "/api/tools", "", "Authorization", "Bearer "+credential).Want(status)
	}
	useCredential(403)
	page := browser.Open(g.URL+"/hosts").Shows("Offline", "Only you").Follow("laptop")
	page.Lacks(credential)
	g.Browser().Open(page.URL.String()).Want(404)
	page.Press("Rename", "name", "desk").Press("Share").Shows("desk", "Everyone in")

	g.NewUser(store.RoleMember).Browser().Open(page.URL.String()).Shows("desk").Lacks("Rename", "Remove", "Stop sharing")
	admins := g.Browser().Open(page.URL.String()).Shows("Remove")
	admins.Lacks("Rename")
	admins.Press("Stop sharing").Shows("Add a host first")
	page.Press("Remove").Shows("The host is removed")
	useCredential(401)
	owner.Do("GET", "/api/logs?via=console&action=change", "").Want(200, "enrollHost", "updateHost", "removeHost")
}

func TestASilentOrOfflineHostHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	g := Start(t)
	good := g.NewHost("good")
	g.Use("workspaces_create", `{"name":"Reachable"}`)
	g.Do("POST", "/api/hosts", `{"name":"away"}`).Want(201)
	silent := g.Do("POST", "/api/hosts", `{"name":"silent"}`)
	header := http.Header{"Authorization": {"Bearer " + silent.At("data.credential")}}
	conn, _, err := websocket.Dial(t.Context(), g.URL+link.Path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial sees to it.
	Check(t, err)
	defer func() { _ = conn.CloseNow() }()
	go func() {
		_, _ = io.Copy(io.Discard, websocket.NetConn(context.Background(), conn, websocket.MessageBinary))
	}()
	Eventually(t, "it is online", func() bool { return strings.Count(g.Use("hosts_list", "{}").Body, `"online":true`) == 2 })

	browser := g.Browser()
	Eventually(t, "the others are shown beside it", func() bool {
		body := browser.Open(g.URL + "/workspaces").Shows("Waiting for <bdi>silent").Body
		return strings.Contains(body, "Reachable") && strings.Contains(body, "away is offline")
	})
	browser.Send("GET", g.URL+"/workspaces?host="+good.ID, "", "X-Refresh", "1").Shows("Reachable").Lacks("silent")
	for _, path := range []string{"/workspaces/new?host=ID", "/automations/new?host=ID", "/workspaces/ID/x/changes", "/terminals/ID/x/y"} {
		browser.Open(g.URL + strings.Replace(path, "ID", silent.At("data.id"), 1)).Shows("Waiting for <bdi>silent")
	}

	form := browser.Open(g.URL + "/workspaces/new?wait=1&host=" + good.ID)
	Check(t, good.Disconnect())
	good.Await(false)
	form.Press("Make", "name", "Typed before it went").Want(503, "good is offline", `value="Typed before it went"`)
}

func TestWorkspacePages(t *testing.T) {
	t.Parallel()
	g := Start(t)
	h := g.NewHost("builder")
	newProject(t, h.Dir)
	root, browser := g.Use("projects_list", "{}").At("result.0.repoPath"), g.Browser()
	shellIn(t, root, `seq 20 > count; echo same > 'old name'; mkdir .toolyard; echo 'test -e "$TOOLYARD_ROOT_PATH/mended" || { echo "<broken>"; exit 3; }' > .toolyard/setup.sh
		git add .; git commit -qm second`)
	browser.Open(g.URL + "/hosts/" + h.ID + "?wait=1").Shows(root)
	form := browser.Open(g.URL + "/workspaces/new?wait=1")
	form.Press("Make", "name", "Kept", "branch", "a..b").Want(400, `value="Kept"`, `value="a..b"`, "aria-invalid", "<details open>")
	address := form.Press("Make", "name", "Change things").Shows("The workspace is made").URL.String()
	shows := func(text string, shown bool) (page Page) {
		Eventually(t, "the page changes as to "+text, func() bool {
			page = browser.Open(address + "?wait=1")
			return strings.Contains(page.Main(), text) == shown
		})
		return page
	}
	failed := shows("&lt;broken&gt;", true)
	Check(t, os.WriteFile(filepath.Join(root, "mended"), nil, 0o600))
	failed.Press("Run setup again")
	shows("Setup", false)

	folder := g.Use("workspaces_list", "{}").At("result.1.worktreePath")
	shellIn(t, folder, `git mv 'old name' 'new name'; git commit -qm '<Rename>'; sed -i.bak 's/^10$/-- ten/' count; rm count.bak
		printf '<script>\ndiff --git a/count b/count' > 'a "b"	c'; printf '\0' > blob`)
	changes := browser.Open(address+"/changes?wait=1").Shows("4 files changed", "&lt;Rename&gt;", "old name →", "Binary files", "No newline at end",
		`<tr class="removed"><td>10</td><td></td><td>10</td>`, `<tr class="added"><td></td><td>10</td><td>-- ten</td>`, `<tr class="same"><td>11</td><td>11</td>`,
		`<td>1</td><td>&lt;script&gt;</td>`, `<td>2</td><td>diff --git a/count b/count</td>`)
	changes.Lacks("too large")
	shellIn(t, folder, "seq 9000 > big")
	alone := browser.Open(address + "/changes?wait=1").Shows("too large")
	alone.Lacks("-- ten")
	browser.Open(address+"/changes?wait=1&path=count").Shows("-- ten").Lacks("too large", "blob")

	settings := browser.Open(address + "/settings?wait=1")
	settings.Press("Rename", "name", "Renamed").Shows("The workspace is renamed")
	refused := settings.Press("Delete the workspace")
	refused.Want(409, "Renamed", "would destroy", "count")
	refused.Press("Delete by force").Want(409)
	Must(os.Stat(folder))
	refused.Press("Delete by force", "force", "yes").Shows("The workspace is deleted")
	if _, err := os.Stat(folder); err == nil {
		t.Error("the folder is still there")
	}
}

func TestAutomationPages(t *testing.T) {
	n := newNightly(t)
	browser := n.Browser()
	form := browser.Open(n.URL + "/automations/new?wait=1")
	given := []string{"name", "Nightly", "prompt", "say <done>", "agent", hosttest.Claude}
	form.Press("Schedule", append(given, "repeat", "rule", "rrule", "FREQ=SECONDLY")...).Want(400, "at most once a minute", "say &lt;done&gt;", "aria-invalid")
	form.Press("Schedule", append(given, "timezone", "Mars/Olympus")...).Want(400, "IANA")
	page := form.Press("Schedule", append(given, "repeat", "weekly", "weekday", "FR", "time", "17:30", "timezone", "Asia/Tokyo")...)
	page.Shows("Weekly on Friday at 5:30 PM", "17:30 JST")
	browser.Open(page.URL.String() + "?wait=1").Shows("A new worktree of " + n.Use("projects_list", "{}").At("result.0.name"))
	id := filepath.Base(page.URL.Path)
	ref := `{"id":"` + id + `"}`

	page.Press("Pause").Shows("None while it is paused").Press("Run now").Shows("A run has been started")
	run := n.await(id, "succeeded").At("result.0.id")
	browser.Open(page.URL.String()+"/runs/"+run).Shows("Succeeded", "&lt;done&gt;")
	colleague := n.NewUser(store.RoleAdmin).Browser()
	colleague.Open(page.URL.String()).Shows("Only its owner sees them").Lacks("Run now", "Delete")
	colleague.Open(page.URL.String() + "/runs/" + run).Want(404)

	// With the host away, an edit keeps what the form cannot list or show.
	n.Use("automations_update", `{"id":"`+id+`","maxDurationSeconds":90}`)
	Check(t, n.host.Disconnect())
	n.host.Await(false)
	browser.Open(page.URL.String()+"/edit?wait=1").Shows("builder is offline").Press("Save", "time", "06:05", "prompt", "say more").Shows("Weekly on Friday at 6:05 AM", "say more")
	n.Use("automations_get", ref).Want(200, n.project, n.host.ID, `"maxDurationSeconds":90`, `"agent":"`+hosttest.Claude+`"`)
	page.Press("Run now").Want(503, "offline").Lacks("automations_logs")
	page.Press("Delete").Shows("No automations yet")
}
