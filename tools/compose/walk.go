package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// errHalted leaves a step as it is: the run has ended elsewhere, or goes on after a restart.
var errHalted = errors.New("the run was halted")

// result is what a node hands to those after it. Read it once done is closed.
type result struct {
	done chan struct{}
	// isSettled is set if the node succeeded or was skipped. Only the first has a value.
	isSettled bool
	value     wire.Value
	decoded   func() (expr.Value, error)
	// barredBy holds the conditions that caused a skip. Behind holds those from whose taken label edges lead here.
	barredBy, behind conditions
}

type conditions map[*node]bool

// walk is one pass of a run over its plan.
type walk struct {
	*run
	input   func() (expr.Value, error)
	results []result
}

// walk runs every node that has not finished, and reports whether all now have.
func (r *run) walk(p *plan) (end ending, complete bool) {
	w := &walk{run: r, results: make([]result, len(p.nodes))}
	w.input = sync.OnceValues(func() (expr.Value, error) { return expr.Decode(r.start.Input) })
	for i := range w.results {
		w.results[i].done = make(chan struct{})
	}
	var all sync.WaitGroup
	for _, n := range p.nodes {
		all.Go(func() {
			defer close(w.results[n.position].done)
			_ = w.contain(func() error { return w.visit(n) }) // A failure is the run's ending.
		})
	}
	all.Wait()
	if slices.ContainsFunc(w.results, func(each result) bool { return !each.isSettled }) {
		return ending{}, false
	}
	return w.outcomeOf(p), true
}

// outcomeOf gives the value of the first OUTPUT that ran. A graph with none gives its last nodes' values by id.
func (w *walk) outcomeOf(p *plan) ending {
	last, barredBy := wire.Object{}, conditions{}
	for i, n := range p.nodes {
		switch own, isOutput := w.results[i], n.Type == api.CompositionNodeTypeOUTPUT; {
		case isOutput && own.value != nil:
			return ending{Status: succeeded, Output: own.value}
		case isOutput:
			maps.Copy(barredBy, own.barredBy)
		case own.value != nil && n.isLast:
			last = append(last, wire.Member{Name: n.ID, Value: own.value})
		}
	}
	if len(barredBy) == 0 {
		return ending{Status: succeeded, Output: last.Value()}
	}
	var causes []string
	for i, n := range p.nodes {
		if barredBy[n] {
			causes = append(causes, fmt.Sprintf("%s was %s", n.ID, w.results[i].value))
		}
	}
	return ending{Status: succeeded, Output: wire.Value("null"), Note: "no OUTPUT node ran, because " + strings.Join(causes, " and ")}
}

func (w *walk) visit(n *node) error {
	for _, link := range n.in {
		before := &w.results[link.from.position]
		if <-before.done; !before.isSettled {
			return errHalted
		}
	}
	own, s := &w.results[n.position], w.stepAt(n.ID, wholeNode)
	if own.barredBy, own.behind = w.weigh(n); len(own.barredBy) == 0 {
		if err := w.settle(&s, func() (wire.Value, error) { return w.evaluate(n, &s) }); err != nil {
			return err
		}
	} else if s.Status == "" {
		_ = w.note(&s, skipped) // Only a step that goes on can be refused.
	}
	own.isSettled, own.value = true, wire.Value(s.Value)
	own.decoded = sync.OnceValues(func() (expr.Value, error) { return expr.Decode(own.value) })
	return nil
}

// settle finds a step's value, unless the journal has it. A failure ends the run, so the error is errHalted.
func (w *walk) settle(s *step, find func() (wire.Value, error)) error {
	if s.Status == succeeded {
		return nil
	} else if w.life.Err() != nil {
		return errHalted
	}
	value, err := w.findContained(s, find)
	if err == nil {
		err = expr.Check(value)
	}
	if err == nil {
		s.Value = api.RawValue(value)
		err = w.note(s, succeeded)
	}
	if err == nil || errors.Is(err, errHalted) {
		return err
	}
	status := failed
	if s.Value, s.Error = nil, oneLine(err.Error()); errors.Is(err, errUnknown) {
		status = unknown
	}
	_ = w.note(s, status) // Only a step that goes on can be refused.
	w.failAt(*s)
	return errHalted
}

// findContained turns a panic into the failure of its step.
func (w *walk) findContained(s *step, find func() (wire.Value, error)) (_ wire.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err = w.explainPanic(cause); s.IsWrite && s.Status == running {
				err = fmt.Errorf("%w: %w", errUnknown, err)
			}
		}
	}()
	return find()
}

// follows reports whether the run came along an edge.
func (w *walk) follows(link edge) bool {
	value := w.results[link.from.position].value
	return value != nil && (link.label == "" || link.label == string(value))
}

// weigh returns a node's conditions, and it is skipped if any bars it. A condition bars all that lies past an edge
// that it did not take, until a followed edge from behind its taken label joins. No other edge overrules it.
func (w *walk) weigh(n *node) (barredBy, behind conditions) {
	barredBy, behind = conditions{}, conditions{}
	lifted := conditions{}
	for _, link := range n.in {
		from := &w.results[link.from.position]
		maps.Copy(barredBy, from.barredBy)
		maps.Copy(behind, from.behind)
		if w.follows(link) {
			if maps.Copy(lifted, from.behind); link.label != "" {
				lifted[link.from], behind[link.from] = true, true
			}
		} else if from.value != nil {
			barredBy[link.from] = true
		}
	}
	maps.DeleteFunc(barredBy, func(condition *node, _ bool) bool { return lifted[condition] })
	return barredBy, behind
}

func (w *walk) scope(n *node) (scope expr.Scope, err error) {
	scope.Nodes = make(map[string]expr.Value, len(n.reads))
	for _, read := range n.reads {
		if found := &w.results[read.position]; found.value != nil {
			if scope.Nodes[read.ID], err = found.decoded(); err != nil {
				return scope, fmt.Errorf("the value of node %s cannot be read: %w", read.ID, err)
			}
		}
	}
	scope.Input, err = w.input()
	return scope, err
}

// unlessHalted keeps an expression that was interrupted from counting as a failure.
func (r *run) unlessHalted(value wire.Value, err error) (wire.Value, error) {
	if err != nil && r.life.Err() != nil {
		return nil, errHalted
	}
	return value, err
}

func (w *walk) evaluate(n *node, s *step) (wire.Value, error) {
	if n.Type == api.CompositionNodeTypeINPUT {
		return w.start.Input, nil
	}
	scope, err := w.scope(n)
	switch {
	case err != nil:
		return nil, err
	case n.forEach != nil:
		return w.callForEach(n, s, scope)
	case n.Type == api.CompositionNodeTypeMCPSERVER:
		return w.call(n, s, scope)
	case n.expression == nil:
		return w.passOn(n), nil
	}
	value, err := w.unlessHalted(n.expression.JSON(w.life, scope))
	if err == nil && n.Type == api.CompositionNodeTypeCONDITION && value.Kind() != 't' && value.Kind() != 'f' {
		return nil, fmt.Errorf("a condition must be true or false, and is %.100s", value)
	}
	return value, err
}

// passOn gives the value of the node before an OUTPUT, or where there are several, those that led here by id.
func (w *walk) passOn(n *node) wire.Value {
	if len(n.in) == 0 {
		return wire.Value("null")
	} else if !slices.ContainsFunc(n.in, func(link edge) bool { return link.from != n.in[0].from }) {
		return w.results[n.in[0].from.position].value
	}
	var values wire.Object
	for _, link := range n.in {
		if w.follows(link) {
			values = values.With(link.from.ID, w.results[link.from.position].value)
		}
	}
	return values.Value()
}

// width returns how many of a node's items may be under way at once. Writes that overlap can undo each other.
func (w *walk) width(n *node) (int, error) {
	if n.Parallel != nil {
		return *n.Parallel, nil
	}
	caller, err := w.caller(false)
	if err != nil {
		return 0, err
	} else if _, item, err := w.version.resolve(caller, n.CompositionNode); err == nil && item.Tool.ReadOnly {
		return maxParallelItems, nil
	}
	return 1, nil
}

// callForEach starts the items in order.
func (w *walk) callForEach(n *node, whole *step, scope expr.Scope) (wire.Value, error) {
	list, err := wire.Value(whole.Items), error(nil)
	if list == nil {
		if list, err = w.unlessHalted(n.forEach.JSON(w.life, scope)); err != nil {
			return nil, err
		}
	}
	items, err := wire.ParseArray(list)
	if err != nil {
		return nil, fmt.Errorf("forEach must be a list, and is %.100s", list)
	} else if len(items) > maxItems {
		return nil, fmt.Errorf("forEach has %d items, and the limit is %d", len(items), maxItems)
	}
	whole.Items = api.RawValue(list)
	width, err := w.width(n)
	if err = cmp.Or(err, w.note(whole, running)); err != nil {
		return nil, err
	}
	values := make([]wire.Value, len(items))
	var group errgroup.Group
	group.SetLimit(width)
	for i, item := range items {
		group.Go(func() error {
			return w.contain(func() (err error) {
				values[i], err = w.callForItem(n, i, item, scope)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return wire.Array(values...), nil
}

func (w *walk) callForItem(n *node, index int, item wire.Value, scope expr.Scope) (wire.Value, error) {
	s := w.stepAt(n.ID, index)
	err := w.settle(&s, func() (_ wire.Value, err error) {
		if scope.Item, err = expr.Decode(item); err != nil {
			return nil, err
		}
		return w.call(n, &s, scope)
	})
	return wire.Value(s.Value), err
}
