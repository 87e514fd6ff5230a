package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const (
	maxRunOutput = 64 << 10
	// maxRunSlug bounds the part of a run's branch that comes from its name.
	maxRunSlug = 30
	runCutOff  = "the host stopped during the run"
)

// runIDForm is what may name a run, and so its file.
var runIDForm = regexp.MustCompile(`^[\w-]{1,100}$`)

// runRecord is a run as stored.
type runRecord struct {
	ID  string `json:"id"`
	Run Run    `json:"run"`
	// MadeWorkspace says that the workspace was made for this run.
	MadeWorkspace bool `json:"madeWorkspace,omitzero"`
}

// hostedRun is a run that has not been tidied.
type hostedRun struct {
	// launched is closed once the agent has a terminal, or launchErr says why not.
	launched  chan struct{}
	launchErr error
	ended     chan struct{}
	// Machine.mu guards record, whose output is only on disk unless storing it failed.
	record runRecord
	stored bool
}

func (m *Machine) runFile(id string) string {
	return filepath.Join(m.dir, runsFolder, id+recordExtension)
}

// loadRuns reads the records. A run that is still marked as running was cut off by a crash.
func (m *Machine) loadRuns() error {
	records, faults := readStates[runRecord](filepath.Join(m.dir, runsFolder), recordExtension)
	for _, record := range records {
		run := &hostedRun{launched: make(chan struct{}), ended: make(chan struct{})}
		close(run.launched)
		close(run.ended)
		if record.Run.Status == RunRunning {
			record.Run.Status, record.Run.Error, record.Run.FinishedAt = RunInterrupted, runCutOff, time.Now().UTC()
			faults = errors.Join(faults, m.storeRun(run, record))
		} else {
			record.Run.Output = ""
			run.record, run.stored = record, true
		}
		m.runs[record.ID] = run
	}
	return faults
}

func (m *Machine) storeRun(run *hostedRun, record runRecord) error {
	err := writeState(m.runFile(record.ID), record)
	if err == nil {
		record.Run.Output = ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	run.record, run.stored = record, err == nil
	return err
}

func (m *Machine) findRun(id string) *hostedRun {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[id]
}

func (m *Machine) readRun(run *hostedRun) (record runRecord, err error) {
	m.mu.Lock()
	record, stored := run.record, run.stored
	m.mu.Unlock()
	if stored && record.Run.Status != RunRunning {
		if err = readState(m.runFile(record.ID), &record); errors.Is(err, os.ErrNotExist) {
			err = tools.NotFound("run", record.ID)
		}
	}
	return record, err
}

func (m *Machine) forgetRun(run *hostedRun) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := run.record.ID
	if m.runs[id] != run {
		return nil
	}
	if err := os.RemoveAll(m.runFile(id)); err != nil {
		return err
	}
	delete(m.runs, id)
	return nil
}

// StartRun returns once a run's agent has a terminal, in which it starts after setup. A run that cannot be
// launched is an error, and is forgotten. If the checkout outlasts the call, the run is reported as running
// without a workspace, and goes on.
func (m *Machine) StartRun(ctx context.Context, call Call, in NewRun) (Run, error) {
	if !runIDForm.MatchString(in.RunID) {
		return Run{}, tools.Invalid("runId", "must be up to 100 letters, digits, dashes and underscores")
	}
	if in.MaxSeconds < 1 {
		return Run{}, tools.Invalid("maxSeconds", "must be at least 1")
	}
	m.mu.Lock()
	run := m.runs[in.RunID]
	if run == nil && m.life.Err() == nil {
		run = &hostedRun{launched: make(chan struct{}), ended: make(chan struct{}), record: runRecord{ID: in.RunID, Run: Run{Status: RunRunning}}}
		m.runs[in.RunID] = run
		m.jobs.Go(func() { m.conductRun(run, call, in) })
	}
	m.mu.Unlock()
	if run == nil {
		return Run{}, errHostStopping
	}
	select {
	case <-run.launched:
		if run.launchErr != nil {
			<-run.ended
			if err := m.forgetRun(run); err != nil {
				return Run{}, err
			}
			return Run{}, run.launchErr
		}
	case <-time.After(m.longestWait):
	case <-ctx.Done():
		return Run{}, ctx.Err()
	}
	record, err := m.readRun(run)
	return record.Run, err
}

// conductRun takes a run from its launch to its stored outcome.
func (m *Machine) conductRun(run *hostedRun, call Call, in NewRun) {
	defer close(run.ended)
	record := runRecord{ID: in.RunID, Run: Run{Status: RunRunning}}
	agent, gate, err := m.launchRun(run, &record, call, in)
	run.launchErr = err
	close(run.launched)
	switch {
	case err == nil:
		m.watchRun(&record.Run, agent, gate, time.Duration(in.MaxSeconds)*time.Second)
	case m.life.Err() != nil:
		record.Run.Status, record.Run.Error = RunInterrupted, runCutOff
	default:
		record.Run.Status, record.Run.Error = RunFailed, explainFailure(err)
		if record.MadeWorkspace {
			_, _ = m.deleteUnused(m.life, record.Run.WorkspaceID)
		}
	}
	record.Run.FinishedAt = time.Now().UTC()
	if err := m.storeRun(run, record); err != nil {
		m.log.Error("cannot store how a run ended", "run", in.RunID, "error", err)
	}
}

func (m *Machine) launchRun(run *hostedRun, record *runRecord, call Call, in NewRun) (*session, *setupGate, error) {
	if err := m.sessions.checkAgent(in.Agent, true); err != nil {
		return nil, nil, err
	}
	w, made, err := m.workspaceForRun(call, in)
	if err != nil {
		return nil, nil, err
	}
	record.Run.WorkspaceID, record.MadeWorkspace = m.recordOf(w).ID, made
	// The run is on disk before its agent starts, so that a crash cannot make it run twice.
	if err := m.storeRun(run, *record); err != nil {
		return nil, nil, err
	}
	p, err := m.place(record.Run.WorkspaceID)
	if err != nil {
		return nil, nil, err
	}
	agent, err := m.sessions.startAgent(p, NewAgent{InWorkspace: InWorkspace{p.ID}, Agent: in.Agent, Prompt: in.Prompt}, true)
	if err != nil {
		return nil, nil, err
	}
	record.Run.TerminalID = agent.id
	m.mu.Lock()
	defer m.mu.Unlock()
	run.record = *record
	return agent, p.setup, nil
}

func (m *Machine) workspaceForRun(call Call, in NewRun) (w *workspace, made bool, err error) {
	if in.WorkspaceID != "" {
		w, err := m.workspace(in.WorkspaceID)
		if err == nil && m.recordOf(w).Path.Exists() {
			return w, false, m.retrySetup(m.life, w)
		}
		if err != nil && !tools.HasCode(err, tools.CodeNotFound) {
			return nil, false, err
		}
	}
	stem := Slug(in.Name, maxRunSlug, "run") + in.At.UTC().Format("-2006-01-02-15-04-05")
	opened, err := m.openWorkspace(m.life, workspaceRecord{Name: in.Name, ProjectID: in.ProjectID, UserID: call.UserID}, branchRequest{stem: stem})
	return opened.workspace, true, err
}

// watchRun waits for the agent's end, or brings it about, and fills in the outcome.
func (m *Machine) watchRun(run *Run, agent *session, gate *setupGate, limit time.Duration) {
	overdue := false
	select {
	case <-agent.done():
	case <-time.After(limit):
		overdue = true
		agent.close()
		<-agent.done()
	}
	setup := gate.state()
	run.Output = agent.output(maxRunOutput)
	switch code := agent.exitCode(); {
	case overdue && setup.Status == setupRunning && gate.terminal != nil:
		gate.terminal.close()
		<-gate.done()
		run.Status, run.Error = RunTimedOut, fmt.Sprintf("setup was stopped at the run's limit of %s", limit)
		run.Output = gate.terminal.output(maxRunOutput)
	case overdue:
		run.Status, run.Error = RunTimedOut, fmt.Sprintf("the agent was stopped at the run's limit of %s", limit)
	case m.life.Err() != nil && (agent.wasClosed() || code != 0):
		run.Status, run.Error = RunInterrupted, runCutOff
	case agent.wasClosed():
		run.Status, run.Error = RunInterrupted, "the run's terminal was closed"
	case setup.Status == setupFailed:
		run.Status, run.Error, run.Output = RunFailed, "the workspace's setup failed, so the agent was not started", setup.Output
	case code != 0:
		run.Status, run.Error, run.ExitCode = RunFailed, fmt.Sprintf("the agent exited with code %d", code), &code
	default:
		run.Status, run.ExitCode = RunSucceeded, &code
	}
}

// GetRun returns a run as it stands.
func (m *Machine) GetRun(_ context.Context, _ Call, in RunID) (Run, error) {
	run := m.findRun(in.RunID)
	if run == nil {
		return Run{}, tools.NotFound("run", in.RunID)
	}
	record, err := m.readRun(run)
	return record.Run, err
}

// TidyRun forgets a run that has ended, and removes the workspace made for it if nothing came of that.
// An unknown run has been tidied already.
func (m *Machine) TidyRun(ctx context.Context, _ Call, in RunID) (TidiedRun, error) {
	run := m.findRun(in.RunID)
	if run == nil {
		return TidiedRun{}, nil
	}
	m.mu.Lock()
	record := run.record
	m.mu.Unlock()
	if record.Run.Status == RunRunning {
		return TidiedRun{}, tools.Errorf(tools.CodeConflict, "run %s is still running", in.RunID).WithHint("Wait for its end.")
	}
	return answerInTime(ctx, m, errStillRemoving(in.RunID), func(ctx context.Context) (tidied TidiedRun, err error) {
		if record.MadeWorkspace {
			if tidied.WorkspaceRemoved, err = m.deleteUnused(ctx, record.Run.WorkspaceID); err != nil {
				return TidiedRun{}, err
			}
		}
		return tidied, m.forgetRun(run)
	})
}

func errStillRemoving(runID string) error {
	return tools.Errorf(tools.CodeTimeout, "the workspace of run %s is still being removed", runID).WithHint("Ask again later.")
}

var errInUse = errors.New("the workspace has been put to use")

// deleteUnused removes a workspace and its branch if it is clean, where it started, and has no live terminal.
func (m *Machine) deleteUnused(ctx context.Context, id string) (removed bool, err error) {
	w := m.findWorkspace(func(r *workspaceRecord) bool { return r.ID == id })
	if w == nil {
		return false, nil
	}
	_, err = m.deleteWorkspace(ctx, w, false, func(r workspaceRecord) error {
		if m.sessions.hasLive(id) || r.Path.Exists() && r.Path.Branch(ctx) != r.Branch {
			return errInUse
		}
		if at, _ := r.Root.Commit(ctx, git.Heads+r.Branch); at != r.Start && r.Root.Exists() {
			return errors.Join(errInUse, ctx.Err())
		}
		return nil
	})
	if ctx.Err() == nil && (errors.Is(err, errInUse) || isRefusal(err)) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if r := m.recordOf(w); r.MadeBranch && r.Root.Exists() {
		if err := m.repository(r.Root).inTurn(m.life, func() error { return r.Root.DeleteBranchAt(m.life, r.Branch, r.Start) }); err != nil {
			m.log.Warn("cannot delete a run's unused branch", "branch", r.Branch, "error", err)
		}
	}
	return true, nil
}
