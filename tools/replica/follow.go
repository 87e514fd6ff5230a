package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
)

const (
	// topicMarks is for notices that a replica sends itself, to learn that it has had all earlier ones.
	topicMarks store.Topic = "marks"

	reconnectPause = 200 * time.Millisecond
	catchUpLimit   = 10 * time.Second
)

// Follower makes memory agree with the database about one key, or with an empty one, about all of its topic.
// It is called again at each beat after an error. Calls for one key take turns. It must not call CatchUp, which waits for it.
type Follower func(ctx context.Context, key string) error

// following gives each key a goroutine, so that a slow reload never holds up a revocation.
type following struct {
	attention context.Context
	ignore    context.CancelFunc
	working   sync.WaitGroup
	// marks maps a mark's key to the channel that its arrival closes.
	marks sync.Map

	mu        sync.Mutex
	followers map[store.Topic][]Follower
	// latest has the last job of each notice that is not done.
	latest map[store.Notice]*job
	// failed has the notices whose last job failed.
	failed map[store.Notice]bool
}

type job struct {
	started bool
	done    chan struct{}
}

func (f *following) start(life context.Context) {
	f.attention, f.ignore = context.WithCancel(life)
	f.followers, f.latest, f.failed = map[store.Topic][]Follower{}, map[store.Notice]*job{}, map[store.Notice]bool{}
}

// Follow adds a follower, and has it look at everything once. It works on nil.
func (s *Set) Follow(topic store.Topic, follower Follower) {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.followers[topic] = append(s.followers[topic], follower)
	s.mu.Unlock()
	s.Refresh(store.Notice{Topic: topic})
}

// FollowEach is Follow for one that takes only single keys: those that are stored, and those that held returns.
func (s *Set) FollowEach(topic store.Topic, held func() []string, follower Follower) {
	s.Follow(topic, func(ctx context.Context, key string) error {
		if key != "" {
			return follower(ctx, key)
		}
		keys, err := s.Store.StoredKeys(ctx, topic)
		if err != nil {
			return err
		}
		// Each goes through its key's queue, or a slow read here could overwrite a newer one there.
		for _, key := range slices.Compact(slices.Sorted(slices.Values(append(keys, held()...)))) {
			if queued := s.queue(store.Notice{Topic: topic, Key: key}); queued != nil {
				<-queued.done
			}
		}
		return nil
	})
}

// StopFollowing returns once no follower runs or will. It works on nil.
func (s *Set) StopFollowing() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.ignore()
	s.mu.Unlock()
	s.working.Wait()
}

// Refresh acts as if a notice had come.
func (s *Set) Refresh(notice store.Notice) { s.queue(notice) }

// queue returns a job for the notice that has not started, or nil after StopFollowing.
func (s *Set) queue(notice store.Notice) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.latest[notice]
	if s.attention.Err() != nil {
		return nil
	} else if before != nil && !before.started {
		return before
	}
	next := &job{done: make(chan struct{})}
	s.latest[notice] = next
	s.working.Go(func() {
		defer close(next.done)
		if before != nil {
			<-before.done
		}
		s.work(notice, next)
	})
	return next
}

func (s *Set) work(notice store.Notice, current *job) {
	s.mu.Lock()
	followers := s.followers[notice.Topic]
	current.started = true
	s.mu.Unlock()
	var err error
	for _, follower := range followers {
		err = errors.Join(err, follower(s.attention, notice.Key))
	}
	if err != nil && s.attention.Err() == nil {
		s.Logger.Error("a change cannot be read, and will be tried again", "topic", notice.Topic, "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.failed, notice); err != nil {
		s.failed[notice] = true
	}
	if s.latest[notice] == current {
		delete(s.latest, notice)
	}
}

func (s *Set) retryFailed() {
	s.mu.Lock()
	failed := slices.Collect(maps.Keys(s.failed))
	s.mu.Unlock()
	for _, notice := range failed {
		s.Refresh(notice)
	}
}

func (s *Set) reloadAll() {
	s.mu.Lock()
	topics := slices.Collect(maps.Keys(s.followers))
	s.mu.Unlock()
	for _, topic := range topics {
		s.Refresh(store.Notice{Topic: topic})
	}
}

func (s *Set) listen() {
	wasLost := false
	ready := func() {
		if wasLost {
			s.Store.DropIdleConnections()
		}
		// The reload covers all that came before the marks that wait now.
		var waiting []string
		for key := range s.marks.Range {
			waiting = append(waiting, key.(string))
		}
		s.reloadAll()
		for _, key := range waiting {
			s.passMark(key)
		}
		if s.listening.Store(true); wasLost {
			s.Logger.Info("the database is back, and everything is being read again")
		}
	}
	heard := func(notice store.Notice) {
		if notice.Topic == topicMarks {
			s.passMark(notice.Key)
		} else {
			s.Refresh(notice)
		}
	}
	for again := true; again; again = s.pause(reconnectPause) {
		err := s.membership.Listen(s.life, ready, heard)
		if wasLost = true; s.listening.Swap(false) && s.life.Err() == nil {
			s.Logger.Warn("the connection to the database was lost", "error", err)
		}
	}
}

func (s *Set) passMark(key string) {
	if arrived, ours := s.marks.LoadAndDelete(key); ours {
		close(arrived.(chan struct{}))
	}
}

// CatchUp returns once the followers have seen to every change that was committed before it was called. The
// caller must hold no mutex that a follower takes. It works on nil.
func (s *Set) CatchUp(ctx context.Context) error {
	if s == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, catchUpLimit, errors.New("the other replicas' changes could not be read in time"))
	defer cancel()
	key, arrived := rand.Text(), make(chan struct{})
	s.marks.Store(key, arrived)
	defer s.marks.Delete(key)
	err := s.Announce(ctx, store.Notice{Topic: topicMarks, Key: key})
	if err == nil {
		err = await(ctx, arrived)
	}
	if err == nil {
		s.retryFailed() // The database answers now, and the caller must not go on from a stale copy.
	}
	s.mu.Lock()
	jobs := slices.Collect(maps.Values(s.latest))
	s.mu.Unlock()
	for i := 0; err == nil && i < len(jobs); i++ {
		err = await(ctx, jobs[i].done)
	}
	return err
}

// Announce sends a notice of the caller's own to every replica, this one included.
func (s *Set) Announce(ctx context.Context, notice store.Notice) error {
	return s.membership.Announce(ctx, notice)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
