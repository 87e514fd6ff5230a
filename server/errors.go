package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var statuses = map[tools.Code]int{
	tools.CodeValidation:    http.StatusBadRequest,
	tools.CodeBadRequest:    http.StatusBadRequest,
	tools.CodeConnectFailed: http.StatusBadRequest,
	tools.CodeUnauthorized:  http.StatusUnauthorized,
	tools.CodeForbidden:     http.StatusForbidden,
	tools.CodeNeedsApproval: http.StatusForbidden,
	tools.CodeDenied:        http.StatusForbidden,
	tools.CodeNotFound:      http.StatusNotFound,
	tools.CodeMethod:        http.StatusMethodNotAllowed,
	tools.CodeDisconnected:  http.StatusConflict,
	tools.CodeConflict:      http.StatusConflict,
	tools.CodeNeedsSetup:    http.StatusForbidden,
	tools.CodeGone:          http.StatusGone,
	tools.CodeTooLarge:      http.StatusRequestEntityTooLarge,
	tools.CodeMediaType:     http.StatusUnsupportedMediaType,
	tools.CodeRateLimited:   http.StatusTooManyRequests,
	tools.CodeInternal:      http.StatusInternalServerError,
	tools.CodeUpstream:      http.StatusBadGateway,
	tools.CodeUnavailable:   http.StatusServiceUnavailable,
	tools.CodeOverloaded:    http.StatusServiceUnavailable,
	tools.CodeTimeout:       http.StatusGatewayTimeout,
}

// writeError is the one place where an error becomes a response.
func (s *Server) writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	if fault, ok := errors.AsType[*mcp.Fault](err); ok {
		fault.Write(c.Response())
		return
	}
	// A person who mistypes an address gets a page.
	if request := c.Request(); errors.Is(err, echo.ErrNotFound) && request.Method == http.MethodGet && strings.HasPrefix(request.Header.Get("Accept"), "text/html") {
		_ = s.console.ShowNotFound(c) // It fails only if the browser has left.
		return
	}
	failure, status := s.explain(err, c)
	detail := api.ErrorDetail{Code: string(failure.Code), Message: failure.Message, Hint: failure.Hint, Fields: failure.Fields, ApprovalID: failure.ApprovalID}
	if path := c.Request().URL.Path; strings.HasPrefix(path, "/api/") && !strings.HasSuffix(path, "/agent/mcp") {
		mcp.WriteJSON(c.Response(), status, wire.Marshal(api.FailureReply{Error: detail}))
	} else {
		mcp.WriteJSON(c.Response(), status, wire.Marshal(api.Error{Error: detail}))
	}
}

// explain returns what the caller may be told, and its status.
func (s *Server) explain(err error, c echo.Context) (*tools.Error, int) {
	failure := s.publicError(err, c)
	if header := c.Response().Header(); failure.Code == tools.CodeRateLimited && header.Get("Retry-After") == "" {
		header.Set("Retry-After", "60")
	} else if failure.Code == tools.CodeOverloaded {
		header.Set("Retry-After", "1")
	}
	return failure, statuses[failure.Code]
}

// publicError leaves an unknown cause to the log.
func (s *Server) publicError(err error, c echo.Context) *tools.Error {
	request := c.Request()
	if refusal, ok := errors.AsType[*oauth.Error](err); ok {
		return tools.Errorf(tools.CodeBadRequest, "%s", refusal.Description)
	}
	if failure, ok := errors.AsType[*tools.Error](err); ok {
		return failure
	}
	if reply, ok := errors.AsType[*wire.Error](err); ok {
		code := tools.CodeUpstream
		switch reply.Code {
		case wire.CodeInvalidParams, wire.CodeMissingCapability:
			code = tools.CodeBadRequest
		case wire.CodeResourceNotFound, wire.CodeMethodNotFound:
			code = tools.CodeNotFound
		}
		return tools.Errorf(code, "the server refused: %s (JSON-RPC error %d)", reply.Message, reply.Code)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		switch routing.Code {
		case http.StatusNotFound:
			return tools.Errorf(tools.CodeNotFound, "nothing is served at %.200q", request.URL.Path).WithHint("See /openapi.json for the routes.")
		case http.StatusMethodNotAllowed:
			return tools.Errorf(tools.CodeMethod, "%.200q does not take %.20s", request.URL.Path, request.Method)
		case http.StatusBadRequest:
			return tools.Errorf(tools.CodeBadRequest, "%.300s", fmt.Sprint(routing.Message))
		}
	}
	if !errors.Is(err, context.Canceled) {
		// The route, because the path of a link holds its secret.
		s.config.Logger.ErrorContext(contextOf(c), "a request failed", "method", request.Method, "route", c.Path(), "error", err)
	}
	return tools.Errorf(tools.CodeInternal, "internal error").WithHint("The gateway's log has the cause.")
}
