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
	// isSynonym is false for a word that is only on the same subject.
	isSynonym bool
}

func (b *wordBook) has(t term) bool { return len(b.relatives[t]) > 0 }

// readThesaurus reads the format that thesaurus.txt describes.
func readThesaurus(text string) *wordBook {
	b := &wordBook{relatives: map[term][]relative{}, words: map[string]bool{}}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if from, to, ok := strings.Cut(line, ">"); ok {
			b.link(b.terms(from), b.terms(to), true)
		} else if from, to, ok := strings.Cut(line, "~"); ok {
			b.link(b.terms(from), b.terms(to), false)
		} else {
			group := b.terms(line)
			b.link(group, group, true)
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

func (b *wordBook) link(from, to []term, isSynonym bool) {
	for _, key := range from {
		for _, t := range to {
			if t != key && !slices.ContainsFunc(b.relatives[key], func(r relative) bool { return r.term == t }) {
				b.relatives[key] = append(b.relatives[key], relative{t, isSynonym})
			}
		}
	}
}
