package cli

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// warnOfIdleRules names the rules that do nothing. They are no error, since their tools may come later.
func (g *gateway) warnOfIdleRules(ctx context.Context, w io.Writer, orgs organizations, set api.Toolset) {
	if len(set.Tools) == 0 && set.ReadOnly {
		say(w, "Warning: %s has no tools now. Being read-only, it takes only those that declare readOnlyHint.", set.Name)
	} else if len(set.Tools) == 0 {
		say(w, "Warning: %s has no tools now.", set.Name)
	}
	inSet := publicNames(set)
	idle, err := g.unmatchedPatterns(ctx, orgs, set, inSet)
	if err != nil {
		say(w, "Warning: its patterns could not be checked: %v", err)
	}
	for _, pattern := range idle {
		flag := "--include"
		if slices.Contains(set.Exclude, pattern) {
			flag = "--exclude"
		}
		say(w, "Warning: %s %q matches no tool now.", flag, pattern)
	}
	warnOfStrays := func(flag string, texts map[string]string) {
		for _, tool := range slices.Sorted(maps.Keys(texts)) {
			if !slices.Contains(inSet, tool) {
				say(w, "Warning: %s names %q, which is not what toolyard tools calls any tool of the set.", flag, tool)
			}
		}
	}
	warnOfStrays("--alias", set.Aliases)
	warnOfStrays("--describe", set.Descriptions)
}

// publicNames returns the set's tools as /mcp names them.
func publicNames(set api.Toolset) []string {
	behind := map[string]string{}
	for name, alias := range set.Aliases {
		behind[alias] = name
	}
	return tools.Map(set.Tools, func(name string) string { return cmp.Or(behind[name], name) })
}

// unmatchedPatterns returns those that fit no tool within the set's reach. It asks the gateway for no more than it needs.
func (g *gateway) unmatchedPatterns(ctx context.Context, orgs organizations, set api.Toolset, inSet []string) (unmatched, error) {
	patterns := unmatched(slices.Compact(slices.Sorted(slices.Values(slices.Concat(set.Include, set.Exclude)))))
	for _, name := range inSet {
		patterns.strikePublic(name)
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	org, err := orgs.find(orgName(optional.Value(set.OrganizationID)))
	if err != nil {
		return nil, err
	}
	listed, err := g.listTools(ctx)
	if err != nil {
		return nil, err
	}
	for _, tool := range listed {
		if name := toolName(tool); org.Current || !strings.Contains(name, "__") {
			patterns.strikePublic(name)
		}
	}
	// That list lacks disconnected servers, other organizations' sources, and long names as they were before shortening.
	sources, err := g.sources(ctx, organizations{org})
	for _, s := range sources {
		if !patterns.mayReach(s.slug) {
			continue
		}
		if s.server != nil {
			for _, tool := range s.server.CachedTools {
				patterns.strike(s.slug, tool.Name)
			}
			continue
		}
		whole, err := g.wholeIntegration(ctx, s.id)
		if err != nil {
			return nil, err
		}
		for _, e := range whole.Endpoints {
			patterns.strike(s.slug, tools.ToolName(cmp.Or(e.CustomName, e.OperationID)))
		}
	}
	if err != nil {
		return nil, err
	}
	return patterns, nil
}

// unmatched are the patterns that no tool has matched yet.
type unmatched []string

// strike removes those that match a source's tool, by the gateway's own rule.
func (u *unmatched) strike(slug, name string) {
	*u = slices.DeleteFunc(*u, func(pattern string) bool {
		var alone store.Toolset
		alone.Rules.Include = []string{pattern}
		return tools.NewToolset(alone).Permits(&tools.Entry{Slug: slug}, &tools.Tool{Name: name})
	})
}

func (u *unmatched) strikePublic(name string) {
	if slug, own, prefixed := strings.Cut(name, "__"); prefixed {
		u.strike(slug, own)
	} else {
		u.strike("", name)
	}
}

// mayReach is false if every pattern starts in a way that rules a source out.
func (u *unmatched) mayReach(slug string) bool {
	return slices.ContainsFunc(*u, func(pattern string) bool {
		start, _, _ := strings.Cut(pattern, "*")
		return strings.HasPrefix(start, slug+"__") || strings.HasPrefix(slug+"__", start)
	})
}
