package store

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"
	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// empty returns a database with no tables, on the engine that the tests run on.
func empty(t testing.TB) Config {
	t.Helper()
	config := Config{Dir: filepath.Join(t.TempDir(), "new dir?#%")}
	if pgtest.Chosen() {
		config.Database, config.SecretKey = pgtest.Empty(t), pgtest.SecretKey
	}
	return config
}

func open(t testing.TB, config Config) *Store {
	t.Helper()
	s, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// openOld returns a store that has had only its first migrations.
func openOld(t *testing.T, config Config, count int) *Store {
	t.Helper()
	s, err := connect(t.Context(), config, shared)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	check(t, s.atLength(t.Context(), func(tx *gorm.DB) error { return s.prepare(tx, config, migrations[:count]) }))
	return s
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestOpeningTogetherGivesOneOperatorAndOneKey(t *testing.T) {
	config := empty(t)
	operators, errs := make([]Member, 8), make([]error, 8)
	var all sync.WaitGroup
	for i := range operators {
		all.Go(func() {
			var s *Store
			if s, errs[i] = Open(t.Context(), config); errs[i] == nil {
				operators[i], errs[i] = s.EnsureOperator(t.Context())
				errs[i] = errors.Join(errs[i], s.Close())
			}
		})
	}
	all.Wait()
	check(t, errors.Join(errs...))
	for _, operator := range operators {
		if operator.UserID != operators[0].UserID || operator.Role != RoleOwner {
			t.Errorf("%+v beside %+v", operator, operators[0])
		}
	}
}

func TestSQLiteIsInWALModeAndNeedsItsKeyFile(t *testing.T) {
	config := Config{Dir: filepath.Join(t.TempDir(), "new dir?#%")}
	var mode string
	check(t, open(t, config).db.Raw("PRAGMA journal_mode").Scan(&mode).Error)
	if _, err := os.Stat(filepath.Join(config.Dir, "toolyard.db")); err != nil || mode != "wal" {
		t.Errorf("journal mode %q, %v", mode, err)
	}
	check(t, os.Remove(filepath.Join(config.Dir, "secret.key")))
	_, err := Open(t.Context(), config)
	wantError(t, err, "secret.key is missing")
}

func TestWrongKeyOrNewerSchemaIsRefusedUntouched(t *testing.T) {
	config := empty(t)
	s := openOld(t, config, 2)
	refused := func(key, want string) {
		t.Helper()
		_, err := Open(t.Context(), Config{Dir: config.Dir, Database: config.Database, SecretKey: key})
		if wantError(t, err, want); s.db.Migrator().HasTable("sessions") {
			t.Error("the database was migrated")
		}
	}
	refused(strings.Repeat("ab", 32), "not the key that sealed")
	refused("short", "64 hex digits")
	if pgtest.Chosen() {
		refused("", "set TOOLYARD_SECRET_KEY")
	}
	check(t, s.db.Exec("INSERT INTO migrations (id) VALUES ('9999_future')").Error)
	refused(config.SecretKey, "newer version")
	check(t, s.db.Exec("DROP TABLE migrations").Error)
	refused(config.SecretKey, "not Toolyard's")
}

func TestServerIsStoredWholeAndBoundToItsRow(t *testing.T) {
	s := open(t, empty(t))
	operator, err := s.EnsureOperator(t.Context())
	check(t, err)
	want := Server{
		ID: "a", UserID: operator.UserID, OrganizationID: &operator.OrganizationID, Name: "n", Slug: "s", Transport: "STDIO",
		Location: Location{URL: "u", OperatorURL: true, Command: "c", Args: []string{""}, Dir: "/", Values: map[string]string{"k": "v"}},
		Shared:   true, Roots: true, IdleSeconds: 5, CallSeconds: 6, Enabled: true, Failing: true, Listing: []byte("{}"), CreatedAt: Now(), UpdatedAt: Now(),
	}
	for range 2 {
		check(t, s.SaveServer(t.Context(), want))
		got, err := s.Servers(t.Context())
		if err != nil || !reflect.DeepEqual(got, []Server{want}) {
			t.Fatalf("got %+v, %v", got, err)
		}
		want.Shared, want.IdleSeconds, want.Enabled = false, 0, false
	}
	check(t, s.db.Exec("UPDATE servers SET id = 'b'").Error)
	if _, err := s.Servers(t.Context()); !errors.Is(err, ErrBrokenSeal) {
		t.Errorf("a location that was moved to another row gave %v", err)
	}
}

func TestSealOpensOnlyUnchanged(t *testing.T) {
	sealer, err := NewSealer(strings.Repeat("01", 32))
	check(t, err)
	rapid.Check(t, func(t *rapid.T) {
		plain, purpose := rapid.String().Draw(t, "plain"), rapid.String().Draw(t, "purpose")
		sealed := sealer.Seal([]byte(plain), purpose)
		if got, err := sealer.Open(sealed, purpose); err != nil || string(got) != plain {
			t.Fatalf("got %q, %v", got, err)
		}
		altered := []byte(sealed)
		altered[rapid.IntRange(0, len(altered)-1).Draw(t, "at")] ^= 1 << rapid.IntRange(0, 6).Draw(t, "bit")
		_, alteredErr := sealer.Open(string(altered), purpose)
		if _, purposeErr := sealer.Open(sealed, purpose+"x"); alteredErr == nil || purposeErr == nil {
			t.Fatal("a broken seal opened")
		}
	})
}

func TestCallsAreUpdatedAndPruned(t *testing.T) {
	s, start := open(t, empty(t)), time.Now()
	calls := make([]Call, 6001)
	for i := range calls {
		calls[i] = Call{ID: CallID(start.Add(time.Duration(i) * time.Second)), UserID: "u", Tool: "'; --", StartedUs: int64(i), Outcome: "unknown"}
	}
	check(t, s.SaveCalls(t.Context(), calls))
	last := &calls[len(calls)-1]
	last.Outcome, last.DurationUs = "ok", 7
	check(t, s.SaveCalls(t.Context(), []Call{*last}))
	remaining := func(before time.Time, keep, want int) {
		t.Helper()
		check(t, s.PruneCalls(t.Context(), before, keep))
		if got, err := s.Calls(t.Context(), len(calls)); err != nil || len(got) != want || got[0] != *last {
			t.Fatalf("%d calls remain, want %d; %v", len(got), want, err)
		}
	}
	remaining(start, len(calls), len(calls))
	remaining(start, 100, 100)
	remaining(start.Add(5991*time.Second), 100, 10)
}
