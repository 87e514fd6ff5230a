package search

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed thesaurus.txt
var thesaurusText string

var thesaurus = sync.OnceValue(func() *wordBook { return readThesaurus(thesaurusText) })

type wordBook struct {
	// relatives holds what else to look for, by the stem or pair in a query.
	relatives map[term][]relative
	// words holds every single word, as written.
	words map[string]bool
}

type relative struct {
	term term
	// sign is the one on the line that links the words, or > if there is none.
	sign byte
}

func (r relative) weight(isLongQuery bool) float32 {
	switch {
	case r.sign == '=':
		return equalWeight
	case r.sign == '~':
		return relatedWeight
	case isLongQuery:
		return straySynonymWeight
	}
	return synonymWeight
}

func (b *wordBook) has(t term) bool { return len(b.relatives[t]) > 0 }

// readThesaurus reads the format that thesaurus.txt describes.
func readThesaurus(text string) *wordBook {
	b := &wordBook{relatives: map[term][]relative{}, words: map[string]bool{}}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		switch at := strings.IndexAny(line, "=>~"); at {
		case -1:
			b.link(b.terms(line), b.terms(line), '>')
		case 0:
			b.link(b.terms(line[1:]), b.terms(line[1:]), line[0])
		default:
			b.link(b.terms(line[:at]), b.terms(line[at+1:]), line[at])
		}
	}
	return b
}

func (b *wordBook) terms(list string) []term {
	var terms []term
	for item := range strings.FieldsSeq(list) {
		if first, second, ok := strings.Cut(item, "_"); ok {
			terms = append(terms, pair(stemTerm(first), stemTerm(second)))
		} else {
			terms, b.words[item] = append(terms, stemTerm(item)), true
		}
	}
	return terms
}

func (b *wordBook) link(from, to []term, sign byte) {
	for _, key := range from {
		for _, t := range to {
			if t != key && !slices.ContainsFunc(b.relatives[key], func(r relative) bool { return r.term == t }) {
				b.relatives[key] = append(b.relatives[key], relative{t, sign})
			}
		}
	}
}
