package sources

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/recipe"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// githubNamespace starts the names that the registry grants to a GitHub account.
const githubNamespace = "io.github."

// languagesOf says which language filters a type of package meets.
var languagesOf = map[string][]string{"npm": {"typescript", "javascript"}, "pypi": {"python"}, "nuget": {"csharp"}, "cargo": {"rust"}}

// Installable is an entry with the ways to reach its server.
type Installable = mirror.Record[api.DirectoryEntry, recipe.Manifest]

// Registry is the official MCP Registry. Its list holds Installables.
type Registry struct{ *mirror.List }

// ServerJSON is the registry's description of a server.
type ServerJSON struct {
	recipe.Manifest
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Version     string `json:"version"`
	WebsiteURL  string `json:"websiteUrl"`
	Repository  struct {
		URL       string `json:"url"`
		Subfolder string `json:"subfolder"`
	} `json:"repository"`
}

type registryItem struct {
	Server ServerJSON `json:"server"`
	Meta   struct {
		Official struct {
			Status   string `json:"status"`
			IsLatest *bool  `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

// NewRegistry returns the registry's client. The key is for a registry of one's own with the same API.
func NewRegistry(hub *service.Hub, config service.Config) *Registry {
	r := new(Registry)
	client := hub.Client(service.Kind{Name: "The MCP Registry", KeyVariable: KeyVariable(RegistryName), KeyHeader: "Authorization", KeyPrefix: "Bearer "}, config)
	r.List = mirror.New(mirror.Spec{Source: RegistryName, Name: RegistryName, Client: client, MaxAge: time.Hour, Fetch: r.fetch})
	return r
}

func (r *Registry) fetch(ctx context.Context, crawl *mirror.Crawl) error {
	query := url.Values{"limit": {"100"}, "version": {"latest"}}
	if since := crawl.Since(); !since.IsZero() {
		query.Set("updated_since", since.Format(time.RFC3339))
	}
	return crawl.Pages(ctx, func(cursor string) (string, error) {
		var page struct {
			Servers  items[registryItem] `json:"servers"`
			Metadata struct {
				NextCursor string `json:"nextCursor"`
			} `json:"metadata"`
		}
		if err := r.Client.Get(ctx, "/v0.1/servers", withCursor(query, "cursor", cursor), &page); err != nil {
			return "", err
		}
		return page.Metadata.NextCursor, page.Servers.each(r.Client, func(item registryItem) {
			switch official := item.Meta.Official; {
			case !plainName.MatchString(item.Server.Name) || official.IsLatest != nil && !*official.IsLatest:
			case official.Status == "deleted":
				crawl.Drop(RegistryName + ":" + item.Server.Name)
			default:
				entry := item.entry()
				crawl.Add(item.Server.Row(entry), entry, item.Server.Manifest)
			}
		})
	})
}

func withCursor(query url.Values, name, cursor string) url.Values {
	if cursor != "" {
		query.Set(name, cursor)
	}
	return query
}

// Latest asks for one server, since the registry may have withdrawn it as malware after our copy was made.
func (r *Registry) Latest(ctx context.Context, name string) (service.Answer[Installable], error) {
	if !plainName.MatchString(name) {
		return service.Answer[Installable]{}, r.Client.NotFound()
	}
	return service.Lookup(ctx, r.Client, name, func(ctx context.Context) (Installable, error) {
		var item registryItem
		switch err := r.Client.Get(ctx, "/v0.1/servers/"+url.PathEscape(name)+"/versions/latest", nil, &item); {
		case err != nil:
			return Installable{}, err
		case item.Server.Name != name:
			return Installable{}, r.Client.Malformed("another server than was asked for")
		case item.Meta.Official.Status == "deleted":
			return Installable{}, r.Client.NotFound()
		}
		return Installable{Shown: item.entry(), Own: item.Server.Manifest}, nil
	})
}

func (item registryItem) entry() api.DirectoryEntry {
	entry := item.Server.Entry()
	entry.ID, entry.Source, entry.Deprecated = RegistryName+":"+item.Server.Name, RegistryName, item.Meta.Official.Status == "deprecated"
	entry.Owner, _, _ = strings.Cut(item.Server.Name, "/")
	return entry
}

// Entry returns the server's entry, with no id, source or owner.
func (s ServerJSON) Entry() api.DirectoryEntry {
	entry := api.DirectoryEntry{
		Name: cmp.Or(service.Line(s.Title, maxName), s.Name[strings.LastIndex(s.Name, "/")+1:]), Description: service.Line(s.Description, maxDescription),
		Version: service.Line(s.Version, maxName), RepoURL: repositoryLink(s.Repository.URL), WebsiteURL: service.Link(s.WebsiteURL),
	}
	for _, p := range s.Packages {
		entry.Tags = append(entry.Tags, p.RegistryType)
	}
	entry.Tags = service.Labels(entry.Tags)
	describeWay(&entry, recipe.First(s.Ways()))
	return entry
}

// describeWay puts the way that would be taken, if there is one, into an entry.
func describeWay(entry *api.DirectoryEntry, way *recipe.Way) {
	if entry.CanAdd = way != nil; way != nil {
		preview := way.Preview(nil)
		entry.Transport, entry.Scope, entry.Command, entry.EndpointURL = &way.Transport, scopeOf(way.Transport), preview.Command, preview.EndpointURL
		entry.RequiresAuthToken, entry.EnvVarsRequired = way.NeedsSecret(), way.RequiredVariables()
	}
}

// Row returns the row of the server's entry.
func (s ServerJSON) Row(entry api.DirectoryEntry) mirror.Row {
	row := RowOf(entry)
	row.Repository = repositoryKey(entry.RepoURL, s.Repository.Subfolder)
	// The registry checks who publishes under a name, and not which repository they claim.
	row.Proven = row.Proven || strings.EqualFold(entry.Owner, githubNamespace+ownerOnGitHub(entry.RepoURL))
	for _, p := range s.Packages {
		facets := mirror.Facet(Language, languagesOf[p.RegistryType]...)
		if p.Transport.Type == "stdio" {
			facets += mirror.Facet(Transport, string(api.TransportSTDIO))
		}
		row.Facets += facets
	}
	return row
}
