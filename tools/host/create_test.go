package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

func TestANewBranchStartsFromTheFetchedDefault(t *testing.T) {
	y := newYard(t)
	tip, config := y.commit(y.origin, "new", ""), y.read(y.repo, ".git/config")
	created := y.create(NewWorkspace{Name: "Fix the Login"})
	y.same(created.Workspace.Branch+" "+created.Setup.Status, "fix-the-login none")
	y.same(len(created.Warnings), 0)
	y.same(y.git(created.Workspace.WorktreePath, "rev-parse", "HEAD"), tip)
	y.same(y.read(y.repo, ".git/config"), config+"[branch \"fix-the-login\"]\n\tbase = refs/remotes/origin/main\n")
}

func TestNamesThatClashAreNumbered(t *testing.T) {
	y := newYard(t)
	y.git(y.repo, "branch", "work")
	y.git(y.origin, "branch", "work-2")
	y.git(y.repo, "branch", "work-3/part")
	y.git(y.repo, "tag", "work-4")
	y.same(y.worktree().Branch, "work-5")
	y.same(filepath.Base(y.scratch().WorktreePath)+" "+filepath.Base(y.scratch().WorktreePath), "try-it try-it-2")
}

func TestBases(t *testing.T) {
	y := newYard(t)
	release, local := y.push("refs/heads/release", "r", ""), y.commit(y.repo, "unpushed", "")
	for base, want := range map[string]string{"release": release, "origin/release": release, "refs/heads/main": local} {
		y.same(y.git(y.create(NewWorkspace{BaseBranch: base}).Workspace.WorktreePath, "rev-parse", "HEAD"), want)
	}
	y.says(y.create(NewWorkspace{}).Warnings[0], "unpushed commits of main")
	y.git(y.repo, "remote", "remove", "origin")
	y.git(y.repo, "branch", "--move", "trunk")
	y.same(y.git(y.worktree().WorktreePath, "rev-parse", "HEAD"), local)
}

func TestExistingBranches(t *testing.T) {
	y := newYard(t)
	tip := y.push("refs/heads/theirs/topic", "theirs", "")
	first := y.create(NewWorkspace{Branch: "theirs/topic"})
	y.same(first.AlreadyExists, false)
	y.same(y.git(first.Workspace.WorktreePath, "rev-parse", "HEAD", "@{upstream}"), tip+"\n"+tip)
	again := y.create(NewWorkspace{Branch: "origin/theirs/topic"})
	y.same(again.AlreadyExists && again.Workspace.ID == first.Workspace.ID, true)

	y.git(first.Workspace.WorktreePath, "switch", "--create", "moved")
	y.same(y.list()[1].Branch, "moved")
	y.same(y.create(NewWorkspace{Branch: "moved"}).Workspace.ID, first.Workspace.ID)
	second := y.create(NewWorkspace{Branch: "theirs/topic"})
	y.same(second.AlreadyExists, false)

	y.ok(os.RemoveAll(second.Workspace.WorktreePath))
	y.same(y.list()[2].WorktreeExists, false)
	y.same(y.git(y.create(NewWorkspace{Branch: "theirs/topic"}).Workspace.WorktreePath, "rev-parse", "HEAD"), tip)
	y.same(len(y.list()), 3)
	y.same(y.create(NewWorkspace{Branch: "main"}).Workspace.Type, "main")
}

func TestAForeignWorktreeIsAdoptedWithoutSetup(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".toolyard/setup.sh", "exit 1")
	path := filepath.Join(y.top, "by hand")
	y.git(y.repo, "worktree", "add", "-b", "mine", path)
	adopted := y.create(NewWorkspace{Branch: "mine"})
	y.same(fmt.Sprint(adopted.Workspace.WorktreePath, adopted.AlreadyExists, adopted.Setup.Status), path+"truenone")
	y.same(y.create(NewWorkspace{Branch: "mine"}).Workspace.ID, adopted.Workspace.ID)
}

func TestPullRequests(t *testing.T) {
	y := newYard(t)
	head := y.push("refs/pull/7/head", "proposed", "")
	w := y.create(NewWorkspace{PR: 7}).Workspace
	y.same(w.Branch+y.git(w.WorktreePath, "rev-parse", "HEAD"), "pr/7"+head)
	y.commit(w.WorktreePath, "review", "")
	y.same(y.create(NewWorkspace{PR: 7}).AlreadyExists, true)
	_, err := y.delete(w.ID, false)
	y.ok(err)
	_, err = y.try(t.Context(), NewWorkspace{PR: 7})
	y.refused(err, tools.CodeConflict, "not at the head")
}

func TestAnUpdatedPullRequest(t *testing.T) {
	y := newYard(t)
	y.push("refs/pull/7/head", "first", "")
	w := y.create(NewWorkspace{PR: 7}).Workspace
	y.same(len(y.create(NewWorkspace{PR: 7}).Warnings), 0)
	head := y.push("refs/pull/7/head", "rewritten", "")
	y.says(y.create(NewWorkspace{PR: 7}).Warnings[0], "behind the pull request")
	_, err := y.delete(w.ID, false)
	y.ok(err)
	y.same(y.git(y.create(NewWorkspace{PR: 7}).Workspace.WorktreePath, "rev-parse", "HEAD"), head)
	y.git(y.origin, "update-ref", "-d", "refs/pull/7/head")
	y.says(y.create(NewWorkspace{PR: 7}).Warnings[0], "may be out of date")

	y.git(y.repo, "branch", "pr/8")
	y.push("refs/pull/8/head", "other", "")
	_, err = y.try(t.Context(), NewWorkspace{PR: 8})
	y.refused(err, tools.CodeConflict, "not at the head")
}

func TestAReopenedBranchKeepsItsLocalBase(t *testing.T) {
	y := newYard(t)
	y.commit(y.repo, "unpushed", "")
	_, err := y.delete(y.create(NewWorkspace{BaseBranch: "refs/heads/main"}).Workspace.ID, false)
	y.ok(err)
	w, err := y.m.workspace(y.create(NewWorkspace{Branch: "work"}).Workspace.ID)
	y.ok(err)
	y.same(y.m.recordOf(w).Base, "refs/heads/main")
}

func TestADetachedWorkspaceHoldsItsBranchOnlyMidOperation(t *testing.T) {
	y := newYard(t)
	w := y.worktree()
	holds := func() bool { return y.create(NewWorkspace{Branch: "work"}).Workspace.ID == w.ID }
	y.conflict(w, "rebase")
	y.same(holds(), true)
	y.git(w.WorktreePath, "rebase", "--abort")
	y.git(w.WorktreePath, "bisect", "start")
	y.git(w.WorktreePath, "checkout", "--detach")
	y.same(holds(), true)
	y.git(w.WorktreePath, "bisect", "reset")
	y.git(w.WorktreePath, "switch", "--detach")
	y.same(holds(), false)
}

func TestARefusedCreationLeavesNothing(t *testing.T) {
	y := newYard(t)
	y.git(y.repo, "tag", "v1")
	y.git(y.repo, "branch", "folder/leaf")
	y.push("refs/heads/broken", ".toolyard/config.json", "{\n\"setup\": [\"a\" \"b\"]}")
	before := y.traces()
	for _, c := range []struct {
		in   NewWorkspace
		code tools.Code
		says string
	}{
		{NewWorkspace{BaseBranch: "nope"}, tools.CodeValidation, `"nope" is not a branch`},
		{NewWorkspace{BaseBranch: "v1"}, tools.CodeValidation, "is a tag"},
		{NewWorkspace{BaseBranch: "main~1"}, tools.CodeValidation, "baseBranch must not"},
		{NewWorkspace{Branch: "v1"}, tools.CodeValidation, "is a tag"},
		{NewWorkspace{Branch: "--orphan"}, tools.CodeValidation, "dash"},
		{NewWorkspace{Branch: "../out"}, tools.CodeValidation, "branch must not"},
		{NewWorkspace{Branch: "origin/nope"}, tools.CodeValidation, "is not a branch"},
		{NewWorkspace{Branch: "folder"}, tools.CodeConflict, "folder/leaf"},
		{NewWorkspace{Branch: "broken"}, tools.CodeValidation, "on branch broken cannot be read: line 2"},
		{NewWorkspace{Branch: "a", PR: 1}, tools.CodeValidation, "with branch"},
		{NewWorkspace{PR: 404}, tools.CodeUpstream, "pull request 404"},
		{NewWorkspace{Agents: []AgentLaunch{{Agent: "nobody"}}}, tools.CodeNotFound, "nobody"},
		{NewWorkspace{Agents: []AgentLaunch{{Agent: "sh", AttachmentIDs: []string{"a"}}}}, tools.CodeValidation, "attachmentIds"},
	} {
		_, err := y.try(t.Context(), c.in)
		y.refused(err, c.code, c.says)
		y.same(y.traces(), before)
	}
	_, err := y.m.CreateWorkspace(t.Context(), yardCall, NewWorkspace{Name: "a", Branch: "b"})
	y.refused(err, tools.CodeValidation, "needs a projectId")
	_, err = y.m.CreateWorkspace(t.Context(), yardCall, NewWorkspace{Name: "a", ProjectID: "../x"})
	y.refused(err, tools.CodeNotFound, "no project")

	y.write(y.repo, ".git/hooks/post-checkout", "#!/bin/sh\necho hook says no >&2; exit 1")
	for _, branch := range []string{"", "folder/leaf"} {
		_, err = y.try(t.Context(), NewWorkspace{Branch: branch})
		y.refused(err, tools.CodeConflict, "hook says no")
		y.same(y.traces(), before)
	}
}

// stallCheckout makes git wait, once it has written the files, for one named go.
func (y *yard) stallCheckout() {
	y.write(y.repo, ".git/hooks/post-checkout", "#!/bin/sh\ntouch '"+y.top+"/stalled'\n"+y.until("go"))
}

func TestACancelledCreationLeavesNothing(t *testing.T) {
	y := newYard(t)
	y.stallCheckout()
	before := y.traces()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { y.await(y.top, "stalled"); cancel() }()
	_, err := y.try(ctx, NewWorkspace{})
	y.same(errors.Is(err, context.Canceled), true)
	y.same(y.traces(), before)
}

func TestASlowCheckoutGoesOnAfterTheAnswer(t *testing.T) {
	y := newYard(t)
	y.stallCheckout()
	y.m.longestWait = time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	_, err := y.try(ctx, NewWorkspace{Agents: []AgentLaunch{{Agent: "sh", Prompt: "touch started"}}})
	cancel()
	y.refused(err, tools.CodeTimeout, "still being checked out")
	y.write(y.top, "go", "")
	y.await(y.project.WorktreeBaseDir, "work/started")
}

func TestACreationCutOffByACrashIsUndone(t *testing.T) {
	y := newYard(t)
	before, w := y.traces(), y.worktree()
	y.ok(os.Rename(y.m.workspaceFile(w.ID, recordExtension), y.m.workspaceFile(w.ID, pendingExtension)))
	y.restart()
	y.same(y.traces(), before)
}

func TestAnOriginThatFailsOrHangsIsAWarning(t *testing.T) {
	y := newYard(t)
	y.git(y.repo, "config", "remote.origin.uploadpack", "false")
	y.says(y.create(NewWorkspace{}).Warnings[0], "Fetching from origin failed")
	y.git(y.repo, "config", "remote.origin.uploadpack", "sleep 600 #")
	y.m.repository(git.Checkout(y.repo)).fetchLimit = 50 * time.Millisecond
	y.says(y.create(NewWorkspace{Branch: "other"}).Warnings[0], "did not finish")
}

func TestGitGetsNoneOfOurEnvironment(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".git/hooks/post-checkout", "#!/bin/sh\nenv > '"+y.top+"/env'")
	t.Setenv("TOOLYARD_SECRET_KEY", "secret")
	t.Setenv("GIT_DIR", filepath.Join(y.origin, ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(y.top, "stray"))
	const branch = "a'$(touch${IFS}x)`;é"
	y.same(y.create(NewWorkspace{Branch: branch}).Workspace.Branch, branch)
	y.says(y.read(y.top, "env"), "GIT_TERMINAL_PROMPT=0")
	y.same(strings.Contains(y.read(y.top, "env"), "TOOLYARD_") || pathExists(filepath.Join(y.top, "stray")), false)
}

func TestTwentyAtOnce(t *testing.T) {
	y := newYard(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			created, err := y.try(t.Context(), NewWorkspace{Branch: []string{"", "shared", fmt.Sprint("own", i), fmt.Sprint("brief", i)}[i%4]})
			if err == nil && i%4 == 3 {
				_, err = y.delete(created.Workspace.ID, false)
			}
			if err != nil || len(created.Warnings) > 0 {
				t.Error(err, created.Warnings)
			}
		})
	}
	group.Wait()
	y.same(len(y.list()), 1+5+1+5)
}
