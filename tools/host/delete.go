package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const (
	teardownLabel = "Workspace Teardown"
	teardownLimit = 60 * time.Second
)

// unsavedError is a refusal to delete.
type unsavedError struct{ shown *tools.Error }

func (e unsavedError) Error() string { return e.shown.Message }
func (e unsavedError) Unwrap() error { return e.shown }

// DeleteWorkspace closes a workspace's terminals, runs its teardown and removes its folder. It keeps the branch.
func (m *Machine) DeleteWorkspace(ctx context.Context, call Call, in WorkspaceRemoval) (RemovedWorkspace, error) {
	w, err := m.workspace(in.ID)
	if tools.HasCode(err, tools.CodeNotFound) {
		return RemovedWorkspace{Success: true}, nil
	} else if err != nil {
		return RemovedWorkspace{}, err
	}
	record := m.recordOf(w)
	if record.Type == mainWorkspace {
		return RemovedWorkspace{}, tools.Errorf(tools.CodeConflict, "a project's own checkout cannot be deleted").
			WithHint("To forget the project, run on the host: toolyard project remove %s", record.ProjectID)
	}
	call.Progress("Deleting " + record.Name)
	late := tools.Errorf(tools.CodeTimeout, "workspace %q is still being deleted", record.Name).WithHint("Call workspaces_delete again to wait for the end.")
	return answerInTime(ctx, m, late, func(ctx context.Context) (RemovedWorkspace, error) {
		return m.deleteWorkspace(ctx, w, in.Force, nil)
	})
}

// deleteWorkspace goes ahead only if spare, which may be nil, returns no error. That is asked once no new
// terminal can be opened, and before anything has been changed.
func (m *Machine) deleteWorkspace(ctx context.Context, w *workspace, force bool, spare func(workspaceRecord) error) (RemovedWorkspace, error) {
	if err := w.busy.take(ctx); err != nil {
		return RemovedWorkspace{}, err
	}
	defer w.busy.give()
	d := deletion{Machine: m, target: w, record: m.recordOf(w), force: force}
	if _, err := m.workspace(d.record.ID); tools.HasCode(err, tools.CodeNotFound) {
		return RemovedWorkspace{Success: true}, nil
	}
	if err := d.check(ctx, ""); err != nil {
		return RemovedWorkspace{}, err
	}
	m.markDeleting(w, true)
	defer m.markDeleting(w, false)
	if spare != nil {
		if err := spare(d.record); err != nil {
			return RemovedWorkspace{}, err
		}
	}
	m.sessions.closeWorkspace(d.record.ID)
	// A caller who leaves now would otherwise cut teardown off halfway.
	ctx = m.life
	if err := d.tearDown(ctx); err != nil {
		return RemovedWorkspace{}, err
	}
	existed := pathExists(string(d.record.Path))
	if err := d.remove(ctx); err != nil {
		return RemovedWorkspace{}, err
	}
	if err := m.forgetWorkspace(w); err != nil {
		return RemovedWorkspace{}, err
	}
	return RemovedWorkspace{Success: true, WorktreeRemoved: existed && !pathExists(string(d.record.Path)), Warnings: d.warnings}, nil
}

func (m *Machine) markDeleting(w *workspace, deleting bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.deleting = deleting
}

// deletion is one under way.
type deletion struct {
	*Machine
	target   *workspace
	record   workspaceRecord
	force    bool
	warnings []string
}

// How far a deletion had got when it found work to lose.
const (
	afterClosing  = "Its terminals have been closed. "
	afterTeardown = "Its terminals have been closed, and any teardown has run. "
)

// check refuses if the deletion would now lose work.
func (d *deletion) check(ctx context.Context, stage string) error {
	if d.force {
		return nil
	}
	losses, err := d.losses(ctx)
	return d.refusal(ctx, losses, err, stage)
}

func (d *deletion) refusal(ctx context.Context, losses []string, err error, stage string) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return unsavedError{tools.Errorf(tools.CodeConflict, "cannot tell whether deleting workspace %q would destroy work: %v", d.record.Name, err).
			WithHint("%sLook in %s, then delete it with force.", stage, d.record.Path)}
	case len(losses) > 0:
		return unsavedError{tools.Errorf(tools.CodeConflict, "deleting workspace %q would destroy %s", d.record.Name, validText(strings.Join(losses, "; "))).
			WithHint("%sCommit, push or move that so that it outlives the workspace, or delete it with force.", stage)}
	}
	return nil
}

func (d *deletion) losses(ctx context.Context) (losses []string, err error) {
	r := d.record
	present := pathExists(string(r.Path))
	if r.Type == worktreeWorkspace && r.Root.Exists() {
		var entry git.Worktree
		err := d.repository(r.Root).inTurn(ctx, func() error {
			all, err := r.Root.Worktrees(ctx)
			if i := slices.IndexFunc(all, func(w git.Worktree) bool { return w.Path == string(r.Path) }); i >= 0 {
				entry = all[i]
			}
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case entry.Locked:
			return []string{"a worktree that someone has locked with git worktree lock"}, nil
		case !present:
			return r.Root.UnsavedEntry(ctx, entry)
		}
	}
	if !present {
		return nil, nil
	}
	return r.Path.Unsaved(ctx, r.Start)
}

// tearDown runs the script, if there is one. Its failure is a warning.
func (d *deletion) tearDown(ctx context.Context) error {
	if !d.record.Path.Exists() {
		return nil
	}
	s, err := d.currentScript(ctx, d.target, teardownScript)
	if err != nil {
		d.warnings = append(d.warnings, "Teardown did not run: "+explainFailure(err))
	}
	if s == nil {
		return nil
	}
	// An agent may have written something as it ended.
	if err := d.check(ctx, afterClosing); err != nil {
		return err
	}
	terminal, err := d.sessions.startScript(d.record.place(settledGate(workspaceRecord{})), teardownLabel, s.dir, s.argv)
	if err != nil {
		d.warnings = append(d.warnings, "Teardown did not run: "+explainFailure(err))
		return ctx.Err()
	}
	defer d.sessions.closeWorkspace(d.record.ID)
	select {
	case <-terminal.done():
		if code := terminal.exitCode(); code != 0 {
			d.warnings = append(d.warnings, fmt.Sprintf("Teardown failed with exit code %d:\n%s", code, terminal.output(maxScriptOutput)))
		}
	case <-time.After(teardownLimit):
		d.warnings = append(d.warnings, fmt.Sprintf("Teardown was stopped after %s:\n%s", teardownLimit, terminal.output(maxScriptOutput)))
	}
	return ctx.Err()
}

// aside is where a workspace's folder is while it is removed. No slug has a dot, so the name is free.
func (r workspaceRecord) aside() git.Checkout { return r.Path + git.Checkout(".deleting-"+r.ID) }

// remove takes the folder away, and git's entry for it.
func (d *deletion) remove(ctx context.Context) error {
	r := d.record
	if err := d.check(ctx, afterTeardown); err != nil {
		return err
	}
	if pathExists(string(r.Path)) && !r.Path.IsWorktree() && !d.owns(r.Path) {
		d.warnings = append(d.warnings, fmt.Sprintf("%s was left in place, since it is no longer the worktree that was adopted.", r.Path))
		return nil
	}
	if err := d.setAside(ctx); err != nil {
		return err
	}
	if err := removeFolder(string(r.aside())); err != nil {
		d.warnings = append(d.warnings, fmt.Sprintf("Some files are left in %s: %v.", r.aside(), err))
	}
	if r.Type != worktreeWorkspace || !r.Root.Exists() {
		return nil
	}
	if err := d.repository(r.Root).inTurn(ctx, func() error { return r.Root.ForgetWorktree(ctx, string(r.Path)) }); err != nil {
		d.warnings = append(d.warnings, fmt.Sprintf("git still lists the worktree (%v). Run git worktree prune in %s.", err, r.Root))
	}
	return nil
}

// setAside moves the folder before the last look at it. An editor that saves before the move is seen, and one that
// saves after it finds no folder, so neither has its file removed in silence.
func (d *deletion) setAside(ctx context.Context) error {
	path, aside := string(d.record.Path), d.record.aside()
	if !pathExists(path) {
		return nil
	}
	if err := os.Rename(path, string(aside)); err != nil {
		return tools.Errorf(tools.CodeConflict, "the workspace's folder cannot be removed: %v", err).WithHint("Remove it on the host, then delete the workspace again.")
	}
	if d.force {
		return nil
	}
	losses, err := aside.UnsavedFiles(ctx)
	refusal := d.refusal(ctx, losses, err, afterTeardown)
	if refusal != nil && os.Rename(string(aside), path) != nil {
		return d.refusal(context.WithoutCancel(ctx), losses, err, fmt.Sprintf("Its files are now in %s. ", aside))
	}
	return refusal
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[unsavedError](err)
	return refused
}
