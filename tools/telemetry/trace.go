package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The names of W3C trace context, in a header and in _meta alike.
const (
	parentName = "traceparent"
	stateName  = "tracestate"
)

// Trace is a valid W3C trace context, or else empty.
type Trace struct {
	Parent string `json:"parent"`
	State  string `json:"state,omitzero"`
}

// TraceOf returns the trace that a request's _meta names.
func TraceOf(meta wire.Object) Trace {
	if meta.Get(parentName) == nil {
		return Trace{}
	}
	return traceOf(parse(meta.Text(parentName), meta.Text(stateName)))
}

func parse(parent, state string) trace.SpanContext {
	carrier := propagation.MapCarrier{parentName: parent, stateName: state}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func traceOf(span trace.SpanContext) Trace {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), span), carrier)
	return Trace{carrier[parentName], carrier[stateName]}
}

// Into returns a _meta that names this trace in place of its own. An empty trace changes nothing.
func (t Trace) Into(meta wire.Object) wire.Object {
	if t.Parent == "" {
		return meta
	}
	if meta = meta.Without(stateName).With(parentName, wire.String(t.Parent)); t.State != "" {
		meta = meta.With(stateName, wire.String(t.State))
	}
	return meta
}

// Send has a request's header name the trace, unless it names one already.
func (t Trace) Send(header http.Header) {
	if t.Parent == "" || header.Get(parentName) != "" {
		return
	}
	if header.Set(parentName, t.Parent); t.State != "" {
		header.Set(stateName, t.State)
	}
}

// Tracer makes spans and exports them. It is safe for concurrent use.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// Call is all that a span says of a call. None of it may come from arguments, results or credentials.
type Call struct {
	Method, Source, Via string
	// Tool is empty for other methods than tools/call.
	Tool string
	// IsInner is set for a call that the gateway makes itself, as for a composition's node.
	IsInner bool
}

// Span is a call under way.
type Span struct {
	tracer *Tracer
	span   trace.Span
	name   string
	about  trace.SpanStartOption
}

// Start begins a span in the trace that _meta names, or else the HTTP request's header, or else in a new one.
func (t *Tracer) Start(ctx context.Context, call Call, meta wire.Object) *Span {
	request := requestOf(ctx)
	parent := parse(meta.Text(parentName), meta.Text(stateName))
	if !parent.IsValid() {
		parent = parse(request.Header.Get(parentName), request.Header.Get(stateName))
	}
	name, about := call.Method, []attribute.KeyValue{
		attribute.String("mcp.method.name", call.Method), attribute.String("toolyard.source", call.Source), attribute.String("toolyard.via", call.Via),
	}
	if call.Tool != "" {
		name += " " + call.Tool
		about = append(about, attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", call.Tool))
	}
	if request.ID != "" {
		about = append(about, attribute.String("toolyard.request_id", request.ID))
	}
	kind := trace.SpanKindServer
	if call.IsInner {
		kind = trace.SpanKindInternal
	}
	return Span{tracer: t, name: name, about: trace.WithAttributes(about...)}.begin(parent, kind)
}

// Upstream begins the part of a call that an upstream has.
func (s *Span) Upstream() *Span { return s.begin(s.span.SpanContext(), trace.SpanKindClient) }

func (s Span) begin(parent trace.SpanContext, kind trace.SpanKind) *Span {
	_, s.span = s.tracer.tracer.Start(trace.ContextWithSpanContext(context.Background(), parent), s.name, s.about, trace.WithSpanKind(kind))
	return &s
}

// Trace returns what makes another span this one's child.
func (s *Span) Trace() Trace { return traceOf(s.span.SpanContext()) }

// End takes the call log's word for the outcome, and no error's text, which may repeat arguments.
func (s *Span) End(outcome string, isError bool) {
	s.span.SetAttributes(attribute.String("toolyard.outcome", outcome))
	if isError {
		s.span.SetAttributes(attribute.String("error.type", outcome))
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}
