package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// briefLimit bounds the exchanges that hold up the client's next message. None waits for an upstream.
	briefLimit = 20 * time.Second
	// retryEvery is how often a stream that the client relies on is opened again while the gateway is down.
	retryEvery = time.Second
)

// start runs a request beside the others. A request that the client cancels gets no reply.
func (b *bridge) start(ctx context.Context, m *wire.Message, reply func(*wire.Message)) {
	wanted, cancel := context.WithCancel(ctx)
	id := string(m.ID)
	b.mu.Lock()
	b.inFlight[id] = &cancel
	b.mu.Unlock()
	b.running.Go(func() {
		defer cancel()
		var response *wire.Message
		var err error
		switch {
		case statelessVersion(m) == "":
			response, err = b.callInSession(ctx, wanted, m)
		case m.Method == wire.Listen:
			defer context.AfterFunc(b.input, cancel)() // It has no end of its own to wait for.
			response, err = b.listen(wanted, m)
		default:
			response, err = b.callStateless(wanted, m)
		}
		b.mu.Lock()
		if b.inFlight[id] == &cancel {
			delete(b.inFlight, id)
		}
		b.mu.Unlock()
		if wanted.Err() != nil {
			response = nil
		} else if err != nil {
			response = b.failure(m, err)
		}
		reply(response)
	})
}

// pass takes a notification or a response from the client. Neither can be answered, so a failure is logged.
func (b *bridge) pass(ctx context.Context, m *wire.Message) {
	b.mu.Lock()
	cancel := b.inFlight[string(m.Params.Get("requestId"))]
	if m.Method == "" {
		delete(b.questions, string(m.ID))
	}
	b.mu.Unlock()

	ctx, done := context.WithTimeout(ctx, briefLimit)
	defer done()
	var err error
	switch version := statelessVersion(m); {
	case m.Method == wire.Cancelled:
		if cancel != nil {
			(*cancel)()
		}
	case version != "":
		link := transport.NewStreamable(b.located(), nil)
		defer link.Close()
		err = link.Send(ctx, m, wire.RoutingHeaders(m, version, nil), nil)
	default:
		err = b.tellSession(ctx, m)
	}
	if err != nil {
		b.Logger.Warn("a message did not reach the gateway", "method", m.Method, "error", err)
	}
}

// forward hands the client a notification or a request from the gateway.
func (b *bridge) forward(ctx context.Context, m *wire.Message) {
	if m.IsRequest() {
		b.mu.Lock()
		b.questions[string(m.ID)] = true
		b.mu.Unlock()
	}
	b.write(m)
	if m.IsRequest() && b.input.Err() != nil {
		b.refuseQuestions(ctx)
	}
}

// refuseQuestions answers for a client that no longer can, so that the calls that asked can end.
func (b *bridge) refuseQuestions(ctx context.Context) {
	b.mu.Lock()
	open := maps.Clone(b.questions)
	clear(b.questions)
	b.mu.Unlock()
	for id := range open {
		b.pass(ctx, fault(wire.Value(id), wire.CodeInternal, "the client has closed its input"))
	}
}

// stream is the inbox of one request.
type stream struct {
	forward func(*wire.Message)
	// ended gets the response or the failure, whichever comes first.
	ended chan ending
}

type ending struct {
	response *wire.Message
	err      error
}

func (s stream) Deliver(m *wire.Message) {
	if m.Method != "" {
		s.forward(m)
		return
	}
	s.end(ending{response: m})
}

func (s stream) Fail(err error) { s.end(ending{err: err}) }

func (s stream) end(how ending) {
	select {
	case s.ended <- how:
	default:
	}
}

// exchange sends a request and waits for its response. What comes before that goes to forward.
func exchange(ctx context.Context, link *transport.Streamable, m *wire.Message, header http.Header, forward func(*wire.Message)) (*wire.Message, error) {
	replies := stream{forward, make(chan ending, 1)}
	if err := link.Send(ctx, m, header, replies); err != nil {
		return nil, err
	}
	select {
	case how := <-replies.ended:
		return how.response, how.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// isUnsent reports whether the gateway cannot have acted on a request, which may therefore be sent again.
func isUnsent(err error) bool {
	refusal, _ := errors.AsType[*transport.StatusError](err)
	return errors.Is(err, transport.ErrNotSent) || errors.Is(err, transport.ErrSessionLost) ||
		refusal != nil && refusal.Status == http.StatusUnauthorized
}

func (b *bridge) located() transport.Remote {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.remote
}

// relocate looks for the gateway again, and keeps the last address if there is no other.
func (b *bridge) relocate() transport.Remote {
	remote, err := b.Locate()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.remote = remote
	}
	return b.remote
}

// failure answers a request that the gateway did not.
func (b *bridge) failure(request *wire.Message, err error) *wire.Message {
	origin := egress.Origin(b.located().URL)
	text := fmt.Sprintf("the request to the Toolyard gateway at %s failed: %v", origin, err)
	if errors.Is(err, transport.ErrNotSent) {
		text = fmt.Sprintf("cannot reach the Toolyard gateway at %s: %v. Is toolyard serve running?", origin, err)
	}
	if refusal, ok := errors.AsType[*transport.StatusError](err); ok {
		if refusal.Reply != nil {
			return &wire.Message{ID: request.ID, Error: refusal.Reply.Error}
		}
		var body api.Error
		if json.Unmarshal([]byte(refusal.Detail), &body) == nil && body.Error.Message != "" {
			text = strings.TrimSpace(fmt.Sprintf("the Toolyard gateway refused: %s. %s", body.Error.Message, body.Error.Hint))
		}
	}
	b.Logger.Warn("a request failed", "method", request.Method, "error", text)
	return fault(request.ID, wire.CodeInternal, text)
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
