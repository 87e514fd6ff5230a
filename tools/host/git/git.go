// Package git runs the git program on one checkout at a time.
//
// git is started without a shell or a terminal, so it never prompts, and in a process group of its own, so that
// cancelling also ends its hooks and transports. What it prints is read up to a bound. Names reach it only as
// full refs or after "--"; check a branch's name with CheckBranch first.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

const (
	// maxOutput bounds a listing, such as that of an index with half a million files.
	maxOutput = 64 << 20
	// maxComplaint bounds what is kept of standard error.
	maxComplaint = 2000
	// stopGrace lets a cancelled git remove its lock files. It also bounds the wait for a hook's background job
	// that holds the output open.
	stopGrace = 2 * time.Second
)

// Checkout is the top folder of a repository or of one of its worktrees.
type Checkout string

// command is one run of git.
type command struct {
	args  []string
	env   []string
	stdin string
	// limit, if set, stops git once it has printed that much, which is then no failure.
	limit int
}

// failure is an exit with a status other than zero.
type failure struct {
	shown  *tools.Error
	status int
}

func (f *failure) Error() string { return f.shown.Message }
func (f *failure) Unwrap() error { return f.shown }

// exitedWith reports whether git ended with this status, by which several commands say "no".
func exitedWith(err error, status int) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == status
}

// run returns what git prints, without the last newline.
func (c Checkout) run(ctx context.Context, args ...string) (string, error) {
	out, _, err := c.execute(ctx, command{args: args})
	return strings.TrimSuffix(out, "\n"), err
}

func (c Checkout) execute(ctx context.Context, spec command) (out string, cut bool, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdout := &capped{limit: cmp.Or(spec.limit, maxOutput), full: stop}
	stderr := &tail{}
	cmd := exec.CommandContext(running, "git", append([]string{"-C", string(c)}, spec.args...)...)
	// The ceiling keeps a checkout that has lost its .git from being taken for part of a repository above it.
	cmd.Env = slices.Concat(environment(), []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(string(c))}, spec.env)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if spec.stdin != "" {
		cmd.Stdin = strings.NewReader(spec.stdin)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	err = cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.cut && spec.limit > 0:
		return stdout.text.String(), true, nil
	case stdout.cut:
		return "", true, tools.Errorf(tools.CodeTooLarge, "git printed more than %d MiB in %s", maxOutput>>20, c)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.text.String(), false, nil
	case ctx.Err() != nil:
		return "", false, ctx.Err()
	case exited:
		shown := tools.Errorf(tools.CodeConflict, "git failed: %s", cmp.Or(stderr.String(), exit.String()))
		return "", false, &failure{shown.WithHint("Put that right in %s and try again.", c), exit.ExitCode()}
	}
	return "", false, tools.Errorf(tools.CodeUnavailable, "git cannot be run: %v", err).WithHint("Install git on the host, and put it on toolyard's PATH.")
}

// misleading lists the variables that would point git at another repository or change what arguments mean.
var misleading = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_GRAFT_FILE",
	"GIT_SHALLOW_FILE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

func environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "TOOLYARD_") || name == "MCP_ACCESS_TOKEN" || slices.Contains(misleading, name)
	})
	return append(inherited,
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GIT_OPTIONAL_LOCKS=0")
}

// capped keeps the start of a stream, and calls full when there is more.
type capped struct {
	text  strings.Builder
	limit int
	cut   bool
	full  func()
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - c.text.Len()
	c.text.Write(p[:min(room, len(p))])
	if len(p) > room {
		c.cut = true
		c.full()
	}
	return len(p), nil
}

// tail keeps the end of a stream.
type tail struct{ end []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.end = append(t.end, p...)
	if extra := len(t.end) - maxComplaint; extra > 0 {
		// A word is dropped whole, since half a URL would hide its password from String.
		t.end = t.end[extra+max(0, bytes.IndexAny(t.end[extra:], " \n")):]
	}
	return len(p), nil
}

var urlSecrets = regexp.MustCompile(`(://)[^/\s]*@|(://[^\s?]*)\?[^\s']*`)

// String returns one line, with no credentials in its URLs.
func (t *tail) String() string {
	line := strings.Join(strings.Fields(strings.ToValidUTF8(string(t.end), "?")), " ")
	for range 2 { // A URL may have both a user and a query.
		line = urlSecrets.ReplaceAllString(line, "$1$2")
	}
	return strings.TrimSuffix(strings.TrimPrefix(line, "fatal: "), ".")
}

// records splits output in which each record ends with a NUL. One that was cut short is dropped.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}
