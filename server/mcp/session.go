package mcp

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// forgetAfter is how long an unused session stays in memory. Its id works on; its log level and
// subscriptions are lost.
const forgetAfter = 30 * time.Minute

// binding is whom and where a session id or a requestState is good for.
type binding struct{ user, organization, source, toolset string }

func bindingOf(x *Exchange) binding {
	return binding{x.Caller.UserID, x.Caller.OrganizationID, x.SourceID, x.Caller.ToolsetID}
}

func (b binding) purpose(kind string) string {
	return kind + " " + b.user + " " + b.organization + " " + b.source + b.toolset
}

// terms is what a handshake settled. A session id is the sealed terms, so it survives a restart.
type terms struct {
	version string
	can     wire.Capabilities
}

func (d *Dispatcher) newSessionID(x *Exchange, agreed terms) string {
	return d.seal(append([]byte{byte(agreed.can)}, agreed.version...), bindingOf(x).purpose("session"))
}

// seal returns a token that any replica can open, and that names this one as where to send it.
func (d *Dispatcher) seal(plain []byte, purpose string) string {
	tag := d.config.Catalog.Replicas.Tag()
	return tag + d.config.Sealer.Seal(plain, tag+purpose)
}

func (d *Dispatcher) open(token, purpose string) ([]byte, error) {
	tag, sealed := replica.CutTag(token)
	return d.config.Sealer.Open(sealed, tag+purpose)
}

// session is what the gateway remembers of a handshake client between its requests.
type session struct {
	// id is empty for a client that sent none. Such a session lasts for one HTTP request.
	id string
	binding
	// life ends with the session, and its calls with it.
	life context.Context
	end  context.CancelFunc
	news *feed
	// posted is held for reading until a POST of the HTTP+SSE transport has been answered on the stream.
	posted sync.RWMutex

	mu sync.Mutex
	terms
	logLevel wire.LogLevel
	lastUsed time.Time
	// inFlight cancels the client's requests, and asked awaits its answers, by id.
	inFlight map[string]*peer
	asked    map[string]chan *wire.Message
	// subscriptions holds the function that ends each, by URI.
	subscriptions map[string]func()
	// roots is the client's last answer to roots/list, and rootsChanges counts the times it went stale.
	roots        wire.Object
	rootsChanges int
	// stream is the open GET, and closeStream ends it.
	stream      *writer
	closeStream context.CancelFunc
}

func newSession(parent context.Context, id string, x *Exchange, agreed terms) *session {
	s := &session{
		id: id, binding: bindingOf(x), news: newFeed(), terms: agreed, logLevel: wire.ParseLogLevel("info"), lastUsed: time.Now(),
		inFlight: map[string]*peer{}, asked: map[string]chan *wire.Message{}, subscriptions: map[string]func(){},
	}
	s.life, s.end = context.WithCancel(parent)
	return s
}

// remember keeps a session, unless another request just did, and has it collect list changes.
func (d *Dispatcher) remember(s *session, caller *tools.Caller) *session {
	if known, raced := d.sessions.LoadOrStore(s.id, s); raced {
		s.end()
		return known.(*session)
	}
	unwatch := d.config.Catalog.Watch(caller, s.source, s.news.listsChanged)
	context.AfterFunc(s.life, func() {
		unwatch()
		s.mu.Lock()
		subscriptions := s.subscriptions
		s.subscriptions = nil
		s.mu.Unlock()
		for _, cancel := range subscriptions {
			cancel()
		}
	})
	return s
}

var errUnknownSession = &Fault{
	Status: http.StatusNotFound,
	Cause:  wire.Errorf(wire.CodeInvalidRequest, "the session is unknown or has ended; send initialize to start a new one"),
}

// session returns the session with an id. Another caller's is as unknown as a forged one.
func (d *Dispatcher) session(x *Exchange, id string) (*session, error) {
	known, ok := d.sessions.Load(id)
	if !ok {
		sealed, err := d.open(id, bindingOf(x).purpose("session"))
		if err != nil {
			return nil, errUnknownSession
		}
		known = d.remember(newSession(context.Background(), id, x, terms{string(sealed[1:]), wire.Capabilities(sealed[0])}), x.Caller)
	}
	s := known.(*session)
	if s.binding != bindingOf(x) || s.life.Err() != nil {
		return nil, errUnknownSession
	}
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.mu.Unlock()
	return s, nil
}

// EndSession serves a DELETE. The ended session stays in memory for a while, to refuse its id.
func (d *Dispatcher) EndSession(w http.ResponseWriter, x *Exchange) error {
	if x.SessionID == "" {
		return &Fault{Status: http.StatusBadRequest, Cause: wire.Errorf(wire.CodeInvalidRequest, "DELETE needs the Mcp-Session-Id header")}
	}
	s, err := d.session(x, x.SessionID)
	if err != nil {
		return err
	}
	s.end()
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// sweep forgets unused sessions.
func (d *Dispatcher) sweep() {
	for {
		select {
		case <-time.After(time.Minute):
		case <-d.life.Done():
			return
		}
		for id, known := range d.sessions.Range {
			s := known.(*session)
			s.mu.Lock()
			if s.stream == nil && len(s.inFlight) == 0 && time.Since(s.lastUsed) > forgetAfter {
				d.sessions.Delete(id)
				s.end()
			}
			s.mu.Unlock()
		}
	}
}
