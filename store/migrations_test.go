package store

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"
)

func TestDataFromBeforeSignInOpensWhole(t *testing.T) {
	config := empty(t)
	old := openOld(t, config, 2)
	const day = "'2026-01-01 00:00:00+00:00'"
	for _, row := range []string{
		"users VALUES ('u1', 'First', true, " + day + "), ('u2', 'Second', false, " + day + ")",
		"organizations VALUES ('o', 'Default', " + day + ")",
		"members VALUES ('u1', 'o', 'owner', " + day + ")",
		"api_keys VALUES ('k', 'u1', 'o', '', 'ty_', '" + HashOf("ty_old").String() + `', '["mcp"]', ` + day + ")",
		"servers VALUES ('s', 'u1', 'o', 'S', 's', 'SSE', '" + old.Sealer.Seal([]byte(`{"url":"https://example.com"}`), locationPurpose("s")) +
			"', false, false, 600, 120, true, false, NULL, " + day + ", " + day + ")",
	} {
		check(t, old.db.Exec("INSERT INTO "+row).Error)
	}
	check(t, old.Close())

	s := open(t, config)
	operator, err := s.EnsureOperator(t.Context())
	check(t, err)
	key, err := s.Key(t.Context(), HashOf("ty_old"))
	check(t, err)
	servers, err := s.Servers(t.Context())
	check(t, err)
	_, err = s.ChangeUser(t.Context(), "u2", func(user *User) { user.Email = new("second@example.com") })
	check(t, err)
	if operator.UserID != "u1" || key.UserID != "u1" || len(servers) != 1 || servers[0].Location.URL != "https://example.com" {
		t.Errorf("%+v %+v %+v", operator, key, servers)
	}
}

func TestAnotherFormOfSealIsNotBlamedOnTheKey(t *testing.T) {
	config := keyed(empty(t))
	old := openOld(t, config, 4)
	nonce := make([]byte, old.Sealer.aead.NonceSize())
	proof := base64.RawURLEncoding.EncodeToString(old.Sealer.aead.Seal(nonce, nonce, nil, []byte(proofName)))
	check(t, old.db.Save(&setting{proofName, proof}).Error)
	wantError(t, errorOf(Open(t.Context(), config)), "cannot read with any key")
	same(t, old.db.Migrator().HasTable("toolsets"), false)
}

func TestUnusedClientsAreBounded(t *testing.T) {
	s := open(t, empty(t))
	client := func(id string, expiry *time.Time) Client {
		return Client{ID: id, RedirectURIs: []string{}, GrantTypes: []string{}, AuthMethods: []string{}, ExpiresAt: expiry}
	}
	clients := []Client{client("used", nil)}
	for i := range maxUnusedClients {
		clients = append(clients, client(fmt.Sprint(i), new(s.Now().Add(time.Hour+time.Duration(i)*time.Millisecond))))
	}
	check(t, s.db.CreateInBatches(clients, 500).Error)
	check(t, s.SaveClient(t.Context(), new(client("newest", new(s.Now().Add(2*time.Hour))))))
	for id, kept := range map[string]bool{"used": true, "0": false, "1": true, "newest": true} {
		if _, err := s.Client(t.Context(), id); errors.Is(err, ErrNotFound) == kept {
			t.Errorf("client %s: %v", id, err)
		}
	}
}
