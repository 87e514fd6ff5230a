package host

import (
	"context"
	"maps"
	"slices"
)

// ListRuns returns the ids of the runs that have not been tidied.
func (m *Machine) ListRuns(context.Context, Call, Nothing) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.runs)), nil
}

// DropRun stops a run of which the gateway keeps no record, and tidies it.
func (m *Machine) DropRun(ctx context.Context, call Call, in RunID) (TidiedRun, error) {
	run := m.findRun(in.RunID)
	if run == nil {
		return TidiedRun{}, nil
	}
	return answerInTime(ctx, m, errStillRemoving(in.RunID), func(ctx context.Context) (TidiedRun, error) {
		<-run.launched
		m.mu.Lock()
		state := run.record.Run
		m.mu.Unlock()
		if agent, err := m.sessions.find(state.TerminalID); err == nil && state.Status == RunRunning {
			agent.close()
		}
		<-run.ended
		return m.TidyRun(ctx, call, in)
	})
}

// Busy reports whether a terminal's program runs, which closing the machine would end.
func (m *Machine) Busy() bool {
	m.sessions.mu.Lock()
	defer m.sessions.mu.Unlock()
	return len(running(m.sessions.live)) > 0
}
