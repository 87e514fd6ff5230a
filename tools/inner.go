package tools

import (
	"context"
	"errors"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// This file is the gate's side of a source that makes calls of its own, as a composition does.

// CheckToolset says beforehand, and with the cause, that the caller's toolset will refuse a tool.
func (g *Gate) CheckToolset(caller *Caller, entry *Entry, item *Item) error {
	if g.isInToolset(caller, entry, item.Tool) {
		return nil
	}
	toolset := g.Approvals.Catalog.snapshot().toolset(caller.ToolsetID)
	if toolset == nil {
		return NotFound("toolset", caller.ToolsetID)
	}
	return Errorf(CodeForbidden, "the toolset %s does not have %s", toolset.Name, item.Public).WithHint("A toolset needs a composition and every tool within it.")
}

// IsWithdrawn reports whether an approval was taken back, which expiring and lapsing are not.
func (a *Approvals) IsWithdrawn(ctx context.Context, id string) (bool, error) {
	held, err := a.Store.ApprovalState(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return held.Status == store.ApprovalWithdrawn, err
}

// pending returns a hold by which a request waits for an inner call's approval, or nil if that is settled.
func (g *Gate) pending(ctx context.Context, request *Request, id string) (*hold, store.Approval, error) {
	held, err := g.Approvals.Store.ApprovalState(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, held, nil
	} else if err != nil || g.Approvals.statusOf(held) != store.ApprovalPending {
		return nil, held, err
	}
	return &hold{Approvals: g.Approvals, gate: g, entry: &Entry{Owner: Owner(held.OwnerID)}, request: request}, held, nil
}

// Ask shows the link of an inner call's approval to a client that has URL elicitation. A stateless client gets a
// question, and AwaitAsked follows when it comes back with the state. For any other, Ask waits as a held call does.
func (g *Gate) Ask(ctx context.Context, request *Request, id, state string) (question *wire.Message, isSettled bool, _ error) {
	h, held, err := g.pending(ctx, request, id)
	if h == nil {
		return nil, err == nil, err
	} else if request.Client.Era == wire.Stateless {
		return h.inputRequired(held, state), false, nil
	}
	isSettled, err = h.awaitSettled(ctx, held, true)
	return nil, isSettled, err
}

// AwaitAsked waits as a held call does, unless the client has declined the link.
func (g *Gate) AwaitAsked(ctx context.Context, request *Request, id string) (isSettled bool, _ error) {
	h, held, err := g.pending(ctx, request, id)
	if h == nil || !h.isAccepted() {
		return h == nil && err == nil, err
	}
	return h.awaitSettled(ctx, held, false)
}

func (h *hold) awaitSettled(ctx context.Context, held store.Approval, ask bool) (bool, error) {
	if err := h.await(ctx, held, ask); err != nil {
		return false, err
	}
	still, _, err := h.gate.pending(ctx, h.request, held.ID)
	return still == nil && err == nil, err
}

// inputRequired is the question for a stateless client, and isAccepted reads its answer.
func (h *hold) inputRequired(held store.Approval, state string) *wire.Message {
	return &wire.Message{Result: wire.InputRequired(wire.Object{{Name: askKey, Value: wire.InputRequest(wire.Elicit, h.question(held))}}, state)}
}

func (h *hold) isAccepted() bool {
	return h.request.Params.Object("inputResponses").Object(askKey).Text("action") == "accept"
}
