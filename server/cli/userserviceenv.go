package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
)

const (
	dataVariable      = "TOOLYARD_DATA"
	databaseVariable  = "TOOLYARD_DATABASE"
	secretKeyVariable = "TOOLYARD_SECRET_KEY"
)

// serviceSettings are the variables that the user service runs serve with. Flags are kept as their variables too,
// so that no value shows in a process listing.
type serviceSettings map[string]string

var (
	// gatewayVariables are those that serve and its libraries read.
	gatewayVariables = regexp.MustCompile(`^(TOOLYARD_\w+|OTEL_\w+|PG[A-Z]+|MCP_ACCESS_TOKEN|GOGC|GOMEMLIMIT|GOMAXPROCS)$`)
	// passingVariables belong to one login or to other commands. The service manager sets its own.
	passingVariables = regexp.MustCompile(`^(HOME|USER|LOGNAME|TERM|TMPDIR|TMP|TEMP|SSH_AUTH_SOCK|` +
		`XDG_(RUNTIME_DIR|SESSION_\w+|SEAT\w*|VTNR|CURRENT_DESKTOP)|TOOLYARD_(KEY|SERVER|NEW_\w+))$`)
)

// captureSettings takes the shell's variables and the flags that were given. Defaults are left to the version that runs.
func captureSettings(line *kong.Context, data dataDir) serviceSettings {
	settings := serviceSettings{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if (gatewayVariables.MatchString(name) || transport.Inherits(name)) && !passingVariables.MatchString(name) {
			settings[name] = value
		}
	}
	for _, step := range line.Path {
		if flag := step.Flag; flag != nil && len(flag.Envs) > 0 {
			settings[flag.Envs[0]] = flagText(flag.Target)
		}
	}
	settings[dataVariable] = string(data)
	return settings
}

func flagText(value reflect.Value) string {
	if value.Kind() != reflect.Slice {
		return fmt.Sprint(value)
	}
	items := make([]string, value.Len())
	for i := range items {
		items[i] = flagText(value.Index(i))
	}
	return kong.JoinEscaped(items, ',')
}

// check refuses settings with which the service would open another database than was meant, or lose its key.
func (s serviceSettings) check(previous serviceSettings, path string) error {
	for _, name := range []string{databaseVariable, secretKeyVariable} {
		if previous[name] != "" && s[name] == "" {
			return tools.Errorf(tools.CodeBadRequest, "the service was installed with %s, which is not set now", name).
				WithHint("Set it again; its value is in %s. To do without it, move that file away.", path)
		}
	}
	file := strings.TrimPrefix(strings.TrimPrefix(s[databaseVariable], "sqlite://"), "sqlite:")
	if file != "" && !strings.Contains(file, "://") && !filepath.IsAbs(file) {
		return errors.New("a service starts in another directory, so --database needs an absolute path")
	}
	return nil
}

func (s serviceSettings) dropped(previous serviceSettings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(previous)), func(name string) bool {
		_, kept := s[name]
		return kept
	})
}

// serviceSettingsPath does not depend on --data or XDG_DATA_HOME: a user has one service, which any shell must find.
func serviceSettingsPath() (string, error) {
	return absolutePath(filepath.Join(homeDataDir(), "service.json"))
}

// readServiceSettings returns no settings if the service has never been installed.
func readServiceSettings() (path string, settings serviceSettings, err error) {
	if path, err = serviceSettingsPath(); err != nil {
		return "", nil, err
	}
	if settings, err = readPrivate[serviceSettings](path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return path, settings, err
}

func (s serviceSettings) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writePrivate(path, s)
}
