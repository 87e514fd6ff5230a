package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	firstBackOff = 250 * time.Millisecond
	maxBackOff   = 30 * time.Second
	// stableAfter is how long a conn must live for its end to count as a first failure again.
	stableAfter = 30 * time.Second
	// shortWait is the longest back-off that a call sits out. With more to go, it fails at once.
	shortWait = time.Second
)

// laneKey says who shares a conn.
type laneKey struct {
	// user is empty in a lane that all of the server's users share, and in the gateway's own.
	user string
	era  wire.Era
	// roots is the JSON array that the server is given, or empty if it is offered none.
	roots string
}

// lane supervises one conn: it starts it on demand, restarts it with back-off and stops it when idle.
// The server's mu guards its fields.
type lane struct {
	server *Server
	key    laneKey
	// probe is set in a lane that only opens a conn for a probe, and supervises nothing.
	probe *probe

	conn    *conn
	attempt *attempt
	// err is the last failure, and failures counts those in a row.
	err      error
	failures int
	retryAt  time.Time
	lastUsed time.Time
	timer    *time.Timer
	// topics holds the subscribers of each resource. They outlast a conn.
	topics map[string]map[*subscriber]struct{}
}

// attempt is a start in progress. Its results are set before done is closed.
type attempt struct {
	cancel context.CancelFunc
	// awaited is set if a caller waits for it. The server's mu guards it.
	awaited bool
	done    chan struct{}
	conn    *conn
	err     error
}

// start opens a conn in the background, once the back-off has passed.
func (l *lane) start() {
	s := l.server
	ctx, cancel := context.WithCancel(context.Background())
	started := &attempt{cancel: cancel, done: make(chan struct{})}
	l.attempt = started
	record, delay, limit := s.record.Load(), time.Until(l.retryAt), s.startLimit(l.key.era)
	s.registry.running.Go(func() {
		defer cancel()
		defer close(started.done)
		select {
		case <-time.After(delay):
			started.conn, started.err = l.open(ctx, record, limit)
		case <-ctx.Done():
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		l.settle(started)
	})
}

func (l *lane) settle(started *attempt) {
	s := l.server
	if l.attempt != started {
		if started.conn != nil {
			started.conn.close(errStopped)
		}
		started.conn, started.err = nil, errStopped
		return
	}
	if l.attempt = nil; started.awaited {
		l.lastUsed = time.Now()
	}
	if started.conn != nil && started.conn.life.Err() != nil {
		started.conn, started.err = nil, context.Cause(started.conn.life)
	}
	if started.err == nil {
		l.conn, l.err = started.conn, nil
		s.opened(l.conn)
		l.conn.markFresh()
		for uri := range l.topics {
			go func() { _ = started.conn.syncSubscription(context.Background(), uri) }() // No client waits for it.
		}
	} else if errors.Is(started.err, errNeedsUser) {
		l.awaitUser()
		return
	} else if started.err = s.failedToOpen(l.key.era, started.err); errors.Is(started.err, errOtherEra) {
		s.moveLane(l)
		return
	} else {
		l.backOff(started.err)
	}
	l.tend()
}

func (l *lane) backOff(err error) {
	l.err = err
	l.retryAt = time.Now().Add(min(firstBackOff<<min(l.failures, 10), maxBackOff))
	l.failures++
	if !l.isPersonal() {
		l.server.setFailure(err)
	}
}

// isPersonal reports whether the lane runs on its user's own credentials. Its failures may be theirs alone.
func (l *lane) isPersonal() bool { return l.key.user != "" && isPersonal(l.server.record.Load()) }

// awaitUser stops a lane that trying again would not help.
func (l *lane) awaitUser() {
	l.stop()
	l.server.heal()
}

// lose takes a broken conn out of the lane.
func (l *lane) lose(broken *conn, err error) {
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	if l.conn != broken {
		return
	}
	if l.conn = nil; errors.Is(err, errNeedsUser) {
		l.awaitUser()
		return
	}
	forgotten := errors.Is(err, transport.ErrSessionLost)
	used, _ := broken.use()
	if time.Since(broken.opened) > stableAfter || forgotten && broken.served.Load() {
		l.failures = 0
	}
	l.noteUse(used)
	// One forgotten session is no fault: the next handshake shows whether the server is well.
	if forgotten && l.failures == 0 {
		l.failures++
	} else {
		l.backOff(err)
	}
	l.tend()
}

// tend does what is due, which is to stop the lane or to restart it, and sets the timer for what comes next.
func (l *lane) tend() {
	s := l.server
	if l.attempt != nil || s.lanes[l.key] != l || !s.enabled {
		return
	}
	idle := time.Duration(s.record.Load().IdleSeconds) * time.Second
	var working bool
	if l.conn != nil {
		var used time.Time
		used, working = l.conn.use()
		l.noteUse(used)
	}
	left := idle - time.Since(l.lastUsed)
	if idle == 0 || len(l.topics) > 0 {
		left = max(idle, maxBackOff)
	}
	switch {
	case left <= 0 && working:
		l.tendAfter(firstBackOff)
	case left <= 0:
		l.stop()
		if s.runningLanes() > 0 {
			s.heal()
		}
	case l.conn != nil:
		l.tendAfter(left)
	case time.Now().Before(l.retryAt):
		l.tendAfter(time.Until(l.retryAt))
	default:
		l.start()
	}
}

func (l *lane) noteUse(at time.Time) {
	if at.After(l.lastUsed) {
		l.lastUsed = at
	}
}

func (l *lane) tendAfter(delay time.Duration) {
	if l.timer != nil {
		l.timer.Reset(delay)
		return
	}
	l.timer = time.AfterFunc(delay, func() {
		l.server.mu.Lock()
		defer l.server.mu.Unlock()
		l.tend()
	})
}

// stop ends the conn or its start. A lane with subscribers stays, to run again when the server does.
func (l *lane) stop() {
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.attempt != nil {
		l.attempt.cancel()
	}
	if l.conn != nil {
		l.conn.close(errStopped)
	}
	l.conn, l.attempt, l.err, l.failures, l.retryAt = nil, nil, nil, 0, time.Time{}
	if len(l.topics) == 0 && l.server.lanes[l.key] == l {
		delete(l.server.lanes, l.key)
	}
}
