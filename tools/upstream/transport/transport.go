// Package transport moves MCP messages to and from one server: over a child's pipes, Streamable HTTP or
// the older HTTP+SSE. It knows nothing of what the messages mean.
package transport

import (
	"context"
	"errors"
	"net/http"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Transport is a link to a server. It is safe for concurrent use.
type Transport interface {
	// Send has copied the message when it returns. The context bounds the whole exchange.
	//
	// A transport on which each request has a stream of its own hands that stream's messages to replies,
	// perhaps before Send returns. All others go to the transport's inbox. The header is extra, for HTTP.
	Send(ctx context.Context, m *wire.Message, header http.Header, replies Inbox) error
	// Close ends the link and waits until nothing is left of it. It may be repeated.
	Close()
}

// Inbox takes what a server sends. Its methods must not block.
type Inbox interface {
	// Deliver hands over a message, which the inbox then owns.
	Deliver(m *wire.Message)
	// Fail says that no more will come.
	Fail(err error)
}

var (
	// ErrNotSent marks a failure before the server could have acted, so the request may be sent again.
	ErrNotSent = errors.New("the request was not sent")
	// ErrSessionLost marks a request that the server refused because it forgot the session.
	ErrSessionLost = errors.New("the server has forgotten the session")

	errTooLarge = errors.New("the server sent a message larger than the limit of 32 MiB")
)

// notSent keeps a cause's text and makes it match ErrNotSent.
type notSent struct{ error }

func (e notSent) Unwrap() []error { return []error{e.error, ErrNotSent} }

// deliver parses a message or a batch for an inbox, and reports whether a response was among them.
func deliver(data *wire.Buffer, inbox Inbox) (answered bool, err error) {
	if wire.Value(data.Bytes).Kind() != '[' {
		m, err := wire.ParseBuffer(data)
		if err != nil {
			return false, err
		}
		if m.Envelope.Get("result").Kind() == 'n' && m.Error == nil {
			m.Result = wire.Object{} // Some servers write null for an empty result.
		}
		if m.Method == "" && m.Result == nil && m.Error == nil {
			return false, errors.New("it has no method, result object or error")
		}
		answered = m.Method == ""
		inbox.Deliver(m)
		return answered, nil
	}
	batch, err := wire.ParseArray(data.Bytes)
	for _, element := range batch {
		if element.Kind() != '{' {
			return answered, errors.New("the batch holds something other than messages")
		}
		response, err := deliver(&wire.Buffer{Bytes: element}, inbox)
		if answered = answered || response; err != nil {
			return answered, err
		}
	}
	return answered, err
}
