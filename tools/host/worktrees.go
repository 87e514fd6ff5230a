package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const (
	scratchBranch = "main"
	// maxFolderSlug bounds the name of a workspace's folder.
	maxFolderSlug = 60
	// undoLimit bounds the clean-up after a failed creation, which no caller can cancel.
	undoLimit = 30 * time.Second
)

// openedWorkspace is a new workspace, or the one that already had the branch.
type openedWorkspace struct {
	*workspace
	existed  bool
	warnings []string
}

// openWorkspace completes a record that has a name, and makes it real. Setup has been started when it returns,
// and a failure leaves nothing behind.
func (m *Machine) openWorkspace(ctx context.Context, r workspaceRecord, request branchRequest) (openedWorkspace, error) {
	r.ID, r.Setup, r.CreatedAt = uuid.NewString(), Setup{Status: setupNone}, time.Now().UTC()
	r.UpdatedAt = r.CreatedAt
	if r.ProjectID == "" {
		w, err := m.makeScratch(ctx, r)
		return openedWorkspace{workspace: w}, err
	}
	project, err := m.project(r.ProjectID)
	if err != nil {
		return openedWorkspace{}, err
	}
	opened, err := m.openWorktree(ctx, project, r, request)
	if err == nil && opened.existed {
		err = m.retrySetup(ctx, opened.workspace)
	}
	return opened, err
}

func (m *Machine) openWorktree(ctx context.Context, project projectRecord, r workspaceRecord, request branchRequest) (openedWorkspace, error) {
	repo := m.repository(project.Path)
	planner := repo.planner(request)
	if err := repo.turn.take(ctx); err != nil {
		return openedWorkspace{}, err
	}
	defer repo.turn.give()
	plan, err := planner.plan(ctx)
	if err != nil {
		return openedWorkspace{}, err
	}
	r.Type, r.Root, r.Branch, r.MadeBranch = worktreeWorkspace, project.Path, plan.name, !plan.exists
	r.Base, r.Start, r.PullRequest = plan.base, plan.commit, plan.pullRequest
	opened := openedWorkspace{warnings: plan.warnings}
	if plan.checkedOut != "" {
		opened.workspace, err = m.holderOf(ctx, project, r, plan)
		if opened.existed = opened.workspace != nil; opened.existed || err != nil {
			return opened, err
		}
	}
	if plan.outdated != "" {
		if err := repo.MoveBranch(ctx, plan.name, plan.outdated, plan.commit); err != nil {
			return opened, err
		}
	}
	opened.workspace, err = m.makeWorktree(ctx, r, plan)
	return opened, err
}

// holderOf returns the workspace that has a branch, or nil if the branch is free. It adopts a worktree that
// someone else made, and forgets one whose folder is gone.
func (m *Machine) holderOf(ctx context.Context, project projectRecord, r workspaceRecord, plan branchPlan) (*workspace, error) {
	path := plan.checkedOut
	if path == project.Path {
		return newWorkspace(project.main()), nil
	}
	w := m.findWorkspace(func(other *workspaceRecord) bool { return other.Path == path })
	if w != nil {
		m.mu.Lock()
		record, deleting := w.record, w.deleting
		m.mu.Unlock()
		switch {
		case deleting:
			return nil, errBeingDeleted(record)
		case path.Exists():
			return w, m.notePullRequest(ctx, w)
		}
	}
	switch {
	case path.Exists():
		if err := plan.storeSettings(ctx, project.Path); err != nil {
			return nil, err
		}
		return m.adopt(r, path)
	case pathExists(string(path)) || !m.owns(path):
		// Someone else's may be on a disk that is not mounted.
		return nil, tools.Errorf(tools.CodeConflict, "branch %s is checked out at %s, which is missing or no longer a worktree", plan.name, path).
			WithHint("Restore it, or run git worktree prune in %s.", project.Path)
	}
	if losses, err := project.Path.UnsavedEntry(ctx, git.Worktree{Path: string(path)}); err != nil {
		return nil, err
	} else if len(losses) > 0 {
		return nil, tools.Errorf(tools.CodeConflict, "branch %s is checked out at %s, which is missing, and forgetting that would destroy %s",
			plan.name, path, validText(strings.Join(losses, "; "))).WithHint("Restore the folder, or delete its workspace with force.")
	}
	if err := project.Path.ForgetWorktree(ctx, string(path)); err != nil || w == nil {
		return nil, err
	}
	m.sessions.closeWorkspace(m.recordOf(w).ID)
	return nil, m.forgetWorkspace(w)
}

// adopt makes a workspace of a worktree as it is, without setup.
func (m *Machine) adopt(r workspaceRecord, path git.Checkout) (*workspace, error) {
	r.Path = path
	if err := writeState(m.workspaceFile(r.ID, recordExtension), r); err != nil {
		return nil, err
	}
	return m.publish(r, nil), nil
}

func (m *Machine) makeWorktree(ctx context.Context, r workspaceRecord, plan branchPlan) (_ *workspace, err error) {
	if r.Path, err = m.claimFolder(filepath.Join(m.dir, worktreesFolder, r.ProjectID), r.Branch); err != nil {
		return nil, err
	}
	defer m.undoOnFailure(&r, &err)
	if err := m.writePending(r); err != nil {
		return nil, err
	}
	// A hook may be a file of the checkout, which for a pull request is a stranger's.
	add := git.NewWorktree{Path: string(r.Path), Branch: r.Branch, NoHooks: r.PullRequest != ""}
	if r.MadeBranch {
		add.Start = r.Start
	}
	// The checkout writes no config, so the two can overlap.
	stored := make(chan error, 1)
	go func() { stored <- plan.storeSettings(ctx, r.Root) }()
	if err := cmp.Or(r.Root.AddWorktree(ctx, add), <-stored); err != nil {
		return nil, err
	}
	setup, err := r.script(setupScript)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if setup != nil {
		r.Setup = setup.firstState()
		if err := writeState(m.workspaceFile(r.ID, pendingExtension), r); err != nil {
			return nil, err
		}
	}
	return m.finishCreation(r, setup)
}

func (m *Machine) makeScratch(ctx context.Context, r workspaceRecord) (_ *workspace, err error) {
	if r.Path, err = m.claimFolder(filepath.Join(m.dir, scratchFolder), r.Name); err != nil {
		return nil, err
	}
	r.Type, r.Root, r.Branch = scratchWorkspace, r.Path, scratchBranch
	defer m.undoOnFailure(&r, &err)
	if err := m.writePending(r); err != nil {
		return nil, err
	}
	if r.Start, err = r.Path.Init(ctx, r.Branch); err != nil {
		return nil, err
	}
	if err := writeState(m.workspaceFile(r.ID, pendingExtension), r); err != nil {
		return nil, err
	}
	return m.finishCreation(r, nil)
}

// claimFolder makes an empty folder named by a slug, so that a script which fails to quote the path is safe.
func (m *Machine) claimFolder(parent, name string) (git.Checkout, error) {
	err := os.MkdirAll(parent, 0o700)
	if err != nil {
		return "", err
	}
	path := freeName(filepath.Join(parent, Slug(name, maxFolderSlug, "workspace")), func(path string) bool {
		if m.findWorkspace(func(r *workspaceRecord) bool { return string(r.Path) == path }) != nil {
			return true
		}
		err = os.Mkdir(path, 0o700)
		return errors.Is(err, fs.ErrExist)
	})
	return git.Checkout(path), err
}

// writePending notes what is about to be made, so that Open can undo it after a crash. It does not wait for the
// disk, and neither does git for the checkout; a worktree whose record a power cut takes can be adopted.
func (m *Machine) writePending(r workspaceRecord) error {
	text, err := encodeState(r)
	if err != nil {
		return err
	}
	return os.WriteFile(m.workspaceFile(r.ID, pendingExtension), text, 0o600)
}

func (m *Machine) finishCreation(r workspaceRecord, setup *script) (*workspace, error) {
	if err := os.Rename(m.workspaceFile(r.ID, pendingExtension), m.workspaceFile(r.ID, recordExtension)); err != nil {
		return nil, err
	}
	return m.publish(r, setup), nil
}

// publish starts a stored workspace's setup, which may be nil, and only then lets others find it.
func (m *Machine) publish(r workspaceRecord, setup *script) *workspace {
	w := newWorkspace(r)
	// A script that ends at once must not record its outcome before the workspace is known.
	w.saving.Lock()
	defer w.saving.Unlock()
	m.beginSetup(w, setup)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.workspaces[r.ID] = w
	return w
}

func (m *Machine) undoOnFailure(r *workspaceRecord, err *error) {
	if *err != nil {
		m.undoCreation(*r)
	}
}

// undoCreation removes whatever part of a workspace was made. If it cannot, the next Open tries again.
func (m *Machine) undoCreation(r workspaceRecord) {
	ctx, stop := context.WithTimeout(context.Background(), undoLimit)
	defer stop()
	err := removeFolder(string(r.Path))
	if err == nil && r.Type == worktreeWorkspace && r.Root.Exists() {
		if err = r.Root.ForgetWorktree(ctx, string(r.Path)); err == nil && r.MadeBranch {
			err = r.Root.DeleteBranchAt(ctx, r.Branch, r.Start)
		}
	}
	if err == nil {
		err = os.RemoveAll(m.workspaceFile(r.ID, pendingExtension))
	}
	if err != nil {
		m.log.Warn("cannot remove a half-made workspace", "path", r.Path, "error", err)
	}
}
