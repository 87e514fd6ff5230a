package sources

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// maxArcadeToolkits bounds what is held in memory while tools are counted.
const maxArcadeToolkits = 10_000

type arcadeTool struct {
	Toolkit struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"toolkit"`
}

// NewArcade returns Arcade's list of toolkits, whose records have an api.ArcadeToolkit as their own part. Arcade
// lists only tools, so the toolkits are known when the last page has come.
func NewArcade(hub *service.Hub, config service.Config) *mirror.List {
	client := hub.Client(service.Kind{Name: "Arcade", KeyVariable: KeyVariable(ArcadeName), KeyHeader: "Authorization", NeedsKey: true}, config)
	fetch := func(ctx context.Context, crawl *mirror.Crawl) error {
		toolkits := map[string]api.ArcadeToolkit{}
		err := crawl.Pages(ctx, func(cursor string) (next string, err error) {
			var page struct {
				Items      items[arcadeTool] `json:"items"`
				Offset     int               `json:"offset"`
				TotalCount *int              `json:"total_count"`
			}
			if err := client.Get(ctx, "/v1/tools", url.Values{"limit": {"100"}, "offset": {cmp.Or(cursor, "0")}}, &page); err != nil {
				return "", err
			} else if page.TotalCount == nil {
				return "", client.Malformed(unnumberedPage)
			} else if end := page.Offset + len(page.Items); end < *page.TotalCount {
				next = strconv.Itoa(end)
			}
			return next, page.Items.each(client, func(tool arcadeTool) { tool.countIn(toolkits) })
		})
		if err != nil {
			return err
		}
		for _, slug := range slices.Sorted(maps.Keys(toolkits)) {
			entry := toolkitEntry(ArcadeName, slug, toolkits[slug].Name, toolkits[slug].Description)
			crawl.Add(RowOf(entry), entry, toolkits[slug])
		}
		return nil
	}
	return mirror.New(mirror.Spec{Source: ArcadeName, Name: ArcadeName, Client: client, MaxAge: listAge, Fetch: fetch})
}

func (t arcadeTool) countIn(toolkits map[string]api.ArcadeToolkit) {
	slug := strings.ToLower(t.Toolkit.Name)
	toolkit, isKnown := toolkits[slug]
	if !isKnown {
		if !plainName.MatchString(slug) || len(toolkits) == maxArcadeToolkits {
			return
		}
		toolkit = api.ArcadeToolkit{Slug: slug, Name: t.Toolkit.Name, Description: service.Line(t.Toolkit.Description, maxDescription)}
	}
	toolkit.ToolsCount++
	toolkits[slug] = toolkit
}
