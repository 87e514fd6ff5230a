//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type toolsCommand struct {
	apiFlags
	Slug   string  `arg:"" optional:"" name:"slug" help:"List only the tools of the server or REST API with this slug."`
	Search *string `placeholder:"QUERY" help:"List the tools that best fit these words, best first."`
	Limit  *int    `placeholder:"N" help:"How many a search lists (default 10, at most 50)."`
}

func (c *toolsCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	if c.Search != nil {
		return c.search(ctx, t, g)
	} else if c.Limit != nil {
		return errors.New("--limit goes only with --search")
	}
	var slug *string
	if c.Slug != "" {
		// The mcp key cannot look a source up, so a name is turned into a slug as the gateway does it.
		slug = new(tools.NewSlug(c.Slug, nil))
	}
	listed, err := g.listTools(ctx, api.ListToolsParams{Source: slug})
	if err != nil {
		return err
	} else if slug != nil && len(listed) == 0 {
		return tools.Errorf(tools.CodeNotFound, "no connected server or REST API %q has tools", c.Slug).WithHint("Run: toolyard status")
	}
	if c.JSON {
		return printJSON(t.out, listed)
	}
	// Only the built-in tools have no slug in their names.
	if !slices.ContainsFunc(listed, func(tool json.RawMessage) bool { return strings.Contains(toolName(tool), "__") }) {
		defer say(t.err, "These are only the built-in tools. Add a server or a REST API with toolyard add, or see toolyard status.")
	}
	rows := toolTable(listed)
	return rows.print(t.out)
}

func (c *toolsCommand) search(ctx context.Context, t terminal, g *gateway) error {
	switch {
	case c.Slug != "":
		return errors.New("--search takes no slug; put the whole query in quotes, with the source's name if you like")
	case strings.TrimSpace(*c.Search) == "":
		return errors.New("--search needs some words")
	}
	found, err := g.listTools(ctx, api.ListToolsParams{Search: c.Search, Limit: c.Limit})
	if err != nil {
		return err
	} else if len(found) == 0 {
		defer say(t.err, "No tool fits. Try other words, or list them all with toolyard tools.")
	}
	return printListing(t.out, c.JSON, found, toolTable(found))
}

func toolTable(listed []json.RawMessage) table {
	rows := table{{"TOOL", "ACCESS", "DESCRIPTION"}}
	for _, raw := range listed {
		tool, access := members(raw), "write"
		if tool.Object("annotations").True("readOnlyHint") {
			access = "read"
		}
		rows.add(tool.Text("name"), access, summary(tool.Text("description")))
	}
	return rows
}

// rawToolPage is api.ToolPage with every member of each tool kept.
type rawToolPage struct {
	Data       []json.RawMessage `json:"data"`
	NextCursor string            `json:"nextCursor"`
}

func (g *gateway) listTools(ctx context.Context, params api.ListToolsParams) ([]json.RawMessage, error) {
	listed := []json.RawMessage{}
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		seen[cursor], params.Cursor = true, optional.Of(cursor)
		page, err := decode[rawToolPage](g.mcp.ListTools(ctx, &params))
		if err != nil {
			return nil, err
		}
		if listed, cursor = append(listed, page.Data...), page.NextCursor; cursor == "" {
			return listed, nil
		}
	}
	return nil, errors.New("the gateway's list of tools does not end")
}

func toolName(tool json.RawMessage) string { return members(tool).Text("name") }

func members(object json.RawMessage) wire.Object { return wire.AsObject(wire.Value(object)) }
