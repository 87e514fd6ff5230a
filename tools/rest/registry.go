package rest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/personal"
)

// IDPrefix starts every integration's id.
const IDPrefix = "openapi"

// Config is what a Registry works with. Every field is required.
type Config struct {
	Store   *store.Store
	Catalog *tools.Catalog
	Gate    *tools.Gate
	Egress  *egress.Policy
	Vault   *personal.Vault
}

// Registry holds the integrations. Each method checks the caller's rights, and someone else's id fails
// exactly as an unknown one does. It is safe for concurrent use.
type Registry struct {
	store   *store.Store
	catalog *tools.Catalog
	gate    *tools.Gate
	egress  *egress.Policy
	vault   *personal.Vault

	mu   sync.Mutex
	byID map[string]*slot
}

// slot holds the current version of an integration.
type slot struct {
	// changing is held from reading the current version to replacing it.
	changing sync.Mutex
	// current is nil once the integration is removed.
	current atomic.Pointer[integration]
}

// Open loads the stored integrations into the catalog.
func Open(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{store: config.Store, catalog: config.Catalog, gate: config.Gate, egress: config.Egress, vault: config.Vault, byID: map[string]*slot{}}
	records, err := r.store.Integrations(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		loaded, err := r.load(ctx, record)
		if err != nil {
			return nil, err
		}
		r.publish(new(slot), loaded, 0)
	}
	return r, nil
}

// load makes a version of what is stored, and leaves its tools to be built when they are needed.
func (r *Registry) load(ctx context.Context, record store.Integration) (n *integration, _ error) {
	pieces, err := r.store.IntegrationPart(ctx, record.ID, store.PartEndpoints)
	if err == nil {
		n, err = r.newVersion(record)
	}
	if err != nil {
		return nil, fmt.Errorf("load integration %s: %w", record.Slug, err)
	}
	n.tools = newStored(record.Slug, n.client.credentials.slots, pieces)
	return n, nil
}

// newVersion returns one that has no tools yet.
func (r *Registry) newVersion(record store.Integration) (n *integration, err error) {
	n = &integration{registry: r, record: record, need: needOf(record)}
	n.client, err = newClient(r.egress, record.Access)
	return n, err
}

// build makes a version, which takes the endpoints over.
func (r *Registry) build(ctx context.Context, record store.Integration, endpoints []api.Endpoint) (*integration, []api.ImportNote, error) {
	n, err := r.newVersion(record)
	if err != nil {
		return nil, nil, err
	}
	built, warnings, err := newToolset(record.Slug, endpoints, toolNames(endpoints), n.client.credentials.slots, enter(ctx, Building))
	n.tools = alreadyBuilt(built)
	return n, warnings, err
}

// withRecord makes a version with another's endpoints. It has the same tools too, unless credentials go elsewhere.
func (r *Registry) withRecord(ctx context.Context, current *integration, record store.Integration) (*integration, error) {
	n, err := r.newVersion(record)
	if n.tools = current.tools; err == nil && !slices.Equal(n.client.credentials.slots, current.client.credentials.slots) {
		n, _, err = r.build(ctx, record, slices.Clone(current.endpoints()))
	}
	return n, err
}

// save stores a version, with its endpoints if they changed and its document if one is given.
func (r *Registry) save(ctx context.Context, n *integration, withEndpoints bool, document api.RawSpec) error {
	enter(ctx, Saving)
	parts := map[store.Part][]store.Packed{}
	if withEndpoints {
		parts[store.PartEndpoints] = n.tools.toolset().pieces()
	}
	if document != nil {
		parts[store.PartDocument] = []store.Packed{store.Pack(document, 0)}
	}
	return r.store.SaveIntegration(context.WithoutCancel(ctx), n.record, parts)
}

func (r *Registry) publish(to *slot, n *integration, changed tools.KindSet) {
	to.current.Store(n)
	r.mu.Lock()
	r.byID[n.record.ID] = to
	r.mu.Unlock()
	r.catalog.Publish(n.entry(), changed, "")
}

func (r *Registry) remove(from *slot, n *integration) {
	from.current.Store(nil)
	r.mu.Lock()
	delete(r.byID, n.record.ID)
	r.mu.Unlock()
	r.catalog.Remove(n.entry())
}

// document returns an integration's stored document, or nil if it has none.
func (r *Registry) document(ctx context.Context, id string) (api.RawSpec, error) {
	stored, err := r.store.IntegrationPart(ctx, id, store.PartDocument)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return stored[0].Unpack()
}

func (r *Registry) find(caller *tools.Caller, id string) (*slot, *integration, error) {
	r.mu.Lock()
	found := r.byID[id]
	r.mu.Unlock()
	if found != nil {
		if n := found.current.Load(); n != nil && caller.Sees(n.owner()) {
			return found, n, nil
		}
	}
	return nil, nil, tools.UnknownSource(id)
}

func (r *Registry) findManaged(caller *tools.Caller, id string) (*slot, *integration, error) {
	found, n, err := r.find(caller, id)
	if err == nil && !caller.Manages(n.owner()) {
		return nil, nil, tools.ErrNotAdmin
	}
	return found, n, err
}

// change calls edit with the current version of an integration, while no one else changes it.
func (r *Registry) change(ctx context.Context, caller *tools.Caller, id string, edit func(*slot, *integration) error) error {
	found, _, err := r.findManaged(caller, id)
	if err != nil {
		return err
	}
	endTurn, err := r.catalog.Replicas.TakeTurn(ctx, id)
	if err != nil {
		return err
	}
	defer endTurn()
	found.changing.Lock()
	defer found.changing.Unlock()
	if current := found.current.Load(); current != nil {
		return edit(found, current)
	}
	return tools.UnknownSource(id)
}

// all returns the current version of each integration, in no order.
func (r *Registry) all() (versions []*integration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, each := range r.byID {
		if n := each.current.Load(); n != nil {
			versions = append(versions, n)
		}
	}
	return versions
}

// List returns integrations, last changed first, without their documents.
func (r *Registry) List(caller *tools.Caller, filter tools.Filter, brief bool) ([]api.Integration, error) {
	owners, err := caller.Owners(filter)
	if err != nil {
		return nil, err
	}
	list := []api.Integration{}
	for _, n := range r.all() {
		if slices.Contains(owners, n.owner()) {
			list = append(list, n.present(caller, brief))
		}
	}
	slices.SortFunc(list, func(a, b api.Integration) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	if filter.Limit > 0 {
		list = list[:min(len(list), filter.Limit)]
	}
	return list, nil
}

// Get returns one integration.
func (r *Registry) Get(ctx context.Context, caller *tools.Caller, id string, brief bool) (api.Integration, error) {
	_, n, err := r.find(caller, id)
	if err != nil {
		return api.Integration{}, err
	}
	return r.presentWhole(ctx, caller, n, brief)
}

// WithEndpoints returns one integration without its document. Its endpoints must not be changed.
func (r *Registry) WithEndpoints(caller *tools.Caller, id string) (api.Integration, error) {
	_, n, err := r.find(caller, id)
	if err != nil {
		return api.Integration{}, err
	}
	return n.present(caller, false), nil
}

func (r *Registry) presentWhole(ctx context.Context, caller *tools.Caller, n *integration, brief bool) (shown api.Integration, err error) {
	if shown = n.present(caller, brief); !brief && caller.Manages(n.owner()) {
		shown.RawSpec, err = r.document(ctx, n.record.ID)
	}
	return shown, err
}

// Delete removes an integration. One that is unknown counts as removed.
func (r *Registry) Delete(ctx context.Context, caller *tools.Caller, id string) error {
	err := r.change(ctx, caller, id, func(from *slot, n *integration) error {
		if err := r.store.DeleteIntegration(context.WithoutCancel(ctx), id); err != nil {
			return err
		}
		r.remove(from, n)
		return r.vault.Conform(ctx, personal.Need{SourceID: id})
	})
	if tools.HasCode(err, tools.CodeNotFound) {
		return nil
	}
	return err
}
