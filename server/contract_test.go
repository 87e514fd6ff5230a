package server

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/openapi"
	"github.com/toolyard-mcp/toolyard/tools/validate"
)

func loadContract(t *testing.T) *openapi3.T {
	t.Helper()
	contract, err := openapi.Load()
	if err != nil {
		t.Fatal(err)
	}
	return contract
}

func TestContractIsValid(t *testing.T) {
	if err := loadContract(t).Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// sharedKeywords are enforced alike by the walker and by the 2020-12 validator, or only describe.
var sharedKeywords = []string{
	"type", "enum", "required", "properties", "additionalProperties", "items", "anyOf", "not", "minLength", "maxLength",
	"minimum", "maximum", "minItems", "maxItems", "maxProperties", "format", "description", "$ref",
}

func TestContractKeepsToKeywordsThatBothValidatorsEnforce(t *testing.T) {
	var check func(path string, schema any)
	check = func(path string, schema any) {
		members, _ := schema.(map[string]any)
		for keyword, value := range members {
			switch keyword {
			case "properties":
				for name, property := range value.(map[string]any) {
					check(path+"."+name, property)
				}
			case "anyOf":
				for _, alternative := range value.([]any) {
					check(path, alternative)
				}
			case "items", "additionalProperties", "not":
				check(path, value)
			}
			if !slices.Contains(sharedKeywords, keyword) && !strings.HasPrefix(keyword, "x-") {
				t.Errorf("%s uses %s", path, keyword)
			}
		}
	}
	for name, schema := range loadContract(t).Components.Schemas {
		var decoded any
		if text, err := json.Marshal(schema); err != nil || json.Unmarshal(text, &decoded) != nil {
			t.Fatalf("%s cannot be encoded", name)
		}
		check(name, decoded)
	}
}

var oddValues = []any{nil, true, 0.0, -1.0, 1.5, 1e12, "", "x", "2.0", strings.Repeat("é", 101), []any{}, []any{1.0}, map[string]any{}}

// nearlyValid draws a value that follows a schema in most places.
func nearlyValid(t *rapid.T, schema *openapi3.Schema) any {
	rarely := func(label string) bool { return rapid.IntRange(0, 11).Draw(t, label) == 11 }
	switch {
	case rarely("odd"):
		return rapid.SampledFrom(oddValues).Draw(t, "value")
	case schema.AnyOf != nil:
		return nearlyValid(t, rapid.SampledFrom(schema.AnyOf).Draw(t, "alternative").Value)
	case schema.Enum != nil:
		return rapid.SampledFrom(schema.Enum).Draw(t, "choice")
	case schema.Type.Includes("object"):
		members := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			if slices.Contains(schema.Required, name) != rarely("toggle") || rapid.Bool().Draw(t, "has "+name) && !slices.Contains(schema.Required, name) {
				members[name] = nearlyValid(t, schema.Properties[name].Value)
			}
		}
		if extra := schema.AdditionalProperties.Schema; extra != nil {
			for i := range rapid.SampledFrom([]int{0, 1, 2, 21}).Draw(t, "members") {
				members[strings.Repeat("k", i+1)] = "v"
			}
			members["drawn"] = nearlyValid(t, extra.Value)
		}
		return members
	case schema.Type.Includes("array"):
		elements := make([]any, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range elements {
			elements[i] = nearlyValid(t, schema.Items.Value)
		}
		return elements
	case schema.Type.Includes("string"):
		return "text"
	case schema.Type.Includes("boolean"):
		return true
	case schema.Max != nil:
		return min(5, *schema.Max)
	}
	return 5.0
}

func TestQuickValidationAgreesWithJSONSchema2020(t *testing.T) {
	var withBody []*route
	for _, r := range routesOf(loadContract(t)) {
		if r.body != nil {
			withBody = append(withBody, r)
		}
	}
	slices.SortFunc(withBody, func(a, b *route) int { return strings.Compare(a.id, b.id) })
	for _, r := range withBody {
		verdicts := map[bool]bool{}
		rapid.Check(t, func(t *rapid.T) {
			value := nearlyValid(t, r.body)
			body, _ := json.Marshal(value)
			quick := validate.JSON(body, r.body)
			if r.rpc != nil {
				_, quick = r.rpc.parse(body)
			}
			if full := r.body.VisitJSON(value, openapi3.EnableJSONSchema2020()); (quick == nil) != (full == nil) {
				t.Fatalf("%s with %s: ours says %v, and 2020-12 says %v", r.id, body, quick, full)
			}
			verdicts[quick == nil] = true
		})
		if len(verdicts) != 2 {
			t.Errorf("%s: every body drew the same verdict", r.id)
		}
	}
}
