package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// serviceFlags say where the outside services are. Keys come from the environment alone, which ps does not show.
type serviceFlags struct {
	Offline   bool   `env:"TOOLYARD_OFFLINE" help:"Make no directory, provider or GitHub look-ups."`
	GitHubURL string `name:"github-url" env:"TOOLYARD_GITHUB_URL" default:"https://api.github.com" placeholder:"URL" help:"GitHub's API. TOOLYARD_GITHUB_TOKEN raises its rate limit."`
}

func (f serviceFlags) services() (directory.Services, error) {
	services := directory.Services{Offline: f.Offline}
	for _, s := range []struct {
		config                 *service.Config
		flag, url, keyVariable string
	}{
		{&services.GitHub, "--github-url", f.GitHubURL, github.KeyVariable},
	} {
		base, key := service.ParseLink(s.url), strings.TrimSpace(os.Getenv(s.keyVariable))
		if base == nil || strings.ContainsAny(s.url, "?#") {
			return services, fmt.Errorf("%s must be an http or https URL with no user or query", s.flag)
		} else if problem := egress.HeaderProblem("Authorization", key); problem != "" {
			return services, fmt.Errorf("%s %s", s.keyVariable, problem)
		}
		*s.config = service.Config{URL: base, Key: key}
	}
	return services, nil
}
