package builtin

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Change is a field of an update: absent keeps what is stored, and null clears it.
type Change[T any] struct {
	Given bool
	Value *T
}

// Set returns the change to a value, or for nil the one that clears the field.
func Set[T any](value *T) Change[T] { return Change[T]{Given: true, Value: value} }

// MarshalJSON implements json.Marshaler. A field of this type must be omitzero.
func (c Change[T]) MarshalJSON() ([]byte, error) { return json.Marshal(c.Value, wire.Lenient) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Change[T]) UnmarshalJSON(text []byte) error {
	c.Given = true
	return json.Unmarshal(text, &c.Value)
}

// Apply makes the change.
func (c Change[T]) Apply(stored **T) {
	if c.Given {
		*stored = c.Value
	}
}

var changeSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[Change[string]]():   {Types: []string{"null", "string"}},
	reflect.TypeFor[Change[int]]():      {Types: []string{"null", "integer"}},
	reflect.TypeFor[Change[[]string]](): {Types: []string{"null", "array"}, Items: &jsonschema.Schema{Type: "string"}},
}

// schemaOf infers a schema. A field is required unless it is omitzero, its jsonschema tag describes it, and its
// limit tag holds min, max and enum. The types are ours, so a fault in one is a panic.
func schemaOf(of reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(of, &jsonschema.ForOptions{TypeSchemas: changeSchemas})
	if err != nil {
		panic(err)
	}
	refine(schema, of)
	return schema
}

// refine applies the limit tags, lets objects have unknown members, and lets only pointers be null.
func refine(schema *jsonschema.Schema, of reflect.Type) {
	if of.Kind() == reflect.Slice {
		schema.Type, schema.Types = "array", nil
	} else if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	switch {
	case changeSchemas[of] != nil:
	case of.Kind() == reflect.Slice:
		refine(schema.Items, of.Elem())
	case of.Kind() == reflect.Struct:
		schema.AdditionalProperties = nil
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				refine(property, field.Type)
				limit(property, field.Tag.Get("limit"))
			}
		}
	}
}

func typeOf(schema *jsonschema.Schema) string {
	if schema.Types != nil {
		return schema.Types[len(schema.Types)-1]
	}
	return schema.Type
}

func limit(schema *jsonschema.Schema, tag string) {
	for rule := range strings.FieldsFuncSeq(tag, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(rule, "=")
		number, _ := strconv.Atoi(value)
		switch name + " " + strings.Replace(typeOf(schema), "integer", "number", 1) {
		case "min string":
			schema.MinLength = &number
		case "max string":
			schema.MaxLength = &number
		case "min array":
			schema.MinItems = &number
		case "max array":
			schema.MaxItems = &number
		case "min number":
			schema.Minimum = new(float64(number))
		case "max number":
			schema.Maximum = new(float64(number))
		case "enum string":
			for choice := range strings.SplitSeq(value, "|") {
				schema.Enum = append(schema.Enum, choice)
			}
			if schema.Types != nil {
				schema.Enum = append(schema.Enum, nil)
			}
		default:
			panic(fmt.Sprintf("the limit %q does not fit a %s", rule, typeOf(schema)))
		}
	}
}
