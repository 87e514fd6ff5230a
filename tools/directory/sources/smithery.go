package sources

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/recipe"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const maxDetail = 1 << 20

var unsafeInName = regexp.MustCompile(`[^\w-]`)

// Smithery lists servers and skills. The records of both lists have an api.SmitheryItem as their own part.
type Smithery struct {
	Servers, Skills *mirror.List
	client          *service.Client
}

// NewSmithery returns Smithery's client.
func NewSmithery(hub *service.Hub, config service.Config) *Smithery {
	s := &Smithery{client: hub.Client(service.Kind{
		Name: "Smithery", KeyVariable: KeyVariable(SmitheryName), KeyHeader: "Authorization", KeyPrefix: "Bearer ", NeedsKey: true,
	}, config)}
	s.Servers, s.Skills = s.list("servers", addSmitheryServer), s.list("skills", addSkill)
	return s
}

func (s *Smithery) list(kind string, add func(*mirror.Crawl, api.SmitheryItem)) *mirror.List {
	fetch := func(ctx context.Context, crawl *mirror.Crawl) error {
		return crawl.Pages(ctx, func(cursor string) (next string, err error) {
			var page struct {
				Servers    items[api.SmitheryItem] `json:"servers"`
				Skills     items[api.SmitheryItem] `json:"skills"`
				Pagination *struct {
					CurrentPage int `json:"currentPage"`
					TotalPages  int `json:"totalPages"`
				} `json:"pagination"`
			}
			// Without a seed, paging ends after 500 items.
			if err := s.client.Get(ctx, "/"+kind, url.Values{"page": {cmp.Or(cursor, "1")}, "pageSize": {"100"}, "seed": {"1"}}, &page); err != nil {
				return "", err
			}
			found := map[string]items[api.SmitheryItem]{"servers": page.Servers, "skills": page.Skills}[kind]
			if at := page.Pagination; at == nil {
				return "", s.client.Malformed(unnumberedPage)
			} else if at.CurrentPage < at.TotalPages {
				if next = strconv.Itoa(at.CurrentPage + 1); len(found) == 0 {
					return "", s.client.Malformed("an empty page before its last")
				}
			}
			return next, found.each(s.client, func(item api.SmitheryItem) { add(crawl, cleanItem(item)) })
		})
	}
	return mirror.New(mirror.Spec{Source: SmitheryName, Name: SmitheryName + " " + kind, Client: s.client, MaxAge: listAge, Fetch: fetch})
}

func cleanItem(item api.SmitheryItem) api.SmitheryItem {
	for _, name := range []*string{&item.ID, &item.Namespace, &item.Slug, &item.DisplayName, &item.CreatedAt} {
		*name = service.Line(*name, maxName)
	}
	for _, link := range []*string{&item.IconURL, &item.Homepage, &item.GitURL} {
		*link = service.Link(*link)
	}
	item.QualifiedName, item.Description = service.Line(item.QualifiedName, 3*maxName), service.Line(item.Description, maxDescription)
	item.Categories, item.Servers = service.Labels(item.Categories), service.Labels(item.Servers)
	return item
}

func addSmitheryServer(crawl *mirror.Crawl, item api.SmitheryItem) {
	if plainName.MatchString(item.QualifiedName) {
		entry := smitheryEntry(item)
		crawl.Add(RowOf(entry), entry, item)
	}
}

func smitheryEntry(item api.SmitheryItem) api.DirectoryEntry {
	entry := api.DirectoryEntry{
		ID: SmitheryName + ":" + item.QualifiedName, Source: SmitheryName, Name: cmp.Or(item.DisplayName, item.QualifiedName), Description: item.Description,
		Owner: item.Namespace, WebsiteURL: item.Homepage, IsVerified: item.Verified, Uses: item.UseCount, CanAdd: optional.Value(item.Remote),
	}
	if ownerOnGitHub(item.Homepage) != "" {
		entry.RepoURL = item.Homepage
	}
	if item.Remote != nil {
		entry.Transport = new(map[bool]api.Transport{true: api.TransportSSE, false: api.TransportSTDIO}[*item.Remote])
		entry.Scope = scopeOf(*entry.Transport)
	}
	return entry
}

func addSkill(crawl *mirror.Crawl, item api.SmitheryItem) {
	name := item.Namespace + "/" + item.Slug
	if !plainName.MatchString(name) || item.Listed != nil && !*item.Listed {
		return
	}
	skill := api.Skill{
		ID: SmitheryName + ":" + name, Source: SmitheryName, Name: cmp.Or(item.DisplayName, item.Slug), Description: item.Description,
		Author: item.Namespace, SourceURL: item.GitURL, RequiredServers: item.Servers, Tags: item.Categories,
		Stars: item.ExternalStars, Installs: item.TotalActivations, IsVerified: item.Verified,
	}
	if len(item.Categories) > 0 {
		skill.Category = new(strings.ToUpper(item.Categories[0]))
	}
	crawl.Add(mirror.Row{
		ID: skill.ID, Text: mirror.Text(skill.Name+" "+name, skill.Description, strings.Join(skill.Tags, " ")),
		Facets: mirror.Facet(Category, item.Categories...), Verified: item.Verified, Weight: optional.Value(item.ExternalStars),
	}, skill, item)
}

// Detail returns Smithery's own object for a server, with its texts and links made safe.
func (s *Smithery) Detail(ctx context.Context, name string) (service.Answer[wire.Value], error) {
	if !plainName.MatchString(name) {
		return service.Answer[wire.Value]{}, s.client.NotFound()
	}
	return service.Lookup(ctx, s.client, name, func(ctx context.Context) (wire.Value, error) {
		var detail map[string]any
		if err := s.client.Get(ctx, "/servers/"+url.PathEscape(name), nil, &detail); err != nil {
			return nil, err
		} else if detail["qualifiedName"] == nil {
			return nil, s.client.Malformed("JSON that is no server")
		}
		if text := wire.Marshal(cleanJSON("", detail)); len(text) <= maxDetail {
			return text, nil
		}
		return nil, s.client.Malformed("a server of more than 1 MiB")
	})
}

func cleanJSON(name string, value any) any {
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(name, "Url") || name == "homepage" {
			return optional.Of(service.Link(value))
		}
		return service.Text(value, len(value))
	case []any:
		for i, element := range value {
			value[i] = cleanJSON("", element)
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for name, member := range value {
			clean[service.Text(name, len(name))] = cleanJSON(name, member)
		}
		return clean
	}
	return value
}

// configSchema says what a hosted server wants to be told.
type configSchema struct {
	Required   []string `json:"required"`
	Properties map[string]struct {
		Description string `json:"description"`
		From        struct {
			Header string `json:"header"`
			Query  string `json:"query"`
		} `json:"x-from"`
	} `json:"properties"`
}

// Latest returns a server with its URLs, which only its detail holds.
func (s *Smithery) Latest(ctx context.Context, name string) (answer service.Answer[Installable], err error) {
	raw, err := s.Detail(ctx, name)
	if err != nil {
		return answer, err
	}
	var detail struct {
		api.SmitheryItem
		Connections []struct {
			Type          string       `json:"type"`
			DeploymentURL string       `json:"deploymentUrl"`
			ConfigSchema  configSchema `json:"configSchema"`
		} `json:"connections"`
	}
	if json.Unmarshal(raw.Value, &detail, wire.Lenient) != nil {
		return answer, s.client.Malformed("JSON of another shape than it documents")
	}
	answer.FetchedAt, answer.Stale, detail.QualifiedName = raw.FetchedAt, raw.Stale, name
	answer.Value.Shown = smitheryEntry(cleanItem(detail.SmitheryItem))
	for _, connection := range detail.Connections {
		if connection.Type == "http" {
			answer.Value.Own.Remotes = append(answer.Value.Own.Remotes, connection.ConfigSchema.remote(connection.DeploymentURL))
		}
	}
	return answer, nil
}

// remote puts the required settings where the schema says, which by default is the query.
func (c configSchema) remote(address string) recipe.Remote {
	remote := recipe.Remote{Type: "streamable-http", URL: address, Variables: map[string]recipe.Setting{}}
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		if !slices.Contains(c.Required, name) {
			continue
		}
		property, input := c.Properties[name], unsafeInName.ReplaceAllString(name, "_")
		setting := recipe.Setting{Description: property.Description, IsRequired: true}
		if property.From.Header != "" {
			remote.Headers = append(remote.Headers, recipe.Setting{Name: property.From.Header, Value: "{" + input + "}", Variables: map[string]recipe.Setting{input: setting}})
			continue
		}
		separator := "?"
		if strings.Contains(remote.URL, "?") {
			separator = "&"
		}
		remote.URL += separator + url.QueryEscape(cmp.Or(property.From.Query, name)) + "={" + input + "}"
		remote.Variables[input] = setting
	}
	return remote
}
