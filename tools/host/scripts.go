package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal"
)

// The folders of a checkout in which scripts are looked for, and the scripts.
const (
	ownFolder       = ".toolyard"
	referenceFolder = ".superset"

	setupScript    = "setup"
	teardownScript = "teardown"
)

const maxScriptConfig = 1 << 20

// scriptConfigs are a folder's config files. The second is a person's own, and wins.
var scriptConfigs = []string{"config.json", "config.local.json"}

// script is ready to run.
type script struct {
	dir  string
	argv []string
}

// firstState is how a workspace's setup stands when this script, which may be nil, is about to run.
func (s *script) firstState() Setup {
	if s == nil {
		return Setup{Status: setupNone}
	}
	return Setup{Status: setupRunning}
}

// scriptConfig is one config file. What it leaves out is inherited from the files before it.
type scriptConfig struct {
	Setup    *commandChange `json:"setup"`
	Teardown *commandChange `json:"teardown"`
	Cwd      *string        `json:"cwd"`
}

// commandList is an array of shell commands, or a single one.
type commandList []string

func (c *commandList) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '"' {
		*c = commandList{""}
		return json.UnmarshalDecode(in, &(*c)[0])
	}
	return json.UnmarshalDecode(in, (*[]string)(c))
}

// commandChange replaces the inherited commands, or with {before, after} wraps them.
type commandChange struct {
	before, after commandList
	wraps         bool
}

func (c *commandChange) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if c.wraps = in.PeekKind() == '{'; !c.wraps {
		return json.UnmarshalDecode(in, &c.before)
	}
	return json.UnmarshalDecode(in, &struct {
		Before *commandList `json:"before"`
		After  *commandList `json:"after"`
	}{&c.before, &c.after}, json.RejectUnknownMembers(true))
}

func (c *commandChange) apply(inherited []string) []string {
	switch {
	case c == nil:
		return inherited
	case c.wraps:
		return slices.Concat(c.before, inherited, c.after)
	}
	return c.before
}

// trustedRoots returns the checkouts whose scripts may run, the one that wins last.
func (r workspaceRecord) trustedRoots() []string {
	if r.PullRequest != "" || r.Path == r.Root {
		return []string{string(r.Root)}
	}
	return []string{string(r.Root), string(r.Path)}
}

// scriptFolder returns the name of the folder that is in use, if any. Ours hides the reference's.
func (r workspaceRecord) scriptFolder() string {
	for _, folder := range []string{ownFolder, referenceFolder} {
		for _, root := range r.trustedRoots() {
			files, _ := os.ReadDir(filepath.Join(root, folder))
			if slices.ContainsFunc(files, func(file fs.DirEntry) bool {
				return slices.Contains(scriptConfigs, file.Name()) || file.Name() == setupScript+".sh" || file.Name() == teardownScript+".sh"
			}) {
				return folder
			}
		}
	}
	return ""
}

// script returns the workspace's setup or teardown script, or nil if it has none.
func (r workspaceRecord) script(name string) (*script, error) {
	folder := r.scriptFolder()
	if folder == "" {
		return nil, nil
	}
	var commands []string
	cwd := ""
	for _, file := range scriptConfigs {
		for _, root := range r.trustedRoots() {
			config, err := readScriptConfig(filepath.Join(root, folder, file))
			if err != nil {
				return nil, r.brokenConfig(root, filepath.Join(folder, file), err)
			}
			if name == setupScript {
				commands = config.Setup.apply(commands)
			} else {
				commands = config.Teardown.apply(commands)
			}
			cwd = *cmp.Or(config.Cwd, &cwd)
		}
	}
	s := &script{dir: filepath.Join(string(r.Path), cwd)}
	if program := joinCommands(commands); program != "" {
		s.argv = []string{scriptShell(), "-c", program}
	} else {
		for _, root := range r.trustedRoots() {
			if file := filepath.Join(root, folder, name+".sh"); pathExists(file) {
				s.argv = []string{scriptShell(), file}
			}
		}
	}
	if s.argv == nil {
		return nil, nil
	}
	if info, err := os.Stat(s.dir); err != nil || !info.IsDir() || cwd != "" && !filepath.IsLocal(cwd) {
		return nil, tools.Errorf(tools.CodeValidation, "the cwd %q in %s is not a folder of the workspace", cwd, folder).
			WithHint("Give a path relative to the top of the repository.")
	}
	return s, nil
}

func (r workspaceRecord) brokenConfig(root, file string, cause error) error {
	where := filepath.Join(root, file)
	if root != string(r.Root) {
		where = fmt.Sprintf("%s on branch %s", file, cmp.Or(r.Path.HeldBranch(context.Background()), r.Branch))
	}
	return tools.Errorf(tools.CodeValidation, "%s cannot be read: %v", where, cause).
		WithHint(`Correct it. It should look like {"setup": ["npm ci"], "teardown": []}.`)
}

// readScriptConfig accepts comments, trailing commas and a byte order mark. A missing or blank file sets nothing.
func readScriptConfig(path string) (config scriptConfig, err error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return config, nil
	case err != nil:
		return config, err
	case !info.Mode().IsRegular() || info.Size() > maxScriptConfig:
		return config, errors.New("it is not a file of at most 1 MiB")
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return config, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), saved)
	if err != nil {
		return config, errors.New("it is not saved as UTF-8")
	}
	if text = jsonc.ToJSON(text); len(bytes.TrimSpace(text)) == 0 {
		return config, nil
	}
	err = json.Unmarshal(text, &config, json.MatchCaseInsensitiveNames(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return config, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n")), syntax.Err)
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		return config, fmt.Errorf("%s is not what is expected there", cmp.Or(string(meaning.JSONPointer), "its top value"))
	}
	return config, err
}

// joinCommands returns a program that runs commands in one shell until one fails. Each is a group on lines of
// its own, so that its comment or its "||" does not reach the next.
func joinCommands(commands []string) string {
	var groups []string
	for _, command := range commands {
		if strings.TrimSpace(command) != "" {
			groups = append(groups, "{ :\n"+command+"\n}")
		}
	}
	return strings.Join(groups, " && ")
}

func scriptShell() string {
	if (terminal.Program{Argv: []string{"bash"}}).Installed() {
		return "bash"
	}
	return "/bin/sh"
}
