//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

type refreshCommand struct {
	manageFlags
	Names []string `arg:"" name:"name" help:"The slug, name or id of a REST API that was added by its document's URL."`
}

func (c *refreshCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, sources, err := c.find(ctx, data, c.Names)
	if err != nil {
		return err
	}
	for _, s := range sources {
		if s.kind() != kindREST {
			return fmt.Errorf("%s is %s, and refresh reads the document of a REST API", s.slug, s.noun())
		}
	}
	return c.forEach(t, sources, func(s source, result *outcome) error {
		reply, err := decode[api.RefreshReply](g.manage.RefreshIntegration(ctx, s.id))
		if err != nil {
			return err
		}
		result.RefreshOutcome = &reply.Data
		if !c.JSON {
			printRefresh(t.out, reply.Data)
		}
		return nil
	})
}

func printRefresh(w io.Writer, refresh api.RefreshOutcome) {
	changes := fmt.Sprintf("%d added, %d changed, %d removed", len(refresh.Added), len(refresh.Changed), len(refresh.Removed))
	if len(refresh.Added)+len(refresh.Changed)+len(refresh.Removed) == 0 {
		changes = "no operation changed"
	}
	integration := refresh.Integration
	say(w, "Refreshed %s: %s. Clients see %s", integration.Slug, changes, describeTools(integration.ToolCount, integration.Slug))
	printOperations(w, "Added", refresh.Added)
	printOperations(w, "Changed", refresh.Changed)
	printOperations(w, "Removed", refresh.Removed)
	printNotes(w, refresh.Skipped, refresh.Warnings)
}

func printOperations(w io.Writer, label string, ids []string) {
	const shown = 20
	if len(ids) > shown {
		say(w, "  %s: %s and %d more", label, strings.Join(ids[:shown], ", "), len(ids)-shown)
	} else if len(ids) > 0 {
		say(w, "  %s: %s", label, strings.Join(ids, ", "))
	}
}
