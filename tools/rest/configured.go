package rest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Configured returns an integration as a configuration has it, with its secrets masked. A document that was
// uploaded stands in it whole. Endpoints do only if the document would not give them again.
func (r *Registry) Configured(ctx context.Context, caller *tools.Caller, id string) (api.ConfiguredIntegration, error) {
	_, n, err := r.findManaged(caller, id)
	if err == nil {
		_, err = n.tools.whole()
	}
	if err != nil {
		return api.ConfiguredIntegration{}, err
	}
	record, entry := n.record, sideOf(n.record, n.endpoints()).Masked
	if !record.Selection.ByHand {
		stored, err := r.document(ctx, id)
		if err != nil {
			return entry, err
		}
		record.Access.Spec = store.EnteredURL{} // So that nothing is fetched.
		parsed, err := r.takeOperations(ctx, caller, &record, api.NewIntegration{RawSpec: stored})
		if err == nil && len(compareEndpoints(n.endpoints(), parsed.Endpoints)) == 0 {
			if entry.Document == nil {
				entry.Document = stored
			}
			return entry, nil
		}
	}
	entry.Tags, entry.OperationIds, entry.Endpoints = nil, nil, new(tools.Map(n.endpoints(), withoutChoices))
	return entry, nil
}

// sideOf describes all but the endpoints themselves and an uploaded document.
func sideOf(record store.Integration, endpoints []api.Endpoint) reconcile.Side[api.ConfiguredIntegration] {
	access, auth := record.Access, authOf(record.Access)
	plain := api.ConfiguredIntegration{
		Name: reconcile.Unless(record.Name, record.Slug), Description: record.Description, BaseURL: access.Base.URL,
		Tags: record.Selection.Tags, OperationIds: record.Selection.OperationIDs, Overrides: overridesOf(record.Selection, endpoints),
		Approval:    reconcile.Unless(levelOf(record.Selection), api.ApprovalLevelWrites),
		CallTimeout: reconcile.Unless(record.CallSeconds, tools.DefaultCallSeconds),
		MaxInFlight: reconcile.Unless(cmp.Or(record.Access.MaxInFlight, tools.DefaultMaxInFlight), tools.DefaultMaxInFlight),
	}
	masked := plain
	if masked.BaseURL = maskURL(access.Base); access.Spec.URL != "" {
		plain.Document, masked.Document = []byte(wire.String(access.Spec.URL)), []byte(wire.String(maskURL(access.Spec)))
	}
	if access.AuthType != string(api.AuthTypeNONE) {
		hidden := mapSecrets(auth, func(_, value string) string {
			if personal.HoldsNoSecret(value) {
				return value
			}
			return secret.Redacted
		})
		hidden.TokenURL = maskURL(store.EnteredURL{URL: auth.TokenURL})
		plain.Auth, masked.Auth = &auth, &hidden
	}
	return reconcile.Side[api.ConfiguredIntegration]{Plain: plain, Masked: masked}
}

// withoutChoices returns an endpoint less what an override can set and what follows from that.
func withoutChoices(e api.Endpoint) api.Endpoint {
	e.Enabled, e.IsWrite, e.RequiresApproval, e.CustomName, e.PublicName = nil, nil, nil, "", ""
	return e
}

func overridesOf(selection store.Selection, endpoints []api.Endpoint) map[string]api.EndpointOverride {
	overrides := map[string]api.EndpointOverride{}
	for _, e := range endpoints {
		override := api.EndpointOverride{
			Enabled: reconcile.Unless(*e.Enabled, true), IsWrite: reconcile.Unless(*e.IsWrite, !document.IsSafe(e.Method)),
			RequiresApproval: reconcile.Unless(*e.RequiresApproval, *requiredBy(selection, &e)), CustomName: e.CustomName,
		}
		if override != (api.EndpointOverride{}) {
			overrides[e.OperationID] = override
		}
	}
	return overrides
}

// override completes endpoints that are the caller's to change. An override of an unknown one is refused,
// since a guard under a wrong name would do nothing.
func override(endpoints []api.Endpoint, selection store.Selection, overrides map[string]api.EndpointOverride) error {
	unused := maps.Clone(overrides)
	for i := range endpoints {
		e := &endpoints[i]
		chosen := overrides[e.OperationID]
		delete(unused, e.OperationID)
		e.Enabled, e.IsWrite = cmp.Or(chosen.Enabled, e.Enabled), cmp.Or(chosen.IsWrite, e.IsWrite)
		e.RequiresApproval, e.CustomName = cmp.Or(chosen.RequiresApproval, e.RequiresApproval), cmp.Or(chosen.CustomName, e.CustomName)
	}
	if len(unused) > 0 {
		return tools.Invalid("overrides."+slices.Min(slices.Collect(maps.Keys(unused))), "is the operationId of none of the API's operations")
	}
	return completeAll(endpoints, selection)
}

// compareEndpoints names the operations that are added, changed and removed.
func compareEndpoints(before, after []api.Endpoint) (changes []api.FieldChange) {
	old, ids := map[string]api.Endpoint{}, map[string][]string{}
	for _, e := range before {
		old[e.OperationID] = e
	}
	// A refresh keeps an endpoint's id when its path moves, so the document need not give the same.
	essence := func(e api.Endpoint) wire.Value {
		e.ID = ""
		return wire.Marshal(withoutChoices(e))
	}
	for _, e := range after {
		if was, existed := old[e.OperationID]; !existed {
			ids["added"] = append(ids["added"], e.OperationID)
		} else if !wire.Equivalent(essence(was), essence(e)) {
			ids["changed"] = append(ids["changed"], e.OperationID)
		}
		delete(old, e.OperationID)
	}
	ids["removed"] = slices.Sorted(maps.Keys(old))
	for _, how := range []string{"added", "changed", "removed"} {
		if len(ids[how]) > 0 {
			changes = append(changes, api.FieldChange{Field: "operations " + how, To: []byte(wire.Marshal(ids[how]))})
		}
	}
	return changes
}

// authTypeOf returns the one type whose fields a config has.
func authTypeOf(given *api.AuthConfig) (api.AuthType, error) {
	config := optional.Value(given)
	for _, kind := range []api.AuthType{
		api.AuthTypeNONE, api.AuthTypeBEARER, api.AuthTypeAPIKEY, api.AuthTypeBASIC, api.AuthTypeCUSTOMHEADER, api.AuthTypeOAUTH2CLIENTCREDENTIALS,
	} {
		if wire.Equivalent(wire.Marshal(relevant(kind, config)), wire.Marshal(config)) {
			return kind, nil
		}
	}
	return "", tools.Invalid("auth", "has fields of more than one kind of authentication")
}
