package cli_test

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestBackupWhileServingIsRestored(t *testing.T) {
	s := newShell(t)
	stop := s.serve()
	s.ok("add", "demo", "--", "fixture")
	s.ok("backup", "saved")
	equal(t, mode(s.path("saved")), 0o600)
	contains(t, s.fails("backup", "saved"), "saved exists", "--replace")
	contains(t, s.onSQLite().fails("backup", "saved", "--replace", "--data", "mistyped"), "holds no data")
	s.ok("remove", "demo")
	contains(t, s.fails("restore", "saved", "--replace"), "stop every server")
	stop(syscall.SIGTERM)
	contains(t, s.fails("restore", "saved"), "already holds data", "--replace")
	s.stdin = read(s.path("saved"))
	contains(t, s.ok("restore", "-", "--replace"), "Restored")
	s.serve()
	equal(t, s.ok("call", "demo__echo"), "{}\n")
}

func TestInstallationMovesAndChangesItsKey(t *testing.T) {
	s := newShell(t)
	old := s.onSQLite()
	stop := old.serve()
	old.ok("add", "demo", "--", "fixture")
	keys := old.profile()
	stop(syscall.SIGTERM)
	contains(t, old.ok("rotate-key"), "secret.key.until-")

	database := cmp.Or(s.store.Database, s.path("new.db"))
	contains(t, old.with("TOOLYARD_NEW_DATABASE="+database).ok("move", "--replace"), "Copied", "secret.key")
	s = s.with("TOOLYARD_DATABASE="+database, "TOOLYARD_SECRET_KEY="+read(s.path("data", "secret.key")))
	next := strings.Repeat("5a", 32)
	lacks(t, s.with("TOOLYARD_NEW_SECRET_KEY="+next).ok("rotate-key"), next)
	contains(t, s.fails("serve", "--listen", "127.0.0.1:0"), "TOOLYARD_SECRET_KEY is not the key")
	s.with("TOOLYARD_SECRET_KEY=" + next).serve()
	equal(t, s.profile().MCPKey, keys.MCPKey)
	equal(t, s.ok("call", "demo__echo"), "{}\n")
}

func TestDatabasePasswordIsNotShown(t *testing.T) {
	s := newShell(t)
	const database = "postgres://user:hush@127.0.0.1/db"
	for _, argument := range []string{database, "--rate-limit=" + database, "postgres://127.0.0.1/db?password=hush"} {
		output := s.fails("serve", argument)
		contains(t, output, "****")
		lacks(t, output, "hush")
	}
	if runtime.GOOS != "linux" {
		return
	}
	// It waits for a backup on stdin, and so never connects.
	restore := s.command("restore", "-", "--database", database)
	stdin := must(restore.StdinPipe())
	check(t, restore.Start())
	eventually(t, func() string { return read(fmt.Sprintf("/proc/%d/cmdline", restore.Process.Pid)) }, "postgres://user:****@127.0.0.1/db")
	check(t, stdin.Close())
	equal(t, restore.Wait() != nil, true)
}

func TestABackupReplacesOnlyABackup(t *testing.T) {
	s := newShell(t).onSQLite()
	s.serve()
	for _, name := range []string{"secret.key", "toolyard.db"} {
		contains(t, s.fails("backup", "--replace", s.path("data", name)), "is not a backup")
	}
	s.ok("backup", "nightly")
	s.ok("backup", "--replace", "nightly")
}
