package wire

import (
	"bytes"
	"slices"
	"strings"
)

// Difference is a value that is not the same in two versions of an object. Nil stands for an absent one.
type Difference struct {
	// Path is the value's names, joined by dots.
	Path          string
	Before, After Value
}

// Differences returns the innermost values that differ, normalized and in the order of their paths. A version
// that is no object counts as absent.
func Differences(before, after Value) []Difference {
	object := func(value Value) Value {
		if value.Kind() != '{' {
			return nil
		}
		return value
	}
	return appendDifferences(nil, nil, object(before), object(after))
}

// maxDiffDepth bounds how often a value is scanned. Anything deeper is compared whole.
const maxDiffDepth = 40

func appendDifferences(found []Difference, path []string, before, after Value) []Difference {
	old, now := AsObject(before), AsObject(after)
	if len(path) == maxDiffDepth || before != nil && old == nil || after != nil && now == nil || len(old)+len(now) == 0 {
		if before, after = Normalized(before), Normalized(after); !bytes.Equal(before, after) {
			found = append(found, Difference{strings.Join(path, "."), before, after})
		}
		return found
	}
	var names []string
	for _, member := range slices.Concat(old, now) {
		names = append(names, member.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found = appendDifferences(found, append(path, name), old.Get(name), now.Get(name))
	}
	return found
}
