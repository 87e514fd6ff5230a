package load

import (
	"context"
	"fmt"
)

// Step has one of the clients take the workload's step once.
func (c Clients) Step(ctx context.Context, client int) error { return c[client].step(ctx) }

// Ask has the first client send any MCP request, and expects a result that holds want. Name is the tool, prompt
// or resource that it is about, if any, and more holds the other members of its params.
func (c Clients) Ask(ctx context.Context, method, name, want string, more ...string) error {
	s, member := c[0], "name"
	if s.header.Del("Mcp-Name"); name == "" {
		return s.call(ctx, method, want, more...)
	} else if method == "resources/read" {
		member = "uri"
	}
	if s.Protocol == Stateless {
		s.header.Set("Mcp-Name", name)
	}
	return s.call(ctx, method, want, append(more, fmt.Sprintf("%q:%q", member, name))...)
}
