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

// A call that waits for another replica's run reads its row every lookEvery, and its journal every readEvery.
const lookEvery, readEvery = 100 * time.Millisecond, 500 * time.Millisecond

// storedKey returns what other replicas find a call's run by, or "" if there are none.
func (g *Registry) storedKey(key callKey) string {
	if g.Catalog.Replicas == nil || key == "" {
		return ""
	}
	return g.Store.Sealer.Digest([]byte(key))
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

// joinStored returns the run that a call joins though this replica has no ticket for it, or "".
func (g *Registry) joinStored(ctx context.Context, compositionID string, caller *tools.Caller, key callKey) (runID string, _ error) {
	replicas := g.Catalog.Replicas
	if replicas == nil {
		return "", nil
	}
	rows, err := g.Store.RunsOfCall(ctx, compositionID, caller.UserID, g.storedKey(key))
	for _, row := range rows {
		// The caller of a dead replica's run has had no answer either.
		if row.Joinable || row.FinishedAt != nil || row.ReplicaID != replicas.ID() && !replicas.Answers(ctx, row.ReplicaID) {
			return row.ID, nil
		}
	}
	return "", err
}

// attendStored is attend for a run that this replica does not hold.
func (c *visit) attendStored(ctx context.Context) (*wire.Message, error) {
	if err := c.Store.NoteRunCalled(ctx, c.runID); errors.Is(err, store.ErrNotFound) {
		return c.readOutcome(ctx, false)
	} else if err != nil {
		return nil, err
	}
	r := &storedRun{c.Registry, c.runID}
	question, err := c.wait(ctx, r)
	if question != nil || err != nil {
		return question, err
	} else if r.isOver() {
		return c.readOutcome(ctx, true)
	}
	return comeAgain(r.id, r.approvals()), nil
}

// noteCallsElsewhere takes in when a client last called for the run at another replica.
func (r *run) noteCallsElsewhere() {
	if r.registry.Catalog.Replicas == nil {
		return
	}
	row, _ := r.registry.Store.CompositionRunState(context.Background(), r.id) // Without the database, no outcome is kept at all.
	r.mu.Lock()
	defer r.mu.Unlock()
	if row.CalledAt != nil && row.CalledAt.After(r.lastCalled) {
		r.lastCalled = *row.CalledAt
	}
}

// dropStoredOutcomes is dropOutcomes for replicas: those of some of a composition's runs, or of all.
func (g *Registry) dropStoredOutcomes(ctx context.Context, compositionID string, runIDs ...string) error {
	if g.Catalog.Replicas == nil {
		return nil
	}
	return g.Store.DropRunOutcomes(context.WithoutCancel(ctx), compositionID, runIDs...)
}

// storedRun is another replica's run. While the database is away, it seems to go on and to wait for nothing.
type storedRun struct {
	registry *Registry
	id       string
}

func (r *storedRun) isOver() bool {
	row, err := r.registry.Store.CompositionRunState(r.registry.writing, r.id)
	return row.FinishedAt != nil || errors.Is(err, store.ErrNotFound)
}

func (r *storedRun) approvals() []api.CompositionApproval {
	_, pending, _ := r.registry.readStored(r.registry.writing, r.id)
	return pending
}

// nextPause tells when to look again, since nothing announces a pause.
func (r *storedRun) nextPause() <-chan struct{} {
	paused := make(chan struct{})
	time.AfterFunc(readEvery, func() { close(paused) })
	return paused
}

func (r *storedRun) awaitPause(ctx context.Context, paused <-chan struct{}) bool {
	for !r.isOver() {
		select {
		case <-time.After(lookEvery):
		case <-paused:
			return true
		case <-r.registry.life.Done():
			return false
		case <-ctx.Done():
			return false
		}
	}
	return false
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
		patient, stop := context.WithTimeout(ctx, g.Patience)
		defer stop()
		(&storedRun{g, runID}).awaitPause(patient, nil)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
