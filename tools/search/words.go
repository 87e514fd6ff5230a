package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWord is in bytes. Anything longer is a hash or encoded data.
const maxWord = 64

// A word is one piece of text or of an identifier, in lower case and without accents.
type word struct {
	text string
	// glued says that nothing parts it from the word before, like the hub of GitHub.
	glued bool
}

type class uint8

const (
	other class = iota
	lower       // Also letters that have no case.
	upper
	digit
	unspaced // Of a script that puts no spaces between words.
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z':
		return lower
	case 'A' <= r && r <= 'Z':
		return upper
	case '0' <= r && r <= '9':
		return digit
	case r < utf8.RuneSelf:
		return other
	case unicode.IsDigit(r):
		return digit
	case unicode.IsUpper(r):
		return upper
	case !unicode.IsLetter(r) && !unicode.IsMark(r), unicode.Is(unicode.Variation_Selector, r):
		return other
	case r == 'ー', unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return lower
}

// words splits text and identifiers: listHTTPRoutes2 gives list, http, routes and 2.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for rest, glued := unaccented(text), false; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			first := classOf(r)
			if first == other {
				rest, glued = rest[size:], false
				continue
			}
			piece := rest[:wordEnd(rest, first)]
			if first == unspaced {
				if !characterPairs(piece, yield) {
					return
				}
			} else if len(piece) <= maxWord && !yield(word{strings.ToLower(piece), glued}) {
				return
			}
			rest, glued = rest[len(piece):], first != unspaced
		}
	}
}

// wordEnd returns the length of the word that text begins with.
func wordEnd(text string, first class) int {
	previous, previousAt := first, 0
	for at, r := range text {
		switch current := classOf(r); {
		case current == previous:
		case previous != upper || current != lower:
			return at
		case previousAt > 0 && !isAcronymEnding(text[at:]):
			return previousAt // The last capital of HTTPRoute begins the next word.
		default:
			previous = lower
		}
		previousAt = at
	}
	return len(text)
}

// isAcronymEnding reports whether text begins with the lone s of URLs or v of IPv6.
func isAcronymEnding(text string) bool {
	if text[0] != 's' && text[0] != 'v' {
		return false
	}
	next, _ := utf8.DecodeRuneInString(text[1:])
	return classOf(next) != lower
}

// characterPairs stands in for a dictionary. A Han character means something alone, so it is a word too.
func characterPairs(run string, yield func(word) bool) bool {
	previousAt := 0
	for at, r := range run {
		end := at + utf8.RuneLen(r)
		if at > 0 && !yield(word{text: run[previousAt:end]}) {
			return false
		}
		if (unicode.Is(unicode.Han, r) || end-at == len(run)) && !yield(word{text: run[at:end]}) {
			return false
		}
		previousAt = at
	}
	return true
}

// unaccented also turns ligatures and full-width letters into plain ones.
func unaccented(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	var previous rune
	return norm.NFC.String(strings.Map(func(r rune) rune {
		// The Cyrillic й is a letter of its own, which the stemmer needs.
		if 0x300 <= r && r <= 0x36f && unicode.ToLower(previous) != 'и' {
			return -1
		}
		previous = r
		return r
	}, norm.NFKD.String(text)))
}

// clip may cut a character in two, whose remains then count as a space.
func clip(text string, size int) string { return text[:min(len(text), size)] }

// lead splits a description after its first sentence or line, which usually says what the tool does.
func lead(description string) (first, rest string) {
	const shortest, longest = 12, 240
	for i := shortest; i < len(description); i++ {
		c := description[i]
		if c == '\n' || c == ' ' && (i >= longest || description[i-1] == '.') {
			return description[:i], description[i:]
		}
	}
	return description, ""
}

// withoutLinks drops URLs, whose paths would pass for a description's words.
func withoutLinks(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(text, "://")
		if !found {
			return kept.String() + text
		}
		kept.WriteString(strings.TrimSuffix(strings.TrimSuffix(before, "https"), "http"))
		end := strings.IndexFunc(after, func(r rune) bool { return r <= ' ' || r == ')' || r == '"' || r >= utf8.RuneSelf })
		if end < 0 {
			return kept.String()
		}
		text = after[end:]
	}
}
