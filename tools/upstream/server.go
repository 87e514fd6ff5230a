// Package upstream puts MCP servers behind the gateway.
//
// The Registry stores them and says who may do what. A Server is a tools.Source with one lane for each
// group of callers who share a child or a session; a lane supervises one conn, in one protocol era.
// A client is served in its own era if the server has that, and by translation if not.
//
// Locks are taken in this order: Server.changing, Server.mu, conn.mu, call.mu.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Server is one registered MCP server at run time.
type Server struct {
	registry *Registry
	// record and published are replaced whole, by whoever holds changing. Read the latter through current.
	record    atomic.Pointer[store.Server]
	published atomic.Pointer[tools.Entry]
	changing  changeLock
	removed   bool
	// decode sets the entry and the reviews from what was stored, once. After an error nothing may be saved.
	decode func() error

	// sessionless is set if the server is remote and its handshake gives out no session.
	sessionless     atomic.Bool
	parked          sync.Map
	renewals        singleflight.Group
	stderr          stderrTails
	watchers        watchers
	reviews         reviews
	calls, failures atomic.Int64

	mu sync.Mutex
	// enabled lets lanes run. It is set a little before the record's Enabled, while the first start is awaited.
	enabled bool
	lanes   map[laneKey]*lane
	conns   map[*conn]chan struct{}
	eras    [2]eraFacts
	// failure is the last one, until a start succeeds.
	failure  error
	failedAt time.Time
}

func isRemote(record *store.Server) bool { return record.Transport == string(api.TransportSSE) }

// isPerUser reports whether each of a server's users gets a child or a session of their own.
func isPerUser(record *store.Server) bool {
	return record.OrganizationID != nil && !record.Shared || isPersonal(record)
}

func ownerOf(record *store.Server) tools.Owner {
	return tools.OwnerOf(record.UserID, record.OrganizationID)
}

// track counts a conn as running until its link has ended.
func (s *Server) track(c *conn) {
	gone := make(chan struct{})
	s.mu.Lock()
	s.conns[c] = gone
	s.mu.Unlock()
	s.registry.running.Go(func() {
		<-c.life.Done()
		c.link.Close()
		s.mu.Lock()
		delete(s.conns, c)
		s.mu.Unlock()
		close(gone)
	})
}

// halt stops every child and session. The function that it returns waits until they are gone.
func (s *Server) halt() (wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enabled, s.failure, s.eras = false, nil, [2]eraFacts{}
	s.sessionless.Store(false)
	for _, l := range s.lanes {
		l.stop()
	}
	var ends []chan struct{}
	for c, gone := range s.conns {
		c.close(errStopped)
		ends = append(ends, gone)
	}
	return func() {
		for _, gone := range ends {
			<-gone
		}
	}
}

// setFailure changes the server's status. The caller holds mu.
func (s *Server) setFailure(err error) {
	was := s.failure
	s.failure = err
	if (was == nil) == (err == nil) {
		return
	}
	if s.failedAt = time.Now(); err != nil {
		s.log("a server failed", err)
	}
	s.registry.running.Go(func() {
		if err := s.change(context.Background(), func(*store.Server) error { return nil }); err != nil && !errors.Is(err, errRemoved) {
			s.log("a server's status cannot be saved", err)
		}
	})
}

// heal clears the failure, unless a lane is still down. The caller holds mu.
func (s *Server) heal() {
	for _, l := range s.lanes {
		if l.err != nil && !l.isPersonal() {
			return
		}
	}
	s.setFailure(nil)
}

// runningLanes counts the lanes that have a conn. The caller holds mu.
func (s *Server) runningLanes() (count int) {
	for _, l := range s.lanes {
		if l.conn != nil {
			count++
		}
	}
	return count
}

func (s *Server) status(caller *tools.Caller) (api.ServerStatus, error) {
	damage := s.decode()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.record.Load().Enabled:
		return api.ServerStatusDISCONNECTED, nil
	case s.failure != nil || damage != nil:
		return api.ServerStatusERROR, cmp.Or(damage, s.failure)
	}
	for _, l := range s.lanes {
		if l.err != nil && l.isPersonal() && l.key.user == caller.UserID {
			return api.ServerStatusERROR, l.err
		}
	}
	return api.ServerStatusCONNECTED, nil
}

// runningConn returns a conn that serves the caller without starting one, or nil.
func (s *Server) runningConn(caller *tools.Caller) *conn {
	var key laneKey
	if caller != nil && isPerUser(s.record.Load()) {
		key.user = caller.UserID
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key.era = range []wire.Era{wire.Handshake, wire.Stateless} {
		if l := s.lanes[key]; l != nil && l.conn != nil {
			return l.conn
		}
	}
	return nil
}

// withConn does something of the gateway's own on a conn, and once more if that cannot have run.
func (s *Server) withConn(ctx context.Context, caller *tools.Caller, era wire.Era, do func(*conn) error) error {
	for again := true; ; again = false {
		running, err := s.connFor(ctx, caller, era, nil)
		if err != nil {
			return err
		}
		if err = running.check(do(running)); !maySendAgain(err) || !again {
			return err
		}
	}
}

// withAnyConn is withConn in whichever era is running, so that no second child is started.
func (s *Server) withAnyConn(ctx context.Context, caller *tools.Caller, do func(*conn) error) error {
	era := wire.Handshake
	if running := s.runningConn(caller); running != nil {
		era = running.era
	}
	return s.withConn(ctx, caller, era, do)
}

func (s *Server) count(err error) {
	if errors.Is(err, context.Canceled) || tools.HasCode(err, tools.CodeNeedsSetup) {
		return
	}
	if s.calls.Add(1); err != nil {
		s.failures.Add(1)
	}
}

func (s *Server) log(message string, err error) {
	record := s.record.Load()
	s.registry.logger.Warn(message, "server", record.Slug, "error", s.redactor(record).Replace(err.Error()))
}

// explain turns a failure into an error for the caller. A server's own reply to a request stays as it is.
func (s *Server) explain(caller *tools.Caller, err error) error {
	switch err.(type) { //nolint:errorlint // A wrapped reply is one to the gateway's own request.
	case *wire.Error, *tools.Error:
		return err
	}
	record := s.record.Load()
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errNeedsUser):
		return s.registry.vault.SetupError(needOf(record), caller)
	case errors.Is(err, errSilent):
		return tools.Errorf(tools.CodeTimeout, "server %s did not answer in time", record.Slug).
			WithHint("A call may go %d s without a result or progress; that is the server's callTimeout.", record.CallSeconds)
	}
	return tools.Errorf(tools.CodeUpstream, "server %s failed: %s", record.Slug, s.describeFailure(caller, err)).
		WithHint("Run: toolyard status %s", record.Slug)
}

// describeFailure gives the cause, and the child's last words, to those who may see how the server is set up.
func (s *Server) describeFailure(caller *tools.Caller, err error) string {
	record := s.record.Load()
	switch {
	case errors.Is(err, errNeedsUser):
		return s.registry.vault.SetupError(needOf(record), caller).Explained()
	case caller.Manages(ownerOf(record)):
	case isPersonal(record):
		cause := "it cannot be reached"
		if refusal, ok := errors.AsType[*transport.StatusError](err); ok && refusal.Status == http.StatusForbidden {
			cause = s.redactor(record).Replace(refusal.Error())
		}
		return cause + "; you can change your credentials at " + s.registry.vault.PageURL(record.ID, caller.UserID)
	default:
		return tools.HiddenCause
	}
	text := s.redactor(record).Replace(err.Error())
	if lines := slices.Compact(s.stderr.lines(caller, record)); len(lines) > 0 && !errors.Is(err, errStopped) {
		text = fmt.Sprintf("%s; its last output: %.1000s", text, strings.Join(lines[max(len(lines)-3, 0):], " | "))
	}
	return text
}
