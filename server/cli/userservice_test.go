package cli_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// withManager puts stand-ins on the shell's PATH, which has no real manager.
func (s shell) withManager(programs ...string) (shell, standIn) {
	for _, name := range programs {
		check(s.t, os.Symlink(must(os.Executable()), s.path("bin", name)))
	}
	s.t.Cleanup(standIn(s.home).stop)
	return s.with("TOOLYARD_LISTEN=127.0.0.1:0"), standIn(s.home)
}

func (s shell) serviceSettings() string {
	if runtime.GOOS == "darwin" {
		return s.path("Library/Application Support/toolyard/service.json")
	}
	return s.path(".local/share/toolyard/service.json")
}

func TestServiceRunsWithTheShellsSettings(t *testing.T) {
	t.Parallel()
	for file, programs := range map[string][]string{unitFile: {"systemctl", "loginctl"}, plistFile: {"launchctl"}} {
		t.Run(programs[0], func(t *testing.T) {
			s, manager := newShell(t).withManager(programs...)
			contains(t, s.fails("service", "status"), "not installed")

			installer := s.with("TOOLYARD_WEBHOOK_SECRET=hush-1", "TOOLYARD_KEY=hush-2", "AWS_SECRET_ACCESS_KEY=hush-3", "SSH_AUTH_SOCK=/hush-4")
			said := installer.ok("service", "install", "--webhook-url", "http://127.0.0.1:1/hush-5", "--public-url", "https://tools.example.com")
			contains(t, said, "Toolyard is serving https://tools.example.com/mcp", "TOOLYARD_WEBHOOK_SECRET")
			lacks(t, said+read(s.path(file)), "hush")
			equal(t, mode(s.serviceSettings()), 0o600)
			contains(t, read(s.serviceSettings()), "hush-1", "hush-5")
			lacks(t, read(s.serviceSettings()), "hush-2", "hush-3", "hush-4")

			// The child finds this program only on the PATH that the shell had.
			s.ok("add", "demo", "--", "/usr/bin/env", "fixture")

			manager.stop()
			contains(t, s.fails("service", "status"), "not running")
			if file == unitFile {
				check(t, manager.start(manager.unitCommand()))
			} else {
				check(t, manager.start(manager.plistCommand()))
				equal(t, mode(s.path("Library/Logs/toolyard.log")), 0o600)
			}

			stdout, stderr, err := s.run("service", "install")
			check(t, err)
			contains(t, stdout, "Toolyard is serving http://127.0.0.1:")
			contains(t, stderr, "No longer set: TOOLYARD_PUBLIC_URL TOOLYARD_WEBHOOK_SECRET TOOLYARD_WEBHOOK_URL")
			contains(t, s.ok("call", "demo__echo", "text=still there"), "still there")
			contains(t, s.with("TOOLYARD_DATA=/elsewhere").ok("service", "status"), "Data: "+s.path("data"), "Toolyard is serving")

			s.ok("service", "uninstall")
			equal(t, manager.running(), false)
			equal(t, manager.has(file), false)
			contains(t, s.ok("service", "uninstall"), "not installed")
			s.serve()
			equal(t, s.server("demo").Name, "demo")
		})
	}
}

func TestServiceRefusalsChangeNothing(t *testing.T) {
	s := newShell(t).onSQLite().with("TOOLYARD_SECRET_KEY=" + strings.Repeat("ab", 32))
	contains(t, s.fails("service", "install"), "neither systemctl nor launchctl")
	s, manager := s.withManager("systemctl", "loginctl")
	s.write("no-session", "")
	contains(t, s.fails("service", "install"), "systemd does not answer", "Failed to connect to bus")
	check(t, os.Remove(s.path("no-session")))
	contains(t, s.fails("service", "install", "--log-days", "0"), "at least 1")
	contains(t, s.fails("service", "install", "--database", "my.db"), "absolute path")
	stop := s.serve()
	contains(t, s.fails("service", "install"), "another server is using")
	contains(t, s.fails("service", "install", "--listen", strings.TrimPrefix(s.profile().URL, "http://")), "stop it first")
	stop(syscall.SIGTERM)
	equal(t, manager.has(unitFile), false)

	s.write("no-linger", "")
	contains(t, s.ok("service", "install"), "only while you are logged in")
	settings := read(s.serviceSettings())
	contains(t, s.with("TOOLYARD_SECRET_KEY=").fails("service", "install"), "installed with TOOLYARD_SECRET_KEY")
	contains(t, s.with("TOOLYARD_SECRET_KEY="+strings.Repeat("cd", 32)).fails("service", "install"), "key")
	equal(t, read(s.serviceSettings()), settings)
	equal(t, manager.running(), true)

	check(t, os.Remove(s.path("no-linger")))
	lacks(t, s.ok("service", "install"), "logged in")
	check(t, os.Remove(s.path("enabled")))
	contains(t, s.ok("service", "status"), "It is disabled")
}

func TestServiceQuotesItsPaths(t *testing.T) {
	t.Parallel()
	for _, programs := range [][]string{{"systemctl", "loginctl"}, {"launchctl"}} {
		t.Run(programs[0], func(t *testing.T) {
			s, _ := newShell(t).withManager(programs...)
			home := filepath.Dir(s.write(`a "b" 'c' \n 100%h ${HOME} <é&>;/file`, ""))
			t.Cleanup(standIn(home).stop)
			contains(t, s.with("HOME="+home).ok("service", "install"), "Toolyard is serving")
		})
	}
}
