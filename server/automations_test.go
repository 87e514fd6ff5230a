package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
)

// nightly is a gateway with a host that has the scripted agent and a project.
type nightly struct {
	*Gateway
	t       *testing.T
	host    *Host
	project string
}

func newNightly(t *testing.T) nightly {
	t.Parallel()
	g := Start(t)
	h := g.NewHost("builder")
	hosttest.Install(t, h.Dir)
	return nightly{g, t, h, newProject(t, h.Dir)}
}

// definition returns the arguments for an hourly automation whose first slot is half an hour away.
func (n nightly) definition(prompt, more string) string {
	return fmt.Sprintf(`{"name":"Hourly job","agent":%q,"prompt":%q,"rrule":"FREQ=HOURLY","timezone":"UTC","dtstart":%q,"v2ProjectId":%q%s}`,
		hosttest.Claude, prompt, n.Store.Now().Add(30*time.Minute).Format(time.RFC3339), n.project, more)
}

func (n nightly) create(prompt, more string) (id, ref string) {
	id = n.Use("automations_create", n.definition(prompt, more)).At("id")
	return id, `{"id":"` + id + `"}`
}

// await waits until an automation's runs have these statuses, newest first.
func (n nightly) await(id, statuses string) (logs Reply) {
	n.t.Helper()
	var got []string
	defer func() {
		if n.t.Failed() {
			n.t.Logf("the runs are %v", got)
		}
	}()
	Eventually(n.t, "the runs are "+statuses, func() bool {
		logs, got = n.Use("automations_logs", `{"automationId":"`+id+`","limit":100}`), nil
		for _, run := range Decode[struct{ Result []struct{ Status string } }](logs).Result {
			got = append(got, run.Status)
		}
		time.Sleep(20 * time.Millisecond)
		return strings.Join(got, " ") == statuses
	})
	return logs
}

func TestEachSlotRunsOnceOrSaysWhyNot(t *testing.T) {
	n := newNightly(t)
	release := filepath.Join(t.TempDir(), "release")
	id, ref := n.create("await "+release+"\nsay All good", "")
	n.Pass(time.Hour)
	n.await(id, "dispatched")
	n.Restart()
	n.host.Await(true)
	n.Pass(time.Hour)
	n.await(id, "skipped_overlap dispatched")
	n.Refused("automations_run", ref, "CONFLICT", "still going")

	// The run ends and three slots pass while the gateway is away.
	n.Stop()
	Check(t, os.WriteFile(release, nil, 0o600))
	Eventually(t, "the host has stored the outcome", func() bool {
		return strings.Contains(string(Must(os.ReadFile(Must(filepath.Glob(filepath.Join(n.host.Dir, "runs", "*.json")))[0]))), "succeeded")
	})
	n.Pass(3 * time.Hour)
	n.Restart()
	const before = " missed missed skipped_overlap skipped_overlap succeeded"
	logs := n.await(id, "succeeded"+before)
	wantText(t, logs.At("result.5.output"), "All good")
	wantText(t, logs.At("result.5.exitCode"), "0")

	Check(t, n.host.Disconnect())
	n.host.Await(false)
	n.Pass(time.Hour)
	n.await(id, "skipped_offline succeeded"+before)
	n.Pass(time.Hour)
	n.await(id, "skipped_offline skipped_offline succeeded"+before)
	n.Refused("automations_run", ref, "UNAVAILABLE", "offline")
	n.host.Connect()
	n.await(id, "skipped_offline succeeded skipped_offline succeeded"+before)
}

func TestALongAbsenceIsCountedAndAPauseIsNot(t *testing.T) {
	n := newNightly(t)
	id, ref := n.create("say done", "")
	n.Use("automations_pause", ref).Want(200, `"enabled":false`)
	n.Pass(5 * time.Hour)
	n.Use("automations_run", ref)
	n.await(id, "succeeded")
	n.Use("automations_resume", ref).Want(200, `"enabled":true`)
	n.Stop()
	n.Pass(1000 * time.Hour)
	n.Restart()
	n.await(id, "succeeded"+strings.Repeat(" missed", 99))
	if runs := Must(n.Store.Runs(t.Context(), id, "", 1000)); len(runs) != 103 || !strings.Contains(*runs[101].Error, "899 slots") {
		t.Errorf("%d runs, the oldest missed with %s", len(runs), JSON(runs[len(runs)-2]))
	}
}

func TestARunRecordsHowItEnded(t *testing.T) {
	n := newNightly(t)
	id, ref := n.create("sleep 1h", `,"maxDurationSeconds":1`)
	n.Use("automations_run", ref)
	n.await(id, "timed_out")
	n.Use("automations_update", `{"id":"`+id+`","maxDurationSeconds":600}`)
	n.Use("automations_set_prompt", `{"id":"`+id+`","prompt":"exit 3"}`)
	n.Use("automations_run", ref)
	wantText(t, n.await(id, "failed timed_out").At("result.0.error"), "code 3")

	n.Use("automations_set_prompt", `{"id":"`+id+`","prompt":"say START`+strings.Repeat(" long", 1000)+`"}`)
	run := n.Use("automations_run", ref).At("runId")
	n.await(id, "succeeded failed timed_out").Want(200, `"outputTruncated":true`).Lacks("START")
	whole := `{"automationId":"` + id + `","runId":"` + run + `"}`
	n.Use("automations_logs", whole).Want(200, "START")
	n.NewApp().SignIn(n.User).Use("automations_logs", whole).Want(200, "succeeded").Lacks("long")

	Check(t, os.Remove(filepath.Join(n.host.Dir, "agents.toml")))
	n.Refused("automations_run", ref, "not started", hosttest.Claude)
	n.await(id, "dispatch_failed succeeded failed timed_out")
}

func TestOnlyUnusedOldWorktreesAreRemoved(t *testing.T) {
	n := newNightly(t)
	id, ref := n.create("say nothing", "")
	var statuses string
	var logs Reply
	for _, prompt := range []string{`write a.txt dirty`, `write a.txt kept\ncommit Kept`, "say 3", "say 4", "say 5", "say 6"} {
		n.Use("automations_set_prompt", `{"id":"`+id+`","prompt":"`+prompt+`"}`)
		n.Use("automations_run", ref)
		statuses = strings.TrimSpace(statuses + " succeeded")
		logs = n.await(id, statuses)
	}
	workspace := func(run int) string { return logs.At(fmt.Sprintf("result.%d.v2WorkspaceId", 6-run)) }
	n.awaitGone(workspace(3))
	n.Use("workspaces_list", "{}").Want(200, workspace(1), workspace(2), workspace(4), workspace(6))

	n.Use("automations_update", `{"id":"`+id+`","v2WorkspaceId":"`+workspace(6)+`"}`)
	n.Use("workspaces_delete", `{"id":"`+workspace(6)+`"}`)
	n.Use("automations_run", ref)
	n.Use("automations_get", ref).Want(200, `"v2WorkspaceId":null`)
	n.await(id, statuses+" succeeded")
	n.Use("automations_delete", ref)
	n.awaitGone(workspace(4), workspace(5))
	n.Use("workspaces_list", "{}").Want(200, workspace(1), workspace(2))
}

func (n nightly) awaitGone(workspaces ...string) {
	n.t.Helper()
	for _, id := range workspaces {
		Eventually(n.t, "the worktree is gone", func() bool { return !strings.Contains(n.Use("workspaces_list", "{}").Body, id) })
	}
}

func TestARunWithoutARecordIsStopped(t *testing.T) {
	for name, lose := range map[string]func(n nightly, member *User, ref string){
		"deleted while the host is away": func(n nightly, member *User, ref string) {
			n.NewApp().SignIn(member).Refused("automations_delete", ref, "FORBIDDEN")
			Check(n.t, n.host.Disconnect())
			member.Use("automations_delete", ref)
			n.host.Connect()
		},
		"host unshared": func(n nightly, _ *User, _ string) {
			n.Do("PATCH", "/api/hosts/"+n.host.ID, `{"shared":false}`).Want(200)
		},
		"owner removed": func(n nightly, member *User, _ string) {
			n.Do("DELETE", "/api/organizations/"+member.Member.OrganizationID+"/members/"+member.Member.UserID, "").Want(200)
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNightly(t)
			member := n.NewUser(store.RoleMember)
			n.Do("PATCH", "/api/hosts/"+n.host.ID, `{"shared":true}`).Want(200)
			id := member.Use("automations_create", n.definition("sleep 1h", "")).At("id")
			member.Use("automations_run", `{"id":"`+id+`"}`)
			workspace := member.Use("automations_logs", `{"automationId":"`+id+`"}`).At("result.0.v2WorkspaceId")
			kept, ref := n.create("sleep 1h", "")
			n.Use("automations_run", ref)
			n.Use("workspaces_list", "{}").Want(200, workspace)
			lose(n, member, `{"id":"`+id+`"}`)
			n.awaitGone(workspace)
			n.Refused("automations_run", ref, "still going")
			n.await(kept, "skipped_overlap dispatched")
		})
	}
}

func TestARunThatNeverReachedItsHostIsNotStartedBehindAPause(t *testing.T) {
	n := newNightly(t)
	id, ref := n.create("say done", "")
	n.Use("automations_pause", ref)
	for i, manual := range []bool{true, false} {
		Check(t, n.Store.CreateRun(t.Context(), store.Run{
			ID: fmt.Sprint("run", i), AutomationID: id, Manual: manual, Status: "dispatching", Open: true, HostID: &n.host.ID, ScheduledFor: n.Store.Now(), CreatedAt: n.Store.Now(),
		}))
	}
	n.await(id, "skipped_offline skipped_offline")
	Eventually(t, "both are closed", func() bool { return len(Must(n.Store.OpenRuns(t.Context(), id))) == 0 })
	n.Use("workspaces_list", "{}").Lacks("Hourly job")
}

func TestAHostThatIsLostWhileARunStartsIsAnError(t *testing.T) {
	n := newNightly(t)
	begun, release := filepath.Join(t.TempDir(), "begun"), filepath.Join(t.TempDir(), "release")
	hook := filepath.Join(n.Use("projects_list", "{}").At("result.0.repoPath"), ".git", "hooks", "post-checkout")
	Check(t, os.MkdirAll(filepath.Dir(hook), 0o700))
	Check(t, os.WriteFile(hook, fmt.Appendf(nil, "#!/bin/sh\n: >%q; until [ -e %q ]; do sleep 0.05; done\n", begun, release), 0o700))
	id, ref := n.create("say done", "")
	answer := make(chan Reply)
	go func() { answer <- n.Call("automations_run", ref) }()
	Eventually(t, "the checkout has begun", func() bool { return len(Must(filepath.Glob(begun))) > 0 })
	Check(t, n.host.Disconnect())
	(<-answer).Want(200, "UNAVAILABLE", "may or may not", "automations_logs")
	Check(t, os.WriteFile(release, nil, 0o600))
	n.host.Connect()
	n.await(id, "succeeded").Lacks("may or may not")
}

func TestOfSeveralHostsTheOneWithTheAgentRuns(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.NewHost("bare")
	n := nightly{Gateway: g, t: t, host: g.NewHost("builder")}
	hosttest.Install(t, n.host.Dir)
	definition := `{"name":"Weekly","prompt":"say hi","rrule":"FREQ=WEEKLY","timezone":"America/New_York","dtstart":"2127-03-03","agent":`
	n.Refused("automations_create", definition+`"nosuch"}`, "agent", "installed")
	id := n.Use("automations_create", definition+`"`+hosttest.Claude+`"}`).Want(200, "Weekly on Monday at 12:00 AM").At("id")
	n.Use("automations_run", `{"id":"`+id+`"}`)
	wantText(t, n.await(id, "succeeded").At("result.0.hostId"), n.host.ID)
}

func TestAutomationsAreCheckedAndTheirOwners(t *testing.T) {
	n := newNightly(t)
	valid := n.definition("say hi", "")
	for change, cause := range map[[2]string]string{
		{"FREQ=HOURLY", "0 * * * *"}: "rrule is not", {"FREQ=HOURLY", "FREQ=DAILY;UNTIL=20200101"}: "no occurrence", {`"UTC"`, `"Mars/Olympus"`}: "timezone",
		{`"UTC"`, `""`}: "timezone", {hosttest.Claude, hosttest.Hookless}: "headless", {n.project, "other"}: "no project",
		{`"name"`, `"targetHostId":"` + n.NewStranger().NewHost("theirs").ID + `","name"`}: "no host", {`"name"`, `"v2WorkspaceId":"other","name"`}: "no workspace",
	} {
		n.Refused("automations_create", strings.Replace(valid, change[0], change[1], 1), cause)
	}
	n.Use("automations_list", "{}").Want(200, "[]")

	id, ref := n.create("say hi", "")
	next := n.Use("automations_get", ref).Want(200, `"scheduleText":"Hourly"`, n.host.ID).At("nextRunAt")
	n.Use("automations_update", `{"id":"`+id+`","name":"Renamed"}`).Want(200, next, "say hi")
	n.Use("automations_update", `{"id":"`+id+`","rrule":"FREQ=YEARLY;BYMONTH=7;BYMONTHDAY=1;BYHOUR=9;BYMINUTE=0","timezone":"Europe/Berlin"}`).Want(200, "-07-01T07:00:00.000Z")

	member := n.NewUser(store.RoleMember)
	n.Do("PATCH", "/api/hosts/"+n.host.ID, `{"shared":true}`).Want(200)
	member.Use("automations_list", `{"name":"RENAM"}`).Want(200, id)
	member.Use("automations_get_prompt", ref).Want(200, "say hi")
	for _, tool := range []string{"update", "set_prompt", "pause", "resume", "delete", "run", "logs"} {
		member.Refused("automations_"+tool, `{"id":"`+id+`","automationId":"`+id+`","prompt":"x"}`, "NOT_FOUND")
	}
	n.NewStranger().Refused("automations_get", ref, "NOT_FOUND")

	// A schedule has its owner's rights as they are when it is due.
	theirs := member.Use("automations_create", valid).At("id")
	n.Do("PATCH", "/api/hosts/"+n.host.ID, `{"shared":false}`).Want(200)
	n.Pass(time.Hour)
	Eventually(t, "the run is refused", func() bool {
		return member.Use("automations_logs", `{"automationId":"`+theirs+`"}`).At("result.0.status") == "dispatch_failed"
	})
}
