package server

import (
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const productName = "toolyard"

// card describes an MCP endpoint. Strangers may read it, so it names no one's sources.
func (s *Server) card(path string) api.McpServerCard {
	origin := s.config.URL.String()
	return api.McpServerCard{
		Name: productName, Version: s.config.Version,
		Description: "An MCP gateway: every tool behind one URL. POST JSON-RPC here with an API key.",
		ServerURL:   origin + path, Transport: "streamable-http", ProtocolVersions: wire.Versions,
		DocumentationURL: origin + "/openapi.json", Authentication: api.CardAuthentication{Type: "bearer"},
		Tools: []api.Tool{},
	}
}

// GetMcpServerCard describes /mcp.
func (s *Server) GetMcpServerCard(context.Context, stubs.GetMcpServerCardRequestObject) (stubs.GetMcpServerCardResponseObject, error) {
	return stubs.GetMcpServerCard200JSONResponse(s.card("/mcp")), nil
}

// GetOpenAPISpec serves the contract.
func (s *Server) GetOpenAPISpec(context.Context, stubs.GetOpenAPISpecRequestObject) (stubs.GetOpenAPISpecResponseObject, error) {
	contract, err := s.contract()
	return direct(func(w http.ResponseWriter) error {
		mcp.WriteJSON(w, http.StatusOK, contract)
		return nil
	}), err
}

// GetLiveness answers as long as the process does.
func (s *Server) GetLiveness(context.Context, stubs.GetLivenessRequestObject) (stubs.GetLivenessResponseObject, error) {
	return stubs.GetLiveness200JSONResponse{Status: "ok"}, nil
}

// GetReadiness checks the database.
func (s *Server) GetReadiness(ctx context.Context, _ stubs.GetReadinessRequestObject) (stubs.GetReadinessResponseObject, error) {
	if err := s.config.Store.Ping(ctx); err != nil {
		s.config.Logger.Error("the database does not answer", "error", err)
		return nil, tools.Errorf(tools.CodeUnavailable, "the database does not answer")
	}
	return stubs.GetReadiness200JSONResponse{Status: "ok"}, nil
}
