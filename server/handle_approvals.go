package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// ListApprovals lists held calls.
func (s *Server) ListApprovals(ctx context.Context, request stubs.ListApprovalsRequestObject) (stubs.ListApprovalsResponseObject, error) {
	approvals, err := s.gate.ListApprovals(ctx, callerOf(ctx), optional.Value(request.Params.All))
	return stubs.ListApprovals200JSONResponse{Success: true, Data: approvals}, err
}

// GetApproval reads one.
func (s *Server) GetApproval(ctx context.Context, request stubs.GetApprovalRequestObject) (stubs.GetApprovalResponseObject, error) {
	approval, err := s.gate.GetApproval(ctx, callerOf(ctx), request.ID)
	return stubs.GetApproval200JSONResponse{Success: true, Data: approval}, err
}

// DecideApproval approves or denies a held call.
func (s *Server) DecideApproval(ctx context.Context, request stubs.DecideApprovalRequestObject) (stubs.DecideApprovalResponseObject, error) {
	approval, err := s.gate.Decide(ctx, callerOf(ctx), tools.ViaREST, request.ID, *request.Body)
	return stubs.DecideApproval200JSONResponse{Success: true, Data: approval}, err
}

// RevokeApproval takes a request or a decision back.
func (s *Server) RevokeApproval(ctx context.Context, request stubs.RevokeApprovalRequestObject) (stubs.RevokeApprovalResponseObject, error) {
	return stubs.RevokeApproval200JSONResponse{DoneJSONResponse: done}, s.gate.RevokeApproval(ctx, callerOf(ctx), tools.ViaREST, request.ID)
}
