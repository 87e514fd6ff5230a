//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

type removeCommand struct {
	manageFlags
	Names []string `arg:"" name:"name" help:"The slug, name or id of a server or REST API."`
}

func (c *removeCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, sources, err := c.find(ctx, data, c.Names)
	if err != nil {
		return err
	}
	return c.forEach(t, sources, func(s source, _ *outcome) error {
		remove := g.manage.DeleteServer
		if s.kind() == kindREST {
			remove = g.manage.DeleteIntegration
		}
		_, err := decode[api.DoneReply](remove(ctx, s.id))
		if err == nil && !c.JSON {
			say(t.out, "Removed %s.", s.slug)
		}
		return err
	})
}
