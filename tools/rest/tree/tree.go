// Package tree reads JSON and YAML documents into one light form that assumes nothing of their shape.
// Real API descriptions break their specification in too many ways for typed structs.
package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// maxValues bounds a tree's memory, which a document of tiny values would otherwise multiply forty times.
const maxValues = 12_000_000

// Node is a JSON value. Every method accepts a nil node, which stands for an absent one.
// A tree is not safe for concurrent use.
type Node struct {
	// Key is the node's name in its parent, if that is an object.
	Key string
	// Raw is the node's text, in the document.
	Raw      wire.Value
	children []Node
	// index is built for a large object on first use.
	index map[string]*Node
}

// ParseJSON returns a tree that points into text.
func ParseJSON(text []byte) (*Node, error) {
	p := parser{text: text, decoder: jsontext.NewDecoder(bytes.NewBuffer(text), wire.Lenient), keys: map[string]string{}}
	root := new(Node)
	if err := p.read(root); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text[p.decoder.InputOffset():])) > 0 {
		return nil, fmt.Errorf("text follows the JSON value after offset %d", p.decoder.InputOffset())
	}
	return root, nil
}

// ErrTooManyValues marks a document past the limit on values.
var ErrTooManyValues = fmt.Errorf("it has more than %d million values", maxValues/1_000_000)

type parser struct {
	text    []byte
	decoder *jsontext.Decoder
	keys    map[string]string
	// open holds the children of every unfinished object and array, so that each gets a slice of its exact size.
	open   []Node
	values int
}

func (p *parser) read(node *Node) error {
	if p.values++; p.values > maxValues {
		return ErrTooManyValues
	}
	kind := p.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := p.decoder.ReadValue()
		end := int(p.decoder.InputOffset())
		node.Raw = p.text[end-len(value) : end]
		return err
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	start, first := p.decoder.InputOffset()-1, len(p.open)
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var child Node
		if kind == '{' {
			quoted, err := p.decoder.ReadValue()
			if err != nil {
				return err
			}
			child.Key = p.key(quoted)
		}
		if err := p.read(&child); err != nil {
			return err
		}
		p.open = append(p.open, child)
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	node.Raw, node.children, p.open = p.text[start:p.decoder.InputOffset()], slices.Clone(p.open[first:]), p.open[:first]
	return nil
}

func (p *parser) key(quoted wire.Value) string {
	key, seen := p.keys[string(quoted)]
	if !seen {
		if key = wire.Text(quoted); len(p.keys) < 1<<14 {
			p.keys[string(quoted)] = key
		}
	}
	return key
}

// Kind is the first character of the node's kind of value, as in jsontext, or zero if it is absent.
func (n *Node) Kind() jsontext.Kind {
	if n == nil {
		return 0
	}
	return n.Raw.Kind()
}

// Get returns a member of an object.
func (n *Node) Get(name string) *Node {
	const few = 24
	if n == nil || n.Raw[0] != '{' {
		return nil
	}
	if len(n.children) <= few {
		for i := len(n.children) - 1; i >= 0; i-- {
			if n.children[i].Key == name {
				return &n.children[i]
			}
		}
		return nil
	}
	if n.index == nil {
		n.index = make(map[string]*Node, len(n.children))
		for i := range n.children {
			n.index[n.children[i].Key] = &n.children[i]
		}
	}
	return n.index[name]
}

// Members yields those of an object. Of a repeated name it yields the last, as Get does.
func (n *Node) Members(yield func(*Node) bool) {
	if n.Kind() != '{' {
		return
	}
	for i := range n.children {
		if member := &n.children[i]; n.Get(member.Key) == member && !yield(member) {
			return
		}
	}
}

// Elements yields those of an array.
func (n *Node) Elements(yield func(*Node) bool) {
	if n.Kind() != '[' {
		return
	}
	for i := range n.children {
		if !yield(&n.children[i]) {
			return
		}
	}
}

// Len counts an object's members or an array's elements.
func (n *Node) Len() int {
	if n == nil {
		return 0
	}
	return len(n.children)
}

// Text returns a string's text, or a number or a boolean as written, since YAML leaves "1.0" unquoted.
func (n *Node) Text() string {
	switch n.Kind() {
	case '"':
		return wire.Text(n.Raw)
	case '0', 't', 'f':
		return string(n.Raw)
	}
	return ""
}

// True reports whether the node is true, or a string that says so.
func (n *Node) True() bool { return n.Kind() == 't' || n.Kind() == '"' && n.Text() == "true" }

// Walk visits the node and everything below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for i := range n.children {
		n.children[i].Walk(visit)
	}
}

// Find follows a URI fragment that holds a JSON pointer. Where a step is missing, through may lead on from
// that node, as a reference does.
func (n *Node) Find(fragment string, through func(*Node) *Node) *Node {
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		next := n.step(token)
		if next == nil && through != nil && n != nil {
			next = through(n).step(token)
		}
		n = next
	}
	return n
}

func (n *Node) step(token string) *Node {
	if index, err := strconv.Atoi(token); err == nil && n.Kind() == '[' && index >= 0 && index < len(n.children) {
		return &n.children[index]
	}
	return n.Get(token)
}
