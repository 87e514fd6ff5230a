// Package schema turns the schemas of any OpenAPI version into JSON Schema 2020-12 that every client accepts.
//
// The result has no references, no allOf to speak of and a bounded size. Whatever cannot be carried over is
// loosened, never tightened, so a converted schema refuses nothing that the API would take.
package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Options choose how a schema is converted.
type Options struct {
	// Budget is the size in bytes to aim for. Limit, if it is more, may be used to keep the top level's names.
	Budget, Limit int
	// Files makes binary strings base64, for a body that is not JSON.
	Files bool
	// SafeKeys renames the properties whose names some clients refuse.
	SafeKeys bool
	// Response keeps read-only properties, which an input leaves out.
	Response bool
}

// Result is a converted schema. It may be shared, and must not be changed.
type Result struct {
	JSON wire.Value
	// Notes say what was loosened or could not be read.
	Notes []string
	// Names is nil unless something was renamed.
	Names *Names
}

// Converter converts the schemas of one document. It is not safe for concurrent use.
type Converter struct {
	resolve  func(reference *tree.Node) (*tree.Node, error)
	results  map[conversion]Result
	patterns map[string]string
	spare    []byte
}

type conversion struct {
	node *tree.Node
	Options
}

// NewConverter takes the function that follows one step of a node that has a $ref.
func NewConverter(resolve func(reference *tree.Node) (*tree.Node, error)) *Converter {
	return &Converter{resolve: resolve, results: map[conversion]Result{}, patterns: map[string]string{}}
}

// level is a degree of detail.
type level struct {
	// depth is the levels of properties that are spelt out, and described the levels that keep their words.
	depth, described int
	// text and enum bound a description's characters and an enum's values.
	text, enum int
}

// levels are tried in turn until one fits.
var levels = []level{
	{16, 16, 2000, 2000}, {6, 3, 400, 200}, {4, 2, 300, 100}, {3, 2, 200, 50}, {2, 1, 200, 50}, {1, 1, 120, 30}, {1, 0, 120, 0}, {-1, 0, 120, 0},
}

// Convert converts a schema, which may be absent.
func (c *Converter) Convert(node *tree.Node, options Options) Result {
	key := conversion{node, options}
	if node.Len() == 1 && node.Get("$ref") != nil {
		if target, err := c.resolve(node); err == nil {
			key.node = target
		}
	}
	result, known := c.results[key]
	if !known {
		result = c.fit(key.node, options)
		if key.node != node || len(result.JSON) > 200 {
			c.results[key] = result
		}
	}
	return result
}

func (c *Converter) fit(node *tree.Node, options Options) Result {
	for i, detail := range levels {
		w := &writer{Converter: c, Options: options, level: detail, text: c.spare[:0], room: options.Budget}
		if detail.described == 0 {
			w.room = max(options.Budget, options.Limit)
		}
		var names *Names
		if w.schema([]*tree.Node{node}, place{remaining: detail.depth}); w.metUnsafeKey && options.SafeKeys {
			names, w.text = new(Names), w.text[:0]
			w.schema([]*tree.Node{node}, place{remaining: detail.depth, names: names})
		}
		if c.spare = w.text; w.full() && i < len(levels)-1 {
			continue
		}
		if i > 0 {
			w.note("a schema was simplified to fit the size limit")
		}
		return Result{JSON: slices.Clone(w.text), Notes: w.notes, Names: names}
	}
	panic("unreachable: the last level is always taken")
}

// Standalone converts schemas that come as text, each of which may refer only to itself.
// The zero value is ready, and is not safe for concurrent use.
type Standalone struct {
	converter *Converter
	root      *tree.Node
	// results saves converting the schemas that many operations repeat.
	results map[Options]map[string]Result
}

// Convert converts a schema. Empty text allows anything.
func (s *Standalone) Convert(text []byte, options Options) Result {
	if result, known := s.results[options][string(text)]; known {
		return result
	} else if s.converter == nil {
		s.results = map[Options]map[string]Result{}
		s.converter = NewConverter(func(reference *tree.Node) (*tree.Node, error) {
			target := reference.Get("$ref").Text()
			if pointer, local := strings.CutPrefix(target, "#"); local && s.root.Find(pointer, nil) != nil {
				return s.root.Find(pointer, nil), nil
			}
			return nil, fmt.Errorf("the reference %.200q leads outside its schema", target)
		})
	}
	s.root, _ = tree.ParseJSON(text) // It was part of valid JSON, or is empty.
	result := s.converter.fit(s.root, options)
	if s.results[options] == nil {
		s.results[options] = map[string]Result{}
	}
	s.results[options][string(text)] = result
	return result
}
