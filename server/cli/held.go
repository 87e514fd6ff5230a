//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// exitHeld is the status of a call that waits for approval. It is EX_TEMPFAIL of sysexits.h: try again later.
const exitHeld = 75

// approvalLink finds the page and the id in the hint of a held call.
var approvalLink = regexp.MustCompile(`\S+` + tools.ApprovalPath + `([\w-]+)`)

// send makes the call. If that is held, it says at once how to decide, and then waits for a person but not for a script.
func (c *callCommand) send(ctx context.Context, t terminal, g *gateway, arguments json.RawMessage) (api.ResultReply, error) {
	waits := t.keyboard() != nil && isTerminal(t.err)
	if c.Wait != nil {
		waits = *c.Wait
	}
	for heldAs := ""; ; {
		reply, err := decode[api.ResultReply](g.mcp.CallTool(ctx, c.Tool, api.ToolCall{Arguments: arguments, Wait: new(heldAs != "")}))
		failure, _ := errors.AsType[*tools.Error](err)
		var link []string
		switch {
		case failure != nil && failure.Code == tools.CodeNeedsApproval:
			link = approvalLink.FindStringSubmatch(failure.Hint)
		case failure != nil && failure.Code == tools.CodeDenied:
			return reply, errors.New(failure.Message) // The hint speaks to a model.
		case err != nil && heldAs != "" && (ctx.Err() != nil || tools.HasCode(err, tools.CodeUnavailable)):
			return reply, tools.Errorf(tools.CodeUnavailable, "stopped waiting: %v", err).
				WithHint("The call was sent only if its status is used. Run: toolyard approvals show %s", heldAs)
		}
		if link == nil {
			return reply, err
		}
		steps := fmt.Sprintf("Decide at %s\nor run: toolyard approvals approve %s", link[0], link[1])
		if g.remote {
			steps += "\n" + whoDecides
		}
		if !waits {
			return reply, failure.WithHint("%s\nThen call again with the same arguments. With --wait, this command waits for the decision.", steps)
		}
		if heldAs != link[1] {
			heldAs = link[1]
			fmt.Fprintln(t.err, printable(failure.Message+".\n"+steps+"\nWaiting for the decision. Ctrl-C leaves the request open."))
		}
	}
}
