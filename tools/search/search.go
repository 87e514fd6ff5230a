// Package search ranks tools against a query in everyday words, with no model and no network.
//
// The ranking is BM25F over names, titles, descriptions and arguments. Each word of a query may match by its
// stem, a synonym or a near spelling. An index holds nothing that depends on another, so one source can change
// without the rest being indexed again, and scores are the same however documents are spread over indexes.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
)

// Document is what the ranking knows of one tool.
type Document struct {
	// Source is the slug, and Name the tool's name without it.
	Source, Name, Title, Description string
	// Schema is the JSON inputSchema.
	Schema []byte
}

// Hit is a document that matches.
type Hit struct {
	// Index is a place among the indexes given to Find, and Document among the documents given to NewIndex.
	Index, Document int
	// Score is positive, and comparable only with others of the same search.
	Score float64
}

const (
	// coverBonus is the gain when the query accounts for a whole name or title. It puts list_issues before
	// list_issue_comments.
	coverBonus = 0.6
	// breadthBonus is the gain when a document matches every word. It outweighs one word matched often.
	breadthBonus = 0.5
	// sourceBonus is the gain when the query names the source.
	sourceBonus = 0.3
	// exactBonus is more than words can score.
	exactBonus = 1e4
)

// Find returns at most limit hits, best first, with ties in the order given. A query that is a tool's name or
// source__name puts that tool first. Only the beginning of a very long query is read.
func Find(indexes []*Index, query string, limit int) []Hit {
	if query = strings.TrimSpace(query); query == "" || limit <= 0 {
		return nil
	}
	clauses, names := plan(indexes, query), exactTerms(query)
	asked := float32(0)
	for _, c := range clauses {
		if !c.minor {
			asked++
		}
	}
	board := boards.Get().(*scoreboard)
	defer boards.Put(board)
	best := podium{limit: limit}
	for i, index := range indexes {
		board.reset(index.size)
		for n, c := range clauses {
			board.score(index, c, uint8(n+1))
		}
		for _, name := range names {
			for _, p := range index.lookUp(name) {
				board.cells[p.document].exact++
			}
		}
		for document := range board.cells {
			if score := board.cells[document].total(asked); score > best.floor {
				best.add(Hit{Index: i, Document: document, Score: score})
			}
		}
	}
	best.trim()
	return best.hits
}

// exactTerms are those of a tool that the query names. A closer match holds more of them.
func exactTerms(query string) []term {
	if len(query) > maxQuery {
		return nil
	}
	qualified := qualifiedKind.of(query)
	return []term{foldedKind.of(strings.ToLower(strings.Trim(query, "`'\""))), nameKind.of(query), qualified, qualified}
}

// A cell is one document's running score.
type cell struct {
	score float32
	// best is what the clause numbered clause has given so far.
	best float32
	// name and title are the shares of each that the query accounts for, as in a posting.
	name, title float32
	clause      uint8
	// matched counts clauses other than minor ones, and exact counts exactTerms.
	matched, exact uint8
	isSource       bool
}

func (c *cell) total(asked float32) float64 {
	if c.score == 0 && c.exact == 0 {
		return 0
	}
	cover := min(1, max(c.name, c.title)/math.MaxUint8)
	score := c.score / math.MaxUint16 * (1 + coverBonus*cover*cover)
	breadth := float32(c.matched) / max(asked, 1)
	score *= 1 + breadthBonus*breadth*breadth
	if c.isSource {
		score *= 1 + sourceBonus
	}
	return float64(score) + exactBonus*float64(c.exact)
}

// A scoreboard has a cell for each document of one index.
type scoreboard struct{ cells []cell }

var boards = sync.Pool{New: func() any { return new(scoreboard) }}

func (s *scoreboard) reset(size int) {
	s.cells = slices.Grow(s.cells[:0], size)[:size]
	clear(s.cells)
}

func (s *scoreboard) score(index *Index, c clause, number uint8) {
	for _, o := range c.options {
		for _, p := range index.lookUp(o.term) {
			cell := &s.cells[p.document]
			if c.minor && cell.score == 0 {
				continue
			}
			if o.isSource {
				cell.isSource = true
			}
			if cell.clause != number {
				cell.clause, cell.best = number, 0
				if !c.minor {
					cell.matched++
				}
			}
			if score := o.weight * float32(p.strength); score > cell.best {
				cell.score += score - cell.best
				cell.best = score
				cell.name += o.cover * float32(p.name)
				cell.title += o.cover * float32(p.title)
			}
		}
	}
}

// A podium keeps the best hits without sorting all of them.
type podium struct {
	limit int
	hits  []Hit
	// floor is the score that a later hit must beat.
	floor float64
}

func (p *podium) add(hit Hit) {
	if p.hits = append(p.hits, hit); len(p.hits)/2 > p.limit {
		p.trim()
		p.floor = p.hits[p.limit-1].Score
	}
}

func (p *podium) trim() {
	slices.SortFunc(p.hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Document, b.Document))
	})
	p.hits = p.hits[:min(len(p.hits), p.limit)]
}
