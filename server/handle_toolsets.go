package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
)

// ListToolsets lists the toolsets that the caller knows of.
func (s *Server) ListToolsets(ctx context.Context, _ stubs.ListToolsetsRequestObject) (stubs.ListToolsetsResponseObject, error) {
	return stubs.ListToolsets200JSONResponse{Success: true, Data: s.toolsets.List(callerOf(ctx))}, nil
}

// CreateToolset makes a toolset.
func (s *Server) CreateToolset(ctx context.Context, request stubs.CreateToolsetRequestObject) (stubs.CreateToolsetResponseObject, error) {
	definition := *request.Body
	definition.OrganizationID = new(organizationOf(request.Params.XOrganizationID, definition.OrganizationID))
	toolset, err := s.toolsets.Create(ctx, callerOf(ctx), definition)
	return stubs.CreateToolset201JSONResponse{Success: true, Data: toolset}, err
}

// GetToolset reads a toolset.
func (s *Server) GetToolset(ctx context.Context, request stubs.GetToolsetRequestObject) (stubs.GetToolsetResponseObject, error) {
	toolset, err := s.toolsets.Get(callerOf(ctx), request.ID)
	return stubs.GetToolset200JSONResponse{Success: true, Data: toolset}, err
}

// UpdateToolset changes a toolset.
func (s *Server) UpdateToolset(ctx context.Context, request stubs.UpdateToolsetRequestObject) (stubs.UpdateToolsetResponseObject, error) {
	toolset, err := s.toolsets.Update(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.UpdateToolset200JSONResponse{Success: true, Data: toolset}, err
}

// DeleteToolset removes a toolset and the keys that are confined to it.
func (s *Server) DeleteToolset(ctx context.Context, request stubs.DeleteToolsetRequestObject) (stubs.DeleteToolsetResponseObject, error) {
	return stubs.DeleteToolset200JSONResponse{DoneJSONResponse: done}, s.toolsets.Delete(ctx, callerOf(ctx), request.ID)
}
