package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
)

// ListKeys lists the caller's keys.
func (s *Server) ListKeys(ctx context.Context, _ stubs.ListKeysRequestObject) (stubs.ListKeysResponseObject, error) {
	keys, err := s.auth.Keys(ctx, callerOf(ctx))
	return stubs.ListKeys200JSONResponse{Success: true, Data: keys}, err
}

// RevokeKey revokes one of the caller's keys.
func (s *Server) RevokeKey(ctx context.Context, request stubs.RevokeKeyRequestObject) (stubs.RevokeKeyResponseObject, error) {
	return stubs.RevokeKey200JSONResponse{DoneJSONResponse: done}, s.auth.Revoke(ctx, callerOf(ctx), request.ID)
}
