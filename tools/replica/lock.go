package replica

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// lockLimit is longer than fetching a document or renewing a token may take.
	lockLimit = 3 * time.Minute
	// Waiting is by polling, so that one connection serves all of a replica's locks.
	firstLockPause, longestLockPause = 2 * time.Millisecond, 100 * time.Millisecond
)

// TryLock takes a lock that one goroutine of one replica has at a time. If it is taken, unlock is nil. A lock is
// lost with the replica's connection to the database. It works on nil.
func (s *Set) TryLock(ctx context.Context, name string) (unlock func(), err error) {
	if s == nil {
		return func() {}, nil
	} else if _, inUse := s.held.LoadOrStore(name, nil); inUse {
		return nil, nil
	}
	if taken, err := s.membership.TryLock(ctx, name); !taken {
		s.held.Delete(name)
		return nil, err
	}
	return func() {
		s.membership.Unlock(name)
		s.held.Delete(name)
	}, nil
}

// Lock is TryLock that waits.
func (s *Set) Lock(ctx context.Context, name string) (unlock func(), err error) {
	deadline := time.Now().Add(lockLimit)
	for pause := firstLockPause; time.Now().Before(deadline); pause = min(2*pause, longestLockPause) {
		if unlock, err = s.TryLock(ctx, name); unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("%s has been locked for %v", name, lockLimit)
}

// TakeTurn is Lock and then CatchUp, so that the caller changes what is current and not a stale copy.
func (s *Set) TakeTurn(ctx context.Context, name string) (unlock func(), err error) {
	if unlock, err = s.Lock(ctx, name); err != nil {
		return nil, err
	} else if err = s.CatchUp(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
