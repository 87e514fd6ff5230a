package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// ListCompositions lists compositions.
func (s *Server) ListCompositions(ctx context.Context, request stubs.ListCompositionsRequestObject) (stubs.ListCompositionsResponseObject, error) {
	params := request.Params
	list, total, err := s.compositions.List(callerOf(ctx), filterOf(params.XOrganizationID, params.OrganizationID, params.All, params.Limit), optional.Value(params.Q))
	return stubs.ListCompositions200JSONResponse{Success: true, Total: total, Data: list}, err
}

// CreateComposition stores a draft.
func (s *Server) CreateComposition(ctx context.Context, request stubs.CreateCompositionRequestObject) (stubs.CreateCompositionResponseObject, error) {
	definition := *request.Body
	definition.OrganizationID = new(organizationOf(request.Params.XOrganizationID, definition.OrganizationID))
	created, err := s.compositions.Create(ctx, callerOf(ctx), definition)
	return stubs.CreateComposition200JSONResponse{Success: true, Data: created}, err
}

// GetComposition reads a composition.
func (s *Server) GetComposition(ctx context.Context, request stubs.GetCompositionRequestObject) (stubs.GetCompositionResponseObject, error) {
	found, err := s.compositions.Get(callerOf(ctx), request.ID)
	return stubs.GetComposition200JSONResponse{Success: true, Data: found}, err
}

// UpdateComposition changes a draft.
func (s *Server) UpdateComposition(ctx context.Context, request stubs.UpdateCompositionRequestObject) (stubs.UpdateCompositionResponseObject, error) {
	changed, err := s.compositions.Update(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.UpdateComposition200JSONResponse{Success: true, Data: changed}, err
}

// DeleteComposition removes a composition.
func (s *Server) DeleteComposition(ctx context.Context, request stubs.DeleteCompositionRequestObject) (stubs.DeleteCompositionResponseObject, error) {
	return stubs.DeleteComposition200JSONResponse{DoneJSONResponse: done}, s.compositions.Delete(ctx, callerOf(ctx), request.ID)
}

// PublishComposition freezes a draft as a tool.
func (s *Server) PublishComposition(ctx context.Context, request stubs.PublishCompositionRequestObject) (stubs.PublishCompositionResponseObject, error) {
	published, err := s.compositions.Publish(ctx, callerOf(ctx), request.ID)
	return stubs.PublishComposition200JSONResponse{Success: true, Data: published}, err
}

// RunComposition starts a run.
func (s *Server) RunComposition(ctx context.Context, request stubs.RunCompositionRequestObject) (stubs.RunCompositionResponseObject, error) {
	run, err := s.compositions.Run(ctx, callerOf(ctx), request.ID, optional.Value(request.Body))
	return stubs.RunComposition200JSONResponse{Success: true, Data: run}, err
}

// ListCompositionRuns lists the caller's runs.
func (s *Server) ListCompositionRuns(ctx context.Context, request stubs.ListCompositionRunsRequestObject) (stubs.ListCompositionRunsResponseObject, error) {
	runs, err := s.compositions.Runs(ctx, callerOf(ctx), request.ID, min(optional.Value(request.Params.Limit), maxListLimit))
	return stubs.ListCompositionRuns200JSONResponse{Success: true, Data: runs}, err
}

// GetCompositionRun reads a run.
func (s *Server) GetCompositionRun(ctx context.Context, request stubs.GetCompositionRunRequestObject) (stubs.GetCompositionRunResponseObject, error) {
	run, err := s.compositions.GetRun(ctx, callerOf(ctx), request.ID, request.ItemID)
	return stubs.GetCompositionRun200JSONResponse{Success: true, Data: run}, err
}

// CancelCompositionRun stops a run.
func (s *Server) CancelCompositionRun(ctx context.Context, request stubs.CancelCompositionRunRequestObject) (stubs.CancelCompositionRunResponseObject, error) {
	run, err := s.compositions.Cancel(ctx, callerOf(ctx), request.ID, request.ItemID)
	return stubs.CancelCompositionRun200JSONResponse{Success: true, Data: run}, err
}

// stillValid returns store.ErrNotFound if the credential that started a run is gone.
func (s *Server) stillValid(ctx context.Context, caller *tools.Caller) (err error) {
	valid := caller.Operator
	if caller.CredentialID != s.accessTokenID {
		valid, err = s.config.Store.HasCredential(ctx, caller.CredentialID)
	}
	if err == nil && !valid {
		return store.ErrNotFound
	}
	return err
}
