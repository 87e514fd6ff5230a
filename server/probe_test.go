package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func probe(u *User, url string) Reply {
	return u.Do("POST", "/api/mcp/directory/health", JSON(api.ProbeRequest{EndpointURL: url}))
}

func urlOf(t *testing.T, handler http.Handler) string { return *Remote(t, handler).EndpointURL }

func TestProbeSpeaksEveryEraAndTransport(t *testing.T) {
	t.Parallel()
	g := Start(t)
	for name, define := range upstreams {
		definition, version := define(t), Handshake
		if definition.EndpointURL == nil {
			continue
		} else if name == "http stateless" {
			version = Stateless
		}
		reply := probe(g.User, *definition.EndpointURL).Want(200, `"reachable":true`, `"status":"healthy"`, `"statusCode":200`, `"serverName":"sdk"`, version)
		if got, want := *Data[api.EndpointHealth](reply).ToolCount, len(g.Add(name, definition).CachedTools); got != want {
			t.Errorf("%s: the probe counts %d tools, want %d", name, got, want)
		}
	}
}

func TestProbeLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	g, sdk := Start(t), NewSDKServer("child")
	for _, handler := range []http.Handler{Streamable(sdk, mcp.StreamableHTTPOptions{}), mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return sdk }, nil)} {
		probe(g.User, urlOf(t, handler)).Want(200, "healthy")
		Eventually(t, "the session has ended", func() bool {
			for range sdk.Sessions() {
				return false
			}
			return true
		})
	}
	g.Do("GET", "/api/mcp/servers", "").Want(200, `"data":[]`)
}

func TestProbeSaysWhatItMet(t *testing.T) {
	t.Parallel()
	g := Start(t)
	var pages atomic.Int32
	for name, c := range map[string]struct {
		handler http.Handler
		want    []string
	}{
		"429":  {answering(429, "Later"), []string{`"statusCode":429`, "Later"}},
		"500":  {answering(500, "It broke"), []string{`"statusCode":500`, "It broke"}},
		"404":  {http.NotFoundHandler(), []string{`"statusCode":404`}},
		"HTML": {http.HandlerFunc(htmlPage), []string{`"statusCode":200`, "text/html", "not with an MCP reply"}},
		"list": {Script{Replies: map[string]string{wire.ListTools: `"error":{"code":-32603,"message":"no list"}`}}, []string{"no list", `"serverName":"script"`}},
		"endless": {http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := fmt.Sprintf(`"result":{"nextCursor":"%d","tools":[%s]}`, pages.Load()+1, described("t", strings.Repeat("x", 1<<20)))
			Script{Replies: map[string]string{wire.ListTools: page, fmt.Sprint(wire.ListTools, " ", pages.Add(1)-1): page}}.ServeHTTP(w, r)
		}), []string{"8 MiB"}},
	} {
		t.Log(name)
		probe(g.User, urlOf(t, c.handler)).Want(200, `"reachable":true`, `"status":"degraded"`, `"needsSignIn":false`).Want(200, c.want...)
	}
	probe(g.User, urlOf(t, Script{Replies: map[string]string{wire.Ping: `"error":{"code":-32601,"message":"no ping"}`}})).Want(200, "healthy")
	probe(g.User, urlOf(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))).
		Want(200, `"reachable":false`, `"status":"unreachable"`, `"statusCode":0`)
	probe(g.User, "file:///notes").Want(400, `"endpointUrl"`)

	locked := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/metadata"`)
		answering(401, "refused "+r.URL.RawQuery)(w, r)
	})
	probe(g.User, locked.URL+"/mcp?key=hush-hush").Want(200, `"reachable":true`, `"needsSignIn":true`, `"statusCode":401`).Lacks("hush")
	if seen := Receive(t, locked.Seen); seen.Header.Get("Authorization") != "" || len(locked.Seen) > 0 {
		t.Errorf("the probe sent %+v and %d more requests", seen, len(locked.Seen))
	}
}

func TestProbeGivesUpOnAHang(t *testing.T) {
	t.Parallel()
	g := Start(t, func(c *server.Config) { c.Quality.Probe = 50 * time.Millisecond })
	probe(g.User, urlOf(t, http.HandlerFunc(hanging))).Want(200, `"reachable":false`, "did not answer in time")
}

func TestProbeHasTheCallersTrust(t *testing.T) {
	t.Parallel()
	g, private := Start(t), NewAPI(t, nil)
	admin := g.NewUser(store.RoleAdmin)
	probe(admin, private.URL).Want(200, `"reachable":false`, "--allow-private")
	// An operator's trust does not follow a redirect to another origin.
	probe(g.User, urlOf(t, http.RedirectHandler(private.URL, http.StatusTemporaryRedirect))).Want(200, `"reachable":false`, "not allowed")
	if latency := scoreOne(admin, api.QualitySubject{EndpointURL: private.URL}).Dimensions.Latency; latency.Measured || len(private.Seen) > 0 {
		t.Errorf("%d requests arrived, and the latency is %+v", len(private.Seen), latency)
	}
	probe(Start(t, allowLoopback).NewUser(store.RoleMember), urlOf(t, Script{})).Want(200, "healthy")
}

// holding serves a Script once release is called, and counts the requests that wait for that.
func holding(t *testing.T) (url string, waiting *atomic.Int32, release func()) {
	waiting, released := new(atomic.Int32), make(chan struct{})
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = io.NopCloser(strings.NewReader(string(Must(io.ReadAll(r.Body)))))
		waiting.Add(1)
		select {
		case <-released:
			Script{}.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(running.Close)
	return running.URL, waiting, func() { close(released) }
}

func TestProbesAndBatchesAreBounded(t *testing.T) {
	t.Parallel()
	g := Start(t, func(c *server.Config) { c.Quality.Probe = time.Minute })
	url, waiting, release := holding(t)
	batch := `{"servers":[` + strings.Repeat(`{"id":"x","endpointUrl":"`+url+`"},`, 10) + `{"id":"last"}]}`
	replies := make(chan []Reply, 2)
	go func() { replies <- AtOnce(16, func() Reply { return probe(g.User, url) }) }()
	go func() { replies <- AtOnce(4, func() Reply { return g.Do("POST", qualityPath, batch) }) }()
	const most = 16 + 4*8
	Eventually(t, "all wait", func() bool { return waiting.Load() >= most })
	probe(g.User, url).Want(429, "16 probes")
	g.Do("POST", qualityPath, batch).Want(429, "4 requests for scores")
	if waiting.Load() != most {
		t.Errorf("%d probes run, want %d", waiting.Load(), most)
	}
	release()
	for _, reply := range append(Receive(t, replies), Receive(t, replies)...) {
		reply.Want(200).Lacks("no-answer", "unreachable")
	}
}
