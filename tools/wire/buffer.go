package wire

import (
	"errors"
	"io"
	"slices"
	"sync"
)

// MaxMessage is the size limit of an MCP message in either direction.
const MaxMessage = 32 << 20

// ErrTooLarge marks input that passed its size limit.
var ErrTooLarge = errors.New("the message is too large")

// Buffer holds reusable bytes. Releasing one is optional, and nothing may point into it afterwards.
type Buffer struct{ Bytes []byte }

// Two pools, so that a flood of small messages never pins large buffers.
var smallBuffers, largeBuffers sync.Pool

const (
	smallBuffer   = 4 << 10
	largestPooled = 2 << 20
)

// NewBuffer returns an empty buffer with room for size bytes.
func NewBuffer(size int) *Buffer {
	pool := &largeBuffers
	if size <= smallBuffer {
		pool, size = &smallBuffers, smallBuffer
	}
	buffer, _ := pool.Get().(*Buffer)
	if buffer == nil {
		buffer = new(Buffer)
	}
	buffer.Bytes = slices.Grow(buffer.Bytes[:0], size)
	return buffer
}

// Release gives the buffer back. It does nothing on nil.
func (b *Buffer) Release() {
	switch {
	case b == nil || cap(b.Bytes) > largestPooled:
	case cap(b.Bytes) <= smallBuffer:
		smallBuffers.Put(b)
	default:
		largeBuffers.Put(b)
	}
}

// ReadAll reads to the end of r, or fails with ErrTooLarge once there are more than limit bytes.
// The length is what the sender announced, or -1.
func ReadAll(r io.Reader, length, limit int64) (*Buffer, error) {
	if length > limit {
		return nil, ErrTooLarge
	}
	// An announced length alone reserves no more than a pooled buffer.
	buffer := NewBuffer(int(min(length+1, largestPooled)))
	for {
		if have := len(buffer.Bytes); have == cap(buffer.Bytes) {
			buffer.Bytes = slices.Grow(buffer.Bytes, max(have, int(length)+1-have))
		}
		n, err := r.Read(buffer.Bytes[len(buffer.Bytes):cap(buffer.Bytes)])
		buffer.Bytes = buffer.Bytes[:len(buffer.Bytes)+n]
		if int64(len(buffer.Bytes)) > limit {
			err = ErrTooLarge
		}
		if errors.Is(err, io.EOF) {
			return buffer, nil
		} else if err != nil {
			buffer.Release()
			return nil, err
		}
	}
}
