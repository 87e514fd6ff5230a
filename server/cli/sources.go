//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// manageFlags are for the commands that act on registered sources.
type manageFlags struct {
	serverFlag
	jsonFlag
	Org string `placeholder:"ID" help:"The organization to act in."`
}

// source is an MCP server or a REST API. Exactly one of server and integration is set.
type source struct {
	id, slug, name string
	server         *api.Server
	integration    *api.Integration
}

// sourceKind is how tables and JSON tell the two apart.
type sourceKind string

const (
	kindMCP  sourceKind = "mcp"
	kindREST sourceKind = "rest"
)

func (s source) kind() sourceKind {
	if s.server != nil {
		return kindMCP
	}
	return kindREST
}

// noun names the kind in a sentence, with its article.
func (s source) noun() string {
	if s.server != nil {
		return "an MCP server"
	}
	return "a REST API"
}

// MarshalJSON gives the management API's object with one more member, kind.
func (s source) MarshalJSON() ([]byte, error) {
	if s.server != nil {
		return encodeJSON(struct {
			Kind sourceKind `json:"kind"`
			*api.Server
		}{kindMCP, s.server})
	}
	return encodeJSON(struct {
		Kind sourceKind `json:"kind"`
		*api.Integration
	}{kindREST, s.integration})
}

// ownEndpoint is the path at which the source with this id offers its tools under their own names.
func ownEndpoint(id string) string {
	if strings.HasPrefix(id, "openapi_") {
		return "/mcp/integrations/" + url.PathEscape(id)
	}
	return "/mcp/servers/" + url.PathEscape(id)
}

// list returns the personal sources and the organization's, by slug. REST APIs come without their endpoints.
func (f manageFlags) list(ctx context.Context, data dataDir) (*gateway, []source, error) {
	g, err := f.reach(data)
	if err != nil {
		return nil, nil, err
	}
	org := optional.Of(f.Org)
	servers, err := decode[api.ServerList](g.manage.ListServers(ctx, &api.ListServersParams{All: new(true), OrganizationID: org}))
	if err != nil {
		return nil, nil, err
	}
	integrations, err := decode[api.IntegrationList](g.manage.ListIntegrations(ctx,
		&api.ListIntegrationsParams{All: new(true), Brief: new(true), OrganizationID: org}))
	if err != nil {
		return nil, nil, err
	}
	sources := []source{}
	for _, server := range servers.Data {
		sources = append(sources, source{id: server.ID, slug: server.Slug, name: server.Name, server: &server})
	}
	for _, integration := range integrations.Data {
		sources = append(sources, source{id: integration.ID, slug: integration.Slug, name: integration.Name, integration: &integration})
	}
	slices.SortFunc(sources, func(a, b source) int { return strings.Compare(a.slug, b.slug) })
	return g, sources, nil
}

// find returns the sources that a command names.
func (f manageFlags) find(ctx context.Context, data dataDir, wanted []string) (*gateway, []source, error) {
	g, sources, err := f.list(ctx, data)
	if err == nil {
		sources, err = findSources(sources, wanted)
	}
	return g, sources, err
}

// findSource looks a source up by id or slug, which are unique, and then by name, which need not be.
func findSource(sources []source, wanted string) (source, error) {
	var named []string
	var found source
	for _, s := range sources {
		if s.id == wanted || s.slug == wanted {
			return s, nil
		}
		if strings.EqualFold(s.name, wanted) {
			found, named = s, append(named, s.slug)
		}
	}
	switch len(named) {
	case 0:
		return found, tools.Errorf(tools.CodeNotFound, "there is no server or REST API %q", wanted).WithHint("Run: toolyard status")
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("several sources are named %q; use a slug: %s", wanted, strings.Join(named, ", "))
}

// findSources finds all or none, so that a mistyped name changes nothing.
func findSources(sources []source, wanted []string) (found []source, err error) {
	for _, name := range wanted {
		s, err := findSource(sources, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, func(other source) bool { return other.id == s.id }) {
			found = append(found, s)
		}
	}
	return found, nil
}

// outcome is what --json prints for each source that a command acted on.
type outcome struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Ok    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	*api.RefreshOutcome
}

// forEach acts on every source, going on after a failure. With --json it prints the outcomes, to which act may add.
func (f manageFlags) forEach(t terminal, sources []source, act func(source, *outcome) error) error {
	var outcomes []outcome
	var failures []error
	for _, s := range sources {
		result := outcome{ID: s.id, Name: s.name, Ok: true}
		if err := act(s, &result); err != nil {
			result.Ok, result.Error = false, err.Error()
			failures = append(failures, fmt.Errorf("%s: %w", s.slug, err))
		}
		outcomes = append(outcomes, result)
	}
	if f.JSON {
		failures = append(failures, printJSON(t.out, outcomes))
	}
	return errors.Join(failures...)
}
