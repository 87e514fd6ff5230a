package mcp

import (
	"context"
	"net"
	"net/http"
	"time"
)

// This file lets a stream that may idle for days give back what net/http holds for a request: three buffers and
// a deep stack, which are more than half of its memory.

// willDetach comes before the first event. The stream then ends with its connection, and so needs no framing.
func (o *writer) willDetach() { o.w.Header().Set("Transfer-Encoding", "identity") }

// bareResponse is the rest of a response whose header has been sent.
type bareResponse struct{ net.Conn }

func (bareResponse) Header() http.Header { return nil }
func (bareResponse) WriteHeader(int)     {}
func (bareResponse) Flush()              {}

// takeOver returns the connection of a stream that has begun, or else nil.
func (o *writer) takeOver() net.Conn {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.streaming {
		return nil
	}
	conn, _, err := http.NewResponseController(o.w).Hijack()
	if err == nil {
		o.w = bareResponse{conn}
	}
	return conn
}

// detach has serve write the rest of a stream after the handler has returned, so it must not use the request.
// Leave is called when the client has left, and must make serve return.
func (d *Dispatcher) detach(out *writer, leave, serve func()) {
	d.detached.Add(1) // Before a shutdown can miss the connection.
	conn := out.takeOver()
	if conn == nil {
		defer d.detached.Add(-1)
		leave()
		serve()
		return
	}
	go func() {
		defer leave()
		for ignored, err := make([]byte, 64), error(nil); err == nil; {
			_, err = conn.Read(ignored)
		}
	}()
	go func() {
		defer d.detached.Add(-1)
		defer conn.Close()
		serve()
	}()
}

// Streams counts the streams that are open outside any call.
func (d *Dispatcher) Streams() int64 { return d.detached.Load() }

// Wait returns when they have all ended after Close, or when the context does. An http.Server does not wait for them.
func (d *Dispatcher) Wait(ctx context.Context) {
	for d.Streams() > 0 && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}
