package console

import (
	"context"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const terminalsPath = "/terminals"

func (c *Console) terminalRoutes() []route {
	const one = terminalsPath + "/:host/:workspace/:terminal"
	return []route{
		{path: one, get: signedIn(showTerminal)},
		{path: one + "/socket", get: c.fromOwnPage(signedIn(c.serveTerminal))},
		{path: one + "/text", get: signedIn(func(v *visit) error { return showTerminalText(v, nil) }), post: signedIn(sendToTerminal)},
		{path: one + "/close", post: signedIn(closeTerminal)},
	}
}

func terminalURL(w host.Workspace, id string, steps ...string) string {
	return below(below(terminalsPath, w.HostID, w.ID, id), steps...)
}

func (v *visit) terminalURL(steps ...string) string {
	return terminalURL(v.pathWorkspace(), v.Param("terminal"), steps...)
}

func (v *visit) pathTerminal() host.TerminalRef {
	return host.TerminalRef{InWorkspace: v.inWorkspace(), TerminalID: v.Param("terminal")}
}

// screenKey is a button for a key that a phone's keyboard lacks.
type screenKey struct{ Key, Label string }

var (
	commandKeys = []screenKey{{"Esc", "Esc"}, {"Tab", "Tab"}, {"Ctrl-C", "Ctrl-C"}}
	movingKeys  = []screenKey{{"Left", "←"}, {"Down", "↓"}, {"Up", "↑"}, {"Right", "→"}, {"Enter", "Enter"}}
)

func showTerminal(v *visit) error {
	part, err := askWorkspace(v, listShells)
	if err != nil {
		return err
	}
	return v.show(terminalPage(v, part), nil)
}

func terminalTabs(view workspaceView[[]host.Terminal]) (all []tab) {
	for _, agent := range view.Agents {
		all = append(all, tab{Label: agent.Label + ": " + agentState(agent).text, URL: terminalURL(view.Workspace, agent.SessionID)})
	}
	for _, shell := range view.More {
		all = append(all, tab{Label: clip(shell.Title, 30), URL: terminalURL(view.Workspace, shell.TerminalID)})
	}
	return all
}

func showTerminalText(v *visit, refusal error) error {
	on, err := v.pathHost()
	if err != nil {
		return err
	}
	request := host.ReadRequest{TerminalRef: v.pathTerminal()}
	part := askHost(v, on, func(ctx context.Context, client work.Client) (host.Screen, error) {
		return work.TerminalsRead.Call(ctx, client, request)
	})
	return v.show(terminalTextPage(v, part), refusal)
}

// sendToTerminal enters a line or presses a key, and gives the program a moment to answer.
func sendToTerminal(v *visit) error {
	input := host.Input{TerminalRef: v.pathTerminal(), Text: strings.ReplaceAll(v.form.Get("text"), "\r\n", "\n"), Submit: new(true)}
	if key := v.text("key"); key != "" {
		input.Text, input.Keys = "", []string{key}
	}
	_, err := work.TerminalsSend.Call(v.ctx(), v.work(), input)
	if err == nil {
		wait := host.TerminalWait{ReadRequest: host.ReadRequest{TerminalRef: input.TerminalRef, MaxLines: 1}, QuietSeconds: 0.2, TimeoutSeconds: 2}
		_, err = work.TerminalsWait.Call(v.ctx(), v.work(), wait)
	}
	if err != nil {
		return showTerminalText(v, err)
	}
	return v.redirect(waitingFor(v.path()) + "#send")
}

func closeTerminal(v *visit) error {
	if _, err := work.TerminalsClose.Call(v.ctx(), v.work(), v.pathTerminal()); err != nil {
		return err
	}
	return v.done(workspaceURL(v.pathWorkspace()), "The terminal is closed.")
}
