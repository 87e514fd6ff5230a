package tools

import (
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Size is how much a client is given when it lists tools.
type Size struct {
	Tools int
	// Bytes is the length of their definitions as JSON.
	Bytes int
}

func (s *Size) add(item *Item) {
	s.Tools++
	s.Bytes += len(item.encoded[wire.Stateless]) + len(",")
}

// Size returns that of all the view's tools.
func (v *View) Size() (size Size) {
	for _, source := range v.Sources {
		size.Tools += len(source.Listing().Items[Tools])
		size.Bytes += source.Listing().size[Tools]
	}
	return size
}

// Preview is what a toolset's rules would give one caller now.
type Preview struct {
	// First holds the first of its tools, as the set shows them.
	First []Found
	// Chosen covers the set's tools, Listed what its endpoint lists, and All the tools that it chooses from.
	Chosen, Listed, All Size
	// Idle holds the patterns that match no tool, and Strays the renamed or redescribed tools that are not in the set.
	Idle, Strays []string
}

// Preview tries a toolset's rules without storing them. It returns at most count tools.
func (t Toolsets) Preview(caller *Caller, organizationID string, rules api.ToolsetChange, count int) (preview Preview, err error) {
	var draft Toolset
	if err := t.apply(&draft, rules); err != nil {
		return preview, err
	}
	whole, err := t.Catalog.View(caller.within(organizationID, ""), "")
	if err != nil {
		return preview, err
	}
	set := NewToolset(draft.Toolset)
	chosen := map[string]bool{}
	for _, source := range whole.Sources {
		for _, item := range source.Listing().Items[Tools] {
			if !set.permits(item.Tool, namesOf(source.Entry, item.Tool, item.Public)) {
				continue
			}
			shown := set.show(item)
			if preview.Chosen.add(shown); shown != item {
				chosen[item.Public] = true
			}
			if len(preview.First) < count {
				preview.First = append(preview.First, Found{source.Entry, shown})
			}
		}
	}
	for _, texts := range []map[string]string{set.Rules.Aliases, set.Rules.Descriptions} {
		for name, text := range texts {
			if text != "" && !chosen[name] {
				preview.Strays = append(preview.Strays, name)
			}
		}
	}
	slices.Sort(preview.Strays)
	preview.Strays, preview.Idle = slices.Compact(preview.Strays), set.idlePatterns(whole)
	preview.Listed, preview.All = preview.Chosen, whole.Size()
	if set.Rules.Search {
		preview.Listed = searchOver(whole).Size()
	}
	return preview, nil
}

// Listed returns the size of what a toolset's endpoint lists for the caller.
func (t Toolsets) Listed(caller *Caller, set api.Toolset) (Size, error) {
	view, err := t.Catalog.EndpointView(caller.within(optional.Value(set.OrganizationID), set.ID), "")
	if err != nil {
		return Size{}, err
	}
	return view.Size(), nil
}
