package work

import (
	"context"
	"reflect"

	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/work/builtin"
)

const (
	reads    = builtin.Reads
	adds     = builtin.Adds
	sets     = builtin.Sets
	destroys = builtin.Destroys
)

// The built-in tools. docs/tools.md is written from them.
var (
	TasksList               = anywhere("tasks_list", reads, "List the organization's tasks, newest first. A very long description is cut; tasks_get has all of it.", (*Service).listTasks)
	TasksGet                = anywhere("tasks_get", reads, "Get a task by its id or slug. An unknown one gives null.", (*Service).getTask)
	TasksCreate             = anywhere("tasks_create", adds, "File a task in the organization.", (*Service).createTask)
	TasksUpdate             = anywhere("tasks_update", sets, "Change a task. A field that is left out stays, and null clears it.", (*Service).updateTask)
	TasksDelete             = anywhere("tasks_delete", destroys, "Delete a task.", (*Service).deleteTask)
	TasksStatusesList       = anywhere("tasks_statuses_list", reads, "List the statuses that a task can have.", (*Service).listStatuses)
	OrganizationMembersList = anywhere("organization_members_list", reads, "List the people that a task can be assigned to.", (*Service).listMembers)
	HostsList               = anywhere("hosts_list", reads, "List the machines on which you can run coding agents and terminals.", (*Service).listHosts)

	ProjectsList     = forwarded("projects_list", reads, "List a host's git repositories. Its owner adds one with: toolyard project add PATH", host.ListProjects)
	WorkspacesList   = forwarded("workspaces_list", reads, "List a host's workspaces.", host.ListWorkspaces)
	WorkspacesCreate = onHost("workspaces_create", adds, "Make a git worktree for a branch or a pull request, run its setup, and then start agents or a command in it. "+
		"Give each parallel agent a workspace of its own, and follow them with agents_wait.", (*Service).createWorkspace)
	WorkspacesUpdate = forwarded("workspaces_update", sets, "Rename a workspace.", host.RenameWorkspace)
	WorkspacesDiff   = forwarded("workspaces_diff", reads, "Show what a workspace changes against its base: files, commits and a patch, uncommitted and untracked work included.", host.DiffWorkspace)
	WorkspacesDelete = forwarded("workspaces_delete", destroys, "Close a workspace's terminals and remove its worktree, keeping the branch. It refuses to destroy work unless forced.", host.DeleteWorkspace)

	AgentsList   = forwarded("agents_list", reads, "List the coding agents that a host knows, and which are installed.", host.ListAgents)
	AgentsCreate = forwarded("agents_create", adds, "Start a coding agent in a workspace. Follow it with agents_wait, and answer it with terminals_send.", host.CreateAgent)
	AgentsWait   = forwarded("agents_wait", reads, "Wait until agents finish their turn, need input or exit, and get each one's state and last message. "+
		"It returns within 45 seconds; call it again while timedOut is true.", host.WaitForAgents)

	TerminalsCreate = forwarded("terminals_create", adds, "Open a shell in a workspace, and optionally run a command in it.", host.CreateTerminal)
	TerminalsList   = forwarded("terminals_list", reads, "List a workspace's terminals, agents' included.", host.ListTerminals)
	TerminalsSend   = forwarded("terminals_send", adds, "Type text or press keys in a terminal. An agent's sessionId is its terminalId. Answer a menu with keys, since it may ignore text and take the Enter as a yes.", host.SendToTerminal)
	TerminalsRead   = forwarded("terminals_read", reads, "Read a terminal's screen and scrollback as text.", host.ReadTerminal)
	TerminalsWait   = forwarded("terminals_wait", reads, "Wait until a terminal's program exits, prints a pattern or goes quiet, and read it. It returns within 45 seconds.", host.WaitForTerminal)
	TerminalsClose  = forwarded("terminals_close", destroys, "Close a terminal and end every process in it.", host.CloseTerminal)

	AutomationsList      = anywhere("automations_list", reads, "List the organization's scheduled agent runs, newest first.", (*Service).listAutomations)
	AutomationsGet       = anywhere("automations_get", reads, "Get an automation and its schedule.", (*Service).getAutomation)
	AutomationsGetPrompt = anywhere("automations_get_prompt", reads, "Get an automation's prompt.", (*Service).getPrompt)
	AutomationsCreate    = withHost("automations_create", adds, "Run a coding agent on a schedule, without a person, each time in a new workspace unless one is named.", (*Service).createAutomation)
	AutomationsUpdate    = withHost("automations_update", sets, "Change one of your automations. A field that is left out stays, and null clears it.", (*Service).updateAutomation)
	AutomationsSetPrompt = withHost("automations_set_prompt", sets, "Replace the prompt of one of your automations.", (*Service).setPrompt)
	AutomationsPause     = anywhere("automations_pause", sets, "Stop one of your automations from running on its schedule.", (*Service).pauseAutomation)
	AutomationsResume    = withHost("automations_resume", sets, "Let a paused automation run again from now on.", (*Service).resumeAutomation)
	AutomationsDelete    = anywhere("automations_delete", destroys, "Delete one of your automations and the record of its runs, and stop any that is under way.", (*Service).deleteAutomation)
	AutomationsRun       = withHost("automations_run", adds, "Start one of your automations now, even if it is paused. See automations_logs for how it ends.", (*Service).runAutomation)
	AutomationsLogs      = anywhere("automations_logs", reads, "List the runs of one of your automations, newest first, with how each ended and its output.", (*Service).listRuns)
)

type call = builtin.Call

type tool struct {
	*builtin.Tool[*Service]
	// needsHost hides and refuses the tool unless the caller may use a host.
	needsHost bool
}

// declared is every built-in tool, in the order above.
var declared []tool

// Tool names a built-in tool, with the types of its arguments and its result.
type Tool[In, Out any] string

func declare[In, Out any](t tool) Tool[In, Out] {
	declared = append(declared, t)
	return Tool[In, Out](t.Name)
}

func anywhere[In, Out any](name string, effect builtin.Effect, description string, run func(*Service, context.Context, call, In) (Out, error)) Tool[In, Out] {
	return declare[In, Out](tool{Tool: builtin.Declare(name, effect, description, run)})
}

// withHost declares a tool that decides what will run on a host.
func withHost[In, Out any](name string, effect builtin.Effect, description string, run func(*Service, context.Context, call, In) (Out, error)) Tool[In, Out] {
	return declare[In, Out](tool{builtin.Declare(name, effect, description, run), true})
}

type hostChoice struct {
	HostID string `json:"hostId,omitzero" jsonschema:"From hosts_list. It can be left out if you have one host."`
}

// onHost declares a tool that takes a hostId.
func onHost[In, Out any](name string, effect builtin.Effect, description string, run func(*Service, context.Context, call, In) (Out, error)) Tool[In, Out] {
	t := builtin.Declare(name, effect, description, run)
	t.Extra = reflect.TypeFor[hostChoice]()
	return declare[In, Out](tool{t, true})
}

// forwarded declares a tool that is one of a host's operations.
func forwarded[In, Out any](name string, effect builtin.Effect, description string, operation host.Operation[In, Out]) Tool[In, Out] {
	return onHost(name, effect, description, func(s *Service, ctx context.Context, c call, in In) (Out, error) {
		return forward(ctx, s, c, operation, in)
	})
}

func forward[In, Out any](ctx context.Context, s *Service, c call, operation host.Operation[In, Out], in In) (out Out, _ error) {
	chosen, err := s.Hosts.choose(c.Caller, c.Arguments.Text("hostId"))
	if err != nil {
		return out, err
	}
	return on(ctx, s.Hosts, c.Caller, chosen, operation, in, c.Progress)
}
