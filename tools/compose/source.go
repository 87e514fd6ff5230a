package compose

import (
	"context"
	"errors"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var errOnlyTools = wire.Errorf(wire.CodeMethodNotFound, "a composition has only its tool")

// onlyTools is a tools.Source with nothing in it, and the part of one that a composition has no use for.
type onlyTools struct{}

func (onlyTools) Call(context.Context, *tools.Request) (*wire.Message, error) {
	return nil, errOnlyTools
}

func (onlyTools) Subscribe(context.Context, *tools.Caller, wire.Era, string, func(wire.Object)) (func(), error) {
	return nil, errOnlyTools
}

func (onlyTools) Listed(*tools.Caller) {}

// nesting goes through the gate, in the context, with a node's call of another composition.
type nesting struct {
	parent *run
	id     string
	// mayExist is set if the call was made before.
	mayExist bool
}

type nestingKey struct{}

// Call implements tools.Source. Bad arguments and a failed run are results, so that a model sees them.
func (v *version) Call(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	if request.Tool == nil {
		return nil, errOnlyTools
	}
	within, _ := ctx.Value(nestingKey{}).(*nesting)
	if within == nil {
		return v.callAndWait(ctx, request)
	} else if within.mayExist {
		if reply, err := v.registry.rejoin(ctx, within.id); !errors.Is(err, store.ErrNotFound) {
			return reply, err
		}
	}
	input, err := v.checkInput(request.Params.Get("arguments"))
	if err != nil {
		return nothingRun(err)
	}
	r, err := v.registry.begin(v, request.Caller, start{Input: input, Trace: telemetry.TraceOf(request.Meta)}, within)
	if err != nil {
		return nil, err
	}
	return r.awaitNested(ctx)
}

// nothingRun gives a refusal as a result, since the model can mend its arguments or tell its user.
func nothingRun(err error) (*wire.Message, error) {
	if refusal, ok := errors.AsType[*tools.Error](err); ok {
		return wire.ErrorResult("Nothing was run: " + refusal.Explained()), nil
	}
	return nil, err
}

func (v *version) checkInput(text wire.Value) (wire.Value, error) {
	p, err := v.plan()
	if err != nil {
		return nil, err
	}
	return p.checkInput(text)
}

func (g *Registry) rejoin(ctx context.Context, id string) (*wire.Message, error) {
	if r := g.run(id); r != nil {
		return r.awaitNested(ctx)
	}
	past, _, err := g.readJournal(ctx, id)
	if err != nil {
		return nil, err
	}
	return past.ending.nestedReply()
}

func (r *run) awaitNested(ctx context.Context) (*wire.Message, error) {
	select {
	case <-r.done:
		return r.outcome().nestedReply()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// nestedReply keeps the output's type, which a text would lose.
func (e *ending) nestedReply() (*wire.Message, error) {
	if e == nil {
		return nil, errStopping
	} else if e.Status != succeeded {
		return wire.ErrorResult(e.Error), nil
	}
	return textResult(e.Output), nil
}

func textResult[Text ~string | ~[]byte](text Text) *wire.Message {
	return &wire.Message{Result: wire.Object{{Name: "content", Value: wire.Array(wire.TextBlock(text))}}}
}

// byHand is a version that starts a run and does not wait, so that a run from the API passes the gate too.
type byHand struct {
	*version
	input   wire.Value
	started *run
}

func (h *byHand) Call(_ context.Context, request *tools.Request) (_ *wire.Message, err error) {
	if err = h.checkTools(request.Caller, map[string]bool{}); err == nil {
		h.started, err = h.registry.begin(h.version, request.Caller, start{Input: h.input, Trace: telemetry.TraceOf(request.Meta)}, nil)
	}
	return new(wire.Message), err
}

// Run starts a run, and returns it once it has ended or paused or has taken too long.
func (g *Registry) Run(ctx context.Context, caller *tools.Caller, id string, order api.NewCompositionRun) (api.CompositionRun, error) {
	r, err := g.startByHand(ctx, caller, "rest", id, order)
	if err != nil {
		return api.CompositionRun{}, err
	}
	if err = r.await(ctx, true); err == nil {
		_ = r.save() // It is in the history from here on, or fails at its next write.
	}
	return r.show(), err
}

// Start starts a run and returns its id at once. Via names the interface, for the log.
func (g *Registry) Start(ctx context.Context, caller *tools.Caller, via, id string, order api.NewCompositionRun) (string, error) {
	r, err := g.startByHand(ctx, caller, via, id, order)
	if err != nil {
		return "", err
	}
	_ = r.save() // As in Run.
	return r.id, nil
}

func (g *Registry) startByHand(ctx context.Context, caller *tools.Caller, via, id string, order api.NewCompositionRun) (*run, error) {
	c, err := g.find(caller, id)
	if err != nil {
		return nil, err
	} else if !caller.Calls(c.owner()) {
		return nil, tools.Errorf(tools.CodeForbidden, "this credential calls another organization's tools").WithHint("Run: toolyard key create --org %s", c.owner())
	}
	source := &byHand{version: c.published}
	if order.Draft || c.published == nil {
		if !caller.Manages(c.owner()) {
			return nil, tools.ErrNotAdmin
		} else if source.version, err = g.freeze(caller, c, 0); err != nil {
			return nil, err
		}
	}
	if source.input, err = source.checkInput(wire.Value(order.Input)); err != nil {
		return nil, err
	}
	entry, err := source.entry()
	if err != nil {
		return nil, err
	}
	entry.Source = source
	if _, err := g.Gate.Call(ctx, entry, entry.Listing.Items[tools.Tools][0].Tool, tools.PlainCall(caller, via, source.input)); err != nil {
		return nil, err
	}
	return source.started, nil
}
