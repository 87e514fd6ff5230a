package tools

import (
	"context"
	"log/slog"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// ViaComposition is the Via of a call that a composition's node makes.
const ViaComposition = "composition"

// passage is what is counted and traced of one request on its way through the gate.
type passage struct {
	meter *meter
	// span is nil unless traces are exported.
	span *telemetry.Span
	// took is how long the source had the request, if it got it.
	took time.Duration
}

func (g *Gate) begin(ctx context.Context, entry *Entry, request *Request) passage {
	p := passage{meter: g.meters.of(entry)}
	if g.Tracer != nil {
		call := telemetry.Call{Method: request.Method, Source: labelOf(entry), Via: request.Via, IsInner: request.Via == ViaComposition}
		if request.Tool != nil {
			call.Tool = request.Tool.Name
		}
		p.span = g.Tracer.Start(ctx, call, request.Meta)
	}
	return p
}

// send hands a request to its source, which finds its trace in Meta.
func (p *passage) send(ctx context.Context, entry *Entry, request *Request) (*wire.Message, error) {
	if p.span == nil {
		return entry.Source.Call(ctx, request)
	} else if isUpstream := entry.MaxInFlight > 0; !isUpstream {
		request.Meta = p.span.Trace().Into(request.Meta)
		return entry.Source.Call(ctx, request)
	}
	upstream := p.span.Upstream()
	request.Meta = upstream.Trace().Into(request.Meta)
	reply, err := entry.Source.Call(ctx, request)
	endSpan(upstream, outcome(reply, err))
	return reply, err
}

func endSpan(span *telemetry.Span, outcome string) {
	if span != nil {
		span.End(outcome, outcome != OutcomeOK && outcome != OutcomeInputRequired && outcome != OutcomeHeld && outcome != OutcomeCancelled)
	}
}

// end closes the passage of a tool call, whose row has its outcome.
func (g *Gate) end(ctx context.Context, p *passage, entry *Entry, row *store.Call) {
	p.meter.count(row.Outcome, p.took)
	endSpan(p.span, row.Outcome)
	if logger := g.Log.logger; logger.Enabled(ctx, slog.LevelDebug) {
		logger.DebugContext(ctx, "a call ended", "source", labelOf(entry), "tool", row.Tool, "via", row.Via, "outcome", row.Outcome,
			"seconds", p.took.Seconds(), "credential", row.CredentialID)
	}
}

// Relay hands a source a request other than a tool call, within the source's limit of calls in flight.
func (g *Gate) Relay(ctx context.Context, entry *Entry, request *Request) (reply *wire.Message, err error) {
	p := g.begin(ctx, entry, request)
	if err = p.meter.enter(entry, false); err == nil {
		defer p.meter.leave(entry)
		reply, err = p.send(ctx, entry, request)
	}
	endSpan(p.span, outcome(reply, err))
	return reply, err
}
