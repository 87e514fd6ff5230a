//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// manageFlags are for the commands that act on registered sources.
type manageFlags struct {
	apiFlags
	Org orgName `placeholder:"ORG" help:"Leave out your other organizations' servers and REST APIs."`
}

// source is an MCP server or a REST API. Exactly one of server and integration is set.
type source struct {
	id, slug, name string
	server         *api.Server
	integration    *api.Integration
	// org is the zero value for a personal source.
	org api.Organization
}

const personalOwner = "(personal)"

func (s source) owner() string { return cmp.Or(s.org.Name, personalOwner) }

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

// list returns the personal sources and those of the caller's organizations, or of the one named.
func (f manageFlags) list(ctx context.Context, data dataDir) (*gateway, []source, error) {
	return f.listWith(ctx, data, false)
}

func (f manageFlags) listWith(ctx context.Context, data dataDir, withTools bool) (*gateway, []source, error) {
	g, orgs, err := f.reachOrganizations(ctx, data)
	if err == nil {
		orgs, err = orgs.narrow(f.Org)
	}
	if err != nil {
		return nil, nil, err
	}
	sources, err := g.sources(ctx, orgs, withTools)
	return g, sources, err
}

// sources returns the personal ones and the organizations', by slug. REST APIs come without their endpoints, and
// servers without their tools unless withTools is set.
func (g *gateway) sources(ctx context.Context, orgs organizations, withTools bool) ([]source, error) {
	sources := []source{}
	for _, org := range slices.Concat(organizations{{}}, orgs) {
		id := optional.Of(org.ID)
		servers, err := decode[api.ServerList](g.manage.ListServers(ctx, &api.ListServersParams{Brief: new(!withTools), OrganizationID: id}))
		if err != nil {
			return nil, err
		}
		integrations, err := decode[api.IntegrationList](g.manage.ListIntegrations(ctx, &api.ListIntegrationsParams{Brief: new(true), OrganizationID: id}))
		if err != nil {
			return nil, err
		}
		for _, server := range servers.Data {
			sources = append(sources, source{id: server.ID, slug: server.Slug, name: server.Name, server: &server, org: org})
		}
		for _, rest := range integrations.Data {
			sources = append(sources, source{id: rest.ID, slug: rest.Slug, name: rest.Name, integration: &rest, org: org})
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int { return strings.Compare(a.slug, b.slug) })
	return sources, nil
}

// whole reads a server with its tools, or a REST API with its endpoints.
func (g *gateway) whole(ctx context.Context, s source) (source, error) {
	if s.server != nil {
		reply, err := decode[api.ServerReply](g.manage.GetServer(ctx, s.id))
		s.server = &reply.Data
		return s, err
	}
	reply, err := decode[api.IntegrationReply](g.manage.GetIntegration(ctx, s.id, nil))
	s.integration = &reply.Data
	return s, err
}

// find returns the sources that a command names.
func (f manageFlags) find(ctx context.Context, data dataDir, wanted []string) (*gateway, []source, error) {
	g, sources, err := f.list(ctx, data)
	if err == nil {
		sources, err = findSources(sources, wanted)
	}
	return g, sources, err
}

// findSource looks a source up by id, slug or name. Two organizations may each have one slug.
func findSource(sources []source, wanted string) (source, error) {
	return pick(sources, wanted, func(s source) label {
		return label{id: s.id, handle: s.slug, name: s.name, note: s.slug + " of " + cmp.Or(s.org.Name, "your own")}
	}, notFound("server or REST API", wanted, "status"))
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
