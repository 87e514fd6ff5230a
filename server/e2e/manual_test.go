//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/server/gatewaytest/manual"
)

// scene is what a page takes for granted, and what its reader should see. A page with none is run on an empty gateway.
type scene struct {
	// given is a script that runs first.
	given string
	// before has scripts that run just before each statement with that beginning.
	before map[string]string
	// fill has pairs of a placeholder and its value.
	fill []string
	// skip has the beginnings of statements that need more than loopback servers give.
	skip []string
	// saves has the file's name for the page's first block in a language.
	saves map[string]string
	// compiles lets the page run go.
	compiles bool
	// prints is what the page's own statements must print.
	prints []string
	then   func(t *testing.T, r *reader)
}

const (
	withFiles   = "mkdir -p ~/notes; toolyard add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n"
	withGitHub  = "toolyard add github --openapi api.json --bearer-env GITHUB_TOKEN\n"
	withProject = "git init -q $PROJECT; git -C $PROJECT -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start\n"
	// firstID filters a command's JSON.
	firstID = ` --json | grep -m1 '"id"' | cut -d'"' -f4`
)

var scenes = map[string]scene{
	"README.md": {
		fill:   []string{"FILE_OR_URL", "api.json"},
		prints: []string{"Allowed directories", "mcp.json", "github"},
		then:   readAsCursor,
	},
	"docs/api.md": {given: withFiles, prints: []string{`"success":true`, "Allowed directories"}},
	"docs/approvals.md": {
		given:  withGitHub + "toolyard call github__create_issue title=Hello --no-wait || ID=$(toolyard approvals" + firstID + ")",
		fill:   []string{" ID", " $ID"},
		prints: []string{"create_issue", "Hello"},
	},
	"docs/automations.md": {
		given:  "PROJECT=app\n" + withProject + "toolyard serve --host; toolyard project add app; ID=$(toolyard project list" + firstID + ")",
		fill:   []string{`"ID"`, `"'$ID'"`},
		prints: []string{"Nightly fixes"},
	},
	"docs/cli.md": {
		given: `mkdir notes; echo 'Buy milk' >notes/todo.md; echo '{"path":"new.md","content":"Hello"}' >arguments.json
			cp api.json pets.yaml; cp api.json api.github.com.json; export DATABASE_URL=db DOCS_TOKEN=docs PETS_KEY=pets`,
		before: map[string]string{
			// The examples stand alone, and some reuse a name.
			"toolyard add db --org":         "toolyard remove db",
			"toolyard add github --openapi": "toolyard remove github pets",
			"toolyard secret list":          "toolyard remove github; toolyard add github --org Default --openapi api.json --bearer-env '{{user.GITHUB_TOKEN}}'",
			"toolyard key create --org Lab": "toolyard org create Lab",
			"toolyard key revoke":           "ID=$(toolyard key create --name spare >/dev/null; toolyard key list | grep spare | cut -d' ' -f1)",
			"TOOLYARD_KEY=tyh_":             "CREDENTIAL=$(toolyard host add other); export TOOLYARD_DATA=~/other",
			"toolyard connect --all":        "toolyard remove tracker",
		},
		fill: []string{"revoke ID", "revoke $ID", "tyh_…", "$CREDENTIAL"},
		// These ask at a terminal, or lead to GitHub's own server.
		skip:   []string{"toolyard add --from", "toolyard add code --from", "toolyard secret set"},
		prints: []string{"Buy milk", "add-a-price-list", "/login/"},
	},
	"docs/clients.md": {
		given:  `echo '{"mcpServers":{"local":{"command":"uv"}}}' >.claude.json`,
		prints: []string{"mcp.json", "local"},
	},
	"docs/compositions.md": {
		given:  withFiles + "toolyard add shop --openapi api.json",
		saves:  map[string]string{"json": "flag-order.json"},
		prints: []string{`"flagged":true`},
	},
	"docs/configuration-file.md": {
		given:  "mkdir apis; cp api.json apis/shop.yaml; export DOCS_URL=$REMOTE DOCS_TOKEN=docs SHOP_TOKEN=shop",
		saves:  map[string]string{"yaml": "toolyard.yaml"},
		prints: []string{"create compositions.order-total"},
		then: func(t *testing.T, r *reader) {
			wantText(t, r.run(r.shell, "the scene", "cat current.yaml"), "order-total")
		},
	},
	"docs/credentials.md": {skip: []string{"toolyard secret set"}, prints: []string{"github"}},
	"docs/directory.md":   {skip: []string{"toolyard add --from", "curl"}, prints: []string{"dbhub"}},
	"docs/go-client.md": {
		saves: map[string]string{"go": "main.go"}, compiles: true,
		fill:   []string{"$HOME/src/toolyard", "$CHECKOUT"},
		prints: []string{"Echo: Hello from Go"},
	},
	"docs/hosts.md": {
		given:  "PROJECT=src/app\n" + withProject,
		before: map[string]string{"TOOLYARD_KEY=": "export TOOLYARD_DATA=~/other"},
		prints: []string{"src/app"},
	},
	"docs/logs.md": {given: withGitHub + "toolyard call tasks_create title=Hello", prints: []string{"tasks_create"}},
	"docs/oauth.md": {
		before: map[string]string{"curl": `CLIENT=$(toolyard oauth-client create other --json | grep -E '"(id|secret)"' | cut -d'"' -f4 | paste -sd:)`},
		fill:   []string{"ID:SECRET", "$CLIENT"},
		prints: []string{"access_token"},
	},
	"docs/operations.md": {
		before: map[string]string{"toolyard restore": "stop-gateway; rm ~/.local/share/toolyard/toolyard.db*"},
		prints: []string{"Restored"},
	},
	"docs/quality.md": {given: withFiles, prints: []string{"files"}},
	"docs/sampling.md": {
		given:  "toolyard add local -- uv; ID=$(toolyard status local" + firstID + ")",
		fill:   []string{"/ID/", "/$ID/", "http://127.0.0.1:11434", "$API"},
		prints: []string{"Teal"},
	},
	"docs/toolsets.md": {given: withFiles + withGitHub, prints: []string{"review", "ty_"}},
	"docs/updates.md": {
		given: `toolyard add files --org Default -- ~/bin/uv
			echo 'exec npx @modelcontextprotocol/server-memory' >>bin/next; echo '#!/bin/sh' | cat - bin/next >bin/uv
			toolyard disconnect files; toolyard connect files; ID=$(toolyard updates` + firstID + ")",
		fill:   []string{"update_k3…", "$ID"},
		prints: []string{"create_entities"},
	},
	"docs/workspaces.md": {given: "PROJECT=code/shop\n" + withProject, prints: []string{"shop"}},
}

// TestManual follows each page from top to bottom in a new home directory. With -v it lists what it leaves out.
func TestManual(t *testing.T) {
	t.Parallel()
	pages := manual.Read(t, "../..")
	for name := range scenes {
		if !slices.ContainsFunc(pages, func(page manual.Page) bool { return page.Name == name }) {
			t.Errorf("there is a scene for %s, but no such page", name)
		}
	}
	for _, page := range pages {
		isAboutToolyard := func(block manual.Block) bool {
			return strings.Contains(strings.Join(block.Statements(t), "\n"), "toolyard ")
		}
		if !slices.ContainsFunc(page.Blocks, isAboutToolyard) && scenes[page.Name].prints == nil {
			continue
		}
		t.Run(filepath.Base(page.Name), func(t *testing.T) {
			t.Parallel()
			scene := scenes[page.Name]
			r := newReader(t, scene)
			printed := r.follow(page)
			for _, text := range scene.prints {
				wantText(t, printed, text)
			}
			if scene.then != nil {
				scene.then(t, r)
			}
		})
	}
}

// readAsCursor reads a note with only what setup wrote for the client.
func readAsCursor(t *testing.T, r *reader) {
	text, err := os.ReadFile(filepath.Join(r.home, ".cursor", "mcp.json"))
	check(t, err)
	var config struct {
		Servers map[string]struct {
			URL     string            `json:"url"`
			Headers map[string]string `json:"headers"`
		} `json:"mcpServers"`
	}
	check(t, json.Unmarshal(text, &config))
	entry := config.Servers["toolyard"]
	transport := &mcp.StreamableClientTransport{Endpoint: entry.URL, HTTPClient: &http.Client{Transport: withHeaders(entry.Headers)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "cursor", Version: "1"}, nil).Connect(bounded(t), transport, nil)
	check(t, err)
	defer session.Close()

	note := filepath.Join(r.home, "notes", "todo.md")
	check(t, os.WriteFile(note, []byte("Buy milk"), 0o600))
	result, err := session.CallTool(bounded(t), &mcp.CallToolParams{Name: "files__read_text_file", Arguments: map[string]string{"path": note}})
	check(t, err)
	wantText(t, textOf(result.Content...), "Buy milk")
}

type withHeaders map[string]string

func (headers withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range headers {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}
