package transport

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Program is a child to run. No shell sees any of it.
type Program struct {
	Argv []string
	// Env adds to the inherited variables.
	Env map[string]string
	// Dir is where it starts. Empty means the home directory.
	Dir string
}

// inheritedNames and inheritedPrefixes are the variables that a child gets from the gateway.
var (
	inheritedNames = []string{
		"HOME", "USER", "LOGNAME", "SHELL", "PATH", "TERM", "TZ", "LANG", "LANGUAGE", "TMPDIR", "TMP", "TEMP",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "SSH_AUTH_SOCK",
	}
	inheritedPrefixes = []string{"LC_", "XDG_"}
)

// Inherits reports whether a child gets the gateway's variable of this name.
func Inherits(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.Contains(inheritedNames, name) || slices.ContainsFunc(inheritedPrefixes, hasPrefix)
}

func (p Program) environment() []string {
	values := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if Inherits(name) {
			values[name] = value
		}
	}
	// A launcher such as npx finds its interpreter through PATH, and the two are installed side by side.
	if dir := filepath.Dir(p.Argv[0]); filepath.IsAbs(dir) && !slices.Contains(filepath.SplitList(values["PATH"]), dir) {
		values["PATH"] = strings.TrimSuffix(dir+":"+values["PATH"], ":")
	}
	maps.Copy(values, p.Env)
	variables := make([]string, 0, len(values))
	for name, value := range values {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// watchdogScript runs in the child's process group and waits on a pipe that only the gateway holds.
// However the gateway ends, the pipe closes and the group ends with it.
const watchdogScript = `trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0`

// patience is how long each step of stopping a child waits before the next, harder one.
const patience = time.Second

// process is a child in a process group of its own.
type process struct {
	stdin, stdout, stderr *os.File
	// exited is closed when the child has ended, with exit set.
	exited chan struct{}
	exit   error

	group    int
	watchdog *exec.Cmd
	leash    io.Closer
}

func startProcess(program Program) (*process, error) {
	child, err := program.command()
	if err != nil {
		return nil, err
	}
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	p := &process{stdin: stdin, stdout: stdout, stderr: stderr, exited: make(chan struct{})}
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		child.Stdin, child.Stdout, child.Stderr = childIn, childOut, childErr
		err = child.Start()
	}
	if err == nil {
		p.group = child.Process.Pid
		// Until it is waited for, even a child that has ended keeps its group for the watchdog to join.
		if err = p.startWatchdog(); err != nil {
			p.signal(syscall.SIGKILL)
			err = errors.Join(fmt.Errorf("start the watchdog: %w", err), child.Wait())
		}
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	widenPipe(stdin)
	widenPipe(stdout)
	go func() {
		p.exit = child.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p Program) command() (*exec.Cmd, error) {
	dir := p.Dir
	if dir == "" {
		dir, _ = os.UserHomeDir()
		if _, err := os.Stat(dir); err != nil {
			dir = "/"
		}
	} else if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s does not exist", dir)
	}
	env := p.environment()
	// exec.LookPath would search the gateway's PATH and directory, not the child's.
	path, err := interp.LookPathDir(dir, expand.ListEnviron(env...), p.Argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", filepath.Base(p.Argv[0]), err)
	}
	return &exec.Cmd{Path: path, Args: p.Argv, Env: env, Dir: dir, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}, nil
}

func (p *process) startWatchdog() (err error) {
	p.watchdog = &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watchdogScript}, Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: p.group},
	}
	if p.leash, err = p.watchdog.StdinPipe(); err != nil {
		return err
	}
	return p.watchdog.Start()
}

// stop closes stdin, then sends the group TERM, then KILL. The channel says when stdout has ended, which
// is when the last process that shares it has.
func (p *process) stop(drained <-chan struct{}) {
	closeAll(p.stdin)
	wait(p.exited, patience)
	p.signal(syscall.SIGTERM)
	wait(drained, patience)
	// The watchdog has not been waited for, so the group's id cannot have passed to a stranger.
	p.signal(syscall.SIGKILL)
	<-p.exited
	_ = p.leash.Close()
	_ = p.watchdog.Wait() // It was killed.
	wait(drained, patience/10)
	closeAll(p.stdout, p.stderr)
}

func (p *process) signal(signal syscall.Signal) { _ = syscall.Kill(-p.group, signal) }

func wait(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
