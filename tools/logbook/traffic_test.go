package logbook

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

func TestReportAgreesWithTheRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Now()
		calls := rapid.SliceOf(rapid.Custom(func(t *rapid.T) store.EndedCall {
			age := time.Duration(rapid.Int64Range(0, int64(8*24*time.Hour)).Draw(t, "age")) >> rapid.IntRange(0, 8).Draw(t, "shift")
			return store.EndedCall{
				ID: store.CallID(now.Add(-age)), DurationUs: rapid.Int64Range(1, 1<<31).Draw(t, "duration"),
				UserID: rapid.SampledFrom([]string{"me", "other"}).Draw(t, "user"), OwnerID: rapid.SampledFrom([]string{"", "managed", "joined"}).Draw(t, "owner"),
				Outcome: rapid.SampledFrom([]string{tools.OutcomeOK, tools.OutcomeTimeout, tools.OutcomeHeld}).Draw(t, "outcome"),
			}
		})).Draw(t, "calls")
		traffic := NewTraffic(Book{})
		for some := range slices.Chunk(calls, 3) {
			traffic.count(some, now)
			traffic.settle(now)
		}
		caller := &tools.Caller{UserID: "me", Roles: map[string]store.Role{"managed": store.RoleAdmin, "joined": store.RoleMember}}
		report := traffic.Report(caller, rapid.SampledFrom(periods).Draw(t, "period"))

		want := make([]Counts, report.Steps)
		var durations []int64
		for _, call := range calls {
			if since := call.StartedAt().Sub(report.Start); since >= 0 && call.Outcome != tools.OutcomeHeld && (call.UserID == "me" || call.OwnerID == "managed") {
				durations = append(durations, call.DurationUs)
				if want[since/report.Step].Calls++; call.Outcome == tools.OutcomeTimeout {
					want[since/report.Step].Errors++
				}
			}
		}
		if got := tools.Map(report.ByStep, func(step Tally) Counts { return step.Counts }); !slices.Equal(got, want) || report.BySource[""] != report.Total.Counts {
			t.Fatalf("got %v and %v, want %v", got, report.BySource, want)
		}
		slices.Sort(durations)
		for _, share := range []float64{0.5, 0.95} {
			if len(durations) > 0 {
				exact := time.Duration(durations[int(math.Ceil(share*float64(len(durations))))-1]) * time.Microsecond
				if got := report.Total.Latency(share); (got - exact).Abs() > exact/20 {
					t.Fatalf("the share %v is within %v, not %v", share, exact, got)
				}
			}
		}
	})
}
