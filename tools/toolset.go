package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Toolset is a stored toolset in the catalog. It does not change once it is published.
type Toolset struct{ store.Toolset }

// Owner returns whose it is.
func (t *Toolset) Owner() Owner { return OwnerOf(t.UserID, t.OrganizationID) }

// matches reports whether a name fits a pattern, in which * stands for any text.
func matches(pattern, name string) bool {
	start, _, isWild := strings.Cut(pattern, "*")
	if !isWild {
		return pattern == name
	}
	return strings.HasPrefix(name, start) && uriPattern(strings.Split(pattern, "*")).matches(name)
}

// toolNames are what a pattern may name: the source, or the tool as /mcp does or would without shortening it.
type toolNames struct{ slug, public, whole string }

func namesOf(entry *Entry, tool *Tool) toolNames {
	return toolNames{entry.Slug, PublicName(entry.Slug, tool.Name), entry.Slug + separator + tool.Name}
}

func (n toolNames) fit(pattern string) bool {
	return matches(pattern, n.public) || n.slug != "" && (pattern == n.slug || pattern == Workflows && isWorkflow(n.slug) || n.whole != n.public && matches(pattern, n.whole))
}

// Permits reports whether a source's tool is in the set.
func (t *Toolset) Permits(entry *Entry, tool *Tool) bool {
	names := namesOf(entry, tool).fit
	if tool.StandsIn && slices.ContainsFunc(t.Rules.Include, func(pattern string) bool { return strings.HasPrefix(pattern, entry.Slug+separator) }) {
		return true
	}
	return (tool.ReadOnly || !t.Rules.ReadOnly) && slices.ContainsFunc(t.Rules.Include, names) && !slices.ContainsFunc(t.Rules.Exclude, names)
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
		l.index(Tools, t.show(item))
	}
	if len(l.Items[Tools]) > 0 {
		l.Offer.Instructions = whole.Offer.Instructions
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

type narrowKey struct {
	toolset *Toolset
	listing *Listing
}

// confine returns what is left of a view in a toolset: tools alone, and only under the names that it gives them.
func (s *snapshot) confine(whole *View, toolset *Toolset) *View {
	view := &View{bySlug: map[string]Listed{}, aliased: map[string]Listed{}, about: toolset.Rules.Description}
	for _, source := range whole.Sources {
		key := narrowKey{toolset, source.Listing}
		narrowed, known := s.narrowed.Load(key)
		if !known {
			narrowed, _ = s.narrowed.LoadOrStore(key, toolset.narrow(source.Entry, source.Listing))
		}
		if source.Listing = narrowed.(*Listing); len(source.Listing.Items[Tools]) == 0 {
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
