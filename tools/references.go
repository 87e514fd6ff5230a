package tools

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// checkReferences returns an error if a $ref leads to nothing in the schema. Clients fetch no other document.
func checkReferences(schema wire.Value) error {
	var root any
	if !bytes.Contains(schema, []byte(`"$ref"`)) || json.Unmarshal(schema, &root, wire.Lenient) != nil {
		return nil //nolint:nilerr // Only a number beyond float64 fails, and that is no reference.
	}
	found := references{names: map[string]bool{}}
	found.collect(root, root)
	for _, reference := range found.named {
		document, _, _ := strings.Cut(reference, "#")
		if !found.names[reference] && !found.names[path.Base(document)] && !strings.Contains(document, "://json-schema.org/") {
			found.dangling = append(found.dangling, reference)
		}
	}
	if len(found.dangling) > 0 {
		return fmt.Errorf("refers to %.100q, which it does not define", slices.Min(found.dangling))
	}
	return nil
}

type references struct {
	// names holds each anchor after a #, and the last segment of each $id.
	names map[string]bool
	// named holds the references that are no pointers, and dangling the pointers that lead nowhere.
	named, dangling []string
}

var (
	// dataKeywords hold instances, in which "$ref" is only text.
	dataKeywords = []string{"const", "default", "enum", "examples", "example"}
	// namingKeywords hold schemas under names that are no keywords.
	namingKeywords = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
)

func (r *references) collect(node, root any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			r.collect(element, root)
		}
	case map[string]any:
		if id, _ := node["$id"].(string); id != "" {
			if r.names[path.Base(strings.TrimSuffix(id, "#"))] = true; id[0] != '#' {
				root = node
			}
		}
		for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
			if anchor, ok := node[keyword].(string); ok {
				r.names["#"+anchor] = true
			}
		}
		switch reference, _ := node["$ref"].(string); {
		case reference == "", reference == "#":
		case !strings.HasPrefix(reference, "#/"):
			r.named = append(r.named, reference)
		case !resolves(reference, root):
			r.dangling = append(r.dangling, reference)
		}
		for name, child := range node {
			if named, ok := child.(map[string]any); ok && slices.Contains(namingKeywords, name) {
				child = slices.Collect(maps.Values(named))
			}
			if !slices.Contains(dataKeywords, name) {
				r.collect(child, root)
			}
		}
	}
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
