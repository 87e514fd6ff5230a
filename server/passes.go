package server

import (
	"hash/maphash"
	"sync/atomic"
)

// passes remembers recent values that the validator accepted. Clients repeat the same few headers and
// envelope shapes, and a verdict depends on nothing but the value. The zero value is ready for concurrent use.
type passes[V comparable] [256]atomic.Pointer[V]

var passSeed = maphash.MakeSeed()

// check returns the verdict of validate on a value, unless that value passed lately.
func (p *passes[V]) check(value V, validate func() error) error {
	slot := &p[maphash.Comparable(passSeed, value)%uint64(len(p))]
	if passed := slot.Load(); passed != nil && *passed == value {
		return nil
	}
	err := validate()
	if err == nil {
		slot.Store(new(value))
	}
	return err
}
