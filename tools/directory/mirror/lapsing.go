package mirror

import (
	"sync"
	"time"
)

// lapse is how long rows stay in memory after their last use.
const lapse = 15 * time.Minute

// Lapsing holds a value that can be built again, and lets go of it when it is not used. The zero value is empty.
type Lapsing[T any] struct {
	mu    sync.Mutex
	value T
	timer *time.Timer
}

// Update replaces the value with what build makes of it. Builds run one at a time.
func (l *Lapsing[T]) Update(build func(old T) (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	value, err := build(l.value)
	if err != nil {
		return value, err
	}
	if l.value = value; l.timer == nil {
		l.timer = time.AfterFunc(lapse, l.drop)
	}
	l.timer.Reset(lapse)
	return value, nil
}

func (l *Lapsing[T]) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = *new(T)
}
