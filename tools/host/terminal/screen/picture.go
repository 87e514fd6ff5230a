package screen

import (
	"bytes"
	"unicode/utf8"
)

// Picture is all that it takes to draw a screen.
type Picture struct {
	Rows [][]Run `json:"rows"`
	// Cursor is where typing appears, even while the program hides it.
	Cursor Cursor `json:"cursor"`
	// FullScreen says that the alternate screen is shown, which has no scrollback.
	FullScreen bool `json:"fullScreen,omitzero"`
	// Past is the end of the scrollback, as plain text. The rows that are kept are those from PastFirst up to PastEnd.
	Past      []string `json:"past,omitzero"`
	PastFirst int      `json:"pastFirst"`
	PastEnd   int      `json:"pastEnd"`
}

// Cursor counts columns and rows from zero.
type Cursor struct {
	X      int  `json:"x"`
	Y      int  `json:"y"`
	Hidden bool `json:"hidden,omitzero"`
}

// Run is text with one look.
type Run struct {
	Text string `json:"text"`
	// Columns is set for a single character outside ASCII, whose width in a font cannot be trusted.
	Columns   int  `json:"columns,omitzero"`
	Bold      bool `json:"bold,omitzero"`
	Faint     bool `json:"faint,omitzero"`
	Underline bool `json:"underline,omitzero"`
	Reverse   bool `json:"reverse,omitzero"`
	// Ink and Paper are zero for the default, and otherwise one more than a number among xterm's 256 colours.
	Ink   int `json:"ink,omitzero"`
	Paper int `json:"paper,omitzero"`
}

// Picture returns the screen, with the scrollback from the row of that number on.
func (s *Screen) Picture(pastFrom int) Picture {
	picture := Picture{
		Cursor: Cursor{X: s.column(), Y: s.y, Hidden: !s.modes[modeCursorShown]}, FullScreen: s.shown == &s.alternate,
		PastFirst: s.history.first, PastEnd: s.history.end,
	}
	for _, r := range s.shown.rows {
		picture.Rows = append(picture.Rows, r.runs())
	}
	for number := max(pastFrom, s.history.first); number < s.history.end; number++ {
		picture.Past = append(picture.Past, string(bytes.TrimRight(s.history.at(number).text, " ")))
	}
	return picture
}

func (r *row) runs() (runs []Run) {
	for x := 0; x < r.used; {
		first, end := r.cells[x], x+1
		run := first.look.run()
		if first.isASCII() {
			for end < r.used && r.cells[end].isASCII() && r.cells[end].look == first.look {
				end++
			}
		} else {
			if end < Cols && r.cells[end].char == secondHalf {
				end++
			}
			run.Columns = end - x
		}
		run.Text = string(appendCells(nil, r.cells[x:end]))
		runs, x = append(runs, run), end
	}
	return runs
}

func (c cell) isASCII() bool { return c.char < utf8.RuneSelf && c.marks == "" }

func (l look) run() Run {
	run := Run{Bold: l.effects&bold != 0, Faint: l.effects&faint != 0, Underline: l.effects&underline != 0, Reverse: l.effects&reverse != 0}
	if l.effects&hasInk != 0 {
		run.Ink = int(l.ink) + 1
	}
	if l.effects&hasPaper != 0 {
		run.Paper = int(l.paper) + 1
	}
	return run
}
