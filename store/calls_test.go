package store

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCallsKeepTheirOwnTextsWhateverTheyShare(t *testing.T) {
	t.Parallel()
	s, ctx, lastID := open(t, keyed(empty(t))), t.Context(), int64(0)
	rapid.Check(t, func(t *rapid.T) {
		calls := make([]Call, rapid.SampledFrom([]int{1, 2, callsPerInsert, callsPerInsert + 3}).Draw(t, "rows"))
		for i := range calls {
			lastID++
			calls[i] = Call{lastID, "user", "organization", "credential", "via", "action", "source", "tool", lastID + 1, lastID + 2, "outcome", "owner", ""}
		}
		for range rapid.IntRange(0, 6).Draw(t, "differences") {
			c := &calls[rapid.IntRange(0, len(calls)-1).Draw(t, "row")]
			fields := []*string{&c.UserID, &c.OrganizationID, &c.CredentialID, &c.Via, &c.Action, &c.SourceID, &c.Tool, &c.Outcome, &c.OwnerID}
			*fields[rapid.IntRange(0, len(fields)-1).Draw(t, "field")] += "?1"
		}
		if err := s.SaveCalls(ctx, calls); err != nil {
			t.Fatal(err)
		}
		stored := must(s.Calls(ctx, len(calls)))
		if slices.Reverse(stored); !slices.Equal(stored, calls) {
			t.Fatalf("stored %+v\nwant   %+v", stored, calls)
		}
	})
}
