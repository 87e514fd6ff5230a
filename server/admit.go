package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// admitted is the context of a request that has passed authentication, the rate limit and validation.
type admitted struct {
	context.Context
	// Exchange has the request and its caller, and on MCP routes the parsed body.
	mcp.Exchange
	// credential is nil on routes that need none.
	credential *auth.Credential
	// body is the validated JSON on other routes, or empty.
	body []byte
}

// admission returns what admit learnt. The generated stubs hand its context to the handlers unchanged.
func admission(ctx context.Context) *admitted { return ctx.(*admitted) }

func callerOf(ctx context.Context) *tools.Caller { return admission(ctx).Caller }

// admit returns the middleware that every request of an operation passes. No body is read for a stranger.
func (s *Server) admit(r *route) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request, header := c.Request(), c.Response().Header()
			a := &admitted{Exchange: mcp.Exchange{Scope: telemetry.NewRequest(request, header)}}
			a.Context = &a.Scope
			var err error
			if r.needsCredential {
				if a.credential, err = s.authorize(request, r, header); err != nil {
					return err
				}
				a.Caller = &a.credential.Caller
			}
			if err = validateParameters(c, r); err == nil && r.body != nil {
				err = a.readBody(request, r)
			}
			if err != nil {
				return r.refusal(err)
			}
			if more := len(a.Payload.Messages) - 1; more > 0 {
				if err := s.count(request, a.credential, more, header); err != nil {
					return err
				}
			}
			a.Request = request
			c.SetRequest(request.WithContext(a))
			return next(c)
		}
	}
}

func (a *admitted) readBody(request *http.Request, r *route) error {
	if request.ContentLength == 0 && !r.bodyRequired {
		return nil
	}
	if declared := request.Header.Get("Content-Type"); declared != r.mediaType {
		if mediaType, _, _ := mime.ParseMediaType(declared); mediaType != r.mediaType && request.ContentLength != 0 {
			return tools.Errorf(tools.CodeMediaType, "the Content-Type is %.100q, and must be %s", declared, r.mediaType)
		}
	}
	buffer, err := wire.ReadAll(request.Body, request.ContentLength, r.bodyLimit)
	if errors.Is(err, wire.ErrTooLarge) {
		return tools.Errorf(tools.CodeTooLarge, "the body is larger than the limit of %s", sizeText(r.bodyLimit))
	} else if err != nil {
		return tools.Errorf(tools.CodeBadRequest, "the body cannot be read: %v", err)
	}
	body := bytes.TrimPrefix(buffer.Bytes, []byte("\ufeff"))
	if r.rpc != nil {
		a.Payload, err = r.rpc.parse(body)
		a.Payload.Buffer = buffer
		return err
	}
	if r.mediaType == echo.MIMEApplicationForm {
		// The generated stubs take the form from the request, which keeps a parsed one.
		request.PostForm, err = validate.Form(body, r.body)
		request.Form = request.PostForm
		return err
	}
	if a.body = body; len(body) == 0 && !r.bodyRequired {
		return nil
	}
	return validate.JSON(body, r.body)
}

func sizeText(bytes int64) string {
	if bytes >= 1<<20 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d KiB", bytes>>10)
}

// binder gives the generated stubs the body that admit has read and validated.
type binder struct{}

func (binder) Bind(target any, c echo.Context) error {
	if _, parsed := target.(*api.JSONRPCPayload); parsed {
		return nil // The dispatcher takes the messages from the exchange, so that the body is decoded once.
	}
	body := admission(c.Request().Context()).body
	if len(body) == 0 {
		return io.EOF
	}
	return validate.Decode(body, target)
}
