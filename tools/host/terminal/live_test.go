package terminal

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

// strokes types each text, or presses the key that it names between angle brackets.
func (d driven) strokes(all ...string) {
	d.t.Helper()
	for _, each := range all {
		in := Input{Text: each, NoPaste: true}
		if name, isKey := strings.CutPrefix(each, "<"); isKey {
			in = Input{Keys: []Key{parseKey(strings.TrimSuffix(name, ">"))}}
		}
		if err := d.Type(d.t.Context(), in); err != nil {
			d.t.Fatal(err)
		}
	}
}

// watchFor follows the frames until one has a run.
func (d driven) watchFor(want screen.Run) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	for seen := 0; ctx.Err() == nil; {
		var picture screen.Picture
		if picture, _, seen = d.Watch(ctx, seen, 0); ctx.Err() == nil && slices.Contains(slices.Concat(picture.Rows...), want) {
			return
		}
	}
	d.t.Fatalf("no frame had %+v:\n%s", want, d.Text(40))
}

func TestAPersonAtAPythonPrompt(t *testing.T) {
	d := start(t, Program{Argv: []string{"python3", "-q"}, Env: []string{"NO_COLOR=1"}})
	d.watchFor(screen.Run{Text: ">>> "})
	d.strokes("6*8", "<Backspace>", "7", "<Enter>")
	d.watchFor(screen.Run{Text: "42"})
	d.strokes("<Up>", "<Home>", "1", "<Enter>")
	d.watchFor(screen.Run{Text: "112"})
}

func TestAPersonAtAPager(t *testing.T) {
	if !(Program{Argv: []string{"less"}}).Installed() {
		t.Skip("less is not installed")
	}
	d := script(t, "seq 1000 1200 | less")
	d.watchFor(screen.Run{Text: "1030"})
	d.strokes("<Down>")
	d.watchFor(screen.Run{Text: "1031"})
	d.strokes("/1150", "<Enter>")
	d.watchFor(screen.Run{Text: "1150", Reverse: true})
}

func TestAPersonsPaste(t *testing.T) {
	d := script(t, `stty raw -echo; printf '\033[?2004hready\r\n'; head -c 15 | od -An -c | tr -d ' '; sleep 60`)
	d.watchFor(screen.Run{Text: "ready"})
	if err := d.Type(t.Context(), Input{Text: "a\x1b[201~\x03\nb"}); err != nil {
		t.Fatal(err)
	}
	d.watchFor(screen.Run{Text: `033[200~a\rb033[201~`})

	err := script(t, "cat").Type(t.Context(), Input{Text: strings.Repeat("x", maxLine+1)})
	if !tools.HasCode(err, tools.CodeTooLarge) {
		t.Errorf("a line that would be cut gave %v", err)
	}
}
