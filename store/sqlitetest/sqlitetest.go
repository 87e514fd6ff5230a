// Package sqlitetest lets tests look into a SQLite file.
package sqlitetest

import (
	"database/sql"
	"testing"

	"gorm.io/driver/sqlite"
)

// WantIntact fails a test unless a database passes SQLite's checks of its structure and of its foreign keys.
func WantIntact(t testing.TB, path string) {
	t.Helper()
	db, err := sql.Open(sqlite.DriverName, "file:"+path+"?mode=rw")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	var structure string
	var orphans int
	err = db.QueryRowContext(t.Context(), "SELECT group_concat(integrity_check), (SELECT count(*) FROM pragma_foreign_key_check) FROM pragma_integrity_check").Scan(&structure, &orphans)
	if err != nil || structure != "ok" || orphans > 0 {
		t.Errorf("SQLite says %q of the structure, and finds %d broken references: %v", structure, orphans, err)
	}
}
