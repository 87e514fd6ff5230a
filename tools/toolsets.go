package tools

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// ToolsetPath is a toolset's endpoint. Its name follows.
const ToolsetPath = "/mcp/toolsets/"

var toolsetName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,47}$`)

// ErrNotToolsetAdmin is the error for a caller who sees a toolset and does not manage it.
var ErrNotToolsetAdmin = Errorf(CodeForbidden, "only the organization's owners and admins may change its toolsets")

// Toolsets stores toolsets and keeps the catalog's current. Each method checks the caller's rights, and someone
// else's id fails exactly as an unknown one does. It is safe for concurrent use.
type Toolsets struct {
	Store   *store.Store
	Catalog *Catalog
	// Origin starts their URLs.
	Origin string
	// Deleted is told of a toolset that is gone, so that the keys that were confined to it stop working.
	Deleted func(id string)
}

// Reload reads the stored toolsets into the catalog.
func (t Toolsets) Reload(ctx context.Context) error {
	t.Catalog.naming.Lock()
	defer t.Catalog.naming.Unlock()
	return t.reload(ctx)
}

func (t Toolsets) change(ctx context.Context, edit func() error) error {
	unlock, err := t.Catalog.lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := edit(); err != nil {
		return err
	}
	return t.reload(ctx)
}

func (t Toolsets) reload(ctx context.Context) error {
	stored, err := t.Store.Toolsets(context.WithoutCancel(ctx))
	if err == nil {
		t.Catalog.publishToolsets(Map(stored, NewToolset))
	}
	return err
}

func (t Toolsets) present(caller *Caller, set *Toolset) api.Toolset {
	rules := set.Rules
	shown := api.Toolset{
		ID: set.ID, Name: set.Name, UserID: set.UserID, OrganizationID: set.OrganizationID, URL: t.Origin + ToolsetPath + set.Name,
		Description: rules.Description, Include: rules.Include, Exclude: append([]string{}, rules.Exclude...), ReadOnly: rules.ReadOnly, Mode: api.ToolsetModeList,
		Aliases: map[string]string{}, Descriptions: map[string]string{}, Tools: []string{}, CreatedAt: set.CreatedAt, UpdatedAt: set.UpdatedAt,
	}
	maps.Copy(shown.Aliases, rules.Aliases)
	if maps.Copy(shown.Descriptions, rules.Descriptions); rules.Search {
		shown.Mode = api.ToolsetModeSearch
	}
	if view, err := t.Catalog.View(caller.within(optional.Value(set.OrganizationID), set.ID), ""); err == nil {
		for _, source := range view.Sources {
			shown.Tools = append(shown.Tools, Map(source.Listing().Items[Tools], func(item *Item) string { return item.Public })...)
		}
	}
	return shown
}

// within returns the caller as they would be with a key for a toolset, in its organization if it has one.
func (c *Caller) within(organizationID, toolsetID string) *Caller {
	holder := *c
	holder.OrganizationID, holder.ToolsetID = cmp.Or(organizationID, c.OrganizationID), toolsetID
	return &holder
}

// List returns the caller's own and those of all their organizations, oldest first.
func (t Toolsets) List(caller *Caller) []api.Toolset {
	seen := slices.DeleteFunc(slices.Clone(t.Catalog.snapshot().toolsets), func(set *Toolset) bool { return !caller.Sees(set.Owner()) })
	return Map(seen, func(set *Toolset) api.Toolset { return t.present(caller, set) })
}

func (t Toolsets) find(caller *Caller, id string, toChange bool) (*Toolset, error) {
	switch set := t.Catalog.snapshot().toolset(id); {
	case set == nil || !caller.Sees(set.Owner()):
		return nil, NotFound("toolset", id).WithHint("Run: toolyard toolset list")
	case toChange && !caller.Manages(set.Owner()):
		return nil, ErrNotToolsetAdmin
	default:
		return set, nil
	}
}

// Get returns one, with its idle patterns.
func (t Toolsets) Get(caller *Caller, id string) (api.Toolset, error) {
	set, err := t.find(caller, id, false)
	if err != nil {
		return api.Toolset{}, err
	}
	shown := t.present(caller, set)
	whole, err := t.Catalog.View(caller.within(optional.Value(set.OrganizationID), ""), "")
	if err == nil {
		shown.IdlePatterns = set.idlePatterns(whole)
	}
	return shown, err
}

// Create makes one, under a name that no one who can reach it knows another by.
func (t Toolsets) Create(ctx context.Context, caller *Caller, definition api.NewToolset) (api.Toolset, error) {
	organizationID, now := optional.Value(definition.OrganizationID), store.Now()
	set := Toolset{Toolset: store.Toolset{ID: store.NewID("toolset"), UserID: caller.UserID, OrganizationID: optional.Of(organizationID), Name: definition.Name, CreatedAt: now}}
	if err := caller.CheckCreates(organizationID); err != nil {
		return api.Toolset{}, err
	}
	err := t.change(ctx, func() error {
		if err := t.CheckName(ctx, set.Owner(), set.Name); err != nil {
			return err
		}
		return t.save(ctx, set, api.ToolsetChange{
			Description: definition.Description, Include: &definition.Include, Exclude: definition.Exclude, Aliases: definition.Aliases,
			Descriptions: definition.Descriptions, ReadOnly: definition.ReadOnly, Mode: definition.Mode,
		})
	})
	if err != nil {
		return api.Toolset{}, err
	}
	return t.Get(caller, set.ID)
}

// CheckName returns an error unless an owner's new toolset may have a name.
func (t Toolsets) CheckName(ctx context.Context, owner Owner, name string) error {
	if !toolsetName.MatchString(name) {
		return Invalid("name", "must be up to 48 lower-case letters, digits, - and _")
	}
	neighbours, err := t.Store.Neighbours(ctx, string(owner))
	if err == nil && slices.ContainsFunc(t.Catalog.snapshot().toolsets, func(other *Toolset) bool {
		return other.Name == name && slices.Contains(neighbours, string(other.Owner()))
	}) {
		return Errorf(CodeConflict, "the name %s is taken by a toolset of yours, your organization's or one of its members'", name)
	}
	return err
}

// CheckRules returns the error that a change would get.
func (t Toolsets) CheckRules(change api.ToolsetChange) error { return t.apply(new(Toolset), change) }

// Update changes the given fields.
func (t Toolsets) Update(ctx context.Context, caller *Caller, id string, change api.ToolsetChange) (api.Toolset, error) {
	err := t.change(ctx, func() error {
		set, err := t.find(caller, id, true)
		if err != nil {
			return err
		}
		return t.save(ctx, *set, change)
	})
	if err != nil {
		return api.Toolset{}, err
	}
	return t.Get(caller, id)
}

func (t Toolsets) save(ctx context.Context, set Toolset, change api.ToolsetChange) error {
	if err := t.apply(&set, change); err != nil {
		return err
	}
	set.UpdatedAt = store.Now()
	return t.Store.SaveToolset(ctx, set.Toolset)
}

// apply changes the rules of a set that is not published, and checks them.
func (t Toolsets) apply(set *Toolset, change api.ToolsetChange) error {
	rules := &set.Rules
	optional.Assign(&rules.Description, change.Description)
	optional.Assign(&rules.Include, change.Include)
	optional.Assign(&rules.Exclude, change.Exclude)
	optional.Assign((*api.ToolsetAliases)(&rules.Aliases), change.Aliases)
	optional.Assign((*api.ToolsetDescriptions)(&rules.Descriptions), change.Descriptions)
	if optional.Assign(&rules.ReadOnly, change.ReadOnly); change.Mode != nil {
		rules.Search = *change.Mode == api.ToolsetModeSearch
	}
	// Such a pattern would match nothing, which in exclude would leave tools open.
	for field, patterns := range map[string][]string{"include": rules.Include, "exclude": rules.Exclude} {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return strings.ContainsAny(pattern, "?[]{}^$|\\, ") }) {
			return Invalid(field, "has a pattern with a space, a comma or a wildcard other than *")
		}
	}
	taken := map[string]bool{}
	for name, alias := range rules.Aliases {
		// Every other tool has the separator in its name, or is built in.
		if ToolName(alias) != alias || strings.Contains(alias, separator) || taken[alias] || t.Catalog.Builtin.Listing.Find(Tools, alias) != nil {
			return Invalid("aliases."+name, "must be up to 48 letters, digits, - and _, without __, and no other tool's name")
		}
		taken[alias] = true
	}
	return nil
}

// Delete removes one, with the keys that are confined to it.
func (t Toolsets) Delete(ctx context.Context, caller *Caller, id string) error {
	err := t.change(ctx, func() error {
		if _, err := t.find(caller, id, true); err != nil {
			return err
		}
		return t.Store.DeleteToolset(context.WithoutCancel(ctx), id)
	})
	if err == nil {
		t.Deleted(id)
	}
	return err
}

// FindToolset returns the toolset with a name or an id at which the caller may call tools.
func (c *Catalog) FindToolset(caller *Caller, name string) (*Toolset, error) {
	for _, set := range c.snapshot().toolsets {
		if (set.Name == name || set.ID == name) && caller.Calls(set.Owner()) && (caller.ToolsetID == "" || caller.ToolsetID == set.ID) {
			return set, nil
		}
	}
	return nil, Errorf(CodeNotFound, "there is no toolset %.100q here", name).WithHint("Run: toolyard toolset list")
}

func (s *snapshot) toolset(id string) *Toolset {
	if i := slices.IndexFunc(s.toolsets, func(set *Toolset) bool { return set.ID == id }); i >= 0 {
		return s.toolsets[i]
	}
	return nil
}

// publishToolsets replaces them all, and tells the callers of those that have changed.
func (c *Catalog) publishToolsets(toolsets []*Toolset) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.snapshot()
	next := &snapshot{entries: before.entries, toolsets: toolsets}
	c.current.Store(next)
	for w := range c.watchers {
		if old, now := before.toolset(w.caller.ToolsetID), next.toolset(w.caller.ToolsetID); old != nil && (now == nil || !now.UpdatedAt.Equal(old.UpdatedAt)) {
			w.changed(1 << Tools)
		}
	}
}
