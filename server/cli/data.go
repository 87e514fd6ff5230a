package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/store"
)

// dataDir is the absolute path of the data directory.
type dataDir string

// storeFlags are for the commands that open the database themselves.
type storeFlags struct {
	Database string `env:"TOOLYARD_DATABASE" placeholder:"URL" help:"The SQLite file, if it is not toolyard.db in the data directory."`
}

func (f storeFlags) open(ctx context.Context, data dataDir) (*store.Store, error) {
	return store.Open(ctx, store.Config{Dir: string(data), Database: f.Database, SecretKey: os.Getenv("TOOLYARD_SECRET_KEY")})
}

func defaultDataDir() string {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "toolyard")
	}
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

func (d dataDir) readProfile() (p profile, err error) {
	text, err := os.ReadFile(d.profilePath())
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return profile{}, fmt.Errorf("%s: %w", d.profilePath(), err)
	}
	return p, nil
}

func (d dataDir) writeProfile(p profile) error {
	text, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	// The new file gets the mode of the one that it replaces.
	if err := os.Chmod(d.profilePath(), 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return renameio.WriteFile(d.profilePath(), append(text, '\n'), 0o600)
}
