package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// The types of workspace.
const (
	mainWorkspace     = "main"
	worktreeWorkspace = "worktree"
	scratchWorkspace  = "session"
)

// A workspace's record has the first extension while its folder is being made, and the second afterwards.
const (
	pendingExtension = ".pending"
	recordExtension  = ".json"
)

// workspaceRecord is a workspace as stored. A main workspace has none on disk, and is derived from its project.
type workspaceRecord struct {
	ID        string       `json:"id"`
	Type      string       `json:"type"`
	Name      string       `json:"name"`
	ProjectID string       `json:"projectId,omitzero"`
	Path      git.Checkout `json:"path"`
	// Root is the project's main checkout, or Path for a scratch repository.
	Root git.Checkout `json:"root"`
	// Branch is the one that it was made for. Another may be checked out by now.
	Branch string `json:"branch"`
	// MadeBranch says that the branch was made with the workspace.
	MadeBranch bool `json:"madeBranch,omitzero"`
	// Base is the full ref that diffs compare with, and Start the commit that was first checked out.
	Base  string `json:"base,omitzero"`
	Start string `json:"start,omitzero"`
	// PullRequest is the number of the one that its files come from, which makes them a stranger's.
	PullRequest string    `json:"pullRequest,omitzero"`
	UserID      string    `json:"userId,omitzero"`
	TaskID      string    `json:"taskId,omitzero"`
	Setup       Setup     `json:"setup"`
	CreatedAt   time.Time `json:"createdAt"`
	UpdatedAt   time.Time `json:"updatedAt"`
}

// workspace is one that exists.
type workspace struct {
	// busy is held while it is deleted or its setup is started, and saving while its file is written.
	busy   turn
	saving sync.Mutex

	// Machine.mu guards these.
	record   workspaceRecord
	setup    *setupGate
	deleting bool
}

func newWorkspace(record workspaceRecord) *workspace {
	return &workspace{busy: make(turn, 1), record: record, setup: settledGate(record)}
}

// place is where terminals of a workspace start.
type place struct {
	ID, Dir string
	// Env tells programs about the workspace.
	Env   []string
	setup *setupGate
}

// place returns a workspace's as it is now. Its folder may be gone.
func (m *Machine) place(workspaceID string) (*place, error) {
	w, err := m.workspace(workspaceID)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	record, gate, deleting := w.record, w.setup, w.deleting
	m.mu.Unlock()
	if deleting {
		return nil, errBeingDeleted(record)
	}
	return record.place(gate), nil
}

func errBeingDeleted(r workspaceRecord) error {
	return tools.Errorf(tools.CodeConflict, "workspace %q is being deleted", r.Name).WithHint("Wait for that to end, then create it again.")
}

func (r workspaceRecord) place(gate *setupGate) *place {
	prefixes := []string{"TOOLYARD_"}
	if r.scriptFolder() == referenceFolder {
		prefixes = append(prefixes, "SUPERSET_")
	}
	p := &place{ID: r.ID, Dir: string(r.Path), setup: gate}
	for _, prefix := range prefixes {
		p.Env = append(p.Env, prefix+"WORKSPACE_ID="+r.ID, prefix+"WORKSPACE_PATH="+p.Dir, prefix+"ROOT_PATH="+string(r.Root))
	}
	return p
}

func (m *Machine) workspace(id string) (*workspace, error) {
	m.mu.Lock()
	w := m.workspaces[id]
	m.mu.Unlock()
	if w != nil {
		return w, nil
	}
	projects, err := readProjects(m.dir)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(projects, func(p projectRecord) bool { return p.MainID == id }); i >= 0 {
		return newWorkspace(projects[i].main()), nil
	}
	return nil, tools.NotFound("workspace", id).WithHint("Take one from workspaces_list.")
}

func (p projectRecord) main() workspaceRecord {
	return workspaceRecord{
		ID: p.MainID, Type: mainWorkspace, Name: p.Name, ProjectID: p.ID, Path: p.Path, Root: p.Path, Branch: "HEAD",
		Setup: Setup{Status: setupNone}, CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt,
	}
}

func (m *Machine) recordOf(w *workspace) workspaceRecord {
	m.mu.Lock()
	defer m.mu.Unlock()
	return w.record
}

// findWorkspace returns a stored workspace that matches, or nil.
func (m *Machine) findWorkspace(matches func(*workspaceRecord) bool) *workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workspaces {
		if matches(&w.record) {
			return w
		}
	}
	return nil
}

// ListWorkspaces lists them all, oldest first.
func (m *Machine) ListWorkspaces(ctx context.Context, call Call, _ Nothing) ([]ListedWorkspace, error) {
	projects, err := readProjects(m.dir)
	if err != nil {
		return nil, err
	}
	var records []workspaceRecord
	names := map[string]string{}
	for _, p := range projects {
		records, names[p.ID] = append(records, p.main()), p.Name
	}
	m.mu.Lock()
	for w := range maps.Values(m.workspaces) {
		records = append(records, w.record)
	}
	m.mu.Unlock()
	slices.SortFunc(records, func(a, b workspaceRecord) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	listed, agents := make([]ListedWorkspace, len(records)), m.sessions.agentsByWorkspace()
	for i, r := range records {
		listed[i] = ListedWorkspace{
			Workspace: r.shown(ctx, call), WorktreeExists: r.Path.Exists(), ProjectName: optional.Of(names[r.ProjectID]), SetupStatus: r.Setup.Status,
			SetupOutput: r.Setup.Output, Agents: agents[r.ID],
		}
	}
	return listed, nil
}

// RenameWorkspace changes a workspace's name, and neither its branch nor its folder.
func (m *Machine) RenameWorkspace(ctx context.Context, call Call, in WorkspaceName) (Workspace, error) {
	w, err := m.workspace(in.ID)
	if err != nil {
		return Workspace{}, err
	}
	if m.recordOf(w).Type == mainWorkspace {
		return Workspace{}, tools.Errorf(tools.CodeConflict, "a project's own checkout is named after its branch").WithHint("Rename one of its worktrees instead.")
	}
	if err := m.updateWorkspace(w, func(r *workspaceRecord) { r.Name = in.Name }); err != nil {
		return Workspace{}, err
	}
	return m.recordOf(w).shown(ctx, call), nil
}

func (r workspaceRecord) shown(ctx context.Context, call Call) Workspace {
	branch := cmp.Or(r.Path.Branch(ctx), r.Branch)
	if r.Type == mainWorkspace {
		r.Name = branch
	}
	return Workspace{
		ID: r.ID, OrganizationID: call.OrganizationID, HostID: call.HostID, ProjectID: optional.Of(r.ProjectID),
		Name: r.Name, Branch: branch, Type: r.Type, CreatedByUserID: optional.Of(r.UserID), TaskID: optional.Of(r.TaskID),
		WorktreePath: string(r.Path), CreatedAt: Timestamp(r.CreatedAt), UpdatedAt: Timestamp(r.UpdatedAt),
	}
}

func (m *Machine) workspaceFile(id, extension string) string {
	return filepath.Join(m.dir, workspacesFolder, id+extension)
}

// updateWorkspace changes a record on disk, and then in memory.
func (m *Machine) updateWorkspace(w *workspace, change func(*workspaceRecord)) error {
	w.saving.Lock()
	defer w.saving.Unlock()
	record := m.recordOf(w)
	if _, err := m.workspace(record.ID); err != nil {
		return err
	}
	change(&record)
	record.UpdatedAt = time.Now().UTC()
	if err := writeState(m.workspaceFile(record.ID, recordExtension), record); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w.record = record
	return nil
}

func (m *Machine) forgetWorkspace(w *workspace) error {
	w.saving.Lock()
	defer w.saving.Unlock()
	id := m.recordOf(w).ID
	if err := os.RemoveAll(m.workspaceFile(id, recordExtension)); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.workspaces, id)
	return nil
}

// loadWorkspaces reads the records, and undoes the creations and deletions that a crash cut off.
func (m *Machine) loadWorkspaces() error {
	folder := filepath.Join(m.dir, workspacesFolder)
	records, faults := readStates[workspaceRecord](folder, recordExtension)
	for _, r := range records {
		if r.Setup.Status == setupRunning {
			r.Setup = Setup{Status: setupFailed, Output: setupCutOff}
		}
		if !pathExists(string(r.Path)) && pathExists(string(r.aside())) {
			faults = errors.Join(faults, os.Rename(string(r.aside()), string(r.Path)))
		}
		m.workspaces[r.ID] = newWorkspace(r)
	}
	pending, err := readStates[workspaceRecord](folder, pendingExtension)
	for _, r := range pending {
		if m.workspaces[r.ID] == nil && m.owns(r.Path) {
			m.undoCreation(r)
		}
	}
	return errors.Join(faults, err)
}

// owns reports whether a checkout is in the host's directory, and so was made by it.
func (m *Machine) owns(path git.Checkout) bool {
	return slices.ContainsFunc([]string{worktreesFolder, scratchFolder}, func(folder string) bool {
		return strings.HasPrefix(string(path), filepath.Join(m.dir, folder)+string(filepath.Separator))
	})
}
