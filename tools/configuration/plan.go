package configuration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// step is the plan for one entry. Its action is empty if the entry matches.
type step struct {
	api.ConfigurationStep
	section section
	slug    string
	do      func(context.Context) (id string, err error)
	// needs holds the catalog slugs of the entries that must be right before it is done.
	needs   []string
	warning string
}

// planner gathers the steps of a request, and all that is wrong with it.
type planner struct {
	Service
	scope   reconcile.Scope
	request api.ConfigurationRequest
	held    holdings
	// taken holds the catalog slugs that a new entry cannot have.
	taken map[string]bool
	// changing and going hold catalog slugs too.
	changing, going map[string]bool
	steps, removals []*step
	unlisted        []string
	problems        map[string][]string
	// failure is an error that is not the configuration's fault.
	failure error
}

func (s Service) plan(ctx context.Context, scope reconcile.Scope, request api.ConfigurationRequest) (*planner, error) {
	p := &planner{Service: s, scope: scope, request: request, changing: map[string]bool{}, going: map[string]bool{}, unlisted: []string{}, problems: map[string][]string{}}
	var err error
	if p.held, err = s.holdingsOf(scope); err != nil {
		return nil, err
	}
	if err := s.Catalog.WithTakenSlugs(ctx, s.Store, scope.Owner(), func(taken map[string]bool) error { p.taken = taken; return nil }); err != nil {
		return nil, err
	}
	c := request.Configuration
	// Whatever calls or offers a tool goes before its source does.
	planRemovals(p, toolsets, c.Toolsets, "revokes the keys that are confined to it", s.Toolsets.Delete)
	planRemovals(p, compositions, c.Compositions, "removes its runs", s.Compositions.Delete)
	planRemovals(p, apis, c.Apis, "", s.Integrations.Delete)
	planRemovals(p, servers, c.Servers, "", s.Servers.Delete)
	// A toolset's exclusions are in force before a new source's tools can join it.
	planSection(p, toolsets, c.Toolsets, func(target reconcile.Target, wanted api.ConfiguredToolset) (reconcile.Plan, error) {
		return s.planToolset(ctx, target, p.held.toolsets[target.Slug], wanted)
	})
	planSection(p, servers, c.Servers, s.Servers.Plan)
	planSection(p, apis, c.Apis, func(target reconcile.Target, wanted api.ConfiguredIntegration) (reconcile.Plan, error) {
		return s.Integrations.Plan(ctx, target, wanted, request.Documents[target.Slug])
	})
	p.planCompositions(optional.Value(c.Compositions))
	p.checkUnlistedCompositions()
	if p.failure != nil || len(p.problems) == 0 {
		return p, p.failure
	}
	first := slices.Min(slices.Collect(maps.Keys(p.problems)))
	invalid := tools.Invalid(first, p.problems[first][0])
	invalid.Fields = p.problems
	return nil, invalid
}

// planRemovals prunes nothing from a section that the configuration does not have.
func planRemovals[Entry any](p *planner, in section, wanted *map[string]Entry, effect string, remove func(context.Context, *tools.Caller, string) error) {
	for _, slug := range slices.Sorted(maps.Keys(p.held.ids[in])) {
		id := p.held.ids[in][slug]
		if _, listed := optional.Value(wanted)[slug]; listed || p.Servers.IsProvided(p.scope.Caller, id) {
			continue
		} else if !p.request.Prune || wanted == nil {
			p.unlisted = append(p.unlisted, in.path(slug))
			continue
		}
		p.going[in.catalogSlug(slug)] = in != toolsets
		p.removals = append(p.removals, &step{
			ConfigurationStep: api.ConfigurationStep{Path: in.path(slug), Action: api.ConfigurationActionRemove, Effect: effect, ID: id},
			section:           in,
			do:                func(ctx context.Context) (string, error) { return id, remove(ctx, p.scope.Caller, id) },
		})
	}
}

func planSection[Entry any](p *planner, in section, wanted *map[string]Entry, plan func(reconcile.Target, Entry) (reconcile.Plan, error)) {
	for _, slug := range slices.Sorted(maps.Keys(optional.Value(wanted))) {
		p.add(in, slug, func(target reconcile.Target) (reconcile.Plan, error) { return plan(target, (*wanted)[slug]) })
	}
}

func (p *planner) add(in section, slug string, makePlan func(reconcile.Target) (reconcile.Plan, error)) *step {
	path, inCatalog := in.path(slug), in.catalogSlug(slug)
	target := reconcile.Target{Scope: p.scope, Slug: slug, ID: p.held.ids[in][slug], Secrets: p.request.Secrets[path]}
	var plan reconcile.Plan
	var err error
	if target.ID == "" && in != toolsets {
		err = p.claim(slug, inCatalog)
	}
	if err == nil {
		plan, err = makePlan(target)
	}
	p.note(path, err)
	planned := &step{ConfigurationStep: api.ConfigurationStep{Path: path, Changes: plan.Changes, Effect: plan.Effect, ID: target.ID}, section: in, slug: inCatalog, do: plan.Do}
	if target.ID == "" {
		planned.Action = api.ConfigurationActionCreate
	} else if len(plan.Changes) > 0 {
		planned.Action = api.ConfigurationActionUpdate
	}
	// A faulty entry counts as changing, so that the compositions that call it are not blamed too.
	if in != toolsets && (planned.Action != "" || err != nil || p.isFailing(target.ID)) {
		p.changing[inCatalog] = true
	}
	p.steps = append(p.steps, planned)
	return planned
}

func (p *planner) isFailing(id string) bool {
	server, err := p.Servers.Brief(p.scope.Caller, id)
	return err == nil && server.Status == api.ServerStatusERROR
}

func (p *planner) claim(slug, inCatalog string) error {
	if valid := tools.NewSlug(slug, nil); valid != slug {
		return tools.Errorf(tools.CodeValidation, "this is not a slug; write %s, and put any other text in name", valid)
	} else if p.taken[inCatalog] {
		return reconcile.ErrSlugTaken
	}
	p.taken[inCatalog] = true
	return nil
}

// fieldNames turns the API's names for fields into a configuration's.
var fieldNames = map[string]string{"endpointUrl": "url", "specUrl": "document", "rawSpec": "document", "authConfig": "auth"}

// note files an entry's error under the fields that it names. Each problem reads on from its path.
func (p *planner) note(path string, err error) {
	refusal, ok := errors.AsType[*tools.Error](err)
	if !ok {
		p.failure = errors.Join(p.failure, err)
		return
	}
	var known secret.Masker
	for _, value := range p.request.Secrets[path] {
		known.Hide(value)
	}
	redact := known.Redactor().Replace
	if len(refusal.Fields) == 0 {
		p.problems[path] = append(p.problems[path], "is refused: "+redact(refusal.Explained()))
	}
	for field, problems := range refusal.Fields {
		if head, _, _ := strings.Cut(field, "."); fieldNames[head] != "" {
			field = fieldNames[head] + field[len(head):]
		}
		for _, problem := range problems {
			if strings.Contains(problem, secret.Redacted) {
				problem = reconcile.NotStored
			}
			p.problems[path+"."+field] = append(p.problems[path+"."+field], redact(problem))
		}
	}
}

// planCompositions puts each after those that it calls.
func (p *planner) planCompositions(wanted map[string]api.ConfiguredComposition) {
	visited := map[string]bool{}
	var visit func(slug string, way []string)
	visit = func(slug string, way []string) {
		entry, listed := wanted[slug]
		if start := slices.Index(way, slug); start >= 0 {
			p.note(compositions.path(slug), tools.Errorf(tools.CodeValidation, "it is in a cycle: %s calls %s", strings.Join(way[start:], " calls "), slug))
			p.changing[tools.WorkflowName(slug)] = true
		}
		if !listed || visited[slug] {
			return
		}
		visited[slug] = true
		var calls []string
		if !entry.Draft {
			calls = slices.Compact(slices.Sorted(slices.Values(compose.Calls(entry))))
		}
		for _, called := range calls {
			if inner, isWorkflow := strings.CutPrefix(called, tools.WorkflowName("")); isWorkflow {
				visit(inner, append(way, slug))
			}
		}
		p.add(compositions, slug, func(target reconcile.Target) (reconcile.Plan, error) {
			return p.Compositions.Plan(target, entry, func(slug string) (changes, goes bool) { return p.changing[slug], p.going[slug] })
		}).needs = calls
	}
	for _, slug := range slices.Sorted(maps.Keys(wanted)) {
		visit(slug, nil)
	}
}

// checkUnlistedCompositions refuses to prune what a published composition that stays calls.
func (p *planner) checkUnlistedCompositions() {
	for slug, id := range p.held.ids[compositions] {
		if !slices.Contains(p.unlisted, compositions.path(slug)) {
			continue
		}
		entry, _, err := p.Compositions.Configured(p.scope.Caller, id)
		calls := compose.Calls(entry)
		if i := slices.IndexFunc(calls, func(called string) bool { return p.going[called] }); err == nil && !entry.Draft && i >= 0 {
			p.problems[compositions.path(slug)] = []string{fmt.Sprintf("is not in the configuration and stays, but calls %s, which pruning would remove", calls[i])}
		}
	}
}
