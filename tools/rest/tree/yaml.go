package tree

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const maxDepth = 10_000

// ParseYAML reads the first document of a YAML text, by way of JSON. Keys become strings, dates stay text,
// and numbers keep their digits.
func ParseYAML(text []byte) (*Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	converted, err := YAMLToJSON(document.Content[0], len(text))
	if err != nil {
		return nil, err
	}
	return ParseJSON(converted)
}

// YAMLToJSON converts a node as ParseYAML does. The size of the text that it came from bounds what aliases may add.
func YAMLToJSON(node *yaml.Node, size int) ([]byte, error) {
	// Anchors are for repeating things, but nine levels of ten aliases would fill any memory.
	w := jsonWriter{limit: min(8<<20+20*size, 256<<20), open: map[*yaml.Node]bool{}}
	err := w.write(node, 0)
	return w.text, err
}

type jsonWriter struct {
	text []byte
	// steps counts the work of merging, which may write nothing.
	limit, steps int
	// open holds the anchored nodes that are being written.
	open map[*yaml.Node]bool
}

func (w *jsonWriter) enter(node *yaml.Node, depth int) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch w.steps++; {
	case len(w.text)+w.steps > w.limit:
		return nil, fmt.Errorf("its aliases expand to more than %d MiB", w.limit>>20)
	case depth > maxDepth:
		return nil, fmt.Errorf("its nesting exceeds the depth of %d", maxDepth)
	case w.open[node]:
		return nil, fmt.Errorf("the alias of the anchor %q on line %d is inside that anchor", node.Anchor, node.Line)
	}
	if node.Anchor != "" {
		w.open[node] = true
	}
	return node, nil
}

func (w *jsonWriter) write(node *yaml.Node, depth int) error {
	node, err := w.enter(node, depth)
	if err != nil {
		return err
	}
	defer delete(w.open, node)
	switch node.Kind {
	case yaml.MappingNode:
		w.text = append(w.text, '{')
		err = w.members(node, map[string]bool{}, depth)
		w.close('}')
	case yaml.SequenceNode:
		w.text = append(w.text, '[')
		for _, element := range node.Content {
			if err := w.write(element, depth+1); err != nil {
				return err
			}
			w.text = append(w.text, ',')
		}
		w.close(']')
	default:
		w.text = appendScalar(w.text, node)
	}
	return err
}

func (w *jsonWriter) close(bracket byte) {
	if last := len(w.text) - 1; w.text[last] == ',' {
		w.text = w.text[:last]
	}
	w.text = append(w.text, bracket)
}

// members writes a mapping's own members, and then those of its merge keys that are not written yet.
func (w *jsonWriter) members(mapping *yaml.Node, written map[string]bool, depth int) error {
	var merged []*yaml.Node
	var own []string
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if w.steps++; key.ShortTag() == "!!merge" {
			merged = append(merged, value)
		} else if !written[key.Value] {
			own = append(own, key.Value)
			w.text = append(wire.AppendString(w.text, key.Value), ':')
			if err := w.write(value, depth+1); err != nil {
				return err
			}
			w.text = append(w.text, ',')
		}
	}
	for _, name := range own {
		written[name] = true
	}
	return w.merge(merged, written, depth)
}

func (w *jsonWriter) merge(sources []*yaml.Node, written map[string]bool, depth int) error {
	for _, source := range sources {
		source, err := w.enter(source, depth)
		if err != nil {
			return err
		}
		if source.Kind == yaml.SequenceNode {
			err = w.merge(source.Content, written, depth+1)
		} else {
			err = w.members(source, written, depth+1)
		}
		if delete(w.open, source); err != nil {
			return err
		}
	}
	return nil
}

func appendScalar(text []byte, node *yaml.Node) []byte {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return append(text, "null"...)
	case tag == "!!bool":
		return strconv.AppendBool(text, strings.EqualFold(node.Value, "true"))
	case tag != "!!int" && tag != "!!float":
	case wire.Value(node.Value).Kind() == '0' && wire.Value(node.Value).IsValid():
		return append(text, node.Value...)
	case len(node.Value) > 1 && strings.ContainsAny(node.Value[:1], "0+") && node.Value[1] >= '0' && node.Value[1] <= '9':
		// A code such as 007 or +44 is meant as text, whatever YAML makes of it.
	default:
		if integer, ok := new(big.Int).SetString(node.Value, 0); ok {
			return integer.Append(text, 10)
		} else if number, err := strconv.ParseFloat(node.Value, 64); err == nil && !strings.ContainsAny(node.Value, "nN") {
			return strconv.AppendFloat(text, number, 'g', -1, 64)
		}
	}
	return wire.AppendString(text, node.Value)
}
