//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// batchFlags choose the servers to connect or disconnect.
type batchFlags struct {
	manageFlags
	Servers []string `arg:"" optional:"" name:"server" help:"A slug, name or id."`
	All     bool     `help:"Your personal MCP servers, and those that you manage in --org or else your key's organization."`
}

type connectCommand struct{ batchFlags }

func (c *connectCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	return c.apply(ctx, t, data, api.BatchActionConnect)
}

type disconnectCommand struct{ batchFlags }

func (c *disconnectCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	return c.apply(ctx, t, data, api.BatchActionDisconnect)
}

func (f batchFlags) apply(ctx context.Context, t terminal, data dataDir, action api.BatchAction) error {
	if f.All == (len(f.Servers) > 0) {
		return fmt.Errorf("%s takes either servers or --all", action)
	}
	g, sources, err := f.list(ctx, data)
	if err == nil && !f.All {
		sources, err = findSources(sources, f.Servers)
	}
	if err != nil {
		return err
	}
	slugs := map[string]string{}
	var ids []string
	for _, s := range sources {
		if f.All && !f.covers(s) {
			continue
		}
		if s.kind() == kindMCP {
			slugs[s.id], ids = s.slug, append(ids, s.id)
		} else if !f.All {
			return tools.Errorf(tools.CodeBadRequest, "%s is %s, and %s is for MCP servers", s.slug, s.noun(), action).
				WithHint("Its tools are offered until you run: toolyard remove %s", s.slug)
		}
	}
	entries, err := g.batch(ctx, action, ids)
	if err != nil {
		return err
	}
	var failures []error
	for _, entry := range entries {
		switch slug := slugs[entry.ID]; {
		case !entry.Ok:
			failures = append(failures, tools.Errorf(tools.CodeConnectFailed, "%s", entry.Error).WithHint("Run: toolyard status %s", slug))
		case f.JSON:
		case entry.waiting != nil:
			printWaiting(t.out, entry.waiting)
		case action == api.BatchActionConnect:
			say(t.out, "Connected %s: %s.", slug, tools.Counted(entry.ToolCount, "tool"))
		default:
			say(t.out, "Disconnected %s.", slug)
		}
	}
	if f.JSON {
		failures = append(failures, printJSON(t.out, entries))
	}
	return errors.Join(failures...)
}

// covers reports whether --all takes a source. It reaches into no organization that the user may not have in mind.
func (f batchFlags) covers(s source) bool {
	return s.org.ID == "" || s.org.Role != api.RoleMember && (s.org.Current || f.Org != "")
}

// batchEntry is what became of one server.
type batchEntry struct {
	api.BatchEntry
	// SetupURL and waiting are set if it connected and wants the caller's own sign-in or secrets.
	SetupURL string `json:"setupUrl,omitempty"`
	waiting  *api.Connection
}

// maxBatch is the contract's limit on the servers in one batch or import.
const maxBatch = 1000

// batch sends nothing for no ids, where the operation would act on every server.
func (g *gateway) batch(ctx context.Context, action api.BatchAction, ids []string) ([]batchEntry, error) {
	entries := []batchEntry{}
	for some := range slices.Chunk(ids, maxBatch) {
		reply, err := decode[api.BatchReply](g.manage.BatchServers(ctx, api.Batch{Action: action, ServerIds: some}))
		if err != nil {
			return nil, err
		}
		entries = append(entries, tools.Map(reply.Data, func(entry api.BatchEntry) batchEntry { return batchEntry{BatchEntry: entry} })...)
	}
	if action != api.BatchActionConnect {
		return entries, nil
	}
	all, err := g.connections(ctx)
	for i := range entries {
		if entry, waiting := &entries[i], all.waiting(entries[i].ID); entry.Ok && waiting != nil {
			// The one tool that the gateway counts only stands in for the server's.
			entry.SetupURL, entry.waiting, entry.ToolCount = waiting.URL, waiting, 0
		}
	}
	return entries, err
}
