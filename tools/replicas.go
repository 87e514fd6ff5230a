package tools

import (
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// lockNames keeps anyone, on any replica, from naming a source or changing a toolset until unlock is called.
func (c *Catalog) lockNames(ctx context.Context) (unlock func(), err error) {
	endTurn, err := c.Replicas.TakeTurn(ctx, "names")
	if err != nil {
		return nil, err
	}
	c.naming.Lock()
	return func() {
		c.naming.Unlock()
		endTurn()
	}, nil
}

// Follow takes in the changes that other replicas make.
func (t Toolsets) Follow() {
	t.Catalog.Replicas.Follow(store.TopicToolsets, func(ctx context.Context, _ string) error { return t.Reload(ctx) })
}

// Follow takes in the decisions that are made at other replicas, and wakes the calls that wait for them.
func (a *Approvals) Follow() {
	a.Catalog.Replicas.Follow(store.TopicApprovals, func(ctx context.Context, _ string) error {
		defer a.wake()
		return a.Reload(ctx)
	})
}

// ChangedLists returns the kinds of which two listings do not offer the same.
func ChangedLists(before, after *Listing) (changed KindSet) {
	for kind := range Kinds {
		if before != after && !slices.EqualFunc(before.Offer.Lists[kind], after.Offer.Lists[kind], wire.Equivalent) {
			changed |= 1 << kind
		}
	}
	return changed
}
