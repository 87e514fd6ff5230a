package tools

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// memberKinds gives the JSON type of each member that clients check in a list entry or its annotations.
// The kind 't' stands for both booleans.
var memberKinds = map[string]jsontext.Kind{
	"name": '"', "title": '"', "description": '"', "uri": '"', "uriTemplate": '"', "mimeType": '"', "size": '0',
	"inputSchema": '{', "outputSchema": '{', "annotations": '{', "_meta": '{', "arguments": '[', "icons": '[',
	"readOnlyHint": 't', "destructiveHint": 't', "idempotentHint": 't', "openWorldHint": 't',
}

var kindNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", '{': "an object", '[': "an array", 't': "a boolean"}

// checkDefinition returns a list entry as clients accept it, or the reason that they would not.
func checkDefinition(kind Kind, definition wire.Object) (wire.Object, error) {
	if definition == nil {
		return nil, errors.New("the entry is not an object with distinct members")
	}
	definition, err := checkMembers(definition)
	if err != nil {
		return nil, err
	}
	if definition.Text(Kinds[kind].Key) == "" {
		return nil, fmt.Errorf("it has no %s", Kinds[kind].Key)
	}
	if definition.Get("name") == nil {
		definition = definition.With("name", definition.Get(Kinds[kind].Key))
	}
	if annotations := definition.Object("annotations"); annotations != nil {
		checked, err := checkMembers(annotations)
		if err != nil {
			return nil, fmt.Errorf("in annotations, %w", err)
		}
		if len(checked) < len(annotations) {
			definition = definition.With("annotations", checked.Value())
		}
	}
	return definition, nil
}

// checkMembers drops known members that are null, which some servers write for "absent".
func checkMembers(object wire.Object) (wire.Object, error) {
	for _, member := range object {
		want, known := memberKinds[member.Name]
		switch got := member.Value.Kind(); {
		case !known, got == want, got == 'f' && want == 't':
		case got == 'n':
			object = object.Without(member.Name)
		default:
			return nil, fmt.Errorf("%s is not %s", member.Name, kindNames[want])
		}
	}
	return object, nil
}

// checkTool checks a tool's schemas. The warning names something valid that some clients refuse.
func checkTool(name string, definition wire.Object) (tool *Tool, checked wire.Object, warning string, err error) {
	schema := definition.Object("inputSchema")
	if schema == nil {
		return nil, nil, "", errors.New("it has no inputSchema")
	}
	if schema.Get("type") == nil {
		schema = schema.With("type", wire.String("object"))
		definition = definition.With("inputSchema", schema.Value())
	}
	if err := checkRoot(schema); err != nil {
		return nil, nil, "", err
	}
	for _, member := range []string{"inputSchema", "outputSchema"} {
		if reference := danglingReference(definition.Get(member)); reference != "" {
			return nil, nil, "", fmt.Errorf("%s refers to %.100q, which it does not define", member, reference)
		}
	}
	tool = &Tool{Name: name, ReadOnly: definition.Object("annotations").True("readOnlyHint")}
	if bytes.Contains(definition.Get("inputSchema"), []byte("x-mcp-header")) {
		if tool.Mirrored, err = wire.MirroredParams(schema); err != nil {
			return nil, nil, "", err
		}
	}
	return tool, definition, schemaWarning(schema), nil
}

func checkRoot(schema wire.Object) error {
	if schema.Text("type") != "object" {
		return errors.New(`inputSchema does not have the type "object"`)
	}
	if properties := schema.Get("properties"); properties != nil && properties.Kind() != '{' {
		return errors.New("inputSchema.properties is not an object")
	}
	if required := schema.Get("required"); required != nil && required.Kind() != '[' {
		return errors.New("inputSchema.required is not an array")
	}
	return nil
}

var portablePropertyName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

func schemaWarning(schema wire.Object) string {
	for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
		if schema.Get(keyword) != nil {
			return "some clients refuse " + keyword + " at the root of an inputSchema"
		}
	}
	for _, property := range schema.Object("properties") {
		if !portablePropertyName.MatchString(property.Name) {
			return fmt.Sprintf("some clients refuse the property name %.100q", property.Name)
		}
	}
	return ""
}

// danglingReference returns a JSON pointer in a $ref that leads nowhere in the schema, or "".
func danglingReference(schema wire.Value) string {
	var root any
	if !bytes.Contains(schema, []byte(`"$ref"`)) || json.Unmarshal(schema, &root, wire.Lenient) != nil {
		return ""
	}
	return findDangling(root, root)
}

var (
	// dataKeywords hold instances, in which "$ref" is only text.
	dataKeywords = []string{"const", "default", "enum", "examples", "example"}
	// namingKeywords hold schemas under names that are no keywords.
	namingKeywords = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
)

func findDangling(node, root any) string {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			if reference := findDangling(element, root); reference != "" {
				return reference
			}
		}
	case map[string]any:
		if id, _ := node["$id"].(string); id != "" && id[0] != '#' {
			root = node
		}
		if reference, _ := node["$ref"].(string); strings.HasPrefix(reference, "#/") && !resolves(reference, root) {
			return reference
		}
		for name, child := range node {
			if slices.Contains(dataKeywords, name) {
				continue
			}
			if named, ok := child.(map[string]any); ok && slices.Contains(namingKeywords, name) {
				child = slices.Collect(maps.Values(named))
			}
			if reference := findDangling(child, root); reference != "" {
				return reference
			}
		}
	}
	return ""
}

func resolves(reference string, node any) bool {
	pointer := reference[1:]
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[token]
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(parent) {
				return false
			}
			node = parent[index]
		default:
			return false
		}
	}
	return node != nil
}
