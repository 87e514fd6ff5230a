package console

import (
	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

const approvalsPath = "/approvals"

func (c *Console) approvalRoutes() []route {
	return []route{
		{path: approvalsPath, get: signedIn(c.showApprovals)},
		{path: tools.ApprovalPath + ":id", get: signedIn(c.showApproval), post: signedIn(c.decideApproval)},
	}
}

func (c *Console) showApprovals(v *visit) error {
	open, err := c.Gate.ListApprovals(v.ctx(), v.caller(), false)
	if err != nil {
		return err
	}
	return v.show(approvalsPage(v, open), nil)
}

func (c *Console) showApproval(v *visit) error { return c.renderApproval(v, nil) }

func (c *Console) renderApproval(v *visit, refusal error) error {
	approval, err := c.Gate.GetApproval(v.ctx(), v.caller(), v.Param("id"))
	if err != nil {
		return err
	}
	me, err := c.Accounts.Me(v.ctx(), v.caller())
	if err != nil {
		return err
	}
	return v.show(approvalPage(v, approval, me), refusal)
}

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
	}
	return v.redirect(tools.ApprovalPath + id)
}

var statusWords = map[api.ApprovalStatus]string{
	api.ApprovalStatusApproved: "Approved. It runs when the client asks again.", api.ApprovalStatusUsed: "Approved, and sent.",
	api.ApprovalStatusDenied: "Denied.", api.ApprovalStatusWithdrawn: "Taken back.", api.ApprovalStatusExpired: "Expired.",
	api.ApprovalStatusLapsed: "Lapsed, because its source has changed.",
}
