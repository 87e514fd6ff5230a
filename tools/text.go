package tools

import "strconv"

// Counted spells "1 tool" and "2 tools".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Shorten cuts a text to a number of characters, of which the last is then an ellipsis.
func Shorten(text string, limit int) string {
	if len(text) > limit {
		if runes := []rune(text); len(runes) > limit {
			return string(runes[:limit-1]) + "…"
		}
	}
	return text
}
