package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// relistAfter is the age at which lists are read again when a client lists, if the server is running.
	// Many servers change their resources without saying so.
	relistAfter = time.Minute
	// relistPause spaces out the reads for a server that announces changes without end.
	relistPause  = 50 * time.Millisecond
	listPatience = 15 * time.Second
	maxListPages = 10_000
	maxListBytes = 128 << 20
)

// lister reads a conn's lists, one read at a time.
type lister struct {
	reading sync.Mutex
	// Guarded by reading: when the last read of all lists began, and how it ended.
	began time.Time
	err   error
	// last is what the conn's own child lists. The server's changing guards it.
	last [len(tools.Kinds)][]wire.Value

	first sync.Once

	mu sync.Mutex
	// stale holds the lists to read, and announced those of them that the server said have changed.
	stale, announced tools.KindSet
	// ready is set once the conn is open. Reading waits for that.
	ready, running bool
	asked          time.Time
}

// markFresh reads all lists of a conn that has just opened, since the server may have been upgraded.
func (c *conn) markFresh() {
	c.lists.mu.Lock()
	c.lists.ready = true
	c.lists.mu.Unlock()
	c.markStale(tools.AllKinds, false)
}

// markStale has lists read again in the background. Clients hear of announced ones even if they are the same.
func (c *conn) markStale(kinds tools.KindSet, announced bool) {
	l := &c.lists
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale |= kinds
	if announced {
		l.announced |= kinds
	}
	if kinds == tools.AllKinds {
		l.asked = time.Now()
	}
	if l.ready && !l.running {
		l.running = true
		go c.readStale()
	}
}

func (c *conn) markStaleIfOld() {
	c.lists.mu.Lock()
	old := time.Since(c.lists.asked) > relistAfter
	c.lists.mu.Unlock()
	if old {
		c.markStale(tools.AllKinds, false)
	}
}

func (c *conn) readStale() {
	for l := &c.lists; ; time.Sleep(relistPause) {
		l.mu.Lock()
		stale, announced, asked := l.stale, l.announced, l.asked
		l.stale, l.announced = 0, 0
		l.running = stale != 0 && c.life.Err() == nil
		running := l.running
		l.mu.Unlock()
		if !running {
			return
		}
		if announced != 0 {
			asked = time.Now()
		}
		if err := c.relist(stale, announced, asked); err != nil && c.life.Err() == nil && !errors.Is(err, errNeedsUser) {
			c.lane.server.log("a server's lists cannot be read", err)
		}
		l.first.Do(func() { close(c.listed) })
	}
}

// relist reads lists and publishes them, unless all were read after since.
func (c *conn) relist(kinds, announced tools.KindSet, since time.Time) error {
	l := &c.lists
	l.reading.Lock()
	defer l.reading.Unlock()
	if announced == 0 && l.began.After(since) {
		return l.err
	}
	began, offer := time.Now(), c.about
	read := kinds
	var err error
	for kind := tools.Tools; int(kind) < len(tools.Kinds) && err == nil; kind++ {
		if !kinds.Has(kind) {
			continue
		}
		if offer.Lists[kind], err = c.list(c.life, kind); kind == tools.Tools {
			err = c.check(err)
		} else if err != nil && c.life.Err() == nil {
			// A broken list of another kind stays as it was, and does not hide the tools.
			c.lane.server.log("one of a server's lists cannot be read", err)
			read, err = read&^(1<<kind), nil
		}
	}
	if err == nil {
		err = c.lane.server.adopt(c, offer, read, announced)
	} else if len(c.lane.server.record.Load().Listing) == 0 {
		c.Fail(err) // With nothing to offer, it is as good as down.
	}
	if kinds == tools.AllKinds {
		l.began, l.err = began, err
	}
	return err
}

// list reads every page of one list. A server that lacks the list has an empty one.
func (c *conn) list(ctx context.Context, kind tools.Kind) ([]wire.Value, error) {
	words := tools.Kinds[kind]
	declared := c.about.Declares(words.Capability)
	// A server that declares nothing at all is still asked for tools.
	if !declared && (kind != tools.Tools || c.about.Declares("prompts") || c.about.Declares("resources")) {
		return nil, nil
	}
	var entries []wire.Value
	sizeLimit := maxListBytes
	if c.lane.probe != nil {
		sizeLimit = maxProbedBytes
	}
	seen, size := map[string]bool{}, 0
	for params := (wire.Object{}); ; {
		result, err := c.request(ctx, words.Method, params, min(c.timeout, listPatience))
		fault, refused := errors.AsType[*wire.Error](err)
		if refused && (fault.Code == wire.CodeMethodNotFound || !declared) {
			return entries, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", words.Method, err)
		}
		cursor := result.Text("nextCursor")
		page := result.Array(words.Member)
		if seen[cursor] {
			return appendUnseen(entries, page), nil
		}
		if entries = append(entries, page...); cursor == "" {
			return entries, nil
		}
		if size += len(result.Get(words.Member)); size > sizeLimit || len(seen) == maxListPages {
			return nil, fmt.Errorf("%s is past the limit of %d pages or %d MiB", words.Method, maxListPages, sizeLimit>>20)
		}
		seen[cursor], params = true, params.With("cursor", wire.String(cursor))
	}
}

// appendUnseen adds the page that repeated a cursor, which may or may not repeat entries too.
func appendUnseen(entries, page []wire.Value) []wire.Value {
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		seen[string(entry)] = true
	}
	for _, entry := range page {
		if !seen[string(entry)] {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Listed implements tools.Source.
func (s *Server) Listed(caller *tools.Caller) {
	if running := s.runningConn(caller); running != nil {
		running.markStaleIfOld()
	}
}
