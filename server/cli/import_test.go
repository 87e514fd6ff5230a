package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

func TestImportTakesWhatItCanAndIsSafeToRepeat(t *testing.T) {
	s := newShell(t).with("SECRET=from-the-shell")
	s.serve()
	var headers []string
	for _, letter := range "abcdefghijklmnopqrstu" {
		headers = append(headers, `"X-`+string(letter)+`": "1"`)
	}
	file := s.write("project/.mcp.json", `{"mcpServers": {
		"x": {"command": "fixture", "args": ["short"]},
		"files": {"command": "fixture", "args": ["./notes"], "env": {"TOKEN": "${SECRET}"}, "autoApprove": ["echo"]},
		"twin": {"command": "fixture", "args": ["./notes"], "env": {"TOKEN": "${SECRET}"}},
		"wordy": {"url": "http://127.0.0.1:1/mcp", "headers": {`+strings.Join(headers, ",")+`}},
		"late": {"command": "fixture", "env": {"TOKEN": "${LATE}"}},
		"off": {"command": "fixture", "args": ["off"], "disabled": true},
		"gateway": {"url": "`+strings.Replace(s.profile().URL, "127.0.0.1", "localhost", 1)+`/mcp", "headers": {"Authorization": "${ABSENT}"}},
		"bridge": {"command": "/opt/toolyard", "args": ["stdio"]}
	}}`)

	contains(t, s.fails("import", file, "--dry-run", "--connect"), "files new", "twin exists the same as files", "dry run")
	equal(t, len(s.servers()), 0)
	report := s.fails("import", file)
	contains(t, report, "x failed name", "files imported", "not carried over: autoApprove", "wordy failed headers",
		"late failed LATE is not set", "off imported", "gateway skipped", "bridge skipped", "3 of 8 servers failed")
	lacks(t, report, "from-the-shell")
	equal(t, s.server("files").Status, api.ServerStatusDISCONNECTED)

	contains(t, s.with("LATE=1").fails("import", file, "--connect"), "files exists the same as files connected 7 tools", "late imported")
	equal(t, len(s.servers()), 3)
	equal(t, s.server("off").Status, api.ServerStatusDISCONNECTED)
	started := parse[origin](t, s.ok("call", "files__origin"))
	equal(t, started.Dir, s.path("project"))
	equal(t, started.Token, "from-the-shell")
}

func TestImportAnExport(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--no-connect", "--env", "TOKEN=${kept}", "--idle-timeout", "never", "--", "fixture")
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.profile().URL+"/api/mcp/servers/export", nil))
	request.Header.Set("X-Api-Key", s.profile().ManageKey)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	file := s.write("export.json", string(must(io.ReadAll(response.Body))))
	contains(t, s.ok("import", file, "--json"), `"result": "exists"`)

	fresh := anotherShell(t)
	fresh.serve()
	fresh.ok("import", file, "--connect")
	equal(t, fresh.server("demo").IdleTimeout, 0)
	equal(t, parse[origin](t, fresh.ok("call", "demo__origin")).Token, "${kept}")
}
