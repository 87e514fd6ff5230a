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

// Browse returns some of the view's tools, after those to skip, and how many there are. With a query those are the
// best fits, at most MaxHits. A source, if one is given, is an id, a slug or Workflows.
func (v *View) Browse(source, query string, skip, count int) (page []Found, total int) {
	sources := slices.DeleteFunc(slices.Clone(v.Sources), func(each Listed) bool {
		return source != "" && source != each.Entry.ID && source != each.Entry.Slug && (source != Workflows || !each.Entry.IsWorkflow())
	})
	if query != "" {
		hits := rank(sources, query, MaxHits)
		return hits[min(skip, len(hits)):min(skip+count, len(hits))], len(hits)
	}
	for _, each := range sources {
		items := each.Listing.Items[Tools]
		for i := max(skip-total, 0); i < len(items) && len(page) < count; i++ {
			page = append(page, Found{each.Entry, items[i]})
		}
		total += len(items)
	}
	return page, total
}

func rank(sources []Listed, query string, limit int) []Found {
	indexes := Map(sources, func(source Listed) *search.Index { return source.Listing.searchIndex(source.Entry.Slug) })
	return Map(search.Find(indexes, query, min(limit, MaxHits)), func(hit search.Hit) Found {
		return Found{sources[hit.Index].Entry, sources[hit.Index].Listing.Items[Tools][hit.Document]}
	})
}
