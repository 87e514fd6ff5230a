package tools

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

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

// checkTool checks a tool's schemas. The warning names what was dropped, or something valid that some clients refuse.
func checkTool(name string, definition wire.Object) (tool *Tool, checked wire.Object, warning string, err error) {
	if definition.Get("inputSchema") == nil {
		return nil, nil, "", errors.New("it has no inputSchema")
	}
	schema, text, err := checkObjectSchema(definition.Get("inputSchema"))
	if err != nil {
		return nil, nil, "", fmt.Errorf("inputSchema %w", err)
	}
	annotations := definition.Object("annotations")
	tool = &Tool{Name: name, ReadOnly: annotations.True("readOnlyHint"), Destructive: isDestructive(name, annotations)}
	if bytes.Contains(text, []byte("x-mcp-header")) {
		if tool.Mirrored, err = wire.MirroredParams(schema); err != nil {
			return nil, nil, "", err
		}
	}
	definition, warning = definition.With("inputSchema", text), schemaWarning(schema)
	output := definition.Get("outputSchema")
	if wire.AsObject(output).Text("type") == "object" {
		_, output, err = checkObjectSchema(output)
	} else {
		err = checkReferences(output)
	}
	// The tool works without an output schema, so a broken one costs only itself.
	if err != nil {
		return tool, definition.Without("outputSchema"), "outputSchema was dropped: it " + err.Error(), nil
	} else if output != nil {
		definition = definition.With("outputSchema", output)
	}
	return tool, definition, warning, nil
}

// checkObjectSchema returns a schema in the form that clients' own parsers demand of its root, where
// that means the same. The text is unchanged if it had that form.
func checkObjectSchema(text wire.Value) (wire.Object, wire.Value, error) {
	original := wire.AsObject(text)
	schema := original
	if schema.Get("type") == nil {
		schema = schema.With("type", wire.String("object"))
	}
	for _, name := range []string{"properties", "required"} {
		if schema.Get(name).Kind() == 'n' {
			schema = schema.Without(name)
		}
	}
	properties, required := schema.Object("properties"), schema.Array("required")
	switch {
	case original == nil, properties == nil && schema.Get("properties") != nil:
		return nil, nil, errors.New("does not have objects with distinct members as its root and its properties")
	case schema.Text("type") != "object":
		return nil, nil, errors.New(`does not have the type "object"`)
	case required == nil && schema.Get("required") != nil, slices.ContainsFunc(required, func(name wire.Value) bool { return name.Kind() != '"' }):
		return nil, nil, errors.New(`has a "required" that is not an array of strings`)
	}
	respelt := false
	for i, property := range properties {
		if spelling, isBoolean := booleanSchemas[string(property.Value)]; isBoolean {
			properties[i].Value, respelt = spelling, true
		} else if property.Value.Kind() != '{' {
			return nil, nil, fmt.Errorf("has the property %.100q, which is not a schema", property.Name)
		}
	}
	if respelt {
		schema = schema.With("properties", properties.Value())
	}
	if !slices.EqualFunc(schema, original, func(a, b wire.Member) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }) {
		text = schema.Value()
	}
	return schema, text, checkReferences(text)
}

var booleanSchemas = map[string]wire.Value{"true": wire.Value("{}"), "false": wire.Value(`{"not":{}}`)}

func schemaWarning(schema wire.Object) string {
	for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
		if schema.Get(keyword) != nil {
			return "some clients refuse " + keyword + " at the root of an inputSchema"
		}
	}
	for _, property := range schema.Object("properties") {
		if !IsSafeKey(property.Name) {
			return fmt.Sprintf("some clients refuse the property name %.100q", property.Name)
		}
	}
	return ""
}
