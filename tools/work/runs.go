package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// A run's statuses, beside the endings that its host reports.
const (
	runQueued = "queued"
	// runDispatching is stored before the host is asked, so that it can be asked later whether the run began.
	runDispatching    = "dispatching"
	runDispatched     = "dispatched"
	runDispatchFailed = "dispatch_failed"
	// runSkippedOffline stays open for the latest slot, which is caught up when a host is back.
	runSkippedOffline = "skipped_offline"
	runSkippedOverlap = "skipped_overlap"
	runMissed         = "missed"
)

// keptWorkspaces is how many of the newest runs keep their workspaces, even if nothing came of them.
const keptWorkspaces = 3

// runs sees to one automation's runs, with its owner's present rights.
type runs struct {
	*Service
	automation store.Automation
	owner      *tools.Caller
}

// activity is what is known of the runs that have been given to hosts.
type activity int

const (
	idle activity = iota
	// unsure means that one may still be going on a host that cannot be asked.
	unsure
	busy
)

// advance takes each open run as far as it can go now. Those under way come first, so that a run that ended
// while no one was looking is no overlap.
func (r runs) advance(ctx context.Context) error {
	open, err := r.store.OpenRuns(ctx, r.automation.ID)
	if err != nil {
		return err
	}
	var waiting []*store.Run
	state, ended := idle, false
	for i := range open {
		run := &open[i]
		if run.HostID != nil {
			now, err := r.follow(ctx, run)
			if err != nil {
				return err
			}
			state, ended = max(state, now), ended || !run.Open
		}
		if run.HostID == nil {
			waiting = append(waiting, run)
		}
	}
	for superseded := !r.automation.Enabled; len(waiting) > 0; waiting = waiting[1:] {
		switch run := waiting[0]; {
		case run.Manual || !superseded:
			if err = r.dispatch(ctx, run, state); run.Open && run.HostID != nil {
				state = busy
			}
			superseded, ended = superseded || !run.Manual, ended || run.FinishedAt != nil
		case run.Status == runQueued:
			err = r.end(ctx, run, runMissed, "a later slot, or a pause, came before it could start")
		default:
			err = r.end(ctx, run, runSkippedOffline, "the host was offline")
		}
		if err != nil {
			return err
		}
	}
	if !ended {
		return nil
	}
	untidied, err := r.store.UntidiedRuns(ctx, r.automation.ID)
	return cmp.Or(err, r.tidy(ctx, untidied[min(len(untidied), keptWorkspaces):]))
}

func (r runs) end(ctx context.Context, run *store.Run, status, cause string) error {
	run.Status, run.Open, run.Error = status, false, optional.Of(cause)
	err := r.store.SaveRun(ctx, *run)
	if err == nil && slices.Contains([]string{host.RunFailed, host.RunTimedOut, host.RunInterrupted, runDispatchFailed}, status) {
		// The cause stays out, since it may quote a terminal.
		text := fmt.Sprintf("A run of the automation %.100q ended as %s. It is in automations_logs as %s.", r.automation.Name, status, run.ID)
		r.announce(tools.Event{Type: "run.failed", ID: run.ID, Owner: tools.Owner(r.automation.UserID), Text: text})
	}
	return err
}

// dispatch gives a waiting run to a host.
func (r runs) dispatch(ctx context.Context, run *store.Run, others activity) error {
	candidates := r.ownHosts(r.owner)
	if id := r.automation.HostID; id != nil {
		candidates = slices.DeleteFunc(r.Hosts.usable(r.owner), func(record store.Host) bool { return record.ID != *id })
	}
	online := r.online(candidates)
	if r.automation.AllowOverlap {
		others = idle
	} else if others == unsure {
		online = nil
	}
	switch {
	case len(candidates) == 0:
		return r.end(ctx, run, runDispatchFailed, "the automation's host is gone, or is no longer its owner's to use")
	case len(online) == 0 && run.Manual:
		return r.end(ctx, run, runSkippedOffline, "the host is offline")
	case len(online) == 0 && run.Status == runSkippedOffline:
		return nil
	case len(online) == 0:
		run.Status, run.Error = runSkippedOffline, new("the host is offline; this slot runs when it is back, unless a later one is due by then")
		return r.store.SaveRun(ctx, *run)
	case others == busy:
		return r.end(ctx, run, runSkippedOverlap, "the run before was still going")
	}
	a, at := r.automation, online[0]
	if len(online) > 1 {
		at, _ = r.withAgent(ctx, r.owner, online, a.Agent) // If none has it, starting it says so.
	}
	run.Status, run.Error, run.HostID = runDispatching, nil, &at.ID
	if err := r.store.SaveRun(ctx, *run); err != nil {
		return err
	}
	news, err := on(ctx, r.Hosts, r.owner, at, host.StartRun, host.NewRun{
		RunID: run.ID, Name: a.Name, At: run.ScheduledFor, Agent: a.Agent, Prompt: a.Prompt,
		WorkspaceID: optional.Value(a.WorkspaceID), ProjectID: optional.Value(a.ProjectID), MaxSeconds: a.MaxSeconds,
	}, nil)
	switch failure, refused := errors.AsType[*tools.Error](err); {
	case isAway(err):
		run.Error = new("the host was lost while the run was being started, so it may or may not have begun")
		return r.store.SaveRun(ctx, *run)
	case refused:
		return r.end(ctx, run, runDispatchFailed, failure.Explained())
	case err != nil:
		return err
	}
	return r.record(ctx, run, news)
}

// follow asks a run's host how it stands, and stores any news. A slot that never reached its host waits again.
func (r runs) follow(ctx context.Context, run *store.Run) (activity, error) {
	at, err := r.Hosts.choose(r.owner, *run.HostID)
	if err != nil {
		defer r.Hosts.sweepSoon()
		run.OnHost = false
		return idle, r.end(ctx, run, host.RunInterrupted, "its host is gone, or is no longer its owner's to use")
	}
	news, err := on(ctx, r.Hosts, r.owner, at, host.GetRun, host.RunID{RunID: run.ID}, nil)
	switch unknown := tools.HasCode(err, tools.CodeNotFound); {
	case isAway(err) && r.store.Expired(cmp.Or(run.DispatchedAt, &run.CreatedAt).Add(time.Duration(r.automation.MaxSeconds)*time.Second)):
		return idle, nil
	case isAway(err):
		return unsure, nil
	case unknown && run.Status != runDispatching:
		return idle, r.end(ctx, run, host.RunInterrupted, "its host no longer knows of it")
	case unknown && run.Manual:
		return idle, r.end(ctx, run, runSkippedOffline, "the host was lost before the run began")
	case unknown:
		run.Status, run.HostID = runSkippedOffline, nil
		return idle, r.store.SaveRun(ctx, *run)
	case err != nil:
		return unsure, err
	case news.Status == host.RunRunning:
		return busy, r.record(ctx, run, news)
	}
	return idle, r.record(ctx, run, news)
}

func (r runs) record(ctx context.Context, run *store.Run, news host.Run) error {
	if run.Status == runDispatched && news.Status == host.RunRunning && news.TerminalID == optional.Value(run.TerminalID) {
		return nil
	}
	if pinned := r.automation.WorkspaceID; pinned != nil && run.Status == runDispatching && news.WorkspaceID != "" && news.WorkspaceID != *pinned {
		// The host found the workspace gone, and made another.
		if _, err := r.store.ChangeAutomation(ctx, r.automation.ID, func(a *store.Automation) error {
			if optional.Value(a.WorkspaceID) == *pinned {
				a.WorkspaceID = nil
			}
			return nil
		}); err != nil {
			return err
		}
	}
	run.Status, run.Error, run.OnHost, run.DispatchedAt = runDispatched, nil, true, cmp.Or(run.DispatchedAt, new(r.store.Now()))
	if run.WorkspaceID, run.TerminalID = optional.Of(news.WorkspaceID), optional.Of(news.TerminalID); news.Status == host.RunRunning {
		return r.store.SaveRun(ctx, *run)
	}
	run.ExitCode, run.Output, run.FinishedAt = news.ExitCode, &news.Output, new(news.FinishedAt.UTC().Truncate(time.Microsecond))
	if !slices.Contains([]string{host.RunSucceeded, host.RunTimedOut, host.RunInterrupted}, news.Status) {
		news.Status = host.RunFailed
	}
	return r.end(ctx, run, news.Status, news.Error)
}

// tidy gives up old runs. The sweep then has hosts forget them, and remove the workspaces that nothing came of.
func (r runs) tidy(ctx context.Context, old []store.Run) error {
	if len(old) > 0 {
		defer r.Hosts.sweepSoon()
	}
	for _, run := range old {
		run.OnHost = false
		if err := r.store.SaveRun(ctx, run); err != nil {
			return err
		}
	}
	return nil
}
