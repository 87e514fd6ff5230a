package configuration

import (
	"cmp"
	"context"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
)

func configuredToolset(set api.Toolset) api.ConfiguredToolset {
	return withoutDefaults(api.ConfiguredToolset{
		Description: set.Description, Include: set.Include, Exclude: &set.Exclude, Aliases: &set.Aliases, Descriptions: &set.Descriptions,
		ReadOnly: set.ReadOnly, Mode: &set.Mode,
	})
}

func withoutDefaults(set api.ConfiguredToolset) api.ConfiguredToolset {
	if len(optional.Value(set.Exclude)) == 0 {
		set.Exclude = nil
	}
	if len(optional.Value(set.Aliases)) == 0 {
		set.Aliases = nil
	}
	if len(optional.Value(set.Descriptions)) == 0 {
		set.Descriptions = nil
	}
	if optional.Value(set.Mode) == api.ToolsetModeList {
		set.Mode = nil
	}
	return set
}

// planToolset takes the zero value as current for a new one.
func (s Service) planToolset(ctx context.Context, target reconcile.Target, current api.Toolset, wanted api.ConfiguredToolset) (plan reconcile.Plan, err error) {
	change := api.ToolsetChange{
		Description: &wanted.Description, Include: &wanted.Include, Exclude: new(optional.Value(wanted.Exclude)), Aliases: new(optional.Value(wanted.Aliases)),
		Descriptions: new(optional.Value(wanted.Descriptions)), ReadOnly: &wanted.ReadOnly, Mode: cmp.Or(wanted.Mode, new(api.ToolsetModeList)),
	}
	if target.ID == "" {
		plan.Changes = reconcile.Additions(withoutDefaults(wanted))
		plan.Do = func(ctx context.Context) (string, error) {
			created, err := s.Toolsets.Create(ctx, target.Caller, api.NewToolset{
				Name: target.Slug, OrganizationID: optional.Of(target.OrganizationID), Description: change.Description, Include: wanted.Include,
				Exclude: wanted.Exclude, Aliases: wanted.Aliases, Descriptions: wanted.Descriptions, ReadOnly: change.ReadOnly, Mode: wanted.Mode,
			})
			return created.ID, err
		}
		return plan, cmp.Or(s.Toolsets.CheckName(ctx, target.Owner(), target.Slug), s.Toolsets.CheckRules(change))
	}
	if plan.Changes = reconcile.ComparePlain(configuredToolset(current), withoutDefaults(wanted)); plan.Changes != nil {
		plan.Do = func(ctx context.Context) (string, error) {
			_, err := s.Toolsets.Update(ctx, target.Caller, target.ID, change)
			return target.ID, err
		}
	}
	return plan, s.Toolsets.CheckRules(change)
}
