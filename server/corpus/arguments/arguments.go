// Package arguments makes seeded arguments that a tool's input schema accepts, as a model that has read only
// that schema might: the required ones and some of the others.
package arguments

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// attempts is how often a value is drawn before it is given up, and budget bounds the draws of one call.
	attempts = 8
	budget   = 20_000
	// optionalDepth is the depth from which only required properties are filled in.
	optionalDepth = 4
	maxDepth      = 40
)

// NewCompiler returns a compiler that keeps the formats and encodings which Generate honours.
func NewCompiler() *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.AssertContent()
	compiler.RegisterFormat(&jsonschema.Format{Name: "byte", Validate: func(value any) error {
		text, _ := value.(string)
		_, err := base64.StdEncoding.DecodeString(text)
		return err
	}})
	return compiler
}

// Generate returns arguments that the schema accepts, or the schema's objection to the last that it drew.
func Generate(schema *jsonschema.Schema, random *rand.Rand) (map[string]any, error) {
	g := generator{random: random}
	value, err := g.valid(all{schema}, 0)
	object, ok := value.(map[string]any)
	if err == nil && !ok {
		err = errors.New("the schema is not an object's")
	}
	return object, err
}

// Keyword names the rule that an error from Generate is about.
func Keyword(err error) string {
	objection, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	for len(objection.Causes) > 0 {
		objection = objection.Causes[0]
	}
	return "no value met the schema's " + strings.TrimPrefix(fmt.Sprintf("%T", objection.ErrorKind), "*kind.")
}

type generator struct {
	random *rand.Rand
	draws  int
}

// all is the schemas that one value must meet together.
type all []*jsonschema.Schema

// valid draws until the schemas accept a value. If they never do, it returns the last with the objection.
func (g *generator) valid(schemas all, depth int) (value any, err error) {
	for attempt := range attempts {
		g.draws++
		value, err = g.draw(g.flatten(schemas, depth), depth, attempt), nil
		for _, schema := range schemas {
			if err == nil {
				err = schema.Validate(value)
			}
		}
		if err == nil || g.draws > budget {
			break
		}
	}
	return value, err
}

// flatten adds the parts of each allOf, and one branch of each oneOf and anyOf.
func (g *generator) flatten(schemas all, depth int) (flat all) {
	if depth > maxDepth {
		return nil
	}
	for _, schema := range schemas {
		parts := slices.Clone(schema.AllOf)
		if schema.Ref != nil {
			parts = append(parts, schema.Ref)
		}
		for _, branches := range []all{schema.OneOf, schema.AnyOf} {
			if branches = slices.DeleteFunc(slices.Clone(branches), onlyNull); len(branches) > 0 {
				parts = append(parts, pick(g, branches))
			}
		}
		flat = append(append(flat, schema), g.flatten(parts, depth+1)...)
	}
	return flat
}

func onlyNull(schema *jsonschema.Schema) bool {
	return schema.Types != nil && slices.Equal(schema.Types.ToStrings(), []string{"null"})
}

func pick[T any](g *generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

func (g *generator) draw(schemas all, depth, attempt int) any {
	for _, schema := range schemas {
		if schema.Const != nil {
			return *schema.Const
		}
		if schema.Enum != nil {
			// Null and the empty string come last, since most places in a request have no way to carry them.
			choices := slices.DeleteFunc(slices.Clone(schema.Enum.Values), func(v any) bool { return v == nil || v == "" })
			if len(choices) == 0 {
				choices = schema.Enum.Values
			}
			if len(choices) > 0 {
				return pick(g, choices)
			}
		}
	}
	switch g.typeOf(schemas) {
	case "object":
		return g.object(schemas, depth)
	case "array":
		return g.array(schemas, depth)
	case "integer":
		return g.number(schemas, true)
	case "number":
		return g.number(schemas, false)
	case "boolean":
		return g.random.IntN(2) == 0
	case "null":
		return nil
	}
	return g.text(schemas, attempt)
}

// typeOf picks a type that all the schemas allow, or guesses one from their keywords.
func (g *generator) typeOf(schemas all) string {
	var allowed []string
	guess := "string"
	for _, schema := range schemas {
		switch {
		case schema.Types != nil && allowed == nil:
			allowed = schema.Types.ToStrings()
		case schema.Types != nil:
			own := schema.Types.ToStrings()
			if shared := slices.DeleteFunc(slices.Clone(allowed), func(t string) bool { return !slices.Contains(own, t) }); len(shared) > 0 {
				allowed = shared
			}
		case schema.Properties != nil || schema.Required != nil || schema.AdditionalProperties != nil:
			guess = "object"
		case schema.Items2020 != nil:
			guess = "array"
		case schema.Minimum != nil || schema.Maximum != nil:
			guess = "integer"
		}
	}
	if len(allowed) > 1 {
		allowed = slices.DeleteFunc(allowed, func(t string) bool { return t == "null" })
	}
	if len(allowed) == 0 {
		return guess
	}
	return pick(g, allowed)
}

func (g *generator) object(schemas all, depth int) map[string]any {
	properties, required, least := map[string]all{}, map[string]bool{}, 0
	var others all
	for _, schema := range schemas {
		for name, property := range schema.Properties {
			properties[name] = append(properties[name], property)
		}
		for _, name := range schema.Required {
			required[name] = true
		}
		if other, ok := schema.AdditionalProperties.(*jsonschema.Schema); ok {
			others = append(others, other)
		}
		if schema.MinProperties != nil {
			least = max(least, *schema.MinProperties)
		}
	}
	for name := range required {
		if properties[name] == nil {
			properties[name] = others
		}
	}
	if len(properties) == 0 && (others != nil || least > 0) {
		for i := range max(least, 1) {
			properties[fmt.Sprint("key", i)] = others
		}
	}
	if depth > 0 && depth < optionalDepth {
		least = max(least, 1) // An empty object has no form in a query.
	}
	names := slices.Sorted(maps.Keys(properties))
	g.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	object := map[string]any{}
	for _, name := range names {
		if required[name] || len(object) < least || depth < optionalDepth && g.random.IntN(2+depth) == 0 {
			if value, err := g.valid(properties[name], depth+1); err == nil || required[name] {
				object[name] = value
			}
		}
	}
	return object
}

func (g *generator) array(schemas all, depth int) []any {
	length := 1 + g.random.IntN(2)
	for _, schema := range schemas {
		if length = max(length, len(schema.PrefixItems)); schema.MinItems != nil {
			length = max(length, min(*schema.MinItems, budget))
		}
		if schema.MaxItems != nil {
			length = min(length, *schema.MaxItems)
		}
	}
	array := make([]any, length)
	for i := range array {
		var item all
		for _, schema := range schemas {
			if i < len(schema.PrefixItems) {
				item = append(item, schema.PrefixItems[i])
			} else if schema.Items2020 != nil {
				item = append(item, schema.Items2020)
			}
		}
		array[i], _ = g.valid(item, depth+1) // A bad item shows when the array is validated.
	}
	return array
}
