package clientconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/clientconfig"
)

var link = clientconfig.Link{URL: "http://127.0.0.1:7420/mcp", Key: "ty_new"}

func TestEditChangesOnlyTheGatewaysEntry(t *testing.T) {
	for name, test := range map[string]struct {
		client        clientconfig.Client
		before, after string
	}{
		"a new entry after comments": {clientconfig.VSCode, `// Mine.
{
	"servers": {
		"a": {"command":  "a"}, // First.
	},
	"big": 9007199254740993
}
`, `// Mine.
{
	"servers": {
		"a": {"command":  "a"}, // First.
		"toolyard": {
			"type": "http",
			"url": "http://127.0.0.1:7420/mcp",
			"headers": {
				"Authorization": "Bearer ty_new"
			}
		}
	},
	"big": 9007199254740993
}
`},
		"an older entry": {clientconfig.Cursor, `{
  "mcpServers": {
    "toolyard": {
      // The bridge.
      "command": "toolyard",
      "url": "old",
      "headers": {"Authorization": "Bearer ty_old", "X-Mine": "1"},
      "timeout": 5000,
      "args": ["stdio"]
    }
  }
}
`, `{
  "mcpServers": {
    "toolyard": {
      // The bridge.
      "url": "http://127.0.0.1:7420/mcp",
      "headers": {"Authorization": "Bearer ty_new", "X-Mine": "1"},
      "timeout": 5000
    }
  }
}
`},
		"a new table": {clientconfig.Codex, `# Mine.
note = """
[mcp_servers.toolyard]
"""
`, `# Mine.
note = """
[mcp_servers.toolyard]
"""

[mcp_servers.toolyard]
url = 'http://127.0.0.1:7420/mcp'
http_headers = {Authorization = 'Bearer ty_new'}
`},
		"an older table": {clientconfig.Codex, `[mcp_servers."toolyard"] # Ours.
command = "toolyard" # The bridge.
args = [
  "stdio",
]
tool_timeout_sec = 300

[mcp_servers.toolyard.http_headers]
X-Mine = "1"

# Theirs.
[mcp_servers.other]
command = "other"
`, `[mcp_servers."toolyard"] # Ours.
url = 'http://127.0.0.1:7420/mcp'
http_headers = {Authorization = 'Bearer ty_new', X-Mine = '1'}
# The bridge.
tool_timeout_sec = 300


# Theirs.
[mcp_servers.other]
command = "other"
`},
	} {
		windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
		for before, after := range map[string]string{test.before: test.after, test.after: test.after, windows(test.before): windows(test.after)} {
			if got, err := test.client.Edit("mcp.json", []byte(before), link); err != nil || string(got) != after {
				t.Errorf("%s: %v, got\n%s\nwant\n%s", name, err, got, after)
			}
		}
	}
}

func TestEditForOAuthRemovesOnlyTheKey(t *testing.T) {
	for _, test := range []struct {
		client        clientconfig.Client
		before, after string
	}{
		{
			clientconfig.Cursor,
			`{"mcpServers": {"toolyard": {"url": "old", "headers": {"X-Mine": "1", "Authorization": "Bearer ty_old"}}}}` + "\n",
			`{"mcpServers": {"toolyard": {"url": "new", "headers": {"X-Mine": "1"}}}}` + "\n",
		},
		{
			clientconfig.Codex,
			"[mcp_servers.toolyard]\nurl = 'old'\nbearer_token_env_var = 'KEY'\nenv_http_headers = {Authorization = 'KEY'}\n" +
				"[mcp_servers.toolyard.http_headers]\nAuthorization = 'Bearer ty_old'\nX-Mine = '1'\n",
			"[mcp_servers.toolyard]\nurl = 'new'\nhttp_headers = {X-Mine = '1'}\n",
		},
	} {
		for _, before := range []string{test.before, test.after} {
			if got, err := test.client.Edit("file", []byte(before), clientconfig.Link{URL: "new"}); err != nil || string(got) != test.after {
				t.Errorf("%v, got\n%s\nwant\n%s", err, got, test.after)
			}
		}
	}
}

func TestEditRefusesWhatItWouldDamage(t *testing.T) {
	for text, client := range map[string]clientconfig.Client{
		`{"mcpServers": ["a"]}`: clientconfig.Cursor,
		`[]`:                    clientconfig.Cursor,
		`mcp_servers = {other = {command = "a"}}`: clientconfig.Codex,
		`mcp_servers = 3`:                         clientconfig.Codex,
		`[mcp_servers`:                            clientconfig.Codex,
	} {
		if edited, err := client.Edit("file", []byte(text), link); err == nil {
			t.Errorf("%s became\n%s", text, edited)
		}
	}
}

func TestSaveFollowsALinkToAFileThatIsNotThereYet(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("dotfiles/settings.json", filepath.Join(dir, "settings.json")); err != nil {
		t.Fatal(err)
	}
	saved := must(clientconfig.VSCode.Save(filepath.Join(dir, "settings.json"), link))
	text := string(must(os.ReadFile(filepath.Join(dir, "dotfiles", "settings.json"))))
	if !saved.Changed || saved.Backup != "" || !strings.HasPrefix(text, "{\n  \"mcp\": {\n    \"servers\": {") {
		t.Errorf("%+v with\n%s", saved, text)
	}
}
