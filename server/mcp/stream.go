package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// OpenStream begins an event stream for a GET, which lasts until the client leaves. An error means that nothing
// has been written.
func (d *Dispatcher) OpenStream(w http.ResponseWriter, x *Exchange) error {
	if _, err := d.config.Catalog.EndpointView(x.Caller, x.SourceID); err != nil {
		return err
	}
	if x.SessionID != "" {
		s, err := d.session(x, x.SessionID)
		if err == nil {
			d.stream(s, newWriter(w, x), x.Caller, ":\n\n", func() {})
		}
		return err
	}
	if x.Version != "" && !wire.IsHandshakeVersion(x.Version) {
		return &Fault{Status: http.StatusMethodNotAllowed, Cause: wire.Errorf(wire.CodeInvalidRequest, "this revision has no GET stream; use %s", wire.Listen)}
	}
	// The HTTP+SSE transport: the stream is the session, and its first event says where to post.
	s := d.remember(newSession(context.Background(), d.config.Catalog.Replicas.Tag()+rand.Text(), x, terms{version: wire.AssumedVersion}), x.Caller)
	d.stream(s, newWriter(w, x), x.Caller, "event: endpoint\ndata: "+cmp.Or(x.PostPath, x.Request.URL.EscapedPath())+"?sessionId="+s.id+"\n\n", func() {
		s.end()
		d.sessions.Delete(s.id)
	})
	return nil
}

// stream makes out the session's stream. A session has one, so a new one ends the old.
func (d *Dispatcher) stream(s *session, out *writer, caller *tools.Caller, opening string, ended func()) {
	ctx, cancel := context.WithCancel(s.life)
	out.willDetach()
	s.mu.Lock()
	if s.stream != nil {
		s.closeStream()
	}
	s.stream, s.closeStream = out, cancel
	s.mu.Unlock()

	_ = out.sendText([]byte(opening)) // After a failure, detach ends the stream.
	d.detach(out, cancel, func() {
		defer ended()
		if d.pump(ctx, caller, out, s.news, nil); d.life.Err() != nil {
			s.awaitPosted(ctx)
		}
		s.mu.Lock()
		if s.lastUsed = time.Now(); s.stream == out {
			s.stream = nil
		}
		s.mu.Unlock()
		out.finish(http.StatusOK, false)
	})
}

// awaitPosted keeps a stream open at shutdown for the replies that have no other way to their client.
func (s *session) awaitPosted(ctx context.Context) {
	answered := make(chan struct{})
	go func() {
		s.posted.Lock()
		defer s.posted.Unlock()
		close(answered)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

// postToStream serves a POST of the HTTP+SSE transport, whose replies go to the session's stream.
func (d *Dispatcher) postToStream(w http.ResponseWriter, x *Exchange, view *tools.View) error {
	s, err := d.session(x, x.StreamID)
	if err != nil {
		return err
	}
	s.mu.Lock()
	out := s.stream
	s.mu.Unlock()
	if out == nil {
		return errUnknownSession
	}
	if !s.posted.TryRLock() {
		return tools.Errorf(tools.CodeUnavailable, "the gateway is shutting down")
	}
	go func() {
		defer s.posted.RUnlock()
		defer x.Payload.Buffer.Release()
		replies, _ := d.serve(s, x, view, out, nil)
		defer release(replies)
		for _, reply := range replies {
			_ = out.send(reply)
		}
	}()
	w.WriteHeader(http.StatusAccepted)
	return nil
}
