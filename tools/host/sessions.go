package host

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/agent"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal"
)

const (
	maxLiveTerminals = 256
	// maxEndedTerminals is how many stay readable. Those that ended first are forgotten first.
	maxEndedTerminals = 100
	// hooksFolder has a folder for each running agent, in which its hooks report.
	hooksFolder = "hooks"
)

// sessions are a machine's terminals. They last no longer than its process.
type sessions struct {
	dir    string
	keeper *terminal.Keeper

	mu sync.Mutex
	// live is in the order of creation, and ended in that of ending.
	live, ended []*session
	closed      bool
	// maxLive is maxLiveTerminals, except in tests.
	maxLive int
}

// session is a terminal in a workspace.
type session struct {
	id, label   string
	workspaceID string
	created     time.Time
	terminal    *terminal.Terminal
	// tracker is nil unless it runs an agent.
	tracker *agent.Tracker
	// headless is set for a run's agent.
	headless bool
}

func newSessions(dir string) *sessions {
	_ = os.RemoveAll(filepath.Join(dir, hooksFolder)) // Only a host that was killed leaves any.
	return &sessions{dir: dir, keeper: terminal.NewKeeper(), maxLive: maxLiveTerminals}
}

func (s *sessions) newSession(p *place, label string) *session {
	id := "term_" + strings.ToLower(rand.Text()[:20])
	return &session{id: id, label: label, workspaceID: p.ID, created: time.Now(), terminal: s.keeper.New(p.ID, id)}
}

// startScript runs a program at once, as the terminal's own process.
func (s *sessions) startScript(p *place, label, dir string, argv []string) (*session, error) {
	// Nobody is there to quit a pager.
	env := append(slices.Clone(p.Env), "PAGER=cat", "GIT_PAGER=cat")
	return s.launch(s.newSession(p, label), terminal.Program{Argv: argv, Dir: dir, Env: env, IgnoreHangup: true}, nil)
}

// startCommand opens a shell and enters a command, once setup has succeeded.
func (s *sessions) startCommand(p *place, label, command string) (*session, error) {
	shell := terminal.Shell(p.Dir, p.Env)
	shell.Type = command
	return s.launch(s.newSession(p, label), shell, p.setup)
}

// launch starts a session's program when setup has succeeded, or at once if there is no gate.
func (s *sessions) launch(one *session, program terminal.Program, setup *setupGate) (*session, error) {
	program.Env = append(slices.Clone(program.Env), "TOOLYARD_TERMINAL_ID="+one.id)
	start := func() error {
		if setup != nil && setup.err() != nil {
			return setup.err()
		}
		return one.terminal.Start(program)
	}
	if err := s.admit(one); err != nil {
		one.release()
		return nil, err
	}
	// A run ends in the same way however soon its setup fails.
	waits := setup != nil && (setup.state().Status == setupRunning || one.headless && setup.err() != nil)
	if !waits {
		if err := start(); err != nil {
			one.terminal.Abandon(explainFailure(err))
			s.retire(one, false)
			return nil, err
		}
	}
	go func() {
		if waits {
			select {
			case <-setup.done():
				if err := start(); err != nil {
					one.terminal.Abandon(explainFailure(err))
				}
			case <-one.done():
			}
		}
		<-one.done()
		s.retire(one, true)
	}()
	return one, nil
}

// admit must be followed by retire if it succeeds.
func (s *sessions) admit(one *session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errHostStopping
	}
	if len(s.live) >= s.maxLive && len(running(s.live)) >= s.maxLive {
		return tools.Errorf(tools.CodeRateLimited, "this host already has %d terminals open, which is its limit", s.maxLive).
			WithHint("Close some with terminals_close, or delete their workspaces.")
	}
	s.live = append(s.live, one)
	return nil
}

func (s *sessions) retire(one *session, keep bool) {
	one.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = slices.DeleteFunc(s.live, func(other *session) bool { return other == one })
	if keep {
		s.ended = append(s.ended, one)
		s.ended = slices.Delete(s.ended, 0, max(len(s.ended)-maxEndedTerminals, 0))
	}
}

func running(list []*session) []*session {
	return slices.DeleteFunc(slices.Clone(list), func(one *session) bool { return one.terminal.Status().Ended })
}

func (s *sessions) find(id string) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range slices.Concat(s.live, s.ended) {
		if one.id == id {
			return one, nil
		}
	}
	return nil, errNoTerminal(id)
}

func errNoTerminal(id string) error {
	return tools.NotFound("terminal", id).WithHint("See terminals_list. A host forgets its terminals when it stops, and those that exited long ago.")
}

// liveIn lists the terminals of a workspace whose program runs or is yet to start.
func (s *sessions) liveIn(workspaceID string) []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return running(slices.DeleteFunc(slices.Clone(s.live), func(one *session) bool { return one.workspaceID != workspaceID }))
}

func (s *sessions) hasLive(workspaceID string) bool { return len(s.liveIn(workspaceID)) > 0 }

// closeWorkspace ends all that a workspace's terminals have started, and waits. They stay readable.
func (s *sessions) closeWorkspace(id string) { s.keeper.CloseGroup(id, terminalsOf(s.liveIn(id))) }

// close does the same for every workspace, and refuses further terminals.
func (s *sessions) close() {
	s.mu.Lock()
	s.closed = true
	live := slices.Clone(s.live)
	s.mu.Unlock()
	s.keeper.Close(terminalsOf(live))
	for _, one := range live {
		one.release()
	}
}

func terminalsOf(list []*session) []*terminal.Terminal {
	terminals := make([]*terminal.Terminal, len(list))
	for i, one := range list {
		terminals[i] = one.terminal
	}
	return terminals
}

func (s *session) release() {
	if s.tracker != nil {
		s.tracker.Close()
	}
}

// done is closed when the program has ended, or will never start.
func (s *session) done() <-chan struct{} { return s.terminal.Done() }

// exitCode is terminal.NotStarted for a program that never ran.
func (s *session) exitCode() int { return s.terminal.Status().ExitCode }

func (s *session) wasClosed() bool { return s.terminal.Status().Closed }

// output returns the end of the text, with wrapped rows joined. For a program that never ran, it says why.
func (s *session) output(maxBytes int) string {
	text := s.terminal.Unwrapped()
	return strings.ToValidUTF8(text[max(len(text)-maxBytes, 0):], "")
}

// close ends the process tree, and waits.
func (s *session) close() { s.terminal.Close() }
