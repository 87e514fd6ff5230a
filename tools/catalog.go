package tools

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/replica"
)

// Entry is one source in the catalog. It does not change once it is published.
type Entry struct {
	ID, Slug string
	Owner    Owner
	Source   Source
	// Connected is false for a source that is known but offers nothing now.
	Connected bool
	// Listing is nil if Stored is set.
	Listing *Listing
	Stored  Stored
	// Approval says which tools need it, beside those that say so themselves.
	Approval store.ApprovalRules
	// Settings stands for where calls go. Approvals lapse when it changes. It may hold secrets.
	Settings string
	// MaxInFlight bounds the calls that an upstream has at once. It is zero for any other source.
	MaxInFlight int
	// UserListings replace Listing for users whose own child has changed its lists. With Stored, only the keys count.
	UserListings map[string]*Listing
}

// ListingFor returns the lists as one user sees them.
func (e *Entry) ListingFor(userID string) *Listing {
	if e.Stored != nil {
		return e.Stored.ListingFor(userID)
	} else if own := e.UserListings[userID]; own != nil {
		return own
	}
	return e.Listing
}

// Catalog holds every source. Readers take an immutable snapshot and never wait for a writer or a source.
// The zero value is empty and ready for concurrent use.
type Catalog struct {
	// Builtin is the source whose tools keep their bare names, and BuiltinFor returns those of them that a
	// caller is shown. Set both, or neither, before the first use.
	Builtin    *Entry
	BuiltinFor func(*Caller) *Listing
	// Replicas is the gateways that serve the same sources, or nil if there can be no other. Set it before the first use.
	Replicas *replica.Set

	current atomic.Pointer[snapshot]
	naming  sync.Mutex
	// owners maps an id to its Owner even after the source is removed, since its last calls are logged later.
	owners sync.Map

	mu       sync.Mutex
	watchers map[*watcher]struct{}
}

type snapshot struct {
	entries  map[string]*Entry
	toolsets []*Toolset
	// views caches what each caller sees, by viewKey.
	views sync.Map
	// particular holds the owners of entries, and the users who have lists of their own. Use viewer.
	particular map[string]bool
	finding    sync.Once
}

// viewer returns a user's id, or "" if they see just what the other members of their organization do.
func (s *snapshot) viewer(userID string) string {
	s.finding.Do(func() {
		s.particular = map[string]bool{}
		for _, entry := range s.entries {
			s.particular[string(entry.Owner)] = true
			for user := range entry.UserListings {
				s.particular[user] = true
			}
		}
	})
	if !s.particular[userID] {
		return ""
	}
	return userID
}

type viewKey struct {
	user, organization, source, toolset string
	builtin                             *Listing
}

type watcher struct {
	caller   *Caller
	sourceID string
	changed  func(KindSet)
}

// Publish adds or replaces an entry and tells those who see it which lists changed.
// With a user id, it tells only that user.
func (c *Catalog) Publish(entry *Entry, changed KindSet, userID string) {
	c.owners.Store(entry.ID, entry.Owner)
	c.update(entry, changed, userID, func(entries map[string]*Entry) { entries[entry.ID] = entry })
}

// Remove takes an entry out.
func (c *Catalog) Remove(entry *Entry) {
	c.update(entry, AllKinds, "", func(entries map[string]*Entry) { delete(entries, entry.ID) })
}

func (c *Catalog) update(entry *Entry, changed KindSet, userID string, change func(map[string]*Entry)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := &snapshot{entries: map[string]*Entry{}, toolsets: c.snapshot().toolsets}
	maps.Copy(next.entries, c.snapshot().entries)
	change(next.entries)
	c.current.Store(next)
	if changed == 0 {
		return
	}
	for w := range c.watchers {
		if w.caller.Calls(entry.Owner) && w.covers(entry) && (userID == "" || userID == w.caller.UserID) {
			w.changed(changed)
		}
	}
}

// AnnounceBuiltin tells some callers that other built-in tools may be shown to them.
func (c *Catalog) AnnounceBuiltin(concerns func(*Caller) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.watchers {
		if w.sourceID == "" && concerns(w.caller) {
			w.changed(1 << Tools)
		}
	}
}

func (c *Catalog) snapshot() *snapshot {
	if current := c.current.Load(); current != nil {
		return current
	}
	return new(snapshot)
}

// Find returns a source that the caller may know of.
func (c *Catalog) Find(caller *Caller, id string) (*Entry, error) {
	if entry := c.snapshot().entries[id]; entry != nil && caller.Sees(entry.Owner) {
		return entry, nil
	}
	return nil, UnknownSource(id)
}

// Owned returns the sources of some owners, by slug.
func (c *Catalog) Owned(owners ...Owner) (entries []*Entry) {
	for _, entry := range c.snapshot().entries {
		if slices.Contains(owners, entry.Owner) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Or(cmp.Compare(a.Slug, b.Slug), cmp.Compare(a.ID, b.ID)) })
	return entries
}

// Watch calls changed, which must not block, whenever lists change in the view with the same arguments.
func (c *Catalog) Watch(caller *Caller, sourceID string, changed func(KindSet)) (stop func()) {
	w := &watcher{caller, sourceID, changed}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[*watcher]struct{}{}
	}
	c.watchers[w] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, w)
	}
}

// View returns what a caller may use: every source under public names, or with a source id, that source
// under its own names. For a confined caller it is their toolset, and they have no view of one source.
func (c *Catalog) View(caller *Caller, sourceID string) (*View, error) {
	current := c.snapshot()
	key := viewKey{user: current.viewer(caller.UserID), source: sourceID, toolset: caller.ToolsetID}
	if caller.Calls(Owner(caller.OrganizationID)) {
		key.organization = caller.OrganizationID
	}
	if sourceID != "" && sourceID != SearchID && sourceID != Workflows {
		entry := current.entries[sourceID]
		if entry == nil || !caller.Calls(entry.Owner) || caller.ToolsetID != "" {
			return nil, UnknownSource(sourceID)
		}
		if !entry.Connected {
			return nil, Disconnected(entry.Slug)
		}
	} else if c.Builtin != nil {
		key.builtin = c.BuiltinFor(caller)
	}
	if key.toolset != "" && current.toolset(key.toolset) == nil {
		return nil, NotFound("toolset", key.toolset)
	}
	return c.view(current, caller, key), nil
}

// EndpointView is View as an MCP client is shown it, which a toolset's mode may make a search.
func (c *Catalog) EndpointView(caller *Caller, sourceID string) (*View, error) {
	if caller.ToolsetID != "" && sourceID == "" {
		if toolset := c.snapshot().toolset(caller.ToolsetID); toolset != nil && toolset.Rules.Search {
			sourceID = SearchID
		}
	}
	return c.View(caller, sourceID)
}

func (c *Catalog) view(current *snapshot, caller *Caller, key viewKey) *View {
	if view, ok := current.views.Load(key); ok {
		return view.(*View)
	}
	var view *View
	switch wider := key; {
	case key.source == SearchID:
		wider.source = ""
		view = searchOver(c.view(current, caller, wider))
	case key.source == Workflows:
		wider.source = ""
		view = workflowsOf(c.view(current, caller, wider))
	case key.toolset != "":
		wider.toolset = ""
		view = confine(c.view(current, caller, wider), current.toolset(key.toolset))
	default:
		view = c.sourcesView(current, caller, key)
	}
	current.views.Store(key, view)
	return view
}

func (c *Catalog) sourcesView(current *snapshot, caller *Caller, key viewKey) *View {
	view := &View{single: key.source != "", bySlug: map[string]Listed{}}
	if key.builtin != nil {
		// A tool that is not shown is still found, so that it can say what it lacks.
		view.Sources, view.bySlug[""] = []Listed{{Entry: c.Builtin, listing: key.builtin}}, Listed{Entry: c.Builtin}
	}
	for _, entry := range current.entries {
		if caller.Calls(entry.Owner) && (key.source == "" || key.source == entry.ID) {
			view.add(Listed{Entry: entry, user: key.user})
		}
	}
	return view.finish()
}

// Resolve returns a tool by its source's id and its own name, or with no id, by its name on /mcp. It ignores
// the caller's toolset, which the gate enforces.
func (c *Catalog) Resolve(caller *Caller, sourceID, name string) (*Entry, *Item, error) {
	whole := *caller
	whole.ToolsetID = ""
	view, err := c.View(&whole, sourceID)
	if err != nil {
		return nil, nil, err
	}
	return view.Find(Tools, name)
}

// UnknownSource is the error for an id that does not exist, and for someone else's.
func UnknownSource(id string) *Error {
	return Errorf(CodeNotFound, "nothing here has the id %.100q", id).WithHint("Run: toolyard status")
}
