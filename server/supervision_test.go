package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// inShell wraps a child in a shell script, in which "$@" is the child's command.
func inShell(definition api.NewServer, script string) api.NewServer {
	definition.Args = &[]string{"-c", script, "sh", Must(os.Executable())}
	definition.Command = new("/bin/sh")
	return definition
}

func statusIs(g *Gateway, id string, status api.ServerStatus) func() bool {
	return func() bool { return g.Server(id).Status == status }
}

func TestKilledChildIsShownAsFailedUntilItIsBack(t *testing.T) {
	t.Parallel()
	g := Start(t)
	blocker := filepath.Join(t.TempDir(), "blocked")
	added := g.Add("up", inShell(SDKChild(), `if [ -e `+blocker+` ]; then echo "port in use" >&2; exit 1; fi; exec "$@"`))
	g.Add("other", SDKChild())
	session := g.Initialize("/mcp", Handshake, "{}")
	stream := session.Stream("")
	session.Post(Request(wire.Subscribe, `{"uri":"toolyard://up/`+NoteURI+`"}`)).Want(200, `"result"`)
	pid, otherPid := g.Text("up__pid", "{}"), g.Text("other__pid", "{}")

	Check(t, os.WriteFile(blocker, nil, 0o600))
	Check(t, syscall.Kill(Must(strconv.Atoi(pid)), syscall.SIGKILL))
	Eventually(t, "the status is ERROR", statusIs(g, added.ID, api.ServerStatusERROR))
	g.Do("GET", "/api/mcp/servers/"+added.ID+"/health", "").Want(200, "unavailable")
	g.Do("GET", "/api/mcp/servers/"+added.ID+"/metrics", "").Want(200, "OPEN")
	g.Call("up__echo", "{}").Want(502, "UPSTREAM_ERROR", "server up failed", "port in use")
	session.Call("up__echo", "{}").Want(200, "-32603", "exit status 1")
	g.Do("GET", "/api/tools", "").Want(200, "up__echo", "other__echo")

	Check(t, os.Remove(blocker))
	Eventually(t, "it has restarted by itself", statusIs(g, added.ID, api.ServerStatusCONNECTED))
	if g.Text("up__pid", "{}") == pid || g.Text("other__pid", "{}") != otherPid {
		t.Error("not exactly the killed child was restarted")
	}
	Eventually(t, "the subscription is back", func() bool { return g.Text("up__following", "{}") == "1" })
	g.Text("up__touch", "{}")
	wantText(t, Receive(t, stream), wire.ResourceUpdated)
}

func TestCallThatCrashesItsChildIsNotRepeated(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	g.Call("up__crash", `{"text":"last words"}`).Want(502, "exit status 3", "last words")
	wantText(t, g.Text("up__echo", `{"text":"back"}`), "back")
	if lines := g.Server(added.ID).Stderr; len(lines) != 1 {
		t.Errorf("stderr is %q", lines)
	}
}

func TestStoppingAChildEndsItsStubbornDescendants(t *testing.T) {
	t.Parallel()
	for _, stop := range []string{"disconnect", "delete", "shutdown"} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			g := Start(t)
			pidFile := filepath.Join(t.TempDir(), "pid")
			added := g.Add("up", inShell(SDKChild(), `trap '' TERM; sleep 300 & echo $! > `+pidFile+`; "$@"; wait`))
			pid := strings.TrimSpace(string(Must(os.ReadFile(pidFile))))
			if !Alive(pid) {
				t.Fatal("the descendant is not running")
			}
			switch stop {
			case "disconnect":
				g.Do("POST", "/api/mcp/servers/"+added.ID+"/disconnect", "").Want(200)
			case "delete":
				g.Do("DELETE", "/api/mcp/servers/"+added.ID, "").Want(200)
			default:
				g.Stop()
			}
			Eventually(t, "the descendant is gone", func() bool { return !Alive(pid) })
		})
	}
}

func TestIdleChildStopsAndListingDoesNotStartIt(t *testing.T) {
	t.Parallel()
	g := Start(t)
	brief, lasting := SDKChild(), SDKChild()
	brief.IdleTimeout, lasting.IdleTimeout = new(1), new(0)
	stopping, staying, usual := g.Add("brief", brief), g.Add("lasting", lasting), g.Add("usual", SDKChild())
	pid := g.Text("brief__pid", "{}")
	Eventually(t, "the idle child is gone", func() bool { return !Alive(pid) })
	g.Do("GET", "/api/tools", "").Want(200, "brief__echo")
	if g.Running(stopping.ID) != 0 || g.Running(staying.ID) != 1 || g.Server(stopping.ID).Status != api.ServerStatusCONNECTED {
		t.Error("only the idle child should have stopped, and quietly")
	}
	wantText(t, g.Text("brief__echo", `{"text":"again"}`), "again")

	g.Restart()
	g.Do("GET", "/api/tools", "").Want(200, "usual__echo")
	Eventually(t, "the child that never idles is back", func() bool { return g.Running(staying.ID) == 1 })
	if g.Running(usual.ID) != 0 {
		t.Error("a child was started with no call for it")
	}
	wantText(t, g.Text("usual__echo", `{"text":"awake"}`), "awake")
}

func TestSilentCallTimesOutAndIsCancelled(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := SDKChild()
	definition.CallTimeout = new(2)
	g.Add("up", definition)
	g.Call("up__hold", "{}").Want(504, "UPSTREAM_TIMEOUT", "callTimeout")
	Eventually(t, "the server sees the cancellation", func() bool { return g.Text("up__cancelled", "{}") == "1" })
}

func TestChildGetsItsOwnSettingsAndNoneOfOurs(t *testing.T) {
	t.Setenv("TOOLYARD_SECRET_KEY", "ours")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "ours")
	t.Setenv("LC_PAPER", "a4")
	g := Start(t)
	definition, dir := SDKChild(), Must(filepath.EvalSymlinks(t.TempDir()))
	*definition.Command += ` "two words" $HOME ;`
	definition.Args, definition.Cwd, definition.Headers = &[]string{"$(id) 'x'"}, &dir, &api.Headers{"AS_HEADER": "given"}
	g.Add("up", definition)
	env := g.Text("up__env", "{}")
	if wantText(t, env, "LC_PAPER=a4", "AS_HEADER=given", "PATH="); strings.Contains(env, "=ours") {
		t.Errorf("the child got our secrets: %s", env)
	}
	wantText(t, g.Text("up__where", "{}"), dir+` ["two words","$HOME",";","$(id) 'x'"]`)
}

func TestOddOutputHarmsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", ScriptChild(Script{Banner: "Welcome!\n{not json\n[info] ready\n42\n\n"}))
	wantText(t, JSON(g.Server(added.ID).Stderr), "Welcome!")
	g.Add("http", Remote(t, Script{}))
	say := func(slug, line string, pad int) Reply {
		return g.Call(slug+"__text", fmt.Sprintf(`{"line":%q,"pad":%d}`, line, pad))
	}
	for _, slug := range []string{"up", "http"} {
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":{"pad":"PAD"}}`, wire.MaxMessage).Want(502, "32 MiB")
		say(slug, `{"result":{"pad":"PAD"},"jsonrpc":"2.0","id":ID}`, wire.MaxMessage).Want(502, "32 MiB")
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}`, 0).Want(502)
		say(slug, `{"jsonrpc":"2.0","id":ID,"result":7}`, 0).Want(502)
		say(slug, `[{"jsonrpc":"2.0","id":"ID","result":{"pad":"PAD"}}]`, 3).Want(200, `"pad":"xxx"`)
	}
}

func TestRepeatedCursorsAndMalformedToolsSpareTheList(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", ScriptChild(Script{Replies: map[string]string{
		wire.ListTools: `"result":{"nextCursor":"a","tools":[` + ToolJSON("first") + `,7,{"name":"bare"},` +
			`{"name":"dangling","inputSchema":{"type":"object","properties":{"p":{"$ref":"#/$defs/gone"}}}}]}`,
		wire.ListTools + " a": `"result":{"nextCursor":"b","tools":[` + ToolJSON("has space/and.dots") + `]}`,
		wire.ListTools + " b": `"result":{"nextCursor":"a","tools":[` + ToolJSON("last") + `]}`,
	}}))
	if len(added.CachedTools) != 3 || len(added.Problems) != 3 {
		t.Fatalf("tools %s, problems %s", JSON(added.CachedTools), JSON(added.Problems))
	}
	wantText(t, JSON(added.Problems), "tools[1]", "no inputSchema", "$defs/gone")
	wantText(t, strings.Join(toolNames(t, g.Connect(nil, "/mcp", Handshake)), " "), "up__first up__has_space_and_dots_", "up__last")
}

func TestServerThatHangsOnStartDelaysNoOther(t *testing.T) {
	t.Parallel()
	g := Start(t)
	hanging := g.Register(ScriptChild(Script{Banner: "started\n", Replies: map[string]string{wire.Initialize: ""}}))
	connected := make(chan Reply)
	go func() { connected <- g.Do("POST", "/api/mcp/servers/"+hanging.ID+"/connect", "") }()
	Eventually(t, "it has started", func() bool { return len(g.Server(hanging.ID).Stderr) > 0 })
	g.Add("up", SDKChild())
	g.Do("GET", "/api/tools", "").Want(200, "up__echo")
	g.Do("DELETE", "/api/mcp/servers/"+hanging.ID, "").Want(200)
	Receive(t, connected).Want(404)
}

func TestChildThatStopsReadingIsReplaced(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := SDKChild()
	definition.CallTimeout = new(2)
	g.Add("up", definition)
	pid := g.Text("up__pid", "{}")
	Check(t, syscall.Kill(Must(strconv.Atoi(pid)), syscall.SIGSTOP))
	g.Call("up__echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`).Want(504)
	Eventually(t, "the stalled child is gone", func() bool { return !Alive(pid) })
	wantText(t, g.Text("up__echo", `{"text":"whole"}`), "whole")
}

func TestRestartsEndWhenNoOneCalls(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := inShell(SDKChild(), `exec 3<&0; "$@" <&3 & sleep 0.5; kill $!`)
	definition.IdleTimeout, definition.ConnectOnCreate = new(2), new(true)
	added := g.Register(definition)
	// Nothing runs or waits during a start either, so that must hold for longer than one takes.
	var quiet int
	Eventually(t, "no restart is planned", func() bool {
		metrics := Data[api.Metrics](g.Do("GET", "/api/mcp/servers/"+added.ID+"/metrics", ""))
		if quiet++; metrics.Circuit.State == api.CircuitStateOPEN || metrics.Running > 0 {
			quiet = 0
		}
		return quiet > 100
	})
}

func TestStatusHealsWhenAFailedUsersChildIsGivenUp(t *testing.T) {
	t.Parallel()
	g := Start(t)
	blocker := filepath.Join(t.TempDir(), "blocked")
	definition := forTeam(g, inShell(SDKChild(), `if [ -e `+blocker+` ]; then exit 1; fi; exec "$@"`), false)
	definition.IdleTimeout = new(1)
	added := g.Add("up", definition)
	g.Initialize("/mcp", Handshake, "{}").Post(Request(wire.Subscribe, `{"uri":"`+NoteURI+`"}`)).Want(200, `"result"`)
	Check(t, os.WriteFile(blocker, nil, 0o600))
	g.NewUser(store.RoleMember).Call("up__echo", "{}").Want(502)
	Eventually(t, "the status is that of the child that runs", statusIs(g, added.ID, api.ServerStatusCONNECTED))
}
