package console

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

var (
	errCrossSite = tools.Errorf(tools.CodeForbidden, "a signed-in browser may make this request only from the gateway's own pages")
	// ownPath leaves out what a browser would read as another host, such as //host and /\host.
	ownPath = regexp.MustCompile(`^/[a-z]`)
)

// APISession returns the session of a request to the API, or auth.ErrMissing. The browser must vouch that a
// change comes from the gateway's own page, and that not even a read comes from another's.
func (c *Console) APISession(request *http.Request) (*auth.Credential, error) {
	cookie, err := request.Cookie(c.cookieName(""))
	if err != nil {
		return nil, auth.ErrMissing
	}
	site := request.Header.Get("Sec-Fetch-Site")
	unvouched := request.Method != http.MethodGet && site == "" && request.Header.Get("Origin") == ""
	if unvouched || site == "cross-site" || site == "same-site" || c.checkOrigin(request) != nil {
		return nil, errCrossSite
	}
	return c.Accounts.Authenticator.Session(request.Context(), cookie.Value)
}

func (c *Console) checkOrigin(request *http.Request) error {
	// Behind a proxy that rewrites Host, only the public origin is known to be ours.
	if request.Header.Get("Origin") != c.URL.String() && c.crossOrigin.Check(request) != nil {
		return errCrossSite
	}
	return nil
}

// admit finds the session, and reads and checks a posted form.
func (v *visit) admit(r route) error {
	request := v.Request()
	if cookie, err := request.Cookie(v.console.cookieName("")); err == nil {
		if v.session, err = v.console.Accounts.Authenticator.Session(v.ctx(), cookie.Value); err == nil {
			v.csrf, v.who = store.HashOf("form "+cookie.Value).String(), v.session.Caller
		} else if !tools.HasCode(err, tools.CodeUnauthorized) {
			return err
		}
	}
	if chosen, err := request.Cookie(v.console.cookieName(organizationCookie)); err == nil && v.who.Roles[chosen.Value] != "" {
		v.who.OrganizationID = chosen.Value
	}
	if request.Method == http.MethodGet {
		return nil
	}
	if err := v.console.checkOrigin(request); err != nil {
		return err
	}
	return v.readForm(r)
}

// signedIn is for a member's pages. Each request counts against the session's rate limit, as on the API.
func signedIn(handle handler) handler {
	return withAccount(func(v *visit) error {
		if len(v.caller().Roles) == 0 {
			return auth.ErrNoOrganization
		}
		return handle(v)
	})
}

// withAccount is signedIn for someone who may belong to no organization. A stranger is sent to sign in first.
func withAccount(handle handler) handler {
	return func(v *visit) error {
		if v.session == nil {
			return v.askToSignIn()
		} else if err := v.console.Limiter.Take(v.session, 1, v.Response().Header()); err != nil {
			return err
		}
		return handle(v)
	}
}

func (v *visit) askToSignIn() error {
	request := v.Request()
	if v.isRefresh() {
		return v.NoContent(http.StatusNoContent) // The page stays as it is, with whatever was typed in it.
	}
	next := request.URL.RequestURI()
	// A form's own address may have no page.
	if from, err := url.Parse(request.Referer()); request.Method != http.MethodGet && err == nil {
		next = cmp.Or(safeNext(from.RequestURI()), sectionOf(v.path()).path)
	}
	return v.redirect(address(loginPath, "next", safeNext(next)))
}

// enter replaces the browser's session and goes on to a page of ours.
func (v *visit) enter(session, next string) error {
	if v.session != nil {
		if err := v.console.Accounts.SignOut(v.ctx(), v.session); err != nil {
			return err
		}
	}
	v.setCookie("", session, auth.SessionLife)
	return v.redirect(cmp.Or(safeNext(next), "/"))
}

func safeNext(path string) string {
	if ownPath.MatchString(path) {
		return path
	}
	return ""
}
