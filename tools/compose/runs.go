package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

var errStopping = tools.Errorf(tools.CodeUnavailable, "the gateway is shutting down")

// begin starts a run. It is stored when it first writes, pauses or lasts.
func (g *Registry) begin(v *version, asked *tools.Caller, given start, within *nesting) (*run, error) {
	caller := *asked
	// An organization's admins write its compositions, and must not get a shell on a member's hosts that way.
	caller.NoHosts = caller.NoHosts || string(v.owner) != caller.UserID
	given.CredentialID, given.ToolsetID, given.NoHosts, given.IsProgram = caller.CredentialID, caller.ToolsetID, caller.NoHosts, caller.IsProgram
	record := store.CompositionRun{
		ID: store.NewID("run"), CompositionID: v.id, UserID: caller.UserID, OrganizationID: caller.OrganizationID,
		Version: v.number, Status: string(running), StartedAt: g.Store.Now(),
	}
	var parent *run
	if within != nil {
		if parent, record.ID, record.ParentID = within.parent, within.id, within.parent.id; parent.depth() == maxDepth {
			return nil, tools.Errorf(tools.CodeBadRequest, "the limit is %d compositions within each other", maxDepth)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.life.Err() != nil:
		return nil, errStopping
	case g.byID[v.id] == nil:
		return nil, tools.NotFound("composition", v.id)
	case parent == nil && g.open[caller.UserID] >= maxOpenRuns:
		return nil, tools.Errorf(tools.CodeRateLimited, "you have reached the limit of %d unfinished runs", maxOpenRuns).WithHint("Decide their approvals, or cancel some.")
	}
	r := g.newRun(v, history{record: record, start: given, steps: map[stepKey]step{}}, parent)
	r.rights.caller, r.rights.read = &caller, time.Now()
	g.remember(r)
	g.running.Go(r.execute)
	return r, nil
}

// remember needs g.mu.
func (g *Registry) remember(r *run) {
	if g.active[r.id] = r; r.parent == nil {
		g.open[r.record.UserID]++
	}
}

func (g *Registry) forget(r *run) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if delete(g.active, r.id); r.parent == nil {
		g.open[r.record.UserID]--
	}
	if t := r.heldTicket(); t != nil {
		t.expires = r.record.AwaitedUntil
	}
}

func (g *Registry) run(id string) *run {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.active[id]
}

func (g *Registry) activeRuns() []*run {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.active))
}

// loadRuns reads the runs that the last process left unfinished or uncollected.
func (g *Registry) loadRuns(ctx context.Context) error {
	ids, err := g.Store.OpenCompositionRuns(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		past, graph, err := g.readJournal(ctx, id)
		if err != nil {
			return fmt.Errorf("load run %s: %w", id, err)
		}
		record, given := past.record, past.start
		if record.FinishedAt != nil {
			key := keyOfCall(record.CompositionID, given.CredentialID, given.Input)
			g.tickets[key] = append(g.tickets[key], &ticket{key: key, runID: id, expires: record.AwaitedUntil})
			continue
		}
		r := g.newRun(g.newVersion(g.byID[record.CompositionID], record.Version, *graph), past, g.active[record.ParentID])
		r.rights.caller = &tools.Caller{
			UserID: record.UserID, OrganizationID: record.OrganizationID, Scopes: []string{tools.ScopeMCP},
			CredentialID: given.CredentialID, ToolsetID: given.ToolsetID, NoHosts: given.NoHosts, IsProgram: given.IsProgram,
		}
		g.remember(r)
		g.makeJoinable(r) // Its caller has had no answer.
	}
	return nil
}

// Resume lets the stored runs go on. Call it once, when every source is in the catalog and before any request.
func (g *Registry) Resume() {
	loaded := g.activeRuns()
	for _, r := range loaded {
		r.reviewSteps()
	}
	for _, r := range loaded {
		g.running.Go(r.execute)
	}
}

// reviewSteps ends a stored run that must not go on.
func (r *run) reviewSteps() {
	if r.parent == nil && r.record.ParentID != "" {
		r.end(ending{Status: cancelled, Error: "the run that called it has ended"})
	}
	for _, s := range r.show().Trace {
		if s.Status == running && s.IsWrite && s.RunID == "" {
			s.Error = errUnknown.Error() + ": the gateway stopped while this write was under way"
			_ = r.note(&s, unknown) // Only a step that goes on can be refused.
		}
		if s.Status == failed || s.Status == unknown {
			r.failAt(s)
		}
	}
}

// Stop has runs start nothing more. They are stored, and go on after the next Open.
func (g *Registry) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop()
}

// Close stops the runs, and gives their writes until a deadline to finish.
func (g *Registry) Close(deadline time.Time) {
	g.Stop()
	defer g.cutShort()
	defer time.AfterFunc(time.Until(deadline), g.cutShort).Stop()
	g.running.Wait()
}

// discard cancels the runs whose rows have just been removed.
func (g *Registry) discard(why string, matches func(*run) bool) {
	for _, r := range g.activeRuns() {
		if matches(r) {
			r.isDiscarded.Store(true)
			r.cancel(why)
		}
	}
}

// Leave cancels the runs of a user who has left an organization.
func (g *Registry) Leave(userID, organizationID string) {
	g.discard("its user has left the organization", func(r *run) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.record.UserID == userID && r.record.OrganizationID == organizationID
	})
}

// Runs returns the caller's own runs of a composition, newest first and in brief.
func (g *Registry) Runs(ctx context.Context, caller *tools.Caller, id string, limit int) ([]api.CompositionRun, error) {
	if _, err := g.find(caller, id); err != nil {
		return nil, err
	}
	records, err := g.Store.CompositionRuns(ctx, id, caller.UserID, cmp.Or(limit, keptRuns))
	return tools.Map(records, func(record store.CompositionRun) api.CompositionRun {
		shown := summary(record)
		if r := g.run(record.ID); r != nil && record.FinishedAt == nil {
			if shown.Approvals = r.approvals(); shown.Approvals != nil {
				shown.Status = waiting
			}
		}
		return shown
	}), err
}

// GetRun returns one of the caller's own runs, with its trace.
func (g *Registry) GetRun(ctx context.Context, caller *tools.Caller, id, runID string) (api.CompositionRun, error) {
	if _, err := g.find(caller, id); err != nil {
		return api.CompositionRun{}, err
	}
	if r := g.run(runID); r != nil && r.version.id == id && r.isFor(caller) {
		return r.show(), nil
	}
	past, _, err := g.readJournal(ctx, runID)
	if errors.Is(err, store.ErrNotFound) || err == nil && (past.record.CompositionID != id || past.record.UserID != caller.UserID) {
		err = tools.NotFound("run", runID)
	}
	if err != nil {
		return api.CompositionRun{}, err
	}
	return past.present(), nil
}

func (r *run) isFor(caller *tools.Caller) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.UserID == caller.UserID
}

// Cancel stops one of the caller's own runs, and returns it.
func (g *Registry) Cancel(ctx context.Context, caller *tools.Caller, id, runID string) (api.CompositionRun, error) {
	if r := g.run(runID); r != nil && r.version.id == id && r.isFor(caller) {
		r.cancel("its user cancelled it")
		if err := r.await(ctx, false); err != nil {
			return api.CompositionRun{}, err
		}
	}
	return g.GetRun(ctx, caller, id, runID)
}
