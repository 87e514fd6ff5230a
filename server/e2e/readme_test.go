//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// TestReadmeStory runs the README's first commands as written, with no key to paste.
func TestReadmeStory(t *testing.T) {
	// In this home npx finds the pinned package, and may not go online for another.
	home, notes := t.TempDir(), newFolder(t)
	check(t, os.Symlink(nodeModules, filepath.Join(home, "node_modules")))
	check(t, os.WriteFile(filepath.Join(home, ".npmrc"), []byte("offline=true\nupdate-notifier=false\n"), 0o600))
	env := []string{"HOME=" + home, "XDG_DATA_HOME=" + home}
	toolyard := func(args ...string) string {
		t.Helper()
		cmd := rig.Command(bounded(t), built("toolyard"), args...)
		cmd.Dir, cmd.Env = home, append(cmd.Env, env...)
		output, err := rig.Output(cmd)
		check(t, err)
		return output
	}
	gateway := startGateway(t, filepath.Join(home, "toolyard"), env...)

	toolyard("add", "files", "--", "npx", "-y", "@modelcontextprotocol/server-filesystem", notes.dir)

	c := goHandshake.connect(t, gateway, home)
	if names := c.toolNames(t); !slices.Contains(names, "files__read_text_file") {
		t.Fatalf("the client sees %q", names)
	}
	wantText(t, c.call(t, "files__read_text_file", notes.pathArgument()), notes.text)
	wantText(t, toolyard("tools"), "files__read_text_file")
}
