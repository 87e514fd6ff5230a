package mcp

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

var (
	errNoStream = errors.New("the client has no stream open")
	jsonType    = []string{"application/json"}
)

// writer is one HTTP response. It is JSON, unless something is sent before the result: then it turns into
// an event stream. It is safe for concurrent use, and does nothing after finish.
type writer struct {
	w http.ResponseWriter
	// revoked is the credential's. No event is sent once it is closed.
	revoked <-chan struct{}
	// mayStream and mustStream follow from the Accept header.
	mayStream, mustStream bool

	mu                  sync.Mutex
	streaming, finished bool
}

func newWriter(w http.ResponseWriter, x *Exchange) *writer {
	r := x.Request
	accept := r.Header.Get("Accept")
	if all := r.Header["Accept"]; len(all) > 1 {
		accept = strings.Join(all, ",")
	}
	named, anything := strings.Contains(accept, EventStream), strings.Contains(accept, "*/*")
	return &writer{w: w, revoked: x.Caller.Revoked, mayStream: named, mustStream: named && !anything && !strings.Contains(accept, "application/json")}
}

// StartEventStream sends the header of an event stream.
func StartEventStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", EventStream)
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
}

// WriteEvent sends the text of an event at once.
func WriteEvent(w http.ResponseWriter, text []byte) error {
	if _, err := w.Write(text); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// send writes a message as an event.
func (o *writer) send(m *wire.Message) error {
	event := wire.NewBuffer(m.Size())
	defer event.Release()
	event.Bytes = append(m.Append(append(event.Bytes, "event: message\ndata: "...)), "\n\n"...)
	return o.sendText(event.Bytes)
}

func (o *writer) sendText(text []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case <-o.revoked:
		return errNoStream
	default:
	}
	if o.finished || !o.mayStream {
		return errNoStream
	}
	if !o.streaming {
		o.streaming = true
		StartEventStream(o.w)
	}
	return WriteEvent(o.w, text)
}

func (o *writer) isFinished() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.finished
}

// finish writes the replies, if there are any, and ends the response.
func (o *writer) finish(status int, batch bool, replies ...*wire.Message) {
	o.mu.Lock()
	asEvents := o.streaming || status == http.StatusOK && (o.mustStream || o.mayStream && len(replies) == 0)
	o.finished = !asEvents
	o.mu.Unlock()
	switch {
	case asEvents:
		if len(replies) == 0 {
			_ = o.sendText(nil)
		}
		for _, reply := range replies {
			_ = o.send(reply)
		}
		o.mu.Lock()
		o.finished = true
		o.mu.Unlock()
	case len(replies) == 0:
		o.w.WriteHeader(http.StatusAccepted)
	case batch:
		var body []byte
		for _, reply := range replies {
			body = reply.Append(append(body, ','))
		}
		body[0] = '['
		WriteJSON(o.w, status, body, []byte("]"))
	default:
		buffer := wire.NewBuffer(min(replies[0].Size(), wire.LargeValue))
		WriteJSON(o.w, status, replies[0].Parts(buffer.Bytes)...)
		buffer.Release()
	}
}

// WriteJSON sends a body that is already encoded, in parts. A client that has left, or stops reading, just misses it.
func WriteJSON(w http.ResponseWriter, status int, parts ...[]byte) {
	const measuredForFree = 1 << 10 // net/http adds the length of a body that fits its buffer, and more cheaply.
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	header := w.Header()
	if header["Content-Type"] = jsonType; size > measuredForFree {
		header["Content-Length"] = []string{strconv.Itoa(size)}
	}
	w.WriteHeader(status)
	for _, part := range parts {
		if len(part) > 0 {
			_, _ = w.Write(part)
		}
	}
}
