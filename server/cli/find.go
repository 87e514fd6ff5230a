//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type findCommand struct {
	apiFlags
	Words     []string `arg:"" optional:"" help:"Words that must all occur. With none, everything is listed."`
	APIs      bool     `name:"apis" help:"Find REST APIs' OpenAPI documents, and not MCP servers."`
	Source    string   `placeholder:"NAME" help:"Only curated, registry, smithery, glama, composio or arcade."`
	Category  string   `placeholder:"NAME" help:"Only this category or tag."`
	Transport string   `placeholder:"SSE|STDIO" help:"Only remote servers, or only programs."`
	Language  string   `placeholder:"NAME" help:"Only servers in this language, or packaged for it."`
	Limit     int      `default:"20" placeholder:"N" help:"Results on a page (default ${default})."`
	Page      int      `default:"1" placeholder:"N" help:"The page to show."`
}

func (c *findCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	if c.Limit < 1 || c.Page < 1 {
		return errors.New("--limit and --page must be at least 1")
	}
	g, err := c.reach(data)
	if err != nil {
		return err
	} else if c.APIs {
		return c.findAPIs(ctx, t, g)
	}
	page, err := decode[api.DirectoryPage](g.manage.SearchDirectory(ctx, &api.SearchDirectoryParams{
		Q: strings.Join(c.Words, " "), Source: c.Source, Category: c.Category, Transport: c.Transport, Language: c.Language, Page: &c.Page, PageSize: &c.Limit,
	}))
	if err != nil {
		return err
	} else if c.JSON {
		return printJSON(t.out, page)
	}
	rows := table{{"ID", "VERIFIED", "ADDS", "DESCRIPTION"}}
	for _, entry := range page.Data {
		adds := "-"
		if entry.CanAdd {
			adds = map[api.Transport]string{api.TransportSSE: "URL", api.TransportSTDIO: "command"}[optional.Value(entry.Transport)]
		}
		if entry.Deprecated {
			entry.Description = "(deprecated) " + entry.Description
		}
		rows.add(entry.ID, yesOrNo(entry.IsVerified), adds, summary(entry.Description))
	}
	if len(page.States) > 1 {
		page.States = slices.DeleteFunc(page.States, func(state api.SourceState) bool { return state.State == api.SourceStateStateUnsupported })
	}
	return printFound(t, rows, page.Pagination, page.States, "toolyard add --from ID")
}

func (c *findCommand) findAPIs(ctx context.Context, t terminal, g *gateway) error {
	if c.Source+c.Transport+c.Language != "" {
		return errors.New("--source, --transport and --language are for MCP servers, not for --apis")
	}
	page, err := decode[api.APIPage](g.manage.SearchApis(ctx, &api.SearchApisParams{Q: strings.Join(c.Words, " "), Category: c.Category, Page: &c.Page, Limit: &c.Limit}))
	if err != nil {
		return err
	} else if c.JSON {
		return printJSON(t.out, page)
	}
	rows := table{{"NAME", "PROVIDER", "DOCUMENT"}}
	for _, entry := range page.Data {
		rows.add(tools.Shorten(entry.Name, 50), entry.Provider, entry.SpecURL)
	}
	return printFound(t, rows, page.Pagination, page.States, "toolyard add NAME --openapi DOCUMENT")
}

// printFound keeps all but the table on stderr.
func printFound(t terminal, rows table, at api.Pagination, states api.SourceStates, addCommand string) error {
	defer printStates(t.err, states)
	if at.TotalCount == 0 {
		say(t.err, "Nothing matches.")
		return nil
	} else if err := rows.print(t.out); err != nil {
		return err
	}
	if at.TotalPages > 1 || at.Page > 1 {
		say(t.err, "Page %d of %d, with %s in all. For another, use --page.", at.Page, at.TotalPages, tools.Counted(at.TotalCount, "result"))
	}
	say(t.err, "To add one, run: %s", addCommand)
	return nil
}

// printStates says which sources the results may lack.
func printStates(w io.Writer, states api.SourceStates) {
	var offline, keyless []string
	for _, state := range states {
		switch {
		case state.State == api.SourceStateStateCurrent, state.State == api.SourceStateStateFetching && state.Complete:
		case state.State == api.SourceStateStateFetching:
			say(w, "%s is still being fetched (%d so far). Search again in a minute for more.", state.Source, state.Entries)
		case state.AgeSeconds != nil:
			say(w, "Searched %d entries of %s from %v ago. %s", state.Entries, state.Source, time.Duration(*state.AgeSeconds)*time.Second, state.Message)
		case state.State == api.SourceStateStateOffline:
			offline = append(offline, state.Source)
		case state.State == api.SourceStateStateNeedsKey && len(states) > 1 && !strings.Contains(state.Message, "refused"):
			keyless = append(keyless, state.Source)
		default:
			say(w, "Not searched: %s", state.Message)
		}
	}
	if offline != nil {
		say(w, "Not searched, because the gateway runs with --offline: %s", strings.Join(offline, ", "))
	}
	if keyless != nil {
		say(w, "Not searched, for want of a key: %s. With --source NAME, this says how to set one.", strings.Join(keyless, ", "))
	}
}
