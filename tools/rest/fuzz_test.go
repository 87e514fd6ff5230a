package rest

import (
	"bytes"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var toolName, propertyKey = regexp.MustCompile(`^[\w-]{1,48}$`), regexp.MustCompile(`^[\w.-]{1,64}$`)

// Each operation that a document yields becomes a tool that every client accepts: a name of its own, and an
// object's schema that compiles by itself.
func FuzzImport(f *testing.F) {
	f.Add([]byte(`{"openapi":"3.0.3","servers":[{"url":"/{v}","variables":{"v":{"default":"1"}}}],"paths":{"/a/{id}":{"post":{"operationId":"a b",
"parameters":[{"name":"id","in":"path","schema":{"type":"integer","minimum":1,"exclusiveMinimum":true}},{"name":"f[x]","in":"query","style":"deepObject"}],
"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/A"}}}}},"get":{}}},
"components":{"schemas":{"A":{"allOf":[{"required":["id"]}],"properties":{"id":{"enum":[1],"nullable":true},"b":{"items":{"$ref":"#/components/schemas/A"}}}}}}}`))
	f.Add([]byte(`swagger: 2.0
paths:
  /a: &a
    put:
      parameters:
      - {name: f, in: formData, type: file, required: true}
      - {name: q, in: query, type: array, collectionFormat: tsv, items: {type: string, pattern: "^a+$", maxLength: 3}}
      - {name: b, in: body, schema: {oneOf: [{type: string}, {multipleOf: 2}], additionalProperties: true}}
  /b: {<<: *a}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := document.Parse(t.Context(), document.Source{Text: text})
		if err != nil {
			return
		} else if err := completeAll(parsed.Endpoints, store.Selection{}); err != nil {
			t.Fatalf("its own endpoints are refused: %v", err)
		}
		set, _, err := newToolset("api", parsed.Endpoints, toolNames(parsed.Endpoints), nil, func(int, int) {})
		if err != nil || len(set.byName) != len(parsed.Endpoints) {
			t.Fatalf("%d operations do not become as many tools: %v", len(parsed.Endpoints), err)
		}
		for _, item := range set.listing.Items[tools.Tools] {
			input := wire.AsObject(item.Append(nil, tools.Tools, item.Public, wire.Stateless)).Object("inputSchema")
			if !toolName.MatchString(item.Public) || input.Text("type") != "object" || input.Get("oneOf") != nil {
				t.Fatalf("%q has the schema %s", item.Public, input.Value())
			}
			for _, property := range input.Object("properties") {
				if !propertyKey.MatchString(property.Name) {
					t.Fatalf("it has the argument %q", property.Name)
				}
			}
			if err := compileAlone(input.Value()); err != nil {
				t.Fatalf("%s does not compile: %v", input.Value(), err)
			}
		}
	})
}

// compileAlone loads no other document. Patterns are ECMAScript's, which Go cannot judge.
func compileAlone(schema wire.Value) error {
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return toolName, nil })
	if err := compiler.AddResource("urn:tool", decoded); err != nil {
		return err
	}
	_, err = compiler.Compile("urn:tool")
	return err
}
