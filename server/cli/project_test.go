package cli_test

import (
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools/host"
)

// developer adds git and the system's programs to the shell's PATH.
func (s shell) developer() shell {
	s.t.Helper()
	check(s.t, os.Symlink(must(exec.LookPath("git")), s.path("bin", "git")))
	return s.with("PATH="+s.path("bin")+":/usr/bin:/bin", "SHELL=/bin/sh", "GIT_CONFIG_NOSYSTEM=1")
}

// repository commits all that a folder holds, with a README, and returns its path.
func (s shell) repository(name string) string {
	s.t.Helper()
	s.write(name+"/README.md", "A repository.\n")
	for _, args := range [][]string{{"init", "-b", "main"}, {"add", "-A"}, {"-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start"}} {
		git := exec.CommandContext(s.t.Context(), "git", args...)
		git.Dir, git.Env = s.path(name), s.env
		if output, err := git.CombinedOutput(); err != nil {
			s.t.Fatalf("git %q: %v\n%s", args, err, output)
		}
	}
	return s.path(name)
}

func TestProjectsWithNoHost(t *testing.T) {
	s := newShell(t).developer()
	s.repository("shop")
	contains(t, s.ok("project", "list"), "no projects")
	equal(t, s.ok("project", "list", "--json"), "[]\n")
	contains(t, s.fails("project", "add", "absent"), "no folder")

	added, warning, err := s.run("project", "add", "~/shop")
	check(t, err)
	contains(t, added, "Added shop at "+s.path("shop"))
	contains(t, warning, "has never been a host", "toolyard serve --host")
	s.ok("project", "add", "shop", "--name", "Store")
	contains(t, s.ok("project", "list"), "Store "+s.path("shop"))
	contains(t, s.fails("project", "remove", "shop"), `no project "shop"`, "has never been a host")
	contains(t, s.ok("project", "remove", "store"), "Removed Store")
	equal(t, s.ok("project", "list", "--json"), "[]\n")
}

func TestATerminalInheritsNoPasswordOfTheGateways(t *testing.T) {
	pgtest.Require(t)
	s := newShell(t).developer()
	database := must(url.Parse(s.store.Database))
	password, _ := database.User.Password()
	database.User = url.User(database.User.Username())
	s.with("TOOLYARD_DATABASE="+database.String(), "PGPASSWORD="+password, "OTEL_EXPORTER_OTLP_HEADERS=key=hush", "PLAIN=kept").serve("--host")
	project := parse[host.Project](t, s.ok("project", "add", s.repository("work"), "--json"))
	made := parse[host.CreatedWorkspace](t, s.ok("call", "workspaces_create", "name=fix", "projectId="+project.ID))
	_, variables := s.agentClient().openShell(made.Workspace.ID)
	contains(t, variables, "PLAIN=kept")
	lacks(t, variables, password, "hush")
}

func TestServeHostMakesTheGatewaysMachineAHost(t *testing.T) {
	s := newShell(t).developer().with("TOOLYARD_SECRET_KEY=" + sealingKey)
	greeting, stop := s.start("--host")
	contains(t, greeting, "This machine is the host "+must(os.Hostname()), "toolyard project add PATH")
	equal(t, len(parse[[]json.RawMessage](t, s.ok("tools", "--json"))), builtinToolsWithHost)
	own := s.onlyHost()
	contains(t, s.fails("host", "share", own.ID), "cannot be shared")
	contains(t, s.fails("host"), "another host is using")

	added, warning, err := s.run("project", "add", s.repository("shop"), "--json")
	check(t, err)
	equal(t, warning, "")
	project := parse[host.Project](t, added)
	made := parse[host.CreatedWorkspace](t, s.ok("call", "workspaces_create", "name=fix", "projectId="+project.ID))
	contains(t, s.fails("project", "remove", "shop"), "still has workspaces")
	_, variables := s.agentClient().openShell(made.Workspace.ID)
	lacks(t, variables, "TOOLYARD_SECRET_KEY", sealingKey)

	stop(syscall.SIGTERM)
	greeting, stop = s.start()
	lacks(t, greeting, "project add")
	equal(t, len(s.hosts()), 0)
	stop(syscall.SIGTERM)
	s.with("TOOLYARD_HOST=true").serve()
	equal(t, s.onlyHost().ID, own.ID)
	contains(t, s.ok("call", "workspaces_list"), made.Workspace.ID)
}
