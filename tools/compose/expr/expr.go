// Package expr evaluates CEL over JSON.
//
// JSON has one kind of number and CEL has three, so arithmetic here mixes them, and dividing two integers
// keeps the fraction. An integer stays exact. Time, memory and the size of a result are bounded.
package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Limits on one expression.
const (
	maxLength = 10_000
	maxCost   = 1_000_000
	// maxElements is for the lists and maps within one value, and maxMade for all the text made on the way, in bytes.
	maxElements = MaxValue
	maxMade     = 8 * MaxValue
	maxRegex    = 1000
	maxTime     = 5 * time.Second
)

// environment is built on first use, since most gateways never need it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		cel.Variable("input", cel.DynType), cel.Variable("item", cel.DynType), cel.Variable("nodes", cel.DynType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Math(),
		cel.ParserExpressionSizeLimit(maxLength), cel.RegexProgramSizeLimit(maxRegex),
	}, mixedOverloads()...)...)
})

// Uses is what expressions refer to.
type Uses struct {
	// Nodes holds the ids after `nodes`. AnyNode is set if `nodes` is used in another way.
	Nodes         []string
	AnyNode, Item bool
}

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
	env, err := environment()
	if err != nil {
		return nil, err
	}
	if _, issues := env.Compile(text); issues.Err() != nil {
		return nil, fmt.Errorf("%.300s, in %.100q", issues.Errors()[0].Message, text)
	}
	// The checker's types would bind each call to one kind of number, so the program is planned without them.
	parsed, _ := env.Parse(text)
	uses.add(parsed.NativeRep())
	program, err := env.Program(parsed,
		cel.CustomDecoratorV2(replaceFunctions), cel.CostLimit(maxCost), cel.MemoryLimit(maxElements), cel.InterruptCheckFrequency(1))
	return &Expression{program}, err
}

func (u *Uses) add(tree *ast.AST) {
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		if name := ident.AsIdent(); name == "item" {
			u.Item = u.Item || !isBound(ident)
		} else if name != "nodes" || isBound(ident) {
			continue
		} else if id, ok := selected(ident); !ok {
			u.AnyNode = true
		} else if !slices.Contains(u.Nodes, id) {
			u.Nodes = append(u.Nodes, id)
		}
	}
}

// isBound reports whether a name is the variable of a macro around it, as in list.map(item, item.id).
func isBound(ident ast.NavigableExpr) bool {
	child := ident
	for parent, ok := child.Parent(); ok; parent, ok = parent.Parent() {
		if parent.Kind() == ast.ComprehensionKind {
			if loop := parent.AsComprehension(); loop.IterVar() == ident.AsIdent() && loop.IterRange().ID() != child.ID() {
				return true
			}
		}
		child = parent
	}
	return false
}

// selected returns the member that is taken from a variable, if it is a constant.
func selected(ident ast.NavigableExpr) (string, bool) {
	parent, ok := ident.Parent()
	if ok && parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName(), true
	}
	if !ok || parent.Kind() != ast.CallKind {
		return "", false
	}
	call := parent.AsCall()
	if !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) {
		return "", false
	}
	name, ok := call.Args()[1].AsLiteral().(types.String)
	return string(name), ok
}

// JSON returns the expression's value.
func (e *Expression) JSON(ctx context.Context, scope Scope) (wire.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	variables := map[string]any{"input": scope.Input, "nodes": types.NewMap(types.DefaultTypeAdapter, scope.Nodes), madeVariable: new(int)}
	if scope.Item != nil {
		variables["item"] = scope.Item
	}
	value, _, err := e.program.ContextEval(ctx, variables)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the expression ran past the limit of %v", maxTime)
	} else if err != nil {
		return nil, err
	}
	return Encode(value)
}
