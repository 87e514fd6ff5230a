package console

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// noteLife is how long a browser keeps a note for when it comes back.
const noteLife = time.Hour

// cookieName keeps apart gateways on one host, since cookies do not know ports. Over https, the prefix keeps
// neighbouring domains from setting ours.
func (c *Console) cookieName(suffix string) string {
	name := "toolyard"
	if c.URL.Scheme == "https" {
		name = "__Host-" + name
	}
	if port := c.URL.Port(); port != "" {
		name += "-" + port
	}
	return name + suffix
}

// setCookie sets a cookie, or with a negative life removes it.
func (v *visit) setCookie(suffix, value string, life time.Duration) {
	v.SetCookie(&http.Cookie{
		Name: v.console.cookieName(suffix), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.console.URL.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

// leaveNote has the browser keep a value that it can neither read nor change.
func leaveNote[Note any](v *visit, name string, note Note) error {
	plain, err := json.Marshal(note, wire.Lenient)
	v.setCookie("-"+name, v.console.Sealer.Seal(plain, "cookie "+name), noteLife)
	return err
}

// takeNote returns such a value and removes it.
func takeNote[Note any](v *visit, name string) (note Note, found bool) {
	cookie, err := v.Cookie(v.console.cookieName("-" + name))
	if err != nil {
		return note, false
	}
	v.setCookie("-"+name, "", -time.Second)
	plain, err := v.console.Sealer.Open(cookie.Value, "cookie "+name)
	found = err == nil && json.Unmarshal(plain, &note) == nil
	return note, found
}

// secretKind says which page is to show a new secret.
type secretKind string

const (
	keySecret        secretKind = "key"
	clientSecret     secretKind = "client"
	invitationSecret secretKind = "invitation"
	linkSecret       secretKind = "link"
	hostSecret       secretKind = "host"
)

// newSecret is shown once. The browser carries it through the redirect, sealed, so reloading makes no second one.
type newSecret struct{ UserID, For, Value string }

func (v *visit) leaveSecret(kind secretKind, about, value string) error {
	return leaveNote(v, "new-"+string(kind), newSecret{v.caller().UserID, about, value})
}

func (v *visit) takeSecret(kind secretKind) newSecret {
	if !v.isRefresh() {
		if made, _ := takeNote[newSecret](v, "new-"+string(kind)); made.UserID == v.caller().UserID {
			return made
		}
	}
	return newSecret{}
}
