package console

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// numberText groups a number's digits.
func numberText[Number int | int64](n Number) string {
	return message.NewPrinter(language.English).Sprint(n)
}

// counted returns a number with its noun, which takes an s for the plural.
func counted[Number int | int64](n Number, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return numberText(n) + " " + noun
}

// clip shortens a text to a number of characters.
func clip(text string, most int) string {
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return strings.TrimSpace(short) + "…"
	}
	return text
}

func sizeText(bytes int64) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprintf("%.4g MiB", float64(bytes*10>>20)/10)
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return counted(bytes, "byte")
}

func durationText(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func momentText(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func agoText(t, now time.Time) string {
	const day = 24 * time.Hour
	var span string
	switch d := now.Sub(t).Abs(); {
	case d < time.Minute && t.After(now):
		span = "under a minute"
	case d < time.Minute:
		return "just now"
	case d.Round(time.Minute) < time.Hour:
		span = counted(int64(d.Round(time.Minute)/time.Minute), "minute")
	case d < 2*day:
		span = counted(int64(d.Round(time.Hour)/time.Hour), "hour")
	default:
		span = counted(int64(d.Round(day)/day), "day")
	}
	if t.After(now) {
		return "in " + span
	}
	return span + " ago"
}

// stateWords is how a state is shown.
type stateWords struct {
	tone tone
	text string
}

func wordsFor(known map[string]stateWords, state string) stateWords {
	if words, ok := known[state]; ok {
		return words
	}
	return stateWords{toneQuiet, state}
}

// spaced makes words of a name such as createServer or apply_update.
func spaced(name string) string {
	var words strings.Builder
	for i, r := range strings.ReplaceAll(name, "_", " ") {
		if i == 0 {
			r = unicode.ToUpper(r)
		} else if unicode.IsUpper(r) {
			words.WriteByte(' ')
			r = unicode.ToLower(r)
		}
		words.WriteRune(r)
	}
	return words.String()
}
