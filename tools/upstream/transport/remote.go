package transport

import (
	"bufio"
	"bytes"
	"cmp"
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
	// Secret, if set, is blotted out of every response, since it is not the callers' to see.
	Secret string
	// Guard is nil if Header has all that is needed.
	Guard Guard
	// Answered, if set, is told each response's status. It may be called concurrently.
	Answered func(status int)
}

// Guard gives a Remote its access tokens. It is safe for concurrent use.
type Guard interface {
	// Token returns the one to send, or "" for none.
	Token(ctx context.Context) (string, error)
	// Refused is told of a 401 or a 403, and of whether it is the request's first. It says whether to send
	// the request again, and otherwise may know the cause.
	Refused(ctx context.Context, token string, refusal *StatusError, first bool) (again bool, cause error)
}

// StatusError is an HTTP refusal.
type StatusError struct {
	Status int
	// Reply is the JSON-RPC error in the body, if there was one.
	Reply *wire.Message
	// Detail is the start of a body that is plain text or JSON.
	Detail string
	// Challenges holds the WWW-Authenticate headers, and Cause what the Guard made of them.
	Challenges []string
	Cause      error
}

func (e *StatusError) Unwrap() error { return e.Cause }

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.Status, http.StatusText(e.Status))
	if e.Cause != nil {
		text += ", and " + e.Cause.Error()
	} else if e.Detail != "" {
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
	if r.Guard == nil {
		return r.send(ctx, method, target, "", body, headers)
	}
	for first := true; ; first = false {
		token, err := r.Guard.Token(ctx)
		if err != nil && ctx.Err() == nil {
			return nil, notSent{err}
		} else if err != nil {
			return nil, err
		}
		response, err := r.send(ctx, method, target, token, body, headers)
		refusal, _ := errors.AsType[*StatusError](err)
		// Ending a session is not worth new credentials, and whoever waits for it may hold up the Guard.
		if refusal == nil || refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden || method == http.MethodDelete {
			return response, err
		}
		var again bool
		if again, refusal.Cause = r.Guard.Refused(ctx, token, refusal, first); !again {
			return nil, refusal
		}
	}
}

func (r Remote) send(ctx context.Context, method string, target *url.URL, token string, body []byte, headers []http.Header) (*http.Response, error) {
	header := make(http.Header, 8)
	header["User-Agent"] = userAgent
	maps.Copy(header, r.Header)
	if header["Accept"] = acceptEvents; token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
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
		// The client gives the context's cause, which may be another request's refusal and says nothing of this one.
		return nil, cmp.Or(ctx.Err(), err)
	}
	if r.Answered != nil {
		r.Answered(response.StatusCode)
	}
	if r.Secret != "" {
		response.Body = blot(response.Body, r.Secret)
	}
	if response.StatusCode/100 != 2 {
		return nil, readRefusal(response)
	}
	return response, nil
}

func readRefusal(response *http.Response) *StatusError {
	defer response.Body.Close()
	refusal := &StatusError{Status: response.StatusCode, Challenges: response.Header.Values("WWW-Authenticate")}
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
