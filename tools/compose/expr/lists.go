package expr

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"github.com/cockroachdb/apd/v3"
)

// onList makes a function of a list. It must not change the elements that it is given.
func onList(apply func(elements, more []Value) Value) functions.FunctionOp {
	return func(args ...Value) Value {
		from, ok := args[0].(*list)
		if !ok {
			return types.NewErr("no such overload: a list is needed, not a %s", args[0].Type().TypeName())
		}
		return apply(elementsOf(from), args[1:])
	}
}

// asResult leaves a list for the meter to count.
func asResult(elements []Value) Value { return types.NewRefValList(types.DefaultTypeAdapter, elements) }

// sortList is stable. Its keys are the elements, or for sortBy, a list that follows.
func sortList(elements, more []Value) Value {
	keys, order := elements, make([]int, len(elements))
	if len(more) > 0 {
		keys = elementsOf(more[0].(traits.Lister))
	}
	for i := range order {
		order[i] = i
	}
	var failure error
	slices.SortFunc(order, func(a, b int) (result int) {
		if failure == nil {
			result, failure = compare(keys[a], keys[b])
		}
		return cmp.Or(result, a-b)
	})
	if failure != nil {
		return types.WrapErr(failure)
	}
	sorted := make([]Value, len(elements))
	for i, from := range order {
		sorted[i] = elements[from]
	}
	return asResult(sorted)
}

// slice stops at the end of a list, so that "the first ten" needs no condition.
func slice(elements, bounds []Value) Value {
	start, isStart := plain(bounds[0]).(types.Int)
	end, isEnd := plain(bounds[1]).(types.Int)
	if !isStart || !isEnd || start < 0 || end < start {
		return types.NewErr("slice takes two whole numbers from 0, the lesser first")
	}
	size := types.Int(len(elements))
	return asResult(elements[min(start, size):min(end, size)])
}

// distinct keeps the first of the elements that are equal as JSON.
func distinct(elements, _ []Value) Value {
	var kept []Value
	seen := map[string]bool{}
	for _, element := range elements {
		text, err := Canonical(element)
		if err != nil {
			return types.WrapErr(err)
		} else if !seen[string(text)] {
			seen[string(text)], kept = true, append(kept, element)
		}
	}
	return asResult(kept)
}

var add = arithmetic(traits.Adder.Add, (*apd.Context).Add)

func sum(elements, _ []Value) (total Value) {
	total = types.IntZero
	for _, element := range elements {
		if !isNumber(element) {
			return types.NewErr("sum takes a list of numbers")
		} else if total = add(total, element); types.IsError(total) {
			break
		}
	}
	return total
}

// extreme makes math.greatest of 1, and math.least of -1.
func extreme(sign int) functions.FunctionOp {
	return func(args ...Value) Value {
		if from, ok := args[0].(*list); ok && len(args) == 1 {
			args = elementsOf(from)
		}
		if len(args) == 0 || slices.ContainsFunc(args, func(each Value) bool { return !isNumber(each) }) {
			return types.NewErr("math.greatest and math.least take one number or more")
		}
		best := args[0]
		for _, each := range args[1:] {
			if order, err := compareNumbers(each, best); err != nil {
				return types.WrapErr(err)
			} else if order == sign {
				best = each
			}
		}
		return best
	}
}

func isIn(args ...Value) Value {
	switch within := args[1].(type) {
	case *list:
		return types.Bool(slices.ContainsFunc(elementsOf(within), func(each Value) bool { return equal(args[0], each) }))
	case *object:
		return within.Contains(args[0])
	}
	return types.NewErr("no such overload: in needs a list or a map, not a %s", args[1].Type().TypeName())
}
