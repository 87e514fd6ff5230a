// Package console is the gateway's web pages. They call the same functions as the API, with the same rights.
//
// Pages are drawn on the server, and their links and forms work without script.
package console

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose"
	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/logbook"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/rest"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

// Console serves the pages. Every exported field is required. It is safe for concurrent use.
type Console struct {
	URL      *url.URL
	Contract *openapi3.T
	Sealer   *store.Sealer
	Limiter  *auth.Limiter
	// Explain returns what a user may be told of an error, and its status.
	Explain func(error, echo.Context) (*tools.Error, int)
	// Forward has the replica that gave out a token answer a request with a body, unless that is this one.
	Forward func(e echo.Context, body []byte, token string) (forwarded bool, err error)
	// Closing is closed when the gateway begins to stop.
	Closing <-chan struct{}

	Accounts     *auth.Accounts
	OAuth        *oauth.Server
	Vault        *personal.Vault
	Catalog      *tools.Catalog
	Gate         *tools.Gate
	Logbook      logbook.Book
	Traffic      *logbook.Traffic
	Directory    *directory.Directory
	Servers      *upstream.Registry
	Integrations *rest.Registry
	Toolsets     tools.Toolsets
	Compositions *compose.Registry
	Work         *work.Service

	crossOrigin http.CrossOriginProtection
	operations  map[string]*operation
	drafts      drafts
}

// handler answers a visit. The error that it returns is shown as a page.
type handler func(*visit) error

// route is a path, in Echo's syntax, with the handlers of the methods that it takes.
type route struct {
	path      string
	get, post handler
	// formLimit is how many bytes a signed-in user may post, if that is more than usual.
	formLimit int64
}

func (c *Console) routes() []route {
	return slices.Concat(
		// Getting in.
		c.loginRoutes(),
		c.connectRoutes(),
		c.shellRoutes(),

		// Tools, and what is made of them.
		c.toolRoutes(),
		c.toolsetRoutes(),
		c.approvalRoutes(),
		c.compositionRoutes(),

		// Work.
		c.workRoutes(),

		// The gateway itself.
		c.overviewRoutes(),
		c.serverRoutes(),
		c.apiRoutes(),
		c.activityRoutes(),
		c.accountRoutes(),
		c.settingsRoutes(),
		c.referenceRoutes(),
	)
}

// Route adds the pages to a router.
func (c *Console) Route(e *echo.Echo) {
	c.operations = operationsOf(c.Contract)
	for _, r := range c.routes() {
		if r.get != nil {
			e.GET(r.path, c.serve(r, r.get))
		}
		if r.post != nil {
			e.POST(r.path, c.serve(r, r.post))
		}
	}
	e.GET(assetsPath+":version/:name", serveAsset)
}

func (c *Console) serve(r route, handle handler) echo.HandlerFunc {
	return func(e echo.Context) error {
		v, request := c.newVisit(e), e.Request()
		// Cookies belong to one host name, and links and callbacks use the gateway's own.
		if request.Method == http.MethodGet && request.Host != c.URL.Host && oauth.IsAlias(c.URL, request.Host) {
			return v.redirect(c.URL.String() + request.URL.RequestURI())
		}
		err := v.admit(r)
		if err == nil {
			err = handle(v)
		}
		if err != nil && !e.Response().Committed {
			return v.showError(err)
		}
		return nil
	}
}

// ShowError answers with a page that explains an error.
func (c *Console) ShowError(err error, e echo.Context) error {
	return c.newVisit(e).showError(err)
}

// ShowNotFound answers a browser's request for a path that has no page.
func (c *Console) ShowNotFound(e echo.Context) error {
	return c.serve(route{}, func(v *visit) error { return tools.Errorf(tools.CodeNotFound, "there is no page at %.200q", v.path()) })(e)
}
