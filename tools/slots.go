package tools

import "sync"

// Slots bounds how many of one kind of slow request each user has under way. It is safe for concurrent use.
type Slots struct {
	// What names the requests, in the plural.
	What  string
	Limit int

	mu    sync.Mutex
	taken map[string]int
}

// Take returns the function that gives a slot back, or refuses at once.
func (s *Slots) Take(caller *Caller) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[caller.UserID] >= s.Limit {
		return nil, Errorf(CodeRateLimited, "you already have %d %s under way, which is the limit", s.Limit, s.What).WithHint("Try again when one has ended.")
	}
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	s.taken[caller.UserID]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken[caller.UserID]--; s.taken[caller.UserID] == 0 {
			delete(s.taken, caller.UserID)
		}
	}, nil
}
