// Package search ranks tools against a query in everyday words, with no model and no network.
package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Document is what the ranking knows of one tool.
type Document struct {
	Source, Name, Title, Description string // Source is the slug.
	Schema                           []byte // The JSON inputSchema.
}

// Index is immutable and safe for concurrent use.
type Index struct{ texts []string }

// Hit names a document by its index's place in the call to Find and its own in the call to NewIndex.
type Hit struct {
	Index, Document int
	Score           float64
}

// NewIndex indexes the documents.
func NewIndex(documents []Document) *Index {
	index := &Index{}
	for _, d := range documents {
		index.texts = append(index.texts, strings.ToLower(d.Source+" "+d.Name+" "+d.Title+" "+d.Description))
	}
	return index
}

// Find returns at most limit hits, best first.
func Find(indexes []*Index, query string, limit int) []Hit {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) })
	var hits []Hit
	for i, index := range indexes {
		for d, text := range index.texts {
			hit := Hit{Index: i, Document: d}
			for _, word := range words {
				if strings.Contains(text, word) {
					hit.Score++
				}
			}
			if hit.Score > 0 {
				hits = append(hits, hit)
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:max(0, min(limit, len(hits)))]
}
