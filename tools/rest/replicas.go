package rest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Follow takes in the changes that other replicas make.
func (r *Registry) Follow() {
	r.catalog.Replicas.FollowEach(store.TopicIntegrations, func() []string {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Collect(maps.Keys(r.byID))
	}, r.reload)
}

func (r *Registry) reload(ctx context.Context, id string) error {
	r.mu.Lock()
	in := cmp.Or(r.byID[id], new(slot))
	r.mu.Unlock()
	in.changing.Lock()
	defer in.changing.Unlock()
	current := in.current.Load()
	stored, err := r.store.Integrations(ctx, id)
	if len(stored) == 0 {
		if err == nil && current != nil {
			r.remove(in, current)
		}
		return err
	}
	record := stored[0]
	if current != nil && record.UpdatedAt.Equal(current.record.UpdatedAt) && wire.EncodeAlike(record.Access, current.record.Access) {
		return nil
	}
	next, err := r.load(ctx, record)
	if err != nil {
		return err
	}
	r.publish(in, next, toolsChanged)
	return nil
}
