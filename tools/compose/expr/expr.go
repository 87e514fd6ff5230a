// Package expr evaluates CEL over JSON.
//
// JSON has one kind of number and CEL has three, so numbers mix here, arithmetic is decimal, and dividing two
// integers keeps the fraction. What an expression only passes on keeps its text. Time, memory and the size of a
// result are bounded.
package expr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Limits on one expression, beside the meter's.
const (
	maxLength = 10_000
	maxLevels = 250
	// maxCost lets a filter and a map pass over the longest list that a value can be.
	maxCost  = 100_000_000
	maxRegex = 1000
)

// maxTime is a variable so that tests of the other limits do not depend on the machine's speed.
var maxTime = 5 * time.Second

var errCostly = errors.New("the expression has cost more than the limit of 100,000,000 steps")

type language struct {
	*cel.Env
	// functions holds those that stand in for CEL's own, by name.
	functions map[string]functions.FunctionOp
}

// loadLanguage builds it on first use, since most gateways never need it.
var loadLanguage = sync.OnceValues(func() (*language, error) {
	env, err := cel.NewEnv(
		cel.Variable("input", cel.DynType), cel.Variable("item", cel.DynType), cel.Variable("nodes", cel.DynType),
		cel.OptionalTypes(), ext.Strings(), ext.Math(), ext.Lists(ext.ListsVersion(2)),
		cel.Function("sum", cel.MemberOverload("list_sum", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType)),
		cel.ParserExpressionSizeLimit(maxLength), cel.ParserRecursionLimit(maxLevels), cel.RegexProgramSizeLimit(maxRegex),
	)
	if err != nil {
		return nil, err
	}
	l := &language{env, map[string]functions.FunctionOp{}}
	for name, declared := range env.Functions() {
		l.functions[name] = implement(declared)
	}
	maps.Copy(l.functions, replaced)
	return l, nil
})

// Scope holds the variables. Item is nil outside a forEach.
type Scope struct {
	Input, Item Value
	Nodes       map[string]Value
}

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct{ program cel.Program }

// Compile checks an expression, which may stand in ${…}, and adds what it refers to.
func Compile(text string, uses *Uses) (*Expression, error) {
	if inner, ok := strings.CutPrefix(strings.TrimSpace(text), "${"); ok && closingBrace(inner) == len(inner)-1 {
		text = strings.TrimSuffix(inner, "}")
	}
	l, err := loadLanguage()
	if err = errors.Join(err, uses.Spent.add(text)); err != nil {
		return nil, err
	}
	tree, err := l.check(text, uses)
	if err != nil {
		return nil, fmt.Errorf("%.300s, in %.100q", err.Error(), text)
	}
	program, err := l.PlanProgram(tree, cel.CustomDecoratorV2(l.decorate), cel.CostTracking(costs{}), cel.CostLimit(maxCost), cel.InterruptCheckFrequency(1))
	return &Expression{program}, err
}

// check returns the tree without the checker's types, which would bind each call to one kind of number.
func (l *language) check(text string, uses *Uses) (*ast.AST, error) {
	parsed, issues := l.Parse(text)
	if issues.Err() != nil && strings.Contains(issues.Errors()[0].Message, "recursion") {
		return nil, fmt.Errorf("it is nested or chained past the limit of %d levels", maxLevels)
	} else if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	uses.add(parsed.NativeRep())
	if err := newEditor(parsed.NativeRep()).loosen(); err != nil {
		return nil, err
	}
	checked, issues := l.Check(parsed)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	tree := ast.NewAST(checked.NativeRep().Expr(), checked.NativeRep().SourceInfo())
	newEditor(tree).lower()
	return tree, nil
}

// JSON returns the expression's value.
func (e *Expression) JSON(ctx context.Context, scope Scope) (wire.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	nodes := newObject()
	for _, id := range slices.Sorted(maps.Keys(scope.Nodes)) {
		nodes.add(types.String(id), scope.Nodes[id])
	}
	variables := map[string]any{"input": scope.Input, "nodes": nodes, meterVariable: new(meter)}
	if scope.Item != nil {
		variables["item"] = scope.Item
	}
	value, _, err := e.program.ContextEval(ctx, variables)
	if stopped, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && stopped.Cause == interpreter.CostLimitExceeded {
		return nil, errCostly
	} else if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the expression ran past the limit of %v", maxTime)
	} else if err != nil {
		return nil, err
	}
	return encode(value)
}
