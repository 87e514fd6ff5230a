package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools"
)

// McpToolsetRequest serves POST /mcp/toolsets/{name}.
func (s *Server) McpToolsetRequest(ctx context.Context, request stubs.McpToolsetRequestRequestObject) (stubs.McpToolsetRequestResponseObject, error) {
	if err := s.enterToolset(ctx, request.Name); err != nil {
		return nil, err
	}
	return s.post(ctx, "", api.McpRequestParams(request.Params)), nil
}

// McpToolsetOpenStream serves GET /mcp/toolsets/{name}.
func (s *Server) McpToolsetOpenStream(ctx context.Context, request stubs.McpToolsetOpenStreamRequestObject) (stubs.McpToolsetOpenStreamResponseObject, error) {
	if err := s.enterToolset(ctx, request.Name); err != nil {
		return nil, err
	}
	return s.get(ctx, "", api.McpOpenStreamParams(request.Params)), nil
}

// McpToolsetEndSession serves DELETE /mcp/toolsets/{name}.
func (s *Server) McpToolsetEndSession(ctx context.Context, request stubs.McpToolsetEndSessionRequestObject) (stubs.McpToolsetEndSessionResponseObject, error) {
	if err := s.enterToolset(ctx, request.Name); err != nil {
		return nil, err
	}
	return s.endSession(ctx, "", request.Params.McpSessionID), nil
}

// McpSearchRequest serves POST /mcp/search.
func (s *Server) McpSearchRequest(ctx context.Context, request stubs.McpSearchRequestRequestObject) (stubs.McpSearchRequestResponseObject, error) {
	return s.post(ctx, tools.SearchID, api.McpRequestParams(request.Params)), nil
}

// McpSearchOpenStream serves GET /mcp/search.
func (s *Server) McpSearchOpenStream(ctx context.Context, request stubs.McpSearchOpenStreamRequestObject) (stubs.McpSearchOpenStreamResponseObject, error) {
	return s.get(ctx, tools.SearchID, api.McpOpenStreamParams(request.Params)), nil
}

// McpSearchEndSession serves DELETE /mcp/search.
func (s *Server) McpSearchEndSession(ctx context.Context, request stubs.McpSearchEndSessionRequestObject) (stubs.McpSearchEndSessionResponseObject, error) {
	return s.endSession(ctx, tools.SearchID, request.Params.McpSessionID), nil
}

// enterToolset confines a request's caller to the toolset at whose endpoint it arrived.
func (s *Server) enterToolset(ctx context.Context, name string) error {
	a := admission(ctx)
	toolset, err := s.catalog.FindToolset(a.Caller, name)
	if err == nil {
		a.Caller = new(*a.Caller)
		a.Caller.ToolsetID = toolset.ID
	}
	return err
}
