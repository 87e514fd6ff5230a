package clientconfig_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// samples maps each file in testdata to where its client keeps it.
var samples = map[string]string{
	"claude-desktop.json": "Claude/claude_desktop_config.json",
	"claude-code.json":    ".claude.json",
	"project-mcp.json":    "project/.mcp.json",
	"cursor.json":         ".cursor/mcp.json",
	"vscode.jsonc":        "project/.vscode/mcp.json",
	"settings.jsonc":      "Code/User/settings.json",
	"codex.toml":          ".codex/config.toml",
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for _, program := range []string{"bin/npx", "bin/uv", "bin/python", "My Tools/serve", "project/run.sh", "project/server.py"} {
		write(t, filepath.Join(home, program), "")
	}
	write(t, filepath.Join(home, "project/.env"), "# Secrets\r\nPASSWORD=pa$SWORD\r\nexport MODE=\"from file\"\r\nPORT=1\r\n")
	for name, value := range map[string]string{"HOME": home, "PATH": filepath.Join(home, "bin"), "SAMPLE_TOKEN": "t0ken", "SAMPLE_EMPTY": ""} {
		t.Setenv(name, value)
	}
	return home
}

func describe(t *testing.T, home, path string) string {
	t.Helper()
	entries, err := clientconfig.Read(path, clientconfig.Options{Inputs: map[string]string{"region": "north"}})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, entry := range entries {
		if len(entry.Problems) > 0 {
			fmt.Fprintf(&text, "%s FAILS: %s\n", entry.Server.Name, strings.Join(entry.Problems, "; "))
			continue
		}
		fmt.Fprintf(&text, "%s held=%t %s\n", entry.Server.Name, entry.Held, nullMembers.ReplaceAll(must(json.Marshal(entry.Server)), nil))
		for _, note := range entry.Notes {
			fmt.Fprintf(&text, "  %s\n", note)
		}
	}
	return strings.ReplaceAll(text.String(), home, "/HOME")
}

func TestReadEachClientsFileHoweverItWasSaved(t *testing.T) {
	home := newHome(t)
	for sample, place := range samples {
		text := string(must(os.ReadFile(filepath.Join("testdata", sample))))
		path, expected := filepath.Join(home, place), filepath.Join("testdata", sample+".want")
		if *update {
			if err := os.WriteFile(expected, []byte(describe(t, home, write(t, path, text))), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for form, saved := range map[string]string{
			"plain":          text,
			"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":         must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
			"no last ending": strings.TrimSpace(text),
		} {
			if got, want := describe(t, home, write(t, path, saved)), string(must(os.ReadFile(expected))); got != want {
				t.Errorf("%s, %s: got\n%s\nwant\n%s", sample, form, got, want)
			}
		}
	}
}

func TestReadNamesWhatIsWrongWithAFile(t *testing.T) {
	for want, text := range map[string]string{
		"empty":                  " \n",
		"not valid JSON: line 2": "{\n\"mcpServers\": {,}}",
		"not valid TOML: line 1": "[mcp_servers.a",
		"has no mcpServers":      `{"theme": "dark"}`,
		"object that maps":       `{"mcpServers": []}`,
		"is not UTF-8":           "{\"mcpServers\": {\"caf\xe9\": {}}}",
	} {
		_, err := clientconfig.Read(write(t, filepath.Join(t.TempDir(), "config"), text), clientconfig.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAShortCommandStaysAsWrittenForARemoteGateway(t *testing.T) {
	path := write(t, filepath.Join(newHome(t), "mcp.json"), `{"mcpServers": {"short": {"command": "uv"}}}`)
	if got := *must(clientconfig.Read(path, clientconfig.Options{Remote: true}))[0].Server.Command; got != "'uv'" {
		t.Errorf("got %s", got)
	}
}

func TestReaches(t *testing.T) {
	for definition, want := range map[string]bool{
		`{"endpointUrl":"http://localhost:7420/mcp"}`:                             true,
		`{"endpointUrl":"https://TOOLS.example.com:443/mcp/servers/mcp_1"}`:       true,
		`{"command":"npx","args":["mcp-remote","http://[::1]:7420/mcp"]}`:         true,
		`{"command":"'/my bin/toolyard'","args":["stdio","--data","/data"]}`:      true,
		`{"command":"toolyard stdio --server=https://tools.example.com"}`:         true,
		`{"command":"toolyard stdio --server https://other.example.com"}`:         false,
		`{"endpointUrl":"http://localhost:7421/mcp"}`:                             false,
		`{"command":"github-mcp-server stdio"}`:                                   false,
		`{"command":"openapi-mcp","args":["http://localhost:7420/openapi.json"]}`: false,
	} {
		var server api.NewServer
		if err := json.Unmarshal([]byte(definition), &server); err != nil {
			t.Fatal(err)
		}
		if got := (&clientconfig.Entry{Server: server}).Reaches("http://127.0.0.1:7420", "https://tools.example.com"); got != want {
			t.Errorf("%s: got %t", definition, got)
		}
	}
}

// nullMembers are left out of a description. Each comes before the name.
var nullMembers = regexp.MustCompile(`"\w+":null,`)
