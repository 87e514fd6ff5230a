package mcp

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// peer reaches a handshake client about one of its requests: on that request's stream while it is open,
// and otherwise on the session's.
type peer struct {
	session *session
	out     *writer
	// gone is closed when the request's connection is.
	gone   <-chan struct{}
	cancel context.CancelFunc
}

func (p *peer) send(m *wire.Message) error {
	err := p.out.send(m)
	if !errors.Is(err, errNoStream) {
		return err
	}
	p.session.mu.Lock()
	stream := p.session.stream
	p.session.mu.Unlock()
	if stream == nil {
		return err
	}
	return stream.send(m)
}

// Notify implements tools.Peer.
func (p *peer) Notify(method string, params wire.Object) {
	_ = p.send(&wire.Message{Method: method, Params: params})
}

// Leaves implements tools.Leaver.
func (p *peer) Leaves(ctx context.Context) bool {
	select {
	case <-p.gone:
		return !p.out.isFinished() // Otherwise the reply goes to the session's stream.
	case <-ctx.Done():
		return false
	}
}

// Ask implements tools.Peer. Roots are asked for once, and again after the client says that they changed.
func (p *peer) Ask(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	if method != wire.ListRoots {
		return p.ask(ctx, method, params)
	}
	s := p.session
	s.mu.Lock()
	roots, changes := s.roots, s.rootsChanges
	s.mu.Unlock()
	if roots != nil {
		return roots, nil
	}
	roots, err := p.ask(ctx, method, params)
	s.mu.Lock()
	defer s.mu.Unlock()
	if changes == s.rootsChanges {
		s.roots = roots
	}
	return roots, err
}

func (p *peer) ask(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	s, id, answered := p.session, rand.Text(), make(chan *wire.Message, 1)
	s.mu.Lock()
	s.asked[id] = answered
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asked, id)
	}()
	if err := p.send(&wire.Message{ID: wire.String(id), Method: method, Params: params}); err != nil {
		return nil, err
	}
	for gone := p.gone; ; gone = nil {
		select {
		case answer := <-answered:
			if answer.Error != nil {
				return nil, answer.Error
			}
			return answer.Result, nil
		case <-gone:
			if !p.out.isFinished() {
				return nil, errors.New("its connection closed")
			}
		case <-s.life.Done():
			return nil, s.life.Err()
		case <-ctx.Done():
			p.Notify(wire.Cancelled, wire.Object{{Name: "requestId", Value: wire.String(id)}})
			return nil, ctx.Err()
		}
	}
}
