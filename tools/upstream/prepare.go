package upstream

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Prepare implements tools.Preparer. A server that starts anew may have been upgraded, so its tools are read
// before the call is judged.
func (s *Server) Prepare(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	record, r := s.record.Load(), relay{Request: request, server: s}
	// Which child serves a client's roots is known only once the client has been asked.
	if request.Tool.StandsIn || record.Roots || record.AutoUpdate && !tools.MayHold(s.current().Approval) {
		return nil, nil
	}
	conn, err := s.connFor(ctx, request.Caller, r.preferredEra(), nil)
	if err != nil {
		err = s.explain(request.Caller, err)
		s.count(err)
		return nil, err
	}
	select {
	case <-conn.listed:
	case <-conn.life.Done():
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// settingsOf returns what decides where a server's calls go and which are held.
func settingsOf(record *store.Server) string {
	location := record.Location
	location.Challenge, location.Hidden, location.MaxInFlight = nil, nil, 0
	text, _ := json.Marshal(struct { // Both have been stored as JSON.
		Location store.Location
		Approval store.ApprovalRules
	}{location, approvalRules(record)}, json.Deterministic(true), wire.Lenient)
	return string(text)
}
