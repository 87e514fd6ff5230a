package tools

import (
	"slices"

	"github.com/toolyard-mcp/toolyard/tools/search"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Found is a tool with its source.
type Found struct {
	Entry *Entry
	Item  *Item
}

// Members returns the entry as /mcp lists them.
func (i *Item) Members() wire.Object { return wire.AsObject(i.encoded[wire.Stateless]) }

// IsHeld reports whether the tool's calls wait for approval, unless an allowance covers them.
func (f Found) IsHeld() bool {
	return f.Item.Tool.NeedsApproval || Requires(f.Entry.Approval, f.Item.Tool)
}

// IsWorkflow reports whether the source is a composition.
func (e *Entry) IsWorkflow() bool { return isWorkflow(e.Slug) }

// Only returns the part of the view that lists a source, given by its id or slug, or Workflows. With "" it is all.
func (v *View) Only(source string) *View {
	if source == "" {
		return v
	}
	part := *v
	part.Sources = slices.DeleteFunc(slices.Clone(v.Sources), func(each Listed) bool {
		return source != each.Entry.ID && source != each.Entry.Slug && (source != Workflows || !each.Entry.IsWorkflow())
	})
	return &part
}

// Named returns a JSON array of the tool that a call by a name reaches, if there is one.
func (v *View) Named(name string) wire.Value {
	if _, item, err := v.Find(Tools, name); err == nil {
		return wire.Array(item.encoded[wire.Stateless])
	}
	return wire.Array()
}

// Browse returns some of the view's tools, after those to skip, and how many there are. With a query those are the
// best fits, at most MaxHits. The source is as for Only.
func (v *View) Browse(source, query string, skip, count int) (page []Found, total int) {
	sources := v.Only(source).Sources
	if query != "" {
		hits := rank(sources, query, MaxHits)
		return hits[min(skip, len(hits)):min(skip+count, len(hits))], len(hits)
	}
	for _, each := range sources {
		items := each.Listing().Items[Tools]
		for i := max(skip-total, 0); i < len(items) && len(page) < count; i++ {
			page = append(page, Found{each.Entry, items[i]})
		}
		total += len(items)
	}
	return page, total
}

func rank(sources []Listed, query string, limit int) []Found {
	indexes := Map(sources, func(source Listed) *search.Index { return source.Listing().searchIndex(source.Entry.Slug) })
	return Map(search.Find(indexes, query, min(limit, MaxHits)), func(hit search.Hit) Found {
		return Found{sources[hit.Index].Entry, sources[hit.Index].Listing().Items[Tools][hit.Document]}
	})
}
