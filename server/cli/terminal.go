package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// terminal is a command's standard streams.
type terminal struct {
	in       io.Reader
	out, err io.Writer
}

type jsonFlag struct {
	JSON bool `help:"Print JSON, for scripts."`
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// encodeJSON is json.Marshal with <, > and & left as they are.
func encodeJSON[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	err := printJSON(&text, value)
	return text.Bytes(), err
}

// printable replaces the characters with which a server's text could steer a terminal. Lines and tabs stay.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

// oneLine is printable for text that must not pass for another row or column.
func oneLine(text string) string { return lineBreaks.Replace(printable(text)) }

// say prints one line, which may hold text from a server.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, oneLine(fmt.Sprintf(format, args...)))
}

// summary cuts a text down to what fits in a table's last column.
func summary(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return shorten(strings.TrimSpace(line), 80)
}

func shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// table is rows of cells, which may hold text from a server.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// field adds a labelled value, unless it is empty.
func (t *table) field(label, value string) {
	if value != "" {
		t.add(label+":", value)
	}
}

func (t *table) print(w io.Writer) error {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range *t {
		for _, cell := range row {
			fmt.Fprint(columns, oneLine(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// count spells "1 tool" and "2 tools".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
