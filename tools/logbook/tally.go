package logbook

import (
	"math"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Counts are of tool calls that were sent, and of those among them that ended in an error or a timeout.
type Counts struct{ Calls, Errors int }

func (c *Counts) add(more Counts) { c.Calls, c.Errors = c.Calls+more.Calls, c.Errors+more.Errors }

// binsPerDoubling makes the middle of a bin lie within 5% of any duration in it.
const binsPerDoubling = 8

// Tally sums up some calls. The zero value has none.
type Tally struct {
	Counts
	// ByClients counts those that came over MCP.
	ByClients int
	// bins counts durations on a logarithmic scale, from a microsecond to over an hour.
	bins [32 * binsPerDoubling]uint32
}

func countsOf(call store.EndedCall) Counts {
	switch call.Outcome {
	case tools.OutcomeHeld, tools.OutcomeRefused:
		return Counts{}
	case tools.OutcomeToolError, tools.OutcomeFailed, tools.OutcomeTimeout:
		return Counts{Calls: 1, Errors: 1}
	}
	return Counts{Calls: 1}
}

func (t *Tally) count(call store.EndedCall) {
	if t.add(countsOf(call)); call.Via == "mcp" {
		t.ByClients++
	}
	t.bins[min(int(math.Log2(float64(max(call.DurationUs, 1)))*binsPerDoubling), len(t.bins)-1)]++
}

func (t *Tally) merge(other *Tally) {
	t.add(other.Counts)
	t.ByClients += other.ByClients
	for i, count := range &other.bins {
		t.bins[i] += count
	}
}

// Latency returns the duration that a share of the calls did not exceed, or zero if there are none.
func (t *Tally) Latency(share float64) time.Duration {
	left := int(math.Ceil(share * float64(t.Calls)))
	for i, count := range &t.bins {
		if left -= int(count); left <= 0 && count > 0 {
			return time.Duration(math.Exp2((float64(i)+0.5)/binsPerDoubling) * float64(time.Microsecond))
		}
	}
	return 0
}
