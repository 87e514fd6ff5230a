package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const (
	workspacesPath   = "/workspaces"
	newWorkspacePath = workspacesPath + "/new"
)

var workspacesLink = link{"Workspaces", workspacesPath}

func (c *Console) workspaceRoutes() []route {
	const one = workspacesPath + "/:host/:workspace"
	return []route{
		{path: workspacesPath, get: signedIn(showWorkspaces)},
		{path: newWorkspacePath, get: signedIn(func(v *visit) error { return showWorkspaceForm(v, nil) }), post: signedIn(createWorkspace)},
		{path: one, get: signedIn(func(v *visit) error { return showWorkspace(v, nil) })},
		{path: one + "/changes", get: signedIn(showChanges)},
		{path: one + "/settings", get: signedIn(func(v *visit) error { return showWorkspaceSettings(v, nil) }), post: signedIn(renameWorkspace)},
		{path: one + "/agent", get: signedIn(func(v *visit) error { return showAgentForm(v, nil) }), post: signedIn(startAgent)},
		{path: one + "/terminal", post: signedIn(openShell)},
		{path: one + "/setup", post: signedIn(repeatSetup)},
		{path: one + "/delete", post: signedIn(deleteWorkspace)},
	}
}

func workspaceURL(w host.Workspace, steps ...string) string {
	return below(below(workspacesPath, w.HostID, w.ID), steps...)
}

// pathWorkspace returns a workspace with only the ids that the path has.
func (v *visit) pathWorkspace() host.Workspace {
	return host.Workspace{HostID: v.Param("host"), ID: v.Param("workspace")}
}

func (v *visit) inWorkspace() host.InWorkspace {
	return host.InWorkspace{WorkspaceID: v.Param("workspace")}
}

var agentWords = map[string]stateWords{
	"waiting_for_setup": {toneQuiet, "Waiting for setup"}, "working": {toneInfo, "Working"}, "needs_input": {toneWarn, "Needs input"},
	"turn_done": {toneGood, "Done"}, "quiet": {toneWarn, "Quiet"}, "exited": {toneQuiet, "Exited"}, "not_started": {toneBad, "Not started"},
}

func agentState(agent host.ListedAgent) stateWords {
	if code := optional.Value(agent.ExitCode); code != 0 {
		return stateWords{toneBad, fmt.Sprintf("Exited with %d", code)}
	}
	return wordsFor(agentWords, agent.State)
}

// listWorkspaces returns the newest first.
func listWorkspaces(ctx context.Context, client work.Client) ([]host.ListedWorkspace, error) {
	all, err := work.WorkspacesList.Call(ctx, client, host.Nothing{})
	slices.Reverse(all)
	for i := range all {
		all[i].HostID = client.HostID // Links must lead to the host that was asked, whatever it says.
	}
	return all, err
}

func readWorkspace(ctx context.Context, client work.Client, id string) (host.ListedWorkspace, error) {
	all, err := listWorkspaces(ctx, client)
	found := find(all, func(each host.ListedWorkspace) bool { return each.ID == id })
	if err == nil && found == nil {
		err = tools.Errorf(tools.CodeNotFound, "this workspace no longer exists")
	}
	return optional.Value(found), err
}

// hostsToShow returns the host that the query names, or else all.
func (v *visit) hostsToShow() ([]work.ListedHost, error) {
	hosts, err := v.usableHosts()
	if id := v.QueryParam("host"); err == nil && id != "" {
		only, err := pickHost(hosts, id)
		return []work.ListedHost{only}, err
	}
	return hosts, err
}

func showWorkspaces(v *visit) error {
	hosts, err := v.hostsToShow()
	if err != nil {
		return err
	} else if len(hosts) == 0 {
		return v.show(hostless(v, heading{Title: "Workspaces"}), nil)
	}
	return v.show(workspacesPage(v, askHosts(v, hosts, listPatience, listWorkspaces)), nil)
}

// workspaceView is a workspace, and whatever else one of its pages needs from the host.
type workspaceView[More any] struct {
	host.ListedWorkspace
	More More
}

// askWorkspace asks about the path's workspace. More may be nil.
func askWorkspace[More any](v *visit, more func(context.Context, work.Client, host.ListedWorkspace) (More, error)) (fromHost[workspaceView[More]], error) {
	on, err := v.pathHost()
	if err != nil {
		return fromHost[workspaceView[More]]{}, err
	}
	id := v.Param("workspace")
	return askHost(v, on, func(ctx context.Context, client work.Client) (view workspaceView[More], err error) {
		if view.ListedWorkspace, err = readWorkspace(ctx, client, id); err == nil && more != nil {
			view.More, err = more(ctx, client, view.ListedWorkspace)
		}
		return view, err
	}), nil
}

// workspaceActivity is what runs in a workspace.
type workspaceActivity struct {
	// Messages holds each agent's last, by its session.
	Messages map[string]string
	Shells   []host.Terminal
}

func listShells(ctx context.Context, client work.Client, w host.ListedWorkspace) ([]host.Terminal, error) {
	all, err := work.TerminalsList.Call(ctx, client, host.InWorkspace{WorkspaceID: w.ID})
	return slices.DeleteFunc(all.Sessions, func(each host.Terminal) bool {
		return slices.ContainsFunc(w.Agents, func(agent host.ListedAgent) bool { return agent.SessionID == each.TerminalID })
	}), err
}

func readActivity(ctx context.Context, client work.Client, w host.ListedWorkspace) (activity workspaceActivity, err error) {
	if activity.Shells, err = listShells(ctx, client, w); err != nil || len(w.Agents) == 0 {
		return activity, err
	}
	const most, atOnce = 100, 0.001
	ids := tools.Map(w.Agents[max(len(w.Agents)-most, 0):], func(each host.ListedAgent) string { return each.SessionID })
	states, err := work.AgentsWait.Call(ctx, client, host.AgentWait{SessionIDs: ids, TimeoutSeconds: atOnce})
	activity.Messages = map[string]string{}
	for _, each := range states.Agents {
		activity.Messages[each.SessionID] = optional.Value(each.LastMessage)
	}
	return activity, err
}

func showWorkspace(v *visit, refusal error) error {
	part, err := askWorkspace(v, readActivity)
	if err != nil {
		return err
	}
	return v.show(workspacePage(v, part), refusal)
}

func showWorkspaceSettings(v *visit, refusal error) error {
	part, err := askWorkspace[host.Nothing](v, nil)
	if err != nil {
		return err
	}
	return v.show(workspaceSettingsPage(v, part), refusal)
}

func renameWorkspace(v *visit) error {
	if _, err := work.WorkspacesUpdate.Call(v.ctx(), v.work(), host.WorkspaceName{ID: v.Param("workspace"), Name: v.text("name")}); err != nil {
		return showWorkspaceSettings(v, err)
	}
	return v.done(workspaceURL(v.pathWorkspace()), "The workspace is renamed.")
}

func deleteWorkspace(v *visit) error {
	force := v.form.Has("force")
	removed, err := work.WorkspacesDelete.Call(v.ctx(), v.work(), host.WorkspaceRemoval{ID: v.Param("workspace"), Force: force})
	if tools.HasCode(err, tools.CodeConflict) && !force {
		return v.show(deletionRefusedPage(v), err)
	} else if err != nil {
		return err
	}
	return v.done(workspacesPath, withWarnings("The workspace is deleted.", removed.Warnings))
}

func withWarnings(message string, warnings []string) string {
	return strings.Join(append([]string{message}, tools.Map(warnings, work.WithoutToolAdvice)...), " ")
}

func workspaceTitle(w host.ListedWorkspace) string {
	if w.Type == "main" {
		return optional.Value(w.ProjectName) + " (own checkout)"
	}
	return cmp.Or(w.Name, "Workspace")
}
