package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// conn is one child or session of a server, in one era. It matches what arrives to the calls in flight.
type conn struct {
	lane *lane
	era  wire.Era
	// link is set, unless it could not be made, before linked is closed. A server may speak before then.
	link   transport.Transport
	linked chan struct{}
	// listed is closed once its lists have first been read, or could not be.
	listed chan struct{}
	// remote is set for a link over HTTP.
	remote  bool
	timeout time.Duration
	// about is what the server said of itself on opening. It has no lists.
	about   tools.Offer
	version string
	opened  time.Time
	// life ends when the conn does.
	life context.Context
	end  context.CancelCauseFunc

	asides     atomic.Int32
	rootsAsked atomic.Bool
	// served is set once a client's call has been answered.
	served atomic.Bool

	lists         lister
	subscriptions subscriptions

	mu     sync.Mutex
	lastID int64
	calls  map[int64]*call
	// ghosts are cancelled calls that the server may still be working on.
	ghosts []ghost
	// questions holds the server's requests that a handshake client is answering, by id.
	questions map[string]question
	// lastUsed is when a client's call last ended.
	lastUsed time.Time
	// retired says why no new call may start, once that is so. The conn closes when the last one ends.
	retired error
}

// errStopped ends the calls of a conn that the gateway itself closes.
var errStopped = errors.New("the server was stopped")

// Deliver implements transport.Inbox for messages that did not come on a call's own stream.
func (c *conn) Deliver(m *wire.Message) {
	if c.consume(m) {
		return
	}
	var target *call
	switch m.Method {
	case "":
		target = c.answered(m.ID)
	case wire.Progress:
		target = c.find(m.Params.Get(wire.MetaProgressToken))
	case wire.Acknowledged:
		target = c.find(m.Params.Object("_meta").Get(wire.MetaSubscriptionID))
	default:
		target = c.attribute()
	}
	if target != nil {
		target.enqueue(m)
	} else if m.IsRequest() {
		c.answerLater(m.ID, nil, wire.Errorf(wire.CodeInternal,
			"the gateway cannot tell which client this request is for: no call is in flight, or calls of several clients are"))
	}
}

// consume handles the messages that belong to no call, and reports whether m was one.
func (c *conn) consume(m *wire.Message) bool {
	switch m.Method {
	case wire.ToolsChanged, wire.PromptsChanged, wire.ResourcesChanged:
		c.markStale(tools.ChangedBy(m.Method), true)
	case wire.ResourceUpdated:
		c.lane.resourceUpdated(wire.WithoutMeta(m.Params, wire.MetaSubscriptionID))
	case wire.Cancelled:
		c.withdraw(m.Params.Get("requestId"))
	case wire.Ping:
		c.answerLater(m.ID, wire.Object{}, nil)
	case wire.ListRoots:
		if roots := c.lane.key.roots; roots != "" {
			c.answerLater(m.ID, wire.Object{{Name: "roots", Value: wire.Value(roots)}}, nil)
			c.rootsAsked.Store(true)
		} else {
			c.answerLater(m.ID, nil, wire.Errorf(wire.CodeInvalidRequest, "the gateway offers roots only to servers that have roots: true"))
		}
	default:
		return false
	}
	return true
}

// Fail implements transport.Inbox.
func (c *conn) Fail(err error) {
	c.lane.lose(c, err)
	<-c.linked
	if _, independent := c.link.(*transport.Streamable); independent {
		c.retire(err)
	} else {
		c.close(err)
	}
}

// check passes on a request's error. If it shows that later requests would fail too, the conn is replaced.
func (c *conn) check(err error) error {
	if err != nil && (maySendAgain(err) || isUnauthorized(err) && !errors.Is(err, errNeedsUser)) {
		c.Fail(err)
	}
	return err
}

// hasState reports whether the conn is a child or a session, as opposed to plain requests to a URL.
func (c *conn) hasState() bool {
	streamable, ok := c.link.(*transport.Streamable)
	return !ok || streamable.HasSession()
}

func parseID(id wire.Value) int64 {
	text := string(id)
	if id.Kind() == '"' {
		text = wire.Text(id) // Some servers turn every id and token into a string.
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func (c *conn) find(id wire.Value) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[parseID(id)]
}

// answered returns the call that a response is for. From here on the call is no longer in flight.
func (c *conn) answered(id wire.Value) *call {
	n := parseID(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.calls[n]
	if found == nil {
		c.ghosts = slices.DeleteFunc(c.ghosts, func(g ghost) bool { return g.id == n })
	} else {
		found.answered = true
	}
	return found
}

func (c *conn) send(ctx context.Context, m *wire.Message, mirrored []wire.MirroredParam, replies transport.Inbox) error {
	var header http.Header
	if c.remote && c.era == wire.Stateless {
		header = wire.RoutingHeaders(m, wire.StatelessVersion, mirrored)
	}
	return c.link.Send(ctx, m, header, replies)
}

// maxAsides bounds the goroutines that a server can cause by sending requests and reading no answers.
const maxAsides = 256

// sendLater sends a message that nothing waits for, without blocking.
func (c *conn) sendLater(m *wire.Message) {
	if c.asides.Add(1) > maxAsides {
		c.asides.Add(-1)
		return
	}
	go func() {
		defer c.asides.Add(-1)
		ctx, cancel := context.WithTimeout(c.life, c.timeout)
		defer cancel()
		if <-c.linked; c.link != nil {
			_ = c.send(ctx, m, nil, nil) // A broken link fails the calls that it has.
		}
	}()
}

func (c *conn) answerLater(id wire.Value, result wire.Object, fault *wire.Error) {
	if id != nil {
		c.sendLater(&wire.Message{ID: id, Result: result, Error: fault})
	}
}

// use returns when a client's call was last in flight, and whether any work is, the gateway's own included.
func (c *conn) use() (last time.Time, working bool) {
	c.lists.mu.Lock()
	working = c.lists.running
	c.lists.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, inFlight := range c.calls {
		if inFlight.isClients() {
			return time.Now(), true
		}
	}
	return c.lastUsed, working || c.busy()
}

func (c *conn) busy() bool {
	for _, inFlight := range c.calls {
		if inFlight.method != wire.Listen {
			return true
		}
	}
	return false
}

// retire closes the conn once its calls have ended. Over Streamable HTTP each request stands alone, so
// one that failed says nothing of the others.
func (c *conn) retire(cause error) {
	c.mu.Lock()
	c.retired = cause
	busy := c.busy()
	c.mu.Unlock()
	if !busy {
		c.close(cause)
	}
}

// close fails the calls in flight. The link ends in the background.
func (c *conn) close(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return
	}
	c.retired = cause
	if maySendAgain(cause) {
		cause = errors.New(cause.Error()) // That holds for the request that met it, not for those in flight.
	}
	c.end(cause)
	for _, inFlight := range c.calls {
		inFlight.Fail(cause)
	}
}
