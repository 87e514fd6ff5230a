//nolint:bodyclose // decode closes each body.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// exitHeld is the status of a call that waits for approval. It is EX_TEMPFAIL of sysexits.h: try again later.
const exitHeld = 75

// send makes the call. If that is held, it says at once how to decide, and then waits for a person but not for a script.
func (c *callCommand) send(ctx context.Context, t terminal, g *gateway, arguments json.RawMessage) (api.ResultReply, error) {
	waits := t.keyboard() != nil && isTerminal(t.err)
	if c.Wait != nil {
		waits = *c.Wait
	}
	for heldAs := ""; ; {
		body := wire.Marshal(api.ToolCall{Arguments: arguments, Wait: new(heldAs != "")})
		reply, err := decode[api.ResultReply](g.mcp.CallToolWithBody(ctx, c.Tool, "application/json", bytes.NewReader(body)))
		failure, _ := errors.AsType[*tools.Error](err)
		var id string
		switch {
		case failure != nil && failure.Code == tools.CodeNeedsApproval:
			id = failure.ApprovalID
		case failure != nil && failure.Code == tools.CodeDenied:
			return reply, errors.New(failure.Message) // The hint speaks to a model.
		case err != nil && heldAs != "" && (ctx.Err() != nil || tools.HasCode(err, tools.CodeUnavailable)):
			return reply, tools.Errorf(tools.CodeUnavailable, "stopped waiting: %v", err).
				WithHint("The call was sent only if its status is used. Run: toolyard approvals show %s", heldAs)
		}
		if id == "" {
			return reply, err
		}
		steps := fmt.Sprintf("Decide at %s\nor run: toolyard approvals approve %s", cmp.Or(g.PublicURL, g.URL)+tools.ApprovalPath+id, id)
		if g.remote {
			steps += "\n" + whoDecides
		}
		if !waits {
			return reply, failure.WithHint("%s\nThen call again with the same arguments. With --wait, this command waits for the decision.", steps)
		}
		if heldAs != id {
			heldAs = id
			fmt.Fprintln(t.err, printable(failure.Message+".\n"+steps+"\nWaiting for the decision. Ctrl-C leaves the request open."))
		}
	}
}
