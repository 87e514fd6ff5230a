// Package optional handles the pointers by which the generated models say that a field may be absent.
package optional

// Value returns the field's value, or the zero value if it is absent.
func Value[T any](field *T) (value T) {
	Assign(&value, field)
	return value
}

// Assign stores the field's value, if it is present.
func Assign[T any](target, field *T) {
	if field != nil {
		*target = *field
	}
}

// Of returns a field that is absent for the zero value.
func Of[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
