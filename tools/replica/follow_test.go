package replica

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

// join returns a replica whose lease is so long that no beat comes during the test.
func join(t *testing.T) *Set {
	pgtest.Require(t)
	t.Parallel()
	db, err := store.Open(t.Context(), store.Config{Dir: t.TempDir(), Database: pgtest.Empty(t), SecretKey: pgtest.SecretKey})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	s, err := Join(t.Context(), Config{Store: db, Logger: slog.New(slog.DiscardHandler), Address: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}, Lease: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Leave)
	catchUp(t, s)
	return s
}

func catchUp(t *testing.T, s *Set) {
	t.Helper()
	if err := s.CatchUp(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestCatchingUpRepeatsAFailedRead(t *testing.T) {
	s := join(t)
	var isAway, isCurrent atomic.Bool
	isAway.Store(true)
	s.Follow(store.TopicToolsets, func(context.Context, string) error {
		if isAway.Load() {
			return errors.New("away")
		}
		isCurrent.Store(true)
		return nil
	})
	catchUp(t, s)
	isAway.Store(false)
	if catchUp(t, s); !isCurrent.Load() {
		t.Error("a change would start from a stale copy")
	}
}

func TestASlowFullReloadDoesNotUndoAChange(t *testing.T) {
	s := join(t)
	var stored, held atomic.Int32
	reading, overtaken := make(chan struct{}), make(chan struct{}, 1)
	s.FollowEach(store.TopicServers, func() []string { return []string{"one"} }, func(context.Context, string) error {
		read := stored.Load()
		if read == 0 {
			close(reading)
			select {
			case <-overtaken:
			case <-time.After(200 * time.Millisecond):
			}
		}
		if held.Store(read); read > 0 {
			overtaken <- struct{}{}
		}
		return nil
	})
	<-reading
	stored.Store(1)
	s.Refresh(store.Notice{Topic: store.TopicServers, Key: "one"})
	if catchUp(t, s); held.Load() != 1 {
		t.Error("the older read was kept")
	}
}
