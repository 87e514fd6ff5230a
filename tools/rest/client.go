package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	maxRetries = 2
	// longestRetryAfter is the most that a call waits out. Beyond it the caller gets the reply and decides.
	longestRetryAfter = 10 * time.Second
	firstRetryPause   = 200 * time.Millisecond
)

// client sends requests to one API. It is safe for concurrent use.
type client struct {
	base        *url.URL
	http        *egress.Client
	credentials credentials
	// tokens is nil unless the API takes OAuth.
	tokens   *tokens
	redactor *strings.Replacer
}

// setting matches the names of values that travel with credentials and are plainly none. They turn up in
// ordinary data, as the date in Notion-Version does, so replies keep them.
const setting = `(?:[\w-]*(?:version|format|language|locale|region|timezone|currency)|accept|content-type|user-agent)`

var (
	settingHeader  = regexp.MustCompile(`(?i)^` + setting + `$`)
	settingInQuery = regexp.MustCompile(`(?i)([?&])` + setting + `=[^&]*`)
)

func authOf(access store.Access) (config api.AuthConfig) {
	_ = json.Unmarshal(access.Auth, &config, wire.Lenient) // It is absent, or was encoded from this type.
	return config
}

func newClient(policy *egress.Policy, access store.Access) (*client, error) {
	base, err := egress.ParseURL(access.Base.URL)
	if err != nil {
		return nil, tools.Invalid("baseUrl", err.Error())
	}
	c, config := &client{base: base}, authOf(access)
	if c.credentials, err = newCredentials(api.AuthType(access.AuthType), config); err != nil {
		return nil, err
	}
	if access.AuthType == string(api.AuthTypeOAUTH2CLIENTCREDENTIALS) {
		c.tokens = newTokens(policy, config, egress.TrustOf(access.OperatorTokenURL))
	}
	// What is in the base URL's own query goes with every request, and is taken for a credential.
	for name := range base.Query() {
		c.credentials.slots = append(c.credentials.slots, operation.Slot{In: api.ParameterLocationQuery, Name: name})
	}
	base.RawQuery = strings.Trim(base.RawQuery+"&"+c.credentials.query, "&")
	c.http = policy.Client(base, egress.TrustOf(access.Base.Operator))

	var m secret.Masker
	m.URL(settingInQuery.ReplaceAllString(access.Base.URL, "$1"))
	maps.DeleteFunc(config.CustomHeaders, func(name, _ string) bool { return settingHeader.MatchString(name) })
	maskAuth(&m, config)
	m.Hide(c.credentials.header.Get("Authorization"))
	c.redactor = m.Redactor()
	return c, nil
}

// exchange is a request that was sent and what came back, if anything did.
type exchange struct {
	sent    *http.Request
	request *operation.Request
	// token is the access token that was sent, if one was.
	token    string
	response *http.Response
	body     *wire.Buffer
}

var userAgent = []string{"toolyard"}

// build adds the server and, on the API's own origin alone, the credentials.
func (c *client) build(ctx context.Context, endpoint *api.Endpoint, x *exchange) (err error) {
	server, r := c.base, x.request
	if endpoint.ServerURL != "" {
		if server, err = c.base.Parse(endpoint.ServerURL); err != nil {
			return err
		}
	}
	target := url.URL{Scheme: server.Scheme, Host: server.Host, RawPath: strings.TrimSuffix(server.EscapedPath(), "/") + r.Path}
	if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
		return err
	}
	header, query, cookies := maps.Clone(r.Header), r.Query, r.Cookies
	if header["User-Agent"] == nil {
		header["User-Agent"] = userAgent
	}
	if egress.SameOrigin(server, c.base) {
		maps.Copy(header, c.credentials.header)
		if target.User = c.base.User; c.base.RawQuery != "" {
			query = append(slices.Clip(query), c.base.RawQuery)
		}
		if cookies = slices.Concat(cookies, header["Cookie"]); c.credentials.cookie != "" {
			cookies = append(cookies, c.credentials.cookie)
		}
		if c.tokens != nil {
			if x.token, err = c.tokens.get(ctx); err != nil {
				return err
			}
			header.Set("Authorization", "Bearer "+x.token)
		}
	}
	if target.RawQuery = strings.Join(query, "&"); len(cookies) > 0 {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
	request := http.Request{Method: r.Method, URL: &target, Header: header}
	if len(r.Body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.Body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(r.Body)), int64(len(r.Body))
	}
	if !mayRepeat(endpoint) {
		egress.SendOnce(&request)
	}
	x.sent = request.WithContext(ctx)
	return nil
}

func mayRepeat(endpoint *api.Endpoint) bool {
	return document.IsSafe(endpoint.Method) && !*endpoint.IsWrite
}

// send makes a request, and again if that is safe and worth it.
func (c *client) send(ctx context.Context, endpoint *api.Endpoint, request *operation.Request) (*exchange, error) {
	x := &exchange{request: request}
	err := c.build(ctx, endpoint, x)
	for attempt := 0; err == nil; attempt++ {
		err = c.roundTrip(x)
		pause, again := retryPause(x.response, err, attempt)
		if err == nil && x.response.StatusCode == http.StatusUnauthorized && x.token != "" {
			c.tokens.forget(x.token)
			again = attempt == 0
		}
		if deadline, _ := ctx.Deadline(); !again || time.Until(deadline) < pause || !mayRepeat(endpoint) {
			break
		}
		select {
		case <-time.After(pause):
			err = c.build(ctx, endpoint, x)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return x, err
}

var errReplyTooLarge = errors.New("its reply is larger than the limit of 32 MiB")

func (c *client) roundTrip(x *exchange) error {
	x.body.Release()
	x.response, x.body = nil, nil
	response, err := c.http.Do(x.sent)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	length := response.ContentLength
	if x.sent.Method == http.MethodHead {
		length = 0
	}
	if x.body, err = wire.ReadAll(response.Body, length, wire.MaxMessage); errors.Is(err, wire.ErrTooLarge) {
		return errReplyTooLarge
	} else if err != nil {
		return fmt.Errorf("its reply broke off: %w", err)
	}
	x.response = response
	return nil
}

// retryPause returns how long to wait before a request is tried again, and whether that is worth it.
func retryPause(response *http.Response, err error, attempt int) (time.Duration, bool) {
	pause := firstRetryPause << attempt
	switch {
	case attempt == maxRetries:
		return 0, false
	case err != nil:
		return pause, !errors.Is(err, errReplyTooLarge) && !errors.Is(err, egress.ErrForbidden) && !errors.Is(err, context.Canceled)
	case !slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode):
		return 0, false
	}
	if asked, ok := egress.RetryAfter(response); ok {
		pause = asked
	} else if response.Header.Get("Retry-After") != "" {
		return 0, false
	}
	return pause, pause <= longestRetryAfter
}

// redact takes the credentials, and the token of an exchange, out of text.
func (c *client) redact(x *exchange, text string) string {
	if x != nil && x.token != "" {
		for _, spelling := range secret.Spellings(x.token) {
			text = strings.ReplaceAll(text, spelling, secret.Redacted)
		}
	}
	return c.redactor.Replace(text)
}
