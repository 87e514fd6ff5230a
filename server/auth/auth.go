// Package auth says who is calling. A credential is read from the database once and then cached, and
// revoking it through this package takes effect at once.
package auth

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Credential is a valid key and what it has used of its rate limit.
type Credential struct {
	Caller  tools.Caller
	window  window
	revoked chan struct{}
}

// Authenticator checks keys. It is safe for concurrent use.
type Authenticator struct {
	store *store.Store
	// known maps a store.KeyHash to its *Credential.
	known sync.Map
	// loading keeps a revocation from slipping between reading a key and caching it.
	loading sync.RWMutex
}

// New returns an Authenticator with an empty cache.
func New(db *store.Store) *Authenticator { return &Authenticator{store: db} }

var (
	errNoKey = tools.Errorf(tools.CodeUnauthorized, "this request has no API key").
			WithHint("Send one as Authorization: Bearer or in x-api-key. To get one, run: toolyard key create")
	// ErrBadKey is the error for a key that was sent and is not valid.
	ErrBadKey = tools.Errorf(tools.CodeUnauthorized, "the API key is unknown or revoked").
			WithHint("To get a new one, run: toolyard key create")
)

// Authenticate returns the credential that a request carries.
func (a *Authenticator) Authenticate(ctx context.Context, header http.Header) (*Credential, error) {
	value := presentedKey(header)
	if value == "" {
		return nil, errNoKey
	}
	hash := store.HashKey(value)
	if known, ok := a.known.Load(hash); ok {
		return known.(*Credential), nil
	}
	if !strings.HasPrefix(value, store.KeyPrefix) {
		return nil, ErrBadKey
	}
	return a.load(ctx, hash)
}

func presentedKey(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header.Get("X-Api-Key")
}

func (a *Authenticator) load(ctx context.Context, hash store.KeyHash) (*Credential, error) {
	a.loading.RLock()
	defer a.loading.RUnlock()
	key, err := a.store.Key(ctx, hash)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrBadKey
	} else if err != nil {
		return nil, err
	}
	user, memberships, err := a.store.User(ctx, key.UserID)
	if err != nil {
		return nil, err
	}
	credential := &Credential{revoked: make(chan struct{})}
	credential.Caller = tools.Caller{
		UserID: user.ID, OrganizationID: key.OrganizationID, CredentialID: key.ID, Operator: user.Operator,
		Scopes: key.Scopes, Roles: map[string]store.Role{}, Revoked: credential.revoked,
	}
	for _, member := range memberships {
		credential.Caller.Roles[member.OrganizationID] = member.Role
	}
	if credential.Caller.Roles[key.OrganizationID] == "" {
		return nil, ErrBadKey
	}
	known, _ := a.known.LoadOrStore(hash, credential)
	return known.(*Credential), nil
}

// Keys returns the caller's keys, oldest first.
func (a *Authenticator) Keys(ctx context.Context, caller *tools.Caller) ([]api.Key, error) {
	stored, err := a.store.Keys(ctx, caller.UserID)
	keys := make([]api.Key, len(stored))
	for i, key := range stored {
		keys[i] = api.Key{ID: key.ID, Name: key.Name, Prefix: key.Prefix, Scopes: key.Scopes, CreatedAt: key.CreatedAt}
	}
	return keys, err
}

// Revoke deletes one of the caller's keys and closes its streams.
func (a *Authenticator) Revoke(ctx context.Context, caller *tools.Caller, id string) error {
	a.loading.Lock()
	defer a.loading.Unlock()
	if err := a.store.DeleteKey(context.WithoutCancel(ctx), caller.UserID, id); errors.Is(err, store.ErrNotFound) {
		return tools.Errorf(tools.CodeNotFound, "there is no key with the id %.100q", id).WithHint("Run: toolyard key list")
	} else if err != nil {
		return err
	}
	for hash, known := range a.known.Range {
		if credential := known.(*Credential); credential.Caller.CredentialID == id {
			a.known.Delete(hash)
			close(credential.revoked)
		}
	}
	return nil
}
