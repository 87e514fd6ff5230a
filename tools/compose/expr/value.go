package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Value is what expressions work on. It does not change.
type Value = ref.Val

// shape is what a list or an object knows of itself, so that no one walks it to find out.
type shape struct {
	// text is set for one that was read from JSON.
	text wire.Value
	// size is about its length as JSON, where a part that it holds twice counts twice.
	size, depth int
}

func shapeOf(value Value) shape {
	switch value := value.(type) {
	case *list:
		return value.shape
	case *object:
		return value.shape
	case *types.Optional:
		if value.HasValue() {
			return shapeOf(value.GetValue())
		}
	case types.String:
		return shape{size: len(value) + len(`""`)}
	case types.Bytes:
		return shape{size: len(value)}
	case decimal:
		return shape{size: len(value.text)}
	}
	return shape{size: 1}
}

func (s *shape) hold(parts ...Value) {
	for _, part := range parts {
		inner := shapeOf(part)
		s.size, s.depth = s.size+inner.size+len(","), max(s.depth, inner.depth+1)
	}
}

type list struct {
	traits.Lister
	shape
}

func newList(elements []Value) *list {
	l := &list{types.NewRefValList(types.DefaultTypeAdapter, elements), shape{size: 1, depth: 1}}
	l.hold(elements...)
	return l
}

func (l *list) IsZeroValue() bool { return l.Size() == types.IntZero }

// elementsOf may return the list's own slice.
func elementsOf(from traits.Lister) []Value {
	if elements, ok := from.Value().([]Value); ok {
		return elements
	}
	elements := make([]Value, from.Size().(types.Int))
	for i := range elements {
		elements[i] = from.Get(types.Int(i))
	}
	return elements
}

// object is a map that keeps its members in order.
type object struct {
	keys, values []Value
	// index is nil while a search of keys is as quick.
	index map[Value]int
	shape
}

func newObject() *object { return &object{shape: shape{size: 1, depth: 1}} }

func isKey(value Value) bool {
	switch value.(type) {
	case types.String, types.Int, types.Uint, types.Bool:
		return true
	}
	return false
}

// position is negative for a key that it lacks.
func (o *object) position(key Value) int {
	if key = plain(key); !isKey(key) {
		return -1
	} else if o.index == nil {
		return slices.Index(o.keys, key)
	} else if i, ok := o.index[key]; ok {
		return i
	}
	return -1
}

// add takes a key that the object lacks.
func (o *object) add(key, value Value) {
	const searched = 16
	o.keys, o.values = append(o.keys, key), append(o.values, value)
	if o.hold(key, value); len(o.keys) <= searched {
		return
	} else if o.index == nil {
		o.index = map[Value]int{}
	}
	for i := len(o.index); i < len(o.keys); i++ {
		o.index[o.keys[i]] = i
	}
}

func (o *object) Find(key Value) (Value, bool) {
	if i := o.position(key); i >= 0 {
		return o.values[i], true
	}
	return nil, false
}

func (o *object) Get(key Value) Value {
	if value, ok := o.Find(key); ok {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (o *object) ConvertToType(to ref.Type) Value {
	if to == types.TypeType {
		return types.MapType
	}
	return types.NewErr("type conversion error from 'map' to '%s'", to.TypeName())
}

func (o *object) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, o.keys).Iterator()
}

func (o *object) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
func (o *object) Contains(key Value) Value                  { return types.Bool(o.position(key) >= 0) }
func (o *object) Equal(other Value) Value                   { return types.Bool(equal(o, other)) }
func (o *object) IsZeroValue() bool                         { return len(o.keys) == 0 }
func (o *object) Size() Value                               { return types.Int(len(o.keys)) }
func (o *object) Type() ref.Type                            { return types.MapType }
func (o *object) Value() any                                { return o }

// equal is CEL's equality, with numbers compared exactly.
func equal(left, right Value) bool {
	if isNumber(left) && isNumber(right) {
		order, err := compareNumbers(left, right)
		return err == nil && order == 0
	}
	switch left := left.(type) {
	case decimal:
		return false
	case *list:
		other, ok := right.(*list)
		return ok && slices.EqualFunc(elementsOf(left), elementsOf(other), equal)
	case *object:
		other, ok := right.(*object)
		ok = ok && len(left.keys) == len(other.keys)
		for i := 0; ok && i < len(left.keys); i++ {
			value, found := other.Find(left.keys[i])
			ok = found && equal(left.values[i], value)
		}
		return ok
	case *types.Optional:
		if other, ok := right.(*types.Optional); ok && left.HasValue() && other.HasValue() {
			return equal(left.GetValue(), other.GetValue())
		}
	}
	return types.Equal(left, right) == types.True
}

func compare(left, right Value) (int, error) {
	if isNumber(left) && isNumber(right) {
		return compareNumbers(left, right)
	} else if ordered, ok := left.(traits.Comparer); ok {
		if order, ok := ordered.Compare(right).(types.Int); ok {
			return int(order), nil
		}
	}
	return 0, fmt.Errorf("no such overload: %s and %s have no order", left.Type().TypeName(), right.Type().TypeName())
}
