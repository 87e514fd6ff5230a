package tools

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Outcomes in the call log.
const (
	// OutcomeUnknown marks a write that is under way, or was when the gateway stopped.
	OutcomeUnknown       = "unknown"
	OutcomeOK            = "ok"
	OutcomeToolError     = "tool_error"
	OutcomeInputRequired = "input_required"
	OutcomeRefused       = "refused"
	OutcomeHeld          = "held"
	OutcomeFailed        = "failed"
	OutcomeTimeout       = "timeout"
	OutcomeCancelled     = "cancelled"
)

// Outcomes lists them.
var Outcomes = []string{OutcomeOK, OutcomeToolError, OutcomeInputRequired, OutcomeHeld, OutcomeRefused, OutcomeFailed, OutcomeTimeout, OutcomeCancelled, OutcomeUnknown}

// Gate is the one way from any interface to a tool. It is safe for concurrent use.
type Gate struct {
	Log       *CallLog
	Approvals *Approvals
	// Announce tells the operator's webhook, if there is one. It never blocks.
	Announce func(Event)
	// Tracer is nil unless traces are exported.
	Tracer *telemetry.Tracer

	meters meters
}

// Event is something that a person should look at. It holds no arguments, results or secrets.
type Event struct {
	// Type is approval.requested, update.waiting, update.applied or run.failed.
	Type string
	// ID is that of the approval, the update or the run, and Owner is whose it is.
	ID    string
	Owner Owner
	// Text is one line for people. URL, if set, is the page for it.
	Text, URL string
}

// Call checks that the caller may use a source's tool, records the call and makes it.
// A write is on disk before it is sent, and is not sent if it cannot be recorded.
func (g *Gate) Call(ctx context.Context, entry *Entry, tool *Tool, request *Request) (*wire.Message, error) {
	if !g.mayCall(request.Caller, entry, tool) {
		return nil, Unknown(Tools, tool.Name)
	}
	request.Method, request.Tool = wire.CallTool, tool
	request.Params = request.Params.With("name", wire.String(tool.Name))

	start, passing := time.Now(), g.begin(ctx, entry, request)
	entry, unsent, err := g.prepare(ctx, entry, request)
	tool = request.Tool
	row := g.Log.newRow(request.Caller, request.Via, "read", start)
	row.SourceID, row.Tool, row.Outcome = entry.ID, tool.Name, OutcomeFailed
	defer g.end(ctx, &passing, entry, &row)
	if !tool.ReadOnly {
		row.Action = "write"
	}
	if unsent != nil || err != nil {
		row.DurationUs, row.Outcome = time.Since(start).Microseconds(), outcome(unsent, err)
		g.Log.add(row)
		return unsent, err
	}
	var held *hold
	if !request.Approved && (tool.NeedsApproval || Requires(entry.Approval, tool) || isGateState(request.State)) {
		held = &hold{Approvals: g.Approvals, gate: g, entry: entry, request: request}
		if question, err := held.clear(ctx); question != nil || err != nil {
			if row.Outcome = OutcomeRefused; question != nil || HasCode(err, CodeNeedsApproval) {
				row.Outcome = OutcomeHeld
			}
			g.Log.add(row)
			return question, err
		}
		start = time.Now() // The wait was not the tool's.
		row.ID, row.StartedUs = g.Log.nextID(start), start.UnixMicro()
	}
	// Shedding a call that has just used its approval would waste a person's decision.
	if err := passing.meter.enter(entry, held != nil && held.approval != nil); err != nil {
		row.Outcome = OutcomeRefused
		g.Log.add(row)
		return nil, err
	}
	defer passing.meter.leave(entry)
	if !tool.ReadOnly {
		underWay := row
		underWay.Outcome = OutcomeUnknown
		if err := g.Log.commit(underWay); err != nil {
			return nil, err
		}
	}
	reply, err := passing.send(ctx, entry, request)
	passing.took = time.Since(start)
	row.DurationUs, row.Outcome = passing.took.Microseconds(), outcome(reply, err)
	if g.Log.add(row); held != nil && err == nil {
		err = held.carryOn(ctx, reply)
	} else if held != nil {
		held.giveBack(ctx, err)
	}
	return reply, err
}

// prepare has a source do what comes before a call's first round. It returns the source as it is then, and
// gives the request the tool as that is.
func (g *Gate) prepare(ctx context.Context, entry *Entry, request *Request) (*Entry, *wire.Message, error) {
	source, prepares := entry.Source.(Preparer)
	if !prepares || request.State != "" || request.Approved {
		return entry, nil, nil
	}
	if unsent, err := source.Prepare(ctx, request); unsent != nil || err != nil {
		return entry, unsent, err
	}
	now := g.Approvals.Catalog.snapshot().entries[entry.ID]
	if now == nil || now == entry || request.Tool.StandsIn {
		return entry, nil, nil
	}
	item := now.ListingFor(request.Caller.UserID).Find(Tools, request.Tool.Name)
	if item == nil || !g.mayCall(request.Caller, now, item.Tool) {
		return entry, nil, Unknown(Tools, request.Tool.Name)
	}
	request.Tool = item.Tool
	return now, nil, nil
}

func (g *Gate) mayCall(caller *Caller, entry *Entry, tool *Tool) bool {
	return (caller.Sees(entry.Owner) || entry.Owner == Everyone) && g.isInToolset(caller, entry, tool)
}

func (g *Gate) isInToolset(caller *Caller, entry *Entry, tool *Tool) bool {
	if caller.ToolsetID == "" || entry.ID == SearchID {
		return true
	}
	toolset := g.Approvals.Catalog.snapshot().toolset(caller.ToolsetID)
	return toolset != nil && toolset.Permits(entry, tool)
}

// Audit puts an act other than a tool call on disk before it is done. The last three may be empty.
func (g *Gate) Audit(caller *Caller, via, action, sourceID, tool, targetID string) error {
	row := g.Log.newRow(caller, via, action, time.Now())
	row.SourceID, row.Tool, row.TargetID, row.Outcome = sourceID, tool, targetID, OutcomeOK
	return g.Log.commit(row)
}

func (l *CallLog) newRow(caller *Caller, via, action string, start time.Time) store.Call {
	return store.Call{
		ID:     l.nextID(start),
		UserID: caller.UserID, OrganizationID: caller.OrganizationID, CredentialID: caller.CredentialID,
		Via: via, Action: action, StartedUs: start.UnixMicro(),
	}
}

func outcome(reply *wire.Message, err error) string {
	fault, _ := errors.AsType[*wire.Error](err)
	switch {
	case fault != nil && fault.Code != wire.CodeInternal:
		return OutcomeToolError // As for bad arguments: the call is at fault, and the source is well.
	case HasCode(err, CodeTimeout):
		return OutcomeTimeout
	case HasCode(err, CodeNeedsSetup), HasCode(err, CodeOverloaded):
		return OutcomeRefused
	case errors.Is(err, context.Canceled):
		return OutcomeCancelled
	case err != nil:
		return OutcomeFailed
	case wire.IsInputRequired(reply.Result):
		return OutcomeInputRequired
	case reply.Result.True("isError"):
		return OutcomeToolError
	}
	return OutcomeOK
}
