package server

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// How many seconds a connection may take to deliver its first request's header, and each later one's.
const (
	firstHeaderSeconds = 10
	idleSeconds        = 120
)

// idleCloser closes connections that are between requests for too long, which includes sending a header
// slowly. It does what http.Server's two time-outs would, without resetting timers four times a request.
type idleCloser struct {
	// now counts seconds. deadlines maps a net.Conn to an *atomic.Int64 on that clock, which is zero in a request.
	now       atomic.Int64
	deadlines sync.Map
}

// track is an http.Server's ConnState. A connection is active only once a request's header has been read.
func (c *idleCloser) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		c.deadlines.Store(conn, new(atomic.Int64))
	}
	known, _ := c.deadlines.Load(conn)
	switch deadline := known.(*atomic.Int64); state {
	case http.StateNew:
		deadline.Store(c.now.Load() + firstHeaderSeconds)
	case http.StateIdle:
		deadline.Store(c.now.Load() + idleSeconds)
	case http.StateActive:
		deadline.Store(0)
	default:
		c.deadlines.Delete(conn)
	}
}

// run ticks every few seconds until the context ends.
func (c *idleCloser) run(ctx context.Context) {
	const seconds = 2
	for {
		select {
		case <-time.After(seconds * time.Second):
			c.advance(seconds)
		case <-ctx.Done():
			return
		}
	}
}

func (c *idleCloser) advance(seconds int64) {
	now := c.now.Add(seconds)
	for conn, known := range c.deadlines.Range {
		if deadline := known.(*atomic.Int64).Load(); deadline != 0 && deadline < now {
			_ = conn.(net.Conn).Close()
		}
	}
}
