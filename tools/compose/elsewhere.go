package compose

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// lookEvery is how often a call that waits for another replica's run reads how that stands.
const lookEvery = 100 * time.Millisecond

// storedKey returns what other replicas find a call's run by, or "" if there are none.
func (g *Registry) storedKey(compositionID string, given start) string {
	if g.Catalog.Replicas == nil || !given.Joinable {
		return ""
	}
	key := keyOfCall(compositionID, given.CredentialID, given.Input)
	return g.Store.Sealer.Digest(key[:])
}

// shareTicket lets equal calls at other replicas join a run too.
func (r *run) shareTicket() {
	g := r.registry
	if g.Catalog.Replicas == nil || r.heldTicket() == nil || r.isShared.Load() || r.save() != nil {
		return
	}
	if err := g.Store.MarkRunJoinable(context.Background(), r.id); err != nil {
		g.Logger.Error("a run cannot be marked for its caller's return", "run", r.id, "error", err)
		return
	}
	r.isShared.Store(true)
}

// joinStored answers a call from the run of an equal one that this replica does not hold. It returns nothing if
// there is none.
func (v *version) joinStored(ctx context.Context, request *tools.Request, input wire.Value) (*wire.Message, error) {
	g, replicas := v.registry, v.registry.Catalog.Replicas
	if replicas == nil {
		return nil, nil
	}
	key := g.storedKey(v.id, start{Input: input, CredentialID: request.Caller.CredentialID, Joinable: true})
	rows, err := g.Store.RunsOfCall(ctx, v.id, request.Caller.UserID, key)
	for _, row := range rows {
		// The caller of a dead replica's run has had no answer either.
		if !row.Joinable && row.FinishedAt == nil && (row.ReplicaID == replicas.ID() || replicas.Answers(ctx, row.ReplicaID)) {
			continue
		}
		past, pending, err := g.awaitStored(ctx, row.ID, request.NoWait)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return runRemoved(row.ID), nil
		case err != nil:
			return nil, err
		case past.ending == nil:
			return comeAgain(row.ID, pending), nil
		}
		return past.ending.reply(row.ID), g.Store.CollectCompositionRun(ctx, row.ID)
	}
	return nil, err
}

// awaitStored is await for a run that another replica holds.
func (g *Registry) awaitStored(ctx context.Context, id string, untilPaused bool) (past history, pending []api.CompositionApproval, err error) {
	for deadline := time.Now().Add(g.Patience); ; {
		row, err := g.Store.CompositionRunState(ctx, id)
		isLast := row.FinishedAt != nil || !time.Now().Before(deadline) || g.life.Err() != nil
		if err == nil && (isLast || untilPaused) {
			past, pending, err = g.readStored(ctx, id)
		}
		if err != nil || isLast || pending != nil {
			return past, pending, err
		}
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return past, nil, ctx.Err()
		}
	}
}

// readStored returns a run's journal, and what it and the runs within it wait for.
func (g *Registry) readStored(ctx context.Context, id string) (past history, pending []api.CompositionApproval, err error) {
	if past, _, err = g.readJournal(ctx, id); err != nil || past.ending != nil {
		return past, nil, err
	}
	for _, s := range past.present().Trace {
		if s.Status == waiting {
			pending = append(pending, g.approvalOf(s))
		} else if s.Status == running && s.RunID != "" {
			_, within, err := g.readStored(ctx, s.RunID)
			if pending = append(pending, within...); err != nil && !errors.Is(err, store.ErrNotFound) {
				return past, nil, err
			}
		}
	}
	return past, pending, nil
}

// cancelStored is Cancel for a run that another replica may hold.
func (g *Registry) cancelStored(ctx context.Context, caller *tools.Caller, id, runID string) error {
	if _, err := g.find(caller, id); err != nil || g.Catalog.Replicas == nil {
		return err
	}
	err := g.Store.AskToCancelRun(ctx, id, caller.UserID, runID)
	if err == nil {
		_, _, err = g.awaitStored(ctx, runID, false)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
