//go:build e2e

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest/manual"
)

var installed = flag.String("toolyard", "", "follow the manual with this `binary`, and not one built from the checkout")

// reader types a page's commands into a shell. Its home holds nothing of Toolyard's, the servers that pages name are
// played by loopback servers, and a request to any other host fails the test.
type reader struct {
	t     *testing.T
	scene scene
	home  string
	shell *interp.Runner
	// output is a file, so that programs that run at once can share it.
	output  *os.File
	gateway *rig.Server
	api     string
	remote  string
}

func newReader(t *testing.T, scene scene) *reader {
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	r := &reader{t: t, scene: scene, home: home}
	r.output, err = os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	fence := rig.StartFence()
	t.Cleanup(func() {
		r.stopGateway()
		fence.Close()
		check(t, errors.Join(fence.Err(), r.output.Close()))
	})
	r.startAPI()
	r.remote = startServer(t, func(address string) *exec.Cmd {
		return rig.Command(t.Context(), built("everything-server"), "-http", address)
	})

	// Here npx finds the pinned packages, and may not go online for another.
	check(t, os.Symlink(nodeModules, filepath.Join(home, "node_modules")))
	r.save(".npmrc", "offline=true\nupdate-notifier=false\n")
	r.save("bin/uv", "#!/bin/sh\nexec "+shellquote.Join(built("everything-server")))
	r.save("bin/gh", "#!/bin/sh\necho token")
	r.save("bin/claude", "#!/bin/sh\n")
	check(t, os.Symlink(r.binary(), filepath.Join(home, "bin", "toolyard")))
	env := append(fence.Env(), "no_proxy=127.0.0.1", "HOME="+home, "PATH="+home+"/bin:"+os.Getenv("PATH"), "TOOLYARD_OFFLINE=true", "GITHUB_TOKEN=token", "API="+r.api, "REMOTE="+r.remote)
	if scene.compiles {
		env = append(env, goVariables(t)...)
	}
	r.shell, err = interp.New(interp.Dir(home), interp.Env(expand.ListEnviron(env...)), interp.Params("-e", "-o", "pipefail"),
		interp.StdIO(nil, r.output, r.output), interp.ExecHandlers(r.intercept))
	check(t, err)
	return r
}

func (r *reader) binary() string { return cmp.Or(*installed, built("toolyard")) }

// goVariables let go use the caches that built the gateway, and nothing else.
func goVariables(t *testing.T) []string {
	found, err := rig.Output(rig.Command(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE", "GOMOD"))
	check(t, err)
	values := strings.Split(found, "\n")
	return []string{"GOCACHE=" + values[0], "GOMODCACHE=" + values[1], "CHECKOUT=" + filepath.Dir(values[2]), "GOPROXY=off", "GOSUMDB=off"}
}

// startAPI plays every REST API and the operator's model, and saves its document as api.json.
func (r *reader) startAPI() {
	text, err := os.ReadFile("testdata/manual-api.json")
	check(r.t, err)
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	r.t.Cleanup(server.Close)
	document := strings.ReplaceAll(string(text), "ORIGIN", server.URL)
	for pattern, reply := range map[string]string{
		"GET /openapi.yaml":         document,
		"GET /orders/7":             `{"total":120}`,
		"POST /v1/chat/completions": `{"model":"llama3.2","choices":[{"message":{"role":"assistant","content":"Teal"},"finish_reason":"stop"}]}`,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, reply)
		})
	}
	r.api = server.URL
	r.save("api.json", document)
}

func (r *reader) save(name, text string) {
	path := filepath.Join(r.home, name)
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.t, os.WriteFile(path, []byte(text), 0o700))
}

// follow returns what the page's statements printed. Each block is a terminal of its own.
func (r *reader) follow(page manual.Page) (printed string) {
	r.run(r.shell, "the scene", "toolyard serve\n"+r.scene.given)
	for language, name := range r.scene.saves {
		first := slices.IndexFunc(page.Blocks, func(block manual.Block) bool { return block.Language == language })
		r.save(name, r.localize(page.Blocks[first].Text))
	}
	for _, block := range page.Blocks {
		shell := r.shell.Subshell()
		for _, written := range block.Statements(r.t) {
			statement := r.localize(written)
			if why := r.obstacle(statement); why != "" {
				r.t.Logf("%s: left out, for %s: %s", block.Place, why, written)
				if strings.HasPrefix(statement, "export ") {
					break // The rest of the block relies on it.
				}
				continue
			}
			for beginning, script := range r.scene.before {
				if strings.HasPrefix(written, beginning) {
					r.run(shell, "the scene", script)
				}
			}
			printed += r.run(shell, block.Place, statement)
		}
	}
	return printed
}

var (
	gatewayURL  = regexp.MustCompile(`http://127\.0\.0\.1:7420|https://tools\.example\.com`)
	serverURL   = regexp.MustCompile(`https://[\w.]+/mcp\b/?`)
	documentURL = regexp.MustCompile(`https://[\w.]+/openapi\.yaml`)
	anyKey      = regexp.MustCompile(`\bty_(…|\.\.\.)`)
	anyURL      = regexp.MustCompile(`\w+://[^\s/'"]*`)
	systemPath  = regexp.MustCompile(`[\s=<>]['"]?/\w`)
)

// localize puts the test's own servers and values in place of a page's examples.
func (r *reader) localize(text string) string {
	text = strings.NewReplacer(r.scene.fill...).Replace(text)
	text = anyKey.ReplaceAllLiteralString(text, "$(TOOLYARD_SERVER= TOOLYARD_DATA= toolyard key create --scopes mcp,manage)")
	text = documentURL.ReplaceAllLiteralString(text, r.api+"/openapi.yaml")
	text = gatewayURL.ReplaceAllLiteralString(text, r.gateway.URL)
	return serverURL.ReplaceAllLiteralString(text, r.remote)
}

// obstacle says why a statement cannot be run here. It keeps any page from changing or calling what is not the test's.
func (r *reader) obstacle(statement string) string {
	for _, url := range anyURL.FindAllString(statement, -1) {
		if !slices.Contains([]string{r.gateway.URL, r.api, r.remote}, url) {
			return "another server"
		}
	}
	calls, err := manual.Calls(statement)
	check(r.t, err)
	for _, call := range calls {
		program := call.Args[0].Lit()
		if !slices.Contains([]string{"toolyard", "curl", "mkdir", "gh"}, program) && (program != "go" || !r.scene.compiles) {
			return "another program"
		}
	}
	switch {
	case strings.Contains(statement, "…") || strings.Contains(statement, "..."):
		return "a placeholder"
	case systemPath.MatchString(statement) || strings.Contains(statement, "toolyard service") || strings.Contains(statement, "--listen"):
		return "a part of the system"
	case slices.ContainsFunc(r.scene.skip, func(beginning string) bool { return strings.HasPrefix(statement, beginning) }):
		return "the scene"
	}
	return ""
}

func (r *reader) run(shell *interp.Runner, place, script string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), place)
	check(r.t, err)
	before, err := r.output.Seek(0, io.SeekCurrent)
	check(r.t, err)
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*patience) // A statement may compile a program.
	defer cancel()
	var failure error
	for _, statement := range file.Stmts {
		if failure = shell.Run(ctx, statement); failure != nil {
			break
		}
	}
	all, err := os.ReadFile(r.output.Name())
	check(r.t, err)
	if failure != nil {
		r.t.Fatalf("%s: %s: %v\n%s\nIf the page is right, give it what it needs in scenes.", place, script, failure, all[before:])
	}
	return string(all[before:])
}

// intercept takes over the commands that would not end by themselves.
func (r *reader) intercept(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		switch line := strings.Join(args, " "); {
		case line == "stop-gateway":
			r.stopGateway()
			return nil
		case strings.HasPrefix(line+" ", "toolyard serve "):
			return r.serve(ctx, args[1:])
		case line == "toolyard host" || strings.HasPrefix(line, "toolyard host --"):
			return r.interruptAt(ctx, args[1:], "This machine is a host")
		case strings.HasPrefix(line, "toolyard logs --follow"):
			return r.interruptAt(ctx, args[1:], "tasks_create")
		}
		return next(ctx, args)
	}
}

func (r *reader) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := rig.Command(ctx, r.binary(), args...)
	cmd.Dir, cmd.Env = r.home, nil
	for name, variable := range interp.HandlerCtx(ctx).Env.Each {
		if variable.Exported {
			cmd.Env = append(cmd.Env, name+"="+variable.String())
		}
	}
	return cmd
}

// serve replaces the gateway that is running.
func (r *reader) serve(ctx context.Context, args []string) error {
	r.stopGateway()
	gateway, err := rig.Start(func(address string) *exec.Cmd {
		return r.command(context.WithoutCancel(ctx), append(args, "--listen", address))
	})
	if err != nil {
		return err
	}
	r.gateway = gateway
	// It listens before it has written cli.json, but answers only afterwards.
	response, err := http.Get(gateway.URL + "/readyz")
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (r *reader) stopGateway() {
	if r.gateway == nil {
		return
	}
	if output := r.gateway.Stop(); r.gateway.ExitCode() != 0 {
		r.t.Errorf("the gateway ended with status %d and printed:\n%s", r.gateway.ExitCode(), output)
	}
}

// interruptAt runs a command until it prints a text.
func (r *reader) interruptAt(ctx context.Context, args []string, text string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := r.command(ctx, args)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	missed := fmt.Errorf("it did not print %q", text)
	for lines := bufio.NewScanner(io.TeeReader(output, r.output)); lines.Scan(); {
		if missed != nil && strings.Contains(lines.Text(), text) {
			missed = nil
			_ = cmd.Process.Signal(syscall.SIGINT)
		}
	}
	return errors.Join(missed, cmd.Wait())
}
