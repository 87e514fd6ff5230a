// Package manual reads the code in README.md and docs/, for the tests that keep it true.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// Page is a Markdown file.
type Page struct {
	// Name is its path from the root of the repository.
	Name   string
	Blocks []Block
	// Spans are the pieces of code in its prose and tables.
	Spans []string
}

// Block is fenced code.
type Block struct {
	Language, Text string
	// Place is the page and line at which it opens.
	Place string
}

var (
	fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	span   = regexp.MustCompile("`([^`]+)`")
)

// Read returns every page of the repository at root.
func Read(t *testing.T, root string) (pages []Page) {
	t.Helper()
	files, names := os.DirFS(root), []string{"README.md"}
	err := fs.WalkDir(files, "docs", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, parse(name, string(text)))
	}
	return pages
}

func parse(name, text string) Page {
	page := Page{Name: name}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		place := fmt.Sprintf("%s:%d", name, strings.Count(text[:at[0]], "\n")+1)
		page.Blocks = append(page.Blocks, Block{Language: text[at[2]:at[3]], Text: text[at[4]:at[5]], Place: place})
	}
	for _, match := range span.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		page.Spans = append(page.Spans, strings.ReplaceAll(match[1], "\n", " "))
	}
	return page
}

// Statements returns the text of each statement of a shell block, and nothing for another language.
func (b Block) Statements(t *testing.T) (statements []string) {
	t.Helper()
	if !slices.Contains([]string{"sh", "bash", "shell"}, b.Language) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(b.Text), b.Place)
	if err != nil {
		t.Fatal(err)
	}
	for _, statement := range file.Stmts {
		var text strings.Builder
		if err := syntax.NewPrinter().Print(&text, statement); err != nil {
			t.Fatal(err)
		}
		statements = append(statements, text.String())
	}
	return statements
}

// Calls returns the commands with a program in a script, also those in pipelines and substitutions.
func Calls(script string) (calls []*syntax.CallExpr, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, call)
		}
	}
	return calls, nil
}
