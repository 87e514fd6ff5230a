package wire

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
)

// Legible returns valid JSON indented for a person who is to judge it. It means the same, and every character
// that could hide or reorder text is written as an escape.
func Legible(value Value) string {
	value = value.Clone()
	// Beyond this depth, indenting would multiply the size.
	if depthOf(value) <= 40 {
		_ = value.Indent(Lenient, jsontext.WithIndent("  "), jsontext.PreserveRawStrings(false))
	} else {
		_ = value.Compact(Lenient)
	}
	lines := strings.Split(string(value), "\n")
	for i, line := range lines {
		lines[i] = Revealed(line)
	}
	return strings.Join(lines, "\n")
}

// IsVisible reports whether a person sees a character for what it is. Of white space, only the plain space counts.
func IsVisible(r rune) bool {
	return unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Revealed writes each character that is not visible as JSON's escape for it.
func Revealed(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if IsVisible(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

func depthOf(value Value) (deepest int) {
	for decoder := jsontext.NewDecoder(bytes.NewReader(value), Lenient); ; deepest = max(deepest, decoder.StackDepth()) {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
	}
}
