package compose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// frozen is a graph that passed its checks. Each of its tools is named by its source's id, or is built in.
type frozen struct {
	Graph       graph      `json:"graph"`
	ReadOnly    bool       `json:"readOnly"`
	InputSchema wire.Value `json:"inputSchema,omitzero"`
}

// version is a frozen graph as a tools.Source. It does not change.
type version struct {
	onlyTools
	frozen
	registry *Registry
	id, slug string
	owner    tools.Owner
	// number is 0 for a draft.
	number int
	// plan compiles the graph when it first runs.
	plan func() (*plan, error)
}

func (g *Registry) newVersion(c *composition, number int, content frozen) *version {
	return &version{
		frozen: content, registry: g, id: c.ID, slug: c.Slug, owner: c.owner(), number: number,
		plan: sync.OnceValues(func() (*plan, error) {
			found := problems{}
			compiled := compile(content.Graph, found)
			return compiled, found.err()
		}),
	}
}

func (v *version) toolName() string { return tools.WorkflowName(v.slug) }

func (v *version) entry() (*tools.Entry, error) {
	definition := wire.Object{
		{Name: "title", Value: wire.String(v.Graph.Name)},
		{Name: "description", Value: wire.String(cmp.Or(v.Graph.Description, v.Graph.Name))},
		{Name: "inputSchema", Value: wire.Value(`{"type":"object"}`)},
		{Name: "annotations", Value: fmt.Appendf(nil, `{"readOnlyHint":%t}`, v.ReadOnly)},
	}
	if v.InputSchema != nil {
		definition = definition.With("inputSchema", v.InputSchema)
	}
	listing, err := newListing(v.slug, definition)
	return &tools.Entry{ID: v.id, Slug: v.toolName(), Owner: v.owner, Source: v, Connected: true, Listing: listing}, err
}

func newListing(slug string, definition wire.Object) (*tools.Listing, error) {
	listing := tools.NewListing(tools.WorkflowName(slug), tools.Offer{Lists: [len(tools.Kinds)][]wire.Value{tools.Tools: {definition.With("name", wire.String(slug)).Value()}}})
	if len(listing.Items[tools.Tools]) == 0 {
		return nil, errors.New(listing.Problems[0].Reason)
	}
	return listing, nil
}

// freeze checks a composition's draft against the tools that the caller has.
func (g *Registry) freeze(caller *tools.Caller, c *composition, number int) (*version, error) {
	found := problems{}
	return g.bind(caller, c, number, compile(c.draft, found), found)
}

// bind is the part of freeze that depends on the catalog, and is quick.
func (g *Registry) bind(caller *tools.Caller, c *composition, number int, draft *plan, found problems) (*version, error) {
	content := frozen{Graph: c.draft, ReadOnly: true}
	content.Graph.Nodes = slices.Clone(c.draft.Nodes)
	for i, n := range draft.nodes {
		if n.Type == api.CompositionNodeTypeINPUT {
			content.InputSchema = n.Schema
		} else if n.Type == api.CompositionNodeTypeMCPSERVER {
			entry, item := g.bindNode(authorOf(caller, c), c, n, found)
			if entry == nil {
				continue
			}
			bound := &content.Graph.Nodes[i]
			if bound.ServerID, bound.ToolName = entry.ID, item.Key; entry.Owner == tools.Everyone {
				bound.ServerID = ""
			}
			content.ReadOnly = content.ReadOnly && item.Tool.ReadOnly
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return g.newVersion(c, number, content), nil
}

// authorOf returns the caller within a composition's organization.
func authorOf(caller *tools.Caller, c *composition) *tools.Caller {
	author := *caller
	optional.Assign(&author.OrganizationID, c.OrganizationID)
	return &author
}

// bindNode returns a node's tool, or nil if it has none.
func (g *Registry) bindNode(author *tools.Caller, c *composition, n *node, found problems) (*tools.Entry, *tools.Item) {
	entry, item, err := g.findTool(author, c, n)
	if err != nil {
		found.add(n.path(), "%v", err)
		return nil, nil
	}
	if missing := n.missingArguments(item); missing != nil {
		found.add(n.path(), "lacks what %s requires in config.arguments: %s", item.Public, oneLine(strings.Join(missing, ", ")))
	}
	return entry, item
}

func (g *Registry) findTool(author *tools.Caller, c *composition, n *node) (*tools.Entry, *tools.Item, error) {
	name := cmp.Or(n.ToolName, n.Tool)
	if name == "" {
		return nil, nil, errors.New("names no tool: set serverId and toolName, or config.tool")
	} else if n.ServerID == c.ID || n.ServerID == "" && name == tools.WorkflowName(c.Slug) {
		return nil, nil, errors.New("is in a cycle: it calls its own composition")
	}
	entry, item, err := g.Catalog.Resolve(author, n.ServerID, name)
	if err == nil && item.Tool.StandsIn {
		err = tools.Unknown(tools.Tools, name)
	} else if n.ServerID == tools.SearchID || n.ServerID == tools.Workflows {
		err = tools.UnknownSource(n.ServerID) // The catalog knows these as endpoints.
	}
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("has no tool to call: %w", err)
	case c.OrganizationID != nil && entry.Owner != c.owner() && entry.Owner != tools.Everyone:
		return nil, nil, fmt.Errorf("calls %s, which is personal, so the organization's members could not", item.Public)
	}
	inner, isNested := entry.Source.(*version)
	if n.Retries > 0 && isNested {
		return nil, nil, errors.New("has retries, which belong on the nodes of the composition that it calls")
	} else if n.Retries > 0 && !mayRepeat(item) {
		return nil, nil, fmt.Errorf("has retries, and %s is neither read-only nor idempotent", item.Public)
	}
	if isNested {
		err = g.checkNesting(inner, []string{tools.WorkflowName(c.Slug)}, c.ID, map[string]int{})
	}
	return entry, item, err
}

func mayRepeat(item *tools.Item) bool {
	return item.Tool.ReadOnly || item.Members().Object("annotations").True("idempotentHint")
}

// missingArguments returns the names that a tool requires, has no default for, and is not given.
func (n *node) missingArguments(item *tools.Item) (missing []string) {
	given := membersOf(n.Arguments)
	if given == nil {
		return nil // An expression gives them all.
	}
	schema := wire.AsObject(item.Append(nil, tools.Tools, item.Key, wire.Stateless)).Get("inputSchema")
	defaults := defaultsOf(schema)
	required, _ := wire.ParseArray(membersOf(schema)["required"]) // Without a list, nothing is required.
	for _, name := range tools.Map(required, wire.Text) {
		if given[name] == nil && defaults.Get(name) == nil {
			missing = append(missing, name)
		}
	}
	return missing
}

// resolve returns the tool of one of the version's nodes, unless the caller cannot use it there now.
func (v *version) resolve(caller *tools.Caller, n api.CompositionNode) (*tools.Entry, *tools.Item, error) {
	entry, item, err := v.registry.Catalog.Resolve(caller, n.ServerID, n.ToolName)
	if err == nil {
		err = v.registry.Gate.CheckToolset(caller, entry, item)
	}
	if err == nil && v.ReadOnly && !item.Tool.ReadOnly {
		err = tools.Errorf(tools.CodeConflict, "%s is no longer read-only, and this composition says that it is", item.Public).WithHint("Publish it again.")
	}
	return entry, item, err
}

// checkTools refuses a run that would be refused a tool half-way. Passed holds the compositions already seen.
func (v *version) checkTools(caller *tools.Caller, passed map[string]bool) error {
	passed[v.id] = true
	for _, n := range v.Graph.Nodes {
		if n.Type != api.CompositionNodeTypeMCPSERVER {
			continue
		}
		entry, _, err := v.resolve(caller, n)
		if err == nil {
			if inner, isNested := entry.Source.(*version); isNested && !passed[inner.id] {
				err = inner.checkTools(caller, passed)
			}
		}
		if refusal, ok := errors.AsType[*tools.Error](err); ok {
			located := *refusal
			located.Message = fmt.Sprintf("node %s of %s: %s", n.ID, v.toolName(), refusal.Message)
			return &located
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkNesting follows the calls of published compositions. Passed holds the depth at which each was found good.
func (g *Registry) checkNesting(v *version, way []string, rootID string, passed map[string]int) error {
	if way = append(way, v.toolName()); v.id == rootID {
		return fmt.Errorf("is in a cycle: %s", strings.Join(way, " calls "))
	} else if len(way) > maxDepth {
		return fmt.Errorf("goes past the limit of %d compositions within each other: %s", maxDepth, strings.Join(way, " calls "))
	}
	for _, n := range v.Graph.Nodes {
		if called := g.composition(n.ServerID); called != nil && called.published != nil && passed[called.ID] <= len(way) {
			if err := g.checkNesting(called.published, way, rootID, passed); err != nil {
				return err
			}
		}
	}
	passed[v.id] = len(way)
	return nil
}
