package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const maxServiceKey = 2000

// outsideFlags say where the outside services are. Keys come from the environment alone, which ps does not show.
type outsideFlags struct {
	Offline      bool   `env:"TOOLYARD_OFFLINE" help:"Make no directory, provider or GitHub look-ups."`
	RegistryURL  string `name:"registry-url" env:"TOOLYARD_REGISTRY_URL" default:"https://registry.modelcontextprotocol.io" placeholder:"URL" help:"The MCP Registry, or another with its API, whose key is TOOLYARD_REGISTRY_KEY."`
	SmitheryURL  string `name:"smithery-url" env:"TOOLYARD_SMITHERY_URL" default:"https://api.smithery.ai" placeholder:"URL" help:"Smithery's API. It needs TOOLYARD_SMITHERY_KEY."`
	GlamaURL     string `name:"glama-url" env:"TOOLYARD_GLAMA_URL" default:"https://glama.ai/api/mcp" placeholder:"URL" help:"Glama's API. It may need TOOLYARD_GLAMA_KEY."`
	ComposioURL  string `name:"composio-url" env:"TOOLYARD_COMPOSIO_URL" default:"https://backend.composio.dev/api/v3.1" placeholder:"URL" help:"Composio's API. It needs TOOLYARD_COMPOSIO_KEY."`
	ArcadeURL    string `name:"arcade-url" env:"TOOLYARD_ARCADE_URL" default:"https://api.arcade.dev" placeholder:"URL" help:"Arcade's API. It needs TOOLYARD_ARCADE_KEY."`
	ArcadeMcpURL string `name:"arcade-mcp-url" env:"TOOLYARD_ARCADE_MCP_URL" placeholder:"URL" help:"Your Arcade gateways (default: /mcp/{integration} at --arcade-url)."`
	APIsGuruURL  string `name:"apis-guru-url" env:"TOOLYARD_APIS_GURU_URL" default:"https://api.apis.guru/v2" placeholder:"URL" help:"APIs.guru's API."`
	GitHubURL    string `name:"github-url" env:"TOOLYARD_GITHUB_URL" default:"https://api.github.com" placeholder:"URL" help:"GitHub's API. TOOLYARD_GITHUB_TOKEN raises its rate limit."`
}

func (f outsideFlags) services() (directory.Services, error) {
	services := directory.Services{Offline: f.Offline}
	for _, s := range []struct {
		config                 *service.Config
		flag, url, keyVariable string
	}{
		{&services.Registry, "--registry-url", f.RegistryURL, sources.KeyVariable(sources.RegistryName)},
		{&services.Smithery, "--smithery-url", f.SmitheryURL, sources.KeyVariable(sources.SmitheryName)},
		{&services.Glama, "--glama-url", f.GlamaURL, sources.KeyVariable(sources.GlamaName)},
		{&services.Composio, "--composio-url", f.ComposioURL, sources.KeyVariable(sources.ComposioName)},
		{&services.Arcade, "--arcade-url", f.ArcadeURL, sources.KeyVariable(sources.ArcadeName)},
		{&services.APIsGuru, "--apis-guru-url", f.APIsGuruURL, ""},
		{&services.GitHub, "--github-url", f.GitHubURL, github.KeyVariable},
	} {
		base, key := service.ParseLink(s.url), strings.TrimSpace(os.Getenv(s.keyVariable))
		if base == nil || strings.ContainsAny(s.url, "?#") {
			return services, fmt.Errorf("%s must be an http or https URL with no user or query", s.flag)
		} else if problem := egress.HeaderProblem("Authorization", key); problem != "" {
			return services, fmt.Errorf("%s %s", s.keyVariable, problem)
		} else if len(key) > maxServiceKey {
			return services, fmt.Errorf("%s is longer than %d bytes", s.keyVariable, maxServiceKey)
		}
		*s.config = service.Config{URL: base, Key: key}
	}
	services.ArcadeGateways = cmp.Or(f.ArcadeMcpURL, strings.TrimSuffix(f.ArcadeURL, "/")+"/mcp/"+directory.IntegrationSlot)
	if err := directory.CheckArcadeGateways(services.ArcadeGateways); err != nil {
		return services, fmt.Errorf("--arcade-mcp-url %w", err)
	}
	return services, nil
}
