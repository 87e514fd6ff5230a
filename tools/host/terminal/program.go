package terminal

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/toolyard-mcp/toolyard/tools"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Program is what a terminal runs. No shell sees its arguments.
type Program struct {
	Argv []string
	Dir  string
	// Env has NAME=value pairs that add to the host's own variables.
	Env []string
	// Stdin, unless empty, is what the program reads in place of the terminal.
	Stdin string
	// Type is a command to enter as soon as the program shows a prompt.
	Type string
	// IgnoreHangup lets its background jobs outlive it. Its exit would otherwise send them HUP.
	IgnoreHangup bool
}

// foreign names the variables that describe the terminal or the agent which the host itself was started from.
var foreign = []string{"COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "CLAUDECODE"}

// Shell returns the user's interactive shell.
func Shell(dir string, env []string) Program {
	// The update question of Oh My Zsh would swallow the first letter of a command.
	program := Program{Dir: dir, Env: append([]string{"DISABLE_AUTO_UPDATE=true"}, env...)}
	for _, shell := range []string{os.Getenv("SHELL"), "bash", "/bin/sh"} {
		if program.Argv = append([]string{shell}, shellArgs...); shell != "" && program.Installed() {
			break
		}
	}
	return program
}

// environment lists a name again to override it.
func (p Program) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "TOOLYARD_") || name == "MCP_ACCESS_TOKEN" || slices.Contains(foreign, name)
	})
	env = append(env, "TERM=xterm-256color", "COLORTERM=truecolor", "PWD="+p.Dir)
	// The screen reads UTF-8 only, and a service often has no locale at all.
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	if !strings.Contains(strings.ToUpper(strings.ReplaceAll(locale, "-", "")), "UTF8") {
		env = append(env, "LC_ALL=", "LC_CTYPE=", "LANG="+defaultLocale)
	}
	return append(env, p.Env...)
}

// path searches the program's own PATH, which exec.LookPath would not. It skips relative and empty entries, by
// which a workspace's file could take the program's place.
func (p Program) path() (string, error) {
	env := expand.ListEnviron(p.environment()...)
	if strings.Contains(p.Argv[0], "/") {
		return interp.LookPathDir(p.Dir, env, p.Argv[0])
	}
	for _, dir := range filepath.SplitList(env.Get("PATH").String()) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := interp.LookPathDir(dir, env, filepath.Join(dir, p.Argv[0])); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

// Installed reports whether the command exists and may be run.
func (p Program) Installed() bool {
	_, err := p.path()
	return err == nil
}

func (p Program) start(tag string) (*os.Process, *device, error) {
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return nil, nil, tools.Errorf(tools.CodeNotFound, "there is no directory %s on the host", p.Dir).WithHint("Create it, or name another.")
	}
	path, err := p.path()
	if err != nil {
		return nil, nil, p.cannotRun(err)
	}
	device, tty, err := openDevice()
	if err != nil {
		return nil, nil, tools.Errorf(tools.CodeUnavailable, "the host cannot open a terminal: %v", err).WithHint("Close some with terminals_close.")
	}
	defer tty.Close()
	child := &exec.Cmd{
		Path: path, Args: p.Argv, Dir: p.Dir, Env: append(p.environment(), tagVariable+"="+tag),
		Stdin: tty, Stdout: tty, Stderr: tty,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: syscall.Stdout},
	}
	if p.IgnoreHangup {
		// Go cannot ignore a signal for a child alone.
		child.Path, child.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh", path}, p.Argv[1:]...)
	}
	if p.Stdin != "" {
		var stdin *os.File
		if stdin, err = namelessFile(p.Stdin); err == nil {
			defer stdin.Close()
			child.Stdin = stdin
		}
	}
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		_ = device.master.Close()
		return nil, nil, p.cannotRun(err)
	}
	return child.Process, device, nil
}

func (p Program) cannotRun(err error) error {
	return tools.Errorf(tools.CodeNeedsSetup, "cannot run %s: %v", p.Argv[0], err).WithHint("Check that it runs on the host.")
}

// namelessFile serves as standard input without a goroutine to feed it.
func namelessFile(content string) (*os.File, error) {
	file, err := os.CreateTemp("", "toolyard-stdin-")
	if err != nil {
		return nil, err
	}
	removeErr := os.Remove(file.Name())
	_, writeErr := file.WriteString(content)
	_, seekErr := file.Seek(0, io.SeekStart)
	if err := errors.Join(removeErr, writeErr, seekErr); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
