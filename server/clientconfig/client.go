package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Client is a program whose configuration can be pointed at the gateway.
type Client string

// The clients, as the command line names them.
const (
	ClaudeDesktop Client = "claude-desktop"
	ClaudeCode    Client = "claude-code"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Codex         Client = "codex"
)

const (
	// entryName is the gateway's name among a client's servers.
	entryName   = "toolyard"
	desktopFile = "claude_desktop_config.json"
)

// NeedsBridge reports whether the client's file can only name commands.
func (c Client) NeedsBridge() bool { return c == ClaudeDesktop }

// SignInStep says how a user starts the client's OAuth sign-in.
func (c Client) SignInStep() string {
	switch c {
	case ClaudeCode:
		return "sign in with /mcp in Claude Code"
	case Codex:
		return "sign in with codex mcp login " + entryName
	default:
		return "sign in when the client asks"
	}
}

// File returns the path of the configuration that applies to all of the user's projects.
func (c Client) File() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	switch c {
	case ClaudeCode:
		return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), nil
	case Cursor:
		return filepath.Join(home, ".cursor", "mcp.json"), nil
	case Codex:
		return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"), nil
	case VSCode:
		settings, err := os.UserConfigDir()
		return filepath.Join(settings, "Code", "User", "mcp.json"), err
	default:
		settings, err := os.UserConfigDir()
		return filepath.Join(settings, "Claude", desktopFile), err
	}
}

// Link is how a client reaches the gateway.
type Link struct {
	URL string
	// Key is empty for a bridge that finds its own, and for a client that signs in by OAuth.
	Key string
	// Command starts the bridge, for a client that needs one.
	Command []string
}

// settings returns the fields of the gateway's entry, and those of an older entry that would contradict them.
// A stale field inside another is written outer.inner; the outer one goes too if that leaves it empty.
func (c Client) settings(link Link) (fields wire.Object, stale []string) {
	if c.NeedsBridge() {
		fields = fields.With("command", wire.String(link.Command[0])).With("args", wire.Marshal(link.Command[1:]))
		if link.Key != "" {
			fields = fields.With("env", wire.Object{{Name: "TOOLYARD_KEY", Value: wire.String(link.Key)}}.Value())
		}
		return fields, []string{"type", "url", "headers"}
	}
	headersField := "headers"
	stale = []string{"command", "args", "env", "cwd", "envFile"}
	if c == Codex {
		headersField, stale = "http_headers", append(stale, "env_vars", "bearer_token", "bearer_token_env_var")
	} else if c != Cursor {
		fields = fields.With("type", wire.String("http"))
	}
	fields = fields.With("url", wire.String(link.URL))
	if link.Key == "" {
		// A client that has a key of its own would never sign in.
		return fields, append(stale, headersField+".Authorization", "env_http_headers.Authorization")
	}
	headers := wire.Object{{Name: "Authorization", Value: wire.String("Bearer " + link.Key)}}
	return fields.With(headersField, headers.Value()), stale
}

// Edit returns the text of the file at path with the gateway's entry in it and all else as it was.
// The text may be empty. It comes back unchanged if the entry is already right.
func (c Client) Edit(path string, text []byte, link Link) (edited []byte, err error) {
	fields, stale := c.settings(link)
	body := bytes.TrimPrefix(text, []byte("\ufeff"))
	switch {
	case c == Codex:
		edited, err = editTOML(body, fields, stale)
	case c == VSCode && filepath.Base(path) == "settings.json":
		edited, err = editJSON(body, []string{"mcp", "servers", entryName}, fields, stale)
	case c == VSCode && filepath.Base(path) != ".mcp.json":
		edited, err = editJSON(body, []string{"servers", entryName}, fields, stale)
	default:
		edited, err = editJSON(body, []string{"mcpServers", entryName}, fields, stale)
	}
	if err != nil {
		return nil, fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return append(bytes.Clone(text[:len(text)-len(body)]), edited...), nil
}

func lineEnding(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// Saved is what Save did.
type Saved struct {
	Changed bool
	// Backup is the path of the old file's copy, if there was a file and it changed.
	Backup string
}

// Save edits the file at path, or the one that it links to, and replaces it in one step.
// If the link has a key, the file ends up readable by its owner alone.
func (c Client) Save(path string, link Link) (saved Saved, err error) {
	if path, err = followLinks(path); err != nil {
		return saved, err
	}
	const private = fs.FileMode(0o600)
	mode := private
	old, err := os.ReadFile(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return saved, err
	}
	if info, err := os.Stat(path); err == nil && link.Key == "" {
		mode = info.Mode().Perm()
	}
	edited, err := c.Edit(path, old, link)
	if err != nil {
		return saved, err
	}
	if exists {
		// This comes first, because the new file gets the mode of the one that it replaces.
		if err := os.Chmod(path, mode); err != nil || bytes.Equal(edited, old) {
			return saved, err
		}
		if saved.Backup, err = backUp(path, old); err != nil {
			return saved, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return saved, err
	}
	saved.Changed = true
	return saved, renameio.WriteFile(path, edited, mode, renameio.WithTempDir(filepath.Dir(path)))
}

// followLinks also follows a link to a file that does not exist yet.
func followLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if target, err := os.Readlink(path); err == nil {
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		return followLinks(absolute(dir, target))
	}
	return path, nil
}

// backUp writes a private copy under a new name, so that no earlier copy is lost.
func backUp(path string, text []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+"."+time.Now().Format("20060102-150405")+"-*.bak")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Sync(), file.Close())
}
