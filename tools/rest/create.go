package rest

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const toolsChanged = tools.KindSet(1 << tools.Tools)

// Create makes an integration from the given endpoints, or else from its document's operations.
func (r *Registry) Create(ctx context.Context, caller *tools.Caller, definition api.NewIntegration, brief bool) (api.Integration, error) {
	record, err := newRecord(caller, definition)
	if err != nil {
		return api.Integration{}, err
	}
	// Credentials are checked before a document is fetched.
	if _, err := newCredentials(api.AuthType(record.Access.AuthType), authOf(record.Access)); err != nil {
		return api.Integration{}, err
	}
	parsed := api.ParseResult{Endpoints: optional.Value(definition.Endpoints), RawSpec: definition.RawSpec}
	if record.Selection.ByHand {
		if record.Access.Spec.URL != "" {
			record.Selection.Offered = document.Routes(textOf(definition.RawSpec))
		}
		err = completeAll(parsed.Endpoints, record.Selection)
	} else {
		parsed, err = r.takeOperations(ctx, caller, &record, definition)
	}
	if err != nil {
		return api.Integration{}, err
	}
	if record.Access.Base.URL == "" {
		return api.Integration{}, tools.Invalid("baseUrl", "is required, since no document gives a whole URL for the API's server")
	}
	if kind := wire.Value(parsed.RawSpec).Kind(); kind != '{' && kind != '"' {
		parsed.RawSpec = api.RawSpec("{}")
	}
	var created *integration
	var warnings []api.ImportNote
	err = r.catalog.WithTakenSlugs(ctx, r.store, tools.OwnerOf(record.UserID, record.OrganizationID), func(taken map[string]bool) (err error) {
		record.Slug = tools.NewSlug(record.Name, taken)
		if created, warnings, err = r.build(ctx, record, parsed.Endpoints); err != nil {
			return err
		}
		if err = r.save(ctx, created, true, parsed.RawSpec); err == nil {
			r.publish(new(slot), created, toolsChanged)
		}
		return err
	})
	if err != nil {
		return api.Integration{}, err
	}
	shown := created.present(caller, brief)
	if shown.Warnings, shown.Skipped = mergeNotes(parsed.Warnings, warnings), parsed.Skipped; !brief {
		shown.RawSpec = parsed.RawSpec
	}
	return shown, nil
}

func newRecord(caller *tools.Caller, definition api.NewIntegration) (store.Integration, error) {
	organizationID, now := optional.Value(definition.OrganizationID), store.Now()
	if err := caller.CheckCreates(organizationID); err != nil {
		return store.Integration{}, err
	}
	record := store.Integration{
		ID: store.NewID(IDPrefix), UserID: caller.UserID, OrganizationID: optional.Of(organizationID),
		Access: store.Access{AuthType: string(api.AuthTypeNONE)}, CallSeconds: tools.DefaultCallSeconds, CreatedAt: now, UpdatedAt: now,
		Selection: store.Selection{ByHand: definition.Endpoints != nil, AllowWrites: definition.AllowWrites, Approval: string(optional.Value(definition.Approval))},
	}
	if !record.Selection.ByHand {
		record.Selection.Tags = append(record.Selection.Tags, definition.Tags...)
		record.Selection.OperationIDs = append(record.Selection.OperationIDs, definition.OperationIds...)
	}
	if _, err := changeURL(caller, "specUrl", &record.Access.Spec, definition.SpecURL); err != nil {
		return record, err
	}
	err := applyChange(caller, &record, api.IntegrationChange{
		Name: &definition.Name, Description: definition.Description, BaseURL: definition.BaseURL,
		AuthType: definition.AuthType, AuthConfig: definition.AuthConfig, CallTimeout: definition.CallTimeout, MaxInFlight: definition.MaxInFlight,
	})
	return record, err
}

// takeOperations parses the document and gives the record its base URL, if it has none.
func (r *Registry) takeOperations(ctx context.Context, caller *tools.Caller, record *store.Integration, definition api.NewIntegration) (api.ParseResult, error) {
	spec := record.Access.Spec
	var chosen func(document.Candidate) bool
	var offered []string
	if record.Selection.Tags != nil || record.Selection.OperationIDs != nil {
		selects := chooser(record.Selection)
		chosen = func(c document.Candidate) bool {
			offered = append(offered, c.Route)
			return selects(c)
		}
	}
	parsed, err := r.parse(ctx, spec, api.DocumentSource{RawSpec: definition.RawSpec, Files: definition.Files}, chosen)
	if err == nil {
		err = checkSelection(record.Selection, parsed)
	}
	if err != nil {
		return parsed, err
	}
	for i := range parsed.Endpoints {
		parsed.Endpoints[i].RequiresApproval = requiredBy(record.Selection, &parsed.Endpoints[i])
		if chosen == nil {
			offered = append(offered, routeOf(parsed.Endpoints[i]))
		}
	}
	if spec.URL != "" {
		record.Selection.Offered = offered
	}
	if base, err := egress.ParseURL(parsed.BaseURL); record.Access.Base.URL == "" && err == nil {
		// A document that the caller sent is their own word. One that was fetched has their trust only for its own origin.
		trusted := caller.Operator
		if home, err := egress.ParseURL(spec.URL); err == nil && textOf(definition.RawSpec) == nil {
			trusted = trusted && egress.SameOrigin(home, base)
		}
		record.Access.Base = store.EnteredURL{URL: parsed.BaseURL, Operator: trusted}
	} else {
		parsed.Warnings = withoutNoServer(parsed.Warnings)
	}
	return parsed, nil
}

func withoutNoServer(warnings []api.ImportNote) []api.ImportNote {
	return slices.DeleteFunc(warnings, func(note api.ImportNote) bool { return note.Reason == document.NoServer })
}

// checkSelection refuses a tag or an operation that chose nothing, which is most likely a slip.
func checkSelection(selection store.Selection, parsed api.ParseResult) error {
	for _, tag := range selection.Tags {
		if !slices.ContainsFunc(parsed.Endpoints, func(e api.Endpoint) bool { return hasTag(e.Tags, tag) }) {
			return tools.Invalid("tags", fmt.Sprintf("has %.100q, which no usable operation of the document has", tag))
		}
	}
	usable := setOf(tools.Map(parsed.Endpoints, func(e api.Endpoint) string { return e.OperationID }))
	for _, id := range selection.OperationIDs {
		if !usable[id] {
			return tools.Invalid("operationIds", fmt.Sprintf("has %.200q, which no usable operation of the document has", id))
		}
	}
	if len(parsed.Endpoints) > 0 {
		return nil
	}
	failure := tools.Errorf(tools.CodeBadRequest, "the document has no operation that can become a tool")
	if len(parsed.Skipped) > 0 {
		return failure.WithHint("%s was skipped: %s.", parsed.Skipped[0].Operation, parsed.Skipped[0].Reason)
	}
	return failure
}

// mergeNotes adds the notes that are not there yet.
func mergeNotes(notes, more []api.ImportNote) []api.ImportNote {
	seen := make(map[api.ImportNote]bool, len(notes))
	for _, note := range notes {
		seen[note] = true
	}
	return append(notes, slices.DeleteFunc(more, func(note api.ImportNote) bool { return seen[note] })...)
}

// Update changes the given fields of an integration.
func (r *Registry) Update(ctx context.Context, caller *tools.Caller, id string, change api.IntegrationChange, brief bool) (api.Integration, error) {
	return r.update(ctx, caller, id, brief, func(*integration) api.IntegrationChange { return change })
}

// EditEndpoints is Update with the present endpoints as edit leaves them, while no one else changes them.
// Edit may replace an endpoint's fields, but not write through them.
func (r *Registry) EditEndpoints(ctx context.Context, caller *tools.Caller, id string, edit func(*api.Endpoint)) error {
	_, err := r.update(ctx, caller, id, true, func(current *integration) api.IntegrationChange {
		endpoints := slices.Clone(current.endpoints())
		for i := range endpoints {
			edit(&endpoints[i])
		}
		return api.IntegrationChange{Endpoints: &endpoints}
	})
	return err
}

func (r *Registry) update(
	ctx context.Context, caller *tools.Caller, id string, brief bool, changeFor func(*integration) api.IntegrationChange,
) (shown api.Integration, err error) {
	err = r.change(ctx, caller, id, func(in *slot, current *integration) error {
		if _, err := current.tools.whole(); err != nil {
			return err
		}
		change := changeFor(current)
		next, warnings, err := r.changed(ctx, caller, current, change)
		if err == nil {
			err = r.save(ctx, next, change.Endpoints != nil || change.Approval != nil, nil)
		}
		if err != nil {
			return err
		}
		record := next.record
		r.publish(in, next, toolsChanged)
		if err := r.vault.Conform(ctx, next.need); err != nil {
			return err
		}
		if shown, err = r.presentWhole(ctx, caller, next, brief); change.Endpoints != nil {
			shown.Warnings = warnings
		}
		if record.Access.AuthType != current.record.Access.AuthType && record.Access.AuthType != string(optional.Value(change.AuthType)) {
			shown.Warnings = append(shown.Warnings, api.ImportNote{Reason: "the credentials were dropped, because they were given for another origin"})
		}
		return err
	})
	return shown, err
}

// changed returns the version that a change makes of the current one.
func (r *Registry) changed(ctx context.Context, caller *tools.Caller, current *integration, change api.IntegrationChange) (*integration, []api.ImportNote, error) {
	if change == (api.IntegrationChange{}) {
		return nil, nil, tools.Invalid("body", "has no field to change")
	}
	record := current.record
	if err := applyChange(caller, &record, change); err != nil {
		return nil, nil, err
	}
	if record.UpdatedAt = store.Now(); change.Approval == nil && change.Endpoints == nil {
		next, err := r.withRecord(ctx, current, record)
		return next, nil, err
	}
	endpoints := slices.Clone(current.endpoints())
	if change.Approval != nil {
		record.Selection = withLevel(record.Selection, *change.Approval, endpoints)
	}
	if change.Endpoints != nil {
		endpoints = *change.Endpoints
		if err := completeAll(endpoints, record.Selection); err != nil {
			return nil, nil, err
		}
		record.Selection.Overridden = stillOverridden(record.Selection.Overridden, current.endpoints(), endpoints)
	}
	return r.build(ctx, record, endpoints)
}
