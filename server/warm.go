package server

import (
	"context"
	"time"
)

// warmAfter lets the clients that have waited for a start go first.
const warmAfter = time.Second

// warm builds the stored sources' lists that no one has needed yet.
func (s *Server) warm(ctx context.Context) {
	select {
	case <-time.After(warmAfter):
	case <-ctx.Done():
		return
	}
	s.servers.Warm(ctx.Done())
	if err := s.integrations.Warm(ctx.Done()); err != nil {
		s.config.Logger.Error("a REST API is damaged", "error", err)
	}
}
