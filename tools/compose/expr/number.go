package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"
)

const (
	// precision is the significant digits of a result. One that never ends keeps quotientDigits beyond its whole part.
	precision      = 100
	quotientDigits = 16
	// maxDigits bounds the text and the exponent of an operand.
	maxDigits = 1000
)

var (
	decimals       = apd.Context{Precision: precision, MaxExponent: maxDigits, MinExponent: -maxDigits, Traps: apd.DefaultTraps, Rounding: apd.RoundHalfUp}
	errNumberRange = errors.New("arithmetic is limited to numbers of 1,000 digits, with exponents from -1,000 to 1,000")
)

// decimal is any number but a plain 64-bit integer, as it was written. To CEL it is the nearest double.
type decimal struct {
	types.Double
	text string
}

func (d decimal) Equal(other Value) Value { return types.Bool(equal(d, other)) }

func (d decimal) ConvertToType(to ref.Type) Value {
	if to == types.StringType {
		return types.String(d.text)
	}
	return d.Double.ConvertToType(to)
}

// number takes a JSON number.
func number(text string) Value {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && text != "-0" {
		return types.Int(whole)
	}
	nearest, _ := strconv.ParseFloat(text, 64) // Out of range it is infinite, which still orders it.
	return decimal{types.Double(nearest), text}
}

func nearest(value Value) (_ float64, isNumber bool) {
	switch value := value.(type) {
	case types.Int:
		return float64(value), true
	case types.Uint:
		return float64(value), true
	case types.Double:
		return float64(value), true
	case decimal:
		return float64(value.Double), true
	}
	return 0, false
}

func isNumber(value Value) bool {
	_, is := nearest(value)
	return is
}

// numberText returns a number as JSON. Only one that was written with an exponent has one.
func numberText(value Value) (string, error) {
	switch value := value.(type) {
	case types.Int:
		return strconv.FormatInt(int64(value), 10), nil
	case types.Uint:
		return strconv.FormatUint(uint64(value), 10), nil
	case decimal:
		return value.text, nil
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return "", fmt.Errorf("JSON has no number %v", float64(value))
		}
		return strconv.FormatFloat(float64(value), 'f', -1, 64), nil
	}
	return "", fmt.Errorf("no such overload: a number is needed, not a %s", value.Type().TypeName())
}

func exactly(value Value) (*apd.Decimal, error) {
	if whole, ok := value.(types.Int); ok {
		return apd.New(int64(whole), 0), nil
	}
	text, err := numberText(value)
	if err != nil {
		return nil, err
	} else if len(text) > maxDigits {
		return nil, errNumberRange
	}
	exact, _, err := apd.NewFromString(text)
	if err != nil || exact.Exponent > maxDigits || exact.Exponent < -maxDigits {
		return nil, errNumberRange
	}
	return exact, nil
}

// shortest returns a result without zeros at the end of its fraction.
func shortest(exact *apd.Decimal) Value {
	exact.Reduce(exact)
	return number(exact.Text('f'))
}

// plain returns a value as one of CEL's own types, for the functions that know no others.
func plain(value Value) Value {
	written, ok := value.(decimal)
	if !ok {
		return value
	}
	if exact, err := exactly(written); err == nil {
		if whole, err := exact.Int64(); err == nil {
			return types.Int(whole)
		} else if whole, err := strconv.ParseUint(written.text, 10, 64); err == nil {
			return types.Uint(whole)
		}
	}
	return written.Double
}

func compareNumbers(left, right Value) (int, error) {
	a, _ := nearest(left)
	b, _ := nearest(right)
	if a < b || a > b {
		return cmp.Compare(a, b), nil // Rounding never turns an order round.
	} else if left == right {
		return 0, nil
	}
	x, errLeft := exactly(left)
	y, errRight := exactly(right)
	if err := cmp.Or(errLeft, errRight); err != nil {
		return 0, err
	}
	return x.Cmp(y), nil
}

type operation func(context *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

func calculate(operate operation, left, right Value) Value {
	x, errLeft := exactly(left)
	y, errRight := exactly(right)
	if err := cmp.Or(errLeft, errRight); err != nil {
		return types.WrapErr(err)
	}
	var result apd.Decimal
	switch condition, err := operate(&decimals, &result, x, y); {
	case err == nil:
		return shortest(&result)
	case y.IsZero():
		return types.NewErr("division by zero")
	case condition.DivisionImpossible():
		return types.NewErr("the quotient is longer than the limit of %d digits", precision)
	}
	return types.WrapErr(errNumberRange)
}

// arithmetic makes an operator work in decimal on any two numbers. CEL's own serves for other types, and is quicker
// for integers that stay within 64 bits.
func arithmetic[Operand any](own func(Operand, Value) Value, operate operation) functions.FunctionOp {
	return func(args ...Value) Value {
		left, right := args[0], args[1]
		areNumbers := isNumber(left) && isNumber(right)
		if operand, ok := left.(Operand); ok && (!areNumbers || left.Type() == types.IntType && right.Type() == types.IntType) {
			if result := own(operand, right); !areNumbers || !types.IsError(result) {
				return result
			}
		}
		return calculate(operate, left, right)
	}
}

// quotient keeps the fraction of two integers too, since JSON writes 5 and 5.0 alike.
func quotient(context *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error) {
	condition, err := context.Quo(result, x, y)
	if err != nil || !condition.Inexact() {
		return condition, err
	}
	wholeDigits := max(0, result.NumDigits()+int64(result.Exponent))
	return context.WithPrecision(uint32(min(wholeDigits+quotientDigits, precision))).Round(result, result)
}

// rounding makes a function that gives a whole number.
func rounding(mode apd.Rounder) functions.FunctionOp {
	return func(args ...Value) Value {
		exact, err := exactly(args[0])
		if err != nil {
			return types.WrapErr(err)
		}
		var whole, fraction apd.Decimal
		exact.Modf(&whole, &fraction)
		if !fraction.IsZero() && mode.ShouldAddOne(&whole.Coeff, exact.Negative, fraction.Abs(&fraction).Cmp(apd.New(5, -1))) {
			whole.Coeff.Add(&whole.Coeff, apd.NewBigInt(1))
		}
		return shortest(&whole)
	}
}

func negate(args ...Value) Value { return calculate((*apd.Context).Sub, types.IntZero, args[0]) }

func absolute(args ...Value) Value {
	if approximate, is := nearest(args[0]); is && !math.Signbit(approximate) {
		return args[0]
	}
	return negate(args...)
}

func toInt(args ...Value) Value {
	if isNumber(args[0]) {
		return rounding(apd.RoundDown)(args...)
	}
	return args[0].ConvertToType(types.IntType)
}

func toString(args ...Value) Value {
	if text, err := numberText(args[0]); err == nil {
		return types.String(text)
	}
	return args[0].ConvertToType(types.StringType)
}
