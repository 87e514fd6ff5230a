package tools

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Toolset is a stored toolset in the catalog. It does not change once it is published.
type Toolset struct {
	store.Toolset
	include, exclude []toolPattern
}

// NewToolset prepares a toolset's patterns. Those that exclude ignore case, so that *delete* also has Pets_Delete.
func NewToolset(stored store.Toolset) *Toolset {
	return &Toolset{stored, toolPatterns(stored.Rules.Include, false), toolPatterns(stored.Rules.Exclude, true)}
}

// Owner returns whose it is.
func (t *Toolset) Owner() Owner { return OwnerOf(t.UserID, t.OrganizationID) }

// toolPattern is a source's slug, or a tool's name in which * stands for any text.
type toolPattern struct {
	text    string
	parts   uriPattern
	anyCase bool
}

func toolPatterns(texts []string, anyCase bool) []toolPattern {
	return Map(texts, func(text string) toolPattern {
		if anyCase {
			return toolPattern{text, strings.Split(strings.ToLower(text), "*"), true}
		}
		return toolPattern{text, strings.Split(text, "*"), false}
	})
}

func (p toolPattern) matches(name string) bool {
	if p.anyCase {
		name = strings.ToLower(name)
	}
	return p.parts.matches(name)
}

// toolNames are what a pattern may name: the source, or the tool as /mcp does or would without shortening it.
type toolNames struct{ slug, public, whole string }

func namesOf(entry *Entry, tool *Tool, public string) toolNames {
	return toolNames{entry.Slug, public, entry.Slug + separator + tool.Name}
}

func (n *toolNames) fit(p toolPattern) bool {
	if n.slug == "" {
		return p.matches(n.public)
	}
	isSource := len(p.parts) == 1 && (p.parts[0] == n.slug || p.parts[0] == Workflows && isWorkflow(n.slug))
	return isSource || p.matches(n.public) || n.whole != n.public && p.matches(n.whole)
}

func (t *Toolset) permits(tool *Tool, names toolNames) bool {
	if tool.StandsIn && slices.ContainsFunc(t.include, func(p toolPattern) bool { return strings.HasPrefix(p.text, names.slug+separator) }) {
		return true
	}
	return (tool.ReadOnly || !t.Rules.ReadOnly) && slices.ContainsFunc(t.include, names.fit) && !slices.ContainsFunc(t.exclude, names.fit)
}

// Permits reports whether a source's tool is in the set.
func (t *Toolset) Permits(entry *Entry, tool *Tool) bool {
	return t.permits(tool, namesOf(entry, tool, PublicName(entry.Slug, tool.Name)))
}

// mayReach is false if every pattern starts in a way that rules a source out. It spares building that source's list.
func mayReach(patterns []toolPattern, slug string) bool {
	return slices.ContainsFunc(patterns, func(p toolPattern) bool {
		return strings.HasPrefix(p.parts[0], slug) || strings.HasPrefix(slug, p.parts[0])
	})
}

// idlePatterns returns those that match no tool of a view, not even one of a disconnected source.
func (t *Toolset) idlePatterns(whole *View) []string {
	idle := slices.Concat(t.include, t.exclude)
	for slug, source := range whole.bySlug {
		if !mayReach(idle, slug) {
			continue
		}
		for _, item := range source.Listing().Items[Tools] {
			names := namesOf(source.Entry, item.Tool, item.Public)
			idle = slices.DeleteFunc(idle, names.fit)
		}
	}
	return Map(idle, func(p toolPattern) string { return p.text })
}

// narrow returns the tools of a listing that are in the set, as the set shows them.
func (t *Toolset) narrow(entry *Entry, whole *Listing) *Listing {
	l := NewListing(entry.Slug, Offer{})
	for _, item := range whole.Items[Tools] {
		if !t.permits(item.Tool, namesOf(entry, item.Tool, item.Public)) {
			continue
		}
		if item == whole.Fallback {
			l.Fallback = item
		}
		l.index(Tools, t.show(item))
	}
	if len(l.Items[Tools]) > 0 {
		l.Offer.Instructions = whole.Offer.Instructions
	}
	if whole.unreviewed != nil {
		l.unreviewed = t.narrow(entry, whole.unreviewed)
	}
	return l
}

// show returns a tool under the set's name and description for it, or itself if the set has neither.
func (t *Toolset) show(item *Item) *Item {
	alias, description := t.Rules.Aliases[item.Public], t.Rules.Descriptions[item.Public]
	if alias == "" && description == "" {
		return item
	}
	shown := *item
	shown.Public = cmp.Or(alias, item.Public)
	for era, encoded := range item.encoded {
		members := wire.AsObject(encoded).Without("name")
		if description != "" {
			members = members.With("description", wire.String(description))
		}
		shown.encoded[era] = shown.encode(Tools, members)
	}
	return &shown
}

// narrowing is kept with the whole listing, so that it and its search index outlast changes to other sources.
type narrowing struct {
	asOf    time.Time
	listing *Listing
}

// confine returns what is left of a view in a toolset: tools alone, and only under the names that it gives them.
func confine(whole *View, toolset *Toolset) *View {
	view := &View{bySlug: map[string]Listed{}, aliased: map[string]Listed{}, about: toolset.Rules.Description}
	for _, source := range whole.Sources {
		if !mayReach(toolset.include, source.Entry.Slug) {
			continue
		}
		kept, _ := source.Listing().narrowed.Load(toolset.ID)
		narrowed, _ := kept.(narrowing)
		if !narrowed.asOf.Equal(toolset.UpdatedAt) || narrowed.listing == nil {
			narrowed = narrowing{toolset.UpdatedAt, toolset.narrow(source.Entry, source.Listing())}
			source.Listing().narrowed.Store(toolset.ID, narrowed)
		}
		if source.listing = narrowed.listing; len(source.Listing().Unreviewed().Items[Tools]) == 0 {
			continue
		}
		view.add(source)
		for _, alias := range toolset.Rules.Aliases {
			if source.Listing().byPublic[Tools][alias] != nil {
				view.aliased[alias] = source
			}
		}
	}
	return view.finish()
}
