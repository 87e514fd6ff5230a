package compose

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// callKey is the same for calls of one composition with one credential and toolset, and equal arguments.
type callKey string

func keyOfCall(compositionID string, caller *tools.Caller, arguments wire.Value) (callKey, error) {
	decoded, err := expr.Decode(orEmpty(arguments))
	if err == nil {
		arguments, err = expr.Canonical(decoded)
	}
	if err != nil {
		return "", invalidInput(err)
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s", compositionID, caller.CredentialID, caller.ToolsetID, []byte(arguments)))
	return callKey(hex.EncodeToString(hash[:])), nil
}

// ticket stands for a run that has paused or has outlasted its call. The registry's mutex guards it.
type ticket struct {
	key                  callKey
	compositionID, runID string
	// expires is nil until the run has ended.
	expires *time.Time
	callers int
}

// How long an outcome waits to be collected. A read is better made again than served stale.
const (
	keepWritten = time.Hour
	keepRead    = 10 * time.Minute
	// keepAfterCall is under a day, so that a daily call never takes the outcome of the day before for its own.
	keepAfterCall = 20 * time.Hour
)

func (r *run) keptUntil() *time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, keep := r.registry.Store.Now(), keepWritten
	if r.version.ReadOnly {
		keep = keepRead
	}
	return new(now.Add(min(keep, r.lastCalled.Add(keepAfterCall).Sub(now))))
}

// issue needs g.mu.
func (g *Registry) issue(t *ticket) {
	maps.DeleteFunc(g.tickets, func(_ callKey, equal []*ticket) bool {
		return !slices.ContainsFunc(equal, func(t *ticket) bool { return !g.hasExpired(t) })
	})
	g.tickets[t.key] = append(g.tickets[t.key], t)
}

// remove needs g.mu, and reports whether the ticket was still there.
func (g *Registry) remove(t *ticket) bool {
	at := slices.Index(g.tickets[t.key], t)
	if at >= 0 {
		if g.tickets[t.key] = slices.Delete(g.tickets[t.key], at, at+1); len(g.tickets[t.key]) == 0 {
			delete(g.tickets, t.key)
		}
	}
	return at >= 0
}

// makeJoinable has equal calls join a run, and reports whether they will.
func (g *Registry) makeJoinable(r *run) bool {
	defer r.shareTicket()
	g.mu.Lock()
	defer g.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ticket == nil && r.start.Key != "" && !r.isClosing {
		r.ticket = &ticket{key: r.start.Key, compositionID: r.version.id, runID: r.id}
		if g.active[r.id] == r { // If not, it has been put away for the next start or for another replica.
			g.issue(r.ticket)
		}
	}
	return r.ticket != nil
}

// leftBy deals with a run whose caller has gone without an answer. One that has written or paused goes on, and the
// caller's retry joins it.
func (g *Registry) leftBy(r *run) {
	if r.heldTicket() == nil && g.life.Err() == nil && r.allowance.abandon() {
		r.cancel("its caller cancelled it")
	} else if !g.makeJoinable(r) {
		// It is storing its end, which does not say that anyone will come for it.
		late := &ticket{key: r.start.Key, compositionID: r.version.id, runID: r.id, expires: r.keptUntil()}
		g.mu.Lock()
		g.issue(late)
		g.mu.Unlock()
		<-r.done
		if g.storeAwaited(r.id, late.expires); g.ticketOf(late.key, r.id) == nil {
			g.storeAwaited(r.id, nil) // It was collected meanwhile.
		} else if g.Catalog.Replicas != nil {
			g.mu.Lock()
			g.remove(late) // As in forget.
			g.mu.Unlock()
		}
	}
}

func (g *Registry) hasExpired(t *ticket) bool { return t.expires != nil && g.Store.Expired(*t.expires) }

func (r *run) heldTicket() *ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ticket
}

// join returns the ticket for a call, if there is one, and its run unless that has ended. Of several it takes
// the one with the fewest callers. Depart follows it.
func (g *Registry) join(key callKey) (*ticket, *run) {
	g.mu.Lock()
	defer g.mu.Unlock()
	equal := slices.DeleteFunc(slices.Clone(g.tickets[key]), g.hasExpired)
	if len(equal) == 0 {
		return nil, nil
	}
	t := slices.MinFunc(equal, func(a, b *ticket) int { return a.callers - b.callers })
	t.callers++
	return t, g.active[t.runID]
}

func (g *Registry) depart(t *ticket) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t.callers--
}

// collect uses a ticket up, so that the next equal call starts a run of its own.
func (g *Registry) collect(t *ticket) {
	g.mu.Lock()
	isFirst := g.remove(t)
	g.mu.Unlock()
	if isFirst {
		g.storeAwaited(t.runID, nil)
	}
}

func (g *Registry) ticketOf(key callKey, runID string) *ticket {
	g.mu.Lock()
	defer g.mu.Unlock()
	if at := slices.IndexFunc(g.tickets[key], func(t *ticket) bool { return t.runID == runID }); at >= 0 {
		return g.tickets[key][at]
	}
	return nil
}

// collectRun collects the ticket of a run that has ended, if it has one.
func (g *Registry) collectRun(past *history) {
	if t := g.ticketOf(past.start.Key, past.record.ID); t != nil {
		g.collect(t)
	} else if g.Catalog.Replicas != nil && past.record.AwaitedUntil != nil {
		g.storeAwaited(past.record.ID, nil)
	}
}

// dropOutcomes collects some of the tickets whose runs have ended.
func (g *Registry) dropOutcomes(matches func(*ticket) bool) {
	g.mu.Lock()
	all := slices.Concat(slices.Collect(maps.Values(g.tickets))...)
	dropped := slices.DeleteFunc(all, func(t *ticket) bool {
		r := g.active[t.runID]
		return r != nil && r.outcome() == nil || !matches(t)
	})
	g.mu.Unlock()
	for _, t := range dropped {
		g.collect(t)
	}
}

func (g *Registry) storeAwaited(runID string, until *time.Time) {
	if err := g.Store.AwaitCompositionRun(context.Background(), runID, until); err != nil {
		g.Logger.Error("whether a run's outcome is awaited cannot be stored", "run", runID, "error", err)
	}
}
