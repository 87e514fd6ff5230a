package sources

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type guruAPI struct {
	Preferred string `json:"preferred"`
	// Each holds parts of someone's OpenAPI document, where any member may have an odd type.
	Versions map[string]wire.Value `json:"versions"`
}

// NewAPIsGuru returns APIs.guru's list of OpenAPI documents. Its records show an api.APIEntry.
func NewAPIsGuru(hub *service.Hub, config service.Config) *mirror.List {
	client := hub.Client(service.Kind{Name: "APIs.guru"}, config)
	fetch := func(ctx context.Context, crawl *mirror.Crawl) error {
		return crawl.Pages(ctx, func(string) (string, error) {
			var list map[string]wire.Value
			if err := client.Get(ctx, "/list.json", nil, &list); err != nil {
				return "", err
			}
			added := 0
			for _, id := range slices.Sorted(maps.Keys(list)) {
				var listed guruAPI
				if json.Unmarshal(list[id], &listed, wire.Lenient) == nil && listed.addTo(crawl, service.Line(id, 2*maxName)) {
					added++
				}
			}
			if added == 0 && len(list) > 0 {
				return "", client.Malformed("JSON of another shape than it documents")
			}
			return "", nil
		})
	}
	return mirror.New(mirror.Spec{Source: APIsGuruName, Name: APIsGuruName, Client: client, MaxAge: listAge, Fetch: fetch})
}

func (a guruAPI) addTo(crawl *mirror.Crawl, id string) bool {
	version := wire.AsObject(a.Versions[a.Preferred])
	info := version.Object("info")
	origin := info.Object("x-origin")
	if origins := info.Array("x-origin"); len(origins) > 0 {
		origin = wire.AsObject(origins[len(origins)-1])
	}
	provider, _, _ := strings.Cut(id, ":")
	line := func(text string) string { return service.Line(text, maxName) }
	// A document's path holds its service's name and version, which may have spaces.
	document := func(name string) string { return service.Link(strings.ReplaceAll(version.Text(name), " ", "%20")) }
	entry := api.APIEntry{
		ID: id, Provider: provider, Name: cmp.Or(line(info.Text("title")), id), Version: line(a.Preferred), OpenapiVer: line(version.Text("openapiVer")),
		FullDescription: service.Text(info.Text("description"), 4000), Categories: service.Labels(tools.Map(info.Array("x-apisguru-categories"), wire.Text)),
		SpecURL: document("swaggerUrl"), SpecYamlURL: document("swaggerYamlUrl"), UpdatedAt: line(version.Text("updated")),
		LogoURL: service.Link(info.Object("x-logo").Text("url")), ExternalDocsURL: service.Link(version.Object("externalDocs").Text("url")),
		License: line(info.Object("license").Text("name")), OriginURL: service.Link(origin.Text("url")),
		ContactEmail: line(info.Object("contact").Text("email")), ContactURL: service.Link(info.Object("contact").Text("url")),
	}
	if entry.Description = service.Line(entry.FullDescription, 250); entry.SpecURL == "" {
		return false
	}
	crawl.Add(mirror.Row{
		ID: id, Text: mirror.Text(entry.Name+" "+id, entry.Description, strings.Join(entry.Categories, " ")),
		Facets: mirror.Facet(Category, entry.Categories...) + mirror.Facet(Provider, provider),
	}, entry, nil)
	return true
}
