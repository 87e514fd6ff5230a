package auth

import (
	"context"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Linger is how long streams and calls outlast the token or session that began them.
const Linger = time.Hour

// Forget drops the cached credentials that match, and closes their streams.
func (a *Authenticator) Forget(matches func(*Credential) bool) {
	a.replace(func(c *Credential) *Credential {
		if matches(c) {
			return nil
		}
		return c
	})
}

// ForgetID is Forget for a key, a session or every token of a grant.
func (a *Authenticator) ForgetID(id string) {
	a.Forget(func(c *Credential) bool { return c.Caller.CredentialID == id })
}

// ForgetHash is Forget for one token. Strangers can ask for it, so one that is not cached costs no search.
func (a *Authenticator) ForgetHash(hash store.Hash) {
	a.loading.Lock()
	defer a.loading.Unlock()
	if known, ok := a.known.LoadAndDelete(hash); ok {
		close(known.(*Credential).revoked)
	}
}

// reload gives the credentials of some users their present rights. Those that stay valid keep their streams.
func (a *Authenticator) reload(ctx context.Context, matches func(*Credential) bool) {
	a.replace(func(c *Credential) *Credential {
		if !matches(c) {
			return c
		}
		// One that is dropped and still valid is read at its next use. A stream of the management API may
		// be about any of the user's organizations.
		next := *c
		if next.Caller.ReadRights(context.WithoutCancel(ctx), a.store) != nil || len(next.Caller.Roles) < len(c.Caller.Roles) && c.Caller.HasScope(tools.ScopeManage) {
			return nil
		}
		return &next
	})
}

func (a *Authenticator) reloadUser(ctx context.Context, userID string) {
	a.reload(ctx, func(c *Credential) bool { return c.Caller.UserID == userID })
}

// replace puts what next returns in the place of each cached credential. Nil revokes it.
func (a *Authenticator) replace(next func(*Credential) *Credential) {
	a.loading.Lock()
	defer a.loading.Unlock()
	for hash, known := range a.known.Range {
		if kept := next(known.(*Credential)); kept == nil {
			a.known.Delete(hash)
			close(known.(*Credential).revoked)
		} else if kept != known {
			a.known.Store(hash, kept)
		}
	}
}

// Sweep removes what has expired from the cache and the database.
func (a *Authenticator) Sweep(ctx context.Context) error {
	a.Forget(func(c *Credential) bool { return !c.expires.IsZero() && a.store.Expired(c.expires.Add(Linger)) })
	a.dropUnusedWindows()
	return a.store.PruneExpired(ctx)
}

func (a *Authenticator) dropUnusedWindows() {
	a.loading.Lock()
	defer a.loading.Unlock()
	for id, shared := range a.windows.Range {
		if !shared.(*window).isOpen() {
			a.windows.Delete(id)
		}
	}
	for _, known := range a.known.Range {
		a.windows.Store(known.(*Credential).Caller.CredentialID, known.(*Credential).window)
	}
}
