package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// A call holds only so much for a client that is not reading. Beyond that, notifications are dropped.
const (
	maxQueued      = 4096
	maxQueuedBytes = 16 << 20
)

// errSilent ends a call that went without a result or progress for its time-out.
var errSilent = errors.New("the server did not answer in time")

// call is one request in flight. It has a context of its own, because it can outlive the client's request.
type call struct {
	conn   *conn
	id     int64
	method string
	origin
	ctx     context.Context
	end     context.CancelCauseFunc
	silence *time.Timer
	// arrived is signalled when the queue, err or the context changes.
	arrived chan struct{}

	// Guarded by conn.mu.
	answered, parked bool

	// asked holds the server's requests that a stateless client has yet to answer. Whoever waits for the
	// call owns it.
	asked []*wire.Message

	mu     sync.Mutex
	queue  []*wire.Message
	queued int
	// replied is set once the response is queued. It always has room, so a server may not repeat it.
	replied bool
	err     error
}

// begin registers a call. The caller must finish it.
func (c *conn) begin(method string, from origin, timeout time.Duration) (*call, error) {
	started := &call{conn: c, method: method, origin: from, arrived: make(chan struct{}, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrNotSent, c.retired)
	}
	c.lastID++
	started.id = c.lastID
	started.ctx, started.end = context.WithCancelCause(context.Background())
	started.silence = time.AfterFunc(timeout, started.timeOut)
	c.calls[started.id] = started
	return started, nil
}

// timeOut ends a silent call, unless it may be waiting for a person.
func (c *call) timeOut() {
	c.conn.mu.Lock()
	defer c.conn.mu.Unlock()
	for _, open := range c.conn.questions {
		if open.sameClient(c.origin) {
			c.silence.Reset(c.conn.timeout)
			return
		}
	}
	c.cancel(errSilent)
}

// cancel ends the call's context and wakes whoever waits for the call.
func (c *call) cancel(cause error) {
	c.end(cause)
	c.signal()
}

// follow cancels the call along with a context, until the returned function is called.
func (c *call) follow(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { c.cancel(ctx.Err()) })
}

func (c *call) send(params wire.Object, mirrored []wire.MirroredParam) error {
	err := c.conn.send(c.ctx, &wire.Message{ID: wire.Int(c.id), Method: c.method, Params: params}, mirrored, c)
	if err == nil || c.ctx.Err() == nil || maySendAgain(err) && c.conn.life.Err() != nil {
		return err
	}
	// The call was cancelled meanwhile. The link is still judged by its own error.
	_ = c.conn.check(err)
	return context.Cause(c.ctx)
}

// Deliver implements transport.Inbox for the call's own stream.
func (c *call) Deliver(m *wire.Message) {
	if m.Method == "" && parseID(m.ID) != c.id && m.Error == nil {
		c.Fail(errors.New("the server answered with another request's id"))
	} else if !c.conn.consume(m) {
		c.enqueue(m)
	}
}

// Fail implements transport.Inbox. What has already arrived is still read first.
func (c *call) Fail(err error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = err
	}
	c.mu.Unlock()
	c.signal()
	if c.conn.life.Err() != nil {
		c.cancel(err) // It may be blocked in sending.
	}
}

func (c *call) enqueue(m *wire.Message) {
	c.mu.Lock()
	fits := len(c.queue) < maxQueued && c.queued < maxQueuedBytes
	if m.Method == "" {
		fits, c.replied = !c.replied, true
	} else if fits && len(c.queue) > 0 {
		m = m.Snug() // It may wait long, and the limit counts only its size.
	}
	if fits {
		c.queue, c.queued = append(c.queue, m), c.queued+m.Size()
	}
	c.mu.Unlock()
	if fits {
		c.signal()
	} else if m.IsRequest() {
		c.conn.answerLater(m.ID, nil, wire.Errorf(wire.CodeInternal, "the client is not keeping up"))
	}
}

func (c *call) signal() {
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// poll returns the next message, or the reason that none will come, or neither.
func (c *call) poll() (*wire.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		m := c.queue[0]
		c.queue[0], c.queue, c.queued = nil, c.queue[1:], c.queued-m.Size()
		return m, nil
	}
	if c.ctx.Err() != nil {
		return nil, context.Cause(c.ctx)
	}
	return nil, c.err
}

// next waits for the next message.
func (c *call) next() (*wire.Message, error) {
	for {
		if m, err := c.poll(); m != nil || err != nil {
			return m, err
		}
		<-c.arrived
	}
}

// finish takes the call out of flight. With an error, it tells the server to stop working on it.
func (c *call) finish(err error) {
	c.silence.Stop()
	conn := c.conn
	mayRun := err != nil && !maySendAgain(err)
	conn.mu.Lock()
	delete(conn.calls, c.id)
	if c.isClients() {
		conn.lastUsed = time.Now()
	}
	if mayRun = mayRun && !c.answered; mayRun && c.isClients() {
		conn.layGhosts()
		conn.ghosts = append(conn.ghosts, ghost{c.id, c.origin, conn.lastUsed})
	}
	retired, last := conn.retired, conn.retired != nil && !conn.busy()
	conn.mu.Unlock()

	if err != nil {
		// After a reply the context stays live, so that the stream is read to its end and its connection reused.
		c.cancel(err)
	}
	c.mu.Lock()
	unread := c.queue
	c.mu.Unlock()
	for _, question := range slices.Concat(c.asked, unread) {
		if !question.IsRequest() {
			continue
		}
		conn.answerLater(question.ID, nil, wire.Errorf(wire.CodeInternal, "the client did not answer"))
	}
	// Over HTTP, a stateless server takes the closed stream as the cancellation.
	if mayRun && c.method != wire.Initialize && (!conn.remote || conn.era == wire.Handshake) {
		conn.sendLater(&wire.Message{Method: wire.Cancelled, Params: wire.Object{{Name: "requestId", Value: wire.Int(c.id)}}})
	}
	if last {
		conn.close(retired)
	}
}

// maySendAgain reports whether a request that failed with err cannot have run.
func maySendAgain(err error) bool {
	return errors.Is(err, transport.ErrNotSent) || errors.Is(err, transport.ErrSessionLost)
}

// request makes a call of the gateway's own and returns its result.
func (c *conn) request(ctx context.Context, method string, params wire.Object, timeout time.Duration) (result wire.Object, err error) {
	own, err := c.begin(method, origin{}, timeout)
	if err != nil {
		return nil, err
	}
	defer own.follow(ctx)()
	reply, err := own.firstReply(params)
	own.finish(err)
	if err != nil {
		return nil, err
	} else if reply.Error != nil {
		return nil, reply.Error
	}
	return reply.Result, nil
}

// firstReply sends a call of the gateway's own and waits for its response or acknowledgement.
func (c *call) firstReply(params wire.Object) (*wire.Message, error) {
	if c.conn.era == wire.Stateless {
		params = params.With("_meta", c.conn.describe(nil, offered.Declaration().Value(), nil).Value())
	}
	if err := c.send(params, nil); err != nil {
		return nil, err
	}
	for {
		m, err := c.next()
		if err != nil || m.Method == "" || m.Method == wire.Acknowledged {
			return m, err
		}
		c.conn.answerLater(m.ID, nil, wire.Errorf(wire.CodeInternal, "no client is waiting for this call"))
	}
}

// describe adds to a request's _meta what the stateless era says of the client.
func (c *conn) describe(meta wire.Object, capabilities, info wire.Value) wire.Object {
	if info == nil {
		info = c.lane.server.registry.clientInfo
	}
	return append(meta[:len(meta):len(meta)],
		wire.Member{Name: wire.MetaVersion, Value: wire.Value(`"` + wire.StatelessVersion + `"`)},
		wire.Member{Name: wire.MetaCapabilities, Value: capabilities},
		wire.Member{Name: wire.MetaClientInfo, Value: info})
}
