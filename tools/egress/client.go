package egress

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const maxRedirects = 10

// harmlessHeaders follow a redirect to another origin. Any other header may be a secret.
var harmlessHeaders = []string{"Accept", "Content-Type", "User-Agent", "Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name"}

// Client makes requests on behalf of one entered URL. Its trust holds for that URL's origin alone.
type Client struct {
	policy *Policy
	home   *url.URL
	trust  Trust
}

// Client returns a client for a URL that someone with the given trust entered.
func (p *Policy) Client(home *url.URL, trust Trust) *Client {
	return &Client{policy: p, home: home, trust: trust}
}

// Do sends a request and follows redirects. Its errors leave the URL out, since URLs hold secrets.
//
// An http.Client copies every request's headers in case of a redirect, so it takes over only when it has work to do.
func (c *Client) Do(request *http.Request) (response *http.Response, err error) {
	if request.URL.User == nil {
		if response, err = c.roundTrip(request); err == nil && response.StatusCode/100 != 3 {
			return response, nil
		}
	}
	redirecting := http.Client{Transport: &hops{c, response, err}, CheckRedirect: c.checkRedirect}
	response, err = redirecting.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return response, err
}

func (c *Client) roundTrip(request *http.Request) (*http.Response, error) {
	if SameOrigin(request.URL, c.home) {
		return c.policy.roundTrip(request, c.trust)
	}
	return c.policy.roundTrip(request, Public)
}

// hops is the transport of one request and its redirects. It starts with the first hop's outcome, if that is known.
type hops struct {
	client *Client
	first  *http.Response
	err    error
}

func (h *hops) RoundTrip(request *http.Request) (*http.Response, error) {
	first := h.first
	if h.first = nil; first != nil || h.err != nil {
		return first, h.err
	}
	return h.client.roundTrip(request)
}

// checkRedirect follows a redirect unless that would change the method: the caller then gets the redirect itself.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if next.Method != via[0].Method {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	foreign := func(hop *http.Request) bool { return !SameOrigin(hop.URL, via[0].URL) }
	if !foreign(next) && !slices.ContainsFunc(via, foreign) {
		return nil
	}
	for name := range next.Header {
		if !slices.Contains(harmlessHeaders, name) {
			delete(next.Header, name)
		}
	}
	// Servers often copy the query into a redirect, and the entered URL's may hold a key.
	entered := strings.Split(c.home.RawQuery, "&")
	kept := slices.DeleteFunc(strings.Split(next.URL.RawQuery, "&"), func(pair string) bool { return slices.Contains(entered, pair) })
	next.URL.RawQuery = strings.Join(kept, "&")
	return nil
}

// TrustOf returns the trust of a URL that an operator, or someone else, entered.
func TrustOf(operator bool) Trust {
	if operator {
		return Operator
	}
	return Public
}

// ownHeaders are set by the gateway or by HTTP itself.
var ownHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Mcp-Session-Id"}

// HeaderProblem says why a header that a user entered cannot be sent, or is empty if it can.
func HeaderProblem(name, value string) string {
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return "is not a header name"
	case slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)):
		return "is set by the gateway"
	case !httpguts.ValidHeaderFieldValue(value):
		return "holds a line break or another control character"
	}
	return ""
}

// Origin returns a URL's scheme, host and port, in the form that browsers send.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && a.Host == b.Host || Origin(a) == Origin(b)
}

// ParseURL accepts an absolute http or https URL. Its errors do not repeat the text.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("must be an http or https URL")
	}
	return u, nil
}

// SendOnce keeps net/http from sending a request again when a reused connection dies after the first try. It
// does that to one with an idempotency key in canonical case, or with a safe method and a body that it can rewind.
func SendOnce(request *http.Request) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values := request.Header[name]; values != nil {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	if slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}, request.Method) {
		if request.GetBody = nil; request.Body == nil {
			request.Body = io.NopCloser(strings.NewReader(""))
		}
	}
}

// IsLoopback reports whether a host name can only mean this machine.
func IsLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback() || strings.EqualFold(name, "localhost")
}

// RetryAfter returns the pause that a response asks for, if its header can be read.
func RetryAfter(response *http.Response) (time.Duration, bool) {
	asked := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	} else if at, err := http.ParseTime(asked); err == nil {
		return time.Until(at), true
	}
	return 0, false
}
