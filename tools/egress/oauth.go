package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

// maxDocument bounds the replies of authorization servers, some of whose readers have no limit of their own.
const maxDocument = 1 << 20

// Standard returns the client in the form that OAuth libraries take. It follows a redirect only for a GET,
// since the body of a POST holds secrets. A limit of zero leaves the time to the request's context.
func (c *Client) Standard(limit time.Duration) *http.Client {
	return &http.Client{Transport: (*boundedTransport)(c), Timeout: limit, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet && !SameOrigin(next.URL, via[0].URL) {
			return http.ErrUseLastResponse
		}
		return c.checkRedirect(next, via)
	}}
}

type boundedTransport Client

func (t *boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := (*Client)(t).roundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDocument)
	}
	return response, err
}

// StatusError is the status of a document that could not be had.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(e), http.StatusText(int(e)))
}

// GetJSON returns the body and header of a reply with the status 200. Any other gives a StatusError.
func GetJSON(ctx context.Context, client *http.Client, address string) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"toolyard"}}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, OAuthFailure(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, StatusError(response.StatusCode)
	}
	body, err := io.ReadAll(response.Body)
	return body, response.Header, err
}

// OAuthFailure returns an OAuth library's error without the URL or the body, which may hold secrets.
func OAuthFailure(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("its token endpoint answered %s %.100s %.300s", refusal.Response.Status, refusal.ErrorCode, refusal.ErrorDescription)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
