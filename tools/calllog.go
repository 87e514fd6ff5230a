package tools

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
)

const (
	flushEvery = time.Second
	pruneEvery = time.Minute
	// flushAtRows keeps one flush short, since write calls queue behind it.
	flushAtRows = 2048
	// maxBacklog bounds the rows held in memory while the database refuses them.
	maxBacklog = 100_000
)

// Retention bounds the call log.
type Retention struct {
	Age  time.Duration
	Rows int
}

// CallLog writes the log in batches. Calls that wait for the disk at the same time share one commit.
type CallLog struct {
	store    *store.Store
	catalog  *Catalog
	logger   *slog.Logger
	lastID   atomic.Int64
	wake     chan struct{}
	stop     context.CancelFunc
	done     sync.WaitGroup
	journal  journal
	refusals refusals

	mu      sync.Mutex
	pending []store.Call
	// next is the commit that will hold pending, or nil once the log is closed.
	next *commit
}

type commit struct {
	done chan struct{}
	err  error
	// waited holds the ids of the rows whose calls wait for this commit.
	waited map[int64]bool
	// synced is set if a reader waits for it.
	synced bool
}

func newCommit() *commit { return &commit{done: make(chan struct{}), waited: map[int64]bool{}} }

// NewCallLog starts writing and pruning, until Close.
func NewCallLog(db *store.Store, catalog *Catalog, retention Retention, logger *slog.Logger) *CallLog {
	ctx, stop := context.WithCancel(context.Background())
	l := &CallLog{store: db, catalog: catalog, logger: logger, wake: make(chan struct{}, 1), stop: stop, next: newCommit()}
	l.done.Go(func() { l.write(ctx) })
	l.done.Go(func() { l.prune(ctx, retention) })
	return l
}

// Close writes what is pending.
func (l *CallLog) Close() {
	l.stop()
	l.done.Wait()
}

// nextID returns an id whose lowest bits are this replica's number, so that no other gives it out.
func (l *CallLog) nextID(start time.Time) int64 {
	for {
		last := l.lastID.Load()
		if id := max(last+store.CallIDStep, store.CallID(start)); l.lastID.CompareAndSwap(last, id) {
			return id + l.catalog.Replicas.Number()
		}
	}
}

// add queues a row for the next flush.
func (l *CallLog) add(row store.Call) {
	l.mu.Lock()
	l.pending = append(l.pending, row)
	full := len(l.pending) == flushAtRows
	l.mu.Unlock()
	if full {
		l.hurry()
	}
}

// commit returns once the row is on disk.
func (l *CallLog) commit(row store.Call) error {
	l.mu.Lock()
	next := l.next
	if next != nil {
		l.pending, next.waited[row.ID] = append(l.pending, row), true
	}
	l.mu.Unlock()
	if next == nil {
		return Errorf(CodeUnavailable, "the gateway is shutting down")
	}
	l.hurry()
	if <-next.done; next.err != nil {
		return Errorf(CodeUnavailable, "nothing was done, because the call log cannot be written").
			WithHint("The gateway's own log has the cause; check its disk.")
	}
	return nil
}

func (l *CallLog) hurry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *CallLog) write(ctx context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	var spare []store.Call
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-l.wake:
		case <-ctx.Done():
		}
		spare = l.flush(spare, newCommit())
		if time.Since(l.journal.written) > journalEvery {
			l.writeJournal()
		}
	}
	l.flush(spare, nil)
	l.writeJournal()
}

// flush saves the pending rows. The slices take turns, so it takes one and returns the other.
func (l *CallLog) flush(spare []store.Call, following *commit) []store.Call {
	l.mu.Lock()
	rows, current := l.pending, l.next
	l.pending, l.next = spare[:0], following
	l.mu.Unlock()
	if len(rows) > 0 {
		// Rows in id order append to the table, where others would split its pages.
		slices.SortFunc(rows, func(a, b store.Call) int { return cmp.Compare(a.ID, b.ID) })
		current.err = l.save(rows)
	}
	if current.synced {
		l.writeJournal()
	}
	close(current.done)
	if current.err != nil {
		// A call that waited is refused and never runs. The others have run, so their rows are kept.
		ran := slices.DeleteFunc(rows, func(row store.Call) bool { return current.waited[row.ID] })
		lost := max(len(ran)-maxBacklog, 0)
		l.logger.Error("the call log cannot be written", "error", current.err, "waiting", len(ran)-lost, "lost", lost)
		l.mu.Lock()
		l.pending = append(l.pending, ran[lost:]...)
		l.mu.Unlock()
	}
	return rows
}

func (l *CallLog) prune(ctx context.Context, retention Retention) {
	for {
		if err := l.store.PruneCalls(ctx, time.Now().Add(-retention.Age), retention.Rows); err != nil && ctx.Err() == nil {
			l.logger.Error("the call log cannot be pruned", "error", err)
		}
		select {
		case <-time.After(pruneEvery):
		case <-ctx.Done():
			return
		}
	}
}
