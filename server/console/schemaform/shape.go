// Package schemaform turns a JSON Schema into the fields of a form, and what was typed into JSON.
//
// A form keeps no state but its posted values, so it works without script. What fields cannot express is typed
// as JSON. Only types and required fields are checked here; the rest is the tool's to judge.
package schemaform

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Kind is how a value is entered.
type Kind int

// The kinds of field.
const (
	JSON Kind = iota
	Text
	Number
	Integer
	Choice
	Group
	List
)

// A part of a schema that is past one of these limits is entered as JSON.
const (
	maxDepth   = 5
	maxShapes  = 300
	maxOptions = 500
	// maxSteps bounds the references and alternatives that are followed for one field.
	maxSteps = 30
)

// Shape is what a schema says of one value.
type Shape struct {
	Kind Kind
	// Key is its name in the object around it.
	Key, Description string
	Required         bool
	// Default is nil if there is none.
	Default wire.Value
	Options []Option
	// Schema is the value's own, with its references followed.
	Schema wire.Object

	// parts holds a group's members, or a list's one kind of item.
	parts []*Shape
	// within holds the references that led here, since one that comes again would never end.
	within []string
	depth  int
}

// Option is one of a choice's values. Value is JSON.
type Option struct{ Value, Label string }

type compiler struct {
	// objects holds the members of each part of the schema that a reference has passed, by its pointer.
	objects map[string]wire.Object
	steps   int
}

// compile goes breadth first, so that the limit is spent on the outer fields.
func compile(schema wire.Value) *Shape {
	c := &compiler{objects: map[string]wire.Object{"": wire.AsObject(schema)}}
	root := c.shapeOf(schema, &Shape{within: []string{"#"}})
	root.Required, root.Default = true, nil
	for queue, count := []*Shape{root}, 0; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		members := s.Schema.Object("properties")
		if s.Kind == List {
			members = wire.Object{{Value: s.Schema.Get("items")}}
		} else if s.Kind != Group {
			continue
		}
		if s.depth > maxDepth || count+len(members) > maxShapes {
			s.Kind = JSON
			continue
		}
		required := s.Schema.Array("required")
		for _, member := range members {
			part := c.shapeOf(member.Value, s)
			part.Key = member.Name
			part.Required = slices.ContainsFunc(required, func(name wire.Value) bool { return wire.Text(name) == member.Name })
			s.parts = append(s.parts, part)
		}
		slices.SortStableFunc(s.parts, func(a, b *Shape) int { return a.rank() - b.rank() })
		queue, count = append(queue, s.parts...), count+len(members)
	}
	return root
}

func (s *Shape) rank() int {
	if s.Required {
		return 0
	}
	return 1
}

func (c *compiler) shapeOf(schema wire.Value, parent *Shape) *Shape {
	s := &Shape{within: slices.Clone(parent.within), depth: parent.depth + 1}
	c.steps = 0
	flat, ok := c.flatten(wire.AsObject(schema), s, parent.within)
	s.Schema, s.Description = flat, cmp.Or(flat.Text("description"), flat.Text("title"))
	if given := flat.Get("default"); given != nil && given.Kind() != 'n' {
		s.Default = compact(given)
	}
	if s.Options = optionsOf(flat); ok {
		s.Kind = s.kind()
	}
	return s
}

// flatten merges what a schema refers to, its allOf, and an alternative that has only null beside it. Where two
// say the same thing, the outer one counts. It reports false for a schema that it cannot follow to its end.
func (c *compiler) flatten(schema wire.Object, s *Shape, around []string) (_ wire.Object, ok bool) {
	if c.steps++; c.steps > maxSteps {
		return schema, false
	}
	var others []wire.Object
	if reference := schema.Text("$ref"); reference != "" {
		target := c.resolve(reference)
		if target == nil || slices.Contains(around, reference) {
			return merge(schema, target), false
		}
		others, s.within = append(others, target), append(s.within, reference)
	}
	for _, part := range schema.Array("allOf") {
		others = append(others, wire.AsObject(part))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if rest := slices.DeleteFunc(schema.Array(keyword), isNullSchema); len(rest) == 1 {
			others, schema = append(others, wire.AsObject(rest[0])), schema.Without(keyword)
		}
	}
	schema = schema.Without("$ref", "allOf", "$defs", "definitions")
	for _, other := range others {
		other, ok := c.flatten(other, s, around)
		if schema = merge(schema, other); !ok {
			return schema, false
		}
	}
	return schema, true
}

func isNullSchema(schema wire.Value) bool { return wire.AsObject(schema).Text("type") == "null" }

func merge(schema, other wire.Object) wire.Object {
	for _, member := range other {
		switch own := schema.Get(member.Name); {
		case own == nil:
			schema = append(slices.Clip(schema), member)
		case member.Name == "required":
			schema = schema.With("required", wire.Array(slices.Concat(schema.Array("required"), other.Array("required"))...))
		case member.Name == "properties":
			properties := wire.AsObject(own)
			more := slices.DeleteFunc(wire.AsObject(member.Value), func(each wire.Member) bool { return properties.Get(each.Name) != nil })
			schema = schema.With("properties", append(properties, more...).Value())
		}
	}
	return schema
}

// resolve follows a pointer through objects. It returns nil for any other reference.
func (c *compiler) resolve(reference string) wire.Object {
	pointer, err := url.PathUnescape(strings.TrimPrefix(reference, "#"))
	if err != nil || !strings.HasPrefix(reference, "#") || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	found, known := c.objects[pointer]
	if !known && strings.Count(pointer, "/") <= maxSteps {
		at := jsontext.Pointer(pointer)
		found = c.resolve("#" + url.PathEscape(string(at.Parent()))).Object(at.LastToken())
		c.objects[pointer] = found
	}
	return found
}

func (s *Shape) kind() Kind {
	hasAlternatives := s.Schema.Get("anyOf") != nil || s.Schema.Get("oneOf") != nil
	hasMembers := len(s.Schema.Object("properties")) > 0
	switch kind := s.Type(); {
	case len(s.Options) > 0:
		return Choice
	case kind == "string":
		return Text
	case kind == "number":
		return Number
	case kind == "integer":
		return Integer
	case kind == "array" && s.Schema.Object("items") != nil && s.Schema.Get("prefixItems") == nil:
		return List
	case kind != "object" && kind != "", hasAlternatives && (!hasMembers || s.depth > 1):
		return JSON
	case hasMembers || s.depth == 1:
		return Group
	}
	return JSON
}

// Type returns the types that the schema names, other than null.
func (s *Shape) Type() string { return typeOf(s.Schema) }

func typeOf(schema wire.Object) string {
	var names []string
	for _, name := range append(schema.Array("type"), schema.Get("type")) {
		if text := wire.Text(name); text != "" && text != "null" {
			names = append(names, text)
		}
	}
	return strings.Join(names, " or ")
}

func optionsOf(schema wire.Object) (options []Option) {
	add := func(value wire.Value, title string) {
		options = append(options, Option{string(compact(value)), cmp.Or(title, Plain(value))})
	}
	alternatives := slices.DeleteFunc(slices.Concat(schema.Array("oneOf"), schema.Array("anyOf")), isNullSchema)
	switch {
	case schema.Get("const") != nil:
		add(schema.Get("const"), "")
	case schema.Get("enum") != nil:
		for _, value := range schema.Array("enum") {
			add(value, "")
		}
	case typeOf(schema) == "boolean":
		add(wire.Value("true"), "")
		add(wire.Value("false"), "")
	default:
		for _, each := range alternatives {
			alternative := wire.AsObject(each)
			if alternative.Get("const") == nil {
				return nil
			}
			add(alternative.Get("const"), alternative.Text("title"))
		}
	}
	if len(options) > maxOptions {
		return nil
	}
	return options
}

// Plain returns a string's own text, and any other value, or the empty string, as JSON.
func Plain(value wire.Value) string { return cmp.Or(wire.Text(value), string(compact(value))) }

func compact(value wire.Value) wire.Value {
	value = value.Clone()
	_ = value.Compact(wire.Lenient) // It has been parsed before.
	return value
}
