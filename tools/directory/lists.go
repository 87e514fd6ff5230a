package directory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	// largestPage is what fetchAll gets at once.
	largestPage   = 5000
	maxCategories = 200
)

func open(ctx context.Context, list *mirror.List) (*mirror.View, error) {
	views, err := mirror.Open(ctx, list)
	if err != nil {
		return nil, err
	}
	return views[0], nil
}

func shownAt[Shown any](ctx context.Context, view *mirror.View, positions []int) ([]Shown, error) {
	records, err := mirror.Read[Shown, struct{}](ctx, view, positions...)
	return tools.Map(records, func(record mirror.Record[Shown, struct{}]) Shown { return record.Shown }), err
}

func ownAt[Own any](ctx context.Context, view *mirror.View, positions []int) ([]Own, error) {
	records, err := mirror.Read[struct{}, Own](ctx, view, positions...)
	return tools.Map(records, func(record mirror.Record[struct{}, Own]) Own { return record.Own }), err
}

// find returns the positions of the rows that have a query's words, best first.
func find(view *mirror.View, query string) []int {
	var found tiers[int]
	words := wordsOf(query)
	for i := range view.Rows {
		if row := &view.Rows[i]; words.areIn(row.Text) {
			found.add(standingOf(row), words.areIn(row.Name()), i)
		}
	}
	for _, tier := range found {
		slices.SortFunc(tier, func(a, b int) int { return cmp.Or(cmp.Compare(view.Rows[b].Weight, view.Rows[a].Weight), a-b) })
	}
	return found.all()
}

// inCategory keeps the rows of one category, and counts the commonest categories of all that it was given.
func inCategory(view *mirror.View, positions []int, category string, spell func(string) string) ([]int, []api.CategoryCount) {
	counts, facet := map[string]int{}, mirror.Facet(sources.Category, choice(category))
	positions = slices.DeleteFunc(positions, func(i int) bool {
		view.Rows[i].Values(sources.Category, func(name string) { counts[name]++ })
		return !strings.Contains(view.Rows[i].Facets, facet)
	})
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	return positions, tools.Map(names[:min(len(names), maxCategories)], func(name string) api.CategoryCount {
		return api.CategoryCount{ID: spell(name), Count: counts[name]}
	})
}

// Skills finds skills, which of the sources only Smithery lists.
func (d *Directory) Skills(ctx context.Context, query api.SearchSkillsParams) (page api.SkillPage, err error) {
	source, err := choiceAmong("source", query.Source, sources.SmitheryName, sources.GlamaName, mcpSo, sources.ComposioName)
	if err != nil {
		return page, err
	}
	view := &mirror.View{State: unsupported(source, source+" lists no skills")}
	if source == "" || source == sources.SmitheryName {
		if view, err = open(ctx, d.smithery.Skills); err != nil {
			return page, err
		}
	}
	var positions []int
	if choice(query.Difficulty) == "" {
		positions = find(view, query.Q)
	}
	positions, page.Categories = inCategory(view, positions, query.Category, strings.ToUpper)
	positions, page.Pagination = paginate(positions, query.Page, sizeOf(query.PageSize, defaultPageSize, 10, 100))
	page.Success, page.Total, page.States = true, len(positions), api.SourceStates{view.State}
	page.Data, err = shownAt[api.Skill](ctx, view, positions)
	return page, err
}

// APIs finds OpenAPI documents.
func (d *Directory) APIs(ctx context.Context, query api.SearchApisParams) (page api.APIPage, err error) {
	view, err := open(ctx, d.apis)
	if err != nil {
		return page, err
	}
	provider := choice(query.Provider)
	positions := slices.DeleteFunc(find(view, query.Q), func(i int) (other bool) {
		view.Rows[i].Values(sources.Provider, func(name string) { other = !strings.Contains(name, provider) })
		return other
	})
	positions, page.Categories = inCategory(view, positions, query.Category, strings.ToLower)
	page.Success, page.Total, page.States = true, len(positions), api.SourceStates{view.State}
	positions, page.Pagination = paginate(positions, query.Page, sizeOf(query.Limit, 24, 1, 100))
	page.Data, err = shownAt[api.APIEntry](ctx, view, positions)
	return page, err
}

// DocumentURL returns the URL of a listed OpenAPI document, if that may have the trust of the person who chose it.
func (d *Directory) DocumentURL(ctx context.Context, id string) (string, error) {
	view, err := open(ctx, d.apis)
	if err != nil {
		return "", err
	}
	position := view.Find(id)
	if position < 0 {
		return "", tools.NotFound("directory entry", id)
	}
	entries, err := shownAt[api.APIEntry](ctx, view, []int{position})
	if err != nil {
		return "", err
	}
	link := entries[0].SpecURL
	if d.isStrangersURL(sources.APIsGuruName, link) {
		return "", tools.Errorf(tools.CodeBadRequest, "the directory does not hold this document, but points to %s", link).WithHint("If you trust that URL, enter it yourself.")
	}
	return link, nil
}

// Smithery lists or reads Smithery's items in its own terms.
func (d *Directory) Smithery(ctx context.Context, query api.BrowseSmitheryParams) (reply api.SmitheryReply, err error) {
	if reply.Success = true; optional.Value(query.Action) == api.BrowseSmitheryParamsActionDetail {
		if query.QualifiedName == "" {
			return reply, tools.Invalid("qualifiedName", "is required for the action detail")
		}
		answer, err := d.smithery.Detail(ctx, query.QualifiedName)
		if err != nil {
			return reply, err
		}
		reply.States = d.stateOfOne(sources.SmitheryName, answer.FetchedAt, answer.Stale)
		return reply, reply.Data.UnmarshalJSON(answer.Value)
	}
	list, size, asked := d.smithery.Servers, sizeOf(query.PageSize, defaultPageSize, 1, maxPageSize), d.hub.Now()
	if optional.Value(query.Type) == api.BrowseSmitheryParamsTypeSkills {
		list = d.smithery.Skills
	}
	if query.FetchAll {
		size = largestPage
	}
	view, err := open(ctx, list)
	if err != nil {
		return reply, err
	}
	positions, pagination := paginate(find(view, query.Q), query.Page, size)
	pagination.FromCache = new(view.State.FetchedAt != nil && view.State.FetchedAt.Before(asked))
	reply.Pagination, reply.States = &pagination, api.SourceStates{view.State}
	items, err := ownAt[api.SmitheryItem](ctx, view, positions)
	if err != nil {
		return reply, err
	}
	return reply, reply.Data.FromSmitheryItems(items)
}

// toolkits returns the whole of a provider's list.
func toolkits[Toolkit any](ctx context.Context, list *mirror.List) ([]Toolkit, api.SourceState, error) {
	view, err := open(ctx, list)
	if err != nil {
		return nil, api.SourceState{}, err
	}
	all, err := ownAt[Toolkit](ctx, view, find(view, ""))
	return all, view.State, err
}

// ComposioToolkits lists Composio's toolkits.
func (d *Directory) ComposioToolkits(ctx context.Context) (api.ComposioList, error) {
	all, state, err := toolkits[api.ComposioToolkit](ctx, d.composio.List)
	return api.ComposioList{Success: true, Data: all, Total: len(all), Message: state.Message, States: api.SourceStates{state}}, err
}

// ArcadeToolkits lists Arcade's toolkits.
func (d *Directory) ArcadeToolkits(ctx context.Context) (api.ArcadeList, error) {
	all, state, err := toolkits[api.ArcadeToolkit](ctx, d.arcade)
	return api.ArcadeList{Success: true, Data: all, Total: len(all), Message: state.Message, States: api.SourceStates{state}}, err
}
