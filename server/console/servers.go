package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const serversPath = "/servers"

func (c *Console) serverRoutes() []route {
	const one = serversPath + "/:id"
	return append(c.newServerRoutes(), []route{
		{path: serversPath, get: signedIn(c.showServers)},
		{path: one, get: c.withServer(showServer)},
		{path: one + "/tools", get: c.withServer(showServerList(tools.Tools)), post: c.withServer(c.overrideApproval)},
		{path: one + "/resources", get: c.withServer(showServerList(tools.Resources, tools.Templates))},
		{path: one + "/prompts", get: c.withServer(showServerList(tools.Prompts))},
		{path: one + "/updates", get: c.withServer(c.showUpdates)},
		{path: one + "/updates/:update", get: c.withServer(c.showUpdate), post: c.withServer(c.applyUpdate)},
		{path: one + "/settings", get: c.withServer(showServerSettings), post: c.withServer(c.changeServer)},
		{path: one + "/rules", get: c.withServer(showServerSettings), post: c.withServer(c.changeServerRules)},
		{path: one + "/connect", post: c.serverAction("connectServer", c.Servers.Connect, "Connected.")},
		{path: one + "/disconnect", post: c.serverAction("disconnectServer", c.Servers.Disconnect, "Disconnected. Clients no longer see its tools.")},
		{path: one + "/discover", post: c.serverAction("discoverServer", c.Servers.Discover, "Its lists were read again.")},
		{path: one + "/delete", post: c.withServer(c.deleteServer)},
	}...)
}

func (c *Console) showServers(v *visit) error {
	all, matches := c.Servers.Briefs(v.caller()), v.queryMatcher()
	found := slices.DeleteFunc(slices.Clone(all), func(s upstream.Brief) bool { return !matches(s.Name, s.Slug, locationText(s.Server)) })
	slices.SortFunc(found, func(a, b upstream.Brief) int { return cmp.Compare(a.Slug, b.Slug) })
	return v.show(serversPage(v, len(all), found), nil)
}

// withServer gives a handler the server that the path names.
func (c *Console) withServer(handle func(*visit, upstream.Brief) error) handler {
	return signedIn(func(v *visit) error {
		server, err := c.Servers.Brief(v.caller(), v.Param("id"))
		if err != nil {
			return err
		}
		return handle(v, server)
	})
}

func showServer(v *visit, s upstream.Brief) error { return v.show(serverPage(v, s), nil) }

func (c *Console) serverAction(operationID string, act func(context.Context, *tools.Caller, string) (api.Server, error), done string) handler {
	return c.withServer(func(v *visit, s upstream.Brief) error {
		err := v.change(operationID, nil, func() error { return errorOf(act(v.ctx(), v.caller(), s.ID)) }, s.ID)
		return v.endAtServer(s.ID, done, err)
	})
}

// endAtServer goes to a server's page, which itself says why the server did not connect.
func (v *visit) endAtServer(id, done string, err error) error {
	if tools.HasCode(err, tools.CodeConnectFailed) {
		return v.redirect(sourcePage(id))
	} else if err != nil {
		return err
	}
	return v.done(sourcePage(id), done)
}

func (c *Console) deleteServer(v *visit, s upstream.Brief) error {
	if err := v.change("deleteServer", nil, func() error { return c.Servers.Delete(v.ctx(), v.caller(), s.ID) }, s.ID); err != nil {
		return err
	}
	return v.done(serversPath, s.Name+" is removed.")
}

// mayChangeServer holds for those who manage it, and for a program only if they are operators too.
func (v *visit) mayChangeServer(s upstream.Brief) bool {
	return v.managesSource(s.UserID, s.OrganizationID) && (v.caller().Operator || s.Transport != api.TransportSTDIO)
}

// locationText is a server's URL or its command line, masked as the API masks them.
func locationText(s api.Server) string {
	return cmp.Or(optional.Value(s.EndpointURL), strings.TrimSpace(optional.Value(s.Command)+" "+shellquote.Join(s.Args...)))
}

func serverTabs(v *visit, s upstream.Brief) []tab {
	page, items := sourcePage(s.ID), s.Listing.Items
	all := []tab{
		{"Status", page, 0},
		{"Tools", page + "/tools", s.ToolCount},
		{"Resources", page + "/resources", len(items[tools.Resources]) + len(items[tools.Templates])},
		{"Prompts", page + "/prompts", len(items[tools.Prompts])},
		{"Updates", page + "/updates", len(s.WaitingUpdates)},
	}
	if v.managesSource(s.UserID, s.OrganizationID) {
		all = append(all, tab{"Settings", page + "/settings", 0})
	}
	return all
}

// offered is an entry of one of a server's lists.
type offered struct {
	*tools.Item
	kind tools.Kind
}

func (o offered) definition() wire.Object {
	return wire.AsObject(o.Append(nil, o.kind, o.Key, wire.Stateless))
}

// argumentNames lists a prompt's.
func (o offered) argumentNames() string {
	return strings.Join(tools.Map(o.definition().Array("arguments"), func(each wire.Value) string { return wire.AsObject(each).Text("name") }), ", ")
}

func showServerList(kinds ...tools.Kind) func(*visit, upstream.Brief) error {
	return func(v *visit, s upstream.Brief) error {
		var found []offered
		total, matches := 0, v.queryMatcher()
		for _, kind := range kinds {
			for _, item := range s.Listing.Items[kind] {
				if item.Tool != nil && item.Tool.StandsIn {
					continue
				}
				if total++; matches(item.Key) {
					found = append(found, offered{item, kind})
				}
			}
		}
		return v.show(serverListPage(v, s, tools.Kinds[kinds[0]].Member, total, found), nil)
	}
}

func needsApproval(s upstream.Brief, tool *tools.Tool) bool {
	return tools.Requires(store.ApprovalRules{Level: string(optional.Value(s.Approval)), Overrides: optional.Value(s.ApprovalOverrides)}, tool)
}

// overrideApproval holds one tool's calls or lets them through. It keeps no override that says what the level does.
func (c *Console) overrideApproval(v *visit, s upstream.Brief) error {
	item, required := s.Listing.Find(tools.Tools, v.form.Get("tool")), v.form.Get("hold") == "yes"
	if item == nil {
		return s.Listing.MissingTool(v.form.Get("tool"))
	}
	overrides := api.ApprovalOverrides{}
	maps.Copy(overrides, optional.Value(s.ApprovalOverrides))
	delete(overrides, item.Key)
	if s.ApprovalOverrides = &overrides; needsApproval(s, item.Tool) != required {
		overrides[item.Key] = required
	}
	if err := c.updateServer(v, s.ID, api.ServerChange{ApprovalOverrides: &overrides}); err != nil {
		return err
	} else if required {
		return v.done(v.here(), "Calls of "+item.Key+" now wait for approval.")
	}
	return v.done(v.here(), "Calls of "+item.Key+" no longer wait for approval.")
}

func (c *Console) updateServer(v *visit, id string, change api.ServerChange) error {
	return v.change("updateServer", change, func() error { return errorOf(c.Servers.Update(v.ctx(), v.caller(), id, change)) }, id)
}
