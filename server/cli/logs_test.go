package cli_test

import (
	"bufio"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
)

func TestLogsListsExportsAndFollows(t *testing.T) {
	s := newShell(t)
	s.line("login-link")
	stop := s.serve()
	s.ok("add", "demo", "--", "fixture")
	s.ok("call", "demo__echo")
	contains(t, s.ok("logs"), "shell change ok", "createLoginLink", "createServer", "demo echo")
	lacks(t, s.ok("logs", "-n", "1"), "createServer")
	equal(t, len(parse[[]api.LogEntry](t, s.ok("logs", "--json", "--source", "demo", "--action", "write", "--since", "1d"))), 1)
	equal(t, len(parse[[]api.LogEntry](t, s.ok("logs", "--json", "--until", "2020-01-01", "--org", "default"))), 0)
	equal(t, parse[api.LogEntry](t, s.ok("logs", "--export", "--tool", "echo")).SourceSlug, "demo")
	contains(t, s.fails("logs", "--since", "soon"), "neither a time")

	follower := s.command("logs", "-f", "-n", "1", "--json", "--outcome", "ok")
	lines := bufio.NewScanner(must(follower.StdoutPipe()))
	check(t, follower.Start())
	t.Cleanup(func() { _ = follower.Process.Kill() })
	next := func() api.LogEntry {
		lines.Scan()
		return parse[api.LogEntry](t, lines.Text())
	}
	equal(t, next().Tool, "echo")
	s.line("key", "create")
	equal(t, next().Operation, "createKey")
	address := strings.TrimPrefix(s.profile().URL, "http://")
	stop(syscall.SIGTERM)
	s.line("login-link")
	s.serve("--listen", address)
	equal(t, next().Operation, "createLoginLink")
	check(t, follower.Process.Signal(syscall.SIGINT))
	check(t, follower.Wait())
}

func TestLogsKeepsOthersTextAsText(t *testing.T) {
	s := newShell(t)
	s.line("login-link")
	db := must(store.Open(t.Context(), s.store))
	check(t, db.SaveCalls(t.Context(), []store.Call{{ID: store.CallID(time.Now()), Tool: "odd\x1b[2J\u202e\nrow"}}))
	check(t, db.Close())
	s.serve()
	output := s.ok("logs")
	contains(t, output, "odd")
	lacks(t, output, "\nrow", "\x1b", "\u202e")
}
