package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Limits of one list. An entry that is too large is left out, and any other excess fails the fetch.
const (
	MaxEntries   = 200_000
	maxEntrySize = 64 << 10
	maxSize      = 256 << 20
	maxPages     = 5000
)

const (
	triesPerPage = 4
	batch        = 1000
	// A list that can tell its changes is still read whole once in wholeAge, since it may not tell every one.
	wholeAge = 7 * 24 * time.Hour
	// overlap allows for a service's clock that differs from ours.
	overlap = 10 * time.Minute
)

// Crawl is one fetch of a list.
type Crawl struct {
	list         *List
	before, next store.Mirror
	stopWaiting  context.CancelFunc
	changesOnly  bool
	seen         map[string]bool
	unwritten    []store.MirrorEntry
	size         int
}

// Since returns the time from which to ask for changes, or the zero time if the whole list is needed. Once a
// fetch has been given a time, the entries that it neither adds nor drops are kept.
func (c *Crawl) Since() time.Time {
	if !c.before.Complete || c.next.FetchedAt.Sub(c.before.BegunAt) >= wholeAge {
		return time.Time{}
	}
	c.changesOnly, c.next.BegunAt = true, c.before.BegunAt
	return c.before.FetchedAt.Add(-overlap)
}

// Add takes an entry, unless one with its id has come before.
func (c *Crawl) Add(row Row, shown, own any) {
	c.add(row.ID, store.MirrorEntry{Summary: wire.Marshal(row), Body: wire.Marshal(Record[any, any]{shown, own})})
}

func (c *Crawl) add(id string, entry store.MirrorEntry) {
	if size := len(entry.Summary) + len(entry.Body); !c.seen[id] && size <= maxEntrySize {
		c.unwritten, c.size = append(c.unwritten, entry), c.size+size
	}
	c.seen[id] = true
}

// Drop says that the list no longer has an entry.
func (c *Crawl) Drop(id string) { c.seen[id] = true }

// Pages calls read with each cursor, from the empty one until read returns no next. It waits out a rate limit,
// and tries again after a failure that may pass.
func (c *Crawl) Pages(ctx context.Context, read func(cursor string) (next string, err error)) error {
	asked := map[[sha256.Size]byte]bool{}
	for cursor := ""; len(asked) < maxPages; {
		asked[sha256.Sum256([]byte(cursor))] = true
		next, err := c.page(ctx, cursor, read)
		if err == nil {
			err = c.write(ctx)
		}
		if err != nil || next == "" {
			return err
		} else if cursor = next; asked[sha256.Sum256([]byte(cursor))] {
			return c.list.Client.Malformed("a page that leads back to an earlier one")
		}
	}
	return c.list.Client.Malformed(fmt.Sprintf("more than %d pages", maxPages))
}

func (c *Crawl) page(ctx context.Context, cursor string, read func(string) (string, error)) (string, error) {
	hub := c.list.hub
	for try, pause := 1, hub.Config().FirstPause; ; try, pause = try+1, 2*pause {
		next, err := read(cursor)
		failure, _ := errors.AsType[*service.Failure](err)
		if failure == nil || try == triesPerPage || !failure.Passing && failure.State != service.RateLimited {
			if err == nil {
				c.list.note(nil)
			}
			return next, err
		}
		c.list.note(err)
		c.stopWaiting()
		select {
		case <-time.After(max(pause, failure.Until.Sub(hub.Now())+time.Millisecond)):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// write stores what has been added. It is served at once if that beats a copy which is not whole.
func (c *Crawl) write(ctx context.Context) error {
	switch {
	case len(c.seen) > MaxEntries || c.size > maxSize:
		return c.list.Client.Malformed(fmt.Sprintf("more than %d entries or %d MiB", MaxEntries, maxSize>>20))
	case len(c.unwritten) == 0:
		return nil
	}
	if err := c.list.db.ExtendMirror(ctx, c.next, c.unwritten); err != nil {
		return err
	}
	if c.next.Entries, c.unwritten = c.next.Entries+len(c.unwritten), nil; c.before.Complete || c.next.Entries < c.before.Entries {
		return nil
	}
	return c.list.publish(ctx, c.next)
}

func (c *Crawl) run(ctx context.Context) error {
	c.seen = map[string]bool{}
	err := c.list.db.ClearMirror(ctx, c.next)
	if err == nil {
		err = c.list.Fetch(ctx, c)
	}
	if err == nil && c.changesOnly {
		err = c.keepUnchanged(ctx)
	}
	if err == nil {
		err = c.write(ctx)
	}
	if err != nil {
		return err
	} else if c.next.Entries == 0 && c.before.Entries > 0 {
		return c.list.Client.Malformed("an empty list in place of a full one")
	}
	c.next.Complete = true
	return c.list.publish(ctx, c.next)
}

func (c *Crawl) keepUnchanged(ctx context.Context) error {
	for from := 0; from < c.before.Entries; from += batch {
		positions := make([]int, min(batch, c.before.Entries-from))
		for i := range positions {
			positions[i] = from + i
		}
		entries, err := c.list.db.MirrorEntries(ctx, c.before, positions)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			var row Row
			if err := json.Unmarshal(entry.Summary, &row, wire.Lenient); err != nil {
				return err
			}
			c.add(row.ID, entry)
		}
		if err := c.write(ctx); err != nil {
			return err
		}
	}
	return nil
}
