package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// listenForChanges asks a stateless server for the list changes that it says it announces.
func (c *conn) listenForChanges() {
	var filter wire.Object
	for _, capability := range []string{"tools", "prompts", "resources"} {
		if wire.AsObject(c.about.Capabilities).Object(capability).True("listChanged") {
			filter = filter.With(capability+"ListChanged", wire.Value("true"))
		}
	}
	if filter == nil {
		return
	}
	// Changes made while the stream was down were announced to no one.
	stream := c.newListener(filter, func() { c.markStale(tools.AllKinds, false) })
	if err := stream.start(); err != nil {
		c.lane.server.log("a server refuses to announce list changes", err)
		return
	}
	c.subscriptions.changes = stream
}

const (
	listenPatience = 5 * time.Second
	relistenPause  = 250 * time.Millisecond
)

// listener keeps one subscriptions/listen stream open. Its notifications go to the conn.
type listener struct {
	conn     *conn
	filter   wire.Object
	reopened func()
	life     context.Context
	stop     context.CancelFunc
	renewal  chan struct{}
}

func (c *conn) newListener(filter wire.Object, reopened func()) *listener {
	l := &listener{conn: c, filter: filter, reopened: reopened, renewal: make(chan struct{}, 1)}
	l.life, l.stop = context.WithCancel(c.life)
	return l
}

// start returns once the server has acknowledged the stream.
func (l *listener) start() error {
	stream, err := l.open()
	if err != nil {
		l.stop()
		return err
	}
	go l.keep(stream)
	return nil
}

// renew closes the stream and opens it again.
func (l *listener) renew() {
	select {
	case l.renewal <- struct{}{}:
	default:
	}
}

func (l *listener) open() (*call, error) {
	stream, err := l.conn.begin(wire.Listen, origin{}, listenPatience)
	if err != nil {
		return nil, err
	}
	first, err := stream.firstReply(wire.Object{{Name: "notifications", Value: l.filter.Value()}})
	switch {
	case err != nil:
	case first.Error != nil:
		err = first.Error
	case len(first.Params.Object("notifications")) == 0:
		err = wire.Errorf(wire.CodeMethodNotFound, "the server does not offer this subscription")
	default:
		stream.silence.Stop()
		return stream, nil
	}
	stream.finish(err)
	return nil, err
}

func (l *listener) keep(stream *call) {
	for pause := relistenPause; ; pause = min(2*pause, maxBackOff) {
		if stream != nil {
			opened := time.Now()
			if renewed := l.hold(stream); renewed || time.Since(opened) > stableAfter {
				pause = relistenPause
			}
		}
		select {
		case <-time.After(pause):
		case <-l.life.Done():
			return
		}
		var err error
		if stream, err = l.open(); l.conn.check(err) == nil && l.reopened != nil {
			l.reopened()
		}
	}
}

// hold waits for a stream to end, and reports whether that was for a renewal.
func (l *listener) hold(stream *call) (renewed bool) {
	errRenewed := errors.New("the stream is being renewed")
	defer stream.follow(l.life)()
	go func() {
		select {
		case <-l.renewal:
			stream.cancel(errRenewed)
		case <-stream.ctx.Done():
		}
	}()
	for {
		if m, err := stream.next(); err != nil || m.Method == "" {
			stream.finish(err)
			stream.cancel(nil)
			return errors.Is(err, errRenewed)
		}
	}
}
