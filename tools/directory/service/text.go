package service

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const maxLink = 2000

// IsHidden reports whether a person sees neither a character nor a space in its place.
func IsHidden(r rune) bool { return !wire.IsVisible(r) && !unicode.Is(unicode.Zs, r) }

// Text returns a stranger's text without escape sequences and hidden characters, and at most limit characters
// long. Lines and tabs stay.
func Text(text string, limit int) string {
	if strings.Contains(text, "\x1b") {
		text = ansi.Strip(text)
	}
	return tools.Shorten(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && IsHidden(r) {
			return -1
		}
		return r
	}, text), limit)
}

// Line is Text on one line.
func Line(text string, limit int) string {
	return tools.Shorten(strings.Join(strings.Fields(Text(text, len(text))), " "), limit)
}

// ParseLink returns a stranger's link if it is http or https and shows where it leads, or else nil.
func ParseLink(text string) *url.URL {
	link, err := egress.ParseURL(text)
	if err != nil || link.User != nil || len(text) > maxLink || strings.ContainsFunc(text, func(r rune) bool { return IsHidden(r) || unicode.IsSpace(r) }) {
		return nil
	}
	return link
}

// Link returns a link that ParseLink accepts, or else nothing.
func Link(text string) string {
	if ParseLink(text) == nil {
		return ""
	}
	return text
}

// Labels returns the first few of a stranger's tags or names, each as a Line.
func Labels(labels []string) []string {
	const maxLabels = 20
	clean := []string{}
	for _, label := range labels {
		if label = Line(label, 100); label != "" && len(clean) < maxLabels && !slices.Contains(clean, label) {
			clean = append(clean, label)
		}
	}
	return clean
}
