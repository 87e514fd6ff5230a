package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestDialectsAndSlips(t *testing.T) {
	for _, c := range [][2]string{
		{`{"type":"string","nullable":true,"enum":["a",1,"a"]}`, `{"type":["string","null"],"enum":["a","1",null]}`},
		{`{"type":"Int","minimum":1,"exclusiveMinimum":true,"maximum":5.0,"exclusiveMaximum":false}`, `{"type":"integer","exclusiveMinimum":1,"maximum":5.0}`},
		{`{"maximum":"100","minimum":"low"}`, `{"maximum":100}`},
		{`{"type":"file"}`, `{"type":"string","format":"binary","contentEncoding":"base64"}`},
		{`{"type":"array","enum":["a"],"minItems":-1}`, `{"type":"array","items":{}}`},
		{`{"oneOf":[{"const":1}],"nullable":true}`, `{"anyOf":[{"enum":[1]},{"type":"null"}]}`},
		{`{"allOf":[{"required":["id","a"],"properties":{"id":{"readOnly":true},"a":{"type":"string"}}},{"properties":{"a":{"enum":["x"]},"b":{"required":true}}}]}`,
			`{"type":"object","properties":{"a":{"type":"string","enum":["x"]},"b":{}},"required":["a","b"]}`},
		{`{"$ref":"#/$defs/a","description":"Mine","$defs":{"a":{"type":"string","description":"Theirs"}}}`, `{"type":"string","description":"Mine"}`},
		{`{"$ref":"#/nowhere"}`, `{}`},
		{`{"$ref":"#"}`, `{}`},
		{`{"pattern":"^\\d{3}\\:[a-z\\-\\u0041-\\u0100]+$"}`, `{"pattern":"^\\d{3}:[a-z\\x2d\\x41-Ā]+$"}`},
		{`{"pattern":"[\\w-.]"}`, `{"description":"Must match [\\w-.]."}`},
		{`{"pattern":"(?=a)"}`, `{"description":"Must match (?=a)."}`},
		{`{"pattern":"(?i)a\\_"}`, `{"description":"Must match (?i)a\\_."}`},
		{`{"pattern":"/^a$/i"}`, `{"description":"Must match /^a$/i."}`},
	} {
		if got := new(Standalone).Convert([]byte(c[0]), Options{Budget: 1000, Files: true}).JSON; string(got) != c[1] {
			t.Errorf("%s became %s, want %s", c[0], got, c[1])
		}
	}
}

var keys = rapid.SampledFrom([]string{"a", "b", "a_b", "a b", "a[b]", "@a", "世", "", strings.Repeat("k", 70)})

// anySchema draws from a small world of definitions that refer to each other.
func anySchema(t *rapid.T, depth int) map[string]any {
	kind := rapid.IntRange(0, 6).Draw(t, "kind")
	if depth == 0 {
		kind %= 3
	}
	switch kind {
	case 0:
		return map[string]any{"type": "string", "description": strings.Repeat("words ", 20)}
	case 1:
		return map[string]any{"type": "integer", "minimum": 0}
	case 2:
		return map[string]any{"$ref": fmt.Sprint("#/$defs/d", rapid.IntRange(0, 2).Draw(t, "target"))}
	case 3:
		return map[string]any{"type": "array", "items": anySchema(t, depth-1)}
	case 4:
		return map[string]any{rapid.SampledFrom([]string{"oneOf", "allOf"}).Draw(t, "keyword"): []any{anyObject(t, depth-1), anyObject(t, depth-1)}}
	}
	return anyObject(t, depth-1)
}

func anyObject(t *rapid.T, depth int) map[string]any {
	properties := map[string]any{}
	for _, key := range rapid.SliceOfN(keys, 1, 4).Draw(t, "keys") {
		properties[key] = anySchema(t, depth)
	}
	return map[string]any{"type": "object", "properties": properties}
}

func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 3).Draw(t, "value"); {
	case kind == 0 || depth == 0:
		return "text"
	case kind == 1:
		return json.Number("1")
	case kind == 2:
		return []any{anyValue(t, depth-1)}
	}
	return map[string]any{keys.Draw(t, "key"): anyValue(t, depth-1)}
}

func compile(t *rapid.T, text []byte) *jsonschema.Schema {
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("urn:s", decoded) != nil {
		t.Fatalf("%s: %v", text, err)
	}
	compiled, err := compiler.Compile("urn:s")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return compiled
}

func TestConvertedSchemasFitCompileAndRefuseNothingNew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root := anyObject(t, 2)
		root["$defs"] = map[string]any{"d0": anyObject(t, 2), "d1": anyObject(t, 2), "d2": anyObject(t, 2)}
		text, _ := json.Marshal(root)
		budget := rapid.SampledFrom([]int{100, 1000, 30_000}).Draw(t, "budget")
		converted := new(Standalone).Convert(text, Options{Budget: budget}).JSON
		if len(converted) > budget || bytes.Contains(converted, []byte("$ref")) {
			t.Fatalf("%d bytes: %s", len(converted), converted)
		}
		original, loosened := compile(t, text), compile(t, converted)
		for range 20 {
			if value := (map[string]any{keys.Draw(t, "top"): anyValue(t, 4)}); original.Validate(value) == nil && loosened.Validate(value) != nil {
				t.Fatalf("%s refuses %v", converted, value)
			}
		}
	})
}

func TestRenamedKeysAreSafeAndComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := json.Marshal(map[string]any{"properties": map[string]any{"list": map[string]any{"type": "array", "items": anyObject(t, 0)}, "a b": anyObject(t, 0)}})
		// example returns a value that has every property of a schema.
		var example func(schema wire.Object, safe bool) wire.Value
		example = func(schema wire.Object, safe bool) wire.Value {
			if items := schema.Object("items"); items != nil {
				return wire.Array(example(items, safe))
			}
			value := wire.Object{}
			for _, property := range schema.Object("properties") {
				if safe && !tools.IsSafeKey(property.Name) {
					t.Fatalf("%q is not safe", property.Name)
				}
				value = value.With(property.Name, example(wire.AsObject(property.Value), safe))
			}
			return value.Value()
		}
		renamed := new(Standalone).Convert(text, Options{Budget: 30_000, SafeKeys: true})
		if got, want := renamed.Names.Restore(example(wire.AsObject(renamed.JSON), true)), example(wire.AsObject(text), false); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestRequiredPropertiesOutlastTheOthers(t *testing.T) {
	padding := `"note":{"enum":["` + strings.Repeat("x", 500) + `"]}`
	text := `{"properties":{"amount":{"required":["value"],"additionalProperties":false,"properties":{"value":{"type":"integer"},` + padding + `}}}}`
	const want = `{"type":"object","properties":{"amount":{"type":"object","properties":{"value":{"type":"integer"}},"required":["value"]}}}`
	if got := new(Standalone).Convert([]byte(text), Options{Budget: 200}); string(got.JSON) != want || len(got.Notes) != 1 {
		t.Errorf("got %s with %v", got.JSON, got.Notes)
	}
}
