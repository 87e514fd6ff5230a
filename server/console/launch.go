package console

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

// workspaceForm is for a task if that has an id.
type workspaceForm struct {
	Hosts []work.ListedHost
	Offer fromHost[hostOffer]
	Task  work.Task
}

func (f workspaceForm) projectOptions() []option {
	options := tools.Map(f.Offer.Value.Projects, func(each host.Project) option { return option{each.ID, each.Name} })
	if f.Task.ID != "" {
		return options
	}
	return append(options, option{"", "None: an empty scratch repository"})
}

func (f workspaceForm) agentOptions() []option {
	installed, none := f.Offer.Value.agentOptions(false), []option{{"", "None"}}
	if f.Task.ID != "" {
		return append(installed, none...)
	}
	return append(none, installed...)
}

func (f workspaceForm) prompt() string {
	return strings.TrimSpace(f.Task.Title + "\n\n" + optional.Value(f.Task.Description))
}

func showWorkspaceForm(v *visit, refusal error) (err error) {
	var form workspaceForm
	if form.Hosts, err = v.usableHosts(); err != nil {
		return err
	} else if len(form.Hosts) == 0 {
		return v.show(hostless(v, heading{Title: "New workspace", Parent: workspacesLink}), nil)
	}
	chosen, err := pickHost(form.Hosts, v.QueryParam("host"))
	if id := v.QueryParam("task"); err == nil && id != "" {
		form.Task, err = v.task(id)
	}
	if err != nil {
		return err
	}
	form.Offer = askHost(v, chosen, readOffer)
	return v.show(newWorkspacePage(v, form), refusal)
}

func createWorkspace(v *visit) error {
	pullRequest, err := v.number("pr")
	wanted := host.NewWorkspace{
		Name: v.text("name"), ProjectID: v.text("projectId"), Branch: v.text("branch"), BaseBranch: v.text("baseBranch"), PR: optional.Value(pullRequest),
		TaskID: v.QueryParam("task"), Command: v.text("command"), WaitForSetup: new(false),
	}
	if agent := v.text("agent"); agent != "" {
		wanted.Agents, err = []host.AgentLaunch{{Agent: agent, Prompt: v.text("prompt")}}, cmp.Or(err, v.require("prompt"))
	}
	var made host.CreatedWorkspace
	if err == nil {
		made, err = work.WorkspacesCreate.Call(v.ctx(), v.work().On(v.QueryParam("host")), wanted)
	}
	if err != nil {
		return showWorkspaceForm(v, err)
	}
	message := "The workspace is made."
	if made.AlreadyExists {
		message = "That branch already had this workspace."
	}
	for _, agent := range made.Agents {
		if !agent.OK && made.Setup.Status != "failed" {
			message += " The agent was not started: " + work.WithoutToolAdvice(agent.Error)
		}
	}
	return v.done(workspaceURL(made.Workspace), withWarnings(message, made.Warnings))
}

// repeatSetup opens the workspace's branch again, which runs a failed setup once more.
func repeatSetup(v *visit) error {
	w, err := readWorkspace(v.ctx(), v.work(), v.Param("workspace"))
	if err == nil && w.ProjectID == nil {
		err = tools.Errorf(tools.CodeConflict, "a scratch repository has no setup")
	} else if err == nil {
		_, err = work.WorkspacesCreate.Call(v.ctx(), v.work(), host.NewWorkspace{Name: w.Name, ProjectID: *w.ProjectID, Branch: w.Branch, WaitForSetup: new(false)})
	}
	if err != nil {
		return showWorkspace(v, err)
	}
	return v.done(workspaceURL(w.Workspace), "Setup has been started again.")
}

func showAgentForm(v *visit, refusal error) error {
	part, err := askWorkspace(v, func(ctx context.Context, client work.Client, _ host.ListedWorkspace) (offer hostOffer, err error) {
		offer.Agents, err = work.AgentsList.Call(ctx, client, host.Nothing{})
		return offer, err
	})
	if err != nil {
		return err
	}
	return v.show(newAgentPage(v, part), refusal)
}

func startAgent(v *visit) error {
	started, err := work.AgentsCreate.Call(v.ctx(), v.work(), host.NewAgent{InWorkspace: v.inWorkspace(), Agent: v.text("agent"), Prompt: v.text("prompt")})
	if err != nil {
		return showAgentForm(v, err)
	}
	return v.redirect(terminalURL(v.pathWorkspace(), started.SessionID))
}

func openShell(v *visit) error {
	opened, err := work.TerminalsCreate.Call(v.ctx(), v.work(), host.NewTerminal{InWorkspace: v.inWorkspace()})
	if err != nil {
		return showWorkspace(v, err)
	}
	return v.redirect(terminalURL(v.pathWorkspace(), opened.TerminalID))
}

// postedOffer stands in for a host that has gone, with just what the posted form had chosen.
func postedOffer(v *visit) (offer hostOffer) {
	if id := v.text("projectId"); id != "" {
		offer.Projects = []host.Project{{ID: id, Name: "The one that you chose"}}
	}
	if id := v.text("agent"); id != "" {
		offer.Agents = []host.Agent{{ID: id, Label: id, Installed: true, Headless: true}}
	}
	return offer
}
