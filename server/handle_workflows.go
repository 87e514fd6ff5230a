package server

import (
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
)

// WorkflowSseRequest serves POST /api/mcp/sse.
func (s *Server) WorkflowSseRequest(ctx context.Context, request stubs.WorkflowSseRequestRequestObject) (stubs.WorkflowSseRequestResponseObject, error) {
	return s.post(ctx, tools.Workflows, api.McpRequestParams(request.Params)), nil
}

// WorkflowSseOpenStream serves GET /api/mcp/sse.
func (s *Server) WorkflowSseOpenStream(ctx context.Context, request stubs.WorkflowSseOpenStreamRequestObject) (stubs.WorkflowSseOpenStreamResponseObject, error) {
	return s.openWorkflowStream(ctx, api.McpOpenStreamParams(request.Params)), nil
}

// WorkflowSseEndSession serves DELETE /api/mcp/sse.
func (s *Server) WorkflowSseEndSession(ctx context.Context, request stubs.WorkflowSseEndSessionRequestObject) (stubs.WorkflowSseEndSessionResponseObject, error) {
	return s.endSession(ctx, tools.Workflows, request.Params.McpSessionID), nil
}

// WorkflowMessagesRequest serves POST /api/mcp/messages.
func (s *Server) WorkflowMessagesRequest(ctx context.Context, request stubs.WorkflowMessagesRequestRequestObject) (stubs.WorkflowMessagesRequestResponseObject, error) {
	return s.post(ctx, tools.Workflows, api.McpRequestParams(request.Params)), nil
}

// WorkflowMessagesOpenStream serves GET /api/mcp/messages.
func (s *Server) WorkflowMessagesOpenStream(ctx context.Context, request stubs.WorkflowMessagesOpenStreamRequestObject) (stubs.WorkflowMessagesOpenStreamResponseObject, error) {
	return s.openWorkflowStream(ctx, api.McpOpenStreamParams(request.Params)), nil
}

// WorkflowMessagesEndSession serves DELETE /api/mcp/messages.
func (s *Server) WorkflowMessagesEndSession(ctx context.Context, request stubs.WorkflowMessagesEndSessionRequestObject) (stubs.WorkflowMessagesEndSessionResponseObject, error) {
	return s.endSession(ctx, tools.Workflows, request.Params.McpSessionID), nil
}

// openWorkflowStream opens a stream whatever the request accepts, as these routes' clients expect.
func (s *Server) openWorkflowStream(ctx context.Context, params api.McpOpenStreamParams) direct {
	x := exchange(ctx, tools.Workflows, params.McpSessionID, params.McpProtocolVersion)
	x.PostPath = "/api/mcp/messages"
	x.Request.Header.Set("Accept", mcp.EventStream)
	return func(w http.ResponseWriter) error { return s.dispatcher.OpenStream(w, x) }
}
