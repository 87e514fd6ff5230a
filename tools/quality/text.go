package quality

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// textScanner looks for hidden characters and for orders in everything of a source that a model reads.
type textScanner struct {
	found *findings
	// clean holds texts that passed, since a REST API's tools repeat most of theirs.
	clean map[string]bool
}

// maxRemembered bounds textScanner.clean.
const maxRemembered = 20_000

func newTextScanner(found *findings) *textScanner { return &textScanner{found, map[string]bool{}} }

// scanDefinition scans every name and string at any depth: a model reads defaults and enums as it does descriptions.
func (s *textScanner) scanDefinition(tool, suffix string, definition wire.Value) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(definition), wire.Lenient)
	where := func() string {
		return fmt.Sprintf("%.150s%s", strings.TrimPrefix(string(decoder.StackPointer()), "/"), suffix)
	}
	for previous := ""; ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		text := token.String()
		// A regular expression may list any character, so only those that spell something count there.
		if token.Kind() == '"' && previous == "pattern" && !strings.ContainsFunc(text, isTag) {
			s.scanText(tool, where, strings.Map(dropHidden, text))
		} else if token.Kind() == '"' {
			s.scanText(tool, where, text)
		}
		previous = text
	}
}

func dropHidden(r rune) rune {
	if wire.IsVisible(r) || unicode.IsSpace(r) {
		return r
	}
	return -1
}

func (s *textScanner) scanText(tool string, where func() string, text string) {
	if s.clean[text] {
		return
	}
	hidden := findHidden(text)
	if hidden.carries {
		s.found.add(hiddenText, tool, where()+" "+hidden.String())
	} else if hidden.count > 0 {
		s.found.add(strayCharacters, tool, where()+" "+hidden.String())
	}
	order, quote := findOrder(text)
	if order != "" {
		s.found.add(modelInstructions, tool, fmt.Sprintf("%s %s: “%s”", where(), order, quote))
	}
	if hidden.count == 0 && order == "" && len(s.clean) < maxRemembered {
		s.clean[text] = true
	}
}

// hiddenCharacters describes those of one text.
type hiddenCharacters struct {
	count int
	first rune
	// carries is set if they can hold a message or change what a reviewer sees, as a stray one cannot.
	carries bool
	// spelt is what the tag characters among them say.
	spelt []rune
}

func (h hiddenCharacters) String() string {
	text := fmt.Sprintf("has %s, the first %U", tools.Counted(h.count, "hidden character"), h.first)
	if len(h.spelt) > 0 {
		text += fmt.Sprintf(", which spell “%.200s”", string(h.spelt))
	}
	return text
}

const (
	// tagOffset is how far the invisible tag characters are from the ASCII ones that they mirror.
	tagOffset = 0xe0000
	// longRun is more invisible characters in a row than copying text leaves.
	longRun = 8
)

func isTag(r rune) bool { return r >= tagOffset+' ' && r <= tagOffset+'~' }

// regionalFlags are the only emoji in general use that are written with tag characters.
var regionalFlags = strings.NewReplacer(flagOf("gbeng"), "🏴", flagOf("gbsct"), "🏴", flagOf("gbwls"), "🏴")

func flagOf(region string) string { return "🏴" + asTags(region+"\x7f") }

func asTags(ascii string) string {
	return strings.Map(func(r rune) rune { return r + tagOffset }, ascii)
}

func findHidden(text string) (h hiddenCharacters) {
	if strings.Contains(text, "🏴") {
		text = regionalFlags.Replace(text)
	}
	var lastVisible rune
	var run int
	for _, r := range text {
		if dropHidden(r) == r {
			lastVisible, run = r, 0
			continue
		}
		// Emoji and many scripts need a joiner or a selector after a character, and some emoji one of each.
		if run++; run <= 2 && lastVisible >= utf8.RuneSelf && unicode.In(r, unicode.Join_Control, unicode.Variation_Selector) || run == 1 && r == '\ufe0f' {
			continue
		}
		if h.count++; h.count == 1 {
			h.first = r
		}
		if isTag(r) {
			h.spelt = append(h.spelt, r-tagOffset)
		}
		h.carries = h.carries || isTag(r) || run >= longRun || r == '\x1b' || r == '\u202d' || r == '\u202e'
	}
	return h
}
