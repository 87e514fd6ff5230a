package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func oneServer(server api.Server) stubs.OneServerJSONResponse {
	return stubs.OneServerJSONResponse{Success: true, Data: server}
}

// ListServers lists servers.
func (s *Server) ListServers(ctx context.Context, request stubs.ListServersRequestObject) (stubs.ListServersResponseObject, error) {
	params := request.Params
	servers, err := s.servers.List(callerOf(ctx), filterOf(params.XOrganizationID, params.OrganizationID, params.All, params.Limit), optional.Value(params.Brief))
	return stubs.ListServers200JSONResponse{Success: true, Data: servers}, err
}

// CreateServer registers a server.
func (s *Server) CreateServer(ctx context.Context, request stubs.CreateServerRequestObject) (stubs.CreateServerResponseObject, error) {
	definition := *request.Body
	definition.OrganizationID = new(organizationOf(request.Params.XOrganizationID, definition.OrganizationID))
	server, err := s.servers.Create(ctx, callerOf(ctx), definition)
	return stubs.CreateServer201JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// GetServer reads a server.
func (s *Server) GetServer(ctx context.Context, request stubs.GetServerRequestObject) (stubs.GetServerResponseObject, error) {
	server, err := s.servers.Get(callerOf(ctx), request.ID)
	return stubs.GetServer200JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// UpdateServer changes a server.
func (s *Server) UpdateServer(ctx context.Context, request stubs.UpdateServerRequestObject) (stubs.UpdateServerResponseObject, error) {
	server, err := s.servers.Update(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.UpdateServer200JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// DeleteServer removes a server.
func (s *Server) DeleteServer(ctx context.Context, request stubs.DeleteServerRequestObject) (stubs.DeleteServerResponseObject, error) {
	return stubs.DeleteServer200JSONResponse{DoneJSONResponse: done}, s.servers.Delete(ctx, callerOf(ctx), request.ID)
}

// ConnectServer connects a server.
func (s *Server) ConnectServer(ctx context.Context, request stubs.ConnectServerRequestObject) (stubs.ConnectServerResponseObject, error) {
	server, err := s.servers.Connect(ctx, callerOf(ctx), request.ID)
	return stubs.ConnectServer200JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// DisconnectServer disconnects a server.
func (s *Server) DisconnectServer(ctx context.Context, request stubs.DisconnectServerRequestObject) (stubs.DisconnectServerResponseObject, error) {
	server, err := s.servers.Disconnect(ctx, callerOf(ctx), request.ID)
	return stubs.DisconnectServer200JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// DiscoverServer reads a server's lists again.
func (s *Server) DiscoverServer(ctx context.Context, request stubs.DiscoverServerRequestObject) (stubs.DiscoverServerResponseObject, error) {
	server, err := s.servers.Discover(ctx, callerOf(ctx), request.ID)
	return stubs.DiscoverServer200JSONResponse{OneServerJSONResponse: oneServer(server)}, err
}

// TestServerTool calls one of a server's tools.
func (s *Server) TestServerTool(ctx context.Context, request stubs.TestServerToolRequestObject) (stubs.TestServerToolResponseObject, error) {
	outcome, err := s.servers.Test(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.TestServerTool200JSONResponse{Success: true, Data: outcome}, err
}

// GetServerHealth checks a server.
func (s *Server) GetServerHealth(ctx context.Context, request stubs.GetServerHealthRequestObject) (stubs.GetServerHealthResponseObject, error) {
	health, err := s.servers.Health(ctx, callerOf(ctx), request.ID)
	return stubs.GetServerHealth200JSONResponse{Success: true, Data: health}, err
}

// GetServerMetrics reads a server's counts.
func (s *Server) GetServerMetrics(ctx context.Context, request stubs.GetServerMetricsRequestObject) (stubs.GetServerMetricsResponseObject, error) {
	metrics, err := s.servers.Metrics(callerOf(ctx), request.ID)
	return stubs.GetServerMetrics200JSONResponse{Success: true, Data: metrics}, err
}

// WatchServerProgress streams the events of the caller's calls on a server.
func (s *Server) WatchServerProgress(ctx context.Context, request stubs.WatchServerProgressRequestObject) (stubs.WatchServerProgressResponseObject, error) {
	return direct(func(w http.ResponseWriter) error {
		events, stop := s.servers.Watch(callerOf(ctx), request.ID)
		defer stop()
		elsewhere := s.progressElsewhere(ctx, request.ID)
		heartbeat := time.NewTicker(heartbeatEvery)
		defer heartbeat.Stop()
		mcp.StartEventStream(w)
		event := api.ProgressEvent{Type: api.ProgressEventTypeConnected, ServerID: request.ID, Timestamp: time.Now().UnixMilli()}
		for {
			if err := mcp.WriteEvent(w, fmt.Appendf(nil, "data: %s\n\n", wire.Marshal(event))); err != nil {
				return err
			}
			select {
			case event = <-events:
			case event = <-elsewhere:
			case now := <-heartbeat.C:
				event = api.ProgressEvent{Type: api.ProgressEventTypeHeartbeat, Timestamp: now.UnixMilli()}
			case <-ctx.Done():
				return nil
			case <-callerOf(ctx).Revoked:
				return nil
			case <-s.closing:
				return nil
			}
		}
	}), nil
}

// ListServerResources asks a server for its resources.
func (s *Server) ListServerResources(ctx context.Context, request stubs.ListServerResourcesRequestObject) (stubs.ListServerResourcesResponseObject, error) {
	items, err := s.servers.Items(ctx, callerOf(ctx), request.ID, tools.Resources)
	return stubs.ListServerResources200JSONResponse{ItemsJSONResponse: stubs.ItemsJSONResponse{Success: true, Data: items}}, err
}

// ReadServerResource reads a resource.
func (s *Server) ReadServerResource(ctx context.Context, request stubs.ReadServerResourceRequestObject) (stubs.ReadServerResourceResponseObject, error) {
	result, err := s.servers.ReadResource(ctx, callerOf(ctx), request.ID, request.Body.URI)
	return stubs.ReadServerResource200JSONResponse{ResultJSONResponse: stubs.ResultJSONResponse{Success: true, Data: result}}, err
}

// ListServerPrompts asks a server for its prompts.
func (s *Server) ListServerPrompts(ctx context.Context, request stubs.ListServerPromptsRequestObject) (stubs.ListServerPromptsResponseObject, error) {
	items, err := s.servers.Items(ctx, callerOf(ctx), request.ID, tools.Prompts)
	return stubs.ListServerPrompts200JSONResponse{ItemsJSONResponse: stubs.ItemsJSONResponse{Success: true, Data: items}}, err
}

// GetServerPrompt fills in a prompt.
func (s *Server) GetServerPrompt(ctx context.Context, request stubs.GetServerPromptRequestObject) (stubs.GetServerPromptResponseObject, error) {
	result, err := s.servers.Prompt(ctx, callerOf(ctx), request.ID, *request.Body)
	return stubs.GetServerPrompt200JSONResponse{ResultJSONResponse: stubs.ResultJSONResponse{Success: true, Data: result}}, err
}

// BatchServers acts on several servers.
func (s *Server) BatchServers(ctx context.Context, request stubs.BatchServersRequestObject) (stubs.BatchServersResponseObject, error) {
	return stubs.BatchServers200JSONResponse{Success: true, Data: s.servers.Batch(ctx, callerOf(ctx), *request.Body)}, nil
}

// ExportServers exports the caller's personal servers.
func (s *Server) ExportServers(ctx context.Context, _ stubs.ExportServersRequestObject) (stubs.ExportServersResponseObject, error) {
	bundle, err := s.servers.Export(callerOf(ctx))
	disposition := `attachment; filename="mcp-servers-` + bundle.ExportedAt.Format(time.DateOnly) + `.json"`
	return stubs.ExportServers200JSONResponse{Body: bundle, Headers: stubs.ExportServers200ResponseHeaders{ContentDisposition: disposition}}, err
}

// ImportServers registers a bundle's servers.
func (s *Server) ImportServers(ctx context.Context, request stubs.ImportServersRequestObject) (stubs.ImportServersResponseObject, error) {
	outcome, err := s.servers.Import(ctx, callerOf(ctx), *request.Body)
	return stubs.ImportServers200JSONResponse{Success: true, Data: outcome}, err
}
