// Package configfile reads and writes toolyard.yaml, which is the contract's Configuration as YAML, with variables
// in the place of secrets.
package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/openapi"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/validate"
)

// MaxSize is the limit on a file, which may hold documents.
const MaxSize = document.MaxSize

const maxDepth = 500

// File is a configuration that is well formed, with its variables filled in.
type File struct {
	Configuration api.Configuration
	// Secrets holds the variables' values, by the path of the entry that has them.
	Secrets map[string][]string
	// Ended is set if the file has YAML's end marker, and so was not cut off.
	Ended bool

	name  string
	lines map[string]int
}

var (
	schemaOfFile = sync.OnceValues(func() (*openapi3.Schema, error) {
		contract, err := openapi.Load()
		if err != nil {
			return nil, err
		}
		return contract.Components.Schemas["Configuration"].Value, nil
	})
	endMarker = regexp.MustCompile(`[\r\n]\.\.\.(\s+(#[^\r\n]*)?)*$`)
)

// Read checks all of a file. An error names each fault with its line, and holds no variable's value.
func Read(name string, data []byte, getenv func(string) string) (*File, error) {
	schema, err := schemaOfFile()
	if err != nil {
		return nil, err
	}
	text, err := document.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not text: %w", name, err)
	}
	root, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	r := reader{
		File:   &File{name: name, lines: map[string]int{}, Secrets: map[string][]string{}, Ended: endMarker.MatchString(text)},
		getenv: getenv, room: 1<<20 + 10*len(text),
	}
	resolved := r.resolve(root, schema, nil, 0)
	if r.room < 0 {
		return nil, fmt.Errorf("%s nests more than %d levels deep, or its aliases make it too large", name, maxDepth)
	}
	encoded, err := tree.YAMLToJSON(resolved, len(text))
	if err == nil {
		err = validate.JSON(encoded, schema)
	}
	if err == nil {
		err = validate.Decode(encoded, &r.Configuration)
	}
	if invalid, ok := errors.AsType[*tools.Error](err); ok && len(invalid.Fields) > 0 {
		// What is wrong with a field's text explains whatever its schema has against it.
		fields := maps.Clone(invalid.Fields)
		maps.DeleteFunc(fields, func(path string, _ []string) bool {
			return slices.ContainsFunc(r.problems, func(p problem) bool { return p.path == path })
		})
		r.problems = append(r.problems, r.locate(fields)...)
	} else if err != nil && r.problems == nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if r.problems != nil {
		return nil, r.report(r.problems)
	}
	return r.File, nil
}

func parse(name, text string) (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) || err == nil && (len(first.Content) == 0 || first.Content[0].ShortTag() == "!!null") {
		return nil, fmt.Errorf("%s is empty", name)
	} else if err == nil {
		if err = decoder.Decode(&second); err == nil && len(second.Content) > 0 && second.Content[0].ShortTag() != "!!null" {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here, and a file holds one", name, second.Line)
		}
	}
	if broken, ok := errors.AsType[*yaml.LoadError](err); ok && broken.Mark.Line > 0 {
		failure := tools.Errorf(tools.CodeBadRequest, "%s:%d: this is not valid YAML: %s", name, broken.Mark.Line, broken.Message)
		if strings.Contains(broken.ContextMsg, "flow") {
			failure = failure.WithHint(`The [ or { on line %d may not be closed. Within those, ${NAME} needs quotes.`, broken.ContextMark.Line)
		} else if strings.Contains(broken.Message, "cannot start any token") {
			failure = failure.WithHint("Indent with spaces and not tabs, and put text that starts with @, %% or ` in quotes.")
		}
		return nil, failure
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is not valid YAML: %w", name, err)
	}
	if root := first.Content[0]; root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: a configuration is a mapping that starts with version: 1", name, root.Line)
	}
	return first.Content[0], nil
}

// problem reads on from its path.
type problem struct {
	line       int
	path, text string
}

// Explain returns an error that gives the line of each field, for problems by dotted path.
func (f *File) Explain(fields map[string][]string) error { return f.report(f.locate(fields)) }

// locate gives a field that is not in the file the line of the nearest one around it.
func (f *File) locate(fields map[string][]string) (problems []problem) {
	for path, texts := range fields {
		around := path
		for f.lines[around] == 0 && around != "" {
			around = around[:max(strings.LastIndexByte(around, '.'), 0)]
		}
		for _, text := range texts {
			problems = append(problems, problem{max(f.lines[around], 1), path, text})
		}
	}
	return problems
}

func (f *File) report(problems []problem) error {
	const shown = 50
	slices.SortFunc(problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.path, b.path), cmp.Compare(a.text, b.text))
	})
	problems = slices.Compact(problems)
	lines := []string{"nothing was changed"}
	for _, p := range problems[:min(len(problems), shown)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", f.name, p.line, strings.ReplaceAll(fmt.Sprintf("%.200s %s", p.path, p.text), "\n", " ")))
	}
	if len(problems) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return errors.New(strings.Join(lines, "\n"))
}
