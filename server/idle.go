package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// How many seconds a connection may take to deliver its first request's header, and each later one's.
	firstHeaderSeconds = 10
	idleSeconds        = 120
	// writeSeconds is how long a client may leave a write unread. It gets a second more for each 64 KiB.
	writeSeconds = 30
	// bodyPause is how long a client may fall silent within a request's body.
	bodyPause = 30 * time.Second
)

// idleCloser is a listener that closes connections which stall: between requests, which includes sending a header
// slowly, within a body, or by not reading. It does what http.Server's time-outs would, without resetting timers
// several times a request, and without ending a call or a stream that is merely long.
type idleCloser struct {
	net.Listener
	bodyPause time.Duration
	// now counts seconds.
	now atomic.Int64
	// conns has each open *watchedConn as a key.
	conns sync.Map
}

type watchedConn struct {
	net.Conn
	closer *idleCloser
	// The deadlines are on the closer's clock. One is zero in a request, and the other outside a write.
	headerDue, writeDue atomic.Int64
	// inBody is set from a request's header to the end of its body.
	inBody atomic.Bool
}

func (c *idleCloser) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, closer: c}, nil
}

// track is an http.Server's ConnState. A connection is active only once a request's header has been read.
func (c *idleCloser) track(conn net.Conn, state http.ConnState) {
	watched := conn.(*watchedConn)
	switch watched.inBody.Store(state == http.StateActive); state {
	case http.StateNew:
		watched.headerDue.Store(c.now.Load() + firstHeaderSeconds)
		c.conns.Store(watched, nil)
	case http.StateIdle:
		watched.headerDue.Store(c.now.Load() + idleSeconds)
	case http.StateActive, http.StateHijacked:
		watched.headerDue.Store(0)
	}
}

// Close ends the watch, which goes on while a handler has taken the connection over.
func (c *watchedConn) Close() error {
	c.closer.conns.Delete(c)
	return c.Conn.Close()
}

// closeAll closes the connections that handlers have taken over, after a moment for their last words.
func (c *idleCloser) closeAll() {
	deadline := time.Now().Add(time.Second)
	for conn := range c.conns.Range {
		for _, isOpen := c.conns.Load(conn); isOpen && time.Now().Before(deadline); _, isOpen = c.conns.Load(conn) {
			time.Sleep(5 * time.Millisecond)
		}
		_ = conn.(*watchedConn).Close()
	}
}

// Read sets no deadline for a small body, which arrives with its header.
func (c *watchedConn) Read(into []byte) (int, error) {
	if !c.inBody.Load() {
		return c.Conn.Read(into)
	}
	_ = c.Conn.SetReadDeadline(time.Now().Add(c.closer.bodyPause)) // On a closed connection the read fails too.
	n, err := c.Conn.Read(into)
	if err != nil {
		c.inBody.Store(false) // The deadline stands, so that discarding the rest does not wait again.
	}
	return n, err
}

// SetReadDeadline is what net/http calls at the end of a body, before it starts to watch for the client's leaving.
func (c *watchedConn) SetReadDeadline(deadline time.Time) error {
	c.inBody.Store(false)
	return c.Conn.SetReadDeadline(deadline)
}

func (c *watchedConn) Write(text []byte) (int, error) {
	c.writeDue.Store(c.closer.now.Load() + writeSeconds + int64(len(text)>>16))
	defer c.writeDue.Store(0)
	return c.Conn.Write(text)
}

// CloseWrite lets net/http deliver the refusal of a body that it has not read.
func (c *watchedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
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
	isPast := func(due *atomic.Int64) bool {
		deadline := due.Load()
		return deadline != 0 && deadline < now
	}
	for key := range c.conns.Range {
		if conn := key.(*watchedConn); isPast(&conn.headerDue) || isPast(&conn.writeDue) {
			_ = conn.Close()
		}
	}
}
