package cli

import (
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolyard-mcp/toolyard/server/gatewaytest/manual"
)

// TestManualFitsTheGrammar parses every command in the docs. Those that can be run are, by TestManual in server/e2e.
func TestManualFitsTheGrammar(t *testing.T) {
	// Prose may leave arguments out or put a placeholder for a value, but what it names must exist.
	unknown := regexp.MustCompile(`unknown flag|unexpected argument`)
	parsed := 0
	for _, page := range manual.Read(t, "../..") {
		for _, block := range page.Blocks {
			for _, statement := range block.Statements(t) {
				for _, err := range parseCommands(t, statement) {
					if parsed++; err != nil {
						t.Errorf("%s: %s: %v", block.Place, statement, err)
					}
				}
			}
		}
		for _, span := range page.Spans {
			if strings.HasPrefix(span, "toolyard ") {
				for _, err := range parseCommands(t, span) {
					if err != nil && unknown.MatchString(err.Error()) {
						t.Errorf("%s: %s: %v", page.Name, span, err)
					}
				}
			}
		}
	}
	if parsed < 100 {
		t.Errorf("only %d commands were found", parsed)
	}
}

// parseCommands returns the outcome of each toolyard command in a script.
func parseCommands(t *testing.T, script string) (outcomes []error) {
	t.Helper()
	calls, err := manual.Calls(script)
	if err != nil {
		return []error{err}
	}
	config := &expand.Config{
		Env: expand.FuncEnviron(func(string) string { return "value" }),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "value")
			return err
		},
	}
	for _, call := range calls {
		words, err := expand.Fields(config, call.Args...)
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		if words = withoutPrefix(words); len(words) > 0 && path.Base(words[0]) == "toolyard" {
			outcomes = append(outcomes, parseCommand(t, words[1:], call.Assigns, config))
		}
	}
	return outcomes
}

// withoutPrefix leaves out sudo and env, with their options and variables.
func withoutPrefix(words []string) []string {
	for len(words) > 1 {
		switch word := words[0]; {
		case word == "-u":
			words = words[2:]
		case word == "sudo" || word == "env" || strings.HasPrefix(word, "-") || strings.Contains(word, "="):
			words = words[1:]
		default:
			return words
		}
	}
	return words
}

func parseCommand(t *testing.T, arguments []string, variables []*syntax.Assign, config *expand.Config) error {
	for _, variable := range variables {
		value, err := expand.Literal(config, variable.Value)
		if err != nil {
			return err
		}
		t.Setenv(variable.Name.Value, value)
		defer os.Unsetenv(variable.Name.Value) //nolint:errcheck // Setenv took the name.
	}
	answered := false // By --help or --version.
	parser := newParser(new(commands), kong.Writers(io.Discard, io.Discard), kong.Exit(func(int) { answered = true }))
	if _, err := parser.Parse(helpAsFlag(arguments)); !answered {
		return err
	}
	return nil
}
