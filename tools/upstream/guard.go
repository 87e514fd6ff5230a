package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
)

// guard implements transport.Guard for one lane, with the tokens of that lane's user alone.
type guard struct {
	server *Server
	record *store.Server
	need   personal.Need
	user   string
}

func (g *guard) signIn() *store.SignIn {
	if g.user == "" || g.need.SignInURL == "" {
		return nil
	}
	return g.need.SignIn(g.server.registry.vault.Of(g.need, g.user))
}

// Token implements transport.Guard.
func (g *guard) Token(ctx context.Context) (string, error) {
	signIn := g.signIn()
	if signIn != nil && !signIn.RenewAt.IsZero() && time.Now().After(signIn.RenewAt) {
		// The old token may still work. If it does not, Refused tries again and reports the failure.
		if err := g.renew(ctx, signIn.AccessToken); err != nil && ctx.Err() != nil {
			return "", err
		}
		signIn = g.signIn()
	}
	if signIn == nil {
		return "", nil
	}
	return signIn.AccessToken, nil
}

// renew replaces an access token, unless that has been done. One renewal runs at a time for each user, and to
// its end even if its caller leaves, since the old refresh token may not work twice.
func (g *guard) renew(ctx context.Context, stale string) error {
	registry, done := g.server.registry, make(chan error, 1)
	registry.running.Go(func() {
		_, err, _ := g.server.renewals.Do(g.user, func() (any, error) {
			ctx := context.WithoutCancel(ctx)
			unlock, err := registry.catalog.Replicas.Lock(ctx, "renewal "+g.record.ID+" "+g.user)
			if err != nil {
				return nil, err
			}
			defer unlock()
			if err := registry.vault.Refresh(ctx, g.record.ID, g.user); err != nil {
				return nil, err
			}
			current := g.signIn()
			if current == nil || current.AccessToken != stale {
				return nil, nil
			}
			client, _ := registry.authorityClient(g.record.Location)
			renewed, err := signin.Renew(ctx, client, *current)
			if err != nil {
				return nil, fmt.Errorf("the access token cannot be renewed: %w", err)
			}
			return nil, registry.vault.Change(ctx, g.need, g.user, func(c *store.Connection) bool {
				same := c.Credentials.SignIn == current
				c.Credentials.SignIn = renewed
				return same
			})
		})
		done <- err
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Refused implements transport.Guard.
func (g *guard) Refused(ctx context.Context, token string, refusal *transport.StatusError, first bool) (again bool, cause error) {
	challenge, wantsScopes := signin.ParseChallenge(refusal.Challenges)
	switch unauthorized := refusal.Status == http.StatusUnauthorized; {
	case unauthorized && len(g.need.Secrets) > 0:
		g.server.registry.vault.NoteVerdict(g.need, g.user, false)
		return false, errNeedsUser
	case hasOwnAuthorization(g.record.Location) || len(g.need.Secrets) > 0 || !unauthorized && !wantsScopes:
		return false, nil
	case token == "":
		return false, g.server.noteChallenge(ctx, g.record, challenge)
	case wantsScopes:
		return false, errors.Join(errNeedsUser, g.server.registry.vault.Change(ctx, g.need, g.user, func(c *store.Connection) bool {
			c.Credentials.Scopes = union(c.Credentials.Scopes, strings.Fields(challenge.Scope))
			return c.Credentials.SignIn != nil
		}))
	case first:
		err := g.renew(ctx, token)
		return err == nil, err
	}
	return false, errNeedsUser
}

// maxScopes bounds what a server can add to a user's record by asking for ever more.
const maxScopes = 200

func union(lists ...[]string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	return all[:min(len(all), maxScopes)]
}

// hasOwnAuthorization reports whether the settings fill the header that a token would go in, or a provider's key
// takes the place of one.
func hasOwnAuthorization(location store.Location) bool {
	for name := range location.Values {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	target, err := url.Parse(location.URL)
	return location.Provider != "" || err == nil && target.User != nil
}

// noteChallenge returns errNeedsUser if a server that refused a request takes OAuth, and remembers that it does.
func (s *Server) noteChallenge(ctx context.Context, opened *store.Server, challenge store.Challenge) error {
	if known := s.record.Load().Location.Challenge; known != nil && (*known == challenge || challenge == store.Challenge{}) {
		return errNeedsUser
	}
	client, target := s.registry.authorityClient(opened.Location)
	if _, err := signin.Discover(ctx, client, target, challenge, opened.Location.Client.Issuer); errors.Is(err, signin.ErrNoOAuth) {
		return nil
	} else if err != nil {
		return err
	}
	err := s.change(ctx, func(record *store.Server) error {
		if record.Location.URL != opened.Location.URL || hasOwnAuthorization(record.Location) || len(record.Location.UserSecrets) > 0 {
			return errStopped
		}
		record.Location.Challenge = &challenge
		return nil
	})
	if err != nil {
		return err
	}
	return errNeedsUser
}

// forgetUnusedChallenge lets a server show anew whether it wants a sign-in, while no one has made one. Its
// refusal may have been a passing fault, or one of a key that has since been corrected.
func (s *Server) forgetUnusedChallenge(ctx context.Context) error {
	return s.change(ctx, func(record *store.Server) error {
		if !slices.ContainsFunc(s.registry.vault.All(record.ID), func(c *store.Connection) bool { return c.Credentials.SignIn != nil }) {
			record.Location.Challenge = nil
		}
		return nil
	})
}

// authorityClient returns a remote server's URL, and the client for what that server says of its
// authorization. Such URLs have the trust of the server's only on its own origin.
func (r *Registry) authorityClient(location store.Location) (*http.Client, *url.URL) {
	target, _ := egress.ParseURL(location.URL) // It was checked when it was stored.
	return r.egress.Client(target, egress.TrustOf(location.OperatorURL)).Standard(signin.Patience), target
}
