// Package clientconfig reads the servers out of AI clients' configuration files, and edits those files to
// point at the gateway.
package clientconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Options supply what a file leaves to its client. The zero value works.
type Options struct {
	// Workspace is the project's absolute path. Empty means the one that the file lies in, if any.
	Workspace string
	// Inputs are the values of VS Code's ${input:id}, by id.
	Inputs map[string]string
	// Remote is set when the gateway is on another machine, so programs are not looked up here.
	Remote bool
}

// Read returns the servers of a client's configuration or of an export, each under a name of its own.
// It takes variables and PATH from the environment. A bad entry has problems and is not an error.
func Read(path string, options Options) ([]Entry, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	root, err := parseDocument(path, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file := source{Options: options, path: path}
	file.Workspace = cmp.Or(options.Workspace, workspaceOf(path))
	return file.entries(root)
}

// MaxPasted is the limit on the text that ReadPasted takes.
const MaxPasted = 64 << 10

// ReadPasted is Read for text from someone who may be a stranger to this machine, so it reads none of its variables
// and files. It also takes the servers alone, as instructions often show them.
func ReadPasted(text string) ([]Entry, error) {
	if text = strings.TrimSpace(text); len(text) > MaxPasted {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", MaxPasted>>10)
	} else if strings.HasPrefix(text, `"`) {
		text = "{" + text + "\n}"
	}
	root, err := parseDocument("", []byte(text))
	if err != nil {
		return nil, err
	}
	if len(root) > 0 && !slices.ContainsFunc(root, func(member wire.Member) bool {
		settings := wire.AsObject(member.Value)
		return settings.Text("command")+settings.Text("url")+settings.Text("serverUrl") == ""
	}) {
		root = wire.Object{{Name: "mcpServers", Value: root.Value()}}
	}
	return source{Options: Options{Remote: true}, path: "the text", pasted: true}.entries(root)
}

func (s source) entries(root wire.Object) ([]Entry, error) {
	var found collection
	for _, definition := range root.Array("servers") {
		found.add(exported(definition), "")
	}
	listed := root.Get("servers").Kind() == '['
	for _, section := range s.sections(root) {
		if section.servers == nil {
			continue
		} else if section.servers.Kind() != '{' {
			return nil, fmt.Errorf("%s: the servers must be an object that maps each name to its settings", s.path)
		}
		listed = true
		for _, server := range lastOfEach(wire.AsObject(section.servers)) {
			found.add(section.convert(server.Name, server.Value), section.project)
		}
	}
	if !listed {
		return nil, fmt.Errorf("%s has no mcpServers, servers or mcp_servers section", s.path)
	}
	return found.entries, nil
}

// readText returns a file as UTF-8, whichever byte order mark it was saved with.
func readText(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), saved)
	if err != nil {
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", path)
	}
	return text, nil
}

// parseDocument reads JSON with comments and trailing commas, or Codex's TOML as the same thing in JSON.
func parseDocument(path string, text []byte) (wire.Object, error) {
	start := bytes.TrimSpace(text)
	switch extension := filepath.Ext(path); {
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case extension == ".toml", extension != ".json" && start[0] != '{' && start[0] != '/':
		document, err := parseTOML(text)
		if err != nil || document[codexServers] == nil {
			return nil, err
		}
		servers, err := json.Marshal(document[codexServers])
		return wire.Object{{Name: codexServers, Value: servers}}, err
	}
	document, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	document.Standardize()
	return wire.ParseObject(bytes.TrimSpace(document.Pack()))
}

func parseJSON(text []byte) (hujson.Value, error) {
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n') // A comment on the last line needs its ending.
	}
	document, err := hujson.Parse(text)
	if err != nil {
		return document, fmt.Errorf("not valid JSON: %s", bytes.TrimPrefix([]byte(err.Error()), []byte("hujson: ")))
	}
	if document.Value.Kind() != '{' {
		return document, errors.New("not a JSON object")
	}
	return document, nil
}

// tomlTable is a table of a file whose other settings are not ours to know.
type tomlTable = map[string]any

func parseTOML(text []byte) (tomlTable, error) {
	document := tomlTable{}
	err := toml.Unmarshal(text, &document)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		return nil, fmt.Errorf("not valid TOML: line %d, column %d: %w", line, column, err)
	}
	return document, err
}

// lastOfEach drops a member whose name comes again, as the clients do.
func lastOfEach(object wire.Object) (kept wire.Object) {
	for i, member := range object {
		if !slices.ContainsFunc(object[i+1:], func(later wire.Member) bool { return later.Name == member.Name }) {
			kept = append(kept, member)
		}
	}
	return kept
}

// workspaceOf returns the project that a file configures, or "" for a file that is the user's own.
func workspaceOf(path string) string {
	dir := filepath.Dir(path)
	if filepath.Base(path) == ".mcp.json" {
		return dir
	}
	home, _ := os.UserHomeDir()
	if slices.Contains([]string{".vscode", ".cursor", ".codex"}, filepath.Base(dir)) && filepath.Dir(dir) != filepath.Clean(home) {
		return filepath.Dir(dir)
	}
	return ""
}

// codexServers is the table of servers in Codex's file.
const codexServers = "mcp_servers"

// source is a set of servers in a file, with what their settings are relative to.
type source struct {
	Options
	path    string
	servers wire.Value
	// literal is set for Codex, which has fields for variables and expands none in text.
	literal bool
	// pasted is set if this machine's variables and files are not the text's to read.
	pasted bool
	// project and disabled are set for a project in Claude Code's own file.
	project  string
	disabled []wire.Value
}

// sections returns every place where one of the clients keeps servers.
func (s source) sections(root wire.Object) []source {
	at := func(servers wire.Value) source {
		section := s
		section.servers = servers
		return section
	}
	codex := at(root.Get(codexServers))
	codex.literal = true
	sections := []source{codex, at(root.Get("mcpServers")), at(root.Object("mcp").Get("servers")), at(root.Get("mcp.servers"))}
	if servers := root.Get("servers"); servers.Kind() != '[' {
		sections = append(sections, at(servers))
	}
	for _, project := range root.Object("projects") {
		settings := wire.AsObject(project.Value)
		section := at(settings.Get("mcpServers"))
		section.Workspace, section.project, section.disabled = project.Name, filepath.Base(project.Name), settings.Array("disabledMcpServers")
		sections = append(sections, section)
	}
	return sections
}

// collection gives entries distinct names, the same ones on every run.
type collection struct {
	entries []Entry
	// written holds each entry's name in the file.
	written []string
}

// add merges an entry that repeats an earlier one, and renames one that only shares its name.
func (c *collection) add(entry Entry, project string) {
	name := entry.Server.Name
	for i, earlier := range c.entries {
		earlier.Server.Name = name
		if c.written[i] == name && reflect.DeepEqual(earlier, entry) {
			return
		}
	}
	taken := func(other Entry) bool { return other.Server.Name == entry.Server.Name }
	base := name
	if project != "" && slices.ContainsFunc(c.entries, taken) {
		base += "-" + project
		entry.Server.Name = base
	}
	for n := 2; slices.ContainsFunc(c.entries, taken); n++ {
		entry.Server.Name = base + "-" + strconv.Itoa(n)
	}
	c.entries, c.written = append(c.entries, entry), append(c.written, name)
}
