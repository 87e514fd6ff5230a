package configuration

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
)

// width is how many servers are started at once.
const width = 16

// Apply makes an owner's entries match. An error means that nothing was changed. A step that fails stops only
// the compositions that need it, and all removals.
func (s Service) Apply(ctx context.Context, scope reconcile.Scope, request api.ConfigurationRequest) (api.ConfigurationOutcome, error) {
	p, err := s.plan(ctx, scope, request)
	if err != nil {
		return api.ConfigurationOutcome{}, err
	}
	if !request.DryRun {
		s.carryOut(ctx, scope.Caller, p.steps, p.removals)
	}
	outcome := api.ConfigurationOutcome{Steps: []api.ConfigurationStep{}, Unlisted: p.unlisted, Warnings: []string{}}
	for _, each := range slices.Concat(p.steps, p.removals) {
		if each.warning != "" {
			outcome.Warnings = append(outcome.Warnings, each.warning)
		}
		if each.Action == "" {
			outcome.Unchanged++
			continue
		}
		each.Changes = append([]api.FieldChange{}, each.Changes...)
		outcome.Steps = append(outcome.Steps, each.ConfigurationStep)
	}
	return outcome, nil
}

func (s Service) carryOut(ctx context.Context, caller *tools.Caller, steps, removals []*step) {
	var starting errgroup.Group
	starting.SetLimit(width)
	for i, each := range steps {
		if each.section == servers {
			starting.Go(func() error { s.run(ctx, caller, each); return nil })
			continue
		}
		_ = starting.Wait() // Each step holds its own error.
		if failed := slices.IndexFunc(steps[:i], func(earlier *step) bool { return earlier.Error != "" && slices.Contains(each.needs, earlier.slug) }); failed >= 0 && each.Action != "" {
			each.Error = "it needs " + steps[failed].Path
		} else {
			s.run(ctx, caller, each)
		}
	}
	_ = starting.Wait()
	failed := slices.ContainsFunc(steps, func(each *step) bool { return each.Error != "" })
	for _, each := range removals {
		if failed {
			each.Error = "nothing is removed after a failure"
		} else {
			s.run(ctx, caller, each)
			failed = !each.Ok
		}
	}
}

// A step is logged under the name of the operation that does the same alone.
var (
	verbs = map[api.ConfigurationAction]string{api.ConfigurationActionCreate: "create", api.ConfigurationActionUpdate: "update", api.ConfigurationActionRemove: "delete"}
	nouns = map[section]string{servers: "Server", apis: "Integration", toolsets: "Toolset", compositions: "Composition"}
)

func (s Service) run(ctx context.Context, caller *tools.Caller, each *step) {
	if each.Action == "" {
		if each.do != nil && ctx.Err() == nil {
			if _, err := each.do(ctx); err != nil {
				each.warning = s.shown(err)
			}
		}
		return
	} else if ctx.Err() != nil {
		each.Error = "the request was cancelled"
		return
	}
	change, err := s.Log.Begin(ctx, caller, tools.Act{Via: tools.ViaREST, Operation: verbs[each.Action] + nouns[each.section], IDs: []string{each.ID}})
	if err == nil {
		each.ID, err = each.do(ctx)
		if _, onlyWarns := errors.AsType[reconcile.Warning](err); onlyWarns {
			each.warning, err = s.shown(err), nil
		}
		change.Reached(ctx, each.ID)
		change.End(err)
	}
	if each.Ok = err == nil; !each.Ok {
		each.Error = s.shown(err)
	}
}

func (s Service) shown(err error) string {
	if safe, ok := errors.AsType[*tools.Error](err); ok {
		return safe.Explained()
	}
	s.Logger.Error("a configuration cannot be applied", "error", err)
	return "internal error"
}
