package work

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	defaultRuns = 20
	// listedOutput is how much of each run's output a list holds, in bytes.
	listedOutput = 2000
	runPoll      = 25 * time.Millisecond
)

// runAutomation queues a run and answers once it has started, or after the longest wait, when it is still to
// start. One that cannot be started is recorded, and is an error.
func (s *Service) runAutomation(ctx context.Context, c call, ref ByID) (startedRun, error) {
	a, err := s.findAutomation(ctx, c, ref.ID, true)
	if err != nil {
		return startedRun{}, err
	}
	run := s.newRun(a, s.store.Now())
	run.Manual = true
	if err := s.store.CreateRun(ctx, run); err != nil {
		return startedRun{}, err
	}
	s.nudge()
	for deadline := time.Now().Add(host.LongestWait); time.Now().Before(deadline); time.Sleep(runPoll) {
		stored, err := s.store.Runs(ctx, a.ID, run.ID, 1)
		if err != nil {
			return startedRun{}, err
		} else if len(stored) == 0 {
			return startedRun{}, tools.NotFound("automation", a.ID)
		}
		switch run = stored[0]; {
		case run.DispatchedAt != nil:
			return startedRun{a.ID, run.ID}, nil
		case !run.Open:
			code := cmp.Or(map[string]tools.Code{runSkippedOffline: tools.CodeUnavailable, runSkippedOverlap: tools.CodeConflict}[run.Status], tools.CodeBadRequest)
			return startedRun{}, tools.Errorf(code, "the run was not started: %s", strings.TrimSuffix(optional.Value(run.Error), ".")).WithHint("It is in automations_logs as %s.", run.ID)
		case run.Error != nil:
			return startedRun{}, tools.Errorf(tools.CodeUnavailable, "%s", *run.Error).WithHint("Look for %s in automations_logs before repeating it.", run.ID)
		}
	}
	return startedRun{a.ID, run.ID}, nil
}

func (s *Service) listRuns(ctx context.Context, c call, query RunQuery) ([]LoggedRun, error) {
	a, err := s.findAutomation(ctx, c, query.AutomationID, true)
	if err != nil {
		return nil, err
	}
	stored, err := s.store.Runs(ctx, a.ID, query.RunID, cmp.Or(query.Limit, defaultRuns))
	if err == nil && len(stored) == 0 && query.RunID != "" {
		return nil, tools.NotFound("run", query.RunID).WithHint("Leave runId out to list them.")
	}
	return tools.Map(stored, func(run store.Run) LoggedRun {
		shown := LoggedRun{
			ID: run.ID, AutomationID: a.ID, OrganizationID: a.OrganizationID, Title: run.Title, ScheduledFor: host.Timestamp(run.ScheduledFor),
			HostID: run.HostID, WorkspaceID: run.WorkspaceID, TerminalSessionID: run.TerminalID, Status: run.Status, Error: run.Error, ExitCode: run.ExitCode,
			Output: run.Output, DispatchedAt: timestamp(run.DispatchedAt), FinishedAt: timestamp(run.FinishedAt), CreatedAt: host.Timestamp(run.CreatedAt),
		}
		if !run.Manual {
			shown.TriggerID = &a.ID
		}
		if run.TerminalID != nil {
			shown.SessionKind = new("terminal")
		}
		// Output is a terminal's text, so it needs the same consent as reading one.
		if output := optional.Value(run.Output); c.NoHosts {
			shown.Output, shown.OutputTruncated = nil, output != ""
		} else if len(output) > listedOutput && query.RunID == "" {
			shown.Output, shown.OutputTruncated = new(strings.ToValidUTF8(output[len(output)-listedOutput:], "")), true
		}
		return shown
	}), err
}
