package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// McpRequest serves POST /mcp.
func (s *Server) McpRequest(ctx context.Context, request stubs.McpRequestRequestObject) (stubs.McpRequestResponseObject, error) {
	return s.post(ctx, "", request.Params), nil
}

// McpRequestV2Alias serves POST /api/v2/agent/mcp.
func (s *Server) McpRequestV2Alias(ctx context.Context, request stubs.McpRequestV2AliasRequestObject) (stubs.McpRequestV2AliasResponseObject, error) {
	return s.post(ctx, "", api.McpRequestParams(request.Params)), nil
}

// McpServerRequest serves POST /mcp/servers/{id}.
func (s *Server) McpServerRequest(ctx context.Context, request stubs.McpServerRequestRequestObject) (stubs.McpServerRequestResponseObject, error) {
	return s.post(ctx, request.ID, api.McpRequestParams(request.Params)), nil
}

// McpOpenStream serves GET /mcp.
func (s *Server) McpOpenStream(ctx context.Context, request stubs.McpOpenStreamRequestObject) (stubs.McpOpenStreamResponseObject, error) {
	return s.get(ctx, "", request.Params), nil
}

// McpOpenStreamV2Alias serves GET /api/v2/agent/mcp.
func (s *Server) McpOpenStreamV2Alias(ctx context.Context, request stubs.McpOpenStreamV2AliasRequestObject) (stubs.McpOpenStreamV2AliasResponseObject, error) {
	return s.get(ctx, "", api.McpOpenStreamParams(request.Params)), nil
}

// McpServerOpenStream serves GET /mcp/servers/{id}.
func (s *Server) McpServerOpenStream(ctx context.Context, request stubs.McpServerOpenStreamRequestObject) (stubs.McpServerOpenStreamResponseObject, error) {
	return s.get(ctx, request.ID, api.McpOpenStreamParams(request.Params)), nil
}

// McpEndSession serves DELETE /mcp.
func (s *Server) McpEndSession(ctx context.Context, request stubs.McpEndSessionRequestObject) (stubs.McpEndSessionResponseObject, error) {
	return s.endSession(ctx, "", request.Params.McpSessionID), nil
}

// McpEndSessionV2Alias serves DELETE /api/v2/agent/mcp.
func (s *Server) McpEndSessionV2Alias(ctx context.Context, request stubs.McpEndSessionV2AliasRequestObject) (stubs.McpEndSessionV2AliasResponseObject, error) {
	return s.endSession(ctx, "", request.Params.McpSessionID), nil
}

// McpServerEndSession serves DELETE /mcp/servers/{id}.
func (s *Server) McpServerEndSession(ctx context.Context, request stubs.McpServerEndSessionRequestObject) (stubs.McpServerEndSessionResponseObject, error) {
	return s.endSession(ctx, request.ID, request.Params.McpSessionID), nil
}

// McpRequestV1Removed points callers of the removed endpoint to its successor.
func (s *Server) McpRequestV1Removed(context.Context, stubs.McpRequestV1RemovedRequestObject) (stubs.McpRequestV1RemovedResponseObject, error) {
	return nil, tools.Errorf(tools.CodeGone, "version 1 of the MCP endpoint has been removed").WithHint("Use %s/mcp instead.", s.config.URL)
}

func exchange(ctx context.Context, sourceID string, sessionID, version *string) *mcp.Exchange {
	x := &admission(ctx).Exchange
	x.SourceID, x.SessionID, x.Version = sourceID, valueOf(sessionID), valueOf(version)
	return x
}

func (s *Server) post(ctx context.Context, sourceID string, params api.McpRequestParams) direct {
	x := exchange(ctx, sourceID, params.McpSessionID, params.McpProtocolVersion)
	x.StreamID = valueOf(params.SessionID)
	return func(w http.ResponseWriter) error { return s.dispatcher.Post(w, x) }
}

func (s *Server) get(ctx context.Context, sourceID string, params api.McpOpenStreamParams) direct {
	x := exchange(ctx, sourceID, params.McpSessionID, params.McpProtocolVersion)
	return func(w http.ResponseWriter) error {
		if strings.Contains(strings.Join(x.Request.Header["Accept"], ","), mcp.EventStream) {
			return s.dispatcher.OpenStream(w, x)
		}
		if _, err := s.catalog.View(x.Caller, sourceID); err != nil {
			return err
		}
		mcp.WriteJSON(w, http.StatusOK, wire.Marshal(s.card(x.Request.URL.EscapedPath())))
		return nil
	}
}

func (s *Server) endSession(ctx context.Context, sourceID string, sessionID *string) direct {
	x := exchange(ctx, sourceID, sessionID, nil)
	return func(w http.ResponseWriter) error { return s.dispatcher.EndSession(w, x) }
}

func valueOf[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}
