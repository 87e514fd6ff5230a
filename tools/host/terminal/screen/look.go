package screen

import (
	"image/color"

	"github.com/charmbracelet/x/ansi"
)

// Effects of a look.
const (
	bold uint8 = 1 << iota
	faint
	underline
	reverse
	hasInk
	hasPaper
)

// look is how a cell is drawn. It fits in the padding of a cell, so it costs no memory. The zero value is plain.
type look struct {
	effects uint8
	// ink and paper are among xterm's 256 colours, and count only with their effects.
	ink, paper uint8
}

var (
	effectsOn  = map[int]uint8{1: bold, 2: faint, 4: underline, 7: reverse}
	effectsOff = map[int]uint8{22: bold | faint, 24: underline, 27: reverse, 39: hasInk, 49: hasPaper}
)

// apply carries out the sequence that selects a graphic rendition.
func (l *look) apply(params ansi.Params) {
	if len(params) == 0 {
		*l = look{}
	}
	for len(params) > 0 {
		code, taken := params[0].Param(0), 1
		for taken < len(params) && params[taken-1].HasMore() {
			taken++
		}
		switch {
		case code == 0:
			*l = look{}
		case code == 4 && taken > 1 && params[1].Param(0) == 0:
			l.effects &^= underline
		case code == 38 || code == 48 || code == 58:
			var chosen color.Color
			if taken = ansi.ReadStyleColor(params, &chosen); taken == 0 {
				return
			} else if chosen != nil {
				l.paint(code/10, uint8(ansi.Convert256(chosen)))
			}
		case code >= 30 && code < 50 && code%10 < 8:
			l.paint(code/10, uint8(code%10))
		case code >= 90 && code < 110 && code%10 < 8:
			l.paint(code/10-6, uint8(code%10+8))
		default:
			l.effects = l.effects&^effectsOff[code] | effectsOn[code]
		}
		params = params[min(taken, len(params)):]
	}
}

// paint sets the colour that the codes with these tens stand for.
func (l *look) paint(tens int, colour uint8) {
	switch tens {
	case 3:
		l.ink, l.effects = colour, l.effects|hasInk
	case 4:
		l.paper, l.effects = colour, l.effects|hasPaper
	}
}
