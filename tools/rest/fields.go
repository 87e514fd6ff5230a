package rest

import (
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// maxFieldDepth keeps the cost of parsing each level again in proportion to a reply's size.
const maxFieldDepth = 32

// selectFields keeps the parts of a value that dotted paths name. A path passes through arrays, and may
// hold a name that itself has dots. The note names the paths that found nothing, since an empty
// result would look like an empty answer.
func selectFields(value wire.Value, paths []string) (selected wire.Value, note string) {
	s := selector{found: map[string]bool{}}
	wanted := make([]wantedPath, len(paths))
	for i, path := range paths {
		wanted[i] = wantedPath{path, strings.Trim(strings.ReplaceAll(path, "[]", ""), ".")}
	}
	selected = s.keep(value, wanted, 0)
	if missing := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return s.found[path] }); len(missing) > 0 {
		note = "The reply has nothing at these " + operation.FieldsArgument + ": " + strings.Join(missing, ", ")
	}
	return selected, note
}

// wantedPath is a path and what is left of it at some place.
type wantedPath struct{ whole, rest string }

type selector struct{ found map[string]bool }

func (s selector) keep(value wire.Value, wanted []wantedPath, depth int) wire.Value {
	if depth == maxFieldDepth {
		return value
	}
	if elements, err := wire.ParseArray(value); err == nil {
		for i, element := range elements {
			elements[i] = s.keep(element, wanted, depth+1)
		}
		return wire.Array(elements...)
	}
	members := wire.AsObject(value)
	if members == nil {
		return value
	}
	kept := wire.Object{}
	for _, member := range members {
		var below []wantedPath
		var all bool
		for _, path := range wanted {
			if rest, within := strings.CutPrefix(path.rest, member.Name); within && rest == "" {
				all, s.found[path.whole] = true, true
			} else if within && rest[0] == '.' {
				below = append(below, wantedPath{path.whole, rest[1:]})
			}
		}
		if below != nil {
			if part := s.keep(member.Value, below, depth+1); !all {
				member.Value = part
			}
		}
		if all || below != nil {
			kept = append(kept, member)
		}
	}
	return kept.Value()
}
