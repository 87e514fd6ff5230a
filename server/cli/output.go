package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type jsonFlag struct {
	JSON bool `help:"Print JSON, for scripts."`
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printListing prints a value as JSON, or else its table.
func printListing[T any](w io.Writer, asJSON bool, value T, rows table) error {
	if asJSON {
		return printJSON(w, value)
	}
	return rows.print(w)
}

// printDone prints a value as JSON, or else one line. It reports a failed write, since the line may hold
// what is not shown again.
func printDone[T any](w io.Writer, asJSON bool, value T, format string, args ...any) error {
	if asJSON {
		return printJSON(w, value)
	}
	_, err := fmt.Fprintln(w, oneLine(fmt.Sprintf(format, args...)))
	return err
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

// legibleLine is wire.Legible on one line.
func legibleLine(value wire.Value) string {
	return strings.Join(tools.Map(strings.Split(wire.Legible(value), "\n"), strings.TrimSpace), " ")
}

// say prints one line, which may hold text from a server.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, oneLine(fmt.Sprintf(format, args...)))
}

// summary cuts a text down to what fits in a table's last column.
func summary(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return tools.Shorten(strings.TrimSpace(line), 80)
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

// drop removes the column with a heading.
func (t *table) drop(heading string) {
	column := slices.Index((*t)[0], heading)
	for i, row := range *t {
		(*t)[i] = slices.Delete(row, column, column+1)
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

func localTime(at time.Time) string { return at.Local().Format(time.DateTime) }

func yesOrNo(is bool) string {
	if is {
		return "yes"
	}
	return "no"
}
