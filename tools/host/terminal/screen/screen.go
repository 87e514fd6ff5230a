// Package screen turns what a program writes to an xterm into the text that a person would see.
//
// Only the screen has colours and styles. Rows that have scrolled away are plain bytes, so a full terminal costs a few
// hundred kilobytes. It remembers which rows were wrapped. Escape sequences are parsed by x/ansi.
package screen

import (
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
	"github.com/mattn/go-runewidth"
)

// The size of every screen, and how many rows it keeps after they have scrolled away.
const (
	Cols       = 120
	Rows       = 32
	Scrollback = 1000
)

const (
	// maxCommand bounds an operating system command, of which only titles and colour queries matter.
	maxCommand = 512
	// maxCell bounds a character with its combining marks, in bytes.
	maxCell = 32
)

// The private modes that change what is shown or what keys send.
const (
	modeCursorKeys  = 1
	modeOrigin      = 6
	modeWrap        = 7
	modeCursorShown = 25
	modePaste       = 2004
)

// widths ignores the host's locale, as programs assume that ambiguous characters are narrow.
var widths = runewidth.Condition{StrictEmojiNeutral: true}

// lineDrawing is what the characters from ` to ~ show as in the DEC graphics set.
var lineDrawing = []rune("◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

// Screen is not safe for concurrent use.
type Screen struct {
	parser *ansi.Parser
	reply  func(string)
	// partial is the start of a character, and command that of an operating system command.
	partial, command []byte

	main, alternate grid
	shown           *grid
	history         history
	mark            mark
	title           string

	cursor
	// top and bottom are the first and last rows that scroll.
	top, bottom int
	tabs        [Cols]bool
	modes       map[int]bool
	inserting   bool
	last        rune
}

// cursor is all that a program can save and restore.
type cursor struct {
	// x is Cols after the last column has been written, until the next character wraps.
	x, y int
	// graphics says which of the two character sets draws lines, and charset which is in use.
	graphics [2]bool
	charset  int
	look     look
}

// New returns an empty screen. Answers to the program's queries go to reply, which must not block.
func New(reply func(string)) *Screen {
	s := &Screen{parser: ansi.NewParser(), reply: reply, main: newGrid(), alternate: newGrid()}
	s.parser.SetDataSize(maxCommand)
	s.parser.SetHandler(ansi.Handler{
		Print: s.print, Execute: s.control, HandleEsc: s.escape, HandleCsi: s.sequence, HandleOsc: s.systemCommand,
	})
	s.reset()
	return s
}

func (s *Screen) reset() {
	s.shown, s.cursor = &s.main, cursor{}
	s.top, s.bottom, s.inserting = 0, Rows-1, false
	s.modes = map[int]bool{modeCursorKeys: false, modeOrigin: false, modeWrap: true, modeCursorShown: true, modePaste: false}
	for x := range s.tabs {
		s.tabs[x] = x%8 == 0
	}
	s.eraseRows(0, Rows)
}

// Title is what the program last called its window.
func (s *Screen) Title() string { return s.title }

// BracketedPaste reports whether the program wants pasted text marked as such.
func (s *Screen) BracketedPaste() bool { return s.modes[modePaste] }

// ApplicationCursor reports whether the program wants the other encoding of the arrow keys.
func (s *Screen) ApplicationCursor() bool { return s.modes[modeCursorKeys] }

// Prompting reports whether the cursor stands after something on its row, as it does at a prompt.
func (s *Screen) Prompting() bool { return s.x > 0 }

// Feed takes output, which may end anywhere, even within a character.
func (s *Screen) Feed(output []byte) {
	for _, b := range output {
		state := s.parser.State()
		if state == parser.OscStringState && b >= ' ' && len(s.command) < maxCommand {
			s.command = append(s.command, b)
		}
		// The parser sees only ASCII. It would take some bytes of a title's characters for 8-bit controls.
		if b < utf8.RuneSelf {
			if len(s.partial) > 0 {
				s.partial = s.partial[:0]
				s.print(utf8.RuneError)
			}
			s.parser.Advance(b)
		} else if state == parser.GroundState {
			s.decode(b)
		}
	}
}

func (s *Screen) decode(b byte) {
	s.partial = append(s.partial, b)
	for len(s.partial) > 0 && utf8.FullRune(s.partial) {
		r, size := utf8.DecodeRune(s.partial)
		s.partial = s.partial[:copy(s.partial, s.partial[size:])]
		if !unicode.IsControl(r) {
			s.print(r)
		}
	}
}

func (s *Screen) print(r rune) {
	width := 1
	if r >= utf8.RuneSelf {
		width = widths.RuneWidth(r)
	} else if r >= '`' && r <= '~' && s.graphics[s.charset] {
		r = lineDrawing[r-'`']
	}
	if width == 0 || (r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Me)) {
		s.row().combine(s.x-1, r)
		return
	}
	if s.x+width > Cols {
		if s.modes[modeWrap] {
			s.row().wrapped = true
			s.x = 0
			s.lineFeed()
		} else {
			s.x = Cols - width
		}
	}
	if s.inserting {
		s.row().insert(s.x, width)
	}
	s.row().put(s.x, cell{char: r, look: s.look}, width)
	s.x += width
	s.last = r
}

func (s *Screen) row() *row { return s.shown.rows[s.y] }

// column is where the cursor is seen.
func (s *Screen) column() int { return min(s.x, Cols-1) }

func (s *Screen) lineFeed() {
	if s.y == s.bottom {
		s.scrollUp(1)
	} else if s.y < Rows-1 {
		s.y++
	}
}

// scrollUp keeps the rows that leave the top of the main screen, even if rows at the bottom stay still.
func (s *Screen) scrollUp(n int) {
	if s.shown == &s.main && s.top == 0 {
		for _, leaving := range s.main.rows[:min(n, s.bottom+1)] {
			s.history.push(leaving)
		}
	}
	s.shown.remove(s.top, s.bottom, n)
}

func (s *Screen) eraseRows(from, to int) {
	for _, erased := range s.shown.rows[from:to] {
		erased.clear()
	}
	if to-from == Rows {
		s.mark.forget(s.shown == &s.alternate)
	}
}
