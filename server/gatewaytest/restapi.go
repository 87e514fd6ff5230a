package gatewaytest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// Seen is a request that reached an API.
type Seen struct {
	// Line is the method and the target, as they were sent.
	Line   string
	Header http.Header
	Body   string
}

// API is a REST API that records each request.
type API struct {
	URL  string
	Seen chan Seen
}

// NewAPI serves an API until the test ends. Without a handler, it answers {"ok":true}.
func NewAPI(t testing.TB, handler http.HandlerFunc) API {
	seen := make(chan Seen, 100)
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- Seen{r.Method + " " + r.RequestURI, r.Header, string(body)}
		if w.Header().Set("Content-Type", "application/json"); handler != nil {
			handler(w, r)
		} else {
			_, _ = io.WriteString(w, `{"ok":true}`)
		}
	}))
	t.Cleanup(running.Close)
	return API{running.URL, seen}
}

// Import creates an integration with the given name and the other members of the request.
func (u *User) Import(name, members string) api.Integration {
	u.gateway.t.Helper()
	return Data[api.Integration](u.Do("POST", "/api/openapi/integrations", `{"name":"`+name+`",`+members+`}`).Want(http.StatusCreated))
}
