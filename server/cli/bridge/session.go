package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// sessions is the one session of a handshake client, which may outlast several of the gateway's.
type sessions struct {
	// lost is signalled when the current session's own stream has failed.
	lost chan struct{}

	// The lock is held while a session is opened, so that nothing overtakes the handshake.
	sync.Mutex
	current *session
	// opening is the client's initialize, and initialized is set once its notification followed.
	opening     *wire.Message
	initialized bool
	// settings are the requests whose effect a new session needs again: the log level, and subscriptions by URI.
	settings map[string]*wire.Message
}

// session is one session of the gateway's, and the inbox of its own stream.
type session struct {
	link    *transport.Streamable
	forward func(*wire.Message)
	lost    chan<- struct{}
	failed  atomic.Bool
}

func (s *session) Deliver(m *wire.Message) { s.forward(m) }

func (s *session) Fail(error) {
	s.failed.Store(true)
	select {
	case s.lost <- struct{}{}:
	default:
	}
}

func (b *bridge) newSession(ctx context.Context) *session {
	life := context.WithoutCancel(ctx)
	s := &session{lost: b.sessions.lost, forward: func(m *wire.Message) { b.forward(life, m) }}
	s.link = transport.NewStreamable(b.relocate(), s)
	return s
}

// open sends initialize on a new link, which becomes the current one if the gateway agrees. The caller holds the lock.
func (b *bridge) open(ctx context.Context, opening *wire.Message) (*wire.Message, error) {
	s := b.newSession(ctx)
	response, err := exchange(ctx, s.link, opening, nil, b.write)
	if err != nil || response.Error != nil {
		s.link.Close()
		return response, err
	}
	s.link.SetVersion(response.Result.Text("protocolVersion"))
	if old := b.sessions.current; old != nil {
		old.link.Close()
	}
	b.sessions.current, b.sessions.opening = s, opening
	return response, nil
}

func (b *bridge) initialize(ctx context.Context, m *wire.Message) *wire.Message {
	ctx, cancel := context.WithTimeout(ctx, briefLimit)
	defer cancel()
	b.sessions.Lock()
	defer b.sessions.Unlock()
	response, err := b.open(ctx, m)
	if err != nil {
		return b.failure(m, err)
	}
	if response.Error == nil {
		b.sessions.initialized, b.sessions.settings = false, map[string]*wire.Message{}
	}
	return response
}

// session returns the current session, after replacing it if it has failed.
func (b *bridge) session(ctx context.Context) (*session, error) {
	b.sessions.Lock()
	defer b.sessions.Unlock()
	switch s := b.sessions.current; {
	case s != nil && !s.failed.Load():
	case b.sessions.opening == nil:
		b.sessions.current = b.newSession(ctx) // The gateway also serves a client that skips the handshake.
	default:
		if err := b.reopen(ctx); err != nil {
			return nil, err
		}
	}
	return b.sessions.current, nil
}

// reopen repeats the client's handshake and settings, and tells it that the lists may have changed meanwhile.
func (b *bridge) reopen(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, briefLimit)
	defer cancel()
	response, err := b.open(ctx, b.sessions.opening)
	switch {
	case err != nil:
		return err
	case response.Error != nil:
		return response.Error
	case !b.sessions.initialized:
		return nil
	}
	s := b.sessions.current
	if err := s.finishHandshake(ctx); err != nil {
		return err
	}
	for _, setting := range b.sessions.settings {
		if _, err := exchange(ctx, s.link, setting, nil, func(*wire.Message) {}); err != nil {
			b.Logger.Warn("a setting was not restored", "method", setting.Method, "error", err)
		}
	}
	for _, list := range listChanges {
		if response.Result.Object("capabilities").Object(list.capability).True("listChanged") {
			b.write(&wire.Message{Method: list.method})
		}
	}
	return nil
}

// keepSession replaces a failed session without waiting for a request, since an idle client still expects list changes.
func (b *bridge) keepSession(ctx context.Context) {
	for {
		select {
		case <-b.sessions.lost:
		case <-ctx.Done():
			return
		}
		for sleep(ctx, retryEvery) {
			if _, err := b.session(ctx); err == nil {
				break
			}
		}
	}
}

func (b *bridge) endSession() {
	b.sessions.Lock()
	defer b.sessions.Unlock()
	if s := b.sessions.current; s != nil {
		s.link.Close()
	}
}

// inSession runs send, and once more in a new session if the gateway cannot have acted the first time.
func (b *bridge) inSession(ctx context.Context, send func(*session) error) error {
	for again := true; ; again = false {
		s, err := b.session(ctx)
		if err != nil {
			return err
		}
		if err = send(s); !again || !isUnsent(err) {
			return err
		}
		s.Fail(err)
	}
}

// tellSession sends a notification or a response.
func (b *bridge) tellSession(ctx context.Context, m *wire.Message) error {
	if m.Method != wire.Initialized {
		return b.inSession(ctx, func(s *session) error { return s.link.Send(ctx, m, nil, nil) })
	}
	b.sessions.Lock()
	defer b.sessions.Unlock()
	if b.sessions.opening == nil || b.sessions.initialized {
		return nil
	}
	b.sessions.initialized = true
	return b.sessions.current.finishHandshake(ctx)
}

// finishHandshake also opens the session's own stream. If it fails, the session is replaced.
func (s *session) finishHandshake(ctx context.Context) error {
	if err := s.link.Send(ctx, &wire.Message{Method: wire.Initialized}, nil, nil); err != nil {
		s.Fail(err)
		return err
	}
	s.link.Listen()
	return nil
}

// callInSession runs a request of a handshake revision. The second context ends when the client cancels it.
func (b *bridge) callInSession(ctx, wanted context.Context, m *wire.Message) (response *wire.Message, err error) {
	err = b.inSession(ctx, func(s *session) error {
		if wanted.Err() != nil {
			return wanted.Err()
		}
		open, closeStream := context.WithCancel(ctx)
		defer closeStream()
		defer context.AfterFunc(wanted, func() {
			s.cancel(open, m.ID)
			closeStream()
		})()
		response, err = exchange(open, s.link, m, nil, s.forward)
		return err
	})
	if err == nil && response.Error == nil {
		b.remember(m)
	}
	return response, err
}

// cancel tells the gateway to stop a request, since in this era a closed stream does not. The notice can
// overtake the request, so it is repeated while the stream, whose context this is, stays open.
func (s *session) cancel(open context.Context, id wire.Value) {
	const attempts, pause = 4, 250 * time.Millisecond
	open, done := context.WithTimeout(open, briefLimit)
	defer done()
	notice := &wire.Message{Method: wire.Cancelled, Params: wire.Object{{Name: "requestId", Value: id}}}
	for range attempts {
		if s.link.Send(open, notice, nil, nil) != nil || !sleep(open, pause) {
			return
		}
	}
}

func (b *bridge) remember(m *wire.Message) {
	if m.Method != wire.SetLogLevel && m.Method != wire.Subscribe && m.Method != wire.Unsubscribe {
		return
	}
	b.sessions.Lock()
	defer b.sessions.Unlock()
	uri := m.Params.Text("uri") // The log level is kept under none.
	if m.Method == wire.Unsubscribe {
		delete(b.sessions.settings, uri)
	} else if b.sessions.opening != nil {
		b.sessions.settings[uri] = m
	}
}
