package clientconfig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// Program is a stdio server as a person or a client would start it.
type Program struct {
	// Argv has at least the program's name.
	Argv []string
	Env  map[string]string
	// Dir is absolute, or empty for the gateway's default.
	Dir string
}

// Resolve makes the program run under the gateway as it would from a shell in dir. It finds the program on
// the shell's PATH, which a service does not share, and pins the directory only if the command line depends
// on it, so that one server in many projects stays one server. An error means that the program was not found.
func (p *Program) Resolve(dir string) error {
	if p.Dir == "" && p.dependsOn(dir) {
		p.Dir = dir
	}
	name := ExpandHome(p.Argv[0])
	path, err := interp.LookPathDir(cmp.Or(p.Dir, dir), expand.ListEnviron("PATH="+cmp.Or(p.Env["PATH"], os.Getenv("PATH"))), name)
	switch {
	case err != nil && strings.Contains(name, "/"):
		return fmt.Errorf("%s is not an executable file", name)
	case err != nil:
		return fmt.Errorf("the program %q is not on this shell's PATH", name)
	}
	// Links stay as they are: a virtual environment's python is one.
	p.Argv = append([]string{absolute(cmp.Or(p.Dir, dir), path)}, p.Argv[1:]...)
	return nil
}

// projectRunners run a script of the project that they are started in.
var projectRunners = []string{"npm", "pnpm", "yarn", "bun", "deno", "uv", "poetry", "pipenv", "cargo", "bundle", "dotnet"}

func (p *Program) dependsOn(dir string) bool {
	args := p.Argv[1:]
	if len(args) > 0 && slices.Contains(projectRunners, filepath.Base(p.Argv[0])) && slices.Contains([]string{"run", "start", "exec", "task"}, args[0]) {
		return true
	}
	for i, word := range args {
		if _, value, ok := strings.Cut(word, "="); ok {
			word = value
		}
		if isDotted(word) || existsIn(dir, word) {
			return true
		}
		if module, _, _ := strings.Cut(word, "."); i > 0 && args[i-1] == "-m" && (existsIn(dir, module) || existsIn(dir, module+".py")) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(p.Env)), isDotted)
}

func isDotted(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return first == "." || first == ".."
}

// existsIn looks at a relative path's first element, since the rest may be for the server to create.
func existsIn(dir, path string) bool {
	first, _, _ := strings.Cut(path, "/")
	_, err := os.Stat(filepath.Join(dir, first))
	return first != "" && err == nil
}

// Definition returns the program as the gateway takes it, with no name yet.
func (p *Program) Definition() api.NewServer {
	const minCommand = 3
	command := shellquote.Join(p.Argv[0])
	if command == p.Argv[0] && utf8.RuneCountInString(command) < minCommand {
		command = "'" + command + "'"
	}
	definition := api.NewServer{Transport: api.TransportSTDIO, Command: &command}
	if len(p.Argv) > 1 {
		definition.Args = new(p.Argv[1:])
	}
	if len(p.Env) > 0 {
		definition.Env = new(api.Env(p.Env))
	}
	if p.Dir != "" {
		definition.Cwd = new(p.Dir)
	}
	return definition
}

func absolute(dir, path string) string {
	if path = ExpandHome(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// ExpandHome replaces a leading ~ with HOME, as a shell would have.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
