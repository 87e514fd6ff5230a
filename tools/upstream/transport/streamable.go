package transport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Streamable is the Streamable HTTP transport, for either era.
type Streamable struct {
	remote Remote
	inbox  Inbox
	// life ends with Close.
	life context.Context
	end  context.CancelFunc
	// session holds the headers that the handshake settled.
	session atomic.Pointer[http.Header]
	// listening is set while messages may arrive outside the reply to a POST.
	listening atomic.Bool
	// lost is set once a request has found the session gone.
	lost atomic.Bool
}

// NewStreamable returns a transport that has sent nothing yet.
func NewStreamable(remote Remote, inbox Inbox) *Streamable {
	s := &Streamable{remote: remote, inbox: inbox}
	s.life, s.end = context.WithCancel(context.Background())
	s.session.Store(&http.Header{})
	return s
}

// HasSession reports whether the server gave out a session id.
func (s *Streamable) HasSession() bool { return (*s.session.Load())[wire.HeaderSession] != nil }

// SetVersion names the revision that the handshake chose in all later requests.
func (s *Streamable) SetVersion(version string) { s.settle(wire.HeaderVersion, version) }

func (s *Streamable) settle(name, value string) {
	session := maps.Clone(*s.session.Load())
	session.Set(name, value)
	s.session.Store(&session)
}

// Send implements Transport.
func (s *Streamable) Send(ctx context.Context, m *wire.Message, header http.Header, replies Inbox) error {
	body := encode(m)
	if !m.IsRequest() {
		response, err := s.remote.do(ctx, http.MethodPost, s.remote.URL, body, *s.session.Load(), header)
		if err == nil {
			discard(response)
		}
		return err
	}
	request := exchange{s, ctx, m.ID, m.Method == wire.Initialize, replies}
	if !s.listening.Load() {
		return request.post(body, header)
	}
	// The server may hold its reply until a question on the other stream is answered, and the caller
	// must be free to see to that.
	go func() {
		if err := request.post(body, header); err != nil {
			replies.Fail(err)
		}
	}()
	return nil
}

// exchange is one request and what comes back for it.
type exchange struct {
	*Streamable
	ctx     context.Context
	id      wire.Value
	opening bool
	replies Inbox
}

func (e exchange) post(body []byte, header http.Header) error {
	response, err := e.remote.do(e.ctx, http.MethodPost, e.remote.URL, body, *e.session.Load(), header)
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return e.refused(refusal)
	} else if err != nil {
		return err
	}
	if id := response.Header.Get(wire.HeaderSession); e.opening && id != "" {
		e.settle(wire.HeaderSession, id)
	}
	if isEventStream(response) {
		go e.follow(response)
		return nil
	}
	defer response.Body.Close()
	data, err := wire.ReadAll(response.Body, response.ContentLength, wire.MaxMessage)
	if errors.Is(err, wire.ErrTooLarge) {
		return errTooLarge
	} else if err != nil {
		return err
	}
	if answered, _ := deliver(data, e.replies); !answered {
		return fmt.Errorf("the server answered with %.100q, not with an MCP reply", response.Header.Get("Content-Type"))
	}
	return nil
}

// refused tells a forgotten session from an error that is the request's own.
func (e exchange) refused(refusal *StatusError) error {
	own := refusal.answers(e.id)
	// A server with one session for all may accept the ping because a new handshake has followed that loss.
	if e.HasSession() && refusal.mayMeanLostSession() && (!own || e.pingIsRefused() || e.lost.Load()) {
		e.lost.Store(true)
		return ErrSessionLost
	}
	if !own || refusal.Status == http.StatusUnauthorized || refusal.Cause != nil {
		return refusal
	}
	e.replies.Deliver(refusal.Reply)
	return nil
}

// pingIsRefused tells whether the session is at fault, since some servers put the request's id on that error too.
func (e exchange) pingIsRefused() bool {
	ping := encode(&wire.Message{ID: wire.String("check-" + string(e.id)), Method: wire.Ping})
	response, err := e.remote.do(e.ctx, http.MethodPost, e.remote.URL, ping, *e.session.Load())
	if err == nil {
		discard(response)
	}
	refusal, refused := errors.AsType[*StatusError](err)
	return refused && refusal.mayMeanLostSession()
}

// follow reads a request's stream up to the response. A server may close a stream that has event ids and
// expect it to be resumed, which sends nothing twice.
func (e exchange) follow(response *http.Response) {
	var events wire.EventReader
	for {
		var answered bool
		var malformed error
		err := readEvents(response.Body, &events, func(kind string, data *wire.Buffer) bool {
			if isMessage(kind) {
				answered, malformed = deliver(data, e.replies)
			}
			return !answered
		})
		if answered {
			discard(response)
			return
		}
		_ = response.Body.Close()
		if events.LastID != "" && !errors.Is(err, errTooLarge) && pause(e.ctx, &events) {
			if response, err = e.openStream(e.ctx, &events); err == nil {
				continue
			}
		}
		if malformed != nil {
			err = fmt.Errorf("a message is malformed: %w", malformed)
		}
		// The cause is not wrapped: whatever became of the resumption, the request itself was sent.
		e.replies.Fail(errors.New("the server's stream ended before its reply: " + err.Error()))
		return
	}
}

// pause waits before a stream is resumed, and reports whether it is still wanted.
func pause(ctx context.Context, events *wire.EventReader) bool {
	delay := time.Second
	if milliseconds, err := strconv.Atoi(events.Retry); err == nil {
		delay = time.Duration(min(max(milliseconds, 50), 30_000)) * time.Millisecond
	}
	return !wait(ctx.Done(), delay)
}

func (s *Streamable) openStream(ctx context.Context, events *wire.EventReader) (*http.Response, error) {
	var resume http.Header
	if events.LastID != "" {
		resume = http.Header{"Last-Event-Id": {events.LastID}}
	}
	response, err := s.remote.do(ctx, http.MethodGet, s.remote.URL, nil, *s.session.Load(), resume)
	if err == nil && !isEventStream(response) {
		_ = response.Body.Close()
		return nil, &StatusError{Status: http.StatusNotAcceptable}
	}
	return response, err
}

// Listen keeps the session's own stream open, if the server has one. It waits a moment for the stream to
// open, so that nothing sent right after the handshake is missed.
func (s *Streamable) Listen() {
	s.listening.Store(true)
	tried := make(chan struct{})
	go func() {
		defer s.listening.Store(false)
		var events wire.EventReader
		response, err := s.openStream(s.life, &events)
		close(tried)
		// A server that refuses the first attempt has no such stream.
		if _, refused := errors.AsType[*StatusError](err); !refused {
			s.keepListening(response, &events)
		}
	}()
	wait(tried, patience/4)
}

func (s *Streamable) keepListening(response *http.Response, events *wire.EventReader) {
	for {
		if response != nil {
			_ = readEvents(response.Body, events, func(kind string, data *wire.Buffer) bool {
				if isMessage(kind) {
					_, _ = deliver(data, s.inbox) // No call waits for a malformed one.
				}
				return true
			})
			_ = response.Body.Close()
		}
		if !pause(s.life, events) {
			return
		}
		var err error
		response, err = s.openStream(s.life, events)
		refusal, _ := errors.AsType[*StatusError](err)
		switch {
		case refusal != nil && events.LastID != "":
			events.LastID = "" // Only the place in the stream may be gone.
		case refusal != nil && refusal.mayMeanLostSession():
			s.lost.Store(true)
			s.inbox.Fail(ErrSessionLost)
			return
		case errors.Is(err, ErrNotSent), refusal != nil && refusal.Status == http.StatusUnauthorized:
			s.inbox.Fail(err)
			return
		}
	}
}

// Close implements Transport. It tells the server that the session is over.
func (s *Streamable) Close() {
	if s.life.Err() != nil {
		return
	}
	s.end()
	if s.HasSession() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if response, err := s.remote.do(ctx, http.MethodDelete, s.remote.URL, nil, *s.session.Load()); err == nil {
			discard(response)
		}
	}
}
