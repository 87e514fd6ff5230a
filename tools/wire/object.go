// Package wire holds MCP messages and the translation between protocol eras, for both sides of the gateway.
//
// A message is parsed only as deep as the members of its params or result. Their values stay the bytes
// that arrived, so unknown fields and large integers survive, and a payload is scanned once.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Value is one JSON value, as written. Nil means absent.
type Value = jsontext.Value

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value Value
}

// Object is a JSON object with raw values, in the order written. Nil means absent.
// Methods never change their receiver, so an Object may be shared between goroutines.
type Object []Member

// Lenient makes the JSON library accept what peers may send inside a payload: lone surrogates, which
// JavaScript writes, and repeated names, which are the receiver's business.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// ModelOptions encode the generated models, whose tags mean what they do to encoding/json.
var ModelOptions = json.JoinOptions(Lenient, jsonv1.OmitEmptyWithLegacySemantics(true), json.Deterministic(true), jsontext.PreserveRawStrings(true))

// ErrRepeatedName marks an object whose members the gateway reads and that has one of them twice.
var ErrRepeatedName = errors.New("a member is repeated")

// ParseObject splits a JSON object into its members, which point into data.
func ParseObject(data []byte) (Object, error) {
	s := newScanner(data)
	defer s.release()
	object, err := s.object(nil)
	if err != nil {
		return nil, err
	}
	return object, s.end()
}

// ParseArray splits a JSON array into its elements, which point into data.
func ParseArray(data []byte) ([]Value, error) {
	s := newScanner(data)
	defer s.release()
	if err := s.open('[', "an array"); err != nil {
		return nil, err
	}
	elements := []Value{}
	for s.decoder.PeekKind() != ']' {
		element, err := s.value()
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return nil, err
	}
	return elements, s.end()
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) Value {
	for i := range o {
		if o[i].Name == name {
			return o[i].Value
		}
	}
	return nil
}

// Text returns a string member, or "" if it is absent or of another type.
func (o Object) Text(name string) string { return Text(o.Get(name)) }

// True reports whether a member is the literal true.
func (o Object) True(name string) bool { return o.Get(name).Kind() == 't' }

// Object returns an object member, or nil if it is absent or of another type.
func (o Object) Object(name string) Object { return AsObject(o.Get(name)) }

// Array returns the elements of an array member, or nil if it is absent or of another type.
func (o Object) Array(name string) []Value {
	elements, _ := ParseArray(o.Get(name))
	return elements
}

// With returns a copy in which name has value.
func (o Object) With(name string, value Value) Object {
	changed := append(make(Object, 0, len(o)+1), o...)
	for i := range changed {
		if changed[i].Name == name {
			changed[i].Value = value
			return changed
		}
	}
	return append(changed, Member{name, value})
}

// Without returns the object less the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Clone returns a copy that does not point into the parsed bytes.
func (o Object) Clone() Object {
	clone := slices.Clone(o)
	for i := range clone {
		clone[i].Value = bytes.Clone(clone[i].Value)
	}
	return clone
}

// Append writes the object as JSON.
func (o Object) Append(dst []byte) []byte {
	dst = append(dst, '{')
	for i, member := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendString(dst, member.Name), ':')
		dst = append(dst, member.Value...)
	}
	return append(dst, '}')
}

// Value returns the object as JSON.
func (o Object) Value() Value { return o.Append(make([]byte, 0, o.Size())) }

// Size is about the length of the object as JSON.
func (o Object) Size() int {
	size := len("{}")
	for _, member := range o {
		size += len(member.Name) + len(member.Value) + len(`"":,`)
	}
	return size
}

// AsObject returns a value's members, or nil if it is not an object.
func AsObject(value Value) Object {
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value)
	return object
}

// Text returns the text of a JSON string, or "" for any other value.
func Text(value Value) string {
	if value.Kind() != '"' {
		return ""
	}
	if len(value) >= 2 && bytes.IndexByte(value, '\\') < 0 {
		if text, common := commonText(value[1 : len(value)-1]); common {
			return text
		}
		return string(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // An error only reports replaced bad UTF-8.
	return string(text)
}

// commonText spares the allocation for the strings that nearly every message has.
func commonText(text []byte) (string, bool) {
	for _, common := range [...]string{"id", "jsonrpc", "2.0", "method", "params", "result", "name", "arguments", "content", CallTool} {
		if string(text) == common {
			return common, true
		}
	}
	return "", false
}

// AppendString writes text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // An error only reports replaced bad UTF-8.
	return dst
}

// String returns text as a JSON string.
func String(text string) Value { return AppendString(make([]byte, 0, len(text)+2), text) }

// Int returns n as a JSON number.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// Array returns elements as a JSON array.
func Array(elements ...Value) Value {
	size := len("[]") + len(elements)
	for _, element := range elements {
		size += len(element)
	}
	array := append(make(Value, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, element...)
	}
	return append(array, ']')
}

// Marshal encodes a value of one of our own types, all of which have a JSON form.
func Marshal[T any](value T) Value {
	data, err := json.Marshal(value, ModelOptions)
	if err != nil {
		panic(fmt.Sprintf("wire: encode %T: %v", value, err))
	}
	return data
}

// scanner walks JSON in place: over a bytes.Buffer, the decoder copies nothing.
type scanner struct {
	data    []byte
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(data []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.data, s.source = data, *bytes.NewBuffer(data)
	s.decoder.Reset(&s.source, Lenient)
	return s
}

// release leaves the scanner pointing at its data, which the pool lets go of within two collections.
func (s *scanner) release() { scanners.Put(s) }

func (s *scanner) open(kind jsontext.Kind, what string) error {
	token, err := s.decoder.ReadToken()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("expected %s", what)
	}
	return err
}

func (s *scanner) value() (Value, error) {
	value, err := s.decoder.ReadValue()
	end := int(s.decoder.InputOffset())
	return s.data[end-len(value) : end : end], err
}

// object reads the next object. For a member whose value is an object, into may return where the
// members of that one go, so that both levels take one pass.
func (s *scanner) object(into func(name string) *Object) (Object, error) {
	if err := s.open('{', "an object"); err != nil {
		return nil, err
	}
	object := make(Object, 0, 4)
	for s.decoder.PeekKind() != '}' {
		name, err := s.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		member := Member{Name: Text(name)}
		var nested *Object
		if into != nil && s.decoder.PeekKind() == '{' {
			nested = into(member.Name)
		}
		if nested == nil {
			member.Value, err = s.value()
		} else {
			start := int(s.decoder.InputOffset())
			start += bytes.IndexByte(s.data[start:], '{')
			if *nested, err = s.object(nil); err == nil {
				member.Value = s.data[start:s.decoder.InputOffset()]
			}
		}
		if err != nil {
			return nil, err
		}
		object = append(object, member)
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return nil, err
	}
	return object, object.checkNames()
}

func (s *scanner) end() error {
	if len(bytes.Trim(s.data[s.decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// checkNames refuses a repeated name, since the gateway and its peer might each read a different one.
func (o Object) checkNames() error {
	const few = 8
	var later map[string]bool
	for i, member := range o {
		if o[:min(i, few)].Get(member.Name) != nil || later[member.Name] {
			return fmt.Errorf("%w: %.80q", ErrRepeatedName, member.Name)
		}
		if i == few {
			later = make(map[string]bool, len(o))
		}
		if i >= few {
			later[member.Name] = true
		}
	}
	return nil
}
