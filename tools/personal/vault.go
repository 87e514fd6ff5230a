// Package personal keeps what each user gives a source for themselves: named secrets and OAuth tokens.
//
// A source declares a secret by writing {{user.NAME}} in a credential. Everything here is looked up by the
// caller's own id, so nothing can fall back to someone else's. Secrets also remember the destination that
// their user agreed to, and count as missing once the source points elsewhere.
package personal

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// PagePath is where users sign in and set their secrets. A source's id follows it.
const PagePath = "/connect/"

// Need is what a source asks of each user.
type Need struct {
	SourceID, Slug, Name string
	// Destination names the origins or the program that the secrets go to.
	Destination string
	Secrets     []string
	// Multiline is set if a secret may hold line breaks.
	Multiline bool
	// SignInURL is the URL of a server that takes OAuth, or empty.
	SignInURL string
}

// IsPersonal reports whether anything is asked.
func (n Need) IsPersonal() bool { return len(n.Secrets) > 0 || n.SignInURL != "" }

// Source is a tools.Source that may ask something of each user.
type Source interface {
	Need() Need
	// Reconnect drops what it holds of a user's old credentials, and tries the new ones if they are complete.
	Reconnect(ctx context.Context, caller *tools.Caller) error
}

// Vault holds every connection in memory, so that a call reads no database. It is safe for concurrent use.
type Vault struct {
	store   *store.Store
	catalog *tools.Catalog
	origin  string
	// connections maps a key to a *store.Connection, which is replaced whole by whoever holds changing.
	connections sync.Map
	changing    sync.Mutex
	// refused maps a key to the *store.Connection that its source last turned down.
	refused sync.Map
	// unheeded maps the key of a connection that another replica has changed to whether its credentials are others.
	unheeded sync.Map
}

type key struct{ sourceID, userID string }

// Open loads the stored connections. Origin starts the links that it gives out.
func Open(ctx context.Context, db *store.Store, catalog *tools.Catalog, origin string) (*Vault, error) {
	v := &Vault{store: db, catalog: catalog, origin: origin}
	connections, err := db.Connections(ctx)
	for _, connection := range connections {
		v.connections.Store(key{connection.SourceID, connection.UserID}, &connection)
	}
	return v, err
}

var nothing = new(store.Connection)

// Of returns what a user has given, which may be nothing. The same pointer comes back until it changes.
func (v *Vault) Of(need Need, userID string) *store.Connection {
	if found, ok := v.connections.Load(key{need.SourceID, userID}); ok && found.(*store.Connection).Credentials.Destination == need.Destination {
		return found.(*store.Connection)
	}
	return nothing
}

// All returns every user's connection to a source.
func (v *Vault) All(sourceID string) (all []*store.Connection) {
	for held, connection := range v.connections.Range {
		if held.(key).sourceID == sourceID {
			all = append(all, connection.(*store.Connection))
		}
	}
	return all
}

// Missing returns the names of the secrets that a connection lacks.
func (n Need) Missing(connection *store.Connection) (names []string) {
	for _, name := range n.Secrets {
		if connection.Credentials.Secrets[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// SignIn returns a connection's tokens if they are for this server, or nil.
func (n Need) SignIn(connection *store.Connection) *store.SignIn {
	if signIn := connection.Credentials.SignIn; signIn != nil && signIn.URL == n.SignInURL {
		return signIn
	}
	return nil
}

// IsMet reports whether a connection has all that is asked.
func (n Need) IsMet(connection *store.Connection) bool {
	return n.Missing(connection) == nil && (n.SignInURL == "" || n.SignIn(connection) != nil)
}

// Change edits a user's connection and stores it. Edit must replace a map or a pointer that it changes, and
// reports whether it changed anything. A connection with nothing in it is removed.
func (v *Vault) Change(ctx context.Context, need Need, userID string, edit func(*store.Connection) bool) error {
	ctx = context.WithoutCancel(ctx)
	unlock, err := v.lock(ctx, key{need.SourceID, userID})
	if err != nil {
		return err
	}
	defer unlock()
	next := *v.Of(need, userID)
	if !edit(&next) {
		return nil
	}
	next.SourceID, next.UserID, next.Credentials.Destination = need.SourceID, userID, need.Destination
	if given := next.Credentials; len(given.Secrets) == 0 && given.SignIn == nil && given.Scopes == nil {
		v.connections.Delete(key{need.SourceID, userID})
		return v.store.DeleteConnection(ctx, need.SourceID, userID)
	}
	err = v.store.SaveConnection(ctx, next)
	if err == nil {
		v.connections.Store(key{need.SourceID, userID}, &next)
	}
	return err
}

// Conform drops what a source that has changed no longer asks for, or may no longer have. For one that has
// been removed, the need has only its id.
func (v *Vault) Conform(ctx context.Context, need Need) (err error) {
	for _, held := range v.All(need.SourceID) {
		err = errors.Join(err, v.Change(ctx, need, held.UserID, func(c *store.Connection) bool {
			given := &c.Credentials
			given.Secrets = maps.Clone(given.Secrets)
			maps.DeleteFunc(given.Secrets, func(name, _ string) bool { return !slices.Contains(need.Secrets, name) })
			if given.SignIn = need.SignIn(c); given.SignIn == nil {
				given.Scopes = nil
			}
			return true
		}))
	}
	return err
}

// PageURL returns the link to a source's page, which opens only for that user.
func (v *Vault) PageURL(sourceID, userID string) string {
	return v.origin + PagePath + sourceID + "?user=" + url.QueryEscape(userID)
}

// NoteVerdict remembers whether a source accepts a user's present secrets.
func (v *Vault) NoteVerdict(need Need, userID string, accepted bool) {
	if accepted {
		v.refused.Delete(key{need.SourceID, userID})
	} else {
		v.refused.Store(key{need.SourceID, userID}, v.Of(need, userID))
	}
}

func (v *Vault) isReady(need Need, userID string) bool {
	connection := v.Of(need, userID)
	refused, _ := v.refused.Load(key{need.SourceID, userID})
	return need.IsMet(connection) && refused != connection
}

// SetupURL returns the link to a source's page if the user has something to give or to correct, and is empty otherwise.
func (v *Vault) SetupURL(need Need, userID string) string {
	if v.isReady(need, userID) {
		return ""
	}
	return v.PageURL(need.SourceID, userID)
}

// SetupError tells a caller what a source lacks of theirs, or has turned down, and where to give it.
func (v *Vault) SetupError(need Need, caller *tools.Caller) *tools.Error {
	var lack string
	switch connection := v.Of(need, caller.UserID); {
	case caller.IsProgram:
		return tools.Errorf(tools.CodeNeedsSetup, "%s needs a person's own credentials, and this client acts as no person", need.Slug)
	case need.Missing(connection) != nil:
		lack = "needs your own " + strings.Join(need.Missing(connection), " and ")
	case len(need.Secrets) > 0:
		lack = "did not accept your " + strings.Join(need.Secrets, " or ")
	case need.SignIn(connection) != nil:
		lack = "needs you to sign in again"
	default:
		lack = "needs you to sign in"
	}
	return tools.Errorf(tools.CodeNeedsSetup, "%s %s", need.Slug, lack).
		WithHint("Open %s in a browser, then try again.", v.PageURL(need.SourceID, caller.UserID))
}
