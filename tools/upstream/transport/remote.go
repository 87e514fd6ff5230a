package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Remote is a server's URL with what every request to it carries.
type Remote struct {
	Client *egress.Client
	URL    *url.URL
	// Header has canonical names.
	Header http.Header
}

// StatusError is an HTTP refusal.
type StatusError struct {
	Status int
	// Reply is the JSON-RPC error in the body, if there was one.
	Reply *wire.Message
	// Detail is the start of a body that is plain text or JSON.
	Detail string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// mayMeanLostSession holds for the status that the protocol names, and for the one that many servers use.
func (e *StatusError) mayMeanLostSession() bool {
	return e.Status == http.StatusNotFound || e.Status == http.StatusBadRequest
}

// answers reports whether the body is a JSON-RPC error for the request with this id.
func (e *StatusError) answers(id wire.Value) bool {
	return e.Reply != nil && bytes.Equal(e.Reply.ID, id)
}

const eventStream = "text/event-stream"

var (
	acceptBoth   = []string{"application/json, " + eventStream}
	acceptEvents = []string{eventStream}
	jsonType     = []string{"application/json"}
	userAgent    = []string{"toolyard"}
)

// do sends a request. Any status but 2xx comes back as a *StatusError.
func (r Remote) do(ctx context.Context, method string, target *url.URL, body []byte, headers ...http.Header) (*http.Response, error) {
	header := make(http.Header, 8)
	header["User-Agent"] = userAgent
	maps.Copy(header, r.Header)
	header["Accept"] = acceptEvents
	request := http.Request{Method: method, URL: target, Header: header}
	if body != nil {
		header["Accept"], header["Content-Type"] = acceptBoth, jsonType
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	for _, extra := range headers {
		maps.Copy(header, extra)
	}
	response, err := r.Client.Do(request.WithContext(ctx))
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" || errors.Is(err, egress.ErrForbidden) {
			return nil, notSent{err}
		}
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, readRefusal(response)
	}
	return response, nil
}

func readRefusal(response *http.Response) *StatusError {
	defer response.Body.Close()
	refusal := &StatusError{Status: response.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if m, err := wire.Parse(body); err == nil && m.Error != nil && m.Envelope.Get("jsonrpc") != nil {
		refusal.Reply, body = m, []byte(m.Error.Message)
	}
	if !strings.Contains(response.Header.Get("Content-Type"), "html") {
		refusal.Detail = fmt.Sprintf("%.1000s", strings.Join(strings.Fields(string(body)), " "))
	}
	if target, err := response.Location(); err == nil {
		refusal.Detail = "it has moved to " + egress.Origin(target) + target.EscapedPath()
	}
	return refusal
}

// discard reads a short body to its end, so that the connection can be used again.
func discard(response *http.Response) {
	defer time.AfterFunc(patience, func() { _ = response.Body.Close() }).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	_ = response.Body.Close()
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), eventStream)
}

var streamReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}

// readEvents hands each event of a stream to each, until that returns false or the stream ends.
func readEvents(body io.Reader, events *wire.EventReader, each func(kind string, data *wire.Buffer) bool) error {
	reader := streamReaders.Get().(*bufio.Reader)
	reader.Reset(body)
	defer func() {
		reader.Reset(nil)
		streamReaders.Put(reader)
	}()
	for {
		kind, data, err := events.Next(reader)
		if errors.Is(err, wire.ErrTooLarge) {
			return errTooLarge
		} else if err != nil || !each(kind, data) {
			return err
		}
	}
}

func isMessage(kind string) bool { return kind == "" || kind == "message" }

func encode(m *wire.Message) []byte { return m.Append(make([]byte, 0, m.Size())) }
