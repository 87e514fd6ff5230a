package store

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"
)

func backupOf(t testing.TB, config Config) []byte {
	t.Helper()
	var backup bytes.Buffer
	must(Backup(t.Context(), config, &backup))
	return backup.Bytes()
}

func TestDataMovesWholeFromSQLiteAndBack(t *testing.T) {
	t.Parallel()
	first, second, third := Config{Dir: t.TempDir()}, empty(t), Config{Dir: t.TempDir()}
	s := sampled(t, first)
	calls := make([]Call, 500) // They take several statements.
	for i := range calls {
		calls[i].ID = int64(i + 1)
	}
	check(t, s.SaveCalls(t.Context(), calls))
	want, key := rowsOf(t, s), string(must(os.ReadFile(first.KeyFile())))
	second.Database, second.SecretKey, third.SecretKey = cmp.Or(second.Database, filepath.Join(t.TempDir(), "second.db")), key, key
	wantError(t, errorOf(Move(t.Context(), first, second.Database, false)), "stop every server")
	check(t, s.Close())
	must(Move(t.Context(), first, second.Database, false))
	wantError(t, errorOf(Move(t.Context(), first, second.Database, false)), "already holds data")
	must(Restore(t.Context(), third, bytes.NewReader(backupOf(t, second)), false))
	for _, config := range []Config{first, second, third} {
		s := openAtSampleTime(t, config)
		same(t, rowsOf(t, s), want)
		wantSample(t, s)
		check(t, s.AppendJournal(t.Context(), []Mark{{ID: 1}}))
		same(t, must(s.JournalEnd(t.Context())), 2)
	}
}

func TestSnapshotHoldsUpNoWriterAndSeesNone(t *testing.T) {
	t.Parallel()
	s := sampled(t, empty(t))
	check(t, s.snapshot(t.Context(), func(tx *gorm.DB) error {
		must(s.inspect(tx))
		check(t, s.DeleteHost(t.Context(), "host"))
		return requireAny(tx.Model(&Host{}), errors.New("the snapshot saw a later change"))
	}))
	same(t, len(must(s.Hosts(t.Context()))), 0)
}

func TestRefusedRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	config := keyed(empty(t))
	s := sampled(t, config)
	backup := backupOf(t, config)
	check(t, s.RenameOrganization(t.Context(), "org", "Renamed"))
	before := rowsOf(t, s)
	restore := func(config Config, backup []byte, replace bool) error {
		return errorOf(Restore(t.Context(), config, bytes.NewReader(backup), replace))
	}
	edited := func(from, to string) []byte {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		must(io.WriteString(packer, strings.Replace(string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(backup)))))), from, to, 1)))
		check(t, packer.Close())
		return packed.Bytes()
	}
	wantError(t, restore(config, backup, true), "stop every server")
	check(t, s.Close())
	wantError(t, restore(config, backup, false), "already holds data")
	wantError(t, restore(Config{Dir: config.Dir, Database: config.Database, SecretKey: newKey()}, backup, true), "not the key that sealed this backup")
	wantError(t, restore(Config{Dir: t.TempDir()}, backup, true), "secret.key is missing")
	for _, length := range []int{0, 20, len(backup) / 2, len(backup) - 9, len(backup) - 8, len(backup) - 1} {
		wantError(t, restore(config, backup[:length], true), "cut off")
	}
	badSum := slices.Clone(backup)
	badSum[len(badSum)-6]++
	for want, backup := range map[string][]byte{
		"checksum":        badSum,
		"follows its end": slices.Concat(backup, backup),
		"newer version":   edited(`"0002_integrations"`, `"9999_future"`),
		"not as Toolyard": edited(`"table":"hosts"`, `"table":"hosts\"; --"`),
		"rows or tables":  edited(`["issuer","subject","user"]`, ""),
		"not of the type": edited(`["issuer",`, `[1,`),
	} {
		wantError(t, restore(config, backup, true), want)
	}
	s = open(t, config)
	same(t, rowsOf(t, s), before)
	check(t, errors.Join(s.Close(), restore(config, backup, true)))
	wantSample(t, openAtSampleTime(t, config))
}

func TestBackupMigratesNothingAndRestoreDoes(t *testing.T) {
	t.Parallel()
	from, to := keyed(empty(t)), keyed(empty(t))
	wantError(t, errorOf(Backup(t.Context(), from, io.Discard)), "holds no data")
	old := openOld(t, from, 2)
	check(t, old.db.Exec("INSERT INTO users VALUES ('u', 'Early', true, ?)", Now()).Error)
	must(Restore(t.Context(), to, bytes.NewReader(backupOf(t, from)), false))
	same(t, old.db.Migrator().HasTable("sessions"), false)
	same(t, must(open(t, to).Users(t.Context()))[0].Name, "Early")
}

func TestARestoredCopyKnowsNoReplicas(t *testing.T) {
	t.Parallel()
	from, to := keyed(empty(t)), keyed(empty(t))
	s := sampled(t, from)
	check(t, s.db.Exec("INSERT INTO replicas VALUES ('replica', 1, 'http://127.0.0.1:7420', ?, ?)", Now(), Now()).Error)
	check(t, s.SaveHostLink(t.Context(), HostLink{"host", "replica"}, true))
	must(Restore(t.Context(), to, bytes.NewReader(backupOf(t, from)), false))
	s = open(t, to)
	same(t, len(must(s.Replicas(t.Context())))+len(must(s.HostLinks(t.Context()))), 0)
}
