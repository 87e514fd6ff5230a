package search

import (
	"math/bits"
	"math/rand/v2"
)

// A span is one term's part of Index.postings. The zero span marks a free slot.
type span struct {
	term       term
	start, end uint32
}

// A spanTable is a hash table with linear probing. Searching many indexes is mostly waiting for memory, and
// a look-up here touches one place where a map touches several.
type spanTable []span

// scatter is random so that no catalog can be written to crowd the table. It affects no result.
var scatter = rand.Uint64() | 1

func newSpanTable(terms int) spanTable { return make(spanTable, 2*terms+1) }

// slot returns a term's span, or the free slot where that belongs.
func (table spanTable) slot(t term) *span {
	at, _ := bits.Mul64(uint64(t)*scatter, uint64(len(table)))
	for table[at].term != t && table[at].end != 0 {
		if at++; at == uint64(len(table)) {
			at = 0
		}
	}
	return &table[at]
}
