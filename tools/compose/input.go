package compose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func (p *plan) configureInput(n *node) error {
	if slices.ContainsFunc(p.nodes, func(other *node) bool { return other.Type == n.Type }) {
		return errors.New("is a second INPUT")
	} else if n.Schema == nil {
		return nil
	}
	// What tools/list would leave out must not be published.
	_, err := newListing("check", wire.Object{{Name: "inputSchema", Value: n.Schema}})
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil)
	if err == nil {
		decoded, _ := jsonschema.UnmarshalJSON(bytes.NewReader(n.Schema)) // It was just read as an object.
		err = compiler.AddResource("urn:input", decoded)
	}
	if err == nil {
		p.schema, err = compiler.Compile("urn:input")
	}
	if err != nil {
		return fmt.Errorf("has a bad schema: %s", oneLine(err.Error()))
	}
	p.defaults = defaultsOf(n.Schema)
	for _, each := range p.defaults {
		if err := checkAgainst(p.schema.Properties[each.Name], each.Value); err != nil {
			return fmt.Errorf("has a default for %s that its own schema refuses: %s", each.Name, oneLine(err.Error()))
		}
	}
	return nil
}

// membersOf is nil for all but an object. Unlike wire.AsObject, it takes names that differ only in case.
func membersOf(value wire.Value) (members map[string]wire.Value) {
	if json.Unmarshal(value, &members, wire.Lenient) != nil {
		return nil
	}
	return members
}

func defaultsOf(schema wire.Value) (defaults wire.Object) {
	properties := membersOf(membersOf(schema)["properties"])
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if value := membersOf(properties[name])["default"]; value != nil {
			defaults = append(defaults, wire.Member{Name: name, Value: value})
		}
	}
	return defaults
}

// checkAgainst takes valid JSON. A nil schema refuses nothing.
func checkAgainst(schema *jsonschema.Schema, text wire.Value) error {
	if schema == nil {
		return nil
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	} else if err = schema.Validate(decoded); err != nil {
		_, causes, _ := strings.Cut(err.Error(), "\n- ") // The first line names only the schema.
		return errors.New(causes)
	}
	return nil
}

func invalidInput(cause error) error {
	return tools.Invalid("input", "is not valid: "+oneLine(cause.Error()))
}

// checkInput returns a copy of a run's input, with the defaults that it lacks and no white space.
func (p *plan) checkInput(text wire.Value) (wire.Value, error) {
	input := orEmpty(text).Clone()
	_, err := expr.Decode(input)
	if err = cmp.Or(err, input.Compact()); err == nil {
		input = p.addDefaults(input)
		err = cmp.Or(expr.Check(input), checkAgainst(p.schema, input))
	}
	if err != nil {
		return nil, invalidInput(err)
	}
	return input, nil
}

// addDefaults takes JSON without white space.
func (p *plan) addDefaults(input wire.Value) wire.Value {
	if p.defaults == nil || input.Kind() != '{' {
		return input
	}
	given := membersOf(input)
	missing := slices.DeleteFunc(slices.Clone(p.defaults), func(each wire.Member) bool { return given[each.Name] != nil })
	switch added := missing.Value(); {
	case len(missing) == 0:
		return input
	case len(given) == 0:
		return added
	default:
		return slices.Concat(input[:len(input)-1], wire.Value(","), added[1:])
	}
}

func orEmpty(arguments wire.Value) wire.Value {
	if arguments == nil || arguments.Kind() == 'n' {
		return wire.Value("{}")
	}
	return arguments
}
