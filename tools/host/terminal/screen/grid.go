package screen

import "slices"

// cell is one column of a row. The zero value is blank.
type cell struct {
	char  rune
	look  look
	marks string
}

// secondHalf stands in the column that a wide character covers.
const secondHalf rune = -1

type row struct {
	cells [Cols]cell
	// used is where the cells that were never written begin.
	used int
	// wrapped says that the line goes on in the next row.
	wrapped bool
}

// split blanks a wide character that lies across the left edge of column x.
func (r *row) split(x int) {
	if x > 0 && x < Cols && r.cells[x].char == secondHalf {
		r.cells[x-1], r.cells[x] = cell{}, cell{}
	}
}

func (r *row) put(x int, c cell, width int) {
	r.split(x)
	r.split(x + width)
	r.cells[x] = c
	if width == 2 {
		r.cells[x+1] = cell{char: secondHalf}
	}
	r.used = max(r.used, x+width)
}

func (r *row) combine(x int, mark rune) {
	if x > 0 && r.cells[x].char == secondHalf {
		x--
	}
	if x >= 0 && len(r.cells[x].marks) < maxCell {
		r.cells[x].marks += string(mark)
	}
}

func (r *row) erase(from, to int) {
	to = min(to, Cols)
	r.split(from)
	r.split(to)
	clear(r.cells[from:to])
	if to >= r.used {
		r.used = min(r.used, from)
	}
	r.wrapped = r.wrapped && to < Cols
}

func (r *row) clear() {
	clear(r.cells[:r.used])
	r.used, r.wrapped = 0, false
}

func (r *row) insert(x, n int) {
	n = min(n, Cols-x)
	r.split(x)
	r.split(Cols - n)
	copy(r.cells[x+n:], r.cells[x:])
	clear(r.cells[x : x+n])
	r.used = min(r.used+n, Cols)
}

func (r *row) remove(x, n int) {
	n = min(n, Cols-x)
	r.split(x)
	r.split(x + n)
	copy(r.cells[x:], r.cells[x+n:])
	clear(r.cells[Cols-n:])
}

// appendText adds the text of the first columns.
func (r *row) appendText(text []byte, columns int) []byte {
	return appendCells(text, r.cells[:columns])
}

func appendCells(text []byte, cells []cell) []byte {
	for _, c := range cells {
		switch c.char {
		case secondHalf:
		case 0:
			text = append(text, ' ')
		default:
			text = append(append(text, string(c.char)...), c.marks...)
		}
	}
	return text
}

// grid is the main or the alternate screen.
type grid struct {
	rows  []*row
	saved cursor
}

func newGrid() grid {
	rows := make([]*row, Rows)
	for y := range rows {
		rows[y] = new(row)
	}
	return grid{rows: rows}
}

// remove drops n rows at top, and pulls up those as far as bottom.
func (g *grid) remove(top, bottom, n int) {
	region := g.rows[top : bottom+1]
	for range min(n, len(region)) {
		first := region[0]
		first.clear()
		copy(region, region[1:])
		region[len(region)-1] = first
	}
}

// insert adds n blank rows at top, and drops those that pass bottom.
func (g *grid) insert(top, bottom, n int) {
	slices.Reverse(g.rows[top : bottom+1])
	g.remove(top, bottom, n)
	slices.Reverse(g.rows[top : bottom+1])
}

// history is a ring of the rows that have scrolled away. They are numbered from the first that ever did, and
// the main screen's rows continue the count.
type history struct {
	ring       [Scrollback]pastRow
	first, end int
}

type pastRow struct {
	text    []byte
	wrapped bool
}

func (h *history) at(number int) *pastRow { return &h.ring[number%Scrollback] }

func (h *history) push(r *row) {
	slot := h.at(h.end)
	slot.text, slot.wrapped = r.appendText(slot.text[:0], r.used), r.wrapped
	h.end++
	h.first = max(h.first, h.end-Scrollback)
}
