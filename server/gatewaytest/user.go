package gatewaytest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/client"
	"github.com/toolyard-mcp/toolyard/openapi"
	"github.com/toolyard-mcp/toolyard/store"
)

// User makes requests with one key.
type User struct {
	Member store.Member
	Key    string
	// API is the generated client.
	API *client.ClientWithResponses

	gateway *Gateway
	http    *http.Client
}

func (g *Gateway) userFor(member store.Member, scopes ...string) *User {
	_, key, err := g.Store.CreateKey(g.t.Context(), member, "test", scopes)
	Check(g.t, err)
	return g.withKey(member, key)
}

func (g *Gateway) withKey(member store.Member, key string) *User {
	u := &User{Member: member, Key: key, gateway: g}
	u.http = &http.Client{Transport: &checkedTransport{t: g.t, key: key}}
	g.t.Cleanup(u.http.CloseIdleConnections)
	g.clients.Store(u.http, nil)
	u.API = Must(client.NewClientWithResponses(g.URL, client.WithHTTPClient(u.http)))
	return u
}

// WithScopes returns the same user with a new key.
func (u *User) WithScopes(scopes ...string) *User { return u.gateway.userFor(u.Member, scopes...) }

// WithKey returns the same user with a key that the API made.
func (u *User) WithKey(key string) *User { return u.gateway.withKey(u.Member, key) }

// Anonymous returns someone who sends no key.
func (g *Gateway) Anonymous() *User { return g.withKey(store.Member{}, "") }

var contractRouter = sync.OnceValue(func() routers.Router { return Must(gorillamux.NewRouter(Must(openapi.Load()))) })

// checkedTransport adds the key, and fails the test for a response that the contract does not describe.
type checkedTransport struct {
	http.Transport
	t   testing.TB
	key string
}

func (c *checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	route, _, unknown := contractRouter().FindRoute(request)
	if unknown != nil || strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response, nil //nolint:nilerr // The contract says nothing of other routes, or of a stream's events.
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.StatusCode, Header: response.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	if err := openapi3filter.ValidateResponse(request.Context(), input.SetBodyBytes(body)); err != nil {
		c.t.Errorf("%s %s: the response breaks the contract: %.2000v", request.Method, request.URL.Path, err)
	}
	checked := *response
	checked.Body = io.NopCloser(bytes.NewReader(body))
	return &checked, nil
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	t      testing.TB
}

// Open makes a request and leaves the response to the caller. Headers come as names and values in turn.
func (u *User) Open(method, path, body string, headers ...string) (*http.Response, error) {
	request := Must(http.NewRequestWithContext(u.gateway.t.Context(), method, u.gateway.URL+path, strings.NewReader(body)))
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	request.Host = request.Header.Get("Host")
	return u.http.Do(request)
}

// Do makes a request and reads the response.
func (u *User) Do(method, path, body string, headers ...string) Reply {
	response, err := u.Open(method, path, body, headers...)
	if err != nil {
		return Reply{Body: err.Error(), t: u.gateway.t}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(text), u.gateway.t}
}

// Want fails the test unless the reply has the status and holds each of the texts.
func (r Reply) Want(status int, texts ...string) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status %d, want %d: %.1000s", r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("the reply lacks %s: %.1000s", text, r.Body)
		}
	}
	return r
}

// Lacks fails the test if the reply holds any of the texts.
func (r Reply) Lacks(texts ...string) Reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.t.Fatalf("the reply holds %s: %.1000s", text, r.Body)
		}
	}
	return r
}

// Data decodes the data of a management reply.
func Data[T any](r Reply) T {
	r.t.Helper()
	var envelope struct{ Data T }
	Check(r.t, json.Unmarshal([]byte(r.Body), &envelope))
	return envelope.Data
}

// JSON encodes a value.
func JSON[T any](value T) string { return string(Must(json.Marshal(value))) }

// Register creates a server without checking its status.
func (u *User) Register(definition api.NewServer) api.Server {
	u.gateway.t.Helper()
	return Data[api.Server](u.Do("POST", "/api/mcp/servers", JSON(definition)).Want(http.StatusCreated))
}

// Add creates and connects a server.
func (u *User) Add(name string, definition api.NewServer) api.Server {
	u.gateway.t.Helper()
	definition.Name, definition.ConnectOnCreate = name, new(true)
	added := u.Register(definition)
	if added.Status != api.ServerStatusCONNECTED {
		u.gateway.t.Fatalf("server %s is %s: %s", name, added.Status, JSON(added.LastError))
	}
	return added
}

// Server reads a server.
func (u *User) Server(id string) api.Server {
	u.gateway.t.Helper()
	return Data[api.Server](u.Do("GET", "/api/mcp/servers/"+id, "").Want(http.StatusOK))
}

// Running returns how many children or sessions a server has.
func (u *User) Running(id string) int {
	return Data[api.Metrics](u.Do("GET", "/api/mcp/servers/"+id+"/metrics", "").Want(http.StatusOK)).Running
}

// Call calls a tool over REST.
func (u *User) Call(tool, arguments string) Reply {
	return u.Do("POST", "/api/tools/"+tool+"/call", `{"arguments":`+arguments+`}`)
}

// Text calls a tool over REST and returns the text of its result.
func (u *User) Text(tool, arguments string) string {
	u.gateway.t.Helper()
	return Data[struct{ Content []struct{ Text string } }](u.Call(tool, arguments).Want(http.StatusOK)).Content[0].Text
}
