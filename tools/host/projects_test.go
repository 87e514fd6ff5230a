package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools"
)

func TestAddingAProjectAgain(t *testing.T) {
	y := newYard(t)
	y.write(y.repo, "deep/er/file", "")
	y.ok(os.Symlink(y.repo, filepath.Join(y.top, "link")))
	for _, path := range []string{y.repo, filepath.Join(y.repo, "deep/er"), filepath.Join(y.top, "link"), y.worktree().WorktreePath} {
		again, err := AddProject(t.Context(), y.dir, path, "")
		y.ok(err)
		y.same(again.ID+again.Name+again.RepoPath, y.project.ID+"my repo"+y.repo)
	}
	_, err := AddProject(t.Context(), y.dir, y.top, "")
	y.refused(err, tools.CodeValidation, "not in a git checkout")
	_, err = AddProject(t.Context(), y.dir, filepath.Join(y.top, "nowhere"), "")
	y.refused(err, tools.CodeNotFound, "no folder")
}

func TestABareRepositoryIsAddedByItsWorktree(t *testing.T) {
	y := newYard(t)
	bare, main, other := filepath.Join(y.top, "lay/.git"), filepath.Join(y.top, "lay/main"), filepath.Join(y.top, "lay/other")
	y.git(y.top, "clone", "--bare", y.origin, bare)
	for _, path := range []string{bare, filepath.Dir(bare)} {
		_, err := AddProject(t.Context(), y.dir, path, "")
		y.refused(err, tools.CodeValidation, "git worktree add")
	}
	y.git(bare, "worktree", "add", main, "main")
	y.git(bare, "worktree", "add", other)
	var err error
	for _, path := range []string{main, other} {
		y.project, err = AddProject(t.Context(), y.dir, path, "")
		y.ok(err)
		y.same(y.project.RepoPath, main)
	}
	y.same(y.create(NewWorkspace{Branch: "main"}).Workspace.Type, mainWorkspace)
	_, err = y.delete(y.worktree().ID, false)
	y.ok(err)
}

func TestARunningMachineSeesProjectsChange(t *testing.T) {
	y := newYard(t)
	_, err := AddProject(t.Context(), y.dir, y.origin, "other")
	y.ok(err)
	main := y.list()[1]
	y.same(main.Type+" "+main.Name+" "+*main.ProjectName+" "+main.HostID+" "+main.OrganizationID, "main main other host org")
	_, err = y.m.RenameWorkspace(t.Context(), yardCall, WorkspaceName{ID: main.ID, Name: "x"})
	y.refused(err, tools.CodeConflict, "named after its branch")
	_, err = y.delete(main.ID, true)
	y.refused(err, tools.CodeConflict, "cannot be deleted")

	y.ok(RemoveProject(t.Context(), y.dir, "other"))
	y.same(len(y.list()), 1)
	y.refused(RemoveProject(t.Context(), y.dir, "other"), tools.CodeNotFound, "other")
	y.worktree()
	y.refused(RemoveProject(t.Context(), y.dir, y.project.ID), tools.CodeConflict, "still has workspaces")
}

func TestRepositoryAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:secret@git.invalid/acme/site.git?token=secret": "https://git.invalid/acme/site.git acme site",
		"https://secret@git.invalid/acme/team/site/":               "https://git.invalid/acme/team/site/ acme/team site",
		"https://me:12/secret@git.invalid/acme/site":               "  ",
		"https://me:se#cret@git.invalid/acme/site":                 "  ",
		"git@git.invalid:acme/site.git":                            "git@git.invalid:acme/site.git acme site",
		"me:secret@git.invalid:acme/site.git":                      "git.invalid:acme/site.git acme site",
		"ssh://git@git.invalid:22/acme/site":                       "ssh://git@git.invalid:22/acme/site acme site",
		"/srv/a@b/site.git":                                        "/srv/a@b/site.git  ",
	} {
		shown := withoutCredentials(address)
		owner, name := ownerAndName(shown)
		if got := shown + " " + owner + " " + name; got != want {
			t.Errorf("%s gives %q, want %q", address, got, want)
		}
	}
}

func TestTheDirectoryIsPrivateAndOneProcesses(t *testing.T) {
	y := newYard(t)
	y.worktree()
	_, err := Open(Config{Dir: y.dir})
	y.refused(err, tools.CodeConflict, "another host")
	y.ok(filepath.Walk(y.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && !strings.HasPrefix(path, y.project.WorktreeBaseDir+"/work/") {
			t.Errorf("%s is %s", path, info.Mode())
		}
		return err
	}))
}

func TestANewerDirectoryIsLeftAlone(t *testing.T) {
	y := newYard(t)
	dir := t.TempDir()
	y.write(dir, formatFile, `{"version":2}`)
	_, err := Open(Config{Dir: dir})
	y.refused(err, tools.CodeConflict, "Upgrade")
	_, err = AddProject(t.Context(), dir, y.repo, "")
	y.refused(err, tools.CodeConflict, "Upgrade")
	_, err = Projects(dir)
	y.refused(err, tools.CodeConflict, "Upgrade")
	files, _ := os.ReadDir(dir)
	y.same(len(files), 1)
}

func TestWorkspacesOutliveARestartAndADamagedRecord(t *testing.T) {
	y := newYard(t)
	w := y.create(NewWorkspace{TaskID: "task"}).Workspace
	_, err := y.m.RenameWorkspace(t.Context(), yardCall, WorkspaceName{ID: w.ID, Name: "renamed"})
	y.ok(err)
	y.write(y.dir, "workspaces/damaged.json", "{")
	y.restart()
	got := y.list()[1]
	y.same(got.ID+got.Name+got.Branch+*got.TaskID+*got.CreatedByUserID+got.CreatedAt, w.ID+"renamedworktaskuser"+w.CreatedAt)
}
