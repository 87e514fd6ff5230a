package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

// followReplicas keeps all that the gateway holds in memory the same as the database.
func (s *Server) followReplicas(ctx context.Context) error {
	replicas := s.catalog.Replicas
	if replicas == nil {
		return nil
	}
	s.limiter.Share(s.auth, replicas)
	s.auth.Follow(replicas)
	s.vault.Follow()
	s.gate.Approvals.Follow()
	s.toolsets.Follow()
	s.integrations.Follow()
	s.compositions.Follow()
	s.servers.Follow()
	if err := replicas.CatchUp(ctx); err != nil {
		return err
	}
	return s.work.Hosts.Follow(ctx)
}

// routeReplicas adds what only a replica needs, so that a lone gateway's requests pay for none of it. These routes
// are no part of the contract: they answer only to the holders of the secret key.
func (s *Server) routeReplicas() {
	replicas := s.catalog.Replicas
	if replicas == nil {
		return
	}
	s.echo.Pre(s.admitReplica)
	s.echo.POST(replica.PingPath, func(echo.Context) error { return nil })
	s.echo.POST(replica.CatchUpPath, func(c echo.Context) error { return replicas.CatchUp(c.Request().Context()) })
	s.echo.POST(work.RelayPath+":id", func(c echo.Context) error {
		message, err := replicas.Message(c.Request(), 2*wire.MaxMessage)
		if err != nil {
			return err
		}
		return s.work.Hosts.Carry(c.Request().Context(), c.Param("id"), message, eventWriter{c.Response()})
	})
	s.echo.POST(progressPath, s.serveProgress)
}

// eventWriter sends each write at once.
type eventWriter struct{ to http.ResponseWriter }

func (w eventWriter) Write(text []byte) (int, error) { return len(text), mcp.WriteEvent(w.to, text) }

var errCutOff = tools.Errorf(tools.CodeUnavailable, "this replica has lost its database, so it cannot tell what has been revoked").WithHint("Try again.")

// admitReplica comes before all else. What it lets through with a replica's header is known to come from one.
func (s *Server) admitReplica(next echo.HandlerFunc) echo.HandlerFunc {
	replicas := s.catalog.Replicas
	return func(c echo.Context) error {
		request := c.Request()
		switch path := request.URL.Path; {
		case request.Header[replica.Header] != nil:
			if !replicas.Admits(request) || replicas.IsCutOff() {
				return c.NoContent(http.StatusMisdirectedRequest)
			}
			// The first replica has judged the site, and has set the headers that follow from that.
			request.Host = s.config.URL.Host
			request.Header.Del("Origin")
		case strings.HasPrefix(path, replica.Path):
			return echo.ErrNotFound
		case replicas.IsCutOff() && path != "/healthz":
			return errCutOff
		case isChangingPage(request):
			s.settleFirst(c)
		}
		return next(c)
	}
}

// isChangingPage holds for the console's forms, and for the page at which a server's sign-in ends.
func isChangingPage(request *http.Request) bool {
	path := request.URL.Path
	return path == signin.CallbackPath || request.Method == http.MethodPost && !strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/mcp")
}

// settleFirst holds a success back until the other replicas know what the request has changed.
func (s *Server) settleFirst(c echo.Context) {
	c.Response().Before(func() {
		if c.Response().Status < http.StatusBadRequest {
			s.catalog.Replicas.Settle(c.Request().Context())
		}
	})
}

// amongReplicas returns the middleware that an operation needs after admit, if there are replicas.
func (s *Server) amongReplicas(r *route) []echo.MiddlewareFunc {
	switch {
	case s.catalog.Replicas == nil:
	case r.rpc != nil || slices.ContainsFunc(r.parameters, func(p parameter) bool { return p.canonicalName == wire.HeaderSession }):
		return []echo.MiddlewareFunc{s.forward}
	case r.scope == tools.ScopeManage || r.id == "oauthRevoke":
		return []echo.MiddlewareFunc{func(next echo.HandlerFunc) echo.HandlerFunc {
			return func(c echo.Context) error {
				if c.Request().Method != http.MethodGet {
					s.settleFirst(c)
				}
				return next(c)
			}
		}}
	}
	return nil
}

// forward sends an MCP request on to the replica that holds its session or its call.
func (s *Server) forward(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		payload := admission(request.Context()).Payload
		token := cmp.Or(request.Header.Get(wire.HeaderSession), c.QueryParam("sessionId"))
		var body []byte
		if payload.Messages != nil {
			first := payload.Messages[0]
			if body, token = payload.Buffer.Bytes, cmp.Or(first.Params.Text("requestState"), token); first.Method == wire.Initialize {
				token = ""
			}
		}
		// The buffer is not released after this, since the transport may still be reading it.
		if forwarded, err := s.forwardTo(c, body, token); forwarded {
			return err
		}
		return next(c)
	}
}

func (s *Server) forwardTo(c echo.Context, body []byte, token string) (forwarded bool, err error) {
	forwarded, err = s.catalog.Replicas.Forward(c.Response(), c.Request(), body, token)
	if err == nil || c.Request().Context().Err() != nil {
		return forwarded, nil
	}
	s.config.Logger.WarnContext(contextOf(c), "a request was lost with another replica", "error", err)
	return true, tools.Errorf(tools.CodeUpstream, "the replica that had this request has stopped").WithHint("It may have been carried out; look before repeating it.")
}
