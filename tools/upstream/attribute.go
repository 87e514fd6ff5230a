package upstream

import (
	"slices"
	"time"
)

// origin is whose call something is. The gateway's own calls have none.
type origin struct {
	user, credential string
	// session is empty for a client that has none. Each of its calls then counts as another client's,
	// since several programs may share one key.
	session string
}

func (o origin) isClients() bool { return o.user != "" }

func (o origin) sameClient(other origin) bool { return o.session != "" && o == other }

// ghost is a cancelled call. A server need not answer one, or stop at once.
type ghost struct {
	id int64
	origin
	since time.Time
}

// ownGhostLife is how long a cancelled call may be confused with that of another client of the same user.
// Between users it is the server's call time-out.
const ownGhostLife = 2 * time.Second

// attribute returns the call that a message naming no call belongs to: the newest in flight, provided
// that all of them are one client's. Otherwise it returns nil.
func (c *conn) attribute() *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	var candidates []*call
	var chosen *call
	for _, inFlight := range c.calls {
		if !inFlight.isClients() || inFlight.answered {
			continue
		}
		candidates = append(candidates, inFlight)
		if chosen == nil || chosen.parked && !inFlight.parked || chosen.parked == inFlight.parked && inFlight.id > chosen.id {
			chosen = inFlight
		}
	}
	for _, other := range candidates {
		// A parked call is waiting for an answer that may never come. It does not block its own key.
		waiting := other.parked && !chosen.parked && other.credential == chosen.credential
		if other != chosen && !waiting && !other.sameClient(chosen.origin) {
			return nil
		}
	}
	c.layGhosts()
	if chosen == nil || slices.ContainsFunc(c.ghosts, func(g ghost) bool {
		return g.user != chosen.user || !g.sameClient(chosen.origin) && time.Since(g.since) < ownGhostLife
	}) {
		return nil
	}
	return chosen
}

// layGhosts forgets the cancelled calls that are older than any silent call may be.
func (c *conn) layGhosts() {
	for len(c.ghosts) > 0 && time.Since(c.ghosts[0].since) > c.timeout {
		c.ghosts = c.ghosts[1:]
	}
}
