package expr

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// MaxValue bounds a value as JSON, in bytes.
	MaxValue = 4 << 20
	// maxDepth bounds the lists and objects within each other.
	maxDepth = 200
)

var (
	errTooLarge = errors.New("the value is larger than the limit of 4 MiB")
	errTooDeep  = errors.New("the value is nested deeper than the limit of 200 levels")
)

// Check refuses valid JSON that is too large or too deep.
func Check(text wire.Value) error {
	if len(text) > MaxValue {
		return errTooLarge
	} else if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxDepth {
		return nil
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), wire.Lenient); ; {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return err
		} else if decoder.StackDepth() > maxDepth {
			return errTooDeep
		}
	}
}

// Decode reads JSON, and refuses an object that has a name twice. The value points into the text.
func Decode(text wire.Value) (Value, error) {
	if len(text) > MaxValue {
		return nil, errTooLarge
	}
	return decode(jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)), text)
}

func decode(from *jsontext.Decoder, text wire.Value) (Value, error) {
	token, err := from.ReadToken()
	if err != nil {
		return nil, err
	} else if from.StackDepth() > maxDepth {
		return nil, errTooDeep
	}
	switch token.Kind() {
	case 'n':
		return types.NullValue, nil
	case 't', 'f':
		return types.Bool(token.Bool()), nil
	case '"':
		return types.String(token.String()), nil
	case '0':
		return number(token.String()), nil
	}
	isList, start := token.Kind() == '[', from.InputOffset()-1
	var parts []Value
	for kind := from.PeekKind(); kind != ']' && kind != '}'; kind = from.PeekKind() {
		part, err := decode(from, text)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err = from.ReadToken(); err != nil {
		return nil, err
	} else if isList {
		read := newList(parts)
		read.text = text[start:from.InputOffset()]
		return read, nil
	}
	read := newObject()
	for member := range slices.Chunk(parts, 2) {
		read.add(member[0], member[1])
	}
	read.text = text[start:from.InputOffset()]
	return read, nil
}

// Canonical returns JSON that is the same for equal values, whatever the order of members and the spelling of numbers.
func Canonical(value Value) (wire.Value, error) {
	return encoder{isCanonical: true, limit: maxHeld}.append(nil, value)
}

// encode returns a value as JSON. Numbers, lists and objects that were read keep their text.
func encode(value Value) (wire.Value, error) { return encoder{limit: MaxValue}.append(nil, value) }

type encoder struct {
	isCanonical bool
	limit       int
}

func (e encoder) append(dst []byte, value Value) (_ []byte, err error) {
	if text := shapeOf(value).text; text != nil && !e.isCanonical {
		dst = append(dst, text...)
	} else if dst, err = e.appendAnew(dst, value); err != nil {
		return nil, err
	}
	if len(dst) > e.limit {
		return nil, errTooLarge
	}
	return dst, nil
}

func (e encoder) appendAnew(dst []byte, value Value) (_ []byte, err error) {
	switch value := value.(type) {
	case types.Null:
		return append(dst, "null"...), nil
	case types.Bool:
		return strconv.AppendBool(dst, bool(value)), nil
	case types.Int, types.Uint, types.Double, decimal:
		return e.appendNumber(dst, value)
	case types.String:
		return wire.AppendString(dst, string(value)), nil
	case types.Bytes:
		return wire.AppendString(dst, base64.StdEncoding.EncodeToString(value)), nil
	case types.Timestamp, types.Duration:
		return e.append(dst, value.ConvertToType(types.StringType))
	case *types.Optional:
		if !value.HasValue() {
			return e.append(dst, types.NullValue)
		}
		return e.append(dst, value.GetValue())
	case *object:
		return e.appendObject(dst, value)
	case *list:
		dst = append(dst, '[')
		for _, element := range elementsOf(value) {
			if dst, err = e.append(separate(dst), element); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	return nil, fmt.Errorf("JSON has no value of the type %s", value.Type().TypeName())
}

func (e encoder) appendNumber(dst []byte, value Value) ([]byte, error) {
	if e.isCanonical {
		if exact, err := exactly(value); err == nil {
			exact.Reduce(exact)
			return exact.Append(dst, 'G'), nil
		}
	}
	text, err := numberText(value)
	return append(dst, text...), err
}

func (e encoder) appendObject(dst []byte, from *object) (_ []byte, err error) {
	keys := from.keys
	if slices.ContainsFunc(keys, func(key Value) bool { return key.Type() != types.StringType }) {
		return nil, errors.New("the keys of a JSON object must be strings")
	} else if e.isCanonical {
		keys = slices.SortedFunc(slices.Values(keys), func(a, b Value) int { return cmp.Compare(a.(types.String), b.(types.String)) })
	}
	dst = append(dst, '{')
	for _, key := range keys {
		if dst, err = e.append(append(wire.AppendString(separate(dst), string(key.(types.String))), ':'), from.Get(key)); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// separate adds a comma, unless a list or an object has only just begun.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}
