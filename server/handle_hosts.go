package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/link"
)

// ListHosts lists the hosts that the caller knows of.
func (s *Server) ListHosts(ctx context.Context, _ stubs.ListHostsRequestObject) (stubs.ListHostsResponseObject, error) {
	return stubs.ListHosts200JSONResponse{Success: true, Data: s.work.Hosts.List(callerOf(ctx))}, nil
}

// EnrollHost adds a host of the caller's.
func (s *Server) EnrollHost(ctx context.Context, request stubs.EnrollHostRequestObject) (stubs.EnrollHostResponseObject, error) {
	definition := *request.Body
	definition.OrganizationID = new(organizationOf(request.Params.XOrganizationID, definition.OrganizationID))
	host, err := s.work.Hosts.Enroll(ctx, callerOf(ctx), definition)
	return stubs.EnrollHost201JSONResponse{Success: true, Data: host}, err
}

// UpdateHost renames or shares a host.
func (s *Server) UpdateHost(ctx context.Context, request stubs.UpdateHostRequestObject) (stubs.UpdateHostResponseObject, error) {
	host, err := s.work.Hosts.Update(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.UpdateHost200JSONResponse{Success: true, Data: host}, err
}

// RemoveHost forgets a host and ends its link.
func (s *Server) RemoveHost(ctx context.Context, request stubs.RemoveHostRequestObject) (stubs.RemoveHostResponseObject, error) {
	return stubs.RemoveHost200JSONResponse{DoneJSONResponse: done}, s.work.Hosts.Remove(ctx, callerOf(ctx), request.ID)
}

// LinkHost keeps a host's connection. It lasts through the draining of calls, which may need it.
func (s *Server) LinkHost(ctx context.Context, _ stubs.LinkHostRequestObject) (stubs.LinkHostResponseObject, error) {
	request, caller := admission(ctx).Request, callerOf(ctx)
	if !strings.EqualFold(request.Header.Get("Upgrade"), "websocket") {
		return nil, tools.Errorf(tools.CodeBadRequest, "this is not a WebSocket handshake").WithHint("A proxy must pass on the Upgrade and Connection headers.")
	}
	if err := s.work.Hosts.CheckVacant(caller.CredentialID); err != nil {
		return nil, err
	}
	return direct(func(w http.ResponseWriter) error {
		if linked, err := link.Accept(w, request); err == nil {
			s.work.Hosts.Serve(caller.CredentialID, linked, caller.Revoked, s.drained)
		}
		return nil
	}), nil
}
