package main

import (
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/corpus/arguments"
)

// wantFinding expects a kind that contains the given text, or no finding if that is empty.
func wantFinding(t *testing.T, input string, got *finding, want string) {
	t.Helper()
	if (got == nil) != (want == "") || got != nil && !strings.Contains(got.kind, want) {
		t.Errorf("%.200s: found %v, want %q", input, got, want)
	}
}

func TestCountOperations(t *testing.T) {
	got, err := countOperations([]byte(`{"webhooks":{"w":{"post":{}}},"paths":{"x-note":{"get":{}},
		"/a/{b}":{"get":{},"post":{},"parameters":[],"x-get":{}},"/alias":{"$ref":"#/paths/~1a~1%7Bb%7D","put":{}},
		"/loop":{"$ref":"#/paths/~1loop"},"/new":{"query":{},"additionalOperations":{"LINK":{}}}}}`))
	if got != 7 || err != nil {
		t.Errorf("counted %d operations with error %v, want 7", got, err)
	}
}

func TestRulesCatchEachFault(t *testing.T) {
	var rules schemaRules // Shared, so that what has passed is seen to excuse nothing later.
	const object = `{"type":"object",`
	for _, c := range []struct{ schema, want string }{
		{object + `"properties":{"a":{"type":"string","default":{"properties":{"$ x":1}}}}}`, ""},
		{object + `"properties":{"a":{"type":"string"}}}`, ""},
		{object + `"properties":{"$a":{"type":"string"}}}`, "key"},
		{object + `"properties":{"a":{"type":"string"}},"required":true}`, "compile"},
		{object + `"properties":{"a":{"type":"string"},"b":{"type":"file"}}}`, "compile"},
		{object + `"properties":{"b":{"type":"file"}}}`, "compile"},
		{object + `"properties":{"a":{"items":{"anyOf":[{"properties":{"b[]":{}}}]}}}}`, "key"},
		{object + `"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{}}}`, ""},
		{object + `"properties":{"a":{"$ref":"#/$defs/b"}}}`, "dangles"},
		{object + `"$defs":{"unused":{"$ref":"other.json"}}}`, "dangles"},
		{object + `"$schema":"http://json-schema.org/draft-04/schema#"}`, "dialect"},
		{object + `"description":"` + strings.Repeat("x", maxSchemaSize) + `"}`, "32 KB"},
		{object + `"oneOf":[{}]}`, "root"},
		{`{"type":"array"}`, "root"},
	} {
		wantFinding(t, c.schema, rules.check([]byte(c.schema)), c.want)
	}
	seen := map[string]bool{}
	for _, c := range []struct{ name, want string }{{"a", ""}, {"a", "two tools"}, {"a.b", "name is not"}, {strings.Repeat("a", 49), "name is not"}} {
		wantFinding(t, c.name, checkName(c.name, seen), c.want)
	}
}

func request(t *testing.T, target, contentType, body string) received {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), "POST", target, io.NopCloser(strings.NewReader(body)))
	r.Header.Set("Content-Type", contentType)
	return received{r, []byte(body)}
}

func TestJudgeKeepsFaultsApartFromLimits(t *testing.T) {
	original, err := loadOriginal([]byte(`{"openapi":"3.0.3","paths":{"/pets/{id}":{"post":{"parameters":[
		{"name":"id","in":"path","required":true,"schema":{"type":"string"}},
		{"name":"n","in":"query","required":true,"schema":{"type":"integer"}}],
		"requestBody":{"content":{"application/json":{"schema":{"required":["a"]}},"application/xml":{"schema":{"type":"object"}}}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ target, contentType, body, fault, limit string }{
		{"/base/pets/a%2Fb?n=1", "application/json", `{"a":1}`, "", ""},
		{"/base/pets/a/b?n=1", "application/json", `{"a":1}`, "path", ""},
		{"/pets/a?n=1", "application/json", `{"a":1}`, "path", ""},
		{"/base/pets/a?n=1.234567e%2B06", "application/json", `{"a":1}`, "query parameter", ""},
		{"/base/pets/a?n=1", "application/json", `{}`, "required", ""},
		{"/base/pets/a?n=1", "text/html", `<a/>`, "Content-Type", ""},
		{"/base/pets/a?n=1", "application/xml", `<a/>`, "", "unsupported content type"},
		{"/base/pets/a", "application/xml", `<a/>`, "query parameter", "unsupported content type"},
	} {
		r := request(t, c.target, c.contentType, c.body)
		fault, limit := judge(t.Context(), original, api.Endpoint{Method: "POST", Path: "/pets/{id}"}, r)
		wantFinding(t, r.String(), fault, c.fault)
		wantFinding(t, r.String(), limit, c.limit)
	}
}

func TestArrivalNoticesLossAndBadEscapes(t *testing.T) {
	values := map[string]any{"q": []any{"zq000001&+%41/?#"}}
	for target, want := range map[string]string{
		"/?q=zq000001%26%2B%2541%2F%3F%23": "",
		"/?q=zq000001%26+%2541%2F%3F%23":   "did not arrive",
		"/":                                "did not arrive",
	} {
		wantFinding(t, target, checkArrival(values, request(t, target, "", "")), want)
	}
}

func TestGeneratorMeetsConstraintsOrSaysSo(t *testing.T) {
	for property, possible := range map[string]bool{
		`{"type":"string","pattern":"^arn:[a-z]{2}-\\d+/(a|b).*$","minLength":20,"maxLength":40}`:  true,
		`{"type":"integer","exclusiveMinimum":5,"maximum":10,"multipleOf":5}`:                      true,
		`{"type":"array","minItems":3,"items":{"type":"string","format":"date-time"}}`:             true,
		`{"allOf":[{"required":["b"]},{"properties":{"b":{"oneOf":[{"const":1},{"enum":[2]}]}}}]}`: true,
		`{"type":"integer","enum":["one"]}`:                                                        false,
	} {
		tree, err := jsonschema.UnmarshalJSON(strings.NewReader(`{"type":"object","required":["a"],"properties":{"a":` + property + `}}`))
		if err != nil {
			t.Fatal(err)
		}
		schema, err := compile(arguments.NewCompiler(), tree)
		if err != nil {
			t.Fatal(err)
		}
		values, err := arguments.Generate(schema, rand.New(rand.NewPCG(1, 2)))
		if (err == nil) != possible || possible && schema.Validate(values) != nil {
			t.Errorf("%s: got %v with error %v", property, values, err)
		}
	}
}
