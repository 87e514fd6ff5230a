// Package console is the gateway's web pages. They call the same functions as the API, and run no script.
package console

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
)

// Console serves the pages. Every exported field is required. It is safe for concurrent use.
type Console struct {
	URL      *url.URL
	Sealer   *store.Sealer
	Accounts *auth.Accounts
	OAuth    *oauth.Server
	Vault    *personal.Vault
	Servers  *upstream.Registry
	Log      *tools.CallLog
	// Explain returns what a user may be told of an error, and its status.
	Explain func(error, echo.Context) (*tools.Error, int)

	crossOrigin http.CrossOriginProtection
}

const (
	loginPath   = "/login"
	accountPath = "/account"
	// maxForm leaves room for a few secrets as long as a private key.
	maxForm = 64 << 10
	// contentPolicy has no form-action: Chrome applies that to the redirect back to the client too.
	contentPolicy = "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed console.css
var styles []byte

// Route adds the pages to a router.
func (c *Console) Route(e *echo.Echo) {
	for _, page := range []struct {
		path      string
		get, post func(*visit) error
	}{
		{"/", func(v *visit) error { return v.redirect(accountPath) }, nil},
		{loginPath, c.showLogin, c.logIn},
		{auth.LoginLinkPath + ":secret", c.openLoginLink, c.useLoginLink},
		{"/login/provider", nil, c.goToProvider},
		{auth.ProviderCallbackPath, c.returnFromProvider, nil},
		{"/logout", nil, c.logOut},
		{auth.InvitationPath + ":secret", c.showInvitation, c.acceptInvitation},
		{oauth.ConsentPath, c.showConsent, c.decide},
		{accountPath, signedIn(c.showAccount), signedIn(c.changeAccount)},
		{accountPath + "/grants/:id/revoke", nil, signedIn(c.revokeGrant)},
		{personal.PagePath + ":id", signedIn(c.showConnection), signedIn(c.changeConnection)},
		{signin.CallbackPath, signedIn(c.finishSignIn), nil},
	} {
		if page.get != nil {
			e.GET(page.path, c.serve(page.get))
		}
		if page.post != nil {
			e.POST(page.path, c.serve(page.post))
		}
	}
	e.GET("/console.css", func(e echo.Context) error { return e.Blob(http.StatusOK, "text/css; charset=utf-8", styles) })
}

// visit is one request for a page.
type visit struct {
	echo.Context
	console *Console
	// session is nil unless the browser is signed in. Its forms then carry csrf.
	session *auth.Credential
	csrf    string
	// form is what was posted, and failure is why that was refused.
	form    url.Values
	failure *tools.Error
}

func (c *Console) serve(handle func(*visit) error) echo.HandlerFunc {
	return func(e echo.Context) error {
		v, request := &visit{Context: e, console: c}, e.Request()
		// Cookies belong to one host name, and links and callbacks use the gateway's own.
		if request.Method == http.MethodGet && request.Host != c.URL.Host && oauth.IsAlias(c.URL, request.Host) {
			return v.redirect(c.URL.String() + request.URL.RequestURI())
		}
		err := v.admit()
		if err == nil {
			err = handle(v)
		}
		if err != nil {
			return c.ShowError(err, e)
		}
		return nil
	}
}

// ShowError answers with a page that explains an error.
func (c *Console) ShowError(err error, e echo.Context) error {
	failure, status := c.Explain(err, e)
	return render(e, status, errorPage(failure))
}

func render(e echo.Context, status int, page templ.Component) error {
	protect(e.Response().Header())
	e.Response().Header().Set("Content-Type", "text/html; charset=utf-8")
	e.Response().WriteHeader(status)
	return page.Render(e.Request().Context(), e.Response())
}

func protect(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	// Under no-referrer a browser would post our own forms with the origin "null".
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

func (v *visit) redirect(to string) error {
	protect(v.Response().Header())
	return v.Redirect(http.StatusSeeOther, to)
}

// show renders a page. Given the refusal of its form, the page keeps what was typed and says what is wrong.
func (v *visit) show(page templ.Component, refusal error) error {
	status := http.StatusOK
	if _, known := errors.AsType[*tools.Error](refusal); known {
		v.failure, status = v.console.Explain(refusal, v.Context)
	} else if refusal != nil {
		return refusal
	}
	return render(v.Context, status, page)
}

func (v *visit) network() string { return auth.Network(v.RealIP()) }

func (v *visit) caller() *tools.Caller { return &v.session.Caller }

func (v *visit) ctx() context.Context { return v.Request().Context() }

// isWrong reports whether the refusal is about a field.
func (v *visit) isWrong(field string) bool { return v.failure != nil && v.failure.Fields[field] != nil }

// typed returns what was posted for a field, or before any post, its stored value.
func (v *visit) typed(field, stored string) string {
	if v.form.Has(field) {
		return v.form.Get(field)
	}
	return stored
}
