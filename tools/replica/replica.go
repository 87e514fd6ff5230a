// Package replica lets several gateways serve one PostgreSQL database.
//
// The database does the coordinating. Triggers announce each change, and every replica then reads that thing
// again, so a notice carries no data and may come twice. Locks are PostgreSQL's advisory ones. What cannot move,
// such as an open stream, is reached over HTTP at the address that its replica has recorded.
//
// With SQLite there is no Set. The methods that say so work on nil, and then do nothing.
package replica

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
)

// DefaultLease is how long a replica may be silent before the others take it for dead.
const DefaultLease = 10 * time.Second

// Config describes a replica.
type Config struct {
	Store  *store.Store
	Logger *slog.Logger
	// Address is the origin at which the others reach it.
	Address *url.URL
	// Lease must be the same on all. Zero means DefaultLease.
	Lease time.Duration
}

// Set is one replica's view of them all. It is safe for concurrent use.
type Set struct {
	Config
	id         string
	membership *store.Membership
	transport  *http.Transport
	number     atomic.Int64
	peers      atomic.Pointer[[]*peer]
	// listening is set while no notice can be missed, and cutOff once the database has been away for a lease.
	listening, cutOff atomic.Bool
	// held maps the name of each lock that one of this replica's goroutines has or is taking to nil.
	held sync.Map
	following

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Join makes this process a replica until Leave. It returns nil for a database that cannot be shared.
func Join(ctx context.Context, config Config) (*Set, error) {
	if !config.Store.IsShareable() {
		return nil, nil
	}
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	s := &Set{Config: config, id: store.NewID("replica"), transport: newTransport()}
	s.life, s.end = context.WithCancel(context.Background())
	s.start(s.life)
	s.peers.Store(new([]*peer))
	s.membership = config.Store.NewMembership(store.Replica{ID: s.id, Address: config.Address.String()}, config.Lease)
	// Without this, replicas that each die within a lease would use up the numbers, and their runs would wait for good.
	err := s.membership.Evict(ctx)
	if err == nil {
		err = s.renew(ctx)
	}
	if err != nil {
		s.end()
		_ = s.membership.Close(ctx) // The first error has the cause.
		return nil, fmt.Errorf("join the replicas: %w", err)
	}
	s.Follow(store.TopicReplicas, s.readPeers)
	s.running.Go(s.listen)
	s.running.Go(s.keepAlive)
	return s, nil
}

// Leave lets the others take over at once. It works on nil.
func (s *Set) Leave() {
	if s == nil {
		return
	}
	s.StopFollowing()
	s.end()
	s.running.Wait()
	s.transport.CloseIdleConnections()
	if err := s.membership.Close(context.Background()); err != nil {
		s.Logger.Warn("the other replicas cannot be told that this one has stopped", "error", err)
	}
}

// ID is new at each start. On nil it is empty.
func (s *Set) ID() string {
	if s == nil {
		return ""
	}
	return s.id
}

// Number is positive, below store.CallIDStep, and no other replica's. On nil it is zero.
func (s *Set) Number() int64 {
	if s == nil {
		return 0
	}
	return s.number.Load()
}

// IsCutOff reports whether the replica may have missed changes for longer than a lease.
func (s *Set) IsCutOff() bool { return s.cutOff.Load() }

// Beat is how often to look for what a dead replica has left.
func (s *Set) Beat() time.Duration { return s.Lease / 10 }

func (s *Set) renew(ctx context.Context) error {
	number, joined, err := s.membership.Renew(ctx)
	if err != nil {
		return err
	}
	if s.number.Store(int64(number)); joined {
		s.reloadAll() // If it was taken for dead, it has lost its runs and its links.
	}
	return nil
}

func (s *Set) keepAlive() {
	inTouch := time.Now()
	steadySince := inTouch
	for s.pause(s.Beat()) {
		err := s.renew(s.life)
		if time.Since(inTouch) > s.Lease/2 {
			steadySince = time.Now()
		}
		if err != nil || !s.listening.Load() {
			if steadySince = time.Now(); time.Since(inTouch) > s.Lease && !s.cutOff.Swap(true) {
				s.Logger.Error("this replica has lost the database, and refuses requests until it is back", "error", err)
			}
			continue
		}
		s.retryFailed()
		if inTouch = time.Now(); s.cutOff.Load() && s.CatchUp(s.life) == nil {
			s.cutOff.Store(false)
		}
		// After the database was away, the others get a whole lease to come back too.
		if time.Since(steadySince) > s.Lease {
			_ = s.membership.Evict(s.life) // The next beat tries again.
		}
	}
}

// pause reports whether the replica is still to run after a while.
func (s *Set) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-s.life.Done():
		return false
	}
}
