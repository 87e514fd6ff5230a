//go:build e2e

package e2e

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// TestMacOSBuildTypeChecks reads the sources, since go vet would first compile every dependency again.
// Without cgo it sees all of our code, and a stub of the SQLite driver.
func TestMacOSBuildTypeChecks(t *testing.T) {
	t.Parallel()
	config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")}
	loaded, err := packages.Load(config, rig.Toolyard)
	check(t, err)
	if packages.PrintErrors(loaded) > 0 || len(loaded) != 1 {
		t.Error("the program does not compile for macOS")
	}
}
