package host

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/agent"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// The states of an agent whose process is not running.
const (
	agentWaiting    = "waiting_for_setup"
	agentExited     = "exited"
	agentNotStarted = "not_started"
)

const (
	agentPoll = 50 * time.Millisecond
	// agentScreenLines is how much of its terminal comes with an agent's state.
	agentScreenLines = 32
)

// ListAgents reads the host's settings each time, so a change needs no restart.
func (m *Machine) ListAgents(context.Context, Call, Nothing) ([]Agent, error) {
	presets, err := agent.Load(m.dir)
	if err != nil {
		return nil, err
	}
	var masker secret.Masker
	agents := make([]Agent, len(presets))
	for i, p := range presets {
		agents[i] = Agent{
			ID: p.ID, PresetID: p.Base, Label: p.Label, Command: p.Command, Args: masker.Words(p.Command, p.Arguments()),
			PromptTransport: p.PromptTransport, PromptArgs: p.PromptArgs, ResumeArgs: p.ResumeArgs, Env: map[string]string{},
			Order: i, Installed: p.Installed(), Headless: p.HeadlessArgs != nil, Hooks: p.Hooks != agent.NoHooks,
		}
		for name := range p.Env {
			agents[i].Env[name] = secret.Redacted
		}
	}
	return agents, nil
}

// CreateAgent returns at once, even if the agent has to wait for setup.
func (m *Machine) CreateAgent(_ context.Context, _ Call, in NewAgent) (AgentSession, error) {
	p, err := m.place(in.WorkspaceID)
	if err != nil {
		return AgentSession{}, err
	}
	one, err := m.sessions.startAgent(p, in, false)
	if err != nil {
		return AgentSession{}, err
	}
	return AgentSession{Kind: "terminal", SessionID: one.id, Label: one.label}, nil
}

// checkAgent says why an agent cannot be started in this form.
func (s *sessions) checkAgent(name string, headless bool) error {
	_, err := s.usablePreset(name, headless)
	return err
}

func (s *sessions) usablePreset(name string, headless bool) (agent.Preset, error) {
	preset, err := agent.Find(s.dir, name)
	if err != nil {
		return preset, err
	}
	return preset, preset.Check(headless)
}

// startAgent returns at once. The process starts when setup has succeeded.
func (s *sessions) startAgent(p *place, a NewAgent, headless bool) (*session, error) {
	if len(a.AttachmentIDs) > 0 {
		return nil, tools.Invalid("attachmentIds", "is not supported").WithHint("Put the files in the workspace, and name them in the prompt.")
	}
	preset, err := s.usablePreset(a.Agent, headless)
	if err != nil {
		return nil, err
	}
	one := s.newSession(p, preset.Label)
	one.headless = headless
	launch := agent.Launch{
		Prompt: a.Prompt, Resume: a.ResumeSessionID, Headless: headless,
		Dir: p.Dir, Env: p.Env, HookDir: filepath.Join(s.dir, hooksFolder, one.id),
	}
	program, err := preset.Program(launch)
	if err != nil {
		return nil, err
	}
	if one.tracker, err = agent.NewTracker(preset, launch); err != nil {
		return nil, err
	}
	return s.launch(one, program, p.setup)
}

func (s *sessions) agentsByWorkspace() map[string][]ListedAgent {
	s.mu.Lock()
	all := slices.Concat(s.live, s.ended)
	s.mu.Unlock()
	slices.SortFunc(all, func(a, b *session) int { return a.created.Compare(b.created) })
	agents := map[string][]ListedAgent{}
	for _, one := range all {
		if one.tracker != nil {
			state := one.agentState()
			agents[one.workspaceID] = append(agents[one.workspaceID], ListedAgent{SessionID: one.id, Label: one.label, State: state.State, ExitCode: state.ExitCode})
		}
	}
	return agents
}

// WaitForAgents returns when they have stopped working, or at its time-out.
func (m *Machine) WaitForAgents(ctx context.Context, call Call, in AgentWait) (AgentStates, error) {
	agents := make([]*session, len(in.SessionIDs))
	for i, id := range in.SessionIDs {
		var err error
		if agents[i], err = m.sessions.find(id); err != nil {
			return AgentStates{}, err
		}
		if agents[i].tracker == nil {
			return AgentStates{}, tools.Invalid("sessionIds", fmt.Sprintf("has %s, which is a terminal with no agent", id)).WithHint("Use terminals_wait for it.")
		}
	}
	waiting, stop := m.beginWait(ctx, call, in.TimeoutSeconds, func() string {
		return fmt.Sprintf("%d of %d agents are still working", countBusy(statesOf(agents)), len(agents))
	})
	defer stop()
	for {
		states := statesOf(agents)
		busy := countBusy(states)
		met := busy == 0 || (in.Until == "any" && busy < len(states)) ||
			slices.ContainsFunc(states, func(s AgentState) bool { return s.State == agent.NeedsInput })
		if met || waiting.Err() != nil {
			for i, state := range states {
				if state.State != agentNotStarted && (state.State != agent.TurnDone || state.LastMessage == nil) {
					states[i].Screen = agents[i].terminal.Text(agentScreenLines)
				}
			}
			return AgentStates{TimedOut: !met, Agents: states}, ctx.Err()
		}
		select {
		case <-time.After(agentPoll):
		case <-waiting.Done():
		}
	}
}

func countBusy(states []AgentState) (busy int) {
	for _, s := range states {
		if s.State == agent.Working || s.State == agentWaiting {
			busy++
		}
	}
	return busy
}

func statesOf(agents []*session) []AgentState {
	states := make([]AgentState, len(agents))
	for i, one := range agents {
		states[i] = one.agentState()
	}
	return states
}

func (s *session) agentState() AgentState {
	status := s.terminal.Status()
	state := AgentState{SessionID: s.id, WorkspaceID: s.workspaceID, State: agentWaiting, Evidence: agent.ByProcess, ExitCode: exitCodeOf(status)}
	if !status.Started {
		if status.Ended {
			state.State, state.Note = agentNotStarted, s.terminal.Unwrapped()
		}
		return state
	}
	report := s.tracker.Report(status, s.terminal.Fresh)
	state.State, state.Evidence, state.Note = report.State, report.Evidence, report.Note
	if status.Ended {
		state.State = agentExited
	}
	if report.Message != "" {
		state.LastMessage = &report.Message
	}
	if report.Resume != "" {
		state.ResumeSessionID = &report.Resume
	}
	return state
}
