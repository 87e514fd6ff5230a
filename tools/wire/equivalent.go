package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Normalized returns a copy with no white space, with members in order and strings in their shortest spelling.
// Numbers stay as they are, since large ones that differ would round to the same. Nil stays nil.
func Normalized(value Value) Value {
	formatted := value.Clone()
	if formatted.Format(jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return value
	}
	return formatted
}

// Equivalent reports whether two values are the same once they are normalized.
func Equivalent(a, b Value) bool {
	return bytes.Equal(a, b) || a != nil && b != nil && bytes.Equal(Normalized(a), Normalized(b))
}

// EncodeAlike reports whether two values have the same JSON, as a value and its stored copy do.
func EncodeAlike[T any](a, b T) bool { return Equivalent(Marshal(a), Marshal(b)) }
