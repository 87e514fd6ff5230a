package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// lookupAge is how long an answer about one thing is served without asking again.
const lookupAge = time.Hour

// Answer is what a service said of one thing.
type Answer[T any] struct {
	Value     T
	FetchedAt time.Time
	// Stale is set if the answer is an old one, and says why there is no newer.
	Stale error
}

// Lookup returns what fetch returns, by way of the store. Callers at one time share one fetch, and none waits
// for it beyond the hub's patience. It fails if there is no answer of any age, or the answer is IsNotFound.
func Lookup[T any](ctx context.Context, c *Client, name string, fetch func(context.Context) (T, error)) (answer Answer[T], err error) {
	name = fmt.Sprint(c.config.URL) + " " + c.Name + " " + name
	kept, err := c.hub.config.Store.Lookup(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return answer, err
	}
	if isKept := err == nil; !c.isFresh(kept) {
		fetched, err := c.refresh(ctx, name, func(ctx context.Context) ([]byte, error) {
			value, err := fetch(ctx)
			if err != nil {
				return nil, err
			}
			return json.Marshal(value, wire.ModelOptions)
		})
		if answer.Stale = err; err == nil {
			kept = fetched
		} else if !isKept {
			return answer, err
		}
	}
	if answer.FetchedAt = kept.FetchedAt; len(kept.Body) == 0 {
		return answer, c.NotFound()
	}
	err = json.Unmarshal(kept.Body, &answer.Value, wire.Lenient)
	return answer, err
}

func (c *Client) isFresh(kept store.Lookup) bool { return c.hub.Now().Sub(kept.FetchedAt) < lookupAge }

func (c *Client) refresh(ctx context.Context, name string, fetch func(context.Context) ([]byte, error)) (store.Lookup, error) {
	if err := c.Usable(); err != nil {
		return store.Lookup{}, err
	}
	db := c.hub.config.Store
	fetched := c.hub.lookups.DoChan(name, func() (any, error) {
		var lookup store.Lookup
		err := c.hub.Run(func(ctx context.Context) (err error) {
			if lookup, err = db.Lookup(ctx, name); err == nil && c.isFresh(lookup) {
				return nil // Another caller's fetch has just ended.
			}
			lookup = store.Lookup{Name: name, FetchedAt: c.hub.Now()}
			if lookup.Body, err = fetch(ctx); err != nil && !IsNotFound(err) {
				return err
			}
			return db.SaveLookup(ctx, lookup)
		})
		return lookup, err
	})
	select {
	case result := <-fetched:
		return result.Val.(store.Lookup), result.Err
	case <-time.After(c.hub.config.Patience):
		return store.Lookup{}, c.fail(Fetching, tools.CodeTimeout, "has not answered yet; ask again in a moment")
	case <-ctx.Done():
		return store.Lookup{}, ctx.Err()
	}
}
