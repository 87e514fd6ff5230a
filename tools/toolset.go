package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Toolset is a stored toolset in the catalog. It does not change once it is published.
type Toolset struct {
	store.Toolset
	// ready is set when it is published, since the gate asks at every call.
	ready *sieve
}

func publishedToolset(stored store.Toolset) *Toolset {
	set := &Toolset{Toolset: stored}
	set.ready = set.sieve()
	return set
}

// Owner returns whose it is.
func (t *Toolset) Owner() Owner { return OwnerOf(t.UserID, t.OrganizationID) }

// toolPattern is a source's slug, or a tool's name in which * stands for any text.
type toolPattern struct {
	text  string
	parts uriPattern
}

func toolPatterns(texts []string) []toolPattern {
	return Map(texts, func(text string) toolPattern { return toolPattern{text, strings.Split(text, "*")} })
}

func (p toolPattern) matches(name string) bool {
	return p.text == name || len(p.parts) > 1 && p.parts.matches(name)
}

// toolNames are what a pattern may name: the source, or the tool as /mcp does or would without shortening it.
type toolNames struct{ slug, public, whole string }

func namesOf(entry *Entry, tool *Tool, public string) toolNames {
	return toolNames{entry.Slug, public, entry.Slug + separator + tool.Name}
}

func (n *toolNames) fit(p toolPattern) bool {
	return p.matches(n.public) || n.slug != "" && (p.text == n.slug || p.text == Workflows && isWorkflow(n.slug) || p.matches(n.whole))
}

// sieve is a toolset's rules, ready for many tools.
type sieve struct {
	include, exclude []toolPattern
	readOnly         bool
}

func (t *Toolset) sieve() *sieve {
	if t.ready != nil {
		return t.ready
	}
	return &sieve{toolPatterns(t.Rules.Include), toolPatterns(t.Rules.Exclude), t.Rules.ReadOnly}
}

func (s *sieve) permits(tool *Tool, names toolNames) bool {
	if tool.StandsIn && slices.ContainsFunc(s.include, func(p toolPattern) bool { return strings.HasPrefix(p.text, names.slug+separator) }) {
		return true
	}
	return (tool.ReadOnly || !s.readOnly) && slices.ContainsFunc(s.include, names.fit) && !slices.ContainsFunc(s.exclude, names.fit)
}

// Permits reports whether a source's tool is in the set.
func (t *Toolset) Permits(entry *Entry, tool *Tool) bool {
	return t.sieve().permits(tool, namesOf(entry, tool, PublicName(entry.Slug, tool.Name)))
}

// narrow returns the tools of a listing that are in the set, as the set shows them.
func (t *Toolset) narrow(entry *Entry, whole *Listing) *Listing {
	l, rules := NewListing(entry.Slug, Offer{}), t.sieve()
	for _, item := range whole.Items[Tools] {
		if !rules.permits(item.Tool, namesOf(entry, item.Tool, item.Public)) {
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
