package upstream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// IDPrefix starts every server's id.
const IDPrefix = "mcp"

// Config is what a Registry works with. Every field is required.
type Config struct {
	Store   *store.Store
	Catalog *tools.Catalog
	Gate    *tools.Gate
	Egress  *egress.Policy
	Vault   *personal.Vault
	Logger  *slog.Logger
	// Origin is where authorization servers send users back to.
	Origin string
	// ClientInfo is how the gateway introduces itself to servers.
	ClientInfo wire.Value
	Providers  map[string]Provider
}

// Registry holds the registered servers. Each method checks the caller's rights, and someone else's id
// fails exactly as an unknown one does. It is safe for concurrent use.
type Registry struct {
	store      *store.Store
	catalog    *tools.Catalog
	gate       *tools.Gate
	egress     *egress.Policy
	vault      *personal.Vault
	logger     *slog.Logger
	origin     string
	clientInfo wire.Value
	providers  map[string]Provider
	// running counts the goroutines that hold a child, a session or the store.
	running sync.WaitGroup
	// registering is held from storing or reading a new server until it is in servers.
	registering sync.Mutex
	// life ends with Close, and probes with it.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	servers map[string]*Server
}

// Open loads the stored servers into the catalog. It waits for none of them.
func Open(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{
		store: config.Store, catalog: config.Catalog, gate: config.Gate, egress: config.Egress, vault: config.Vault, origin: config.Origin,
		logger: config.Logger, clientInfo: config.ClientInfo, providers: config.Providers, servers: map[string]*Server{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	reviews, err := r.store.Reviews(ctx)
	if err != nil {
		return nil, err
	}
	records, err := r.store.Servers(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		r.add(newServer(r, record, reviews[record.ID]))
	}
	for _, s := range r.servers {
		s.resume()
	}
	return r, nil
}

// Close stops every child and session and waits for them. Servers stay connected for the next start.
func (r *Registry) Close() {
	r.end()
	for _, s := range r.all() {
		s.halt()
	}
	r.running.Wait()
}

func (r *Registry) add(s *Server, entry *tools.Entry) *Server {
	r.mu.Lock()
	r.servers[entry.ID] = s
	r.mu.Unlock()
	r.catalog.Publish(entry, 0, "")
	return s
}

// all returns every server, in no order.
func (r *Registry) all() []*Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.servers))
}

// owned returns the servers of some owners, newest first.
func (r *Registry) owned(owners ...tools.Owner) []*Server {
	owned := slices.DeleteFunc(r.all(), func(s *Server) bool { return !slices.Contains(owners, ownerOf(s.record.Load())) })
	slices.SortFunc(owned, func(a, b *Server) int { return b.record.Load().CreatedAt.Compare(a.record.Load().CreatedAt) })
	return owned
}

func (r *Registry) find(caller *tools.Caller, id string) (*Server, error) {
	r.mu.Lock()
	s := r.servers[id]
	r.mu.Unlock()
	if s == nil || !caller.Sees(ownerOf(s.record.Load())) {
		return nil, tools.UnknownSource(id)
	}
	return s, nil
}

func (r *Registry) findManaged(caller *tools.Caller, id string) (*Server, error) {
	s, err := r.find(caller, id)
	if err == nil && !caller.Manages(ownerOf(s.record.Load())) {
		return nil, tools.ErrNotAdmin
	}
	return s, err
}

// List returns servers, newest first, and with brief, without their tools.
func (r *Registry) List(caller *tools.Caller, filter tools.Filter, brief bool) ([]api.Server, error) {
	owners, err := caller.Owners(filter)
	if err != nil {
		return nil, err
	}
	servers := r.owned(owners...)
	if filter.Limit > 0 {
		servers = servers[:min(len(servers), filter.Limit)]
	}
	return tools.Map(servers, func(s *Server) api.Server {
		if brief {
			return s.brief(caller).Server
		}
		return s.present(caller)
	}), nil
}

// Get returns one server.
func (r *Registry) Get(caller *tools.Caller, id string) (api.Server, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return api.Server{}, err
	}
	return s.present(caller), nil
}

// Create registers a server. A failure to connect it shows in its status, not as an error.
func (r *Registry) Create(ctx context.Context, caller *tools.Caller, definition api.NewServer) (api.Server, error) {
	organizationID := optional.Value(definition.OrganizationID)
	if err := caller.CheckCreates(organizationID); err != nil {
		return api.Server{}, err
	}
	record, err := newRecord(caller, definition)
	if err != nil {
		return api.Server{}, err
	}
	record.OrganizationID = optional.Of(organizationID)
	if organizationID != "" {
		record.AutoUpdate = optional.Value(definition.AutoUpdate)
	}
	return r.create(ctx, caller, record, optional.Value(definition.ConnectOnCreate))
}

func (r *Registry) create(ctx context.Context, caller *tools.Caller, record store.Server, connect bool) (api.Server, error) {
	var s *Server
	err := r.catalog.WithTakenSlugs(ctx, r.store, ownerOf(&record), func(taken map[string]bool) (err error) {
		s, err = r.register(ctx, record, taken, false)
		return err
	})
	if err != nil {
		return api.Server{}, err
	}
	if connect {
		_ = s.connect(ctx, caller) // The status tells.
	}
	return s.present(caller), nil
}

// register gives a record a slug if it has none and, unless this is a dry run, stores it.
func (r *Registry) register(ctx context.Context, record store.Server, taken map[string]bool, dryRun bool) (*Server, error) {
	if taken[record.Slug] {
		return nil, reconcile.ErrSlugTaken
	}
	record.Slug = cmp.Or(record.Slug, tools.NewSlug(record.Name, taken))
	taken[record.Slug] = true
	s, entry := newServer(r, record, store.SealedReviews{})
	if dryRun {
		return s, nil
	}
	r.registering.Lock()
	defer r.registering.Unlock()
	if err := r.store.SaveServer(context.WithoutCancel(ctx), record); err != nil {
		return nil, err
	}
	return r.add(s, entry), nil
}

// Update changes a server and disconnects it, unless only autoUpdate is given.
func (r *Registry) Update(ctx context.Context, caller *tools.Caller, id string, change api.ServerChange) (api.Server, error) {
	s, err := r.findManaged(caller, id)
	if err != nil {
		return api.Server{}, err
	}
	if change == (api.ServerChange{}) {
		return api.Server{}, tools.Invalid("body", "has no field to change")
	}
	save := s.disconnect
	// These say nothing of how the server is reached.
	if change == (api.ServerChange{Approval: change.Approval, ApprovalOverrides: change.ApprovalOverrides, AutoUpdate: change.AutoUpdate, MaxInFlight: change.MaxInFlight}) {
		save = s.change
	} else if s.record.Load().Location.Provider != "" {
		return api.Server{}, errProvided
	}
	if err := save(ctx, func(record *store.Server) error {
		record.UpdatedAt = store.Now()
		return applyChange(caller, record, change)
	}); err != nil {
		return api.Server{}, err
	}
	err = errors.Join(r.vault.Conform(ctx, s.Need()), s.applyIfAutomatic())
	return s.present(caller), err
}

// Delete stops a server and removes it.
func (r *Registry) Delete(ctx context.Context, caller *tools.Caller, id string) error {
	s, err := r.findManaged(caller, id)
	if err != nil {
		return err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := r.store.DeleteServer(context.WithoutCancel(ctx), id); err != nil {
		return err
	}
	s.remove()()
	return r.vault.Conform(ctx, personal.Need{SourceID: id})
}

// remove forgets a server whose row is gone, and halts it. The caller holds changing.
func (s *Server) remove() (wait func()) {
	r := s.registry
	s.removed = true
	r.mu.Lock()
	delete(r.servers, s.record.Load().ID)
	r.mu.Unlock()
	r.catalog.Remove(s.current())
	return s.halt()
}

// Distrust takes an operator's trust from a user's personal servers: programs stop, and URLs count as anyone's.
func (r *Registry) Distrust(ctx context.Context, userID string) (err error) {
	for _, s := range r.owned(tools.Owner(userID)) {
		if record := s.record.Load(); record.Location.OperatorURL || !isRemote(record) && record.Enabled {
			err = errors.Join(err, s.disconnect(ctx, func(record *store.Server) error {
				record.Location.OperatorURL = false
				return nil
			}))
		}
	}
	return err
}
