package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools"
)

func TestDeletingKeepsTheBranch(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, ".toolyard/teardown.sh", "echo cannot stop; exit 2")
	w := y.create(NewWorkspace{Command: "sleep 600"}).Workspace
	tip := y.commit(w.WorktreePath, "done", "")
	y.write(w.WorktreePath, "stashed", "", "cache.log/locked/file", "")
	y.git(w.WorktreePath, "stash", "--include-untracked")
	y.ok(os.Chmod(filepath.Join(w.WorktreePath, "cache.log/locked"), 0o500))
	removed, err := y.delete(w.ID, false)
	y.ok(err)
	y.same(removed.Success && removed.WorktreeRemoved && !removed.BranchDeleted && !y.m.sessions.hasLive(w.ID), true)
	y.same(len(removed.Warnings), 1)
	y.says(removed.Warnings[0], "cannot stop")
	y.same(y.git(y.repo, "rev-parse", "work"), tip)
	left, _ := os.ReadDir(y.project.WorktreeBaseDir)
	y.same(len(left)+len(y.list()), 1)

	for _, id := range []string{w.ID, y.scratch().ID} {
		removed, err = y.delete(id, false)
		y.ok(err)
		y.same(removed.Success && removed.WorktreeRemoved == (id != w.ID), true)
	}
}

func TestDeletingRefusesToLoseWork(t *testing.T) {
	detach := func(y *yard, w Workspace) {
		y.git(w.WorktreePath, "switch", "--detach")
		y.commit(w.WorktreePath, "adrift", "")
	}
	submodule := func(then func(y *yard, top, lib string)) func(*yard, Workspace) {
		return func(y *yard, w Workspace) {
			lib := filepath.Join(w.WorktreePath, "deps/lib")
			y.git(w.WorktreePath, "submodule", "add", y.origin, "deps/lib")
			y.commit(lib, "inner", "")
			y.commit(w.WorktreePath, "outer", "")
			then(y, w.WorktreePath, lib)
		}
	}
	const inSubmodule = "in deps/lib, commits"
	for name, c := range map[string]struct {
		scratch bool
		work    func(*yard, Workspace)
		says    string
	}{
		"edit": {work: func(y *yard, w Workspace) { y.write(w.WorktreePath, "README", "two") }, says: `uncommitted changes ("README")`},
		"untracked, hidden by config": {work: func(y *yard, w Workspace) {
			y.git(y.repo, "config", "status.showUntrackedFiles", "no")
			y.write(w.WorktreePath, "notes", "")
		}, says: `untracked files ("notes")`},
		"edit assumed unchanged": {work: func(y *yard, w Workspace) {
			y.git(w.WorktreePath, "update-index", "--assume-unchanged", "README")
			y.write(w.WorktreePath, "README", "changed")
		}, says: "README"},
		"detached":                 {work: detach, says: "Change adrift"},
		"detached, folder gone":    {work: func(y *yard, w Workspace) { detach(y, w); y.ok(os.RemoveAll(w.WorktreePath)) }, says: "Change adrift"},
		"rebase":                   {work: func(y *yard, w Workspace) { y.conflict(w, "rebase") }, says: "a rebase in progress"},
		"locked":                   {work: func(y *yard, w Workspace) { y.git(y.repo, "worktree", "lock", w.WorktreePath) }, says: "locked"},
		"no .git":                  {work: func(y *yard, w Workspace) { y.ok(os.Remove(filepath.Join(w.WorktreePath, ".git"))) }, says: "cannot tell"},
		"submodule commit":         {work: submodule(func(*yard, string, string) {}), says: inSubmodule},
		"submodule commit, tagged": {work: submodule(func(y *yard, _, lib string) { y.git(lib, "tag", "mine") }), says: inSubmodule},
		"submodule commit, deinit": {work: submodule(func(y *yard, top, _ string) { y.git(top, "submodule", "deinit", "--all") }), says: inSubmodule},
		"submodule commit, folder gone": {work: submodule(func(y *yard, top, _ string) {
			y.ok(os.RemoveAll(top))
			_, err := y.try(y.Context(), NewWorkspace{Branch: "work"})
			y.refused(err, tools.CodeConflict, inSubmodule)
		}), says: inSubmodule},
		"scratch with a worktree": {scratch: true, work: func(y *yard, w Workspace) {
			y.git(w.WorktreePath, "worktree", "add", filepath.Join(y.top, "elsewhere"))
		}, says: "elsewhere"},
		"scratch commit": {scratch: true, work: func(y *yard, w Workspace) { y.commit(w.WorktreePath, "only", "") }, says: "Change only"},
		"scratch stash": {scratch: true, work: func(y *yard, w Workspace) {
			y.write(w.WorktreePath, "a", "")
			y.git(w.WorktreePath, "stash", "--include-untracked")
		}, says: "WIP on main"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			w := y.worktree()
			if c.scratch {
				w = y.scratch()
			}
			p, err := y.m.place(w.ID)
			y.ok(err)
			_, err = y.m.sessions.startScript(p, "", y.top, []string{"/bin/sh", "-c", "sleep 600"})
			y.ok(err)
			c.work(y, w)
			y.write(y.repo, ".toolyard/teardown.sh", "touch '"+y.top+"/torn'")
			_, err = y.delete(w.ID, false)
			y.refused(err, tools.CodeConflict, c.says)
			y.same(y.m.sessions.hasLive(w.ID) && !pathExists(filepath.Join(y.top, "torn")), true)

			removed, err := y.delete(w.ID, true)
			y.ok(err)
			y.same(len(removed.Warnings), 0)
			y.same(y.m.sessions.hasLive(w.ID) || pathExists(w.WorktreePath) || !c.scratch && pathExists(filepath.Join(y.repo, ".git/worktrees")), false)
		})
	}
}

func TestACleanSubmoduleIsNoLoss(t *testing.T) {
	y := newYard(t)
	w := y.worktree()
	y.push("refs/tags/on-no-branch", "released", "")
	y.git(w.WorktreePath, "submodule", "add", y.origin, "lib")
	y.git(w.WorktreePath, "submodule", "add", y.origin, "unused")
	y.commit(w.WorktreePath, "outer", "")
	y.git(w.WorktreePath, "submodule", "deinit", "unused")
	_, err := y.delete(w.ID, false)
	y.ok(err)
}

func TestAnIgnoredWorktreeInsideIsKept(t *testing.T) {
	y := newYard(t)
	for _, repo := range []string{y.repo, y.origin} {
		w := y.worktree()
		y.git(repo, "worktree", "add", filepath.Join(w.WorktreePath, "trees.log/x"))
		_, err := y.delete(w.ID, false)
		y.refused(err, tools.CodeConflict, `other worktrees inside it ("trees.log/x")`)
		removed, err := y.m.deleteUnused(t.Context(), w.ID)
		y.ok(err)
		y.same(removed, false)
	}
}

func TestWorkWrittenDuringDeletionIsKept(t *testing.T) {
	y := newYard(t)
	w := y.create(NewWorkspace{Agents: []AgentLaunch{{Agent: "sh", Prompt: "trap 'echo saved > last; exit' HUP TERM; touch up.log; while :; do sleep 0.02; done"}}}).Workspace
	y.await(w.WorktreePath, "up.log")
	_, err := y.delete(w.ID, false)
	y.refused(err, tools.CodeConflict, "terminals have been closed")
	y.same(y.read(w.WorktreePath, "last"), "saved\n")

	w = y.worktree()
	y.write(y.repo, ".toolyard/teardown.sh", "echo dump > backup")
	_, err = y.delete(w.ID, false)
	y.refused(err, tools.CodeConflict, "backup")

	// The last look, which follows the move, puts the folder back.
	stored, err := y.m.workspace(w.ID)
	y.ok(err)
	d := deletion{Machine: y.m, record: y.m.recordOf(stored)}
	y.refused(d.setAside(t.Context()), tools.CodeConflict, "backup")
	y.same(y.read(w.WorktreePath, "backup"), "dump\n")

	// So does a restart after a crash at that moment.
	y.ok(os.Rename(w.WorktreePath, string(d.record.aside())))
	y.restart()
	y.same(y.read(w.WorktreePath, "backup"), "dump\n")
}

func TestAFolderThatReplacedAnAdoptedWorktreeIsLeft(t *testing.T) {
	y := newYard(t)
	path := filepath.Join(y.top, "by hand")
	y.git(y.repo, "worktree", "add", "-b", "mine", path)
	w := y.create(NewWorkspace{Branch: "mine"}).Workspace
	y.git(y.repo, "worktree", "remove", path)
	y.write(path, "unrelated", "kept")
	removed, err := y.delete(w.ID, true)
	y.ok(err)
	y.same(removed.WorktreeRemoved, false)
	y.same(y.read(path, "unrelated"), "kept")
}
