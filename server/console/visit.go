package console

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
)

// contentPolicy has no form-action: Chrome applies that to the redirect back to an OAuth client too.
// Trusted types make the browser refuse innerHTML and its like.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; media-src data:; " +
	"base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// visit is one request for a page. It is for one goroutine.
type visit struct {
	echo.Context
	console *Console
	// session is nil unless the browser is signed in. Its forms then carry csrf.
	session *auth.Credential
	csrf    string
	// who is the session's caller, in the organization that the browser has chosen.
	who tools.Caller
	// form is what was posted, and failure is why that was refused.
	form    url.Values
	failure *tools.Error
	// postedTo is the path that form went to, if that is not the page's own.
	postedTo string
	// inOtherForm is set while a form is drawn that is not the posted one.
	inOtherForm bool
	ids         int
	known       *identity
	// life is the request's context, or in a detached visit one that outlasts it.
	life context.Context
}

func (c *Console) newVisit(e echo.Context) *visit {
	return &visit{Context: e, console: c, life: new(telemetry.NewRequest(e.Request(), e.Response().Header()))}
}

func (v *visit) ctx() context.Context { return v.life }

// detached returns a visit that can go on making changes when the browser has left. It has the form and the
// caller, but neither the request nor the response.
func (v *visit) detached() *visit {
	return &visit{console: v.console, session: v.session, who: v.who, form: v.form, life: context.WithoutCancel(v.ctx())}
}

func (v *visit) caller() *tools.Caller { return &v.who }

func (v *visit) network() string { return auth.Network(v.RealIP()) }

func (v *visit) path() string { return v.Request().URL.Path }

// isRefresh reports whether a script sent the request, to bring a region of the page up to date.
func (v *visit) isRefresh() bool { return v.Request().Header.Get("X-Refresh") != "" }

// newID returns an element's id that the page has not used.
func (v *visit) newID() string {
	v.ids++
	return "e" + strconv.Itoa(v.ids)
}

// here returns the page's address with some of its query changed. Names and values come in turn, and an
// empty value removes its name.
func (v *visit) here(changes ...string) string {
	return withQuery(v.path(), maps.Clone(v.QueryParams()), changes)
}

// address returns a path with a query, given as for here.
func address(path string, query ...string) string { return withQuery(path, url.Values{}, query) }

func withQuery(path string, query url.Values, changes []string) string {
	for i := 0; i < len(changes); i += 2 {
		if query.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			query.Del(changes[i])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// show renders a page. Given the refusal of its form, the page keeps what was typed and says what is wrong.
func (v *visit) show(page templ.Component, refusal error) error {
	status := http.StatusOK
	if _, known := errors.AsType[*tools.Error](refusal); known {
		v.failure, status = v.console.Explain(refusal, v.Context)
	} else if refusal != nil {
		return refusal
	}
	return v.render(status, page)
}

func (v *visit) showError(err error) error {
	failure, status := v.console.Explain(err, v.Context)
	if v.failure = failure; v.session != nil && v.render(status, errorPage(v)) == nil {
		return nil
	}
	return v.render(status, bareErrorPage(v))
}

// render sends nothing until the page is whole, so a template may fail, and may set a cookie.
func (v *visit) render(status int, page templ.Component) error {
	var drawn bytes.Buffer
	if err := page.Render(v.ctx(), &drawn); err != nil {
		return err
	}
	protect(v.Response().Header())
	return v.HTMLBlob(status, drawn.Bytes())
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

const flashNote = "flash"

// done ends a change by going to a page, which says once what was done.
func (v *visit) done(to, message string) error {
	if err := leaveNote(v, flashNote, clip(message, 500)); err != nil {
		return err
	}
	return v.redirect(to)
}

func (v *visit) takeFlash() (message string) {
	if !v.isRefresh() {
		message, _ = takeNote[string](v, flashNote)
	}
	return message
}

// below returns a path with further steps, each escaped.
func below(path string, steps ...string) string {
	for _, step := range steps {
		path += "/" + url.PathEscape(step)
	}
	return path
}

func (v *visit) isFiltered(parameters []string) bool {
	for _, name := range parameters {
		if v.QueryParam(name) != "" {
			return true
		}
	}
	return false
}

// queryMatcher returns the test of whether some texts together hold every word of the query's q, in any case.
func (v *visit) queryMatcher() func(texts ...string) bool {
	words := strings.Fields(strings.ToLower(clip(v.QueryParam("q"), 200)))
	return func(texts ...string) bool {
		if len(words) == 0 {
			return true
		}
		whole := strings.ToLower(strings.Join(texts, " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(whole, word) })
	}
}
