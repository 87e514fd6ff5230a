//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// folder is a directory with one note, whose text no other folder has.
type folder struct{ dir, note, text string }

func newFolder(t *testing.T) folder {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir()) // The server reports real paths.
	check(t, err)
	f := folder{dir, filepath.Join(dir, "note.txt"), "written in " + dir}
	check(t, os.WriteFile(f.note, []byte(f.text), 0o600))
	return f
}

func (f folder) pathArgument() string { return fmt.Sprintf(`{"path":%q}`, f.note) }

// wantConfined checks that a client reads the one folder and is refused the others.
func wantConfined(t *testing.T, c client, inside folder, outside ...folder) {
	t.Helper()
	wantText(t, c.call(t, "files__read_text_file", inside.pathArgument()), inside.text)
	for _, other := range outside {
		result := c.try(t, "files__read_text_file", other.pathArgument(), nil)
		if text := textOf(result.Content...); !result.IsError || !strings.Contains(text, "Access denied") {
			t.Errorf("reading %s gave %q, want a refusal", other.note, text)
		}
	}
}

// server-filesystem replaces its directories with a client's roots, if it is offered any.
func TestFilesStayInsideTheirDirectory(t *testing.T) {
	notes := newFolder(t)
	gateway := startGateway(t, t.TempDir())
	addServer(t, gateway, rig.Stdio("files", fromNPM("mcp-server-filesystem"), notes.dir))

	forEachClient(t, func(t *testing.T, kind clientKind) {
		project := newFolder(t)
		c := kind.connect(t, gateway, project.dir)
		wantConfined(t, c, notes, project)

		path := filepath.Join(notes.dir, kind.name+".txt")
		c.call(t, "files__write_file", fmt.Sprintf(`{"path":%q,"content":"a new note"}`, path))
		written, err := os.ReadFile(path)
		check(t, err)
		wantText(t, string(written), "a new note")

		if c.heard.has("roots/list") {
			t.Error("the client was asked for its roots")
		}
	})
}

func TestFilesFollowEachClientsRoots(t *testing.T) {
	notes := newFolder(t)
	gateway := startGateway(t, t.TempDir())
	files := rig.Stdio("files", fromNPM("mcp-server-filesystem"), notes.dir)
	files.Roots = new(true)
	addServer(t, gateway, files)

	forEachClient(t, func(t *testing.T, kind clientKind) {
		first, second := newFolder(t), newFolder(t)
		inFirst, inSecond := kind.connect(t, gateway, first.dir), kind.connect(t, gateway, second.dir)
		wantConfined(t, inFirst, first, second, notes)
		wantConfined(t, inSecond, second, first, notes)
	})
}
