// Package configuration treats one owner's servers, REST APIs, toolsets and compositions as a whole: it describes
// them, and makes them match a description.
//
// The comparing happens here and not in the client, since only the gateway knows whether a secret has changed.
// Every entry is planned before any is touched.
package configuration

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/rest"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
)

// Service checks the caller's rights in each method. It is safe for concurrent use.
type Service struct {
	Store        *store.Store
	Catalog      *tools.Catalog
	Servers      *upstream.Registry
	Integrations *rest.Registry
	Toolsets     tools.Toolsets
	Compositions *compose.Registry
	Log          *tools.CallLog
	Logger       *slog.Logger
}

// section is a kind of entry, by its key in a configuration.
type section string

const (
	servers      section = "servers"
	apis         section = "apis"
	toolsets     section = "toolsets"
	compositions section = "compositions"
)

func (s section) path(slug string) string { return string(s) + "." + slug }

// catalogSlug returns the slug by which compositions call an entry, or "" if they cannot.
func (s section) catalogSlug(slug string) string {
	switch s {
	case compositions:
		return tools.WorkflowName(slug)
	case toolsets:
		return ""
	}
	return slug
}

// holdings are an owner's entries.
type holdings struct {
	// ids are by section and slug.
	ids      map[section]map[string]string
	toolsets map[string]api.Toolset
}

func (s Service) holdingsOf(scope reconcile.Scope) (holdings, error) {
	held := holdings{map[section]map[string]string{servers: {}, apis: {}, toolsets: {}, compositions: {}}, map[string]api.Toolset{}}
	if err := scope.Caller.CheckCreates(scope.OrganizationID); err != nil {
		return held, err
	}
	for _, entry := range s.Catalog.Owned(scope.Owner()) {
		if slug, isWorkflow := strings.CutPrefix(entry.Slug, tools.WorkflowName("")); isWorkflow {
			held.ids[compositions][slug] = entry.ID
		} else if strings.HasPrefix(entry.ID, rest.IDPrefix) {
			held.ids[apis][slug] = entry.ID
		} else {
			held.ids[servers][slug] = entry.ID
		}
	}
	for _, set := range s.Toolsets.List(scope.Caller) {
		if tools.OwnerOf(set.UserID, set.OrganizationID) == scope.Owner() {
			held.ids[toolsets][set.Name], held.toolsets[set.Name] = set.ID, set
		}
	}
	return held, nil
}

// Export describes an owner's entries, with their secrets masked. The warnings say what is left out.
func (s Service) Export(ctx context.Context, scope reconcile.Scope) (c api.Configuration, warnings []string, err error) {
	held, err := s.holdingsOf(scope)
	if err != nil {
		return c, nil, err
	}
	caller, warnings := scope.Caller, []string{}
	for slug, id := range held.ids[servers] {
		if s.Servers.IsProvided(caller, id) {
			delete(held.ids[servers], slug)
			warnings = append(warnings, fmt.Sprintf("%s is left out, since a provider made it", servers.path(slug)))
		}
	}
	c.Version = 1
	c.Servers = describe(held.ids[servers], &err, func(_, id string) (api.ConfiguredServer, error) { return s.Servers.Configured(caller, id) })
	c.Apis = describe(held.ids[apis], &err, func(_, id string) (api.ConfiguredIntegration, error) {
		return s.Integrations.Configured(ctx, caller, id)
	})
	c.Toolsets = describe(held.ids[toolsets], &err, func(name, _ string) (api.ConfiguredToolset, error) {
		return configuredToolset(held.toolsets[name]), nil
	})
	c.Compositions = describe(held.ids[compositions], &err, func(slug, id string) (api.ConfiguredComposition, error) {
		entry, hasLaterDraft, err := s.Compositions.Configured(caller, id)
		if hasLaterDraft {
			warnings = append(warnings, fmt.Sprintf("%s is its published version; a later draft is left out", compositions.path(slug)))
		}
		return entry, err
	})
	slices.Sort(warnings)
	return c, warnings, err
}

// describe returns a section, or nil for an empty one. It does nothing after a failure.
func describe[Entry any](ids map[string]string, failure *error, one func(slug, id string) (Entry, error)) *map[string]Entry {
	entries := map[string]Entry{}
	for _, slug := range slices.Sorted(maps.Keys(ids)) {
		if *failure == nil {
			entries[slug], *failure = one(slug, ids[slug])
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return &entries
}
