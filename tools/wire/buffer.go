package wire

import (
	"errors"
	"io"
	"sync"
)

// MaxMessage is the size limit of an MCP message in either direction.
const MaxMessage = 32 << 20

// ErrTooLarge marks input that passed its size limit.
var ErrTooLarge = errors.New("the message is too large")

// Buffer holds reusable bytes. Releasing one is optional, and nothing may point into it afterwards.
type Buffer struct{ Bytes []byte }

// Buffers are pooled by size, so that a flood of small messages never pins large ones. Huge ones are left
// to the collector: pooling them doubled the peak memory under 10 MB messages.
const (
	smallBuffer   = 4 << 10
	largestPooled = 2 << 20
)

var smallBuffers, largeBuffers sync.Pool

func poolFor(size int) *sync.Pool {
	if size <= smallBuffer {
		return &smallBuffers
	}
	return &largeBuffers
}

// NewBuffer returns an empty buffer with room for size bytes.
func NewBuffer(size int) *Buffer {
	if size > largestPooled {
		return &Buffer{Bytes: make([]byte, 0, size)}
	}
	buffer, _ := poolFor(size).Get().(*Buffer)
	if buffer == nil || cap(buffer.Bytes) < size {
		// A little spare room lets the next message of about this size fit too.
		return &Buffer{Bytes: make([]byte, 0, max(size+size/64, smallBuffer))}
	}
	buffer.Bytes = buffer.Bytes[:0]
	return buffer
}

// Release gives the buffer back. It does nothing on nil.
func (b *Buffer) Release() {
	if b != nil && cap(b.Bytes) <= largestPooled {
		poolFor(cap(b.Bytes)).Put(b)
	}
}

// reserve makes room for more bytes, and for as many as it holds if that is more.
func (b *Buffer) reserve(more int) {
	if have := len(b.Bytes); cap(b.Bytes)-have < more {
		larger := NewBuffer(have + max(more, have))
		b.Bytes, larger.Bytes = append(larger.Bytes, b.Bytes...), b.Bytes
		larger.Release()
	}
}

// ReadAll reads to the end of r, or fails with ErrTooLarge once there are more than limit bytes.
// The length is what the sender announced, or -1.
func ReadAll(r io.Reader, length, limit int64) (*Buffer, error) {
	if length > limit {
		return nil, ErrTooLarge
	}
	// An announced length alone reserves little.
	buffer := NewBuffer(int(min(length+1, largestPooled/2)))
	for {
		if have := len(buffer.Bytes); have == cap(buffer.Bytes) {
			buffer.reserve(max(1, int(length)+1-have))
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
