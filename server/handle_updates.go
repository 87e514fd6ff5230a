package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools"
)

// ListUpdates lists the changes in servers' tools.
func (s *Server) ListUpdates(ctx context.Context, request stubs.ListUpdatesRequestObject) (stubs.ListUpdatesResponseObject, error) {
	updates, err := s.servers.Updates(ctx, callerOf(ctx), request.Params)
	return stubs.ListUpdates200JSONResponse{Success: true, Data: updates}, err
}

// ApplyUpdate applies an update that waits.
func (s *Server) ApplyUpdate(ctx context.Context, request stubs.ApplyUpdateRequestObject) (stubs.ApplyUpdateResponseObject, error) {
	outcome, err := s.servers.ApplyUpdate(ctx, callerOf(ctx), tools.ViaREST, *request.Body)
	return stubs.ApplyUpdate200JSONResponse{Success: true, Data: outcome}, err
}
