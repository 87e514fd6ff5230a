package server

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
)

// SampleModel asks the operator's model for a message.
func (s *Server) SampleModel(ctx context.Context, request stubs.SampleModelRequestObject) (stubs.SampleModelResponseObject, error) {
	if err := s.servers.CheckConnected(callerOf(ctx), request.ID); err != nil {
		return nil, err
	}
	sample, err := s.sampler.Sample(ctx, callerOf(ctx), *request.Body)
	return stubs.SampleModel200JSONResponse{Success: true, Data: sample}, err
}
