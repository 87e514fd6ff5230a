package expr

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// MaxValue bounds a value as JSON, in bytes.
const MaxValue = 4 << 20

// ErrTooLarge is the error for a value past MaxValue.
var ErrTooLarge = errors.New("the value is larger than the limit of 4 MiB")

// Value is what expressions work on. It does not change.
type Value = ref.Val

// hugeNumber is a number that none of CEL's types holds. It passes through as written, and takes no arithmetic.
type hugeNumber struct{ types.String }

var hugeNumberType = types.NewOpaqueType("number beyond 64 bits")

func (hugeNumber) Type() ref.Type { return hugeNumberType }

func (n hugeNumber) Equal(other Value) Value { return types.Bool(other == Value(n)) }

// Decode reads JSON, and refuses an object that has a name twice.
func Decode(text wire.Value) (Value, error) {
	if len(text) > MaxValue {
		return nil, ErrTooLarge
	}
	return decode(jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)))
}

func decode(from *jsontext.Decoder) (Value, error) {
	token, err := from.ReadToken()
	if err != nil {
		return nil, err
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
	isList := token.Kind() == '['
	var parts []Value
	for kind := from.PeekKind(); kind != ']' && kind != '}'; kind = from.PeekKind() {
		part, err := decode(from)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err = from.ReadToken(); err != nil || isList {
		return types.NewRefValList(types.DefaultTypeAdapter, parts), err
	}
	members := make(map[Value]Value, len(parts)/2)
	for member := range slices.Chunk(parts, 2) {
		members[member[0]] = member[1]
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, members), nil
}

func number(text string) Value {
	if !bytes.ContainsAny([]byte(text), ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(n)
		} else if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return types.Uint(n)
		}
	} else if n, err := strconv.ParseFloat(text, 64); err == nil {
		return types.Double(n)
	}
	return hugeNumber{types.String(text)}
}

// Encode returns a value as JSON, with the members of each object in order, so equal values read alike.
func Encode(value Value) (wire.Value, error) { return appendJSON(nil, value) }

func appendJSON(dst []byte, value Value) (_ []byte, err error) {
	switch value := value.(type) {
	case types.Null:
		dst = append(dst, "null"...)
	case types.Bool, types.Int, types.Uint:
		dst = fmt.Append(dst, value.Value())
	case hugeNumber:
		dst = append(dst, value.String...)
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return nil, fmt.Errorf("JSON has no number %v", float64(value))
		}
		dst = append(dst, wire.Marshal(float64(value))...)
	case types.String:
		dst = wire.AppendString(dst, string(value))
	case types.Bytes:
		dst = wire.AppendString(dst, base64.StdEncoding.EncodeToString(value))
	case types.Timestamp, types.Duration:
		return appendJSON(dst, value.ConvertToType(types.StringType))
	case *types.Optional:
		if !value.HasValue() {
			return appendJSON(dst, types.NullValue)
		}
		return appendJSON(dst, value.GetValue())
	case traits.Mapper:
		dst, err = appendObject(dst, value)
	case traits.Lister:
		dst = append(dst, '[')
		for each := value.Iterator(); err == nil && each.HasNext() == types.True; {
			dst, err = appendJSON(separate(dst), each.Next())
		}
		dst = append(dst, ']')
	default:
		return nil, fmt.Errorf("JSON has no value of the type %s", value.Type().TypeName())
	}
	if len(dst) > MaxValue {
		return nil, ErrTooLarge
	}
	return dst, err
}

func appendObject(dst []byte, object traits.Mapper) (_ []byte, err error) {
	members := map[types.String]Value{}
	for each := object.Iterator(); each.HasNext() == types.True; {
		name, ok := each.Next().(types.String)
		if !ok {
			return nil, errors.New("the keys of a JSON object must be strings")
		}
		members[name] = object.Get(name)
	}
	dst = append(dst, '{')
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if dst, err = appendJSON(append(wire.AppendString(separate(dst), string(name)), ':'), members[name]); err != nil {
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
