package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/server/corpus/arguments"
)

// basePath ends the base URL of every API, so that a request which loses it shows.
const basePath = "/base"

// received is a request as it arrived.
type received struct {
	*http.Request
	body []byte
}

func (r received) String() string {
	return fmt.Sprintf("%s %s %s %q", r.Method, r.RequestURI, r.Header.Get("Content-Type"), r.body)
}

// recorder is a loopback server that stands in for every API, and keeps the requests for judging.
type recorder struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

func startRecorder() *recorder {
	rec := &recorder{}
	rec.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.requests = append(rec.requests, received{r.Clone(r.Context()), body})
		w.WriteHeader(http.StatusNoContent)
	}))
	return rec
}

// take returns the requests since it was last called.
func (rec *recorder) take() []received {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	requests := rec.requests
	rec.requests = nil
	return requests
}

// checkArrival looks in a request for each marked string of the arguments. A validator cannot see that an
// optional argument was dropped, or that a value was escaped twice.
func checkArrival(values map[string]any, r received) *finding {
	var decoded strings.Builder
	fmt.Fprintln(&decoded, r.URL.Path, r.URL.Query(), r.Header, r.Host)
	for _, cookie := range r.Cookies() {
		value, _ := url.PathUnescape(cookie.Value) // One that is not escaped is among the headers.
		fmt.Fprintln(&decoded, value)
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(r.body)) // A field that does not parse has not arrived.
		fmt.Fprintln(&decoded, form)
	} else {
		decoded.Write(r.body)
	}
	text := strings.NewReplacer(`\u0026`, "&", "&amp;", "&").Replace(decoded.String())
	for name, value := range values {
		for _, mark := range arguments.Marks(value) {
			if !strings.Contains(text, mark) && !strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(mark))) {
				return &finding{"an argument did not arrive as it was given", fmt.Sprintf("%q in %s", mark, name)}
			}
		}
	}
	return nil
}
