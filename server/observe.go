package server

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/tools/telemetry"
)

// requestCounts is safe for concurrent use.
type requestCounts struct {
	open     atomic.Int64
	byStatus [600]atomic.Uint64
}

// observe comes before all else. It gives a request its id, and counts and logs its reply.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, response := c.Request(), c.Response()
		id := request.Header[telemetry.RequestIDHeader]
		if len(id) != 1 || !isRequestID(id[0]) {
			id = newRequestID()
		}
		response.Header()[telemetry.RequestIDHeader] = id
		var start time.Time
		isLogged := s.config.Logger.Enabled(request.Context(), slog.LevelDebug)
		if isLogged {
			start = time.Now()
		}
		s.requests.open.Add(1)
		defer s.requests.open.Add(-1)
		if err := next(c); err != nil {
			s.writeError(err, c)
		}
		if response.Status < len(s.requests.byStatus) {
			s.requests.byStatus[response.Status].Add(1)
		}
		if isLogged {
			// The route, because the path of a link holds its secret.
			s.config.Logger.DebugContext(contextOf(c), "a request ended", "method", fmt.Sprintf("%.20s", request.Method), "route", c.Path(),
				"status", response.Status, "seconds", time.Since(start).Seconds(), "address", c.RealIP())
		}
		return nil
	}
}

// contextOf returns the context with which to log something about a request.
func contextOf(c echo.Context) context.Context {
	return new(telemetry.NewRequest(c.Request(), c.Response().Header()))
}

// isRequestID holds for the ids that proxies make, and for nothing that could pass for more of a log line.
func isRequestID(text string) bool {
	return text != "" && len(text) <= 64 && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '-' && r != '_' && r != '.'
	})
}

// newRequestID returns a header's values, which share one allocation with their text.
func newRequestID() []string {
	var random [8]byte
	id := new(struct {
		values [1]string
		text   [2 * len(random)]byte
	})
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id.text[:], random[:])
	id.values[0] = unsafe.String(&id.text[0], len(id.text)) // Nothing writes to text again.
	return id.values[:]
}
