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
		ReplicaID: g.Catalog.Replicas.ID(), CallKey: g.storedKey(given.Key),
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
	// Any replica may collect an outcome, so with replicas only the database knows whether one has.
	if t := r.heldTicket(); t != nil && g.Catalog.Replicas != nil {
		g.remove(t)
	} else if t != nil && r.record.AwaitedUntil != nil {
		t.expires = r.record.AwaitedUntil
	} else if t != nil && r.outcome() != nil {
		g.remove(t)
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

// loadRuns reads runs that a process left unfinished or uncollected, all or none, and returns the unfinished.
func (g *Registry) loadRuns(ctx context.Context, ids []string) (loaded []*run, _ error) {
	histories, graphs := make([]history, len(ids)), make([]*frozen, len(ids))
	for i, id := range ids {
		var err error
		if histories[i], graphs[i], err = g.readJournal(ctx, id); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("load run %s: %w", id, err)
		}
	}
	for i, past := range histories {
		c := g.composition(past.record.CompositionID)
		if c == nil || past.pages == 0 || past.ending != nil && g.Catalog.Replicas != nil {
			continue
		}
		record, given := past.record, past.start
		if record.FinishedAt != nil {
			g.issue(&ticket{key: given.Key, compositionID: record.CompositionID, runID: record.ID, expires: record.AwaitedUntil})
			continue
		}
		r := g.newRun(g.newVersion(c, record.Version, *graphs[i]), past, g.run(record.ParentID))
		r.rights.caller = &tools.Caller{
			UserID: record.UserID, OrganizationID: record.OrganizationID, Scopes: []string{tools.ScopeMCP},
			CredentialID: given.CredentialID, ToolsetID: given.ToolsetID, NoHosts: given.NoHosts, IsProgram: given.IsProgram,
		}
		g.mu.Lock()
		g.remember(r)
		g.mu.Unlock()
		g.makeJoinable(r) // Its caller has had no answer.
		loaded = append(loaded, r)
	}
	return loaded, nil
}

// Resume lets the stored runs go on. Call it once, when every source is in the catalog and before any request.
func (g *Registry) Resume() {
	if g.Catalog.Replicas != nil {
		g.attend()
		return
	}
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
		var pending []api.CompositionApproval
		if r := g.run(record.ID); r != nil {
			pending = r.approvals()
		} else if record.FinishedAt == nil {
			_, pending, _ = g.readStored(ctx, record.ID) // It is listed all the same.
		}
		return whileWaiting(summary(record), pending)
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
	past, pending, err := g.readStored(ctx, runID)
	if errors.Is(err, store.ErrNotFound) || err == nil && (past.record.CompositionID != id || past.record.UserID != caller.UserID) {
		err = tools.NotFound("run", runID)
	}
	if err != nil {
		return api.CompositionRun{}, err
	}
	return whileWaiting(past.present(), pending), nil
}

func (r *run) isFor(caller *tools.Caller) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.UserID == caller.UserID
}

const cancelledByUser = "its user cancelled it"

// Cancel stops one of the caller's own runs, and returns it. No later call collects its outcome.
func (g *Registry) Cancel(ctx context.Context, caller *tools.Caller, id, runID string) (api.CompositionRun, error) {
	if r := g.run(runID); r != nil && r.version.id == id && r.isFor(caller) {
		r.cancel(cancelledByUser)
		if err := r.await(ctx, false); err != nil {
			return api.CompositionRun{}, err
		}
	} else if err := g.cancelStored(ctx, caller, id, runID); err != nil {
		return api.CompositionRun{}, err
	}
	shown, err := g.GetRun(ctx, caller, id, runID)
	if err == nil {
		g.dropOutcomes(func(t *ticket) bool { return t.runID == runID })
		err = g.dropStoredOutcomes(ctx, id, runID)
	}
	return shown, err
}
