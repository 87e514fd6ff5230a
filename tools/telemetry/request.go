// Package telemetry ties log lines to their request, and traces calls with OpenTelemetry.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
)

// RequestIDHeader has a request's id, in the reply and perhaps in the request.
const RequestIDHeader = "X-Request-Id"

// Request is the context of the work for one HTTP request. A struct that is allocated anyway can hold one,
// so it costs a call no allocation.
type Request struct {
	context.Context
	ID string
	// Header may name the trace that the request belongs to.
	Header http.Header
}

// NewRequest returns the context for a request whose reply has been given its id.
func NewRequest(request *http.Request, reply http.Header) Request {
	scope := Request{Context: request.Context(), Header: request.Header}
	if id := reply[RequestIDHeader]; id != nil {
		scope.ID = id[0]
	}
	return scope
}

type requestKey struct{}

// Value implements context.Context.
func (r *Request) Value(key any) any {
	if key == (requestKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Under returns the same request with another context's life.
func (r Request) Under(ctx context.Context) Request {
	r.Context = ctx
	return r
}

func requestOf(ctx context.Context) Request {
	if request, ok := ctx.Value(requestKey{}).(*Request); ok {
		return *request
	}
	return Request{}
}

// WithRequestIDs returns a logger that adds request_id to each line that is logged with a request's context.
func WithRequestIDs(logger *slog.Logger) *slog.Logger { return slog.New(naming{logger.Handler()}) }

type naming struct{ slog.Handler }

func (n naming) Handle(ctx context.Context, record slog.Record) error {
	if id := requestOf(ctx).ID; id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String("request_id", id))
	}
	return n.Handler.Handle(ctx, record)
}

func (n naming) WithAttrs(attrs []slog.Attr) slog.Handler { return naming{n.Handler.WithAttrs(attrs)} }

func (n naming) WithGroup(name string) slog.Handler { return naming{n.Handler.WithGroup(name)} }
