package compose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Configured returns a composition as a configuration has it: its published version if it has one. A later
// draft is reported and left out.
func (g *Registry) Configured(caller *tools.Caller, id string) (entry api.ConfiguredComposition, hasLaterDraft bool, err error) {
	c, err := g.findManaged(caller, id)
	if err != nil {
		return entry, false, err
	}
	content := g.portable(caller, c.live())
	entry = api.ConfiguredComposition{Description: content.Description, Nodes: content.Nodes, Draft: c.published == nil}
	if content.Name != c.Slug {
		entry.Name = content.Name
	}
	if len(content.Tags) > 0 {
		entry.Tags = &content.Tags
	}
	if len(content.Edges) > 0 {
		entry.Edges = &content.Edges
	}
	return entry, g.hasLaterDraft(caller, c), nil
}

// live returns the graph that clients get, or else the draft.
func (c *composition) live() graph {
	if c.published != nil {
		return c.published.Graph
	}
	return c.draft
}

func (g *Registry) hasLaterDraft(caller *tools.Caller, c *composition) bool {
	return compareGraphs(g.portable(caller, c.live()), g.portable(caller, c.draft)) != nil
}

// portable returns a graph that names each tool as /mcp does, and so holds no id of this installation.
func (g *Registry) portable(caller *tools.Caller, content graph) graph {
	content.Nodes = append([]api.CompositionNode{}, content.Nodes...)
	for i := range content.Nodes {
		n := &content.Nodes[i]
		if n.Type != api.CompositionNodeTypeMCPSERVER || n.ToolName == "" && n.ServerID == "" {
			continue
		}
		config := wire.AsObject(wire.Value(n.Config))
		name := cmp.Or(n.ToolName, config.Text("tool"))
		if slug := g.slugOf(caller, n.ServerID); slug != "" {
			name = tools.PublicName(slug, name)
		} else if n.ServerID != "" {
			name = cmp.Or(config.Text("tool"), name) // The source is gone.
		}
		config = slices.Insert(config.Without("tool"), 0, wire.Member{Name: "tool", Value: wire.String(name)})
		n.ServerID, n.ToolName, n.Config = "", "", api.RawObject(config.Value())
	}
	return content
}

// slugOf returns "" for a source that is gone, and for someone else's.
func (g *Registry) slugOf(caller *tools.Caller, id string) string {
	if entry, err := g.Catalog.Find(caller, id); err == nil {
		return entry.Slug
	}
	return ""
}

// Calls returns the slugs of the catalog entries whose tools a composition names.
func Calls(wanted api.ConfiguredComposition) (slugs []string) {
	for _, n := range wanted.Nodes {
		if n.Type == api.CompositionNodeTypeMCPSERVER {
			slugs = append(slugs, slugIn(toolOf(n)))
		}
	}
	return slugs
}

func toolOf(n api.CompositionNode) string { return wire.AsObject(wire.Value(n.Config)).Text("tool") }

func slugIn(tool string) string {
	slug, _, _ := strings.Cut(tool, "__")
	if slug == tools.Workflows {
		return tool
	}
	return slug
}

// compareGraphs goes by the nodes' ids. Their order counts too, but is named only if nothing else differs.
func compareGraphs(before, after graph) []api.FieldChange {
	type outline struct {
		Name        string                `json:"name,omitempty"`
		Description string                `json:"description,omitempty"`
		Tags        []string              `json:"tags,omitempty"`
		Nodes       map[string]wire.Value `json:"nodes,omitempty"`
		Edges       []api.CompositionEdge `json:"edges,omitempty"`
	}
	outlineOf := func(content graph) outline {
		nodes := map[string]wire.Value{}
		for _, n := range content.Nodes {
			nodes[n.ID] = wire.AsObject(wire.Marshal(n)).Without("id").Value()
		}
		return outline{content.Name, content.Description, content.Tags, nodes, content.Edges}
	}
	if changes := reconcile.ComparePlain(outlineOf(before), outlineOf(after)); changes != nil {
		return changes
	}
	order := func(content graph) map[string][]string {
		return map[string][]string{"order of nodes": tools.Map(content.Nodes, func(n api.CompositionNode) string { return n.ID })}
	}
	return reconcile.ComparePlain(order(before), order(after))
}

// Prospect says what else the same configuration does to an entry, by its slug in the catalog.
type Prospect func(slug string) (changes, goes bool)

// Plan says how a composition comes to be as wanted. The tools of a source that changes are checked only
// when the plan is carried out.
func (g *Registry) Plan(target reconcile.Target, wanted api.ConfiguredComposition, prospect Prospect) (plan reconcile.Plan, err error) {
	caller, c := target.Caller, &composition{}
	c.ID, c.Slug, c.UserID, c.OrganizationID = "new", target.Slug, caller.UserID, optional.Of(target.OrganizationID)
	if c.draft.Name = target.Slug; target.ID != "" {
		if c, err = g.findManaged(caller, target.ID); err != nil {
			return plan, err
		}
	}
	content := graph{
		cmp.Or(wanted.Name, target.Slug), wanted.Description, optional.Value(wanted.Tags), wanted.Nodes, append([]api.CompositionEdge{}, optional.Value(wanted.Edges)...),
	}
	before := c.live()
	if wanted.Draft {
		before = c.draft
	}
	plan.Changes = compareGraphs(g.portable(caller, before), g.portable(caller, content))
	if target.ID != "" && !wanted.Draft && c.published == nil {
		plan.Changes = append(plan.Changes, api.FieldChange{Field: "draft", From: api.RawValue("true")})
	} else if plan.Changes == nil && !wanted.Draft && g.canRebind(caller, c, prospect) {
		plan.Changes = []api.FieldChange{{Field: "tools", To: api.RawValue(wire.String("bound to a source that has taken a removed one's slug"))}}
	}
	differs := plan.Changes != nil || target.ID == ""
	if err := g.checkWanted(caller, c, content, wanted.Draft, differs, prospect); err != nil || !differs {
		return plan, err
	}
	if !wanted.Draft && c.published != nil && g.hasLaterDraft(caller, c) {
		plan.Effect = "replaces a draft that was never published"
	}
	plan.Do = func(ctx context.Context) (string, error) { return g.storeWanted(ctx, target, content, wanted.Draft) }
	return plan, nil
}

// canRebind reports whether a published version is bound to a source that is gone, and another has or gets its slug.
func (g *Registry) canRebind(caller *tools.Caller, c *composition, prospect Prospect) bool {
	named := g.portable(caller, c.live())
	for i, n := range c.live().Nodes {
		if n.Type == api.CompositionNodeTypeMCPSERVER && n.ServerID != "" && g.slugOf(caller, n.ServerID) == "" {
			changes, _ := prospect(slugIn(toolOf(named.Nodes[i])))
			if _, _, err := g.Catalog.Resolve(authorOf(caller, c), "", toolOf(named.Nodes[i])); changes || err == nil {
				return true
			}
		}
	}
	return false
}

// checkWanted finds what saving and publishing would refuse, as far as that can be known beforehand.
func (g *Registry) checkWanted(caller *tools.Caller, c *composition, content graph, draft, differs bool, prospect Prospect) error {
	found := problems{}
	for _, n := range content.Nodes {
		if n.Type == api.CompositionNodeTypeMCPSERVER && (n.ServerID != "" || n.ToolName != "") {
			found.add("nodes."+n.ID, "must name its tool in config.tool, since serverId holds on one installation only")
		} else if _, goes := prospect(slugIn(toolOf(n))); goes && !draft {
			found.add("nodes."+n.ID, "calls %s, which pruning would remove", toolOf(n))
		}
	}
	if len(found) > 0 || !differs {
		return found.err()
	} else if _, err := encode(content); err != nil || draft {
		return err
	}
	for _, n := range compile(content, found).nodes {
		if changes, _ := prospect(slugIn(n.Tool)); n.Type == api.CompositionNodeTypeMCPSERVER && !changes {
			g.bindNode(authorOf(caller, c), c, n, found)
		}
	}
	return found.err()
}

func (g *Registry) storeWanted(ctx context.Context, target reconcile.Target, content graph, draft bool) (id string, err error) {
	if id = target.ID; id != "" {
		_, err = g.Update(ctx, target.Caller, id, api.CompositionChange{
			Name: &content.Name, Description: &content.Description, Tags: &content.Tags, Nodes: &content.Nodes, Edges: &content.Edges,
		})
	} else {
		created, err := g.create(ctx, target.Caller, api.NewComposition{
			Name: content.Name, Description: &content.Description, Tags: &content.Tags, Nodes: content.Nodes, Edges: content.Edges,
			OrganizationID: optional.Of(target.OrganizationID),
		}, target.Slug)
		if err != nil {
			return "", err
		}
		id = created.ID
	}
	if err != nil || draft {
		return id, err
	}
	_, err = g.Publish(ctx, target.Caller, id)
	if refusal, ok := errors.AsType[*tools.Error](err); ok {
		err = tools.Errorf(refusal.Code, "the draft is stored and not published: %s", refusal.Message)
	}
	return id, err
}
