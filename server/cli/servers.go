//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// manageFlags are for the commands that act on registered servers.
type manageFlags struct {
	serverFlag
	jsonFlag
	Org string `placeholder:"ID" help:"The organization to act in."`
}

// list returns the personal servers and the organization's, by slug.
func (f manageFlags) list(ctx context.Context, data dataDir) (*gateway, []api.Server, error) {
	g, err := f.reach(data)
	if err != nil {
		return nil, nil, err
	}
	servers, err := decode[api.ServerList](g.manage.ListServers(ctx, &api.ListServersParams{All: new(true), OrganizationID: unlessZero(f.Org)}))
	slices.SortFunc(servers.Data, func(a, b api.Server) int { return strings.Compare(a.Slug, b.Slug) })
	return g, servers.Data, err
}

// findServer looks a server up by id or slug, which are unique, and then by name, which need not be.
func findServer(servers []api.Server, wanted string) (api.Server, error) {
	var named []string
	var found api.Server
	for _, server := range servers {
		if server.ID == wanted || server.Slug == wanted {
			return server, nil
		}
		if strings.EqualFold(server.Name, wanted) {
			found, named = server, append(named, server.Slug)
		}
	}
	switch len(named) {
	case 0:
		return found, tools.Errorf(tools.CodeNotFound, "there is no server %q", wanted).WithHint("Run: toolyard status")
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("several servers are named %q; use a slug: %s", wanted, strings.Join(named, ", "))
}

// findServers finds all or none, so that a mistyped name changes nothing.
func findServers(servers []api.Server, wanted []string) (found []api.Server, err error) {
	for _, name := range wanted {
		server, err := findServer(servers, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, func(other api.Server) bool { return other.ID == server.ID }) {
			found = append(found, server)
		}
	}
	return found, nil
}

type removeCommand struct {
	manageFlags
	Servers []string `arg:"" name:"server" help:"A slug, name or id."`
}

// removal is what remove --json prints for each server.
type removal struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Ok    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

func (c *removeCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, servers, err := c.list(ctx, data)
	if err != nil {
		return err
	}
	if servers, err = findServers(servers, c.Servers); err != nil {
		return err
	}
	var removals []removal
	var failures []error
	for _, server := range servers {
		_, err := decode[api.DoneReply](g.manage.DeleteServer(ctx, server.ID))
		outcome := removal{ID: server.ID, Name: server.Name, Ok: err == nil}
		if err != nil {
			outcome.Error, failures = err.Error(), append(failures, fmt.Errorf("%s: %w", server.Slug, err))
		} else if !c.JSON {
			say(t.out, "Removed %s.", server.Slug)
		}
		removals = append(removals, outcome)
	}
	if c.JSON {
		failures = append(failures, printJSON(t.out, removals))
	}
	return errors.Join(failures...)
}

// batchFlags choose the servers to connect or disconnect.
type batchFlags struct {
	manageFlags
	Servers []string `arg:"" optional:"" name:"server" help:"A slug, name or id."`
	All     bool     `help:"Every server that status lists."`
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
	g, servers, err := f.list(ctx, data)
	if err == nil && !f.All {
		servers, err = findServers(servers, f.Servers)
	}
	if err != nil {
		return err
	}
	slugs := map[string]string{}
	var ids []string
	for _, server := range servers {
		slugs[server.ID], ids = server.Slug, append(ids, server.ID)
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
		case action == api.BatchActionConnect:
			say(t.out, "Connected %s: %s.", slug, count(entry.ToolCount, "tool"))
		default:
			say(t.out, "Disconnected %s.", slug)
		}
	}
	if f.JSON {
		failures = append(failures, printJSON(t.out, entries))
	}
	return errors.Join(failures...)
}

// maxBatch is the contract's limit on the servers in one batch or import.
const maxBatch = 1000

// batch sends nothing for no ids, where the operation would act on every server.
func (g *gateway) batch(ctx context.Context, action api.BatchAction, ids []string) ([]api.BatchEntry, error) {
	entries := []api.BatchEntry{}
	for some := range slices.Chunk(ids, maxBatch) {
		reply, err := decode[api.BatchReply](g.manage.BatchServers(ctx, api.Batch{Action: action, ServerIds: some}))
		if err != nil {
			return nil, err
		}
		entries = append(entries, reply.Data...)
	}
	return entries, nil
}
