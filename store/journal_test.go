package store

import (
	"slices"
	"testing"
	"time"
)

func TestJournalIsPrunedWithTheLogAndKeepsItsPositions(t *testing.T) {
	s, now := open(t, empty(t)), time.Now()
	kept := []Mark{{CallID(now), true}, {CallID(now) - 5, false}}
	check(t, s.AppendJournal(t.Context(), []Mark{{ID: CallID(now.Add(-time.Hour))}}))
	check(t, s.AppendJournal(t.Context(), kept))
	for _, before := range []time.Time{now.Add(-time.Minute), now.Add(time.Minute)} {
		check(t, s.PruneCalls(t.Context(), before, 10))
		if marks, position, err := s.JournalAfter(t.Context(), 0); err != nil || position != 2 || !slices.Equal(marks, kept) {
			t.Errorf("%v at %d: %v", marks, position, err)
		}
	}
}

func TestOlderCallsGetTheirOrganization(t *testing.T) {
	config := empty(t)
	old := openOld(t, config, 2)
	for _, row := range []string{
		"users VALUES ('u', '', true, '2026-01-01')", "organizations VALUES ('o', '', '2026-01-01')",
		"integrations VALUES ('ours', 'u', 'o', '', 'a', '', '', '', 1, '2026-01-01', '2026-01-01'), ('mine', 'u', NULL, '', 'b', '', '', '', 1, '2026-01-01', '2026-01-01')",
		"calls VALUES (2, 'u', 'o', '', '', '', 'ours', '', 0, 0, ''), (1, 'u', 'o', '', '', '', 'mine', '', 0, 0, '')",
	} {
		check(t, old.db.Exec("INSERT INTO "+row).Error)
	}
	check(t, old.Close())
	if calls, err := open(t, config).Calls(t.Context(), 2); err != nil || calls[0].OwnerID != "o" || calls[1].OwnerID != "" {
		t.Errorf("%+v: %v", calls, err)
	}
}
