package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSchemaSize = 32 << 10
	draft2020     = "https://json-schema.org/draft/2020-12/schema"
	schemaURL     = "urn:corpus:input"
)

var (
	toolName    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	propertyKey = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	// linking finds the keywords by which one part of a schema can depend on another.
	linking = regexp.MustCompile(`"\$(ref|dynamicRef|id|anchor|dynamicAnchor)"`)

	// The keywords whose values are schemas or lists of them, and those whose values are maps of them.
	nesting = []string{"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"}
	naming = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)

// finding is one fault, or one reason for leaving something out. Findings of a kind are counted together.
type finding struct{ kind, detail string }

// checkName judges a name and adds it to those seen.
func checkName(name string, seen map[string]bool) *finding {
	defer func() { seen[name] = true }()
	switch {
	case !toolName.MatchString(name):
		return &finding{"a tool's name is not " + toolName.String(), name}
	case seen[name]:
		return &finding{"two tools have one name", name}
	}
	return nil
}

// schemaRules checks input schemas against what every client accepts. It may be used concurrently.
type schemaRules struct {
	// sound holds the digests of the arguments' schemas that have passed. An API's tools share most of
	// theirs, and compiling takes most of a run.
	sound sync.Map
}

// check returns the first rule that a schema breaks, or nil.
func (r *schemaRules) check(schema jsontext.Value) *finding {
	if len(schema) > maxSchemaSize {
		return &finding{"a schema is over 32 KB", fmt.Sprint(len(schema), " bytes")}
	}
	var root struct {
		Properties members `json:"properties,omitzero"`
		Rest       members `json:",embed"`
	}
	if err := json.Unmarshal(schema, &root); err != nil {
		return &finding{"a schema's root is not a plain object", err.Error()}
	}
	if string(root.Rest["type"]) != `"object"` || root.Rest["oneOf"] != nil || root.Rest["anyOf"] != nil || root.Rest["allOf"] != nil {
		return &finding{"a schema's root is not a plain object", string(schema)}
	}
	var fresh [][sha256.Size]byte
	if !linking.Match(schema) {
		for key, property := range root.Properties {
			digest := sha256.Sum256(property)
			if _, known := r.sound.Load(digest); known {
				schema = nil
				root.Properties[key] = jsontext.Value("true")
			} else {
				fresh = append(fresh, digest)
			}
		}
	}
	if schema == nil {
		var err error
		if schema, err = json.Marshal(root, json.Deterministic(true)); err != nil {
			return &finding{"a schema is not JSON", err.Error()}
		}
	}
	whole := sha256.Sum256(schema)
	if _, known := r.sound.Load(whole); known {
		return nil
	}
	if fault := checkWhole(schema); fault != nil {
		return fault
	}
	for _, digest := range fresh {
		r.sound.Store(digest, true)
	}
	if !linking.Match(schema) {
		r.sound.Store(whole, true)
	}
	return nil
}

func checkWhole(schema jsontext.Value) *finding {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return &finding{"a schema is not JSON", err.Error()}
	}
	if fault := checkNode(tree, schema); fault != nil {
		return fault
	}
	if _, err := compile(jsonschema.NewCompiler(), tree); err != nil {
		lines := strings.Split(err.Error(), "\n")
		if _, invalid := errors.AsType[*jsonschema.SchemaValidationError](err); invalid {
			lines = lines[len(lines)-1:] // The innermost cause.
		}
		return &finding{"a schema does not compile: " + kindOf(lines[0]), lines[0]}
	}
	return nil
}

// checkNode judges the keys and references of a schema, or of a list of them, at every depth.
func checkNode(node any, root jsontext.Value) *finding {
	children, _ := node.([]any)
	if schema, ok := node.(map[string]any); ok {
		if ref, ok := schema["$ref"].(string); ok && resolve(root, ref) == nil {
			return &finding{"a $ref dangles", ref}
		}
		if dialect, ok := schema["$schema"].(string); ok && strings.TrimSuffix(dialect, "#") != draft2020 {
			return &finding{"a schema names another dialect", dialect}
		}
		for _, keyword := range nesting {
			if child := schema[keyword]; child != nil {
				children = append(children, child)
			}
		}
		for _, keyword := range naming {
			named, _ := schema[keyword].(map[string]any)
			for key, child := range named {
				if keyword == "properties" && !propertyKey.MatchString(key) {
					return &finding{"a property's key is not " + propertyKey.String(), key}
				}
				children = append(children, child)
			}
		}
	}
	for _, child := range children {
		if fault := checkNode(child, root); fault != nil {
			return fault
		}
	}
	return nil
}

// compile reads a schema as JSON Schema 2020-12, with no means to load another.
func compile(compiler *jsonschema.Compiler, tree any) (*jsonschema.Schema, error) {
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaURL, tree); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}
