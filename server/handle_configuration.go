package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools/configuration"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
)

func (s *Server) configuration() configuration.Service {
	return configuration.Service{
		Store: s.config.Store, Catalog: s.catalog, Servers: s.servers, Integrations: s.integrations, Toolsets: s.toolsets, Compositions: s.compositions,
		Log: s.gate.Log, Logger: s.config.Logger,
	}
}

// ExportConfiguration describes one owner's entries.
func (s *Server) ExportConfiguration(ctx context.Context, request stubs.ExportConfigurationRequestObject) (stubs.ExportConfigurationResponseObject, error) {
	scope := reconcile.Scope{Caller: callerOf(ctx), OrganizationID: organizationOf(request.Params.XOrganizationID, request.Params.OrganizationID)}
	described, warnings, err := s.configuration().Export(ctx, scope)
	return stubs.ExportConfiguration200JSONResponse{Success: true, Data: described, Warnings: warnings}, err
}

// ApplyConfiguration makes one owner's entries match a configuration.
func (s *Server) ApplyConfiguration(ctx context.Context, request stubs.ApplyConfigurationRequestObject) (stubs.ApplyConfigurationResponseObject, error) {
	scope := reconcile.Scope{Caller: callerOf(ctx), OrganizationID: organizationOf(request.Params.XOrganizationID, request.Body.OrganizationID)}
	outcome, err := s.configuration().Apply(ctx, scope, *request.Body)
	return stubs.ApplyConfiguration200JSONResponse{Success: true, Data: outcome}, err
}
