package schema

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var notKeyCharacters = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// SafeKey returns a name that every client accepts and that is not taken.
func SafeKey(name string, taken func(key string) bool) string {
	base := name
	if !tools.IsSafeKey(name) {
		if base = strings.Trim(notKeyCharacters.ReplaceAllString(name, "_"), "_"); base == "" {
			base = "field"
		}
		base = base[:min(len(base), tools.MaxKey)]
	}
	key := base
	for n := 2; taken(key); n++ {
		suffix := "_" + strconv.Itoa(n)
		key = base[:min(len(base), tools.MaxKey-len(suffix))] + suffix
	}
	return key
}

// Names records the renaming at one place of a schema, and below it. Nil renames nothing.
type Names struct {
	safe   map[string]string
	fields map[string]renamedField
	// elements and extras are for an array's items and an object's additional properties.
	elements, extras *Names
}

type renamedField struct {
	actual string
	below  *Names
}

// field returns a property's key, choosing it on first sight, and the names below it.
func (n *Names) field(actual string) (string, *Names) {
	if n == nil {
		return actual, nil
	}
	if n.safe == nil {
		n.safe, n.fields = map[string]string{}, map[string]renamedField{}
	}
	key, chosen := n.safe[actual]
	if !chosen {
		key = SafeKey(actual, func(key string) bool { return n.fields[key].below != nil })
		n.safe[actual], n.fields[key] = key, renamedField{actual, new(Names)}
	}
	return key, n.fields[key].below
}

func (n *Names) items() *Names {
	if n == nil {
		return nil
	}
	if n.elements == nil {
		n.elements = new(Names)
	}
	return n.elements
}

func (n *Names) others() *Names {
	if n == nil {
		return nil
	}
	if n.extras == nil {
		n.extras = new(Names)
	}
	return n.extras
}

// Real returns the API's name for a key at this place, and the names below it.
func (n *Names) Real(key string) (string, *Names) {
	if n == nil {
		return key, nil
	}
	if field, known := n.fields[key]; known {
		return field.actual, field.below
	}
	return key, n.extras
}

// Restore returns a value with the API's own names in place of the keys. All else keeps its bytes.
func (n *Names) Restore(value wire.Value) wire.Value {
	if n == nil || n.fields == nil && n.elements == nil && n.extras == nil {
		return value
	}
	if elements, err := wire.ParseArray(value); err == nil {
		for i, element := range elements {
			elements[i] = n.elements.Restore(element)
		}
		return wire.Array(elements...)
	}
	members := wire.AsObject(value)
	if members == nil {
		return value
	}
	for i, member := range members {
		actual, below := n.Real(member.Name)
		members[i] = wire.Member{Name: actual, Value: below.Restore(member.Value)}
	}
	return members.Value()
}
