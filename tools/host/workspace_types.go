package host

import "time"

// Project is a git repository that the host's owner has registered.
type Project struct {
	ID              string  `json:"id"`
	Name            string  `json:"name"`
	RepoPath        string  `json:"repoPath"`
	RepoOwner       *string `json:"repoOwner"`
	RepoName        *string `json:"repoName"`
	RepoURL         *string `json:"repoUrl"`
	WorktreeBaseDir string  `json:"worktreeBaseDir"`
	Icon            *string `json:"icon"`
	Color           *string `json:"color"`
	// The times are milliseconds since 1970.
	CreatedAt int64 `json:"createdAt"`
	UpdatedAt int64 `json:"updatedAt"`
}

// Workspace is a directory that terminals and agents run in.
type Workspace struct {
	ID              string  `json:"id"`
	OrganizationID  string  `json:"organizationId"`
	ProjectID       *string `json:"projectId"`
	HostID          string  `json:"hostId"`
	Name            string  `json:"name"`
	Branch          string  `json:"branch"`
	Type            string  `json:"type" limit:"enum=main|worktree|session"`
	CreatedByUserID *string `json:"createdByUserId"`
	TaskID          *string `json:"taskId"`
	WorktreePath    string  `json:"worktreePath"`
	CreatedAt       string  `json:"createdAt"`
	UpdatedAt       string  `json:"updatedAt"`
}

// ListedWorkspace is a workspace with its present state.
type ListedWorkspace struct {
	Workspace
	WorktreeExists bool    `json:"worktreeExists"`
	ProjectName    *string `json:"projectName"`
	SetupStatus    string  `json:"setupStatus" limit:"enum=none|running|succeeded|failed"`
	ArchivedAt     *string `json:"archivedAt"`
	ArchiveReason  *string `json:"archiveReason"`
	// SetupOutput is the end of what a failed setup printed.
	SetupOutput string `json:"setupOutput,omitzero"`
	// Agents are those whose terminals can still be read, oldest first.
	Agents []ListedAgent `json:"agents"`
}

// ListedAgent is an agent in a workspace. AgentState says more of it.
type ListedAgent struct {
	SessionID string `json:"sessionId"`
	Label     string `json:"label"`
	State     string `json:"state" limit:"enum=waiting_for_setup|working|needs_input|turn_done|quiet|exited|not_started"`
	ExitCode  *int   `json:"exitCode"`
}

// NewWorkspace says what to check out and what to start there.
type NewWorkspace struct {
	Name         string        `json:"name" limit:"min=1,max=200"`
	ProjectID    string        `json:"projectId,omitzero" jsonschema:"Without it, an empty scratch repository is made."`
	Branch       string        `json:"branch,omitzero" limit:"min=1" jsonschema:"An existing or a new branch. By default it is named after the workspace."`
	PR           int           `json:"pr,omitzero" limit:"min=1" jsonschema:"A pull request's number, in place of branch."`
	BaseBranch   string        `json:"baseBranch,omitzero" jsonschema:"What a new branch starts from. By default, the repository's default branch."`
	TaskID       string        `json:"taskId,omitzero" jsonschema:"The task that this is for. It is moved to a started status."`
	Command      string        `json:"command,omitzero" limit:"min=1" jsonschema:"A shell command to run in a terminal after setup."`
	Agents       []AgentLaunch `json:"agents,omitzero" limit:"max=20" jsonschema:"Agents to start after setup."`
	WaitForSetup *bool         `json:"waitForSetup,omitzero" jsonschema:"Give false to answer as soon as setup has begun. The default is true."`
}

// AgentLaunch is an agent to start with its workspace.
type AgentLaunch struct {
	Agent         string   `json:"agent" limit:"min=1" jsonschema:"An id from agents_list."`
	Prompt        string   `json:"prompt" limit:"min=1"`
	AttachmentIDs []string `json:"attachmentIds,omitzero" jsonschema:"Not supported; leave it empty."`
}

// CreatedWorkspace is a workspace and what was started in it.
type CreatedWorkspace struct {
	Workspace     Workspace         `json:"workspace"`
	Terminals     []LabeledTerminal `json:"terminals"`
	Agents        []LaunchOutcome   `json:"agents"`
	AlreadyExists bool              `json:"alreadyExists"`
	Setup         Setup             `json:"setup"`
	Warnings      []string          `json:"warnings"`
}

// LabeledTerminal is the terminal of a workspace's setup or command.
type LabeledTerminal struct {
	TerminalID string `json:"terminalId"`
	Label      string `json:"label"`
}

// LaunchOutcome says whether one agent was started, or will be once setup has succeeded.
type LaunchOutcome struct {
	OK        bool   `json:"ok"`
	Kind      string `json:"kind,omitzero"`
	SessionID string `json:"sessionId,omitzero"`
	Label     string `json:"label,omitzero"`
	Error     string `json:"error,omitzero"`
}

// Setup is how a workspace's setup script went.
type Setup struct {
	Status   string `json:"status" limit:"enum=none|running|succeeded|failed"`
	ExitCode *int   `json:"exitCode,omitzero"`
	// Output is the end of what a failed script printed.
	Output string `json:"output,omitzero"`
}

// WorkspaceName renames a workspace.
type WorkspaceName struct {
	ID   string `json:"id"`
	Name string `json:"name" limit:"min=1,max=200"`
}

// DiffRequest asks for a workspace's changes.
type DiffRequest struct {
	WorkspaceID string   `json:"workspaceId"`
	Paths       []string `json:"paths,omitzero" limit:"max=100" jsonschema:"Limit the patch to these files and folders."`
	MaxBytes    int      `json:"maxBytes,omitzero" limit:"min=1,max=4000000" jsonschema:"The most of the patch to return. The default is 60000."`
}

// Diff is all that differs from a workspace's base, committed or not.
type Diff struct {
	Branch     string        `json:"branch"`
	Base       string        `json:"base"`
	BaseCommit string        `json:"baseCommit"`
	Files      []ChangedFile `json:"files"`
	Commits    []Commit      `json:"commits"`
	Patch      string        `json:"patch"`
	// Truncated is set if the patch, the files or the commits were cut short.
	Truncated bool `json:"truncated"`
}

// ChangedFile is one file of a diff.
type ChangedFile struct {
	Path        string `json:"path"`
	Status      string `json:"status" limit:"enum=added|modified|deleted|renamed|untracked|conflicted"`
	OldPath     string `json:"oldPath,omitzero"`
	Uncommitted bool   `json:"uncommitted"`
}

// Commit is one that the base lacks.
type Commit struct {
	Hash    string `json:"hash"`
	Author  string `json:"author"`
	Date    string `json:"date"`
	Subject string `json:"subject"`
}

// WorkspaceRemoval deletes a workspace.
type WorkspaceRemoval struct {
	ID    string `json:"id"`
	Force bool   `json:"force,omitzero" jsonschema:"Delete it even if that destroys uncommitted work, or commits that no branch holds."`
}

// RemovedWorkspace says what a deletion did.
type RemovedWorkspace struct {
	Success         bool     `json:"success"`
	WorktreeRemoved bool     `json:"worktreeRemoved"`
	BranchDeleted   bool     `json:"branchDeleted"`
	Warnings        []string `json:"warnings"`
}

// NewRun starts an automation's agent in its headless form. Repeating one with the same id starts nothing.
type NewRun struct {
	RunID string `json:"runId"`
	// Name names a new workspace and, with the time At, its branch.
	Name   string    `json:"name"`
	At     time.Time `json:"at"`
	Agent  string    `json:"agent"`
	Prompt string    `json:"prompt"`
	// WorkspaceID is used if it still exists. Otherwise a worktree of the project is made, or without one, a scratch repository.
	WorkspaceID string `json:"workspaceId,omitzero"`
	ProjectID   string `json:"projectId,omitzero"`
	// MaxSeconds bounds setup and agent together.
	MaxSeconds int `json:"maxSeconds"`
}

// RunID names a run.
type RunID struct {
	RunID string `json:"runId"`
}

// How a run stands on its host.
const (
	RunRunning   = "running"
	RunSucceeded = "succeeded"
	RunFailed    = "failed"
	RunTimedOut  = "timed_out"
	// RunInterrupted is for one whose host stopped, or whose terminal was closed.
	RunInterrupted = "interrupted"
)

// Run is a run as its host knows it. The host keeps it, across restarts, until it is tidied.
type Run struct {
	Status      string    `json:"status"`
	WorkspaceID string    `json:"workspaceId"`
	TerminalID  string    `json:"terminalId"`
	ExitCode    *int      `json:"exitCode,omitzero"`
	Error       string    `json:"error,omitzero"`
	Output      string    `json:"output,omitzero"`
	FinishedAt  time.Time `json:"finishedAt,omitzero"`
}

// TidiedRun says whether a run's workspace was removed with it.
type TidiedRun struct {
	WorkspaceRemoved bool `json:"workspaceRemoved"`
}
