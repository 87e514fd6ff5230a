//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type approvalCommands struct {
	List    approvalListCommand    `cmd:"" default:"withargs" help:"List the calls that wait, and the approvals that still count."`
	Show    approvalShowCommand    `cmd:"" help:"Show a held call with its exact arguments."`
	Approve approvalApproveCommand `cmd:"" help:"Let a held call run once."`
	Deny    approvalDenyCommand    `cmd:"" help:"Refuse a held call."`
	Revoke  approvalRevokeCommand  `cmd:"" help:"Take back a request, or an approval and what it allows."`
	Require approvalRequireCommand `cmd:"" help:"Show or choose which calls to a server or a REST API are held."`
}

type approvalListCommand struct {
	apiFlags
	All bool `help:"List the settled ones too."`
}

func (c *approvalListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	approvals, err := decode[api.ApprovalList](g.manage.ListApprovals(ctx, &api.ListApprovalsParams{All: optional.Of(c.All)}))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(t.out, approvals.Data)
	case len(approvals.Data) == 0:
		say(t.out, "No call waits for approval.")
		return nil
	}
	rows, someCut := table{{"ID", "STATUS", "ALLOWS", "TOOL", "BY", "ASKED", "ARGUMENTS"}}, false
	for _, held := range approvals.Data {
		arguments, isCut := previewArguments(held.Arguments)
		someCut = someCut || isCut
		rows.add(held.ID, string(held.Status), cmp.Or(allowedSpan(held), "-"), held.Tool, tools.Shorten(held.UserName, 30), localTime(held.CreatedAt), arguments)
	}
	if !slices.ContainsFunc(approvals.Data, func(held api.Approval) bool { return held.Allows != nil }) {
		rows.drop("ALLOWS")
	}
	if err = rows.print(t.out); someCut {
		say(t.out, "Arguments marked %s are not whole. Before you decide, run: toolyard approvals show ID", cutMark)
	}
	return err
}

// cutMark goes first, where no arguments can imitate it or push it off the screen.
const cutMark = "(cut)"

// previewArguments fits arguments in a table. A long list comes without some of them.
func previewArguments(arguments api.RawObject) (preview string, isCut bool) {
	whole := legibleLine(wire.Value(arguments))
	if preview = tools.Shorten(whole, 60); preview != whole || whole == "" {
		return cutMark + " " + preview, true
	}
	return preview, false
}

// allowedSpan says for how long an approval lets other calls through. It is empty if it lets none.
func allowedSpan(held api.Approval) string {
	if held.AllowsUntil != nil {
		return "until " + localTime(*held.AllowsUntil)
	}
	return string(optional.Value(held.Allows))
}

func describeAllowance(held api.Approval) string {
	if held.Allows == nil {
		return ""
	}
	return fmt.Sprintf("any call of %s by %s, %s", held.Tool, held.UserName, allowedSpan(held))
}

// approvalTarget is for the commands that act on one approval.
type approvalTarget struct {
	apiFlags
	ID string `arg:"" help:"The id, from approvals list or status."`
}

// find reads the approval first, so that every command fails alike on a bad id.
func (c approvalTarget) find(ctx context.Context, data dataDir) (*gateway, api.Approval, error) {
	if c.ID == "" {
		return nil, api.Approval{}, notFound("approval", c.ID, "approvals")
	}
	g, err := c.reach(data)
	if err != nil {
		return nil, api.Approval{}, err
	}
	reply, err := decode[api.ApprovalReply](g.manage.GetApproval(ctx, c.ID))
	return g, reply.Data, err
}

func (c approvalTarget) decide(ctx context.Context, data dataDir, decision api.ApprovalDecision) (api.Approval, error) {
	g, held, err := c.find(ctx, data)
	if err != nil {
		return held, err
	}
	reply, err := decode[api.ApprovalReply](g.manage.DecideApproval(ctx, held.ID, decision))
	return reply.Data, err
}

type approvalShowCommand struct{ approvalTarget }

func (c *approvalShowCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	_, held, err := c.find(ctx, data)
	if err != nil {
		return err
	} else if c.JSON {
		return printJSON(t.out, held)
	}
	var rows table
	rows.field("Tool", held.Tool)
	rows.field("Status", string(held.Status))
	rows.field("Allows", describeAllowance(held))
	rows.field("Asked by", wire.Revealed(held.UserName)+" ("+held.UserID+")")
	rows.field("Through", held.Via+", with "+held.CredentialID)
	rows.field("Asked", localTime(held.CreatedAt))
	if held.DecidedAt != nil {
		rows.field("Decided", localTime(*held.DecidedAt)+" by "+optional.Value(held.DecidedBy))
	}
	if held.Status == api.ApprovalStatusPending || held.Status == api.ApprovalStatusApproved {
		rows.field("Expires", localTime(held.ExpiresAt))
	}
	rows.field("Page", held.URL)
	if err := rows.print(t.out); err != nil {
		return err
	}
	_, err = fmt.Fprintf(t.out, "Arguments:\n%s\n", wire.Legible(wire.Value(held.Arguments)))
	switch {
	case held.Status != api.ApprovalStatusPending:
	case held.CanDecide:
		say(t.out, "To let it run: toolyard approvals approve %s", held.ID)
		say(t.out, "To refuse it:  toolyard approvals deny %s", held.ID)
	default:
		say(t.out, "This key cannot decide it. %s", whoDecides)
	}
	return err
}

const whoDecides = "Its source's owner or an admin decides, on the page or with another key than the call's."

type approvalApproveCommand struct {
	approvalTarget
	Allow api.ApprovalSpan `enum:"once,hour,always" default:"once" placeholder:"hour|always" help:"Also let this user call this tool with any arguments, for an hour or from now on."`
}

func (c *approvalApproveCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	held, err := c.decide(ctx, data, api.ApprovalDecision{Decision: api.DecisionApprove, Allow: &c.Allow})
	if err != nil {
		return err
	}
	err = printDone(t.out, c.JSON, held, "Approved the call of %s. It runs if its caller still waits, or else when they call again.", held.Tool)
	if held.Allows != nil && !c.JSON {
		say(t.out, "This also allows %s. To end that, run: toolyard approvals revoke %s", describeAllowance(held), held.ID)
	}
	return err
}

type approvalDenyCommand struct{ approvalTarget }

func (c *approvalDenyCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	held, err := c.decide(ctx, data, api.ApprovalDecision{Decision: api.DecisionDeny})
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, held, "Denied the call of %s.", held.Tool)
}

type approvalRevokeCommand struct{ approvalTarget }

func (c *approvalRevokeCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, held, err := c.find(ctx, data)
	if err == nil {
		_, err = decode[api.DoneReply](g.manage.RevokeApproval(ctx, held.ID))
	}
	if err == nil {
		// Only now is it certain whether the call got through first.
		_, held, err = c.find(ctx, data)
	}
	if err != nil {
		return err
	}
	fate := "Its call has not run."
	if held.Status == api.ApprovalStatusUsed {
		fate = "Its own call was already sent."
	}
	return printDone(t.out, c.JSON, held, "Revoked %s. %s", held.ID, fate)
}

// printWaitingApprovals names the newest calls that wait, of those to the sources whose ids are wanted.
func (g *gateway) printWaitingApprovals(ctx context.Context, w io.Writer, wanted func(sourceID string) bool) error {
	const shown = 5
	approvals, err := decode[api.ApprovalList](g.manage.ListApprovals(ctx, nil))
	waiting := slices.DeleteFunc(approvals.Data, func(held api.Approval) bool {
		return held.Status != api.ApprovalStatusPending || !wanted(held.SourceID)
	})
	for _, held := range waiting[:min(len(waiting), shown)] {
		say(w, "A call of %s waits for approval. Run: toolyard approvals show %s", held.Tool, held.ID)
	}
	if len(waiting) > shown {
		say(w, "And %d more. Run: toolyard approvals", len(waiting)-shown)
	}
	return err
}
