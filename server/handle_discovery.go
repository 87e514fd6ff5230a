package server

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const productName = "toolyard"

var builtinTools = sync.OnceValue(func() (list []api.Tool) {
	_ = json.Unmarshal(wire.Array(work.Definitions()...), &list) // They were encoded from our own declarations.
	return list
})

// card describes an MCP endpoint. Strangers may read it, so it names no one's sources.
func (s *Server) card(path string) api.McpServerCard {
	origin := s.config.URL.String()
	return api.McpServerCard{
		Name: productName, Version: s.config.Version,
		Description: "An MCP gateway: every tool behind one URL. POST JSON-RPC here with an access token or an API key.",
		ServerURL:   origin + path, Transport: "streamable-http", ProtocolVersions: wire.Versions,
		DocumentationURL: origin + "/openapi.json", Tools: builtinTools(),
		Authentication: api.CardAuthentication{Type: "oauth2", ResourceMetadataURL: origin + oauth.ResourceMetadataPath + path, Walkthrough: origin + oauth.GuidePath},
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

// readinessLimit is how long the database has to answer a probe.
const readinessLimit = 2 * time.Second

// GetReadiness says whether a load balancer should send requests here.
func (s *Server) GetReadiness(ctx context.Context, _ stubs.GetReadinessRequestObject) (stubs.GetReadinessResponseObject, error) {
	if s.draining.Load() {
		return nil, tools.Errorf(tools.CodeUnavailable, "the gateway is shutting down")
	}
	ctx, cancel := context.WithTimeout(ctx, readinessLimit)
	defer cancel()
	if err := s.config.Store.Ping(ctx); err != nil {
		s.config.Logger.ErrorContext(ctx, "the database does not answer", "error", err)
		return nil, tools.Errorf(tools.CodeUnavailable, "the database does not answer")
	}
	return stubs.GetReadiness200JSONResponse{Status: "ok"}, nil
}

func (s *Server) resourceMetadata(ctx context.Context) (stubs.ResourceDescriptionJSONResponse, error) {
	request := admission(ctx).Request
	metadata, err := s.oauth.ResourceMetadata(request.Host, strings.TrimPrefix(request.RequestURI, oauth.ResourceMetadataPath))
	return stubs.ResourceDescriptionJSONResponse(metadata), err
}

// GetProtectedResourceMetadata says where to sign in to the gateway.
func (s *Server) GetProtectedResourceMetadata(ctx context.Context, _ stubs.GetProtectedResourceMetadataRequestObject) (stubs.GetProtectedResourceMetadataResponseObject, error) {
	metadata, err := s.resourceMetadata(ctx)
	return stubs.GetProtectedResourceMetadata200JSONResponse{ResourceDescriptionJSONResponse: metadata}, err
}

// GetEndpointResourceMetadata says where to sign in to one endpoint.
func (s *Server) GetEndpointResourceMetadata(ctx context.Context, _ stubs.GetEndpointResourceMetadataRequestObject) (stubs.GetEndpointResourceMetadataResponseObject, error) {
	metadata, err := s.resourceMetadata(ctx)
	return stubs.GetEndpointResourceMetadata200JSONResponse{ResourceDescriptionJSONResponse: metadata}, err
}

// GetAuthorizationServerMetadata describes the authorization server.
func (s *Server) GetAuthorizationServerMetadata(context.Context, stubs.GetAuthorizationServerMetadataRequestObject) (stubs.GetAuthorizationServerMetadataResponseObject, error) {
	return stubs.GetAuthorizationServerMetadata200JSONResponse{IssuerDescriptionJSONResponse: stubs.IssuerDescriptionJSONResponse(s.oauth.Metadata())}, nil
}

// GetEndpointAuthorizationServerMetadata describes the authorization server.
func (s *Server) GetEndpointAuthorizationServerMetadata(context.Context, stubs.GetEndpointAuthorizationServerMetadataRequestObject) (stubs.GetEndpointAuthorizationServerMetadataResponseObject, error) {
	return stubs.GetEndpointAuthorizationServerMetadata200JSONResponse{IssuerDescriptionJSONResponse: stubs.IssuerDescriptionJSONResponse(s.oauth.Metadata())}, nil
}

// GetOpenIDConfiguration describes the authorization server.
func (s *Server) GetOpenIDConfiguration(context.Context, stubs.GetOpenIDConfigurationRequestObject) (stubs.GetOpenIDConfigurationResponseObject, error) {
	return stubs.GetOpenIDConfiguration200JSONResponse{IssuerDescriptionJSONResponse: stubs.IssuerDescriptionJSONResponse(s.oauth.Metadata())}, nil
}

// GetEndpointOpenIDConfiguration describes the authorization server.
func (s *Server) GetEndpointOpenIDConfiguration(context.Context, stubs.GetEndpointOpenIDConfigurationRequestObject) (stubs.GetEndpointOpenIDConfigurationResponseObject, error) {
	return stubs.GetEndpointOpenIDConfiguration200JSONResponse{IssuerDescriptionJSONResponse: stubs.IssuerDescriptionJSONResponse(s.oauth.Metadata())}, nil
}

// GetClientMetadata describes the gateway as an OAuth client.
func (s *Server) GetClientMetadata(context.Context, stubs.GetClientMetadataRequestObject) (stubs.GetClientMetadataResponseObject, error) {
	return stubs.GetClientMetadata200JSONResponse(signin.Document(s.config.URL.String())), nil
}

// GetJwks serves the public key of ID tokens.
func (s *Server) GetJwks(ctx context.Context, _ stubs.GetJwksRequestObject) (stubs.GetJwksResponseObject, error) {
	keys, err := s.oauth.KeySet(ctx)
	return stubs.GetJwks200JSONResponse(keys), err
}

// GetAuthGuide serves /auth.md.
func (s *Server) GetAuthGuide(context.Context, stubs.GetAuthGuideRequestObject) (stubs.GetAuthGuideResponseObject, error) {
	return stubs.GetAuthGuide200TextMarkdownResponse{Body: strings.NewReader(s.oauth.Guide())}, nil
}
