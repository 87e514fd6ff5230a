package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// tokens gets access tokens with the client credentials grant, one request at a time.
type tokens struct {
	config clientcredentials.Config
	client *egress.Client
	// current holds the token, or nil. Whoever takes it out may renew it, and others wait or give up.
	current chan *oauth2.Token
	refused atomic.Value
}

func newTokens(policy *egress.Policy, c api.AuthConfig, trust egress.Trust) *tokens {
	endpoint, _ := egress.ParseURL(c.TokenURL) // It was checked with the rest of the config.
	t := &tokens{
		config: clientcredentials.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: c.TokenURL, Scopes: c.Scopes},
		client: policy.Client(endpoint, trust), current: make(chan *oauth2.Token, 1),
	}
	if t.client.SecretBodies = true; c.Audience != "" {
		t.config.EndpointParams = url.Values{"audience": {c.Audience}}
	}
	t.current <- nil
	return t
}

// RoundTrip lets the oauth2 package go through the address policy.
func (t *tokens) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}

// forget marks a token that the API has turned down.
func (t *tokens) forget(token string) { t.refused.Store(token) }

func (t *tokens) get(ctx context.Context) (string, error) {
	var token *oauth2.Token
	select {
	case token = <-t.current:
		defer func() { t.current <- token }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if token.Valid() && !t.refused.CompareAndSwap(token.AccessToken, "") {
		return token.AccessToken, nil
	}
	client := &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return "", fmt.Errorf("its token endpoint answered %s %.100s %.300s", refusal.Response.Status, refusal.ErrorCode, refusal.ErrorDescription)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return "", fmt.Errorf("no access token: %w", err)
	}
	return token.AccessToken, nil
}
