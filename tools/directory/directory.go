// Package directory finds other people's MCP servers, skills and OpenAPI documents, and turns an entry into a
// server's definition.
//
// It shows what a source said, and leaves unknown what none said. It sends and loads nothing until it is asked.
package directory

import (
	"context"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// Services says where the outside services are. The zero value contacts none.
type Services struct {
	service.Timing
	// Offline keeps them all from being asked. What is stored is still served.
	Offline bool

	Registry, Smithery, Glama, Composio, Arcade, APIsGuru, GitHub service.Config
	// ArcadeGateways is the URL of the operator's gateways, with IntegrationSlot in its path.
	ArcadeGateways string
}

// Directory is safe for concurrent use.
type Directory struct {
	services Services
	hub      *service.Hub
	github   *github.Client

	registry            *sources.Registry
	smithery            *sources.Smithery
	composio            *sources.Composio
	glama, arcade, apis *mirror.List
	// merged is the index of all the lists of servers.
	merged mirror.Lapsing[*index]
}

// New returns a directory whose fetches run in the hub.
func New(hub *service.Hub, repositories *github.Client, services Services) *Directory {
	return &Directory{
		services: services, hub: hub, github: repositories,
		registry: sources.NewRegistry(hub, services.Registry), smithery: sources.NewSmithery(hub, services.Smithery), glama: sources.NewGlama(hub, services.Glama),
		composio: sources.NewComposio(hub, services.Composio), arcade: sources.NewArcade(hub, services.Arcade), apis: sources.NewAPIsGuru(hub, services.APIsGuru),
	}
}

// serverLists returns the lists of servers, those whose entries say the most first.
func (d *Directory) serverLists() []*mirror.List {
	return []*mirror.List{d.registry.List, d.smithery.Servers, d.glama, d.composio.List, d.arcade}
}

// Repository returns what GitHub says of a repository. GitHub's failure is in the state, and is no error.
func (d *Directory) Repository(ctx context.Context, link string) (reply api.RepositoryReply, err error) {
	answer, err := d.github.Repository(ctx, strings.TrimSpace(link))
	name, _ := github.Name(strings.TrimSpace(link))
	shown, facts, problem := api.Repository{RepoURL: "https://github.com/" + name}, answer.Value, answer.Stale
	switch {
	case service.IsNotFound(err):
		shown.Found = new(false)
	case service.IsFailure(err):
		problem = err
	case err != nil:
		return reply, err
	default:
		shown.Found, shown.Stars, shown.Forks, shown.OpenIssues, shown.Archived = new(true), &facts.Stars, &facts.Forks, &facts.OpenIssues, &facts.Archived
		shown.PushedAt, shown.Language, shown.License, shown.Readme = optional.Of(facts.PushedAt), facts.Language, facts.License, optional.Of(facts.Readme)
		if release := facts.Release; release != nil {
			shown.Release = &api.Release{Version: release.Tag, Name: release.Name, PublishedAt: optional.Of(release.PublishedAt), Body: release.Notes, URL: release.URL}
		}
	}
	return api.RepositoryReply{Success: true, Data: shown, States: d.stateOfOne("github", answer.FetchedAt, problem)}, nil
}

// stateOfOne reports on an answer about one thing.
func (d *Directory) stateOfOne(source string, fetchedAt time.Time, problem error) api.SourceStates {
	state := d.hub.Report(source, fetchedAt, problem)
	if state.Complete = !fetchedAt.IsZero(); state.Complete {
		state.Entries = 1
	}
	return api.SourceStates{state}
}
