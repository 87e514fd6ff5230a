package replica

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/telemetry"
)

// Tag returns what goes before a token, such as a session's id, to say which replica gave it out. On nil it is empty.
func (s *Set) Tag() string {
	if s == nil {
		return ""
	}
	return s.id + "."
}

// CutTag splits a token into its tag, which may be empty, and the rest.
func CutTag(token string) (tag, rest string) {
	end := strings.IndexByte(token, '.') + 1
	return token[:end], token[end:]
}

// Forward has the replica that gave out a token answer a request, whose body has been read. If that one is gone,
// the oldest that can be reached stands in for it, so that all agree. It reports false if that is this replica,
// or if the request has been forwarded before: nothing has then been written.
func (s *Set) Forward(w http.ResponseWriter, r *http.Request, body []byte, token string) (forwarded bool, err error) {
	tag, _ := CutTag(token)
	id := strings.TrimSuffix(tag, ".")
	if id == "" || id == s.id || r.Header[Header] != nil {
		return false, nil
	}
	home := s.peer(id)
	if home != nil {
		if err := s.proxy(w, r, body, home); !errors.Is(err, ErrUnreached) {
			return true, err
		}
	}
	for _, p := range *s.peers.Load() {
		if p.id == s.id {
			break
		} else if p != home {
			if err := s.proxy(w, r, body, p); !errors.Is(err, ErrUnreached) {
				return true, err
			}
		}
	}
	return false, nil
}

// proxy has written nothing if it returns an error.
func (s *Set) proxy(w http.ResponseWriter, r *http.Request, body []byte, to *peer) (failure error) {
	ctx, release := to.bound(r.Context())
	defer release()
	// An early reply must not close the request under the proxy. Only a writer of HTTP/1 needs to be told.
	_ = http.NewResponseController(w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Transport: roundTripper{s, to}, FlushInterval: -1,
		ErrorLog:     slog.NewLogLogger(s.Logger.Handler(), slog.LevelDebug),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		// Both replicas know the request by one id, which the reply has already.
		ModifyResponse: func(reply *http.Response) error {
			reply.Header.Del(telemetry.RequestIDHeader)
			return nil
		},
		Rewrite: func(each *httputil.ProxyRequest) {
			each.SetURL(to.address)
			out := each.Out
			out.Host, out.Body, out.ContentLength, out.TransferEncoding = r.Host, http.NoBody, int64(len(body)), nil
			if len(body) > 0 {
				// With GetBody, a request of which nothing was sent is repeated on a fresh connection.
				out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
				out.Body, _ = out.GetBody()
			}
			out.Header[telemetry.RequestIDHeader] = w.Header()[telemetry.RequestIDHeader]
			out.Header.Set(Header, s.pass(to, out))
		},
	}).ServeHTTP(w, r.WithContext(ctx))
	return failure
}
