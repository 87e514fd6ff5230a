package sources

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// Composio hosts toolkits. The records of its list have an api.ComposioToolkit as their own part.
type Composio struct{ *mirror.List }

type composioToolkit struct {
	Slug    string   `json:"slug"`
	Name    string   `json:"name"`
	NoAuth  *bool    `json:"no_auth"`
	Managed []string `json:"composio_managed_auth_schemes"`
	Meta    struct {
		Description string `json:"description"`
		AppURL      string `json:"app_url"`
		ToolsCount  *int   `json:"tools_count"`
		Categories  []struct {
			Name string `json:"name"`
		} `json:"categories"`
	} `json:"meta"`
}

// NewComposio returns Composio's client.
func NewComposio(hub *service.Hub, config service.Config) *Composio {
	c := new(Composio)
	client := hub.Client(service.Kind{Name: "Composio", KeyVariable: KeyVariable(ComposioName), KeyHeader: "X-Api-Key", NeedsKey: true}, config)
	c.List = mirror.New(mirror.Spec{Source: ComposioName, Name: ComposioName, Client: client, MaxAge: listAge, Fetch: c.fetch})
	return c
}

func (c *Composio) fetch(ctx context.Context, crawl *mirror.Crawl) error {
	return crawl.Pages(ctx, func(cursor string) (string, error) {
		var page struct {
			Items      items[composioToolkit] `json:"items"`
			NextCursor string                 `json:"next_cursor"`
		}
		if err := c.Client.Get(ctx, "/toolkits", withCursor(url.Values{"limit": {"1000"}}, "cursor", cursor), &page); err != nil {
			return "", err
		}
		return page.NextCursor, page.Items.each(c.Client, func(item composioToolkit) { item.addTo(crawl) })
	})
}

func (t composioToolkit) addTo(crawl *mirror.Crawl) {
	if !plainName.MatchString(t.Slug) {
		return
	}
	toolkit := api.ComposioToolkit{
		Slug: t.Slug, Name: cmp.Or(service.Line(t.Name, maxName), t.Slug), Description: service.Line(t.Meta.Description, maxDescription),
		ToolsCount: t.Meta.ToolsCount, NoAuth: t.NoAuth, ManagedAuth: len(t.Managed) > 0,
	}
	for _, category := range t.Meta.Categories {
		toolkit.Categories = append(toolkit.Categories, category.Name)
	}
	toolkit.Categories = service.Labels(toolkit.Categories)
	entry := toolkitEntry(ComposioName, toolkit.Slug, toolkit.Name, toolkit.Description)
	if entry.Tags, entry.WebsiteURL = toolkit.Categories, service.Link(t.Meta.AppURL); len(entry.Tags) > 0 {
		entry.Category = strings.ToUpper(entry.Tags[0])
	}
	crawl.Add(RowOf(entry), entry, toolkit)
}

func toolkitEntry(source, slug, name, description string) api.DirectoryEntry {
	return api.DirectoryEntry{
		ID: source + ":" + slug, Source: source, Name: name, Description: description,
		Transport: new(api.TransportSSE), Scope: scopeOf(api.TransportSSE), CanAdd: true,
	}
}

// Session is a user's view of some toolkits, served over MCP.
type Session struct {
	ID  string `json:"session_id"`
	MCP struct {
		URL string `json:"url"`
	} `json:"mcp"`
}

type enabled struct {
	Enable []string `json:"enable"`
}

// OpenSession opens a session that acts with one user's accounts. No toolkits means all.
func (c *Composio) OpenSession(ctx context.Context, userID string, toolkits []string, tools map[string][]string) (session Session, err error) {
	request := struct {
		UserID   string             `json:"user_id"`
		Toolkits *enabled           `json:"toolkits,omitzero"`
		Tools    map[string]enabled `json:"tools,omitempty"`
	}{UserID: userID, Tools: map[string]enabled{}}
	if len(toolkits) > 0 {
		request.Toolkits = &enabled{toolkits}
	}
	for toolkit, names := range tools {
		slugs := make([]string, len(names))
		for i, name := range names {
			slugs[i] = toolSlug(toolkit, name)
		}
		request.Tools[toolkit] = enabled{slugs}
	}
	if err = c.Client.Post(ctx, "/tool_router/session", request, &session); err == nil && (session.ID == "" || service.ParseLink(session.MCP.URL) == nil) {
		err = c.Client.Malformed("a session with no id or URL")
	}
	return session, err
}

// toolSlug spells search_repositories as GITHUB_SEARCH_REPOSITORIES, since Composio refuses anything but a slug.
func toolSlug(toolkit, name string) string {
	slug, prefix := strings.ToUpper(name), strings.ToUpper(toolkit)+"_"
	if slug == name || strings.HasPrefix(slug, prefix) {
		return slug
	}
	return prefix + slug
}
