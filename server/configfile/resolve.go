package configfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"
)

// reader walks a file beside its schema.
type reader struct {
	*File
	getenv   func(string) string
	problems []problem
	// room is about how many more bytes aliases may make. It is negative once the walk has given up.
	room int
}

// keyPath leads from the top of a file to a value.
type keyPath []string

func (p keyPath) String() string { return strings.Join(p, ".") }

func (p keyPath) to(key string) keyPath { return append(slices.Clip(p), key) }

func (r *reader) fail(node *yaml.Node, path keyPath, format string, args ...any) {
	r.problems = append(r.problems, problem{node.Line, path.String(), fmt.Sprintf(format, args...)})
}

// resolve returns a copy with no aliases, with its variables filled in. The schema is nil for free-form content.
func (r *reader) resolve(node *yaml.Node, schema *openapi3.Schema, path keyPath, depth int) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	resolved := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Style: node.Style, Value: node.Value, Line: node.Line}
	if r.room -= 2 + len(node.Value); depth > maxDepth {
		r.room = -1
	}
	if r.room < 0 {
		return resolved
	}
	if tag := node.ShortTag(); !slices.Contains(plainTags, tag) {
		r.fail(node, path, "has the tag %.40q, which means nothing here; put text that starts with ! in quotes", tag)
	}
	switch {
	case node.Kind == yaml.MappingNode:
		r.resolveMembers(node, resolved, schema, path, depth)
	case node.Kind == yaml.SequenceNode:
		var items *openapi3.Schema
		if schema != nil && schema.Items != nil {
			items = schema.Items.Value
		}
		for i, element := range node.Content {
			if schema != nil {
				r.noteElement(element, path, i)
			}
			resolved.Content = append(resolved.Content, r.resolve(element, items, path.to(strconv.Itoa(i)), depth+1))
		}
	case schema == nil:
	case node.ShortTag() == "!!null":
		r.fail(node, path, `has no value; remove it, or write {}, [] or "" for an empty one`)
	case schema.Type.Includes("string"):
		// A port or a version is text here, exactly as it is written.
		resolved.Tag, resolved.Value = "!!str", r.expand(node, path)
	}
	return resolved
}

var plainTags = []string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge"}

// noteElement also files a composition's node under its id, by which the gateway names it.
func (r *reader) noteElement(element *yaml.Node, path keyPath, i int) {
	r.lines[path.to(strconv.Itoa(i)).String()] = element.Line
	for key := range len(element.Content) / 2 {
		if element.Kind == yaml.MappingNode && element.Content[2*key].Value == "id" && path[len(path)-1] == "nodes" {
			r.lines[path.to(element.Content[2*key+1].Value).String()] = element.Line
		}
	}
}

func (r *reader) resolveMembers(node, resolved *yaml.Node, schema *openapi3.Schema, path keyPath, depth int) {
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		inner := path.to(key.Value)
		if r.room -= len(key.Value); r.room < 0 {
			return
		} else if key.Kind != yaml.ScalarNode {
			r.fail(key, path, "has a key that is not text; put a value that starts with { in quotes")
			continue
		} else if first, repeated := seen[key.Value]; repeated {
			r.fail(pair[0], inner, "is given twice, first on line %d", first)
			continue
		}
		seen[key.Value] = pair[0].Line
		if key.ShortTag() == "!!merge" {
			resolved.Content = append(resolved.Content, key, r.resolveMerged(value, schema, path, depth+1))
			continue
		}
		var member *openapi3.Schema
		if schema != nil {
			r.lines[inner.String()] = pair[0].Line
			if described := cmp.Or(schema.Properties[key.Value], schema.AdditionalProperties.Schema); described != nil {
				member = described.Value
			} else if len(path) == 0 && strings.HasPrefix(key.Value, "x-") {
				continue // A home for anchors.
			} else if len(schema.Properties) > 0 {
				r.fail(key, inner, "is not a known key; there are %s", strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
				continue
			}
		}
		if member != nil && member.Type.Includes("boolean") && member.Type.Includes("object") {
			member = nil // Any value will do.
		}
		resolved.Content = append(resolved.Content, key, r.resolve(value, member, inner, depth+1))
	}
}

// resolveMerged takes the value of a merge key: a mapping, or a list of them.
func (r *reader) resolveMerged(value *yaml.Node, schema *openapi3.Schema, path keyPath, depth int) *yaml.Node {
	sources, merged := []*yaml.Node{value}, &yaml.Node{Kind: yaml.SequenceNode}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if resolved := r.resolve(source, schema, path, depth); resolved.Kind == yaml.MappingNode {
			merged.Content = append(merged.Content, resolved)
		} else {
			r.fail(source, path.to("<<"), "must be a mapping")
		}
	}
	return merged
}
