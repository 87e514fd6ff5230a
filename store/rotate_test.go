package store

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

// sealedIn counts, by column, the values that a key opens, also those inside other text.
func sealedIn(t *testing.T, s *Store, key *Sealer) map[string]int {
	t.Helper()
	found, candidate := map[string]int{}, regexp.MustCompile(`[\w-]{90,}`)
	for _, table := range must(s.tables(s.db)) {
		check(t, eachRow(s.db.Raw("SELECT "+quoted(table.names()...)+" FROM "+quoted(table.Name)), len(table.Columns), func(row []any) error {
			for i, value := range row {
				for _, text := range candidate.FindAllString(fmt.Sprintf("%s", value), -1) {
					if _, _, err := key.open(text); err == nil {
						found[table.Name+"."+table.Columns[i].Name]++
					}
				}
			}
			return nil
		}))
	}
	return found
}

func TestRotationLeavesNothingToTheOldKey(t *testing.T) {
	t.Parallel()
	config, next := keyed(empty(t)), newKey()
	old := sampled(t, config)
	for i := range 70 { // They take several pages.
		check(t, sampleTickets.Put(t.Context(), old, fmt.Sprint(i), "", time.Hour))
	}
	before := sealedIn(t, old, old.Sealer)
	same(t, before["tickets.sealed"], 71)
	wantError(t, errorOf(RotateKey(t.Context(), config, next)), "stop every server")
	check(t, old.Close())
	for key, want := range map[string]string{"": "set TOOLYARD_NEW_SECRET_KEY", "short": "64 hex digits", config.SecretKey: "the one in use"} {
		wantError(t, errorOf(RotateKey(t.Context(), config, key)), want)
	}
	must(RotateKey(t.Context(), config, next))
	wantError(t, errorOf(Open(t.Context(), config)), "not the key")
	config.SecretKey = next
	s := openAtSampleTime(t, config)
	for column := range sealedIn(t, s, old.Sealer) {
		t.Errorf(`rotation missed %s; keep a sealed value in a column of text whose name starts with "sealed"`, column)
	}
	same(t, sealedIn(t, s, s.Sealer), before)
	wantSample(t, s)
}

func TestFailedRotationChangesNothing(t *testing.T) {
	t.Parallel()
	config := keyed(empty(t))
	s := sampled(t, config)
	check(t, s.db.Exec("UPDATE updates SET sealed = 'damaged'").Error)
	before := rowsOf(t, s)
	check(t, s.Close())
	wantError(t, errorOf(RotateKey(t.Context(), config, newKey())), "updates.sealed cannot be sealed anew")
	same(t, rowsOf(t, open(t, config)), before)
}

func TestRotatedKeyFileSurvivesACrashAndTheOldOneOpensBackups(t *testing.T) {
	t.Parallel()
	config := Config{Dir: t.TempDir()}
	check(t, sampled(t, config).Close())
	backup := backupOf(t, config)
	done := must(RotateKey(t.Context(), config, ""))
	next, retired := must(os.ReadFile(done.KeyFile)), string(must(os.ReadFile(done.RetiredFile)))
	must(Restore(t.Context(), Config{Dir: t.TempDir(), SecretKey: retired}, bytes.NewReader(backup), false))

	// These are the files of a rotation that ended before its commit, and then of one that ended just after it.
	for _, keys := range [][2]string{{string(next), newKey()}, {retired, string(next)}} {
		check(t, errors.Join(os.WriteFile(config.KeyFile(), []byte(keys[0]), 0o600), os.WriteFile(config.nextKeyFile(), []byte(keys[1]), 0o600)))
		wantSample(t, openAtSampleTime(t, config))
		same(t, must(os.ReadFile(config.KeyFile())), next)
	}
}

func TestServerThatMissedARotationCannotWrite(t *testing.T) {
	pgtest.Require(t)
	t.Parallel()
	config := empty(t)
	s := open(t, config)
	for _, pool := range []*sql.DB{s.pool, s.db.ConnPool.(*turns).writers} {
		pool.SetMaxIdleConns(0)
	}
	must(RotateKey(t.Context(), config, newKey()))
	wantError(t, sampleTickets.Put(t.Context(), s, "late", "", time.Hour), "another secret key")
}
