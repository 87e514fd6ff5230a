package directory

import (
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
)

const mcpSo = "mcp.so"

var mcpSoState = unsupported(mcpSo, "mcp.so has no API, so its servers are not listed")

// Search finds servers. It fetches only the sources that the filter leaves.
func (d *Directory) Search(ctx context.Context, query api.SearchDirectoryParams) (page api.DirectoryPage, err error) {
	lists := d.serverLists()
	names := slices.Concat([]string{sources.Curated}, tools.Map(lists, func(l *mirror.List) string { return l.Source }), []string{mcpSo})
	source, err := choiceAmong("source", query.Source, names...)
	if err != nil {
		return page, err
	}
	transport, err := choiceAmong("transport", query.Transport, string(api.TransportSSE), string(api.TransportSTDIO))
	if err != nil {
		return page, err
	}
	if _, err := mirror.Open(ctx, slices.DeleteFunc(slices.Clone(lists), func(l *mirror.List) bool { return source != "" && l.Source != source })...); err != nil {
		return page, err
	}
	x, views, err := d.index(ctx)
	if err != nil {
		return page, err
	}
	facets := needles{mirror.Facet(sources.Category, choice(query.Category)), mirror.Facet(sources.Transport, transport), mirror.Facet(sources.Language, choice(query.Language))}
	matches := x.search(wordsOf(query.Q), slices.DeleteFunc(facets, func(facet string) bool { return facet == "" }), slices.Index(names, source))
	page.Success, page.Total = true, len(matches)
	matches, page.Pagination = paginate(matches, query.Page, sizeOf(query.PageSize, defaultPageSize, 1, maxPageSize))
	if page.Data, err = x.entries(ctx, matches, views, names); err != nil {
		return page, err
	}

	states := api.SourceStates{{Source: sources.Curated, State: api.SourceStateStateCurrent, Entries: len(presets().rows), Complete: true}}
	states = append(append(states, tools.Map(views, func(v *mirror.View) api.SourceState { return v.State })...), mcpSoState)
	count := func(source string) int { return states[slices.Index(names, source)].Entries }
	page.Sources = api.DirectoryCounts{
		CuratedCount: count(sources.Curated), RegistryCount: count(sources.RegistryName), SmitheryCount: count(sources.SmitheryName),
		GlamaCount: count(sources.GlamaName), ComposioCount: count(sources.ComposioName), ArcadeCount: count(sources.ArcadeName),
	}
	page.States = slices.DeleteFunc(states, func(state api.SourceState) bool { return source != "" && state.Source != source })
	return page, nil
}

// index returns the index of what is stored, and the views that it was built from.
func (d *Directory) index(ctx context.Context) (x *index, views []*mirror.View, err error) {
	x, err = d.merged.Update(func(old *index) (*index, error) {
		rows := [][]mirror.Row{presets().rows}
		for _, list := range d.serverLists() {
			view, err := list.Stored(ctx)
			if err != nil {
				return nil, err
			}
			views, rows = append(views, view), append(rows, view.Rows)
		}
		versions := tools.Map(views, (*mirror.View).Version)
		if old != nil && slices.Equal(old.versions, versions) {
			return old, nil
		}
		built := newIndex(rows)
		built.versions = versions
		return built, nil
	})
	return x, views, err
}

// entries reads the entries that some matches show, with one query for each source.
func (x *index) entries(ctx context.Context, matches []match, views []*mirror.View, names []string) ([]api.DirectoryEntry, error) {
	positions := make([][]int, len(views)+1)
	for _, m := range matches {
		shown := x.groups[m.group].listings[m.shown]
		positions[shown.list] = append(positions[shown.list], int(shown.position))
	}
	read := [][]api.DirectoryEntry{tools.Map(positions[0], func(position int) api.DirectoryEntry { return presets().all[position].Shown })}
	for i, view := range views {
		entries, err := shownAt[api.DirectoryEntry](ctx, view, positions[i+1])
		if err != nil {
			return nil, err
		}
		read = append(read, entries)
	}
	return tools.Map(matches, func(m match) (entry api.DirectoryEntry) {
		listings := x.groups[m.group].listings
		list := listings[m.shown].list
		entry, read[list] = read[list][0], read[list][1:]
		for _, other := range listings {
			if other.list != list {
				entry.AlsoListed = append(entry.AlsoListed, api.DirectoryLink{ID: other.ID, Source: names[other.list], IsVerified: other.Verified})
			}
		}
		return entry
	}), nil
}
