package compose

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// callKey is the same for calls of one composition with one credential and equal arguments.
type callKey [sha256.Size]byte

func keyOfCall(compositionID, credentialID string, input wire.Value) callKey {
	return sha256.Sum256(append([]byte(compositionID+" "+credentialID+" "), input...))
}

// ticket stands for a run that has paused or has outlasted its call. The registry's mutex guards it.
type ticket struct {
	key   callKey
	runID string
	// expires is nil until the run has ended.
	expires *time.Time
	callers int
}

// keepOutcome is how long an outcome waits to be collected. A read is better made again than served stale.
func (v *version) keepOutcome() time.Duration {
	if v.ReadOnly {
		return 10 * time.Minute
	}
	return 24 * time.Hour
}

// makeJoinable has equal calls join a run, and reports whether they will.
func (g *Registry) makeJoinable(r *run) bool {
	defer r.shareTicket()
	g.mu.Lock()
	defer g.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ticket == nil && r.start.Joinable && !r.isClosing {
		r.ticket = &ticket{key: keyOfCall(r.version.id, r.start.CredentialID, r.start.Input), runID: r.id}
		maps.DeleteFunc(g.tickets, func(_ callKey, equal []*ticket) bool {
			return !slices.ContainsFunc(equal, func(t *ticket) bool { return !g.hasExpired(t) })
		})
		g.tickets[r.ticket.key] = append(g.tickets[r.ticket.key], r.ticket)
	}
	return r.ticket != nil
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
	isFirst := slices.Contains(g.tickets[t.key], t)
	g.dropTicket(t)
	g.mu.Unlock()
	if !isFirst && g.Catalog.Replicas == nil {
		return
	}
	if err := g.Store.CollectCompositionRun(context.Background(), t.runID); err != nil {
		g.Logger.Error("a run cannot be marked as collected", "run", t.runID, "error", err)
	}
}

// dropTicket needs g.mu.
func (g *Registry) dropTicket(t *ticket) {
	if g.tickets[t.key] = slices.DeleteFunc(g.tickets[t.key], func(other *ticket) bool { return other == t }); len(g.tickets[t.key]) == 0 {
		delete(g.tickets, t.key)
	}
}
