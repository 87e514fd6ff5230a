package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	approvalsPath = "/approvals"
	incomingPath  = approvalsPath + "/incoming"
	allowedPath   = approvalsPath + "/allowed"
	decidedPath   = approvalsPath + "/history"

	// queueLength is how many calls wait on the page at a time.
	queueLength = 20
	// A call whose arguments pass one of these is decided on its own page.
	queuedBytes, queuedLines = 4 << 10, 40
)

func (c *Console) approvalRoutes() []route {
	return []route{
		{path: approvalsPath, get: signedIn(c.showQueue)},
		{path: incomingPath, get: signedIn(c.showQueue)},
		{path: allowedPath, get: signedIn(c.showAllowances)},
		{path: decidedPath, get: signedIn(c.showDecided)},
		{path: tools.ApprovalPath + ":id", get: signedIn(func(v *visit) error { return c.renderApproval(v, nil) }), post: signedIn(c.decideApproval)},
	}
}

// approvalStates words each status.
var approvalStates = map[api.ApprovalStatus]struct {
	tone            tone
	label, sentence string
}{
	api.ApprovalStatusPending:   {toneWarn, "Waiting", "It waits for a decision."},
	api.ApprovalStatusApproved:  {toneGood, "Approved", "Approved. It runs when the client asks again."},
	api.ApprovalStatusUsed:      {toneGood, "Sent", "Approved, and sent."},
	api.ApprovalStatusDenied:    {toneBad, "Denied", "Denied."},
	api.ApprovalStatusWithdrawn: {toneQuiet, "Taken back", "Taken back."},
	api.ApprovalStatusExpired:   {toneQuiet, "Expired", "Expired."},
	api.ApprovalStatusLapsed:    {toneQuiet, "Lapsed", "Lapsed, because its source has changed."},
}

func approvalOrigin(a api.Approval) string {
	return cmp.Or(map[string]string{"mcp": "an MCP client", tools.ViaREST: "the API", tools.ViaConsole: "the console", tools.ViaComposition: "a composition"}[a.Via], a.Via)
}

func isPending(a api.Approval) bool { return a.Status == api.ApprovalStatusPending }

func fitsQueue(a api.Approval) bool {
	return a.Arguments != nil && strings.Count(wire.Legible(wire.Value(a.Arguments)), "\n") < queuedLines
}

// queue is what the page of waiting calls lacks, given those that it has open.
type queue struct {
	// Fresh holds the calls to add, oldest first, and Settled the open ones that wait no longer.
	Fresh, Settled []api.Approval
	// More counts those for which there is no room yet.
	More int
}

func (c *Console) showQueue(v *visit) error {
	waiting, err := c.Gate.BriefApprovals(v.ctx(), v.caller(), false)
	if err != nil {
		return err
	}
	waiting = slices.DeleteFunc(waiting, func(a api.Approval) bool { return !isPending(a) })
	slices.Reverse(waiting)
	var q queue
	open, room := v.QueryParams()["open"], queueLength
	for _, id := range open[:min(len(open), queueLength)] {
		if i := slices.IndexFunc(waiting, func(a api.Approval) bool { return a.ID == id }); i >= 0 {
			waiting, room = slices.Delete(waiting, i, i+1), room-1
			continue
		}
		settled, err := c.Gate.GetApproval(v.ctx(), v.caller(), id)
		if tools.HasCode(err, tools.CodeNotFound) {
			settled = api.Approval{ID: id, Status: api.ApprovalStatusWithdrawn}
		} else if err != nil {
			return err
		}
		if !isPending(settled) {
			q.Settled = append(q.Settled, settled)
		}
	}
	q.Fresh = waiting[:min(len(waiting), room)]
	q.More = len(waiting) - len(q.Fresh)
	if err := c.Gate.AddShortArguments(v.ctx(), q.Fresh, queuedBytes); err != nil {
		return err
	} else if v.path() == incomingPath {
		return v.show(incoming(v, q), nil)
	}
	return v.show(queuePage(v, q), nil)
}

func (c *Console) showAllowances(v *visit) error {
	open, err := c.Gate.BriefApprovals(v.ctx(), v.caller(), false)
	if err != nil {
		return err
	}
	page, p := paged(v, slices.DeleteFunc(open, func(a api.Approval) bool { return a.Allows == nil }), pageSize)
	return v.show(allowancesPage(v, page, p), nil)
}

func (c *Console) showDecided(v *visit) error {
	all, err := c.Gate.BriefApprovals(v.ctx(), v.caller(), true)
	if err != nil {
		return err
	}
	page, p := paged(v, slices.DeleteFunc(all, isPending), pageSize)
	deciders, err := c.Gate.Deciders(v.ctx(), page...)
	return v.show(decidedPage(v, page, deciders, p), err)
}

func (c *Console) renderApproval(v *visit, refusal error) error {
	approval, err := c.Gate.GetApproval(v.ctx(), v.caller(), v.Param("id"))
	if err != nil {
		return err
	}
	deciders, err := c.Gate.Deciders(v.ctx(), approval)
	if err != nil {
		return err
	}
	return v.show(approvalPage(v, approval, deciders[optional.Value(approval.DecidedBy)]), refusal)
}

// decideApproval never leads back to the queue, where the next call's button would be under the same finger.
func (c *Console) decideApproval(v *visit) (err error) {
	id, span := v.Param("id"), api.ApprovalSpan(v.form.Get("allow"))
	switch action := v.form.Get("action"); {
	case action == "revoke":
		err = c.Gate.RevokeApproval(v.ctx(), v.caller(), tools.ViaConsole, id)
	case action == "approve" && span.Valid():
		_, err = c.Gate.Decide(v.ctx(), v.caller(), tools.ViaConsole, id, api.ApprovalDecision{Decision: api.DecisionApprove, Allow: &span})
	case action == "deny":
		_, err = c.Gate.Decide(v.ctx(), v.caller(), tools.ViaConsole, id, api.ApprovalDecision{Decision: api.DecisionDeny})
	default:
		err = tools.Invalid("allow", "must be once, hour or always")
	}
	if err != nil {
		return c.renderApproval(v, err)
	} else if next := v.QueryParam("next"); next == allowedPath {
		return v.done(next, "The allowance is taken back.")
	}
	return v.redirect(cmp.Or(safeNext(v.QueryParam("next")), tools.ApprovalPath+id))
}
