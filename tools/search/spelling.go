package search

import (
	"slices"
	"strings"
)

const (
	minPart      = 3 // The shortest word to look for inside another.
	minMisspelt  = 4
	maxRunLength = 40
)

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' })
}

// unglue finds the known words in a run-together one such as listopenissues. It prefers few, long words, and
// returns none unless they make up most of the text.
func unglue(text string, known func(string) bool) []string {
	if len(text) < 2*minPart || len(text) > maxRunLength || !isPlain(text) {
		return nil
	}
	// best[i] is the best reading of text[i:]. Its first word is empty if it skips a letter.
	var best [maxRunLength + 1]struct{ worth, letters, size int }
	for i := len(text) - 1; i >= 0; i-- {
		best[i] = best[i+1]
		best[i].size = 0
		for size := minPart; i+size <= len(text) && size < len(text); size++ {
			rest := best[i+size]
			if worth := rest.worth + 2*size - 1; worth > best[i].worth && known(text[i:i+size]) {
				best[i].worth, best[i].letters, best[i].size = worth, rest.letters+size, size
			}
		}
	}
	if 5*best[0].letters < 3*len(text) {
		return nil
	}
	var parts []string
	for i := 0; i < len(text); i += max(1, best[i].size) {
		if best[i].size > 0 {
			parts = append(parts, text[i:i+best[i].size])
		}
	}
	return parts
}

// guesses returns, in order, indexed words that begin with text or are one slip away from it.
// The first letter must be right.
func guesses(indexes []*Index, text string) []string {
	const most = 6
	if len(text) < minMisspelt || !isPlain(text) {
		return nil
	}
	var slips, longer []string
	for _, index := range indexes {
		from, _ := slices.BinarySearch(index.vocabulary, text[:1])
		for _, w := range index.vocabulary[from:] {
			if w[0] != text[0] {
				break
			}
			if isOneSlipApart(text, w) {
				slips = append(slips, w)
			} else if strings.HasPrefix(w, text) {
				longer = append(longer, w)
			}
		}
	}
	slices.Sort(slips)
	slices.Sort(longer)
	found := append(slices.Compact(slips), slices.Compact(longer)...)
	return found[:min(len(found), most)]
}

// isOneSlipApart reports whether a letter was added, dropped, changed, or swapped with its neighbour.
func isOneSlipApart(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(b)-len(a) > 1 {
		return false
	}
	for a != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case len(a) < len(b):
		return a == b[1:]
	case a == "":
		return false
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}
