package clientconfig

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// jsonEditor changes a syntax tree in the style of its file, and leaves comments and all other bytes alone.
type jsonEditor struct {
	indent, newline string
	changed         bool
}

var firstIndent = regexp.MustCompile(`(?m)^([ \t]+)"`)

// editJSON merges fields into the object at a path of member names, and removes its stale members.
func editJSON(text []byte, path []string, fields wire.Object, stale []string) ([]byte, error) {
	editor := jsonEditor{indent: "  ", newline: lineEnding(text)}
	if match := firstIndent.FindSubmatch(text); match != nil {
		editor.indent = string(match[1])
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + editor.newline)
	}
	document, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	entry := document.Value.(*hujson.Object)
	for depth, name := range path {
		if entry, err = editor.object(entry, depth, name); err != nil {
			return nil, err
		}
	}
	for _, name := range stale {
		if outer, inner, nested := strings.Cut(name, "."); nested {
			editor.removeInside(entry, outer, inner)
		} else {
			editor.remove(entry, name)
		}
	}
	if err := editor.merge(entry, len(path), fields); err != nil {
		return nil, err
	}
	if !editor.changed {
		return text, nil
	}
	return document.Pack(), nil
}

func (e *jsonEditor) merge(object *hujson.Object, depth int, fields wire.Object) error {
	for _, field := range fields {
		if field.Value.Kind() == '{' {
			inner, err := e.object(object, depth, field.Name)
			if err == nil {
				err = e.merge(inner, depth+1, wire.AsObject(field.Value))
			}
			if err != nil {
				return err
			}
			continue
		}
		wanted, err := hujson.Parse(field.Value)
		if err != nil {
			return err
		}
		if value := e.member(object, depth, field.Name); minimal(*value) != minimal(wanted) {
			wanted.Format()
			value.Value, e.changed = wanted.Value, true
		}
	}
	return nil
}

func minimal(value hujson.Value) string {
	value = value.Clone()
	value.Minimize()
	return value.String()
}

// object returns a member that is an object, after making it one if it is absent or null.
func (e *jsonEditor) object(parent *hujson.Object, depth int, name string) (*hujson.Object, error) {
	value := e.member(parent, depth, name)
	if value.Value.Kind() == 'n' {
		value.Value, e.changed = new(hujson.Object), true
	}
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("its %s is not an object", name)
	}
	return object, nil
}

// member returns the value with a name, after adding it as null at the object's end if it is absent.
func (e *jsonEditor) member(object *hujson.Object, depth int, name string) *hujson.Value {
	if i := lastIndex(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	// Comments before the closing brace stay with the members that they followed.
	before := string(bytes.TrimRight(object.AfterExtra, " \t\r\n")) + e.newline + strings.Repeat(e.indent, depth+1)
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(before), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	object.Members = append(object.Members, added)
	object.AfterExtra = hujson.Extra(e.newline + strings.Repeat(e.indent, depth))
	return &object.Members[len(object.Members)-1].Value
}

func (e *jsonEditor) remove(object *hujson.Object, name string) {
	i := lastIndex(object, name)
	if i < 0 {
		return
	}
	before := object.Members[i].Name.BeforeExtra
	object.Members, e.changed = slices.Delete(object.Members, i, i+1), true
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 && len(bytes.TrimSpace(object.Members[i-1].Value.AfterExtra)) == 0 {
		object.Members[i-1].Value.AfterExtra = nil // Anything here would give the last member a comma.
	}
	if len(bytes.TrimSpace(before)) > 0 {
		*next = slices.Concat(bytes.TrimRight(before, " \t"), bytes.TrimLeft(*next, "\r\n"))
	}
}

func (e *jsonEditor) removeInside(parent *hujson.Object, outer, inner string) {
	i := lastIndex(parent, outer)
	if i < 0 {
		return
	}
	if object, ok := parent.Members[i].Value.Value.(*hujson.Object); ok && lastIndex(object, inner) >= 0 {
		if e.remove(object, inner); len(object.Members) == 0 {
			e.remove(parent, outer)
		}
	}
}

// lastIndex finds the member that a client would use.
func lastIndex(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}
