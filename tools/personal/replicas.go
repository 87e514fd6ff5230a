package personal

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Holder is a Source that runs something with a user's credentials, or shows what it listed for them.
type Holder interface {
	// Heed takes in a connection that another replica has changed. With other credentials, what runs must stop.
	Heed(userID string, otherCredentials bool)
}

// Follow takes in the changes that other replicas make.
func (v *Vault) Follow() {
	held := func() (keys []string) {
		for each := range v.connections.Range {
			keys = append(keys, each.(key).sourceID+" "+each.(key).userID)
		}
		return keys
	}
	v.catalog.Replicas.FollowEach(store.TopicConnections, held, func(ctx context.Context, text string) error {
		sourceID, userID, _ := strings.Cut(text, " ")
		err := v.Refresh(ctx, sourceID, userID)
		if otherCredentials, changed := v.unheeded.LoadAndDelete(key{sourceID, userID}); changed {
			if holder, ok := v.catalog.SourceOf(sourceID).(Holder); ok {
				holder.Heed(userID, otherCredentials.(bool))
			}
		}
		return err
	})
	v.catalog.Replicas.Follow(store.TopicDepartures, func(_ context.Context, text string) error {
		userID, organizationID, _ := strings.Cut(text, " ")
		for _, entry := range v.catalog.Owned(tools.Owner(organizationID)) {
			if holder, ok := entry.Source.(Holder); ok {
				holder.Heed(userID, true)
			}
		}
		return nil
	})
}

// Refresh reads a connection again if another replica may have changed it.
func (v *Vault) Refresh(ctx context.Context, sourceID, userID string) error {
	v.changing.Lock()
	defer v.changing.Unlock()
	return v.refresh(ctx, key{sourceID, userID})
}

// lock keeps every replica from changing a connection, and makes the one in memory current.
func (v *Vault) lock(ctx context.Context, held key) (unlock func(), err error) {
	endTurn, err := v.catalog.Replicas.Lock(ctx, "connection "+held.sourceID+" "+held.userID)
	if err != nil {
		return nil, err
	}
	v.changing.Lock()
	unlock = func() {
		v.changing.Unlock()
		endTurn()
	}
	if err := v.refresh(ctx, held); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// refresh keeps the pointers to what has not changed. The caller holds changing.
func (v *Vault) refresh(ctx context.Context, held key) error {
	if v.catalog.Replicas == nil {
		return nil
	}
	stored, err := v.store.Connection(ctx, held.sourceID, held.userID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	before := nothing
	if found, ok := v.connections.Load(held); ok {
		before = found.(*store.Connection)
	}
	old, now := &before.Credentials, &stored.Credentials
	if wire.EncodeAlike(old, now) && bytes.Equal(before.Listing, stored.Listing) {
		return nil
	} else if wire.EncodeAlike(old.SignIn, now.SignIn) {
		now.SignIn = old.SignIn
	}
	if err != nil {
		v.connections.Delete(held)
	} else {
		v.connections.Store(held, &stored)
	}
	if old.Destination != now.Destination || !maps.Equal(old.Secrets, now.Secrets) || signInID(old) != signInID(now) {
		v.unheeded.Store(held, true)
	} else {
		v.unheeded.LoadOrStore(held, false)
	}
	return nil
}

func signInID(credentials *store.Credentials) string {
	if credentials.SignIn == nil {
		return ""
	}
	return credentials.SignIn.ID
}
