package host

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

func TestAgentsStartOnlyAfterSetup(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".toolyard/setup.sh", y.until("go")+"\necho \"$TOOLYARD_WORKSPACE_ID $TOOLYARD_ROOT_PATH $SUPERSET_ROOT_PATH\" > ready")
	ctx, leave := context.WithCancel(t.Context())
	created, err := y.m.CreateWorkspace(ctx, Call{Progress: func(string) { leave() }}, NewWorkspace{
		Name: "a", ProjectID: y.project.ID, Command: "ln ready by-command", Agents: []AgentLaunch{{Agent: "sh", Prompt: "ln ready by-agent"}},
	})
	y.ok(err)
	y.same(created.Setup.Status+y.list()[1].SetupStatus, "runningrunning")
	y.same(created.Terminals[0].Label+", "+created.Terminals[1].Label, "Workspace Setup, Command")
	y.same(created.Agents[0].OK, true)
	y.write(y.top, "go", "")
	y.await(created.Workspace.WorktreePath, "by-agent")
	y.await(created.Workspace.WorktreePath, "by-command")
	y.same(y.read(created.Workspace.WorktreePath, "by-agent"), created.Workspace.ID+" "+y.repo+" \n")
}

func TestAFailedSetupIsReportedAndRunAgain(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".toolyard/config.json", `{"setup": ["echo no compiler # why", "(exit 3)", "false || touch reached"]}`)
	failed := y.create(NewWorkspace{Agents: []AgentLaunch{{Agent: "sh", Prompt: "touch reached"}}})
	y.same(*failed.Setup.ExitCode, 3)
	y.says(failed.Setup.Output, "no compiler")
	y.same(failed.Agents[0].OK, false)
	y.restart()
	y.same(pathExists(filepath.Join(failed.Workspace.WorktreePath, "reached")), false)
	p, err := y.m.place(failed.Workspace.ID)
	y.ok(err)
	y.refused(p.setup.err(), tools.CodeNeedsSetup, "no compiler")

	y.write(y.repo, ".toolyard/config.json", `{"setup": "echo once >> count"}`)
	for range 2 {
		again := y.create(NewWorkspace{Branch: "work"})
		y.same(again.Workspace.ID+again.Setup.Status, failed.Workspace.ID+setupSucceeded)
	}
	y.same(y.read(failed.Workspace.WorktreePath, "count"), "once\n")
}

func TestSetupCutOffByARestartHasFailed(t *testing.T) {
	for _, stop := range []func(*yard){(*yard).restart, (*yard).crash} {
		y := newYard(t)
		y.write(y.repo, ".toolyard/setup.sh", y.until("never"))
		ctx, leave := context.WithCancel(t.Context())
		_, err := y.m.CreateWorkspace(ctx, Call{Progress: func(string) { leave() }}, NewWorkspace{Name: "a", ProjectID: y.project.ID})
		y.ok(err)
		stop(y)
		y.same(y.list()[1].SetupStatus, setupFailed)
	}
}

func TestScriptsAreLayered(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".superset/config.json", `{"setup": ["echo main > order"], "cwd": "app"}`,
		".superset/config.local.json", `{"setup": {"before": ["A=before"], "after": ["echo $SUPERSET_ROOT_PATH >> order"]}}`)
	y.push("refs/heads/topic", ".superset/config.json", `{"setup": ["echo $A branch > order"], "run": ["serve"]}`, "app/file", "")
	y.same(y.read(y.create(NewWorkspace{Branch: "topic"}).Workspace.WorktreePath, "app/order"), "before branch\n"+y.repo+"\n")
	_, err := y.try(t.Context(), NewWorkspace{})
	y.refused(err, tools.CodeValidation, `cwd "app"`)
	y.write(y.repo, ".toolyard/config.json", "{}")
	y.same(y.create(NewWorkspace{}).Setup.Status, setupNone)
}

func TestAPullRequestsOwnScriptsNeverRun(t *testing.T) {
	y := newYard(t)
	note := func(who string) string { return "#!/bin/sh\necho " + who + " >> '" + y.top + "/ran'" }
	y.write(y.repo, ".superset/setup.sh", note("setup"), ".superset/teardown.sh", note("teardown"))
	y.git(y.repo, "config", "core.hooksPath", "hooks")
	y.push("refs/pull/1/head", ".toolyard/setup.sh", note("theirs"), ".superset/teardown.sh", note("theirs"), "hooks/post-checkout", note("theirs"),
		".superset/config.local.json", `{"setup": ["exit 1"]}`)
	for _, in := range []NewWorkspace{{PR: 1}, {Branch: "pr/1"}, {BaseBranch: "pr/1"}} {
		w := y.create(in).Workspace
		y.restart()
		_, err := y.delete(w.ID, false)
		y.ok(err)
	}
	y.same(y.read(y.top, "ran"), strings.Repeat("setup\nteardown\n", 3))
}

func TestAPushedPullRequestIsStillAStrangers(t *testing.T) {
	y := newYard(t)
	y.push("refs/pull/1/head", ".toolyard/setup.sh", "exit 1")
	w := y.create(NewWorkspace{PR: 1}).Workspace
	y.create(NewWorkspace{Branch: "fork", BaseBranch: "pr/1"})
	y.git(y.repo, "push", "origin", "pr/1", "fork")
	for _, base := range []string{"pr/1", "origin/pr/1", "fork"} {
		y.same(y.create(NewWorkspace{BaseBranch: base}).Setup.Status, setupNone)
	}
	_, err := y.delete(w.ID, false)
	y.ok(err)
	y.git(y.repo, "branch", "-D", "pr/1")
	y.same(y.create(NewWorkspace{Branch: "pr/1"}).Setup.Status, setupNone)
}

func TestAPullRequestCheckedOutByHandIsAStrangers(t *testing.T) {
	for _, reopen := range []bool{false, true} {
		y := newYard(t)
		theirs := "touch '" + y.top + "/ran'"
		y.push("refs/pull/2/head", ".toolyard/setup.sh", theirs, ".toolyard/teardown.sh", theirs)
		_, err := y.delete(y.create(NewWorkspace{PR: 2}).Workspace.ID, false)
		y.ok(err)
		y.write(y.repo, ".toolyard/setup.sh", "exit 1")
		w := y.worktree()
		y.git(w.WorktreePath, "switch", "pr/2")
		if reopen {
			y.same(y.create(NewWorkspace{PR: 2}).Workspace.ID, w.ID)
			y.git(w.WorktreePath, "switch", "--detach")
			y.restart()
		}
		_, err = y.delete(w.ID, false)
		y.ok(err)
		y.same(pathExists(filepath.Join(y.top, "ran")), false)
	}
}

func TestScriptsHaveNoPagerAndTheirJobsGoOn(t *testing.T) {
	y := newYard(t)
	t.Setenv("GIT_PAGER", "touch paged")
	y.write(y.repo, ".toolyard/setup.sh", "git log\n{ "+y.until("go")+"; touch survived; } >/dev/null 2>&1 &\nkill -HUP $$")
	created := y.create(NewWorkspace{})
	y.same(created.Setup.Status, setupSucceeded)
	y.same(pathExists(filepath.Join(created.Workspace.WorktreePath, "paged")), false)
	y.write(y.top, "go", "")
	y.await(created.Workspace.WorktreePath, "survived")
}

func TestTheCureNamesTheBranchAsItIsNow(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".toolyard/setup.sh", "exit 1")
	w := y.worktree()
	p, err := y.m.place(w.ID)
	y.ok(err)
	y.git(w.WorktreePath, "branch", "--move", "renamed")
	y.refused(p.setup.err(), tools.CodeNeedsSetup, `branch "renamed"`)
	y.git(w.WorktreePath, "switch", "--detach")
	y.refused(p.setup.err(), tools.CodeNeedsSetup, "check a branch out")
}

func TestConfigFilesAsPeopleSaveThem(t *testing.T) {
	y := &yard{T: t}
	const plain = "{\n  \"setup\": [\"echo é // http://x\"]\n}\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	read := func(text string) (*script, error) {
		root := git.Checkout(t.TempDir())
		y.write(string(root), ".toolyard/config.json", text)
		return workspaceRecord{Root: root, Path: root}.script(setupScript)
	}
	for _, text := range []string{plain, wide, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), `/* ours */ {"Setup": ["echo é // http://x",],} // end`} {
		s, err := read(text)
		y.ok(err)
		y.same(s.argv[2], joinCommands([]string{"echo é // http://x"}))
	}
	for _, text := range []string{"", "{}", `{"setup": null}`, `{"setup": [" "]}`} {
		s, err := read(text)
		y.same(s == nil && err == nil, true)
	}
	for text, says := range map[string]string{
		"{\n\n'setup': []}": "line 3", `{"setup": [1]}`: "/setup/0", `[]`: "top value", `{"setup": {"befor": []}}`: "/setup/befor",
		"{\"setup\": [\"\xe9\"]}": "UTF-8", `{"setup": ["a"], "cwd": ".."}`: "cwd",
	} {
		_, err := read(text)
		y.refused(err, tools.CodeValidation, says)
	}
}

func TestASlowTeardownGoesOnAfterTheAnswer(t *testing.T) {
	y := newYard(t)
	w := y.worktree()
	y.write(y.repo, ".toolyard/teardown.sh", "echo once >> '"+y.top+"/ran'\n"+y.until("go"))
	y.m.longestWait = time.Millisecond
	_, err := y.delete(w.ID, false)
	y.refused(err, tools.CodeTimeout, "still being deleted")
	y.await(y.top, "ran")
	_, err = y.m.place(w.ID)
	y.refused(err, tools.CodeConflict, "being deleted")
	y.write(y.top, "go", "")
	y.m.longestWait = LongestWait
	_, err = y.delete(w.ID, false)
	y.ok(err)
	y.same(y.read(y.top, "ran"), "once\n")
}
