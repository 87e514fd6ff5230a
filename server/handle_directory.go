package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// SearchDirectory finds MCP servers.
func (s *Server) SearchDirectory(ctx context.Context, request stubs.SearchDirectoryRequestObject) (stubs.SearchDirectoryResponseObject, error) {
	reply, err := s.directory.Search(ctx, request.Params)
	return stubs.SearchDirectory200JSONResponse(reply), err
}

// PlanServer turns an entry into a server's definition.
func (s *Server) PlanServer(ctx context.Context, request stubs.PlanServerRequestObject) (stubs.PlanServerResponseObject, error) {
	plan, err := s.directory.Plan(ctx, *request.Body)
	return stubs.PlanServer200JSONResponse{Success: true, Data: plan}, err
}

// GetRepository reads a GitHub repository.
func (s *Server) GetRepository(ctx context.Context, request stubs.GetRepositoryRequestObject) (stubs.GetRepositoryResponseObject, error) {
	reply, err := s.directory.Repository(ctx, request.Params.Repo)
	return stubs.GetRepository200JSONResponse(reply), err
}

// SearchSkills finds skills.
func (s *Server) SearchSkills(ctx context.Context, request stubs.SearchSkillsRequestObject) (stubs.SearchSkillsResponseObject, error) {
	reply, err := s.directory.Skills(ctx, request.Params)
	return stubs.SearchSkills200JSONResponse(reply), err
}

// ListPresets lists the presets.
func (s *Server) ListPresets(_ context.Context, _ stubs.ListPresetsRequestObject) (stubs.ListPresetsResponseObject, error) {
	return stubs.ListPresets200JSONResponse{Success: true, Data: directory.Presets()}, nil
}

// BrowseSmithery lists or reads Smithery's items.
func (s *Server) BrowseSmithery(ctx context.Context, request stubs.BrowseSmitheryRequestObject) (stubs.BrowseSmitheryResponseObject, error) {
	reply, err := s.directory.Smithery(ctx, request.Params)
	return stubs.BrowseSmithery200JSONResponse(reply), err
}

// ListComposioToolkits lists Composio's toolkits.
func (s *Server) ListComposioToolkits(ctx context.Context, _ stubs.ListComposioToolkitsRequestObject) (stubs.ListComposioToolkitsResponseObject, error) {
	reply, err := s.directory.ComposioToolkits(ctx)
	return stubs.ListComposioToolkits200JSONResponse(reply), err
}

// ConnectComposio registers a Composio session.
func (s *Server) ConnectComposio(ctx context.Context, request stubs.ConnectComposioRequestObject) (stubs.ConnectComposioResponseObject, error) {
	connection, err := s.directory.ConnectComposio(ctx, callerOf(ctx), s.servers, optional.Value(request.Body))
	return stubs.ConnectComposio200JSONResponse{Success: true, Data: connection}, err
}

// ListArcadeToolkits lists Arcade's toolkits.
func (s *Server) ListArcadeToolkits(ctx context.Context, _ stubs.ListArcadeToolkitsRequestObject) (stubs.ListArcadeToolkitsResponseObject, error) {
	reply, err := s.directory.ArcadeToolkits(ctx)
	return stubs.ListArcadeToolkits200JSONResponse(reply), err
}

// ConnectArcade registers an Arcade gateway.
func (s *Server) ConnectArcade(ctx context.Context, request stubs.ConnectArcadeRequestObject) (stubs.ConnectArcadeResponseObject, error) {
	connection, err := s.directory.ConnectArcade(ctx, callerOf(ctx), s.servers, *request.Body)
	return stubs.ConnectArcade200JSONResponse{Success: true, Data: connection}, err
}

// SearchApis finds OpenAPI documents.
func (s *Server) SearchApis(ctx context.Context, request stubs.SearchApisRequestObject) (stubs.SearchApisResponseObject, error) {
	reply, err := s.directory.APIs(ctx, request.Params)
	return stubs.SearchApis200JSONResponse(reply), err
}
