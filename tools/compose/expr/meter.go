package expr

import (
	"errors"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// Limits on what one evaluation makes. CEL's own memory limit is of no use here: it weighs a loop's whole result
// again at each step, and does not see text when types are dynamic.
const (
	maxMadeText     = 32 << 20
	maxMadeElements = 5_000_000
	// maxHeld bounds any one value on the way, and so the time that a function of it can take.
	maxHeld = 16 << 20
	// containerElements is what a list or an object counts for beside its elements.
	containerElements = 4
)

var (
	errMuchText     = errors.New("the expression has made more text than the limit of 32 MiB")
	errManyElements = errors.New("the expression has made more elements of lists and maps than the limit of 5,000,000")
	errLargeHeld    = errors.New("a value within the expression is larger than the limit of 16 MiB")
)

// meterVariable holds an evaluation's meter, under a name that no expression can spell.
const meterVariable = "#meter"

type meter struct{ text, elements int }

// metered counts what a call makes. Every list and object that an expression makes is the result of one.
type metered struct{ interpreter.InterpretableCall }

func (m metered) Eval(variables interpreter.Activation) Value {
	return interpreter.EvalActivation(variables, m.Exec)
}

func (m metered) Exec(frame *interpreter.ExecutionFrame) Value {
	if frame.CheckInterrupt() {
		return types.WrapErr(interpreter.InterruptError{})
	}
	value, made := m.InterpretableCall.Exec(frame), meter{}
	switch result := value.(type) {
	case types.String, types.Bytes, decimal:
		if m.Function() != loosely {
			made.text = shapeOf(result).size
		}
	case *list, traits.MutableLister: // The first has been counted, and the second is when its loop ends.
	case traits.Lister:
		elements := elementsOf(result)
		value, made.elements = newList(elements), containerElements+len(elements)
	case *object:
		if m.Function() == makeObject {
			made.elements = containerElements + 2*len(result.keys)
		}
	}
	if made == (meter{}) {
		return value
	}
	total, _ := frame.ResolveName(meterVariable)
	if err := total.(*meter).count(made, shapeOf(value)); err != nil {
		// An error value would let a macro go on with its next element. This is how CEL's own limits stop one.
		panic(interpreter.EvalCancelledError{Cause: interpreter.MemoryLimitExceeded, Message: err.Error()})
	}
	return value
}

func (m *meter) count(made meter, of shape) error {
	switch m.text, m.elements = m.text+made.text, m.elements+made.elements; {
	case m.text > maxMadeText:
		return errMuchText
	case m.elements > maxMadeElements:
		return errManyElements
	case of.size > maxHeld:
		return errLargeHeld
	case of.depth > maxDepth:
		return errTooDeep
	}
	return nil
}

// costs tells CEL what the functions that walk a value cost, which it cannot know when types are dynamic.
type costs struct{}

func (costs) CallCost(function, _ string, args []Value, _ Value) *uint64 {
	const bytesPerUnit, perSorted = 16, 10
	switch function {
	case operators.Equals, operators.NotEquals:
		return new(uint64(1 + min(shapeOf(args[0]).size, shapeOf(args[1]).size)/bytesPerUnit))
	case operators.In:
		return new(1 + length(args[1]))
	case "sum", "join", "slice", "reverse", greatest, least:
		return new(1 + length(args[0]))
	case "sort", sortBy:
		return new(1 + perSorted*length(args[0]))
	case "distinct", "flatten":
		return new(uint64(shapeOf(args[0]).size))
	}
	return nil
}

func length(value Value) uint64 {
	if from, ok := value.(*list); ok {
		return uint64(from.Size().(types.Int))
	}
	return 0
}
