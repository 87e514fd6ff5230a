package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const (
	commandLabel = "Command"
	// maxNameSlug bounds the part of a branch's name that comes from its workspace's.
	maxNameSlug = 25
)

// CreateWorkspace checks a branch out, or finds the workspace that has it, and starts what is asked for there.
// It waits for setup, but a caller who leaves during that wait stops nothing.
func (m *Machine) CreateWorkspace(ctx context.Context, call Call, in NewWorkspace) (CreatedWorkspace, error) {
	if err := m.checkNewWorkspace(in); err != nil {
		return CreatedWorkspace{}, err
	}
	waiting, stop := context.WithTimeout(ctx, m.longestWait)
	defer stop()
	late := tools.Errorf(tools.CodeTimeout, "workspace %q is still being checked out", in.Name).
		WithHint("Do not create it again. It will appear in workspaces_list, and its agents will start.")
	made, err := answerInTime(ctx, m, late, func(ctx context.Context) (launched, error) {
		request := branchRequest{name: in.Branch, pullRequest: in.PR, base: in.BaseBranch}
		if in.Branch == "" && in.PR == 0 {
			request.stem = Slug(in.Name, maxNameSlug, "workspace")
		}
		opened, err := m.openWorkspace(ctx, workspaceRecord{Name: in.Name, ProjectID: in.ProjectID, UserID: call.UserID, TaskID: in.TaskID}, request)
		if err != nil {
			return launched{}, err
		}
		return m.launchIn(opened, call, in)
	})
	if err != nil {
		return CreatedWorkspace{}, err
	}
	if in.WaitForSetup == nil || *in.WaitForSetup {
		made.gate.wait(waiting, call.Progress)
	}
	return made.result(), nil
}

func (m *Machine) checkNewWorkspace(in NewWorkspace) error {
	if in.ProjectID == "" {
		for _, field := range []struct {
			name  string
			given bool
		}{{"branch", in.Branch != ""}, {"pr", in.PR != 0}, {"baseBranch", in.BaseBranch != ""}, {"taskId", in.TaskID != ""}} {
			if field.given {
				return tools.Invalid(field.name, "needs a projectId").WithHint("Take one from projects_list, or leave %s out for a scratch repository.", field.name)
			}
		}
	}
	if in.Branch != "" && in.PR != 0 {
		return tools.Invalid("pr", "cannot be given with branch").WithHint("Leave one of them out.")
	}
	if err := git.CheckBranch(in.Branch); in.Branch != "" && err != nil {
		return tools.Invalid("branch", err.Error()).WithHint("Use a name such as fix/login.")
	}
	if err := git.CheckBranch(strings.TrimPrefix(in.BaseBranch, git.Heads)); in.BaseBranch != "" && err != nil {
		return tools.Invalid("baseBranch", err.Error()).WithHint("Give an existing branch, or leave it out for the default one.")
	}
	for i, agent := range in.Agents {
		if len(agent.AttachmentIDs) > 0 {
			return tools.Invalid(fmt.Sprintf("agents.%d.attachmentIds", i), "is not supported").WithHint("Put the files' paths in the prompt.")
		}
		if err := m.sessions.checkAgent(agent.Agent, false); err != nil {
			return err
		}
	}
	return nil
}

// launched is a workspace whose command and agents wait at its gate, or have passed it.
type launched struct {
	CreatedWorkspace
	gate *setupGate
}

func (m *Machine) launchIn(opened openedWorkspace, call Call, in NewWorkspace) (launched, error) {
	record := m.recordOf(opened.workspace)
	p, err := m.place(record.ID)
	if err != nil {
		return launched{}, err
	}
	out := CreatedWorkspace{Workspace: record.shown(m.life, call), AlreadyExists: opened.existed, Warnings: opened.warnings}
	if setup := p.setup.terminal; setup != nil && (!opened.existed || p.setup.state().Status != setupSucceeded) {
		out.Terminals = append(out.Terminals, LabeledTerminal{TerminalID: setup.id, Label: setupLabel})
	}
	if in.Command != "" {
		if terminal, err := m.sessions.startCommand(p, commandLabel, in.Command); err != nil {
			out.Warnings = append(out.Warnings, "The command was not started: "+explainFailure(err))
		} else {
			out.Terminals = append(out.Terminals, LabeledTerminal{TerminalID: terminal.id, Label: commandLabel})
		}
	}
	for _, agent := range in.Agents {
		terminal, err := m.sessions.startAgent(p, NewAgent{InWorkspace: InWorkspace{p.ID}, Agent: agent.Agent, Prompt: agent.Prompt}, false)
		if err != nil {
			out.Agents = append(out.Agents, LaunchOutcome{Error: explainFailure(err)})
		} else {
			out.Agents = append(out.Agents, LaunchOutcome{OK: true, Kind: "terminal", SessionID: terminal.id, Label: terminal.label})
		}
	}
	return launched{out, p.setup}, nil
}

// result reports setup as it stands now, and what that means for those who waited for it.
func (l launched) result() CreatedWorkspace {
	out := l.CreatedWorkspace
	switch out.Setup = l.gate.state(); out.Setup.Status {
	case setupRunning:
		out.Warnings = append(out.Warnings, "Setup is still running. Agents and the command start once it has succeeded.")
	case setupFailed:
		out.Warnings = append(out.Warnings, "Setup failed, so nothing was started. "+l.gate.cure())
		out.Terminals = slices.DeleteFunc(out.Terminals, func(t LabeledTerminal) bool { return t.Label == commandLabel })
		for i := range out.Agents {
			out.Agents[i] = LaunchOutcome{Error: "not started, because setup failed"}
		}
	}
	return out
}
