package document

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func parse(t *testing.T, source Source, want ...string) string {
	t.Helper()
	result, err := Parse(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	result.RawSpec = nil
	text := string(wire.Marshal(result))
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("the result lacks %s: %s", part, text)
		}
	}
	return text
}

const swagger = `# A comment
swagger: 2.0
info: {title: Café, version: 1.10}
host: api.example.com
basePath: /v1/
schemes: [http, https]
x-common: &common
  responses:
    200: {description: Fine, schema: {type: string}}
paths:
  /pets/{id}:
    post:
      <<: *common
      parameters:
        - {name: ids, in: query, type: array, items: {type: integer}}
        - {name: tags, in: query, type: array, collectionFormat: multi, items: {type: string, enum: [no, 007, 2020-01-01]}}
        - {name: photo, in: formData, type: file, required: true}
    put:
      <<: *common
      parameters:
        - $ref: "#/paths/~1pets~1%7Bid%7D/post/parameters/0"
        - {name: pet, in: body, schema: {$ref: "#/definitions/Alias/properties/name"}}
definitions:
  Alias: {$ref: "#/definitions/Pet"}
  Pet: {properties: {name: {type: string, maxLength: 0x10}}}
`

func TestSwaggerHoweverItIsSaved(t *testing.T) {
	clean := parse(t, Source{Text: []byte(swagger)},
		`"version":"1.10"`, `"baseUrl":"https://api.example.com/v1"`, `"operationId":"post_pets_by_id"`, `"200":{"description":"Fine"`,
		`"explode":false,"in":"query","name":"ids"`, `"explode":true,"in":"query","name":"tags"`, `["no","007","2020-01-01"]`,
		`"contentType":"multipart/form-data"`, `"contentEncoding":"base64"`, `"schema":{"type":"string","maxLength":16}`,
		`"operation":"POST /pets/{id}","operationId":"post_pets_by_id","reason":"the path's \"id\" is not declared`)
	asJSON, _ := Parse(t.Context(), Source{Text: []byte(swagger)})
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swagger)
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(swagger, "\n", "\r\n"), "---\n" + swagger + "...\n", wide,
		strings.ReplaceAll(swagger, "in: query", "in: Query"), "\ufeff " + string(asJSON.RawSpec), "// A comment\n" + string(asJSON.RawSpec), strings.TrimSuffix(string(asJSON.RawSpec), "}") + ",}",
	} {
		if got := parse(t, Source{Text: []byte(saved)}); got != clean {
			t.Errorf("%.40q gave %s", saved, got)
		}
	}
	if indented := strings.ReplaceAll(strings.TrimPrefix(swagger, "# A comment"), "\n", "\n  "); parse(t, Source{Text: []byte(indented)}) != clean {
		t.Error("an indented document gave another result")
	}
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	from, _ := url.Parse("https://me:hush@example.com/specs/api.json?key=hush")
	text := parse(t, Source{URL: from, Text: []byte(`{"openapi":"3.2.0","servers":[{"url":"https://{tenant}.example.com"},{"url":"v3"}],"webhooks":{"new":{}},"paths":{
		"/a":{"query":{"operationId":"same","parameters":[{"name":"all","in":"querystring","content":{"application/json":{}}},{"name":"Accept","in":"header"},
				{"name":"x","in":"nowhere"},{"name":"y","in":"path"},{"$ref":"#/loop"}]},
			"additionalOperations":{"COPY":{"operationId":"same","servers":[{"url":"https://example.com/other"}],"requestBody":{"$ref":"#/gone"}},"CONNECT":{}},"get":7},
		"/b":{"$ref":"other.json"},"/../c":{"get":{}}},"loop":{"$ref":"#/loop"}}`)},
		`"baseUrl":"https://example.com/specs/v3"`, "{tenant} has no default", `"isWrite":false,"method":"QUERY"`, `"in":"querystring"`,
		`"operationId":"same_2"`, "an earlier operation has the id", `"serverUrl":"/other"`, "#/gone", "Accept is set by the gateway", "known location",
		"the path does not have it", "leads in a circle", `"operation":"CONNECT /a"`, `"operation":"GET /a"`, `"operation":"/b"`, `"operation":"GET /../c"`, "webhook new")
	if strings.Contains(text, "hush") {
		t.Errorf("the document's own credentials are in %s", text)
	}
}

func TestFilesFollowsOnlyRelativeReferences(t *testing.T) {
	disk := map[string]string{"parts/a b.yaml": "\ufeffx: {$ref: '../../shared.json#/y'}", "../shared.json": `{"y":{"$ref":"here/parts/missing.json"}}`}
	var asked []string
	files, err := Files([]byte(`[{"$ref":"./parts/a%20b.yaml"},{"$ref":"/etc/x"},{"$ref":"file:///etc/x"},{"$ref":"https://example.com/x"},{"$ref":"#/a"}]`),
		func(name string) ([]byte, error) {
			if asked = append(asked, name); disk[name] == "" {
				return nil, errors.New("missing")
			}
			return []byte(disk[name]), nil
		})
	if got := strings.Join(asked, "|"); err != nil || len(files) != 2 || files["parts/a b.yaml"][0] != 'x' || got != "parts/a b.yaml|../shared.json|../here/parts/missing.json" {
		t.Errorf("asked for %s, got %q and %v", got, files, err)
	}
}

func TestRepetitionIsBounded(t *testing.T) {
	many := func(format string) string {
		members := make([]string, 1000)
		for i := range members {
			members[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(members, ",")
	}
	text := `{"openapi":"3.0.0","x":{"get":{"description":"` + strings.Repeat("d", 100_000) + `"}},"paths":{` + many(`"/%d":{"$ref":"#/x"}`) + `}}`
	if _, err := Parse(t.Context(), Source{Text: []byte(text)}); err == nil || !strings.Contains(err.Error(), "repeat descriptions") {
		t.Errorf("a description repeated for 100 MB gave %v", err)
	}
	text = `{"openapi":"3.0.0","paths":{"/a":{"get":{"parameters":[` + many(`{"$ref":"#/missing%d"}`) + `]}}}}`
	result, err := Parse(t.Context(), Source{Text: []byte(text)})
	if count := len(result.Warnings); err != nil || count < maxWarnings || count > maxWarnings+1 {
		t.Errorf("got %d warnings and the error %v", count, err)
	}
}
