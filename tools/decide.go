package tools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	listedApprovals = 1000
	// listedArguments bounds the arguments in one list. Beyond it they are read one approval at a time.
	listedArguments = 16 << 20
)

// forever is the end of an allowance that has none.
var forever = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

func maySee(caller *Caller, held store.Approval) bool {
	return caller.Manages(Owner(held.OwnerID)) || held.UserID == caller.UserID && caller.Sees(Owner(held.OwnerID))
}

// isAsker reports whether deciding would let a client approve its own call. A person may approve what they tried by hand.
func isAsker(caller *Caller, held store.Approval) bool {
	return caller.CredentialID == held.CredentialID && !caller.InBrowser
}

func (a *Approvals) present(caller *Caller, held store.Approval, names map[string]string) api.Approval {
	shown := api.Approval{
		ID: held.ID, Status: api.ApprovalStatus(a.statusOf(held)), Tool: held.PublicName, SourceID: held.SourceID, ToolName: held.Tool,
		UserID: held.UserID, UserName: names[held.UserID], CredentialID: held.CredentialID, Via: held.Via, URL: a.url(held.ID),
		CanDecide: caller.Manages(Owner(held.OwnerID)) && !isAsker(caller, held),
		DecidedBy: held.DecidedBy, DecidedAt: held.DecidedAt, CreatedAt: held.CreatedAt, ExpiresAt: held.ExpiresAt,
	}
	if held.AllowsUntil != nil && !a.Store.Expired(*held.AllowsUntil) && a.isCurrent(held) {
		if shown.Allows = new(api.ApprovalSpan(held.Span)); held.AllowsUntil.Before(forever) {
			shown.AllowsUntil = held.AllowsUntil
		}
	}
	return shown
}

// ListApprovals is BriefApprovals with their arguments.
func (g *Gate) ListApprovals(ctx context.Context, caller *Caller, all bool) ([]api.Approval, error) {
	list, err := g.BriefApprovals(ctx, caller, all)
	for i, size := 0, 0; err == nil && i < len(list) && size < listedArguments; i++ {
		list[i].Arguments, err = g.Approvals.Store.HeldArguments(ctx, list[i].ID, maxHeldArguments)
		size += len(list[i].Arguments)
	}
	return list, err
}

// AddShortArguments gives those approvals their arguments that have at most a number of bytes of them.
func (g *Gate) AddShortArguments(ctx context.Context, listed []api.Approval, most int) (err error) {
	for i := 0; err == nil && i < len(listed); i++ {
		listed[i].Arguments, err = g.Approvals.Store.HeldArguments(ctx, listed[i].ID, most)
	}
	return err
}

// BriefApprovals returns the newest that the caller asked for or may decide, without their arguments. Unless all
// are wanted, it leaves out those that neither wait nor allow anything.
func (g *Gate) BriefApprovals(ctx context.Context, caller *Caller, all bool) ([]api.Approval, error) {
	a := g.Approvals
	found, err := a.Store.ApprovalsOf(ctx, caller.UserID, caller.Managed(), !all, listedApprovals)
	if err != nil {
		return nil, err
	}
	if len(found) == listedApprovals {
		// An allowance must stay in sight for as long as it can be taken back.
		standing, err := a.Store.Allowances(ctx)
		if err != nil {
			return nil, err
		}
		oldest := found[len(found)-1].CreatedAt
		found = append(found, slices.DeleteFunc(standing, func(held store.Approval) bool { return !held.CreatedAt.Before(oldest) })...)
	}
	if err := a.noteLapses(ctx, found); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(held store.Approval) bool { return !maySee(caller, held) || !all && !a.isCurrent(held) })
	names, err := a.Store.Names(ctx, Map(found, func(held store.Approval) string { return held.UserID }))
	return Map(found, func(held store.Approval) api.Approval { return a.present(caller, held, names) }), err
}

// CountPending returns how many held calls wait for the caller's decision.
func (g *Gate) CountPending(ctx context.Context, caller *Caller) (count int, _ error) {
	open, err := g.Approvals.Store.ApprovalsOf(ctx, caller.UserID, caller.Managed(), true, listedApprovals)
	for _, held := range open {
		if caller.Manages(Owner(held.OwnerID)) && g.Approvals.statusOf(held) == store.ApprovalPending {
			count++
		}
	}
	return count, err
}

func (a *Approvals) findFor(ctx context.Context, caller *Caller, id string) (store.Approval, error) {
	held, err := a.Store.Approval(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !maySee(caller, held) {
		return held, NotFound("approval", id).WithHint("Run: toolyard approvals")
	} else if err == nil {
		err = a.noteLapses(ctx, []store.Approval{held})
	}
	return held, err
}

// GetApproval returns one with its arguments, exactly as they will be sent.
func (g *Gate) GetApproval(ctx context.Context, caller *Caller, id string) (shown api.Approval, _ error) {
	held, err := g.Approvals.findFor(ctx, caller, id)
	if err != nil {
		return shown, err
	}
	names, err := g.Approvals.Store.Names(ctx, []string{held.UserID})
	if shown = g.Approvals.present(caller, held, names); err == nil {
		shown.Arguments, err = g.Approvals.Store.Arguments(held)
	}
	return shown, err
}

// Decide approves or denies a held call. Via names the interface, for the log.
func (g *Gate) Decide(ctx context.Context, caller *Caller, via, id string, decision api.ApprovalDecision) (api.Approval, error) {
	a, approve := g.Approvals, decision.Decision == api.DecisionApprove
	span := cmp.Or(optional.Value(decision.Allow), api.ApprovalSpanOnce)
	checkPending := func(held store.Approval) error {
		if status := a.statusOf(held); status != store.ApprovalPending {
			return Errorf(CodeConflict, "this approval is no longer pending: it is %s", status)
		}
		return nil
	}
	held, err := a.findFor(ctx, caller, id)
	switch {
	case err != nil:
	case !caller.Manages(Owner(held.OwnerID)):
		err = Errorf(CodeForbidden, "only the organization's owners and admins decide about its sources")
	case isAsker(caller, held):
		err = Errorf(CodeForbidden, "the credential that made a call cannot decide about it").WithHint("Use another key, or open %s", a.url(id))
	case !approve && span != api.ApprovalSpanOnce:
		err = Invalid("allow", "goes only with the decision approve")
	default:
		if err = checkPending(held); err == nil {
			action := cmp.Or(map[api.ApprovalSpan]string{api.ApprovalSpanHour: "allow_hour", api.ApprovalSpanAlways: "allow_always"}[span], string(decision.Decision))
			err = g.Audit(caller, via, action, held.SourceID, held.Tool, id)
		}
	}
	if err == nil {
		err = a.change(ctx, id, func(held *store.Approval) error {
			err, now := checkPending(*held), a.Store.Now()
			if held.Status = store.ApprovalDenied; approve {
				held.Status = store.ApprovalApproved
			}
			held.Span, held.DecidedBy, held.DecidedAt, held.ExpiresAt = string(span), &caller.UserID, &now, now.Add(pendingLife)
			held.AllowsUntil = map[api.ApprovalSpan]*time.Time{api.ApprovalSpanHour: new(now.Add(time.Hour)), api.ApprovalSpanAlways: &forever}[span]
			return err
		})
	}
	if err != nil {
		return api.Approval{}, err
	}
	return g.GetApproval(ctx, caller, id)
}

// RevokeApproval takes back a request, a decision that has not been used, and whatever it allows beyond its call.
func (g *Gate) RevokeApproval(ctx context.Context, caller *Caller, via, id string) error {
	held, err := g.Approvals.findFor(ctx, caller, id)
	if err == nil {
		err = g.Audit(caller, via, "revoke_approval", held.SourceID, held.Tool, id)
	}
	if err == nil {
		err = g.Approvals.change(ctx, id, func(held *store.Approval) error {
			withdraw(held)
			held.AllowsUntil = nil
			return nil
		})
	}
	return err
}

// Deciders returns the names of those who decided some approvals, by their ids.
func (g *Gate) Deciders(ctx context.Context, listed ...api.Approval) (map[string]string, error) {
	return g.Approvals.Store.Names(ctx, Map(listed, func(each api.Approval) string { return optional.Value(each.DecidedBy) }))
}
