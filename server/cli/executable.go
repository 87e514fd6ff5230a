package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
	"github.com/kballard/go-shellquote"
)

// builtByGoRun matches the go command's work directory and the entries of its cache.
var builtByGoRun = regexp.MustCompile(`/go-build\d*/|/[0-9a-f]{64}-d/`)

// lastingExecutable returns an absolute path at which a client or a service manager will find this program later.
func lastingExecutable(t terminal, data dataDir) (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	if !builtByGoRun.MatchString(running) {
		// A link on PATH outlives the versioned file that it points to.
		if linked, err := exec.LookPath("toolyard"); err == nil && sameFile(linked, running) {
			return filepath.Abs(linked)
		}
		return running, nil
	}
	program, err := os.ReadFile(running)
	if err != nil {
		return "", err
	}
	lasting := filepath.Join(string(data), "bin", "toolyard")
	if err := os.MkdirAll(filepath.Dir(lasting), 0o700); err != nil {
		return "", err
	}
	if err := renameio.WriteFile(lasting, program, 0o700); err != nil {
		return "", err
	}
	say(t.err, "The program that go run builds does not last, so it was copied to %s", lasting)
	return lasting, nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// pathAdvice says how to type toolyard's commands when the shell would not find it, as after a first go install.
func pathAdvice() string {
	running, err := os.Executable()
	if _, missing := exec.LookPath("toolyard"); missing == nil || err != nil {
		return ""
	}
	if builtByGoRun.MatchString(running) {
		return `type "go run ." in place of "toolyard"`
	}
	return "alias toolyard=" + shellquote.Join(shellquote.Join(running))
}
