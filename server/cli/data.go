package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/store"
)

// dataFlag names the data directory.
type dataFlag struct {
	Data string `env:"TOOLYARD_DATA" default:"${data}" type:"path" placeholder:"DIR" help:"The data directory (default ${default})."`
}

// storeFlags are for the commands that open the database themselves.
type storeFlags struct {
	dataFlag
	Database string `env:"TOOLYARD_DATABASE" placeholder:"URL" help:"The SQLite file, if it is not toolyard.db in the data directory."`
}

func (f storeFlags) open(ctx context.Context) (*store.Store, error) {
	return store.Open(ctx, store.Config{Dir: f.Data, Database: f.Database, SecretKey: os.Getenv("TOOLYARD_SECRET_KEY")})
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

func (f dataFlag) profilePath() string { return filepath.Join(f.Data, "cli.json") }

func (f dataFlag) readProfile() (p profile, err error) {
	text, err := os.ReadFile(f.profilePath())
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return profile{}, fmt.Errorf("%s: %w", f.profilePath(), err)
	}
	return p, nil
}

func (f dataFlag) writeProfile(p profile) error {
	text, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.profilePath(), append(text, '\n'), 0o600, renameio.WithStaticPermissions(0o600))
}
