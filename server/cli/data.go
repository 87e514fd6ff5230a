package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// dataDir is the absolute path of the data directory.
type dataDir string

// storeFlags are for the commands that open the database themselves.
type storeFlags struct {
	Database string `env:"TOOLYARD_DATABASE" placeholder:"URL" help:"A postgres:// URL, or the SQLite file if it is not toolyard.db in the data directory."`
}

func (f storeFlags) location(data dataDir) store.Config {
	return store.Config{Dir: string(data), Database: f.Database, SecretKey: os.Getenv(secretKeyVariable)}
}

func (f storeFlags) open(ctx context.Context, data dataDir) (*store.Store, error) {
	return store.Open(ctx, f.location(data))
}

func defaultDataDir() string {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "toolyard")
	}
	return homeDataDir()
}

func homeDataDir() string {
	if runtime.GOOS == "darwin" {
		return "~/Library/Application Support/toolyard"
	}
	return "~/.local/share/toolyard"
}

// profile is cli.json, through which commands reach the server that runs on the same data directory.
type profile struct {
	// URL is where this machine reaches the server. The keys are sent nowhere else.
	URL string `json:"url"`
	// PublicURL is where other machines do, if that was set.
	PublicURL string `json:"publicUrl,omitempty"`
	ManageKey string `json:"manageKey"`
	MCPKey    string `json:"mcpKey"`
}

func (d dataDir) profilePath() string { return filepath.Join(string(d), "cli.json") }

func (d dataDir) readProfile() (profile, error) { return readPrivate[profile](d.profilePath()) }

func (d dataDir) writeProfile(p profile) error { return writePrivate(d.profilePath(), p) }

// hostDir is the folder of this machine as a host, whether serve --host or host runs it.
func (d dataDir) hostDir() string { return filepath.Join(string(d), "host") }

// enrollment is all that a host keeps of its gateway.
type enrollment struct {
	// URL is the only one that the credential is sent to.
	URL        string `json:"url"`
	Credential string `json:"credential"`
}

func (d dataDir) enrollmentPath() string { return filepath.Join(d.hostDir(), "gateway.json") }

func (d dataDir) readEnrollment() (enrollment, error) {
	e, err := readPrivate[enrollment](d.enrollmentPath())
	if err == nil && (e.URL == "" || e.Credential == "") {
		err = fmt.Errorf("%s needs a url and a credential; remove it to enroll anew", d.enrollmentPath())
	}
	return e, err
}

func (d dataDir) writeEnrollment(e enrollment) error { return writePrivate(d.enrollmentPath(), e) }

func readPrivate[File profile | enrollment | serviceSettings](path string) (content File, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return content, err
	}
	if err := json.Unmarshal(text, &content); err != nil {
		return *new(File), fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

func writePrivate[File profile | enrollment | serviceSettings](path string, content File) error {
	text, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	// The new file gets the mode of the one that it replaces.
	if err := os.Chmod(path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil // The disk may be full.
	}
	return renameio.WriteFile(path, text, 0o600)
}

// saveProfile writes cli.json. It keeps the keys that still work, since clients were set up with them.
func (d dataDir) saveProfile(ctx context.Context, db *store.Store, reach profile) error {
	operator, err := db.EnsureOperator(ctx)
	if err != nil {
		return err
	}
	old, _ := d.readProfile() // Without a readable one, the keys are new.
	keep := func(value, scope string) (string, error) {
		key, err := db.Key(ctx, store.HashOf(value))
		var holder store.User
		if err == nil {
			holder, _, err = db.User(ctx, key.UserID)
		}
		// The mcp key stays its user's, whose clients have it.
		if err == nil && slices.Equal(key.Scopes, []string{scope}) && (holder.Operator || scope == tools.ScopeMCP) {
			return value, nil
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
		_, value, err = db.CreateKey(ctx, operator, "cli.json", []string{scope})
		return value, err
	}
	if reach.ManageKey, err = keep(old.ManageKey, tools.ScopeManage); err != nil {
		return err
	}
	if reach.MCPKey, err = keep(old.MCPKey, tools.ScopeMCP); err != nil {
		return err
	}
	return d.writeProfile(reach)
}
