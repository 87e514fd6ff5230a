package upstream

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Connect starts a server, reads its lists and puts it in the catalog. After a failure the server is in
// status ERROR, and is tried again with back-off.
func (r *Registry) Connect(ctx context.Context, caller *tools.Caller, id string) (api.Server, error) {
	return r.act(caller, id, func(s *Server) error { return s.connect(ctx, caller) })
}

// Disconnect stops a server and takes it out of the catalog. Its lists stay stored.
func (r *Registry) Disconnect(ctx context.Context, caller *tools.Caller, id string) (api.Server, error) {
	return r.act(caller, id, func(s *Server) error { return s.disconnect(ctx, nil) })
}

// Discover reads a connected server's lists again.
func (r *Registry) Discover(ctx context.Context, caller *tools.Caller, id string) (api.Server, error) {
	return r.act(caller, id, func(s *Server) error {
		if err := s.checkConnected(); err != nil {
			return err
		}
		return s.discover(ctx, caller)
	})
}

func (r *Registry) act(caller *tools.Caller, id string, action func(*Server) error) (api.Server, error) {
	s, err := r.findManaged(caller, id)
	if err == nil {
		err = action(s)
	}
	if err != nil {
		return api.Server{}, err
	}
	return s.present(caller), nil
}

func (s *Server) connect(ctx context.Context, caller *tools.Caller) error {
	if record := s.record.Load(); !isRemote(record) && record.OrganizationID == nil && !caller.Operator {
		return tools.Errorf(tools.CodeForbidden, "only an operator may start a program of their own, since it runs on the gateway's machine")
	}
	if err := s.forgetUnusedChallenge(ctx); err != nil {
		return err
	}
	s.changing.Lock()
	s.enable()
	s.changing.Unlock()

	failure := s.discover(ctx, caller)
	err := s.change(ctx, func(record *store.Server) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.enabled {
			return tools.Disconnected(record.Slug) // Someone disconnected it meanwhile.
		}
		record.Enabled, record.UpdatedAt = true, store.Now()
		return nil
	})
	if err != nil && !s.record.Load().Enabled {
		s.halt()
	}
	return errors.Join(err, failure)
}

// enable lets lanes run, and reports whether they may. The caller holds changing.
func (s *Server) enable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.enabled {
		s.stderr.clear()
		s.rehomeSubscribers()
	}
	s.enabled = !s.removed && s.registry.life.Err() == nil
	return s.enabled
}

// discover reads all lists now, whatever back-off is pending. It runs to its end even if the caller leaves.
func (s *Server) discover(ctx context.Context, caller *tools.Caller) error {
	since := time.Now()
	s.mu.Lock()
	for _, l := range s.lanes {
		l.failures, l.retryAt = 0, time.Time{}
		l.tend()
	}
	s.mu.Unlock()
	err := s.withAnyConn(context.WithoutCancel(ctx), nil, func(c *conn) error { return c.relist(tools.AllKinds, 0, since) })
	if errors.Is(err, errNeedsUser) {
		err = s.change(ctx, func(record *store.Server) error {
			record.Listing = nil
			return nil
		})
	}

	s.mu.Lock()
	if s.enabled && err != nil {
		s.setFailure(err)
	}
	for _, l := range s.lanes {
		if l.key.user != "" && l.conn != nil {
			l.conn.markStale(tools.AllKinds, false)
		}
	}
	s.mu.Unlock()
	if err != nil {
		slug := s.record.Load().Slug
		return tools.Errorf(tools.CodeConnectFailed, "cannot connect to %s: %s", slug, s.describeFailure(caller, err)).
			WithHint("Run: toolyard status %s", slug)
	}
	s.forgetStoppedUsers()
	if s.registry.running.Go(func() { s.refreshKeptListings(caller.UserID) }); s.isSetUp(caller) {
		if failure, ok := errors.AsType[*tools.Error](s.readListsFor(ctx, caller)); ok {
			return &tools.Error{Code: tools.CodeConnectFailed, Message: failure.Message, Hint: failure.Hint}
		}
	}
	return nil
}

// disconnect stops the server, if edit, which may be nil, and storing the record succeed.
func (s *Server) disconnect(ctx context.Context, edit func(*store.Server) error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	err := s.changeLocked(ctx, func(record *store.Server) error {
		record.Enabled, record.UpdatedAt = false, store.Now()
		if edit == nil {
			return nil
		}
		return edit(record)
	})
	if err == nil {
		s.halt()()
	}
	return err
}

// batchWidth is how many servers a batch works on at once.
const batchWidth = 16

// Batch connects, disconnects or checks several servers. Unknown ids are left out.
func (r *Registry) Batch(ctx context.Context, caller *tools.Caller, batch api.Batch) []api.BatchEntry {
	var servers []*Server
	if len(batch.ServerIds) == 0 {
		servers = r.owned(tools.Owner(caller.UserID))
	}
	for _, id := range batch.ServerIds {
		if s, err := r.find(caller, id); err == nil {
			servers = append(servers, s)
		}
	}
	entries := make([]api.BatchEntry, len(servers))
	var all sync.WaitGroup
	slots := make(chan struct{}, batchWidth)
	for i, s := range servers {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			entries[i] = s.batchEntry(ctx, caller, batch.Action)
		})
	}
	all.Wait()
	return entries
}

func (s *Server) batchEntry(ctx context.Context, caller *tools.Caller, action api.BatchAction) api.BatchEntry {
	record := s.record.Load()
	entry := api.BatchEntry{ID: record.ID, Name: record.Name}
	var err error
	switch {
	case action == api.BatchActionHealth:
		health := s.health(ctx, caller)
		entry.Ok, entry.Status = health.Status != api.HealthStatusUnavailable, string(health.Status)
		entry.ToolCount, entry.LatencyMs, entry.Error = health.ToolCount, &health.LatencyMs, health.Message
		return entry
	case !caller.Manages(ownerOf(record)):
		err = tools.ErrNotAdmin
	case action == api.BatchActionConnect:
		err = s.connect(ctx, caller)
	default:
		err = s.disconnect(ctx, nil)
	}
	status, _ := s.status(caller)
	entry.Ok, entry.Status, entry.ToolCount = err == nil, string(status), s.toolCount(caller)
	if err != nil {
		entry.Error = s.registry.shown(ctx, err)
	}
	return entry
}

// shown returns the text of an error for a reply that reports on several servers.
func (r *Registry) shown(ctx context.Context, err error) string {
	if safe, ok := errors.AsType[*tools.Error](err); ok {
		return safe.Message
	}
	r.logger.ErrorContext(ctx, "a server cannot be changed", "error", err)
	return "internal error"
}
