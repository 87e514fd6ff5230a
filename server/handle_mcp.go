package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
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
	return s.post(ctx, request.ID, api.McpRequestParams(request.Params)), checkKind(request.ID, upstream.IDPrefix)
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
	return s.get(ctx, request.ID, api.McpOpenStreamParams(request.Params)), checkKind(request.ID, upstream.IDPrefix)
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
	return s.endSession(ctx, request.ID, request.Params.McpSessionID), checkKind(request.ID, upstream.IDPrefix)
}

// McpIntegrationRequest serves POST /mcp/integrations/{id}.
func (s *Server) McpIntegrationRequest(ctx context.Context, request stubs.McpIntegrationRequestRequestObject) (stubs.McpIntegrationRequestResponseObject, error) {
	return s.post(ctx, request.ID, api.McpRequestParams(request.Params)), checkKind(request.ID, rest.IDPrefix)
}

// McpIntegrationOpenStream serves GET /mcp/integrations/{id}.
func (s *Server) McpIntegrationOpenStream(ctx context.Context, request stubs.McpIntegrationOpenStreamRequestObject) (stubs.McpIntegrationOpenStreamResponseObject, error) {
	return s.get(ctx, request.ID, api.McpOpenStreamParams(request.Params)), checkKind(request.ID, rest.IDPrefix)
}

// McpIntegrationEndSession serves DELETE /mcp/integrations/{id}.
func (s *Server) McpIntegrationEndSession(ctx context.Context, request stubs.McpIntegrationEndSessionRequestObject) (stubs.McpIntegrationEndSessionResponseObject, error) {
	return s.endSession(ctx, request.ID, request.Params.McpSessionID), checkKind(request.ID, rest.IDPrefix)
}

// checkKind keeps one kind of source from being served at another's path.
func checkKind(id, prefix string) error {
	if !strings.HasPrefix(id, prefix) {
		return tools.UnknownSource(id)
	}
	return nil
}

// McpRequestV1Removed points callers of the removed endpoint to its successor.
func (s *Server) McpRequestV1Removed(context.Context, stubs.McpRequestV1RemovedRequestObject) (stubs.McpRequestV1RemovedResponseObject, error) {
	return nil, tools.Errorf(tools.CodeGone, "version 1 of the MCP endpoint has been removed").WithHint("Use %s/mcp instead.", s.config.URL)
}

func exchange(ctx context.Context, sourceID string, sessionID, version *string) *mcp.Exchange {
	x := &admission(ctx).Exchange
	x.SourceID, x.SessionID, x.Version = sourceID, optional.Value(sessionID), optional.Value(version)
	return x
}

func (s *Server) post(ctx context.Context, sourceID string, params api.McpRequestParams) direct {
	x := exchange(ctx, sourceID, params.McpSessionID, params.McpProtocolVersion)
	x.StreamID = optional.Value(params.SessionID)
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
		card := s.card(x.Request.URL.EscapedPath())
		if sourceID != "" || x.Caller.ToolsetID != "" {
			card.Tools = []api.Tool{}
		}
		mcp.WriteJSON(w, http.StatusOK, wire.Marshal(card))
		return nil
	}
}

func (s *Server) endSession(ctx context.Context, sourceID string, sessionID *string) direct {
	x := exchange(ctx, sourceID, sessionID, nil)
	return func(w http.ResponseWriter) error { return s.dispatcher.EndSession(w, x) }
}
