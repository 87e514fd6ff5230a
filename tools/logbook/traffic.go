package logbook

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Period is a time up to now, in equal steps. The last step is the one under way.
type Period struct {
	Step  time.Duration
	Steps int
}

// The periods that Traffic can report.
var (
	LastHour = Period{time.Minute, 60}
	LastDay  = Period{time.Hour, 24}
	LastWeek = Period{4 * time.Hour, 42}

	periods = []Period{LastHour, LastDay, LastWeek}
)

func (p Period) start(now time.Time) time.Time {
	return now.Truncate(p.Step).Add(-time.Duration(p.Steps-1) * p.Step)
}

// Traffic keeps running totals of the tool calls in the log. It reads each row once, and only when someone asks
// for a report, so a call costs nothing more. It is safe for concurrent use.
type Traffic struct {
	book Book
	// asked carries the channel that is closed once the totals are current.
	asked chan chan struct{}

	mu    sync.Mutex
	steps map[step]map[audience]*sourceTally
	// caughtUp is when the totals were last current.
	caughtUp time.Time
}

type step struct {
	Period
	startUnix int64
}

// audience says who may see a call: its user, and those who manage its organization.
type audience struct{ userID, ownerID string }

type sourceTally struct {
	Tally
	sources map[string]Counts
}

// NewTraffic returns totals that stay empty until Run is called.
func NewTraffic(book Book) *Traffic {
	return &Traffic{book: book, asked: make(chan chan struct{}), steps: map[step]map[audience]*sourceTally{}}
}

// Run reads the log for the reports until the context ends.
func (t *Traffic) Run(ctx context.Context, logger *slog.Logger) {
	position := int64(-1)
	for {
		select {
		case <-ctx.Done():
			return
		case current := <-t.asked:
			var err error
			if position, err = t.catchUp(ctx, position); err != nil && ctx.Err() == nil {
				logger.Error("the call log cannot be read", "error", err)
			}
			close(current)
		}
	}
}

func (t *Traffic) catchUp(ctx context.Context, position int64) (int64, error) {
	t.book.Log.Sync()
	if position < 0 {
		first, err := t.book.Store.JournalSince(ctx, LastWeek.start(time.Now()))
		if err != nil {
			return position, err
		}
		position = first
	}
	for {
		calls, next, err := t.book.Store.EndedCalls(ctx, position)
		if err != nil {
			return position, err
		} else if next == position {
			t.settle(time.Now())
			return position, nil
		}
		t.count(calls, time.Now())
		position = next
	}
}

func (t *Traffic) count(calls []store.EndedCall, now time.Time) {
	for _, period := range periods {
		start := period.start(now)
		t.mu.Lock()
		for _, call := range calls {
			if counts := countsOf(call); counts.Calls > 0 && !call.StartedAt().Before(start) {
				tally := t.tallyOf(step{period, call.StartedAt().Truncate(period.Step).Unix()}, audience{call.UserID, call.OwnerID})
				tally.count(call)
				counts.add(tally.sources[call.SourceID])
				tally.sources[call.SourceID] = counts
			}
		}
		t.mu.Unlock()
	}
}

func (t *Traffic) tallyOf(when step, who audience) *sourceTally {
	if t.steps[when] == nil {
		t.steps[when] = map[audience]*sourceTally{}
	}
	if t.steps[when][who] == nil {
		t.steps[when][who] = &sourceTally{sources: map[string]Counts{}}
	}
	return t.steps[when][who]
}

// settle notes that the totals are current, and drops the steps that no report shows any more.
func (t *Traffic) settle(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.caughtUp = now
	maps.DeleteFunc(t.steps, func(when step, _ map[audience]*sourceTally) bool { return when.startUnix < when.start(now).Unix() })
}

// Report is the calls of a period that one caller may see.
type Report struct {
	Period
	Start  time.Time
	Total  Tally
	ByStep []Tally
	// BySource is by id.
	BySource map[string]Counts
	// Partial is set while more than the last minute's rows are still being read.
	Partial bool
}

// CatchUp has the new rows read, and waits for that no longer than the patience. It reports whether they were.
func (t *Traffic) CatchUp(patience time.Duration) bool {
	current, late := make(chan struct{}), time.After(patience)
	select {
	case t.asked <- current:
	case <-late:
		return false
	}
	select {
	case <-current:
		return true
	case <-late:
		return false
	}
}

// Report sums up the rows that have been read.
func (t *Traffic) Report(caller *tools.Caller, period Period) *Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &Report{
		Period: period, Start: period.start(time.Now()), ByStep: make([]Tally, period.Steps), BySource: map[string]Counts{},
		Partial: time.Since(t.caughtUp) > time.Minute,
	}
	for i := range r.ByStep {
		for who, tally := range t.steps[step{period, r.Start.Add(time.Duration(i) * period.Step).Unix()}] {
			if !caller.Operator && who.userID != caller.UserID && !caller.Manages(tools.Owner(who.ownerID)) {
				continue
			}
			r.ByStep[i].merge(&tally.Tally)
			for id, counts := range tally.sources {
				counts.add(r.BySource[id])
				r.BySource[id] = counts
			}
		}
		r.Total.merge(&r.ByStep[i])
	}
	return r
}
