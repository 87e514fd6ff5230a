package egress

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxRedirects = 10

// harmlessHeaders follow a redirect to another origin. Any other header may be a secret.
var harmlessHeaders = []string{"Accept", "Content-Type", "User-Agent", "Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name"}

// Client makes requests on behalf of one entered URL. Its trust holds for that URL's origin alone.
type Client struct {
	policy *Policy
	home   *url.URL
	trust  Trust
	http   http.Client
}

// Client returns a client for a URL that someone with the given trust entered.
func (p *Policy) Client(home *url.URL, trust Trust) *Client {
	c := &Client{policy: p, home: home, trust: trust}
	c.http = http.Client{Transport: (*judgedTransport)(c), CheckRedirect: checkRedirect}
	return c
}

// Do sends a request and follows redirects. Its errors leave the URL out, since URLs hold secrets.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return response, err
}

type judgedTransport Client

func (t *judgedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if SameOrigin(request.URL, t.home) {
		return t.policy.roundTrip(request, t.trust)
	}
	return t.policy.roundTrip(request, Public)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	if next.Method != via[0].Method {
		return fmt.Errorf("a redirect to %s would turn the %s into a GET; use that URL instead", Origin(next.URL)+next.URL.Path, via[0].Method)
	}
	next.Header.Del("Referer")
	foreign := func(hop *http.Request) bool { return !SameOrigin(hop.URL, via[0].URL) }
	if foreign(next) || slices.ContainsFunc(via, foreign) {
		for name := range next.Header {
			if !slices.Contains(harmlessHeaders, name) {
				delete(next.Header, name)
			}
		}
	}
	return nil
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
