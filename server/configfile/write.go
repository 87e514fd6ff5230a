package configfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// keyOrder is that of the contract's own keys. Those that it lacks come last.
var keyOrder = strings.Fields(`version organization servers apis toolsets compositions id type name operationId method path source target label description
	url command args cwd env headers oauth document baseUrl auth tags operationIds include exclude readOnly mode
	approval approvalOverrides overrides draft nodes edges config`)

// Write returns the file for a configuration, with a variable in the place of each mask. The same configuration
// always gives the same text.
func Write(configuration api.Configuration) ([]byte, error) {
	schema, err := schemaOfFile()
	if err != nil {
		return nil, err
	}
	root, err := tree.ParseJSON(wire.Marshal(configuration))
	if err != nil {
		return nil, err
	}
	text, err := yaml.Dump(variableNames{}.toYAML(root, schema, nil), yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false), yaml.WithUnicode(true))
	return append(text, "...\n"...), err
}

func (taken variableNames) toYAML(value *tree.Node, schema *openapi3.Schema, path keyPath) *yaml.Node {
	if schema == nil {
		schema = new(openapi3.Schema)
	}
	inner := func(described *openapi3.SchemaRef) *openapi3.Schema {
		return cmp.Or(described, new(openapi3.SchemaRef)).Value
	}
	node := new(yaml.Node)
	switch value.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
		members := lastOfEachName(value)
		if len(schema.Properties) > 0 {
			rank := func(member *tree.Node) uint { return uint(slices.Index(keyOrder, member.Key)) }
			slices.SortStableFunc(members, func(a, b *tree.Node) int { return cmp.Compare(rank(a), rank(b)) })
		}
		for _, member := range members {
			described := inner(cmp.Or(schema.Properties[member.Key], schema.AdditionalProperties.Schema))
			node.Content = append(node.Content, textNode(member.Key), taken.toYAML(member, described, path.to(member.Key)))
		}
		// A small thing within an entry, such as an edge, is one line.
		if len(path) > 3 {
			flowIfSmall(node)
		}
	case '[':
		node.Kind = yaml.SequenceNode
		for element := range value.Elements {
			node.Content = append(node.Content, taken.toYAML(element, inner(schema.Items), path.to(strconv.Itoa(len(node.Content)))))
		}
		flowIfSmall(node)
	case '"':
		return textNode(taken.unexpand(value.Text(), path))
	default:
		node.Kind, node.Value = yaml.ScalarNode, string(value.Raw)
	}
	return node
}

// lastOfEachName is for a stored document that repeats a key, which a file may not.
func lastOfEachName(object *tree.Node) (members []*tree.Node) {
	for member := range object.Members {
		if object.Get(member.Key) == member {
			members = append(members, member)
		}
	}
	return members
}

func flowIfSmall(node *yaml.Node) {
	const width = 80
	size := 0
	for _, child := range node.Content {
		if size += len(child.Value) + len(", "); child.Kind != yaml.ScalarNode || size > width {
			return
		}
	}
	node.Style = yaml.FlowStyle
}

// textNode leaves quoting to the library, except for text that a plain or a block style would not give back.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
