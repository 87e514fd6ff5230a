package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The gate's own requestStates start with a character that no source's does.
const (
	// stateAsked says that the client was shown the link to the approval whose id follows.
	stateAsked = "?"
	// stateApproved is followed by an approval's id, its round and the source's own state, between spaces.
	stateApproved = "@"
	askKey        = "approval"
)

func isGateState(state string) bool {
	return strings.HasPrefix(state, stateAsked) || strings.HasPrefix(state, stateApproved)
}

var errSpent = Errorf(CodeConflict, "an identical call has already used this approval, so this one was not run").WithHint("Call again only if it should run once more.")

var errNoLongerApproved = Errorf(CodeConflict, "the approval of this call was withdrawn, has expired or has lapsed, so it was not run").WithHint("Call again to ask anew.")

// hold is one call that needs approval.
type hold struct {
	*Approvals
	gate    *Gate
	entry   *Entry
	request *Request
	// approval is set once the call is let through by one of its own.
	approval *store.Approval
	// matched is the Match that the approval had until then.
	matched *string
}

// clear returns nothing if the call may go to its source, whose request then has the approved arguments.
// Otherwise it returns a question for the client, or an error.
func (h *hold) clear(ctx context.Context) (*wire.Message, error) {
	r := h.request
	if state, isLaterRound := strings.CutPrefix(r.State, stateApproved); isLaterRound {
		return nil, h.resume(ctx, state)
	}
	revision := h.revisionOf(h.entry, r.Caller.UserID, r.Tool.Name)
	askedAbout, asked := strings.CutPrefix(r.State, stateAsked)
	standing := allowance{r.Caller.UserID, h.entry.ID, r.Tool.Name, revision}
	if h.allows(standing) {
		return nil, h.settleOwn(ctx, revision)
	}
	held := store.Approval{ID: askedAbout, Status: store.ApprovalPending}
	if !asked {
		var err error
		if held, err = h.find(ctx, revision); err != nil {
			return nil, err
		}
	}
	asks := !asked && r.Client.Can&wire.CanElicitURL != 0
	switch declined := asked && !h.isAccepted(); {
	case held.Status != store.ApprovalPending || r.NoWait || declined:
	case asks && r.Client.Era == wire.Stateless:
		return h.inputRequired(held, stateAsked+held.ID), nil
	default:
		if err := h.await(ctx, held, asks); err != nil {
			return nil, err
		} else if h.allows(standing) && h.isCurrent(store.Approval{SourceID: standing.source, UserID: standing.user, Tool: standing.tool, Revision: revision}) {
			return nil, h.settleOwn(ctx, revision)
		}
	}
	return nil, h.claim(ctx, held.ID)
}

// match stands for the caller and the call. Arguments are equal if their canonical JSON is.
func (h *hold) match(revision string) (match string, arguments wire.Value, _ error) {
	r := h.request
	if arguments = r.Params.Get("arguments"); arguments == nil {
		arguments = wire.Value("{}")
	}
	canonical := arguments.Clone()
	// A name that stood twice could show a person one value and give the server another.
	if err := canonical.Canonicalize(jsontext.AllowInvalidUTF8(true), jsontext.CanonicalizeRawInts(false)); err != nil {
		return "", nil, Invalid("arguments", "cannot be held for approval: "+strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return h.Store.Sealer.Digest([]byte(r.Caller.CredentialID), []byte(h.entry.ID), []byte(r.Tool.Name), []byte(revision), []byte(r.Occasion), canonical), arguments, nil
}

// settleOwn uses up the call's own approval, if it has one, although an allowance lets it through.
func (h *hold) settleOwn(ctx context.Context, revision string) error {
	match, _, err := h.match(revision)
	if err != nil {
		return err
	}
	if strings.HasPrefix(h.request.State, stateAsked) {
		h.request.State, h.request.Params = "", h.request.Params.Without("inputResponses")
	}
	own, err := h.Store.MatchingApproval(ctx, match)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case h.statusOf(own) == store.ApprovalPending || h.statusOf(own) == approvalExpired:
		return h.Withdraw(ctx, own.ID)
	}
	return h.claim(ctx, own.ID)
}

// find returns the call's approval, which it asks for if there is none.
func (h *hold) find(ctx context.Context, revision string) (store.Approval, error) {
	r, now := h.request, h.Store.Now()
	match, arguments, err := h.match(revision)
	if err != nil {
		return store.Approval{}, err
	} else if len(arguments) > maxHeldArguments {
		return store.Approval{}, Errorf(CodeTooLarge, "%s requires approval, and a call that is held may have at most 4 MiB of arguments", r.Tool.Name)
	}
	fresh := store.Approval{
		ID: store.NewID("approval"), UserID: r.Caller.UserID, OrganizationID: r.Caller.OrganizationID, CredentialID: r.Caller.CredentialID,
		OwnerID: string(h.entry.Owner), SourceID: h.entry.ID, Tool: r.Tool.Name, PublicName: PublicName(h.entry.Slug, r.Tool.Name),
		Revision: revision, Via: r.Via, Match: &match, Status: store.ApprovalPending, CreatedAt: now, ExpiresAt: now.Add(pendingLife),
	}
	held, isNew, err := h.Store.HoldCall(ctx, fresh, arguments, maxPending)
	if errors.Is(err, store.ErrTooManyApprovals) {
		// The store counts a lapsed request as pending until that has been noted.
		open, readErr := h.Store.ApprovalsOf(ctx, r.Caller.UserID, nil, true, listedApprovals)
		if err = errors.Join(readErr, h.noteLapses(ctx, open)); err == nil {
			held, isNew, err = h.Store.HoldCall(ctx, fresh, arguments, maxPending)
		}
	}
	if errors.Is(err, store.ErrTooManyApprovals) {
		return held, Errorf(CodeRateLimited, "%d of your calls already wait for approval, which is the limit", maxPending).WithHint("See %s/approvals", h.Origin)
	} else if isNew && err == nil {
		h.gate.Announce(Event{Type: "approval.requested", ID: held.ID, Owner: h.entry.Owner, Text: "A call of " + held.PublicName + " waits for approval.", URL: h.url(held.ID)})
	}
	return held, err
}

func (a *Approvals) url(id string) string { return a.Origin + ApprovalPath + id }

func (h *hold) decider() string {
	if h.request.Caller.Manages(h.entry.Owner) {
		return "the user"
	}
	return "an admin of the organization"
}

func (h *hold) question(held store.Approval) wire.Object {
	return wire.Object{
		{Name: "mode", Value: wire.String("url")}, {Name: "url", Value: wire.String(h.url(held.ID))}, {Name: "elicitationId", Value: wire.String(held.ID)},
		{Name: "message", Value: wire.String(fmt.Sprintf("This call of %s runs once %s approves it.", held.PublicName, h.decider()))},
	}
}

// await waits a while for a decision. With ask, it shows a handshake client the link meanwhile, and stops if
// that is declined. It fails if the client has left or lost its right to the tool, which leaves the approval unused.
func (h *hold) await(ctx context.Context, held store.Approval, ask bool) error {
	waiting, stop := context.WithTimeout(ctx, h.Patience)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		select {
		case <-h.stopping:
			stop()
		case <-h.request.Caller.Revoked:
			stop()
		case <-waiting.Done():
		}
	})
	var accepted, left bool
	if client, mayLeave := h.request.Client.Peer.(Leaver); mayLeave {
		helpers.Go(func() {
			if left = client.Leaves(waiting); left {
				stop()
			}
		})
	}
	if peer := h.request.Client.Peer; ask {
		helpers.Go(func() {
			answer, err := peer.Ask(waiting, wire.Elicit, h.question(held))
			if accepted = answer.Text("action") == "accept"; err == nil && !accepted {
				stop()
			}
		})
	}
	err := h.Wait(waiting, held.ID)
	timedOut := waiting.Err() != nil
	stop()
	if helpers.Wait(); accepted && err == nil {
		h.request.Client.Peer.Notify("notifications/elicitation/complete", wire.Object{{Name: "elicitationId", Value: wire.String(held.ID)}})
	}
	select {
	case <-h.request.Caller.Revoked:
		return Errorf(CodeConflict, "the credential was revoked or its rights changed while this call waited, so it was not run").WithHint("Call again.")
	default:
	}
	switch {
	case left:
		return context.Canceled
	case !h.gate.mayCall(h.request.Caller, h.entry, h.request.Tool):
		return Unknown(Tools, h.request.Tool.Name)
	case timedOut:
		return ctx.Err()
	}
	return err
}

// claim takes a decision for this call alone, and gives the request the approved arguments.
func (h *hold) claim(ctx context.Context, id string) error {
	var denied bool
	claimed, err := h.Store.ChangeApproval(ctx, id, func(held *store.Approval) error {
		switch status := h.statusOf(*held); {
		case held.CredentialID != h.request.Caller.CredentialID:
			return errSpent
		case status == store.ApprovalPending:
			pending := Errorf(CodeNeedsApproval, "%s requires approval, so it has not run yet", held.PublicName).
				WithHint("Ask %s to decide at %s and then call again with the same arguments.", h.decider(), h.url(id))
			pending.ApprovalID = id
			return pending
		case status == store.ApprovalUsed:
			return errSpent
		case status == store.ApprovalDenied:
			denied = true
		case status != store.ApprovalApproved || held.Revision != h.revisionOf(h.entry, held.UserID, held.Tool):
			return errNoLongerApproved
		default:
			held.Status = store.ApprovalUsed
		}
		h.matched, held.Match = held.Match, nil
		return nil
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errNoLongerApproved
	case err != nil:
		return err
	case denied:
		return Errorf(CodeDenied, "this call of %s was denied, and was not run", claimed.PublicName).WithHint("Do not repeat it unless the user says so.")
	}
	return h.use(claimed, "")
}

// resume lets the next round of an approved call through, once.
func (h *hold) resume(ctx context.Context, state string) error {
	id, rest, _ := strings.Cut(state, " ")
	round, own, _ := strings.Cut(rest, " ")
	claimed, err := h.Store.ChangeApproval(ctx, id, func(held *store.Approval) error {
		if strconv.Itoa(held.Round) != round || held.CredentialID != h.request.Caller.CredentialID {
			return errSpent
		} else if held.Revision != h.revisionOf(h.entry, held.UserID, held.Tool) {
			return Errorf(CodeConflict, "the source has changed since this call was approved").WithHint("Call again to ask anew.")
		}
		held.Round++
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return errNoLongerApproved
	} else if err != nil {
		return err
	}
	answers := h.request.Params.Get("inputResponses")
	if err = h.use(claimed, own); answers != nil {
		h.request.Params = h.request.Params.With("inputResponses", answers)
	}
	return err
}

// use leaves the request nothing but what was approved, and its trace.
func (h *hold) use(claimed store.Approval, state string) error {
	arguments, err := h.Store.Arguments(claimed)
	h.approval, h.request.State = &claimed, state
	h.request.Meta = slices.DeleteFunc(slices.Clone(h.request.Meta), func(member wire.Member) bool { return member.Name != "traceparent" && member.Name != "tracestate" })
	h.request.Params = wire.Object{{Name: "name", Value: wire.String(claimed.Tool)}, {Name: "arguments", Value: arguments}}
	return err
}

// giveBack lets a call come again whose first round was turned away until its user signs in or visits a page.
func (h *hold) giveBack(ctx context.Context, failure error) {
	fault, _ := errors.AsType[*wire.Error](failure)
	if h.matched == nil || !HasCode(failure, CodeNeedsSetup) && (fault == nil || fault.Code != wire.CodeURLElicitationRequired) {
		return
	}
	// If an identical call has asked anew meanwhile, this fails and that one stands.
	_ = h.change(ctx, h.approval.ID, func(held *store.Approval) error {
		held.Status, held.Match = store.ApprovalApproved, h.matched
		return nil
	})
}

// carryOn lets an approved call that asks its client for input come back once.
func (h *hold) carryOn(ctx context.Context, reply *wire.Message) error {
	if h.approval == nil || !wire.IsInputRequired(reply.Result) {
		return nil
	}
	next, err := h.Store.ChangeApproval(ctx, h.approval.ID, func(held *store.Approval) error {
		held.Round++
		return nil
	})
	reply.Result = reply.Result.With("requestState", wire.String(fmt.Sprint(stateApproved, next.ID, " ", next.Round, " ", reply.Result.Text("requestState"))))
	return err
}
