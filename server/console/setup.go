package console

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
)

const setupKeyPath = "/setup/key"

// clientGuide is one tab of the setup. The last has no Client, and stands for any other.
type clientGuide struct {
	clientconfig.Client
	// File is where the client keeps its servers, in words for someone on any machine.
	Name, File string
}

var clientGuides = []clientGuide{
	{clientconfig.ClaudeCode, "Claude Code", ""},
	{clientconfig.ClaudeDesktop, "Claude Desktop", ""},
	{clientconfig.Cursor, "Cursor", "~/.cursor/mcp.json"},
	{clientconfig.VSCode, "VS Code", ".vscode/mcp.json"},
	{clientconfig.Codex, "Codex", "~/.codex/config.toml"},
	{"other", "Another client", ""},
}

func guideFor(client string) clientGuide {
	return clientGuides[max(slices.IndexFunc(clientGuides, func(each clientGuide) bool { return string(each.Client) == client }), 0)]
}

func (g clientGuide) page() string { return address("/", "client", string(g.Client)) + "#setup" }

// snippet is what to copy, and where to put it.
type snippet struct{ Where, Text string }

// snippet returns the client's setup with a key, or with none, for signing in by OAuth.
func (g clientGuide) snippet(origin, key string) (snippet, error) {
	endpoint := origin + "/mcp"
	switch {
	case g.Client == clientconfig.ClaudeCode:
		words := []string{"claude", "mcp", "add", "--transport", "http", "--scope", "user", "toolyard", endpoint}
		if key != "" {
			words = append(words, "--header", "Authorization: Bearer "+key)
		}
		return snippet{"Run in a terminal", shellquote.Join(words...)}, nil
	case g.NeedsBridge():
		return snippet{"Run where Claude Desktop and toolyard are installed", "TOOLYARD_KEY=" + shellquote.Join(key, "toolyard", "setup", string(g.Client), "--server", origin, "--write")}, nil
	case g.File == "" && key != "":
		return snippet{"The header to send", "Authorization: Bearer " + key}, nil
	case g.File == "":
		return snippet{}, nil
	}
	text, err := g.Edit(g.File, nil, clientconfig.Link{URL: endpoint, Key: key})
	return snippet{"Add to " + g.File, strings.TrimSpace(string(text))}, err
}

// makeSetupKey makes a key that only calls tools, and shows it once in a client's setup.
func (c *Console) makeSetupKey(v *visit) error {
	guide := guideFor(v.form.Get("client"))
	if err := c.makeKey(v, api.NewKey{Name: guide.Name, Scopes: []string{tools.ScopeMCP}}); err != nil {
		return err
	}
	return v.redirect(guide.page())
}
