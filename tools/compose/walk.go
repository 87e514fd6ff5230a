package compose

import (
	"errors"
	"fmt"
	"slices"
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
}

// walk is one pass of a run over its plan.
type walk struct {
	*run
	input   func() (expr.Value, error)
	results []result
}

// walk runs every node that has not finished, and reports whether all now have.
func (r *run) walk(p *plan) (output wire.Value, complete bool) {
	w := &walk{run: r, results: make([]result, len(p.nodes))}
	w.input = sync.OnceValues(func() (expr.Value, error) { return expr.Decode(r.start.Input) })
	for i := range w.results {
		w.results[i].done = make(chan struct{})
	}
	var all sync.WaitGroup
	for _, n := range p.nodes {
		all.Go(func() { w.visit(n) })
	}
	all.Wait()
	if slices.ContainsFunc(w.results, func(each result) bool { return !each.isSettled }) {
		return nil, false
	}
	return w.output(p), true
}

// output is the value of the first OUTPUT that ran. A graph with none gives its last nodes' values by id.
func (w *walk) output(p *plan) wire.Value {
	last, hasOutput := wire.Object{}, false
	for i, n := range p.nodes {
		value, isOutput := w.results[i].value, n.Type == api.CompositionNodeTypeOUTPUT
		if hasOutput = hasOutput || isOutput; value != nil && isOutput {
			return value
		} else if value != nil && n.isLast {
			last = append(last, wire.Member{Name: n.ID, Value: value})
		}
	}
	if hasOutput {
		return wire.Value("null")
	}
	return last.Value()
}

func (w *walk) visit(n *node) {
	own := &w.results[n.position]
	defer close(own.done)
	for _, link := range n.in {
		before := &w.results[link.from.position]
		if <-before.done; !before.isSettled {
			return
		}
	}
	s := w.stepAt(n.ID, wholeNode)
	if s.Status == "" && w.skips(n) {
		_ = w.note(&s, skipped) // Only a step that goes on can be refused.
	}
	if s.Status == skipped || w.settle(&s, func() (wire.Value, error) { return w.evaluate(n, &s) }) == nil {
		own.isSettled, own.value = true, wire.Value(s.Value)
		own.decoded = sync.OnceValues(func() (expr.Value, error) { return expr.Decode(own.value) })
	}
}

// settle finds a step's value, unless the journal has it. A failure ends the run, so the error is errHalted.
func (w *walk) settle(s *step, find func() (wire.Value, error)) error {
	if s.Status == succeeded {
		return nil
	} else if w.life.Err() != nil {
		return errHalted
	}
	value, err := find()
	if s.Value = api.RawValue(value); len(value) > expr.MaxValue {
		err = expr.ErrTooLarge
	} else if err == nil {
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

// follows reports whether the run came along an edge.
func (w *walk) follows(link edge) bool {
	value := w.results[link.from.position].value
	return value != nil && (link.label == "" || link.label == string(value))
}

// skips reports whether no edge leads the run to a node, or a condition keeps it out. Edges from elsewhere do not
// overrule a condition, but its other branch may join here.
func (w *walk) skips(n *node) bool {
	for _, link := range n.in {
		if link.label == "" || w.results[link.from.position].value == nil {
			continue
		}
		if !slices.ContainsFunc(n.in, func(other edge) bool {
			return w.follows(other) && (other.from == link.from || other.from.ancestors[link.from])
		}) {
			return true
		}
	}
	return len(n.in) > 0 && !slices.ContainsFunc(n.in, w.follows)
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
		if first := slices.IndexFunc(n.in, w.follows); first >= 0 {
			return w.results[n.in[first].from.position].value, nil
		}
		return wire.Value("null"), nil
	}
	value, err := w.unlessHalted(n.expression.JSON(w.life, scope))
	if err == nil && n.Type == api.CompositionNodeTypeCONDITION && value.Kind() != 't' && value.Kind() != 'f' {
		return nil, fmt.Errorf("a condition must be true or false, and is %.100s", value)
	}
	return value, err
}

// callForEach keeps the items in the journal, because the keys of a map come in another order each time.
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
	if err := w.note(whole, running); err != nil {
		return nil, err
	}
	values := make([]wire.Value, len(items))
	var group errgroup.Group
	group.SetLimit(maxParallelItems)
	for i, item := range items {
		group.Go(func() error {
			s, own := w.stepAt(n.ID, i), scope
			defer func() { values[i] = wire.Value(s.Value) }()
			return w.settle(&s, func() (_ wire.Value, err error) {
				if own.Item, err = expr.Decode(item); err != nil {
					return nil, err
				}
				return w.call(n, &s, own)
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return wire.Array(values...), nil
}
