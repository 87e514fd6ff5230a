package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// postHandshake serves messages of the handshake revisions over Streamable HTTP.
//
// In these revisions a dropped connection is no cancellation, so a session's calls go on. A client that
// sends no session id is served too; it can be asked nothing, and leaving is its only way to cancel.
func (d *Dispatcher) postHandshake(out *writer, x *Exchange, view *tools.View) (err error) {
	first := x.Payload.Messages[0]
	opening := first.Method == wire.Initialize && !x.Payload.Batch
	var s *session
	if x.SessionID == "" || opening {
		s = newSession(x.Request.Context(), "", x, terms{version: cmp.Or(x.Version, wire.AssumedVersion)})
		defer s.end()
	} else if s, err = d.session(x, x.SessionID); err != nil {
		return err
	}
	replies, requests := d.serve(s, x, view, out, x.Request.Context().Done())
	defer release(replies)
	if requests == 0 {
		out.finish(http.StatusAccepted, false)
		return nil
	}
	if opening && len(replies) == 1 && replies[0].Error == nil {
		out.w.Header().Set(wire.HeaderSession, d.newSessionID(x, s.terms))
	}
	out.finish(http.StatusOK, x.Payload.Batch, replies...)
	return nil
}

func release(messages []*wire.Message) {
	for _, m := range messages {
		m.Release()
	}
}

// serve handles a payload's messages, its requests side by side. Cancelled requests have no reply.
// The channel is closed when the connection behind out is.
func (d *Dispatcher) serve(s *session, x *Exchange, view *tools.View, out *writer, gone <-chan struct{}) (replies []*wire.Message, requests int) {
	replies = make([]*wire.Message, len(x.Payload.Messages))
	var all struct {
		sync.WaitGroup
		size atomic.Int64
	}
	for i, m := range x.Payload.Messages {
		if !m.IsRequest() {
			s.receive(m)
			continue
		}
		requests++
		r := &request{d: d, x: x, view: view, m: m, meta: m.Params.Object("_meta")}
		if x.Payload.Batch {
			all.Go(func() { replies[i] = withinBatchLimit(s.answer(r, out, gone), &all.size) })
		} else {
			replies[i] = s.answer(r, out, gone)
		}
	}
	all.Wait()
	return slices.DeleteFunc(replies, func(m *wire.Message) bool { return m == nil }), requests
}

// withinBatchLimit adds a reply to a batch's size, or replaces it if the batch would be larger than a message may be.
func withinBatchLimit(reply *wire.Message, size *atomic.Int64) *wire.Message {
	if reply == nil || size.Add(int64(reply.Size())) <= wire.MaxMessage {
		return reply
	}
	size.Add(-int64(reply.Size()))
	defer reply.Release()
	return &wire.Message{ID: reply.ID, Error: wire.Errorf(wire.CodeInternal, "the request ran, but its result would take the batch's reply past the limit of 32 MiB")}
}

// receive takes a notification or a response from the client.
func (s *session) receive(m *wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "":
		if waiting := s.asked[wire.Text(m.ID)]; waiting != nil {
			delete(s.asked, wire.Text(m.ID))
			waiting <- &wire.Message{Result: m.Result.Clone(), Error: m.Error}
		}
	case wire.Cancelled:
		if running := s.inFlight[string(m.Params.Get("requestId"))]; running != nil {
			running.cancel()
		}
	case wire.RootsChanged:
		s.roots = nil
		s.rootsChanges++
	}
}

func (s *session) answer(r *request, out *writer, gone <-chan struct{}) *wire.Message {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	client, id := &peer{session: s, out: out, gone: gone, cancel: cancel}, string(r.m.ID)
	s.mu.Lock()
	s.inFlight[id] = client
	r.client = tools.Client{Session: s.id, Era: wire.Handshake, Can: s.can, LogLevel: s.logLevel, Peer: client, Gone: gone}
	version := s.version
	s.mu.Unlock()

	r.scope = r.x.Scope.Under(ctx)
	reply, err := s.dispatch(&r.scope, r)

	s.mu.Lock()
	if s.inFlight[id] == client {
		delete(s.inFlight, id)
	}
	s.mu.Unlock()
	switch {
	case errors.Is(err, context.Canceled):
		return nil
	case err != nil:
		return &wire.Message{ID: r.m.ID, Error: r.protocolError(err)}
	}
	reply.ID, reply.Result = r.m.ID, wire.Downgrade(reply.Result, version)
	return reply
}

// dispatch answers the methods that only the handshake era has, and passes the others on.
func (s *session) dispatch(ctx context.Context, r *request) (*wire.Message, error) {
	var err error
	switch r.m.Method {
	case wire.Initialize:
		return s.initialize(r)
	case wire.Ping:
	case wire.SetLogLevel:
		err = s.setLogLevel(r.m.Params.Text("level"))
	case wire.Subscribe:
		err = s.subscribe(ctx, r)
	case wire.Unsubscribe:
		s.replaceSubscription(r.m.Params.Text("uri"), nil)
	default:
		return r.dispatch(ctx)
	}
	return new(wire.Message), err
}

func (s *session) initialize(r *request) (*wire.Message, error) {
	version := r.m.Params.Text("protocolVersion")
	switch {
	case r.x.Payload.Batch:
		return nil, wire.Errorf(wire.CodeInvalidRequest, "initialize cannot be part of a batch")
	case version == "":
		return nil, wire.Errorf(wire.CodeInvalidParams, "params.protocolVersion must be a string")
	case !wire.IsHandshakeVersion(version):
		version = wire.LastHandshakeVersion
	}
	s.mu.Lock()
	s.terms = terms{version, wire.ParseCapabilities(r.m.Params.Object("capabilities"))}
	s.mu.Unlock()
	return &wire.Message{Result: r.introduction().With("protocolVersion", wire.String(version)).With("serverInfo", r.serverInfo())}, nil
}

func (s *session) setLogLevel(name string) error {
	level := wire.ParseLogLevel(name)
	if level == 0 {
		return wire.Errorf(wire.CodeInvalidParams, "%.100q is not a log level", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logLevel = level
	return nil
}

func (s *session) subscribe(ctx context.Context, r *request) error {
	s.mu.Lock()
	full := len(s.subscriptions) >= maxSubscriptions
	s.mu.Unlock()
	if full {
		return errTooManySubscriptions
	}
	if s.id == "" {
		return wire.Errorf(wire.CodeInvalidRequest, "%s needs a session; send initialize first", wire.Subscribe)
	}
	uri := r.m.Params.Text("uri")
	cancel, err := r.subscribe(ctx, uri, s.news)
	if err == nil {
		s.replaceSubscription(uri, cancel)
	}
	return err
}

// replaceSubscription ends the subscription to a URI, and keeps a new one's cancel function if it is given.
func (s *session) replaceSubscription(uri string, cancel func()) {
	s.mu.Lock()
	old := s.subscriptions[uri]
	delete(s.subscriptions, uri)
	if s.subscriptions == nil {
		old = cancel // The session ended meanwhile.
	} else if cancel != nil {
		s.subscriptions[uri] = cancel
	}
	s.mu.Unlock()
	if old != nil {
		old()
	}
}
