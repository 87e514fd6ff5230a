package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

// How a workspace's setup stands.
const (
	setupNone      = "none"
	setupRunning   = "running"
	setupSucceeded = "succeeded"
	setupFailed    = "failed"
)

const (
	setupLabel  = "Workspace Setup"
	setupCutOff = "Setup was cut off: its terminal was closed, or the host stopped."
	// maxScriptOutput is how much is kept from the end of a failed script's output.
	maxScriptOutput = 8 << 10
	// setupReportGap is the time between two reports to a caller who waits for setup.
	setupReportGap = 2 * time.Second
)

// setupGate is one attempt at a workspace's setup. Agents wait at it.
type setupGate struct {
	// terminal is nil unless this process ran the script.
	terminal *session
	ended    chan struct{}
	// These are set before ended is closed.
	outcome Setup
	record  workspaceRecord
}

// done is closed when setup has ended, either way.
func (g *setupGate) done() <-chan struct{} { return g.ended }

// err is nil once setup has succeeded, or if there was none.
func (g *setupGate) err() error {
	select {
	case <-g.ended:
		return g.failure()
	default:
		return tools.Errorf(tools.CodeConflict, "the workspace's setup is still running").WithHint("Wait for its terminal with terminals_wait.")
	}
}

func (g *setupGate) state() Setup {
	select {
	case <-g.ended:
		return g.outcome
	default:
		return Setup{Status: setupRunning}
	}
}

func (g *setupGate) settle(r workspaceRecord, outcome Setup) {
	g.record, g.outcome = r, outcome
	close(g.ended)
}

func (g *setupGate) failure() error {
	if g.outcome.Status != setupFailed {
		return nil
	}
	how := ""
	if g.outcome.ExitCode != nil {
		how = fmt.Sprintf(" with exit code %d", *g.outcome.ExitCode)
	}
	return tools.Errorf(tools.CodeNeedsSetup, "the workspace's setup failed%s:\n%s", how, strings.TrimSuffix(g.outcome.Output, ".")).
		WithHint("%s", g.cure())
}

// cure names the branch by which the workspace is found now, which may not be the one that it was made for.
func (g *setupGate) cure() string {
	branch := g.record.Path.HeldBranch(context.Background())
	if branch == "" && g.record.Path.Exists() {
		return "Put that right and check a branch out, then call workspaces_create with that branch to run setup again."
	}
	return fmt.Sprintf("Put that right, then call workspaces_create with the branch %q to run setup again.", cmp.Or(branch, g.record.Branch))
}

// settledGate returns the gate of a workspace whose setup is not running.
func settledGate(r workspaceRecord) *setupGate {
	gate := &setupGate{ended: make(chan struct{})}
	gate.settle(r, r.Setup)
	return gate
}

// startSetup runs a script for a workspace whose record already says so. The caller must put the gate in place.
func (m *Machine) startSetup(w *workspace, s *script) *setupGate {
	record := m.recordOf(w)
	gate := &setupGate{ended: make(chan struct{})}
	terminal, err := m.sessions.startScript(record.place(gate), setupLabel, s.dir, s.argv)
	gate.terminal = terminal
	stopping := m.spawn(func() {
		var outcome Setup
		if err != nil {
			outcome = Setup{Status: setupFailed, Output: explainFailure(err)}
		} else {
			outcome = setupOutcome(terminal)
		}
		m.endSetup(w, gate, outcome)
	})
	if stopping != nil {
		gate.settle(record, Setup{Status: setupFailed, Output: setupCutOff})
	}
	return gate
}

func setupOutcome(terminal *session) Setup {
	<-terminal.done()
	code := terminal.exitCode()
	switch {
	case terminal.wasClosed():
		return Setup{Status: setupFailed, Output: strings.TrimSpace(terminal.output(maxScriptOutput) + "\n" + setupCutOff)}
	case code != 0:
		return Setup{Status: setupFailed, ExitCode: &code, Output: terminal.output(maxScriptOutput)}
	}
	return Setup{Status: setupSucceeded, ExitCode: &code}
}

func (m *Machine) endSetup(w *workspace, gate *setupGate, outcome Setup) {
	err := m.updateWorkspace(w, func(r *workspaceRecord) { r.Setup = outcome })
	if err != nil && !tools.HasCode(err, tools.CodeNotFound) {
		m.log.Error("cannot store how a workspace's setup ended", "error", err)
	}
	gate.settle(m.recordOf(w), outcome)
}

// retrySetup runs a workspace's setup again if it has failed.
func (m *Machine) retrySetup(ctx context.Context, w *workspace) error {
	if err := w.busy.take(ctx); err != nil {
		return err
	}
	defer w.busy.give()
	m.mu.Lock()
	gate := w.setup
	m.mu.Unlock()
	if gate.state().Status != setupFailed {
		return nil
	}
	s, err := m.currentScript(ctx, w, setupScript)
	if err != nil {
		return err
	}
	if err := m.updateWorkspace(w, func(r *workspaceRecord) { r.Setup = s.firstState() }); err != nil {
		return err
	}
	m.beginSetup(w, s)
	return nil
}

// beginSetup gives a workspace the gate for a script, which may be nil.
func (m *Machine) beginSetup(w *workspace, s *script) {
	gate := settledGate(m.recordOf(w))
	if s != nil {
		gate = m.startSetup(w, s)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w.setup = gate
}

// wait returns when setup ends or ctx does, and meanwhile reports the script's last line.
func (g *setupGate) wait(ctx context.Context, progress func(string)) {
	ticker := time.NewTicker(setupReportGap)
	defer ticker.Stop()
	for g.state().Status == setupRunning && ctx.Err() == nil {
		message := "Running setup"
		if g.terminal != nil {
			if output := strings.TrimSpace(g.terminal.output(200)); output != "" {
				message += ": " + output[strings.LastIndexByte(output, '\n')+1:]
			}
		}
		progress(message)
		select {
		case <-g.ended:
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
