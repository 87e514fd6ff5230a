package compose

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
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
	if within != nil && within.mayExist {
		if reply, err := v.registry.rejoin(ctx, within.id); !errors.Is(err, store.ErrNotFound) {
			return reply, err
		}
	}
	input, err := v.checkInput(request.Params.Get("arguments"))
	if err != nil {
		return wire.ErrorResult("Nothing was run: " + err.Error()), nil //nolint:nilerr // The model can mend its arguments.
	}
	if within == nil {
		return v.callAndWait(ctx, request, input)
	}
	r, err := v.registry.begin(v, request.Caller, start{Input: input}, within)
	if err != nil {
		return nil, err
	}
	return r.awaitNested(ctx)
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

func (e *ending) reply(runID string) *wire.Message {
	switch {
	case e.Status != succeeded:
		return wire.ErrorResult(fmt.Sprintf("The run %s did not succeed: %s", runID, e.Error))
	case e.Output.Kind() == '"':
		return textResult(wire.Text(e.Output))
	}
	reply := textResult(e.Output)
	if e.Output.Kind() == '{' {
		reply.Result = reply.Result.With("structuredContent", e.Output)
	}
	return reply
}

// callAndWait serves a client's call, which joins the run of an equal call that was told to come again.
func (v *version) callAndWait(ctx context.Context, request *tools.Request, input wire.Value) (reply *wire.Message, err error) {
	g := v.registry
	joined, r := g.join(keyOfCall(v.id, request.Caller.CredentialID, input))
	if joined != nil {
		defer g.depart(joined)
	}
	if joined != nil && r == nil {
		past, _, err := g.readJournal(ctx, joined.runID)
		if errors.Is(err, store.ErrNotFound) {
			g.collect(joined)
			return runRemoved(joined.runID), nil
		}
		if err != nil {
			return nil, err
		} else if past.ending == nil {
			return nil, errStopping
		}
		g.collect(joined)
		return past.ending.reply(joined.runID), nil
	}
	if r == nil {
		if reply, err = v.joinStored(ctx, request, input); reply != nil || err != nil {
			return reply, err
		}
		if r, err = g.begin(v, request.Caller, start{Input: input, Joinable: true}, nil); err != nil {
			return nil, err
		}
	}
	if err := r.await(ctx, request.NoWait); err != nil {
		if r.heldTicket() == nil && g.life.Err() == nil {
			r.cancel("its caller cancelled it")
		}
		return nil, err
	}
	if r.outcome() == nil && g.makeJoinable(r) {
		return comeAgain(r.id, r.approvals()), nil
	}
	if <-r.done; r.heldTicket() != nil {
		g.collect(r.heldTicket())
	}
	return r.outcome().reply(r.id), nil
}

// await returns when the run has ended, when patience has, or if asked, when the run pauses.
func (r *run) await(ctx context.Context, untilPaused bool) error {
	var paused <-chan struct{}
	if untilPaused {
		if paused = r.paused; r.approvals() != nil {
			return nil
		}
	}
	select {
	case <-r.done:
	case <-paused:
	case <-time.After(r.registry.Patience):
	case <-r.registry.life.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func runRemoved(runID string) *wire.Message {
	return wire.ErrorResult("The run " + runID + " that this call would join has been removed.")
}

func comeAgain(runID string, pending []api.CompositionApproval) *wire.Message {
	state := "is still going."
	if pending != nil {
		links := tools.Map(pending, func(each api.CompositionApproval) string { return each.Tool + " at " + each.URL })
		state = "waits for approval. Ask the user to decide on " + strings.Join(links, " and ") + " ."
	}
	return wire.ErrorResult(fmt.Sprintf("The run %s %s\nCall this tool again with the same arguments to get its result; nothing is done twice.", runID, state))
}

// byHand is a version that starts a run and does not wait, so that a run from the API passes the gate too.
type byHand struct {
	*version
	input   wire.Value
	started *run
}

func (h *byHand) Call(_ context.Context, request *tools.Request) (_ *wire.Message, err error) {
	h.started, err = h.registry.begin(h.version, request.Caller, start{Input: h.input}, nil)
	return new(wire.Message), err
}

// Run starts a run, and returns it once it has ended or paused or has taken too long.
func (g *Registry) Run(ctx context.Context, caller *tools.Caller, id string, order api.NewCompositionRun) (shown api.CompositionRun, err error) {
	c, err := g.find(caller, id)
	if err != nil {
		return shown, err
	} else if !caller.Calls(c.owner()) {
		return shown, tools.Errorf(tools.CodeForbidden, "this credential calls another organization's tools").WithHint("Run: toolyard key create --org %s", c.owner())
	}
	source := &byHand{version: c.published}
	if order.Draft || c.published == nil {
		if !caller.Manages(c.owner()) {
			return shown, tools.ErrNotAdmin
		} else if source.version, err = g.freeze(caller, c, 0); err != nil {
			return shown, err
		}
	}
	if source.input, err = source.checkInput(wire.Value(order.Input)); err != nil {
		return shown, err
	}
	entry, err := source.entry()
	if err != nil {
		return shown, err
	}
	entry.Source = source
	if _, err := g.Gate.Call(ctx, entry, entry.Listing.Items[tools.Tools][0].Tool, tools.PlainCall(caller, "rest", source.input)); err != nil {
		return shown, err
	}
	if err = source.started.await(ctx, true); err == nil {
		_ = source.started.save() // It is in the history from here on, or fails at its next write.
	}
	return source.started.show(), err
}
