package expr

import (
	"errors"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// mixedOverloads let the checker accept an integer beside a fraction.
func mixedOverloads() (options []cel.EnvOption) {
	for _, operator := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide} {
		options = append(options, cel.Function(operator,
			cel.Overload(operator+"int_double", []*cel.Type{cel.IntType, cel.DoubleType}, cel.DoubleType),
			cel.Overload(operator+"double_int", []*cel.Type{cel.DoubleType, cel.IntType}, cel.DoubleType)))
	}
	return options
}

// replaced holds the functions that differ from CEL's own. Replace and join can multiply a text's length in one
// call, so they count before they allocate, where CEL's limit looks afterwards.
var replaced = map[string]functions.FunctionOp{
	operators.Add:      arithmetic(traits.AdderType, traits.Adder.Add),
	operators.Subtract: arithmetic(traits.SubtractorType, traits.Subtractor.Subtract),
	operators.Multiply: arithmetic(traits.MultiplierType, traits.Multiplier.Multiply),
	operators.Divide:   arithmetic(traits.DividerType, divide),
	"replace":          replace,
	"join":             join,
}

func replaceFunctions(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	} else if call.Function() == "format" {
		return nil, errors.New("format is not available, since its result has no bound; use string() and +")
	} else if own := replaced[call.Function()]; own != nil {
		call = interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), own)
	}
	return metered{call}, nil
}

// madeVariable holds an evaluation's count of bytes, under a name that no expression can spell.
const madeVariable = "#made"

// metered counts the text that a call makes, which CEL's limits do not see when types are dynamic.
type metered struct{ interpreter.InterpretableCall }

func (m metered) Eval(variables interpreter.Activation) Value {
	return interpreter.EvalActivation(variables, m.Exec)
}

func (m metered) Exec(frame *interpreter.ExecutionFrame) Value {
	const bytesPerPart = 16
	value, size := m.InterpretableCall.Exec(frame), 0
	switch value := value.(type) {
	case types.String:
		size = len(value)
	case types.Bytes:
		size = len(value)
	case traits.Lister:
		if m.Function() == "split" {
			size = bytesPerPart * int(value.Size().(types.Int))
		}
	}
	if size > 0 {
		counter, _ := frame.ResolveName(madeVariable)
		made := counter.(*int)
		if *made += size; *made > maxMade {
			// An error value would let a macro go on with its next element. This is how CEL's own limits stop one.
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "the expression has made more text than the limit of 32 MiB"})
		}
	}
	return value
}

func arithmetic[Operand any](trait int, apply func(Operand, Value) Value) functions.FunctionOp {
	return func(args ...Value) Value {
		left, right := args[0], args[1]
		if isNumber(left) && isNumber(right) && left.Type() != right.Type() {
			left, right = left.ConvertToType(types.DoubleType), right.ConvertToType(types.DoubleType)
		}
		operand, ok := left.(Operand)
		if !ok || !left.Type().HasTrait(trait) {
			return types.MaybeNoSuchOverloadErr(left)
		}
		return apply(operand, right)
	}
}

func isNumber(value Value) bool {
	switch value.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	}
	return false
}

// divide gives 5 / 2 the value of 5.0 / 2, since JSON writes both alike.
func divide(left traits.Divider, right Value) Value {
	dividend, isInt := left.(types.Int)
	if divisor, _ := right.(types.Int); isInt && divisor != 0 && dividend%divisor != 0 {
		return types.Double(dividend) / types.Double(divisor)
	}
	return left.Divide(right)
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
		if most, ok := args[len(texts)].(types.Int); !ok {
			return types.NoSuchOverloadErr()
		} else if most >= 0 {
			times = min(times, int(most))
		}
	}
	if len(texts[0])+times*(len(texts[2])-len(texts[1])) > MaxValue {
		return types.WrapErr(ErrTooLarge)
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
			return types.WrapErr(ErrTooLarge)
		}
		texts = append(texts, string(text))
	}
	return types.String(strings.Join(texts, string(separator)))
}
