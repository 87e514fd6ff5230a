package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/cli"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// TestMain lets the test binary stand in for the programs that a user has on PATH.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "toolyard":
		os.Exit(cli.Main())
	case "fixture":
		os.Exit(serveFixture(os.Args[1:]))
	case "systemctl", "loginctl", "launchctl":
		os.Exit(actAsManager(filepath.Base(os.Args[0]), os.Args[1:]))
	}
	os.Exit(m.Run())
}

// patience only keeps a broken test from hanging.
const patience = time.Minute

// shell is a user's terminal: a home directory, a place in it and some variables.
type shell struct {
	t         *testing.T
	home, dir string
	env       []string
	stdin     string
	store     store.Config
}

func newShell(t *testing.T) shell {
	t.Helper()
	t.Parallel()
	return anotherShell(t)
}

// onSQLite returns the shell with the default database, whichever engine the tests run on.
func (s shell) onSQLite() shell {
	s.store = store.Config{Dir: s.store.Dir}
	return s.with("TOOLYARD_DATABASE=", "TOOLYARD_SECRET_KEY=")
}

func anotherShell(t *testing.T) shell {
	t.Helper()
	home := must(filepath.EvalSymlinks(t.TempDir()))
	s := shell{t: t, home: home, dir: home}
	check(t, os.Mkdir(s.path("bin"), 0o700))
	for _, name := range []string{"toolyard", "fixture"} {
		check(t, os.Symlink(must(os.Executable()), s.path("bin", name)))
	}
	s.store = gatewaytest.NewDatabase(t, s.path("data"))
	s = s.with("TOOLYARD_DATABASE="+s.store.Database, "TOOLYARD_SECRET_KEY="+s.store.SecretKey)
	return s.with("HOME="+home, "PATH="+s.path("bin"), "TOOLYARD_DATA="+s.path("data"), "TOOLYARD_OFFLINE=true", "GORACE=atexit_sleep_ms=0")
}

func (s shell) with(variables ...string) shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

func (s shell) path(names ...string) string { return filepath.Join(s.home, filepath.Join(names...)) }

func (s shell) write(name, text string) string {
	s.t.Helper()
	check(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	check(s.t, os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

func (s shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, s.path("bin", "toolyard"), args...)
	command.Dir, command.Env = s.dir, s.env
	return command
}

func (s shell) run(args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	command := s.command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(s.stdin), &out, &errOut
	err = command.Run()
	return out.String(), errOut.String(), err
}

// ok returns the stdout of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("toolyard %q: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout
}

// fails returns all output of a command that must fail.
func (s shell) fails(args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || !exit.Exited() || strings.Contains(stderr, "goroutine ") {
		s.t.Fatalf("toolyard %q should fail, but: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout + stderr
}

// line returns the stdout of a command that must print one word and nothing else.
func (s shell) line(args ...string) string {
	s.t.Helper()
	stdout := s.ok(args...)
	word := strings.Join(strings.Fields(stdout), "")
	equal(s.t, stdout, word+"\n")
	return word
}

func (s shell) serve(flags ...string) (stop func(syscall.Signal)) {
	s.t.Helper()
	_, stop = s.start(flags...)
	return stop
}

// start runs a gateway on a free port. Its PATH lacks the shell's programs, as a service's does.
func (s shell) start(flags ...string) (greeting string, stop func(syscall.Signal)) {
	s.t.Helper()
	command := s.with("PATH=/usr/bin:/bin").command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	stdout := must(command.StdoutPipe())
	var stderr bytes.Buffer
	command.Stderr = &stderr
	check(s.t, command.Start())
	stop = func(signal syscall.Signal) {
		if command.ProcessState == nil {
			_ = command.Process.Signal(signal)
			_, _ = io.Copy(io.Discard, stdout)
			if err := command.Wait(); err != nil && signal != syscall.SIGKILL {
				s.t.Errorf("serve: %v\n%s", err, &stderr)
			}
		}
	}
	s.t.Cleanup(func() { stop(syscall.SIGTERM) })
	for lines := bufio.NewScanner(stdout); !strings.Contains(greeting, "Any other client") && lines.Scan(); {
		greeting += lines.Text() + "\n"
	}
	contains(s.t, greeting, "Toolyard is serving")
	return greeting, stop
}

type profile struct {
	URL       string `json:"url"`
	ManageKey string `json:"manageKey"`
	MCPKey    string `json:"mcpKey"`
}

func (s shell) profile() profile { return parse[profile](s.t, read(s.path("data", "cli.json"))) }

func (s shell) servers() []api.Server { return parse[[]api.Server](s.t, s.ok("status", "--json")) }

func (s shell) server(name string) api.Server {
	return parse[api.Server](s.t, s.ok("status", name, "--json"))
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func mode(path string) os.FileMode { return must(os.Stat(path)).Mode().Perm() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// contains does not mind how many spaces separate a table's columns.
func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, forbidden ...string) {
	t.Helper()
	for _, part := range forbidden {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}
