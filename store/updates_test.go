package store

import (
	"testing"
)

// openWithOldServers returns a store whose servers, named own and team, were stored before updates were.
func openWithOldServers(t *testing.T) *Store {
	config := empty(t)
	old := openOld(t, config, 4)
	operator, err := old.EnsureOperator(t.Context())
	check(t, err)
	for id, organization := range map[string]*string{"own": nil, "team": &operator.OrganizationID} {
		check(t, old.db.Exec("INSERT INTO servers VALUES (?, ?, ?, 'S', 's', 'SSE', ?, false, false, 600, 120, true, false, NULL, ?, ?)",
			id, operator.UserID, organization, old.Sealer.Seal([]byte("{}"), locationPurpose(id)), Now(), Now()).Error)
	}
	check(t, old.Close())
	return open(t, config)
}

func TestOnlyStoredPersonalServersUpdateAutomatically(t *testing.T) {
	servers, err := openWithOldServers(t).Servers(t.Context())
	check(t, err)
	for _, server := range servers {
		if len(servers) != 2 || server.AutoUpdate != (server.ID == "own") {
			t.Errorf("%+v", server)
		}
	}
}

func TestLargeUpdatesAreBoundedBySize(t *testing.T) {
	s := openWithOldServers(t)
	for _, id := range []string{"first", "second", "third"} {
		update := Update{ID: id, ServerID: "own", Changes: make([]byte, keptUpdateBytes/3), AppliedAt: new(Now())}
		check(t, s.SaveReview(t.Context(), Review{ServerID: "own"}, update))
	}
	kept, err := s.Updates(t.Context(), UpdateQuery{ServerIDs: []string{"own"}, Limit: 10})
	if check(t, err); len(kept) != 2 || kept[0].ID != "third" {
		t.Errorf("%d updates were kept", len(kept))
	}
}
