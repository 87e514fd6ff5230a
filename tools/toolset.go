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
	include, exclude []uriPattern
}

// NewToolset prepares a toolset's patterns. Those that exclude ignore case, so that *delete* also has Pets_Delete.
func NewToolset(stored store.Toolset) *Toolset {
	split := func(pattern string) uriPattern { return strings.Split(pattern, "*") }
	return &Toolset{stored, Map(stored.Rules.Include, split), Map(Map(stored.Rules.Exclude, strings.ToLower), split)}
}

// Owner returns whose it is.
func (t *Toolset) Owner() Owner { return OwnerOf(t.UserID, t.OrganizationID) }

// Permits reports whether a source's tool is in the set. A pattern may name the source, or the tool as /mcp
// does or would without shortening it.
func (t *Toolset) Permits(entry *Entry, tool *Tool) bool {
	if tool.StandsIn && slices.ContainsFunc(t.Rules.Include, func(pattern string) bool { return strings.HasPrefix(pattern, entry.Slug+separator) }) {
		return true
	}
	public := PublicName(entry.Slug, tool.Name)
	whole := public
	if entry.Slug != "" {
		whole = entry.Slug + separator + tool.Name
	}
	names := func(patterns []uriPattern, public, whole string) bool {
		return slices.ContainsFunc(patterns, func(p uriPattern) bool {
			isSource := len(p) == 1 && entry.Slug != "" && (p[0] == entry.Slug || p[0] == Workflows && isWorkflow(entry.Slug))
			return isSource || p.matches(public) || whole != public && p.matches(whole)
		})
	}
	return (tool.ReadOnly || !t.Rules.ReadOnly) && names(t.include, public, whole) && !names(t.exclude, strings.ToLower(public), strings.ToLower(whole))
}

// narrow returns the tools of a listing that are in the set, as the set shows them.
func (t *Toolset) narrow(entry *Entry, whole *Listing) *Listing {
	l := NewListing(entry.Slug, Offer{})
	for _, item := range whole.Items[Tools] {
		if !t.Permits(entry, item.Tool) {
			continue
		}
		if item == whole.Fallback {
			l.Fallback = item
		}
		alias, description := t.Rules.Aliases[item.Public], t.Rules.Descriptions[item.Public]
		if alias != "" || description != "" {
			shown := *item
			shown.Public = cmp.Or(alias, item.Public)
			for era, encoded := range item.encoded {
				members := wire.AsObject(encoded).Without("name")
				if description != "" {
					members = members.With("description", wire.String(description))
				}
				shown.encoded[era] = shown.encode(Tools, members)
			}
			item = &shown
		}
		l.index(Tools, item)
	}
	if len(l.Items[Tools]) > 0 {
		l.Offer.Instructions = whole.Offer.Instructions
	}
	if whole.unreviewed != nil {
		l.unreviewed = t.narrow(entry, whole.unreviewed)
	}
	return l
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
		kept, _ := source.Listing.narrowed.Load(toolset.ID)
		narrowed, _ := kept.(narrowing)
		if !narrowed.asOf.Equal(toolset.UpdatedAt) || narrowed.listing == nil {
			narrowed = narrowing{toolset.UpdatedAt, toolset.narrow(source.Entry, source.Listing)}
			source.Listing.narrowed.Store(toolset.ID, narrowed)
		}
		if source.Listing = narrowed.listing; len(source.Listing.Unreviewed().Items[Tools]) == 0 {
			continue
		}
		view.add(source)
		for _, alias := range toolset.Rules.Aliases {
			if source.Listing.byPublic[Tools][alias] != nil {
				view.aliased[alias] = source
			}
		}
	}
	return view.finish()
}
