package compose

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Follow takes in the changes that other replicas make, to compositions and to this replica's runs.
func (g *Registry) Follow() {
	g.Catalog.Replicas.FollowEach(store.TopicCompositions, func() []string {
		g.mu.Lock()
		defer g.mu.Unlock()
		return slices.Collect(maps.Keys(g.byID))
	}, g.reload)
	g.Catalog.Replicas.Follow(store.TopicRuns, func(ctx context.Context, id string) (err error) {
		for _, r := range g.activeRuns() {
			if id == "" || id == r.id {
				err = errors.Join(err, r.heedRow(ctx))
			}
		}
		return err
	})
}

func (g *Registry) reload(ctx context.Context, id string) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	current := g.composition(id)
	stored, err := g.Store.Compositions(ctx, id)
	switch {
	case err != nil:
		return err
	case len(stored) == 0 && current != nil:
		return g.unload(current)
	case len(stored) == 0 || current != nil && stored[0].UpdatedAt.Equal(current.UpdatedAt):
		return nil
	case stored[0].Version == 0 || current != nil && stored[0].Version == current.Version:
		return g.load(stored[0], 0)
	}
	return g.load(stored[0], 1<<tools.Tools)
}

// heedRow stops a run that has been removed, taken over or cancelled at another replica.
func (r *run) heedRow(ctx context.Context) error {
	r.saving.Lock()
	isStored := r.pages > 0
	r.saving.Unlock()
	if !isStored {
		return nil
	}
	row, err := r.registry.Store.CompositionRunState(ctx, r.id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		r.isDiscarded.Store(true)
		r.cancel("its composition was removed, or its user has left the organization")
	case err != nil:
		return err
	case row.ReplicaID != r.registry.Catalog.Replicas.ID():
		r.isTakenOver.Store(true)
		r.isDiscarded.Store(true)
		r.halt()
		r.cutShort()
	case row.CancelAsked:
		r.cancel(cancelledByUser)
	}
	return nil
}

// isAnothers reports whether a run goes on at another replica, which then is the one to finish it.
func (r *run) isAnothers() bool {
	r.saving.Lock()
	isBroken := r.isBroken
	r.saving.Unlock()
	if isBroken && r.registry.Catalog.Replicas != nil {
		_ = r.heedRow(r.registry.writing) // If the database is away, the run's end cannot be stored either.
	}
	return r.isTakenOver.Load()
}

// attend takes over the runs of replicas that are gone, now and until the registry stops.
func (g *Registry) attend() {
	var claimed []string
	look := func() {
		if err := g.takeOver(&claimed); err != nil && g.life.Err() == nil && g.Store.Ping(g.life) == nil {
			g.Logger.Error("a stopped replica's runs cannot be taken over", "error", err)
		}
	}
	look()
	g.running.Go(func() {
		for {
			select {
			case <-time.After(g.Catalog.Replicas.Beat()):
				look()
			case <-g.life.Done():
				return
			}
		}
	})
}

// takeOver keeps in claimed the runs that have become this replica's and could not be read yet.
func (g *Registry) takeOver(claimed *[]string) error {
	replicas := g.Catalog.Replicas
	rows, err := g.Store.RunsToAttend(g.life, replicas.ID())
	rows = slices.DeleteFunc(rows, func(row store.CompositionRun) bool { return row.ReplicaID == replicas.ID() && g.run(row.ID) != nil })
	if err != nil || len(rows) == 0 {
		return err
	}
	// One replica takes them all, so that a run stays with those within it.
	unlock, err := replicas.TakeTurn(g.life, "runs")
	if err != nil {
		return err
	}
	taken, err := g.Store.TakeOverRuns(g.life, replicas.ID(), wire.Marshal(page{}))
	*claimed = append(*claimed, taken...)
	if unlock(); err != nil {
		return err
	}
	ids := slices.Clone(*claimed)
	for _, row := range rows {
		if row.ReplicaID == replicas.ID() && !slices.Contains(ids, row.ID) {
			ids = append(ids, row.ID)
		}
	}
	loaded, err := g.loadRuns(g.life, slices.DeleteFunc(ids, func(id string) bool { return g.run(id) != nil }))
	if err != nil {
		return err
	}
	for _, r := range loaded {
		if r.reviewSteps(); r.record.CancelAsked {
			r.cancel(cancelledByUser)
		} else if !slices.Contains(*claimed, r.id) {
			// It ended here, and its caller was told so, while the database was away.
			r.end(ending{Status: failed, Error: "the database was away when the run ended, so its last steps are unknown"})
		}
	}
	*claimed = nil
	for _, r := range loaded {
		g.running.Go(r.execute)
	}
	return nil
}
