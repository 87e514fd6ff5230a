package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/stubs"
)

// ProbeEndpoint speaks MCP to a URL.
func (s *Server) ProbeEndpoint(ctx context.Context, request stubs.ProbeEndpointRequestObject) (stubs.ProbeEndpointResponseObject, error) {
	health, err := s.judge.Probe(ctx, callerOf(ctx), request.Body.EndpointURL)
	return stubs.ProbeEndpoint200JSONResponse{Success: true, Reachable: health.Status != api.ProbeStatusUnreachable, Data: health}, err
}

// ScoreQuality scores servers.
func (s *Server) ScoreQuality(ctx context.Context, request stubs.ScoreQualityRequestObject) (stubs.ScoreQualityResponseObject, error) {
	scores, err := s.judge.Score(ctx, callerOf(ctx), request.Body.Servers)
	return stubs.ScoreQuality200JSONResponse{Success: true, Data: scores}, err
}
