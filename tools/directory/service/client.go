// Package service talks to the outside services that an operator configured, and keeps what they said.
//
// Nothing is sent until someone asks. A service's key goes to its own origin alone, and stands in no error.
package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	maxReply    = 32 << 20
	maxInFlight = 4
	// A service that limits us and names no time is left alone for defaultPause. None is for more than longestPause.
	defaultPause = time.Minute
	longestPause = 24 * time.Hour
)

// Config says where a service is. With no URL it is never contacted.
type Config struct {
	URL *url.URL
	Key string
}

// Kind is what is fixed about a service.
type Kind struct {
	Name string
	// KeyVariable is where an operator puts the key, which is sent as "KeyHeader: KeyPrefix+key".
	KeyVariable, KeyHeader, KeyPrefix string
	NeedsKey                          bool
	// Header goes with every request.
	Header http.Header
}

// Client makes one service's requests. It is safe for concurrent use.
type Client struct {
	Kind
	hub      *Hub
	config   Config
	http     *egress.Client
	redactor *strings.Replacer
	slots    chan struct{}

	mu          sync.Mutex
	pausedUntil time.Time
}

// Client returns a client for a service.
func (h *Hub) Client(kind Kind, config Config) *Client {
	var masker secret.Masker
	masker.Hide(config.Key)
	return &Client{
		Kind: kind, hub: h, config: config, http: h.config.Egress.Client(config.URL, egress.Operator),
		redactor: masker.Redactor(), slots: make(chan struct{}, maxInFlight),
	}
}

// Hub returns the hub that made the client.
func (c *Client) Hub() *Hub { return c.hub }

// Config returns where the service is.
func (c *Client) Config() Config { return c.config }

// Usable returns why no request would be sent now, or nil.
func (c *Client) Usable() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.hub.config.Offline || c.config.URL == nil:
		return c.fail(Offline, tools.CodeUnavailable, "is not asked, because the gateway runs with --offline")
	case c.NeedsKey && c.config.Key == "":
		return c.refusedKey()
	case c.hub.Now().Before(c.pausedUntil):
		return c.limited(c.pausedUntil)
	}
	return nil
}

// Get decodes the JSON at a path below the service's URL. The path is already escaped.
func (c *Client) Get(ctx context.Context, path string, query url.Values, reply any) error {
	return c.do(ctx, http.MethodGet, path, query, nil, reply)
}

// Post sends JSON and decodes the reply.
func (c *Client) Post(ctx context.Context, path string, body, reply any) error {
	encoded, err := json.Marshal(body, json.Deterministic(true))
	if err != nil {
		return err
	}
	return c.do(ctx, http.MethodPost, path, nil, encoded, reply)
}

func (c *Client) do(ctx context.Context, method, path string, query url.Values, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, c.hub.config.RequestLimit)
	defer cancel()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return c.unreachable(ctx.Err())
	}
	if err := c.Usable(); err != nil {
		return err
	}
	target := strings.TrimSuffix(strings.TrimSuffix(c.config.URL.String(), "/")+path+"?"+query.Encode(), "?")
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"toolyard"}}
	maps.Copy(request.Header, c.Header)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.config.Key != "" && c.KeyHeader != "" {
		request.Header.Set(c.KeyHeader, c.KeyPrefix+c.config.Key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(err)
	}
	defer response.Body.Close()
	if until, limited := c.notePause(response); response.StatusCode/100 != 2 {
		if limited {
			return c.limited(until)
		}
		return c.refusal(response)
	}
	return c.decode(response, reply)
}

func (c *Client) decode(response *http.Response, reply any) error {
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return c.unreachable(err)
	case len(text) > maxReply:
		return c.Malformed("a reply of more than " + strconv.Itoa(maxReply>>20) + " MiB")
	case c.config.Key != "":
		text = []byte(c.redactor.Replace(string(text)))
	}
	if err := json.Unmarshal(text, reply, wire.Lenient); err != nil {
		if _, wrongShape := errors.AsType[*json.SemanticError](err); wrongShape {
			return c.Malformed("JSON of another shape than it documents")
		}
		return c.Malformed("something other than JSON")
	}
	return nil
}

// notePause keeps requests back for as long as a response asks, by Retry-After or by GitHub's own headers.
func (c *Client) notePause(response *http.Response) (until time.Time, limited bool) {
	pause, asked := egress.RetryAfter(response)
	if reset, err := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
		pause, asked = max(pause, time.Until(time.Unix(reset, 0))), true
	}
	if !asked {
		if response.StatusCode != http.StatusTooManyRequests {
			return until, false
		}
		pause = defaultPause
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if until = c.hub.Now().Add(min(pause, longestPause)); until.After(c.pausedUntil) {
		c.pausedUntil = until
	}
	status := response.StatusCode
	return c.pausedUntil, status == http.StatusTooManyRequests || status == http.StatusForbidden || status >= http.StatusInternalServerError
}

// refusal reads the reason from the members in which the services put theirs.
func (c *Client) refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // The status says enough without it.
	body := wire.AsObject(wire.Value(c.redactor.Replace(string(text))))
	reason := Line(cmp.Or(body.Object("error").Text("message"), body.Text("message"), body.Text("error"), body.Text("detail")), 200)
	status := response.StatusCode
	failure := c.fail(Failed, tools.CodeUpstream, strings.TrimSuffix("answered HTTP "+strconv.Itoa(status)+": "+reason, ": "))
	switch {
	case status == http.StatusForbidden && strings.Contains(strings.ToLower(reason), "rate limit"):
		response.StatusCode = http.StatusTooManyRequests // GitHub's secondary limit may say so in words alone.
		until, _ := c.notePause(response)
		return c.limited(until)
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && c.KeyVariable != "":
		failure = c.refusedKey() // Its own words may quote a part of the key.
	}
	failure.Status, failure.Passing = status, status >= http.StatusInternalServerError
	return failure
}
