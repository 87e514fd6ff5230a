// Package compose runs compositions: graphs of tool calls that are published as tools.
//
// A draft is stored as written. Publishing checks it and freezes a version, which is a source in the catalog.
// A run gives each node a goroutine that waits for the nodes before it, and every call passes the gate with the
// rights of the run's caller. What a run has done goes into a journal, which is on disk before each write and
// each pause; after a restart the run starts again from the top and takes finished nodes from there.
package compose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Limits beyond those of the contract and of package expr.
const (
	maxOwned   = 200
	maxGraph   = 1 << 20
	maxDepth   = 5
	maxItems   = 1000
	maxRetries = 5
	// maxCalls counts those of the compositions within a run too, and so does maxParallel.
	maxCalls    = 10_000
	maxParallel = 32
	// maxParallelItems also bounds the approvals that one node asks for at a time.
	maxParallelItems = 16
	maxTrace         = 16 << 20
	maxRunTime       = 24 * time.Hour
	// maxOpenRuns is for one user, and keptRuns for one user and composition.
	maxOpenRuns = 100
	keptRuns    = 100
)

// Config is what a Registry works with.
type Config struct {
	Store   *store.Store
	Catalog *tools.Catalog
	Gate    *tools.Gate
	Logger  *slog.Logger
	// Patience is how long a call waits for its run before it says to call again.
	Patience time.Duration
	// StillValid returns store.ErrNotFound if a caller's credential has been revoked.
	StillValid func(context.Context, *tools.Caller) error
}

// Registry holds the compositions and their runs. Each method checks the caller's rights, and someone else's id
// fails exactly as an unknown one does. It is safe for concurrent use.
type Registry struct {
	Config
	// life ends when runs must start nothing more, and writing when their writes must give up too.
	life, writing  context.Context
	stop, cutShort context.CancelFunc
	running        sync.WaitGroup
	// changing is held from reading a composition to replacing it, so two cannot publish a cycle between them.
	changing sync.Mutex

	mu   sync.Mutex
	byID map[string]*composition
	// active holds the runs that have not ended, by id, and open counts the outermost of them by user.
	active map[string]*run
	open   map[string]int
	// tickets holds the runs that a repeated call joins.
	tickets map[callKey][]*ticket
}

// composition does not change once it is in the registry.
type composition struct {
	store.Composition
	draft graph
	// published is nil until the first version.
	published *version
}

func (c *composition) owner() tools.Owner { return tools.OwnerOf(c.UserID, c.OrganizationID) }

// entry lists nothing for a draft, and keeps its slug from being taken.
func (c *composition) entry() (*tools.Entry, error) {
	if c.published != nil {
		return c.published.entry()
	}
	return &tools.Entry{ID: c.ID, Slug: tools.WorkflowName(c.Slug), Owner: c.owner(), Source: onlyTools{}, Connected: true, Listing: new(tools.Listing)}, nil
}

// Open loads the compositions into the catalog. Unfinished runs go on from Resume.
func Open(ctx context.Context, config Config) (*Registry, error) {
	g := &Registry{Config: config, byID: map[string]*composition{}, active: map[string]*run{}, open: map[string]int{}, tickets: map[callKey][]*ticket{}}
	g.writing, g.cutShort = context.WithCancel(context.Background())
	g.life, g.stop = context.WithCancel(g.writing)
	records, err := g.Store.Compositions(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if err := g.load(record, 0); err != nil {
			return nil, err
		}
	}
	if g.Catalog.Replicas != nil {
		return g, nil // The runs may be another replica's.
	}
	ids, err := g.Store.OpenCompositionRuns(ctx)
	if err == nil {
		_, err = g.loadRuns(ctx, ids)
	}
	return g, err
}

func (g *Registry) load(record store.Composition, changed tools.KindSet) (err error) {
	c := &composition{Composition: record}
	if err = json.Unmarshal(c.Draft, &c.draft, wire.Lenient); err == nil && c.Version > 0 {
		var content frozen
		err = json.Unmarshal(c.Published, &content, wire.Lenient)
		c.published = g.newVersion(c, c.Version, content)
	}
	if err == nil {
		err = g.put(c, changed)
	}
	if err != nil {
		return fmt.Errorf("load composition %s: %w", c.Slug, err)
	}
	return nil
}

func (g *Registry) put(c *composition, changed tools.KindSet) error {
	entry, err := c.entry()
	if err != nil {
		return err
	}
	g.mu.Lock()
	g.byID[c.ID] = c
	g.mu.Unlock()
	g.Catalog.Publish(entry, changed, "")
	return nil
}

// encode checks that a draft can be stored, and returns it as it is.
func encode(draft graph) (wire.Value, error) {
	if err := tools.CheckName(draft.Name); err != nil {
		return nil, err
	}
	for _, n := range draft.Nodes {
		if err := errors.Join(expr.Check(wire.Value(n.Config)), expr.Check(wire.Value(n.Position))); err != nil {
			return nil, tools.Invalid("nodes."+n.ID, "cannot be stored: "+err.Error())
		}
	}
	encoded := wire.Marshal(draft)
	if len(encoded) > maxGraph {
		return nil, tools.Errorf(tools.CodeTooLarge, "the composition is larger than the limit of 1 MiB")
	}
	return encoded, nil
}

func (g *Registry) save(ctx context.Context, c *composition, changed tools.KindSet) (err error) {
	if c.Draft, err = encode(c.draft); err != nil {
		return err
	}
	c.UpdatedAt = store.Now()
	if err := g.Store.SaveComposition(context.WithoutCancel(ctx), c.Composition); err != nil {
		return err
	}
	return g.put(c, changed)
}

func (g *Registry) composition(id string) *composition {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.byID[id]
}

func (g *Registry) find(caller *tools.Caller, id string) (*composition, error) {
	if c := g.composition(id); c != nil && caller.Sees(c.owner()) {
		return c, nil
	}
	return nil, tools.NotFound("composition", id)
}

// seenBy returns the compositions that a caller may know of.
func (g *Registry) seenBy(caller *tools.Caller) []*composition {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(g.byID)), func(c *composition) bool { return !caller.Sees(c.owner()) })
}

func (g *Registry) findManaged(caller *tools.Caller, id string) (*composition, error) {
	c, err := g.find(caller, id)
	if err == nil && !caller.Manages(c.owner()) {
		return nil, tools.ErrNotAdmin
	}
	return c, err
}

// change calls edit with a copy of a composition that the caller manages, while no one changes any.
func (g *Registry) change(ctx context.Context, caller *tools.Caller, id string, edit func(*composition) error) (api.Composition, error) {
	endTurn, err := g.Catalog.Replicas.TakeTurn(ctx, "compositions")
	if err != nil {
		return api.Composition{}, err
	}
	defer endTurn()
	g.changing.Lock()
	defer g.changing.Unlock()
	current, err := g.findManaged(caller, id)
	if err != nil {
		return api.Composition{}, err
	}
	next := *current
	err = edit(&next)
	return next.present(g.seenBy(caller)), err
}

// Create stores a draft.
func (g *Registry) Create(ctx context.Context, caller *tools.Caller, definition api.NewComposition) (api.Composition, error) {
	return g.create(ctx, caller, definition, "")
}

// create makes a slug from the name, unless one is given.
func (g *Registry) create(ctx context.Context, caller *tools.Caller, definition api.NewComposition, slug string) (api.Composition, error) {
	organizationID := optional.Value(definition.OrganizationID)
	if err := caller.CheckCreates(organizationID); err != nil {
		return api.Composition{}, err
	}
	c := &composition{
		Composition: store.Composition{ID: store.NewID("composition"), UserID: caller.UserID, OrganizationID: optional.Of(organizationID), CreatedAt: store.Now()},
		draft:       graph{definition.Name, optional.Value(definition.Description), optional.Value(definition.Tags), definition.Nodes, definition.Edges},
	}
	err := g.Catalog.WithTakenSlugs(ctx, g.Store, c.owner(), func(taken map[string]bool) error {
		if len(slices.DeleteFunc(g.seenBy(caller), func(other *composition) bool { return other.owner() != c.owner() })) >= maxOwned {
			return tools.Errorf(tools.CodeConflict, "a user or an organization may have %d compositions", maxOwned).WithHint("Remove one first.")
		}
		if taken[tools.WorkflowName(slug)] {
			return reconcile.ErrSlugTaken
		}
		c.Slug = cmp.Or(slug, tools.NewWorkflowSlug(definition.Name, taken))
		return g.save(ctx, c, 0)
	})
	return c.present(nil), err
}

// Update changes a draft.
func (g *Registry) Update(ctx context.Context, caller *tools.Caller, id string, change api.CompositionChange) (api.Composition, error) {
	return g.change(ctx, caller, id, func(c *composition) error {
		optional.Assign(&c.draft.Name, change.Name)
		optional.Assign(&c.draft.Description, change.Description)
		optional.Assign(&c.draft.Tags, change.Tags)
		optional.Assign(&c.draft.Nodes, change.Nodes)
		optional.Assign(&c.draft.Edges, change.Edges)
		return g.save(ctx, c, 0)
	})
}

// Publish checks a draft and makes it the next version. Runs under way keep the version that they began with.
func (g *Registry) Publish(ctx context.Context, caller *tools.Caller, id string) (api.Composition, error) {
	checked, err := g.findManaged(caller, id)
	if err != nil {
		return api.Composition{}, err
	}
	found := problems{}
	draft := compile(checked.draft, found) // No one else's change waits for this.
	return g.change(ctx, caller, id, func(c *composition) (err error) {
		if !bytes.Equal(c.Draft, checked.Draft) {
			return tools.Errorf(tools.CodeConflict, "the draft was changed while it was being checked").WithHint("Publish it again.")
		}
		c.Version++
		if c.published, err = g.bind(caller, c, c.Version, draft, found); err != nil {
			return err
		}
		c.Published = wire.Marshal(c.published.frozen)
		if err = g.save(ctx, c, 1<<tools.Tools); err == nil {
			g.dropOutcomes(func(t *ticket) bool { return t.compositionID == id })
			err = g.dropStoredOutcomes(ctx, id)
		}
		return err
	})
}

// Delete removes a composition and its runs.
func (g *Registry) Delete(ctx context.Context, caller *tools.Caller, id string) error {
	_, err := g.change(ctx, caller, id, func(c *composition) error {
		if err := g.Store.DeleteComposition(context.WithoutCancel(ctx), id); err != nil {
			return err
		}
		return g.unload(c)
	})
	return err
}

func (g *Registry) unload(c *composition) error {
	entry, err := c.entry()
	if err != nil {
		return err
	}
	g.mu.Lock()
	delete(g.byID, c.ID)
	g.mu.Unlock()
	g.Catalog.Remove(entry)
	g.discard("the composition was removed", func(r *run) bool { return r.version.id == c.ID })
	return nil
}

// Get returns one composition.
func (g *Registry) Get(caller *tools.Caller, id string) (api.Composition, error) {
	c, err := g.find(caller, id)
	if err != nil {
		return api.Composition{}, err
	}
	return c.present(g.seenBy(caller)), nil
}

// List returns the compositions that mention a text, last changed first, and how many do.
func (g *Registry) List(caller *tools.Caller, filter tools.Filter, text string) (list []api.Composition, total int, err error) {
	owners, err := caller.Owners(filter)
	if err != nil {
		return nil, 0, err
	}
	seen := g.seenBy(caller)
	found := slices.DeleteFunc(slices.Clone(seen), func(c *composition) bool {
		words := strings.Join(append([]string{c.draft.Name, c.draft.Description}, c.draft.Tags...), "\n")
		return !slices.Contains(owners, c.owner()) || !strings.Contains(strings.ToLower(words), strings.ToLower(text))
	})
	slices.SortFunc(found, func(a, b *composition) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	if total = len(found); filter.Limit > 0 {
		found = found[:min(total, filter.Limit)]
	}
	return tools.Map(found, func(c *composition) api.Composition { return c.present(seen) }), total, nil
}

func (c *composition) present(others []*composition) api.Composition {
	shown := api.Composition{
		ID: c.ID, Slug: c.Slug, ToolName: tools.WorkflowName(c.Slug), OrganizationID: c.OrganizationID, Name: c.draft.Name, Description: c.draft.Description,
		Nodes: c.draft.Nodes, Edges: c.draft.Edges, Tags: append([]string{}, c.draft.Tags...),
		CreatedBy: c.UserID, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt, IsPublished: c.published != nil, Version: c.Version,
	}
	for _, other := range others {
		if other.published != nil && slices.ContainsFunc(other.published.Graph.Nodes, func(n api.CompositionNode) bool { return n.ServerID == c.ID }) {
			shown.UsedBy++
		}
	}
	return shown
}
