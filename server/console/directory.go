package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	directoryPath    = newServerPath + "/directory"
	apiDirectoryPath = newAPIPath + "/directory"
	entriesPerPage   = 24
)

var directorySources = []option{
	{"", "All sources"}, {sources.Curated, "Presets"}, {sources.RegistryName, "MCP Registry"}, {sources.SmitheryName, "Smithery"},
	{sources.GlamaName, "Glama"}, {sources.ComposioName, "Composio"}, {sources.ArcadeName, "Arcade"},
}

func directorySourceName(source string) string {
	return optionLabel(append([]option{{sources.Curated, "Preset"}, {sources.APIsGuruName, "APIs.guru"}}, directorySources...), source)
}

func (v *visit) directoryQuery() (words string, page *int) {
	number, _ := strconv.Atoi(v.QueryParam("page"))
	return clip(strings.TrimSpace(v.QueryParam("q")), 200), &number
}

func pagingOf(p api.Pagination) paging {
	from := min(p.Page-1, p.TotalPages) * p.PageSize
	return paging{Number: p.Page, Size: p.PageSize, From: from, To: min(from+p.PageSize, p.TotalCount), Total: p.TotalCount}
}

// showDirectory lists only the presets until the user searches, so that opening it contacts no one.
func (c *Console) showDirectory(v *visit) error {
	query := api.SearchDirectoryParams{Source: v.QueryParam("source"), PageSize: new(entriesPerPage)}
	if query.Q, query.Page = v.directoryQuery(); query.Q == "" {
		query.Source = cmp.Or(query.Source, sources.Curated)
	}
	found, err := c.Directory.Search(v.ctx(), query)
	if err != nil {
		return err
	}
	found.States = slices.DeleteFunc(found.States, func(s api.SourceState) bool { return s.State == api.SourceStateStateUnsupported })
	return v.show(directoryPage(v, found), nil)
}

func (c *Console) showAPIDirectory(v *visit) (err error) {
	var found api.APIPage
	query := api.SearchApisParams{Limit: new(entriesPerPage)}
	if query.Q, query.Page = v.directoryQuery(); query.Q != "" {
		if found, err = c.Directory.APIs(v.ctx(), query); err != nil {
			return err
		}
	}
	return v.show(apiDirectoryPage(v, found), nil)
}

func isFetching(state api.SourceState) bool { return state.State == api.SourceStateStateFetching }

// lacking returns the sources that could not be asked.
func lacking(states api.SourceStates) api.SourceStates {
	return slices.DeleteFunc(slices.Clone(states), func(s api.SourceState) bool { return s.State == api.SourceStateStateCurrent || isFetching(s) })
}

// entryLink leads to the page that adds an entry, or else to where it says how to add it by hand, if anywhere.
func entryLink(entry api.DirectoryEntry) string {
	if entry.CanAdd {
		return address(entryPath, "id", entry.ID)
	}
	return cmp.Or(entry.RepoURL, entry.WebsiteURL)
}

// entryNote says what it takes to add an entry.
func entryNote(v *visit, entry api.DirectoryEntry) string {
	switch isProgram := optional.Value(entry.Transport) == api.TransportSTDIO; {
	case !entry.CanAdd:
		return "Added by hand"
	case isProgram && !v.caller().Operator:
		return "Needs an operator"
	case isProgram:
		return "Runs here"
	}
	return "Hosted"
}
