// Package mcp answers MCP clients of both eras over HTTP.
//
// It gets requests that are already authenticated and validated. It works out the client's era, answers
// lists from the catalog, and hands the rest to a source, tool calls by way of the gate.
package mcp

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Config is what a Dispatcher works with. Every field is required.
type Config struct {
	Catalog *tools.Catalog
	Gate    *tools.Gate
	Sealer  *store.Sealer
	Logger  *slog.Logger
	// ServerInfo is how the gateway introduces itself to clients.
	ServerInfo wire.Value
}

// Dispatcher serves every MCP endpoint. It is safe for concurrent use.
type Dispatcher struct {
	config Config
	// life ends with Close, and the long-lived streams with it.
	life context.Context
	end  context.CancelFunc
	// sessions maps an id to the *session of each handshake client that was heard from lately.
	sessions sync.Map
	detached atomic.Int64
}

// NewDispatcher returns a dispatcher that runs until Close.
func NewDispatcher(config Config) *Dispatcher {
	d := &Dispatcher{config: config}
	d.life, d.end = context.WithCancel(context.Background())
	go d.sweep()
	return d
}

// Close ends the streams that would otherwise stay open for good. Calls in flight go on.
func (d *Dispatcher) Close() { d.end() }

// Payload is the body of a POST.
type Payload struct {
	Messages []*wire.Message
	// Batch is set if the body is an array, even one of a single message.
	Batch bool
	// Buffer holds the bytes that the messages point into. The dispatcher releases it.
	Buffer *wire.Buffer
}

// Exchange is one HTTP request to an MCP endpoint.
type Exchange struct {
	Request *http.Request
	// Scope ties log lines and spans to the request.
	Scope  telemetry.Request
	Caller *tools.Caller
	// SourceID is set at an endpoint that serves one source under its own names.
	SourceID string
	// SessionID and Version are from the headers. StreamID is from the query, in the HTTP+SSE transport.
	SessionID, Version, StreamID string
	// PostPath is where a client of that transport posts, if not to the path of its stream.
	PostPath string
	Payload  Payload
}

// Fault is a refusal of a whole HTTP request in the protocol's own terms.
type Fault struct {
	Status int
	// ID is the request's, if it has a usable one.
	ID    wire.Value
	Cause *wire.Error
}

func (f *Fault) Error() string { return f.Cause.Message }

// Write sends the fault as a JSON-RPC error.
func (f *Fault) Write(w http.ResponseWriter) {
	reply := &wire.Message{ID: f.ID, Error: f.Cause}
	if kind := f.ID.Kind(); kind != '"' && kind != '0' {
		reply.ID = wire.Value("null")
	}
	(&writer{w: w}).finish(f.Status, false, reply)
}

// Post answers the messages of a POST. An error means that nothing has been written.
func (d *Dispatcher) Post(w http.ResponseWriter, x *Exchange) error {
	view, err := d.config.Catalog.EndpointView(x.Caller, x.SourceID)
	if err != nil {
		return err
	}
	first := x.Payload.Messages[0]
	meta := first.Params.Object("_meta")
	if isStateless(x.Version, first, meta) {
		defer x.Payload.Buffer.Release()
		return d.postStateless(newWriter(w, x), x, view, meta)
	}
	if x.StreamID != "" {
		return d.postToStream(w, x, view)
	}
	defer x.Payload.Buffer.Release()
	return d.postHandshake(newWriter(w, x), x, view)
}

// isStateless reports whether a request names, in its header or its body, a revision without a handshake.
func isStateless(headerVersion string, m *wire.Message, meta wire.Object) bool {
	if version := meta.Get(wire.MetaVersion); version != nil && !wire.IsHandshakeVersion(wire.Text(version)) {
		return true
	}
	return headerVersion != "" && !wire.IsHandshakeVersion(headerVersion) && m.Method != wire.Initialize
}
