package upstream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Config is what a Registry works with. Every field is required.
type Config struct {
	Store   *store.Store
	Catalog *tools.Catalog
	Gate    *tools.Gate
	Egress  *egress.Policy
	Logger  *slog.Logger
	// ClientInfo is how the gateway introduces itself to servers.
	ClientInfo wire.Value
}

// Registry holds the registered servers. Each method checks the caller's rights, and someone else's id
// fails exactly as an unknown one does. It is safe for concurrent use.
type Registry struct {
	store      *store.Store
	catalog    *tools.Catalog
	gate       *tools.Gate
	egress     *egress.Policy
	logger     *slog.Logger
	clientInfo wire.Value
	// running counts the goroutines that hold a child, a session or the store.
	running sync.WaitGroup
	// creating is held while a slug is chosen and stored.
	creating sync.Mutex

	mu      sync.Mutex
	servers map[string]*Server
}

// Open loads the stored servers into the catalog. It waits for none of them.
func Open(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{
		store: config.Store, catalog: config.Catalog, gate: config.Gate, egress: config.Egress,
		logger: config.Logger, clientInfo: config.ClientInfo, servers: map[string]*Server{},
	}
	records, err := r.store.Servers(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		s, err := newServer(r, record)
		if err != nil {
			return nil, fmt.Errorf("load server %s: %w", record.Slug, err)
		}
		r.add(s)
	}
	for _, s := range r.servers {
		s.resume()
	}
	return r, nil
}

// Close stops every child and session and waits for them. Servers stay connected for the next start.
func (r *Registry) Close() {
	for _, s := range r.all() {
		s.halt()
	}
	r.running.Wait()
}

func (r *Registry) add(s *Server) {
	r.mu.Lock()
	r.servers[s.record.Load().ID] = s
	r.mu.Unlock()
	r.catalog.Publish(s.entry.Load(), 0, "")
}

// all returns every server, newest first.
func (r *Registry) all() []*Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.servers), func(a, b *Server) int {
		return b.record.Load().CreatedAt.Compare(a.record.Load().CreatedAt)
	})
}

// owned returns the servers of some owners, newest first.
func (r *Registry) owned(owners ...string) []*Server {
	return slices.DeleteFunc(r.all(), func(s *Server) bool { return !slices.Contains(owners, string(ownerOf(s.record.Load()))) })
}

func (r *Registry) find(caller *tools.Caller, id string) (*Server, error) {
	r.mu.Lock()
	s := r.servers[id]
	r.mu.Unlock()
	if s == nil || !caller.Sees(ownerOf(s.record.Load())) {
		return nil, tools.UnknownServer(id)
	}
	return s, nil
}

var errNotAdmin = tools.Errorf(tools.CodeForbidden, "only the organization's owners and admins may change or test its servers")

func (r *Registry) findManaged(caller *tools.Caller, id string) (*Server, error) {
	s, err := r.find(caller, id)
	if err == nil && !caller.Manages(ownerOf(s.record.Load())) {
		return nil, errNotAdmin
	}
	return s, err
}

func checkMember(caller *tools.Caller, organizationID string) error {
	if caller.Roles[organizationID] == "" {
		return tools.Errorf(tools.CodeForbidden, "you are not a member of the organization %.100q", organizationID)
	}
	return nil
}

// Filter chooses servers to list. The zero value chooses all of the caller's personal ones.
type Filter struct {
	// OrganizationID chooses that organization's servers instead.
	OrganizationID string
	// All chooses the personal ones together with those of the organization, by default the credential's.
	All   bool
	Limit int
}

// List returns servers, newest first.
func (r *Registry) List(caller *tools.Caller, filter Filter) ([]api.Server, error) {
	var owners []string
	if filter.All || filter.OrganizationID == "" {
		owners = append(owners, caller.UserID)
	}
	if filter.All && filter.OrganizationID == "" {
		filter.OrganizationID = caller.OrganizationID
	}
	if filter.OrganizationID != "" {
		if err := checkMember(caller, filter.OrganizationID); err != nil {
			return nil, err
		}
		owners = append(owners, filter.OrganizationID)
	}
	list := []api.Server{}
	for _, s := range r.owned(owners...) {
		if filter.Limit == 0 || len(list) < filter.Limit {
			list = append(list, s.present(caller))
		}
	}
	return list, nil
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
	organizationID := valueOf(definition.OrganizationID)
	if organizationID != "" {
		if err := checkMember(caller, organizationID); err != nil {
			return api.Server{}, err
		} else if !caller.Manages(tools.Owner(organizationID)) {
			return api.Server{}, errNotAdmin
		}
	}
	record, err := newRecord(caller, definition)
	if err != nil {
		return api.Server{}, err
	}
	record.OrganizationID = nonEmpty(organizationID)
	s, err := r.registerOne(ctx, record)
	if err != nil {
		return api.Server{}, err
	}
	if valueOf(definition.ConnectOnCreate) {
		_ = s.connect(ctx, caller) // The status tells.
	}
	return s.present(caller), nil
}

func (r *Registry) registerOne(ctx context.Context, record store.Server) (*Server, error) {
	r.creating.Lock()
	defer r.creating.Unlock()
	taken, err := r.takenSlugs(ctx, ownerOf(&record))
	if err != nil {
		return nil, err
	}
	return r.register(ctx, record, taken, false)
}

// register gives a record a slug and, unless this is a dry run, stores it. The caller holds creating.
func (r *Registry) register(ctx context.Context, record store.Server, taken map[string]bool, dryRun bool) (*Server, error) {
	record.Slug = tools.NewSlug(record.Name, taken)
	taken[record.Slug] = true
	s, err := newServer(r, record)
	if err != nil || dryRun {
		return s, err
	}
	if err := r.store.SaveServer(context.WithoutCancel(ctx), record); err != nil {
		return nil, err
	}
	r.add(s)
	return s, nil
}

// takenSlugs returns the slugs that anyone who sees an owner's sources may also see.
func (r *Registry) takenSlugs(ctx context.Context, owner tools.Owner) (map[string]bool, error) {
	neighbours, err := r.store.Neighbours(ctx, string(owner))
	taken := map[string]bool{}
	for _, s := range r.owned(neighbours...) {
		taken[s.record.Load().Slug] = true
	}
	return taken, err
}

// Update changes a server and disconnects it.
func (r *Registry) Update(ctx context.Context, caller *tools.Caller, id string, change api.ServerChange) (api.Server, error) {
	s, err := r.findManaged(caller, id)
	if err != nil {
		return api.Server{}, err
	}
	if change == (api.ServerChange{}) {
		return api.Server{}, tools.Invalid("body", "has no field to change")
	}
	if err := s.disconnect(ctx, func(record *store.Server) error { return applyChange(caller, record, change) }); err != nil {
		return api.Server{}, err
	}
	return s.present(caller), nil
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
	s.removed = true
	r.mu.Lock()
	delete(r.servers, id)
	r.mu.Unlock()
	r.catalog.Remove(s.entry.Load())
	s.halt()()
	return nil
}
