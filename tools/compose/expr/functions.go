package expr

import (
	"errors"
	"slices"
	"strings"

	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"github.com/cockroachdb/apd/v3"
)

// Functions that only macros and our own changes to a syntax tree call.
const (
	greatest   = "math.@max"
	least      = "math.@min"
	sortBy     = "@sortByAssociatedKeys"
	makeObject = "@object"
	makePlain  = "@plain"
	loosely    = "dyn"
)

// replaced holds the functions that differ from CEL's own. Replace and join can multiply a text's length in one
// call, so they count before they allocate, where the meter looks afterwards.
var replaced = map[string]functions.FunctionOp{
	operators.Add:      add,
	operators.Subtract: arithmetic(traits.Subtractor.Subtract, (*apd.Context).Sub),
	operators.Multiply: arithmetic(traits.Multiplier.Multiply, (*apd.Context).Mul),
	operators.Modulo:   arithmetic(traits.Modder.Modulo, (*apd.Context).Rem),
	operators.Divide:   func(args ...Value) Value { return calculate(quotient, args[0], args[1]) },
	operators.Negate:   negate,

	operators.Equals:        func(args ...Value) Value { return types.Bool(equal(args[0], args[1])) },
	operators.NotEquals:     func(args ...Value) Value { return types.Bool(!equal(args[0], args[1])) },
	operators.Less:          ordered(-1),
	operators.LessEquals:    ordered(-1, 0),
	operators.Greater:       ordered(1),
	operators.GreaterEquals: ordered(1, 0),
	operators.In:            isIn,

	"math.ceil":  rounding(apd.RoundCeiling),
	"math.floor": rounding(apd.RoundFloor),
	"math.round": rounding(apd.RoundHalfUp),
	"math.trunc": rounding(apd.RoundDown),
	"math.abs":   absolute,
	greatest:     extreme(1),
	least:        extreme(-1),
	"int":        toInt,
	"string":     toString,

	"sort":     onList(sortList),
	sortBy:     onList(sortList),
	"slice":    onList(slice),
	"distinct": onList(distinct),
	"sum":      onList(sum),
	"replace":  replace,
	"join":     join,

	makeObject: objectOf,
	makePlain:  func(args ...Value) Value { return plain(args[0]) },
}

// searches may take the product of their two texts' lengths in time, and cannot be interrupted.
var searches = []string{"indexOf", "lastIndexOf", "matches"}

const maxSearch = 1_000_000_000

// implement returns what stands in for one of CEL's functions, or nil if it serves as it is.
func implement(declared *decls.FunctionDecl) functions.FunctionOp {
	isSearch := slices.Contains(searches, declared.Name())
	takesNumbers := slices.ContainsFunc(declared.OverloadDecls(), func(overload *decls.OverloadDecl) bool {
		return slices.ContainsFunc(overload.ArgTypes(), func(t *types.Type) bool { return t == types.IntType || t == types.DoubleType })
	})
	bindings, _ := declared.Bindings() // A program cannot be planned if they are at fault.
	at := slices.IndexFunc(bindings, func(each *functions.Overload) bool { return each.Operator == declared.Name() })
	if at < 0 || !isSearch && !takesNumbers {
		return nil
	}
	return func(args ...Value) Value {
		for i := range args {
			args[i] = plain(args[i])
		}
		switch own := bindings[at]; {
		case isSearch && shapeOf(args[0]).size*shapeOf(args[1]).size > maxSearch:
			return types.NewErr("the lengths of a text and of what %s looks for multiply to more than the limit of 1,000,000,000", own.Operator)
		case !args[0].Type().HasTrait(own.OperandTrait):
		case len(args) == 1 && own.Unary != nil:
			return own.Unary(args[0])
		case len(args) == 2 && own.Binary != nil:
			return own.Binary(args[0], args[1])
		case own.Function != nil:
			return own.Function(args...)
		}
		return types.NewErr("no such overload: %s", declared.Name())
	}
}

// decorate gives a step of a program our functions and the meter.
func (l *language) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	} else if call.Function() == "format" {
		return nil, errors.New("format is not available, since its result has no bound; use string() and +")
	} else if own := l.functions[call.Function()]; own != nil {
		call = interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), own)
	}
	return metered{call}, nil
}

// ordered makes a comparison that holds for some results of compare.
func ordered(holds ...int) functions.FunctionOp {
	return func(args ...Value) Value {
		order, err := compare(args[0], args[1])
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Bool(slices.Contains(holds, order))
	}
}

// objectOf takes one argument that it ignores, since a call needs one. Then for each member come its key, its value
// and whether that is optional.
func objectOf(args ...Value) Value {
	made := newObject()
	for member := range slices.Chunk(args[1:], 3) {
		key, value := plain(member[0]), member[1]
		if member[2] == types.True {
			optional, ok := value.(*types.Optional)
			if !ok {
				return types.NewErr("a member with ? needs an optional value, not a %s", value.Type().TypeName())
			} else if !optional.HasValue() {
				continue
			}
			value = optional.GetValue()
		}
		if !isKey(key) {
			return types.NewErr("a key must be a string, a whole number or a bool, not a %s", key.Type().TypeName())
		} else if made.position(key) >= 0 {
			return types.NewErr("a map has the key %.100v twice", key)
		}
		made.add(key, value)
	}
	return made
}

func replace(args ...Value) Value {
	var texts [3]string
	for i := range texts {
		text, ok := args[i].(types.String)
		if !ok {
			return types.MaybeNoSuchOverloadErr(args[i])
		}
		texts[i] = string(text)
	}
	times := strings.Count(texts[0], texts[1])
	if len(args) > len(texts) {
		if most, ok := plain(args[len(texts)]).(types.Int); !ok {
			return types.NoSuchOverloadErr()
		} else if most >= 0 {
			times = min(times, int(most))
		}
	}
	if len(texts[0])+times*(len(texts[2])-len(texts[1])) > MaxValue {
		return types.WrapErr(errTooLarge)
	}
	return types.String(strings.Replace(texts[0], texts[1], texts[2], times))
}

func join(args ...Value) Value {
	list, ok := args[0].(traits.Lister)
	var separator types.String
	if ok && len(args) > 1 {
		separator, ok = args[1].(types.String)
	}
	if !ok {
		return types.NoSuchOverloadErr()
	}
	var texts []string
	size := 0
	for each := list.Iterator(); each.HasNext() == types.True; {
		text, ok := each.Next().(types.String)
		if !ok {
			return types.NewErr("join takes a list of strings")
		}
		if size += len(text) + len(separator); size > MaxValue {
			return types.WrapErr(errTooLarge)
		}
		texts = append(texts, string(text))
	}
	return types.String(strings.Join(texts, string(separator)))
}
