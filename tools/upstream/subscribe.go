package upstream

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// subscriber is one client's interest in one resource. The server's mu guards its lane.
type subscriber struct {
	lane    *lane
	user    string
	updated func(params wire.Object)
}

// subscriptions is what a conn has asked its server to report.
type subscriptions struct {
	// mu is held while the server is asked, so that it hears of changes in their order.
	mu sync.Mutex
	// resources holds, for each subscribed URI, the function that ends the subscription.
	resources map[string]func()
	// changes is the stateless era's stream of list changes, if there is one.
	changes *listener
}

// Subscribe implements tools.Source. The server is asked once for all subscribers of a URI, and again
// after each restart.
func (s *Server) Subscribe(ctx context.Context, caller *tools.Caller, era wire.Era, uri string, updated func(wire.Object)) (func(), error) {
	each := &subscriber{user: caller.UserID, updated: updated}
	cancel := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l := each.lane
		if delete(l.topics[uri], each); len(l.topics[uri]) == 0 {
			delete(l.topics, uri)
			l.lastUsed = time.Now()
			if running := l.conn; running != nil {
				go func() { _ = running.syncSubscription(context.Background(), uri) }() // Ending one cannot fail.
			}
			l.tend()
		}
	}
	if s.sessionless.Load() {
		era = wire.Stateless // Without a session, the handshake era has no way to send updates.
	}
	err := s.withConn(ctx, caller, era, func(running *conn) error {
		s.mu.Lock()
		s.lane(running.lane.key).subscribe(uri, each)
		s.mu.Unlock()
		err := running.syncSubscription(ctx, uri)
		if err != nil {
			cancel()
		}
		return err
	})
	if err != nil {
		return nil, s.explain(caller, err)
	}
	return cancel, nil
}

func (l *lane) subscribe(uri string, each *subscriber) {
	if l.topics[uri] == nil {
		l.topics[uri] = map[*subscriber]struct{}{}
	}
	l.topics[uri][each], each.lane = struct{}{}, l
}

// rehomeSubscribers moves the subscribers of a stopped server to the lanes that its present settings give
// them. The caller holds mu.
func (s *Server) rehomeSubscribers() {
	stopped := s.lanes
	s.lanes = map[laneKey]*lane{}
	for key, l := range stopped {
		for uri, subscribers := range l.topics {
			for each := range subscribers {
				if key.user = ""; isPerUser(s.record.Load()) {
					key.user = each.user
				}
				s.lane(key).subscribe(uri, each)
			}
		}
	}
}

// resourceUpdated tells the subscribers of a URI, and those of a resource that it is part of.
func (l *lane) resourceUpdated(params wire.Object) {
	updated := params.Text("uri")
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	for uri, subscribers := range l.topics {
		rest, within := strings.CutPrefix(updated, uri)
		if within && (rest == "" || strings.HasSuffix(uri, "/") || strings.ContainsAny(rest[:1], "/#?")) {
			for each := range subscribers {
				each.updated(params)
			}
		}
	}
}

// syncSubscription makes the server's subscription to a URI agree with whether the lane has subscribers.
func (c *conn) syncSubscription(ctx context.Context, uri string) error {
	c.subscriptions.mu.Lock()
	defer c.subscriptions.mu.Unlock()
	c.lane.server.mu.Lock()
	wanted := c.lane.topics[uri] != nil
	c.lane.server.mu.Unlock()
	end := c.subscriptions.resources[uri]
	switch {
	case wanted && end == nil:
		end, err := c.subscribe(ctx, uri)
		if err != nil {
			return err
		}
		if c.subscriptions.resources == nil {
			c.subscriptions.resources = map[string]func(){}
		}
		c.subscriptions.resources[uri] = end
	case !wanted && end != nil:
		delete(c.subscriptions.resources, uri)
		end()
	}
	return nil
}

func (c *conn) subscribe(ctx context.Context, uri string) (end func(), err error) {
	if c.era == wire.Handshake {
		params := wire.Object{{Name: "uri", Value: wire.String(uri)}}
		_, err := c.request(ctx, wire.Subscribe, params, c.timeout)
		return func() { _, _ = c.request(c.life, wire.Unsubscribe, params, listenPatience) }, err
	}
	stream := c.newListener(wire.Object{{Name: "resourceSubscriptions", Value: wire.Array(wire.String(uri))}}, nil)
	if err := stream.start(); err != nil {
		return nil, err
	}
	return func() {
		stream.stop()
		// On stdio, go-sdk 1.8 forgets a client's interest in list changes when any of its streams ends.
		if !c.remote && c.subscriptions.changes != nil {
			c.subscriptions.changes.renew()
		}
	}, nil
}
