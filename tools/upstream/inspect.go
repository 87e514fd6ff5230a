package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	slowAnswer  = 2 * time.Second
	healthLimit = 5 * time.Second
)

// Health asks a server for a sign of life, starting it if it is only idle.
func (r *Registry) Health(ctx context.Context, caller *tools.Caller, id string) (api.Health, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return api.Health{}, err
	}
	return s.health(ctx, caller), nil
}

func (s *Server) health(ctx context.Context, caller *tools.Caller) api.Health {
	health := api.Health{ServerID: s.record.Load().ID, Status: api.HealthStatusUnavailable, ToolCount: s.toolCount(caller)}
	if !s.record.Load().Enabled {
		health.Message = "the server is disconnected"
		return health
	}
	var latency time.Duration
	var answered bool
	err := s.withAnyConn(ctx, caller, func(c *conn) (err error) {
		latency, err = c.ping(ctx)
		_, answered = errors.AsType[*wire.Error](err)
		return err
	})
	health.LatencyMs = latency.Milliseconds()
	switch {
	case err == nil && latency <= slowAnswer:
		health.Status = api.HealthStatusAvailable
	case err == nil:
		health.Status, health.Message = api.HealthStatusDegraded, "the server is slow to answer"
	case answered:
		health.Status, health.Message = api.HealthStatusDegraded, s.describeFailure(caller, err)
	default:
		health.Message = s.describeFailure(caller, err)
	}
	return health
}

// ping times the era's cheapest request.
func (c *conn) ping(ctx context.Context) (time.Duration, error) {
	method := wire.Ping
	if c.era == wire.Stateless {
		method = wire.Discover
	}
	start := time.Now()
	_, err := c.request(ctx, method, wire.Object{}, healthLimit)
	return time.Since(start), err
}

// Metrics returns a server's counts since the gateway started.
func (r *Registry) Metrics(caller *tools.Caller, id string) (api.Metrics, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return api.Metrics{}, err
	}
	record := s.record.Load()
	status, _ := s.status(caller)
	failures := s.failures.Load()
	metrics := api.Metrics{
		ServerID: id, Name: record.Name, Status: status, CachedToolCount: s.toolCount(caller), UpdatedAt: record.UpdatedAt,
		Circuit: api.Circuit{State: api.CircuitStateCLOSED, SuccessRate: 1, TotalCalls: s.calls.Load()},
	}
	if total := metrics.Circuit.TotalCalls; total > 0 {
		metrics.Circuit.SuccessRate = float64(total-failures) / float64(total)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		metrics.Circuit.State, metrics.Circuit.OpenedAt = api.CircuitStateHALFOPEN, new(s.failedAt.UTC())
	}
	metrics.Running = s.runningLanes()
	for _, l := range s.lanes {
		if s.failure != nil && l.conn == nil && time.Now().Before(l.retryAt) {
			metrics.Circuit.State = api.CircuitStateOPEN
		}
	}
	return metrics, nil
}

func (s *Server) checkConnected() error {
	if record := s.record.Load(); !record.Enabled {
		return tools.Disconnected(record.Slug)
	}
	return nil
}

func (r *Registry) findConnected(caller *tools.Caller, id string) (*Server, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return nil, err
	}
	return s, s.checkConnected()
}

// CheckConnected returns an error unless the id is that of a connected server that the caller sees.
func (r *Registry) CheckConnected(caller *tools.Caller, id string) error {
	_, err := r.findConnected(caller, id)
	return err
}

// Test calls a tool by the server's own name for it. A failed call is an outcome, not an error.
func (r *Registry) Test(ctx context.Context, caller *tools.Caller, id string, test api.ToolTest) (api.ToolTestOutcome, error) {
	s, err := r.findManaged(caller, id)
	if err == nil {
		err = s.checkConnected()
	}
	if err != nil {
		return api.ToolTestOutcome{}, err
	}
	start, entry := time.Now(), s.current()
	var reply *wire.Message
	err = entry.ListingFor(caller.UserID).MissingTool(test.ToolName)
	if item := entry.ListingFor(caller.UserID).Find(tools.Tools, test.ToolName); item != nil {
		reply, err = r.gate.Call(ctx, entry, item.Tool, tools.TestCall(caller, wire.Value(test.Arguments)))
	}
	outcome := api.ToolTestOutcome{
		ToolName: test.ToolName, ServerID: id, DurationMs: time.Since(start).Milliseconds(),
		Content: []api.RawObject{}, Error: failureText(reply, err),
	}
	if outcome.Ok = outcome.Error == ""; err == nil {
		outcome.Content, outcome.Output = rawObjects(reply.Result.Array("content")), api.RawObject(reply.Result.Value())
	}
	return outcome, nil
}

// Items asks a connected server for one of its lists.
func (r *Registry) Items(ctx context.Context, caller *tools.Caller, id string, kind tools.Kind) ([]api.RawObject, error) {
	s, err := r.findConnected(caller, id)
	if err != nil {
		return nil, err
	}
	var entries []wire.Value
	err = s.withAnyConn(ctx, caller, func(c *conn) (err error) {
		entries, err = c.list(ctx, kind)
		return err
	})
	if err != nil {
		return nil, s.explain(caller, err)
	}
	return rawObjects(entries), nil
}

// ReadResource reads a resource from a connected server.
func (r *Registry) ReadResource(ctx context.Context, caller *tools.Caller, id, uri string) (api.RawObject, error) {
	return r.ask(ctx, caller, id, wire.ReadResource, wire.Object{{Name: "uri", Value: wire.String(uri)}})
}

// Prompt has a connected server fill in a prompt.
func (r *Registry) Prompt(ctx context.Context, caller *tools.Caller, id string, prompt api.PromptRequest) (api.RawObject, error) {
	params := wire.Object{{Name: "name", Value: wire.String(prompt.Name)}, {Name: "arguments", Value: wire.Marshal(prompt.Arguments)}}
	return r.ask(ctx, caller, id, wire.GetPrompt, params)
}

func (r *Registry) ask(ctx context.Context, caller *tools.Caller, id, method string, params wire.Object) (api.RawObject, error) {
	s, err := r.findConnected(caller, id)
	if err != nil {
		return nil, err
	}
	reply, err := r.gate.Relay(ctx, s.current(), &tools.Request{Caller: caller, Via: "rest", Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	return api.RawObject(reply.Result.Value()), nil
}

func rawObjects(values []wire.Value) []api.RawObject {
	objects := make([]api.RawObject, 0, len(values))
	for _, value := range values {
		if value.Kind() == '{' {
			objects = append(objects, api.RawObject(value))
		}
	}
	return objects
}
