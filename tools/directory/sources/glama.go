package sources

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

type glamaServer struct {
	Name        string   `json:"name"`
	Namespace   string   `json:"namespace"`
	Slug        string   `json:"slug"`
	Description string   `json:"description"`
	URL         string   `json:"url"`
	Attributes  []string `json:"attributes"`
	Repository  struct {
		URL string `json:"url"`
	} `json:"repository"`
	License struct {
		Name string `json:"name"`
	} `json:"spdxLicense"`
	Variables struct {
		Required []string `json:"required"`
	} `json:"environmentVariablesJsonSchema"`
}

// NewGlama returns Glama's list of servers. It names no command and no URL for them.
func NewGlama(hub *service.Hub, config service.Config) *mirror.List {
	client := hub.Client(service.Kind{Name: "Glama", KeyVariable: KeyVariable(GlamaName), KeyHeader: "Authorization", KeyPrefix: "Bearer "}, config)
	fetch := func(ctx context.Context, crawl *mirror.Crawl) error {
		return crawl.Pages(ctx, func(cursor string) (string, error) {
			var page struct {
				Servers  items[glamaServer] `json:"servers"`
				PageInfo *struct {
					EndCursor   string `json:"endCursor"`
					HasNextPage bool   `json:"hasNextPage"`
				} `json:"pageInfo"`
			}
			switch err := client.Get(ctx, "/v1/servers", withCursor(url.Values{"first": {"100"}}, "after", cursor), &page); {
			case err != nil:
				return "", err
			case page.PageInfo == nil:
				return "", client.Malformed(unnumberedPage)
			case !page.PageInfo.HasNextPage:
				page.PageInfo.EndCursor = ""
			case page.PageInfo.EndCursor == "":
				return "", client.Malformed("no cursor for its next page")
			}
			return page.PageInfo.EndCursor, page.Servers.each(client, func(server glamaServer) { server.addTo(crawl) })
		})
	}
	return mirror.New(mirror.Spec{Source: GlamaName, Name: GlamaName, Client: client, MaxAge: listAge, Fetch: fetch})
}

func (s glamaServer) addTo(crawl *mirror.Crawl) {
	name := s.Namespace + "/" + s.Slug
	if !plainName.MatchString(name) {
		return
	}
	entry := api.DirectoryEntry{
		ID: GlamaName + ":" + name, Source: GlamaName, Owner: s.Namespace, Name: cmp.Or(service.Line(s.Name, maxName), s.Slug),
		Description: service.Line(s.Description, maxDescription), RepoURL: repositoryLink(s.Repository.URL), WebsiteURL: service.Link(s.URL),
		License: service.Line(s.License.Name, maxName), IsVerified: slices.Contains(s.Attributes, "author:official"), EnvVarsRequired: service.Labels(s.Variables.Required),
	}
	if slices.Contains(s.Attributes, "hosting:local-only") {
		entry.Scope = "local"
	} else if slices.Contains(s.Attributes, "hosting:remote-capable") {
		entry.Scope = "cloud"
	}
	row := RowOf(entry)
	row.Proven = true // The entry describes the repository, and leads to no other code.
	crawl.Add(row, entry, nil)
}
