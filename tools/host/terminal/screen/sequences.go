package screen

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

func (s *Screen) control(code byte) {
	switch code {
	case ansi.BS:
		s.x = max(s.column()-1, 0)
	case ansi.HT:
		s.tab(1, 1)
	case ansi.LF, ansi.VT, ansi.FF:
		s.lineFeed()
	case ansi.CR:
		s.x = 0
	case ansi.SO:
		s.charset = 1
	case ansi.SI:
		s.charset = 0
	}
}

// tab moves over n tab stops, to the right for a step of 1 and to the left for -1.
func (s *Screen) tab(n, step int) {
	for n > 0 && s.x+step >= 0 && s.x+step < Cols {
		if s.x += step; s.tabs[s.x] {
			n--
		}
	}
}

func (s *Screen) escape(command ansi.Cmd) {
	if set := command.Intermediate(); set != 0 {
		if set == '(' || set == ')' {
			s.graphics[set-'('] = command.Final() == '0'
		}
		return
	}
	switch command.Final() {
	case '7':
		s.shown.saved = s.cursor
	case '8':
		s.cursor = s.shown.saved
	case 'D':
		s.lineFeed()
	case 'E':
		s.x = 0
		s.lineFeed()
	case 'H':
		s.tabs[s.column()] = true
	case 'M':
		if s.y == s.top {
			s.shown.insert(s.top, s.bottom, 1)
		} else {
			s.y = max(s.y-1, 0)
		}
	case 'c':
		s.reset()
	}
}

// sequence carries out a control sequence.
func (s *Screen) sequence(command ansi.Cmd, params ansi.Params) {
	first, _, _ := params.Param(0, 0)
	second, _, _ := params.Param(1, 0)
	switch kind := [3]byte{command.Prefix(), command.Intermediate(), command.Final()}; kind {
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}:
		params.ForEach(0, func(_, mode int, _ bool) { s.setMode(mode, command.Final() == 'h') })
	case [3]byte{'?', '$', 'p'}:
		s.reportMode(first)
	case [3]byte{'>', 0, 'c'}:
		s.reply("\x1b[>1;10;0c")
	case [3]byte{0, '!', 'p'}:
		s.top, s.bottom, s.inserting, s.graphics = 0, Rows-1, false, [2]bool{}
		s.modes[modeCursorKeys], s.modes[modeOrigin], s.modes[modeWrap], s.modes[modeCursorShown] = false, false, true, true
		s.look = look{}
	case [3]byte{0, 0, 'm'}:
		s.look.apply(params)
	case [3]byte{0, 0, command.Final()}:
		s.move(command.Final(), max(first, 1), max(second, 1))
		s.edit(command.Final(), first)
		s.configure(command.Final(), first, second)
		s.answer(command.Final(), first)
	}
}

func (s *Screen) move(final byte, n, second int) {
	switch final {
	case 'A':
		s.moveRows(-n)
	case 'B', 'e':
		s.moveRows(n)
	case 'C', 'a':
		s.x = min(s.x+n, Cols-1)
	case 'D':
		s.x = max(s.column()-n, 0)
	case 'E':
		s.moveRows(n)
		s.x = 0
	case 'F':
		s.moveRows(-n)
		s.x = 0
	case 'G', '`':
		s.x = min(n, Cols) - 1
	case 'H', 'f':
		s.moveTo(second-1, n-1)
	case 'd':
		s.moveTo(s.x, n-1)
	case 'I':
		s.tab(n, 1)
	case 'Z':
		s.tab(n, -1)
	case 's':
		s.shown.saved = s.cursor
	case 'u':
		s.cursor = s.shown.saved
	}
}

// moveRows stops at a margin that it meets.
func (s *Screen) moveRows(n int) {
	top, bottom := 0, Rows-1
	if s.y >= s.top {
		top = s.top
	}
	if s.y <= s.bottom {
		bottom = s.bottom
	}
	s.x, s.y = s.column(), min(max(s.y+n, top), bottom)
}

func (s *Screen) moveTo(x, y int) {
	s.x, s.y = min(x, Cols-1), min(y, Rows-1)
	if s.modes[modeOrigin] {
		s.y = min(s.top+y, s.bottom)
	}
}

func (s *Screen) edit(final byte, param int) {
	n := max(param, 1)
	scrolls := s.y >= s.top && s.y <= s.bottom
	switch {
	case final == 'J':
		s.eraseScreen(param)
	case final == 'K':
		s.eraseLine(param)
	case final == 'X':
		s.row().erase(s.column(), s.column()+n)
	case final == '@':
		s.row().insert(s.column(), n)
	case final == 'P':
		s.row().remove(s.column(), n)
	case final == 'L' && scrolls:
		s.shown.insert(s.y, s.bottom, n)
		s.x = 0
	case final == 'M' && scrolls:
		s.shown.remove(s.y, s.bottom, n)
		s.x = 0
	case final == 'S':
		s.scrollUp(n)
	case final == 'T':
		s.shown.insert(s.top, s.bottom, n)
	case final == 'b' && s.last != 0:
		for range min(n, Cols*Rows) {
			s.print(s.last)
		}
	}
}

func (s *Screen) eraseLine(part int) {
	switch {
	// Just after the last column was written there is nothing to the right. Coloured grep relies on it.
	case part == 0 && s.x < Cols:
		s.row().erase(s.x, Cols)
	case part == 1:
		s.row().erase(0, s.x+1)
	case part == 2:
		s.row().clear()
	}
}

func (s *Screen) eraseScreen(part int) {
	switch {
	case part == 2, part == 0 && s.x == 0 && s.y == 0:
		s.eraseRows(0, Rows)
	case part == 0:
		s.eraseLine(0)
		s.eraseRows(s.y+1, Rows)
	case part == 1:
		s.eraseLine(1)
		s.eraseRows(0, s.y)
	case part == 3:
		s.history.first = s.history.end
	}
}

func (s *Screen) configure(final byte, first, second int) {
	switch {
	case final == 'r':
		if second < 1 || second > Rows {
			second = Rows
		}
		if first = max(first, 1); first < second {
			s.top, s.bottom = first-1, second-1
			s.moveTo(0, 0)
		}
	case final == 'g' && first == 0:
		s.tabs[s.column()] = false
	case final == 'g' && first == 3:
		clear(s.tabs[:])
	case (final == 'h' || final == 'l') && first == 4:
		s.inserting = final == 'h'
	}
}

func (s *Screen) setMode(mode int, on bool) {
	if _, known := s.modes[mode]; known {
		s.modes[mode] = on
	}
	switch mode {
	case modeOrigin:
		s.moveTo(0, 0)
	case 47, 1047, 1049:
		// All three switch screens, and the last also saves the cursor.
		if on && s.shown == &s.main {
			s.main.saved, s.shown = s.cursor, &s.alternate
			s.eraseRows(0, Rows)
		} else if !on && s.shown == &s.alternate {
			if s.shown = &s.main; mode == 1049 {
				s.cursor = s.main.saved
			}
		}
	}
}

// answer replies to the queries that programs wait for as they start.
func (s *Screen) answer(final byte, param int) {
	switch {
	case final == 'c' && param == 0:
		s.reply("\x1b[?62;22c")
	case final == 'n' && param == 5:
		s.reply("\x1b[0n")
	case final == 'n' && param == 6:
		s.reply(ansi.CursorPositionReport(s.y+1, s.column()+1))
	case final == 't' && param == 18:
		s.reply(fmt.Sprintf("\x1b[8;%d;%dt", Rows, Cols))
	}
}

func (s *Screen) reportMode(mode int) {
	setting := ansi.ModeNotRecognized
	if on, known := s.modes[mode]; on {
		setting = ansi.ModeSet
	} else if known {
		setting = ansi.ModeReset
	}
	s.reply(ansi.ReportMode(ansi.DECMode(mode), setting))
}

func (s *Screen) systemCommand(number int, _ []byte) {
	_, text, _ := strings.Cut(string(s.command), ";")
	s.command = s.command[:0]
	switch {
	case number == 0 || number == 2:
		s.title = strings.ToValidUTF8(text, "")
	case number == 10 && text == "?":
		s.reply("\x1b]10;rgb:ffff/ffff/ffff\x1b\\")
	case number == 11 && text == "?":
		s.reply("\x1b]11;rgb:0000/0000/0000\x1b\\")
	}
}
