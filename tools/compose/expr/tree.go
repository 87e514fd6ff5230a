package expr

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Uses is what expressions refer to.
type Uses struct {
	// Nodes holds the ids after `nodes`. AnyNode is set if `nodes` is used in another way.
	Nodes         []string
	AnyNode, Item bool
	Spent         Spent
}

// Spent is how much has been compiled. Carry it from one node to the next, to bound the time that a graph takes.
type Spent struct{ expressions, characters int }

var errMuchToCompile = errors.New("the composition is past the limit of 5,000 expressions, or of 100,000 characters in them all")

func (s *Spent) add(text string) error {
	const maxExpressions, maxCharacters = 5000, 100_000
	if s.expressions, s.characters = s.expressions+1, s.characters+utf8.RuneCountInString(text); s.expressions > maxExpressions || s.characters > maxCharacters {
		return errMuchToCompile
	}
	return nil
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

// editor changes a syntax tree in place.
type editor struct {
	ast.ExprFactory
	root   ast.Expr
	lastID int64
}

func newEditor(tree *ast.AST) *editor {
	return &editor{ast.NewExprFactory(), tree.Expr(), ast.MaxID(tree)}
}

func (e *editor) id() int64 {
	e.lastID++
	return e.lastID
}

// each visits a part after the parts within it.
func (e *editor) each(visit func(ast.Expr)) { ast.PostOrderVisit(e.root, ast.NewExprVisitor(visit)) }

// wrap makes a part the argument of a call.
func (e *editor) wrap(part ast.Expr, function string) {
	inner := e.NewUnspecifiedExpr(e.id())
	inner.SetKindCase(part)
	part.SetKindCase(e.NewCall(part.ID(), function, inner))
}

// loosen puts dyn() round each part whose type can hold another, and round each number that is or meets a fraction.
//
// The checker's time grows with the size of its types, which a chain of macros can double at each step. With no
// types but flat ones it is linear, and it lets numbers mix. The call also shows each new list to the meter.
func (e *editor) loosen() (err error) {
	// CEL appends to a loop's result in place only while that is written as its macros write it.
	ofLoop := map[int64]bool{}
	e.each(func(part ast.Expr) {
		if loop := part.AsComprehension(); part.Kind() == ast.ComprehensionKind && loop.Result().AsIdent() == loop.AccuVar() && loop.AccuVar()[0] == '@' {
			ofLoop[loop.AccuInit().ID()] = true
		} else if call := part.AsCall(); call.FunctionName() == operators.Add && strings.HasPrefix(call.Args()[0].AsIdent(), "@") {
			ofLoop[call.Args()[1].ID()] = true
		}
	})
	e.each(func(part ast.Expr) {
		if call := part.AsCall(); call.IsMemberFunction() && call.Target().AsIdent() == "math" {
			for _, argument := range call.Args() {
				e.wrap(argument, loosely)
			}
		}
		if part.Kind() == ast.StructKind {
			err = errors.New("a name cannot stand before a map")
		} else if isLoose(part) && !ofLoop[part.ID()] {
			e.wrap(part, loosely)
		}
	})
	return err
}

func isLoose(part ast.Expr) bool {
	switch part.Kind() {
	case ast.ListKind, ast.MapKind, ast.ComprehensionKind:
		return true
	case ast.LiteralKind:
		return isNumber(part.AsLiteral()) && part.AsLiteral().Type() != types.IntType
	case ast.CallKind:
		name, _, _ := strings.Cut(part.AsCall().FunctionName(), ".")
		if part.AsCall().IsMemberFunction() {
			name = part.AsCall().Target().AsIdent()
		}
		return slices.Contains([]string{operators.Divide, "double", "uint", "math", "optional", "type"}, name)
	}
	return false
}

// lower has maps keep the order in which they were written, and any whole number serve as an index.
func (e *editor) lower() {
	e.each(func(part ast.Expr) {
		if part.Kind() == ast.MapKind {
			args := []ast.Expr{e.NewLiteral(e.id(), types.NullValue)}
			for _, each := range part.AsMap().Entries() {
				member := each.AsMapEntry()
				args = append(args, member.Key(), member.Value(), e.NewLiteral(e.id(), types.Bool(member.IsOptional())))
			}
			part.SetKindCase(e.NewCall(part.ID(), makeObject, args...))
		} else if call := part.AsCall(); call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex {
			if index := call.Args()[1]; index.Kind() != ast.LiteralKind {
				e.wrap(index, makePlain)
			}
		}
	})
}
