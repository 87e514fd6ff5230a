package directory

import (
	_ "embed"
	"maps"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/recipe"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// presetsJSON describes each preset as the registry would, with a few more members.
//
//go:embed presets.json
var presetsJSON []byte

type presetTable struct {
	all  []sources.Installable
	rows []mirror.Row
}

var presets = sync.OnceValue(func() (table presetTable) {
	var described []struct {
		sources.ServerJSON
		Owner    string   `json:"owner"`
		Category string   `json:"category"`
		Language string   `json:"language"`
		Tags     []string `json:"tags"`
		// SignIn is set for a server that asks each user to sign in by OAuth.
		SignIn bool `json:"signIn"`
	}
	if err := json.Unmarshal(presetsJSON, &described, json.RejectUnknownMembers(true)); err != nil {
		panic("the embedded presets: " + err.Error())
	}
	for _, p := range described {
		entry := p.Entry()
		entry.ID, entry.Source, entry.IsVerified, entry.Owner = p.Name, sources.Curated, true, p.Owner
		entry.Category, entry.Language, entry.Tags = p.Category, p.Language, append(entry.Tags, p.Tags...)
		if entry.RequiresAuthToken = new(p.SignIn || optional.Value(entry.RequiresAuthToken)); len(p.Packages) > 0 {
			entry.Version = p.Packages[0].Version
		}
		row := p.Row(entry)
		row.Text += " " + strings.ToLower(p.Category)
		table.all, table.rows = append(table.all, sources.Installable{Shown: entry, Own: p.Manifest}), append(table.rows, row)
	}
	return table
})

// Presets returns the well-known servers that come with the gateway.
func Presets() []api.Preset {
	return tools.Map(presets().all, func(p sources.Installable) api.Preset {
		entry, preview := p.Shown, recipe.First(p.Own.Ways()).Preview(nil)
		headers := map[string]string{}
		maps.Copy(headers, preview.Headers)
		maps.Copy(headers, preview.Env)
		return api.Preset{
			ID: entry.ID, Name: entry.Name, Description: entry.Description, Category: entry.Category, Transport: *entry.Transport,
			EndpointURL: entry.EndpointURL, Command: entry.Command, Headers: headers, RequiresAuthToken: *entry.RequiresAuthToken,
		}
	})
}
