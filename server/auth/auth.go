// Package auth says who is calling, and keeps the accounts and organizations that decide it.
//
// A key, an access token or a session is read from the database once and then cached. Whoever removes one
// from the database tells the Authenticator next, so a revocation holds from the following request on.
package auth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// ScopeHosts in a grant lets its tokens reach the user's hosts.
const ScopeHosts = "hosts"

// Credential is a valid key, access token, session or host's credential. It does not change once it is cached.
type Credential struct {
	// Caller.CredentialID is the id of the key, the grant or the session.
	Caller tools.Caller
	Hash   store.Hash
	// Grant is set for an access token, and Session for a browser.
	Grant   *store.Grant
	Session *store.Session

	// expires is zero for a key.
	expires time.Time
	// window is shared by the tokens of one grant.
	window  *window
	revoked chan struct{}
}

// Authenticator checks credentials. It is safe for concurrent use.
type Authenticator struct {
	store *store.Store
	// known maps a store.Hash to its *Credential, and windows a credential's id to its *window.
	known, windows sync.Map
	// loading keeps a revocation from slipping between reading a credential and caching it.
	loading sync.RWMutex
}

// New returns an Authenticator with an empty cache.
func New(db *store.Store) *Authenticator { return &Authenticator{store: db} }

var (
	// ErrMissing is the error for a request that has no credential.
	ErrMissing = tools.Errorf(tools.CodeUnauthorized, "this request has no API key or access token").
			WithHint("Sign in as /auth.md describes, or send a key from toolyard key create as Authorization: Bearer or in x-api-key.")
	errBadKey     = tools.Errorf(tools.CodeUnauthorized, "the API key is unknown or revoked").WithHint("To get a new one, run: toolyard key create")
	errBadToken   = tools.Errorf(tools.CodeUnauthorized, "the access token is unknown, expired or revoked").WithHint("Refresh it, or sign in again.")
	errBadSession = tools.Errorf(tools.CodeUnauthorized, "the session has ended").WithHint("Sign in again.")
)

// Authenticate returns the key or the access token that a request carries.
func (a *Authenticator) Authenticate(ctx context.Context, header http.Header) (*Credential, error) {
	switch value := presented(header); {
	case value == "":
		return nil, ErrMissing
	case strings.HasPrefix(value, store.KeyPrefix):
		return a.find(ctx, value, (*Authenticator).readKey, errBadKey)
	case strings.HasPrefix(value, store.AccessTokenPrefix):
		return a.find(ctx, value, (*Authenticator).readToken, errBadToken)
	case strings.HasPrefix(value, store.HostPrefix):
		return a.find(ctx, value, (*Authenticator).readHost, errBadKey)
	}
	return nil, errBadKey
}

// Session returns the session with a cookie's value.
func (a *Authenticator) Session(ctx context.Context, value string) (*Credential, error) {
	if !strings.HasPrefix(value, store.SessionPrefix) {
		return nil, errBadSession
	}
	return a.find(ctx, value, (*Authenticator).readSession, errBadSession)
}

func presented(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header.Get("X-Api-Key")
}

// reader fills in what the database says of one kind of credential, given its hash.
type reader func(*Authenticator, context.Context, *Credential) error

func (a *Authenticator) find(ctx context.Context, value string, read reader, refusal error) (*Credential, error) {
	hash := store.HashOf(value)
	if known, ok := a.known.Load(hash); ok {
		if credential := known.(*Credential); credential.expires.IsZero() || !a.store.Expired(credential.expires) {
			return credential, nil
		}
		return nil, refusal
	}
	a.loading.RLock()
	defer a.loading.RUnlock()
	credential := &Credential{Hash: hash, revoked: make(chan struct{})}
	credential.Caller.Revoked = credential.revoked
	err := read(a, ctx, credential)
	if err == nil && credential.Caller.Roles == nil {
		// A browser's user may belong nowhere.
		if err = credential.Caller.ReadRights(ctx, a.store); credential.Session != nil && credential.Caller.Roles != nil {
			err = nil
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal
	} else if err != nil {
		return nil, err
	}
	shared, _ := a.windows.LoadOrStore(credential.Caller.CredentialID, new(window))
	credential.window = shared.(*window)
	known, _ := a.known.LoadOrStore(hash, credential)
	return known.(*Credential), nil
}

func (a *Authenticator) readKey(ctx context.Context, c *Credential) error {
	key, err := a.store.Key(ctx, c.Hash)
	c.Caller.UserID, c.Caller.OrganizationID, c.Caller.CredentialID, c.Caller.Scopes = key.UserID, key.OrganizationID, key.ID, key.Scopes
	c.Caller.ToolsetID = optional.Value(key.ToolsetID)
	return err
}

func (a *Authenticator) readToken(ctx context.Context, c *Credential) error {
	token, grant, err := a.store.Token(ctx, c.Hash)
	c.Grant, c.expires = &grant, token.ExpiresAt
	c.Caller.OrganizationID, c.Caller.CredentialID, c.Caller.Scopes = grant.OrganizationID, grant.ID, []string{tools.ScopeMCP}
	if c.Caller.NoHosts = !slices.Contains(grant.Scopes, ScopeHosts); grant.UserID != nil {
		c.Caller.UserID = *grant.UserID
	} else {
		// The client stands in for a user, so it has no one's personal sources or secrets.
		c.Caller.UserID, c.Caller.IsProgram, c.Caller.Roles = grant.ClientID, true, map[string]store.Role{grant.OrganizationID: store.RoleMember}
	}
	return err
}

func (a *Authenticator) readSession(ctx context.Context, c *Credential) error {
	session, err := a.store.Session(ctx, c.Hash)
	c.Session, c.expires, c.Caller.InBrowser = &session, session.ExpiresAt, true
	c.Caller.UserID, c.Caller.CredentialID, c.Caller.Scopes = session.UserID, session.ID, []string{tools.ScopeManage}
	return err
}

func (a *Authenticator) readHost(ctx context.Context, c *Credential) error {
	host, err := a.store.HostByHash(ctx, c.Hash)
	c.Caller.UserID, c.Caller.OrganizationID, c.Caller.CredentialID, c.Caller.Scopes = host.UserID, host.OrganizationID, host.ID, []string{tools.ScopeLink}
	return err
}
