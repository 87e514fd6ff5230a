package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
)

const (
	signInPatience = 30 * time.Minute
	// registrationLife is how long a registration is offered to further users.
	registrationLife = 365 * 24 * time.Hour

	// attempts are named by user and state, so an answer is of no use in another user's browser.
	attempts store.Tickets[signInAttempt] = "sign-in"
	// registrations are named by issuer and callback. A sign-in takes one out and puts it back when it
	// succeeds: an authority that has forgotten a client never sends the user back to say so.
	registrations store.Tickets[registration] = "registration"
)

type registration struct {
	Client store.UpstreamClient
	Scopes []string
	Expiry time.Time
}

type signInAttempt struct {
	signin.Attempt
	ServerID string
	// Registration is nil for a client that was set by hand.
	Registration *registration
}

// BeginSignIn returns the page of a server's authorization server where the caller signs in.
func (r *Registry) BeginSignIn(ctx context.Context, caller *tools.Caller, id string) (string, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return "", err
	}
	record := s.record.Load()
	location := record.Location
	if location.Challenge == nil {
		return "", tools.Errorf(tools.CodeBadRequest, "%s has not asked for a sign-in", record.Slug)
	}
	web, target := r.authorityClient(location)
	authority, err := signin.Discover(ctx, web, target, *location.Challenge, location.Client.Issuer)
	if err != nil {
		return "", s.signInFailure(err)
	}
	if location.Scope != "" {
		authority.Scopes = strings.Fields(location.Scope)
	} else if len(authority.Scopes) > 0 && slices.Contains(authority.ScopesSupported, "offline_access") {
		authority.Scopes = append(authority.Scopes, "offline_access")
	}
	authority.Scopes = union(authority.Scopes, r.vault.Of(needOf(record), caller.UserID).Credentials.Scopes)

	attempt := signInAttempt{ServerID: id}
	var client store.UpstreamClient
	if location.Client.ID != "" {
		client, err = s.presetClient(ctx, location, authority)
	} else if attempt.Registration, err = s.registration(ctx, location, authority); err == nil {
		client = attempt.Registration.Client
	}
	if err != nil {
		return "", err
	}
	var page string
	state := rand.Text()
	page, attempt.Attempt = authority.Begin(client, r.origin, state)
	attempt.SignIn.ID, attempt.SignIn.URL = rand.Text(), location.URL
	return page, attempts.Put(ctx, r.store, caller.UserID+" "+state, attempt, signInPatience)
}

// presetClient returns the client that was set by hand, which stays with the first issuer that it is used at.
func (s *Server) presetClient(ctx context.Context, location store.Location, authority signin.Authority) (client store.UpstreamClient, err error) {
	err = s.change(ctx, func(record *store.Server) error {
		preset := &record.Location.Client
		if record.Location.URL != location.URL || preset.ID == "" {
			return s.signInFailure(errors.New("the server has just been changed"))
		}
		if preset.Issuer = cmp.Or(preset.Issuer, authority.Issuer); !signin.SameIssuer(preset.Issuer, authority.Issuer) {
			return s.signInFailure(fmt.Errorf("it names the issuer %.200s, and its OAuth client is one of %s", authority.Issuer, preset.Issuer))
		}
		client = *preset
		return nil
	})
	client.Issuer, client.SecretInBody = authority.Issuer, authority.SecretInBody()
	return client, err
}

func (s *Server) registration(ctx context.Context, location store.Location, authority signin.Authority) (*registration, error) {
	r := s.registry
	kept, err := registrations.Take(ctx, r.store, authority.Issuer+" "+r.origin)
	if err == nil && slices.Equal(union(kept.Scopes, authority.Scopes), kept.Scopes) {
		return &kept, nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	web, _ := r.authorityClient(location)
	fresh := &registration{Scopes: authority.Scopes}
	if fresh.Client, fresh.Expiry, err = authority.Register(ctx, web, r.origin); err != nil {
		return nil, s.signInFailure(err).
			WithHint("Create an OAuth client there with the redirect URI %s%s, and give it to toolyard add as --client-id, or set the server's oauth field.", r.origin, signin.CallbackPath)
	}
	return fresh, nil
}

// FinishSignIn takes an authorization server's answer to the caller's own attempt. It returns the server's
// id whenever that is known.
func (r *Registry) FinishSignIn(ctx context.Context, caller *tools.Caller, answer url.Values) (string, error) {
	attempt, err := attempts.Take(ctx, r.store, caller.UserID+" "+answer.Get("state"))
	if errors.Is(err, store.ErrNotFound) {
		return "", tools.Errorf(tools.CodeForbidden, "this sign-in was begun by another account, has been used or has expired").WithHint("Open the link from your client again.")
	} else if err != nil {
		return "", err
	}
	s, err := r.find(caller, attempt.ServerID)
	if err != nil {
		return "", err
	}
	record := s.record.Load()
	need := needOf(record)
	if need.SignInURL != attempt.SignIn.URL {
		return record.ID, s.signInFailure(errors.New("the server has been changed meanwhile"))
	}
	ctx = context.WithoutCancel(ctx)
	web, _ := r.authorityClient(record.Location)
	signIn, err := attempt.Finish(ctx, web, answer)
	if err != nil {
		return record.ID, s.signInFailure(err)
	}
	err = r.vault.Change(ctx, need, caller.UserID, func(c *store.Connection) bool {
		c.Credentials.SignIn, c.Listing = signIn, nil
		return true
	})
	if err == nil && attempt.Registration != nil {
		err = r.keepRegistration(ctx, *attempt.Registration)
	}
	if err != nil {
		return record.ID, err
	}
	return record.ID, s.Reconnect(ctx, caller)
}

func (r *Registry) keepRegistration(ctx context.Context, kept registration) error {
	life := registrationLife
	if kept.Expiry.Unix() > 0 {
		life = min(life, time.Until(kept.Expiry)/2) // Its later users must have time to refresh.
	}
	if err := registrations.Put(ctx, r.store, kept.Client.Issuer+" "+r.origin, kept, life); !errors.Is(err, store.ErrTicketExists) {
		return err
	}
	return nil
}

func (s *Server) signInFailure(err error) *tools.Error {
	record := s.record.Load()
	return tools.Errorf(tools.CodeUpstream, "signing in to %s failed: %s", record.Slug, s.redactor(record).Replace(err.Error()))
}
