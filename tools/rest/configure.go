package rest

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// proposal is an integration as a configuration wants it.
type proposal struct {
	// current has no endpoints if the integration is new.
	current   *integration
	record    store.Integration
	endpoints []api.Endpoint
	// document is nil to keep the stored one.
	document api.RawSpec
}

// Plan says how an integration comes to be as wanted. Upload is the document that it names by a path, if it does.
// A document at a URL is fetched only if the URL or the choice of operations is new.
func (r *Registry) Plan(ctx context.Context, target reconcile.Target, wanted api.ConfiguredIntegration, upload api.DocumentSource) (plan reconcile.Plan, err error) {
	caller := target.Caller
	p := proposal{current: &integration{tools: alreadyBuilt(new(toolset)), record: store.Integration{
		ID: store.NewID(IDPrefix), Slug: target.Slug, UserID: caller.UserID, OrganizationID: optional.Of(target.OrganizationID), CreatedAt: store.Now(),
	}}}
	var before reconcile.Side[api.ConfiguredIntegration]
	if target.ID != "" {
		if _, p.current, err = r.findManaged(caller, target.ID); err != nil {
			return plan, err
		}
		before = sideOf(p.current.record, p.current.endpoints())
	}
	if err := r.propose(ctx, &p, target, wanted, upload); err != nil {
		return plan, err
	}
	plan.Changes = append(reconcile.Compare(before, sideOf(p.record, p.endpoints)), compareEndpoints(p.current.endpoints(), p.endpoints)...)
	if old, now := p.current.record.Access, p.record.Access; len(plan.Changes) == 0 && old.Base == now.Base && old.Spec == now.Spec {
		return plan, nil
	}
	p.record.UpdatedAt = store.Now()
	next, _, err := r.build(ctx, p.record, p.endpoints)
	plan.Do = func(ctx context.Context) (string, error) {
		if target.ID != "" {
			return target.ID, r.replace(ctx, caller, p.current, next, p.document)
		} else if err := r.insert(ctx, next, p.document); err != nil {
			return "", err
		}
		return p.record.ID, nil
	}
	return plan, err
}

func (r *Registry) insert(ctx context.Context, n *integration, document api.RawSpec) error {
	return r.catalog.WithTakenSlugs(ctx, r.store, n.owner(), func(taken map[string]bool) error {
		if taken[n.record.Slug] {
			return reconcile.ErrSlugTaken
		}
		err := r.save(ctx, n, true, document)
		if err == nil {
			r.publish(new(slot), n, toolsChanged)
		}
		return err
	})
}

func (r *Registry) replace(ctx context.Context, caller *tools.Caller, planned, next *integration, document api.RawSpec) error {
	return r.change(ctx, caller, planned.record.ID, func(in *slot, current *integration) error {
		if current != planned {
			return tools.Errorf(tools.CodeConflict, "someone else changed it meanwhile")
		} else if err := r.save(ctx, next, true, document); err != nil {
			return err
		}
		r.publish(in, next, toolsChanged)
		return r.vault.Conform(ctx, next.need)
	})
}

func (r *Registry) propose(ctx context.Context, p *proposal, target reconcile.Target, wanted api.ConfiguredIntegration, upload api.DocumentSource) error {
	p.record = p.current.record
	access, selection := &p.record.Access, &p.record.Selection
	selection.Approval, selection.AllowWrites, selection.Overridden = string(optional.Value(wanted.Approval)), false, nil
	location := wire.Text(wire.Value(wanted.Document))
	switch {
	case wire.Value(wanted.Document).Kind() == '{':
		access.Spec, upload = store.EnteredURL{}, api.DocumentSource{RawSpec: wanted.Document}
	case upload.RawSpec != nil || location == "" && wanted.Endpoints != nil:
		access.Spec = store.EnteredURL{}
	case location == "":
		return tools.Invalid("document", "or endpoints is required")
	default:
		if _, err := changeURL(target.Caller, "document", &access.Spec, &location); err != nil {
			return err
		}
	}
	documentBase, err := r.proposeEndpoints(ctx, p, target.Caller, wanted, upload)
	if err == nil {
		err = override(p.endpoints, *selection, wanted.Overrides)
	}
	if err == nil {
		err = p.proposeSettings(target.Caller, wanted, documentBase)
	}
	if err != nil {
		return err
	}
	// Only a URL that was given in clear is searched, or the answer would tell whether a guess is part of it.
	for entered, given := range map[*store.EnteredURL]string{&access.Base: wanted.BaseURL, &access.Spec: location} {
		var m secret.Masker
		entered.Hidden = entered.Hidden || entered.URL == given && m.Misses(given, m.URL(given), target.Secrets)
	}
	return nil
}

// proposeEndpoints returns the base URL that the document gives, if it was read.
func (r *Registry) proposeEndpoints(
	ctx context.Context, p *proposal, caller *tools.Caller, wanted api.ConfiguredIntegration, upload api.DocumentSource,
) (base store.EnteredURL, err error) {
	old, selection := p.current.record, &p.record.Selection
	sameSource := p.current.endpoints() != nil && old.Access.Spec.URL == p.record.Access.Spec.URL
	if wanted.Endpoints != nil {
		if len(wanted.Tags)+len(wanted.OperationIds) > 0 {
			return base, tools.Invalid("endpoints", "does not go with tags or operationIds, which choose from a document")
		}
		completed := slices.Clone(*wanted.Endpoints)
		if err := completeAll(completed, *selection); err != nil {
			return base, err
		}
		if p.endpoints = slices.Clone(*wanted.Endpoints); !sameSource || compareEndpoints(p.current.endpoints(), completed) != nil {
			*selection, p.document = store.Selection{ByHand: true, Approval: selection.Approval}, upload.RawSpec
			if sameSource {
				selection.Offered = old.Selection.Offered
			} else if p.document == nil {
				p.document = api.RawSpec("{}")
			}
		}
		return base, nil
	}
	selection.ByHand, selection.Tags, selection.OperationIDs = false, append([]string(nil), wanted.Tags...), append([]string(nil), wanted.OperationIds...)
	sameChoice := !old.Selection.ByHand && slices.Equal(old.Selection.Tags, selection.Tags) && slices.Equal(old.Selection.OperationIDs, selection.OperationIDs)
	if sameSource && sameChoice && old.Access.Spec.URL != "" {
		p.endpoints = tools.Map(p.current.endpoints(), withoutChoices)
		return base, nil
	}
	read := p.record
	read.Access.Base, read.Selection.Offered = store.EnteredURL{}, nil
	parsed, err := r.takeOperations(ctx, caller, &read, api.NewIntegration{RawSpec: upload.RawSpec, Files: upload.Files})
	p.endpoints, p.document, selection.Offered = tools.Map(parsed.Endpoints, withoutChoices), parsed.RawSpec, read.Selection.Offered
	return read.Access.Base, err
}

func (p *proposal) proposeSettings(caller *tools.Caller, wanted api.ConfiguredIntegration, documentBase store.EnteredURL) error {
	kind, err := authTypeOf(wanted.Auth)
	if err != nil {
		return err
	}
	access, base := &p.record.Access, cmp.Or(wanted.BaseURL, documentBase.URL)
	if wanted.BaseURL == "" {
		switch stored := access.Base.URL; {
		case base == "" && stored == "":
			return tools.Invalid("baseUrl", "is required, since no document gives a whole URL for the API's server")
		case base != "" && stored != "" && base != stored && kind != api.AuthTypeNONE:
			// Whoever wrote the document must not be the one who moves a credential.
			return tools.Invalid("baseUrl", "is required, since the document names another server than the one that gets the credential now")
		}
	}
	moves := base != access.Base.URL
	err = applyChange(caller, &p.record, api.IntegrationChange{
		Name: cmp.Or(wanted.Name, &p.record.Slug), Description: &wanted.Description, BaseURL: optional.Of(base),
		AuthType: &kind, AuthConfig: new(optional.Value(wanted.Auth)), CallTimeout: cmp.Or(wanted.CallTimeout, new(tools.DefaultCallSeconds)),
		MaxInFlight: new(optional.Value(wanted.MaxInFlight)),
	})
	if err == nil && access.AuthType != string(kind) {
		return tools.Invalid("auth", reconcile.NotStored)
	}
	if moves && wanted.BaseURL == "" && documentBase.URL != "" {
		access.Base = documentBase
	}
	return err
}
