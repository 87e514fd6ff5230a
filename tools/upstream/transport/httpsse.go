package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// HTTPSSE is the transport of revision 2024-11-05: one stream from the server, whose first event names the
// URL to post to.
type HTTPSSE struct {
	remote   Remote
	endpoint *url.URL
	end      context.CancelFunc
}

// OpenHTTPSSE opens the stream and waits for the endpoint. The context bounds only that wait.
func OpenHTTPSSE(ctx context.Context, remote Remote, inbox Inbox) (*HTTPSSE, error) {
	life, end := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, end)()
	h := &HTTPSSE{remote: remote, end: end}
	response, err := remote.do(life, http.MethodGet, remote.URL, nil) //nolint:bodyclose // The reading goroutine closes it.
	if err != nil {
		end()
		return nil, err
	}
	opened := make(chan error, 1)
	go func() {
		defer response.Body.Close()
		var refused error
		err := readEvents(response.Body, new(wire.EventReader), func(kind string, data *wire.Buffer) bool {
			if kind == "endpoint" && h.endpoint == nil {
				h.endpoint, refused = parseEndpoint(response.Request.URL, remote.URL, string(data.Bytes))
				opened <- refused
			} else if isMessage(kind) {
				_, _ = deliver(data, inbox) // Its call, if it had one, times out.
			}
			return refused == nil
		})
		if h.endpoint != nil {
			inbox.Fail(fmt.Errorf("the server's stream ended: %w", err))
		} else if refused == nil {
			opened <- errors.New("the stream named no endpoint")
		}
	}()
	if err := <-opened; err != nil {
		end()
		return nil, err
	}
	return h, nil
}

// ErrForeignEndpoint marks a stream that asks for messages, and with them our headers, at another origin.
var ErrForeignEndpoint = errors.New("the server's stream names an endpoint on another origin")

func parseEndpoint(base, entered *url.URL, reference string) (*url.URL, error) {
	endpoint, err := base.Parse(strings.TrimSpace(reference))
	if err != nil || !egress.SameOrigin(endpoint, entered) {
		return nil, ErrForeignEndpoint
	}
	return endpoint, nil
}

// Send implements Transport.
func (h *HTTPSSE) Send(ctx context.Context, m *wire.Message, _ http.Header, replies Inbox) error {
	body, id := encode(m), m.ID
	if !m.IsRequest() {
		return h.post(ctx, body, id)
	}
	// Some servers answer the POST only when the call is done, and ask their questions meanwhile.
	go func() {
		if err := h.post(ctx, body, id); err != nil {
			replies.Fail(err)
		}
	}()
	return nil
}

func (h *HTTPSSE) post(ctx context.Context, body []byte, id wire.Value) error {
	response, err := h.remote.do(ctx, http.MethodPost, h.endpoint, body)
	if refusal, ok := errors.AsType[*StatusError](err); ok && refusal.mayMeanLostSession() && !refusal.answers(id) {
		return ErrSessionLost
	} else if err == nil {
		discard(response)
	}
	return err
}

// Close implements Transport.
func (h *HTTPSSE) Close() { h.end() }
