package replica

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Header proves that a request comes from a replica, and that it has reached the one that was meant.
	Header = "Toolyard-Replica"
	// Path starts the routes that only replicas call.
	Path = "/replica/"
	// CatchUpPath answers once a replica has caught up.
	CatchUpPath = Path + "catch-up"
	// PingPath answers at once.
	PingPath = Path + "ping"

	// passLife allows for clocks that differ.
	passLife     = time.Minute
	dialPatience = 2 * time.Second
	settleLimit  = time.Second
)

// ErrUnreached marks a request that no replica has acted on.
var ErrUnreached = errors.New("the replica cannot be reached")

// peer is a replica as the database has it, which is the only source of addresses.
type peer struct {
	id      string
	address *url.URL
	// life ends when its row is gone, and the requests to it with that.
	life context.Context
	end  context.CancelFunc
}

// newTransport returns one that takes no proxy from the environment. Replicas are the operator's own machines,
// so the address policy does not apply.
func newTransport() *http.Transport {
	return &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialPatience}).DialContext, TLSHandshakeTimeout: dialPatience,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second, DisableCompression: true,
	}
}

func (s *Set) readPeers(ctx context.Context, _ string) error {
	stored, err := s.Store.Replicas(ctx)
	if err != nil {
		return err
	}
	var next []*peer
	for _, each := range stored {
		p := s.peer(each.ID)
		if p == nil {
			p = &peer{id: each.ID}
			if p.address, err = url.Parse(each.Address); err != nil {
				return err
			}
			p.life, p.end = context.WithCancel(s.life)
		}
		next = append(next, p)
	}
	for _, p := range *s.peers.Swap(&next) {
		if !slices.Contains(next, p) {
			p.end()
		}
	}
	return nil
}

func (s *Set) peer(id string) *peer {
	for _, p := range *s.peers.Load() {
		if p.id == id {
			return p
		}
	}
	return nil
}

// IsElsewhere reports whether an id is that of another replica. One at this replica's own address is its
// predecessor, whose lease has yet to run out.
func (s *Set) IsElsewhere(id string) bool {
	other := s.peer(id)
	return id != s.id && (other == nil || other.address.String() != s.Address.String())
}

// Others returns the ids of the other replicas, oldest first.
func (s *Set) Others() (ids []string) {
	for _, p := range *s.peers.Load() {
		if p.id != s.id {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func passPurpose(replicaID string, r *http.Request) string {
	return "replica " + replicaID + " " + r.Method + " " + r.URL.Path
}

// pass returns the Header for a request to a replica.
func (s *Set) pass(to *peer, r *http.Request) string {
	return s.Store.Sealer.Seal(binary.BigEndian.AppendUint64(nil, uint64(time.Now().Add(passLife).Unix())), passPurpose(to.id, r))
}

// Admits reports whether a request's Header is good. If one is not, the answer must be 421 Misdirected Request.
func (s *Set) Admits(r *http.Request) bool {
	expiry, err := s.Store.Sealer.Open(r.Header.Get(Header), passPurpose(s.id, r))
	return err == nil && time.Now().Unix() <= int64(binary.BigEndian.Uint64(expiry))
}

// roundTripper sends requests to one peer.
type roundTripper struct {
	*Set
	to *peer
}

func (t roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	response, err := t.transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})))
	if err != nil && !connected.Load() {
		return nil, fmt.Errorf("%w: %w", ErrUnreached, err)
	} else if err == nil && response.StatusCode == http.StatusMisdirectedRequest {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%w: another process answers at %s, or its clock is a minute ahead", ErrUnreached, t.to.address)
	}
	return response, err
}

// bound returns a context that also ends when the peer is taken for dead.
func (p *peer) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(p.life, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// Post sends a message, sealed, to a route under Path. Read, if it is not nil, gets the answer as it comes.
func (s *Set) Post(ctx context.Context, replicaID, path string, message []byte, read func(io.Reader) error) error {
	to := s.peer(replicaID)
	if to == nil {
		return ErrUnreached
	}
	ctx, release := to.bound(ctx)
	defer release()
	sealed := s.Store.Sealer.Seal(message, "message "+to.id+" "+path)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.address.String()+path, bytes.NewReader([]byte(sealed)))
	if err != nil {
		return err
	}
	request.Header.Set(Header, s.pass(to, request))
	response, err := roundTripper{s, to}.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the replica at %s answered %s", to.address, response.Status)
	} else if read == nil {
		return nil
	}
	return read(response.Body)
}

// Message returns what Post sent in a request that has been admitted.
func (s *Set) Message(r *http.Request, limit int64) ([]byte, error) {
	sealed, err := io.ReadAll(io.LimitReader(r.Body, limit))
	if err != nil {
		return nil, err
	}
	return s.Store.Sealer.Open(string(sealed), "message "+s.id+" "+r.URL.Path)
}

// Answers reports whether a replica is there.
func (s *Set) Answers(ctx context.Context, replicaID string) bool {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	return s.Post(ctx, replicaID, PingPath, nil, nil) == nil
}

// Settle waits, for a second at most, until the others have caught up. A client's next request then finds its
// change wherever it lands. One that does not answer catches up by itself. It works on nil.
func (s *Set) Settle(ctx context.Context) {
	if s == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	var all sync.WaitGroup
	for _, id := range s.Others() {
		all.Go(func() { _ = s.Post(ctx, id, CatchUpPath, nil, nil) })
	}
	all.Wait()
}
