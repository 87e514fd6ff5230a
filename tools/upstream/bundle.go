package upstream

import (
	"context"
	"maps"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// Export returns the caller's personal servers with their secrets, oldest first, once that is on record.
// Those that use a provider's key are left out.
func (r *Registry) Export(caller *tools.Caller) (api.Bundle, error) {
	if err := r.gate.Audit(caller, tools.ViaREST, "export", "", "", ""); err != nil {
		return api.Bundle{}, err
	}
	bundle := api.Bundle{Version: "1", ExportedAt: store.Now(), Servers: []api.NewServer{}}
	for _, s := range slices.Backward(r.owned(tools.Owner(caller.UserID))) {
		record := *s.record.Load()
		location := record.Location
		if location.Provider != "" {
			continue
		}
		definition := api.NewServer{
			Name: record.Name, Transport: api.Transport(record.Transport),
			EndpointURL: optional.Of(location.URL), Command: optional.Of(location.Command), Cwd: optional.Of(location.Dir),
			Approval: optional.Of(api.ApprovalLevel(record.Approval.Level)), ApprovalOverrides: overridesField(record.Approval),
			Oauth: clientField(location), Shared: &record.Shared, Roots: &record.Roots, IdleTimeout: &record.IdleSeconds, CallTimeout: &record.CallSeconds,
			MaxInFlight: optional.Of(location.MaxInFlight),
		}
		if len(location.Args) > 0 {
			definition.Args = &location.Args
		}
		headers, env := valueFields(&record, location.Values)
		definition.Headers, definition.Env = (*api.Headers)(headers), (*api.Env)(env)
		definition.AutoUpdate, definition.PublicOnly = &record.AutoUpdate, caller.Operator && isRemote(&record) && !location.OperatorURL
		bundle.Servers = append(bundle.Servers, definition)
	}
	return bundle, nil
}

// Import registers a bundle's servers as the caller's own, and connects none.
func (r *Registry) Import(ctx context.Context, caller *tools.Caller, bundle api.ServerImport) (outcome api.ImportOutcome, err error) {
	err = r.catalog.WithTakenSlugs(ctx, r.store, tools.Owner(caller.UserID), func(taken map[string]bool) error {
		outcome = r.importAll(ctx, caller, bundle, taken)
		return nil
	})
	return outcome, err
}

func (r *Registry) importAll(ctx context.Context, caller *tools.Caller, bundle api.ServerImport, taken map[string]bool) api.ImportOutcome {
	var existing []*store.Server
	for _, s := range r.owned(tools.Owner(caller.UserID)) {
		existing = append(existing, s.record.Load())
	}
	outcome := api.ImportOutcome{Servers: []api.Server{}, Skipped: []api.ImportSkip{}, Errors: []api.ImportError{}}
	for _, definition := range bundle.Servers {
		record, err := newRecord(caller, definition)
		if err == nil && bundle.SkipExisting {
			if i := slices.IndexFunc(existing, func(other *store.Server) bool { return sameLocation(record.Location, other.Location) }); i >= 0 {
				outcome.Skipped = append(outcome.Skipped, api.ImportSkip{Name: record.Name, SameAs: existing[i].Name, ServerID: existing[i].ID})
				continue
			}
			if slices.ContainsFunc(existing, func(other *store.Server) bool { return other.Name == record.Name }) {
				err = tools.Errorf(tools.CodeBadRequest, "a server with this name exists and has other settings; remove it, or rename one of the two")
			}
		}
		var s *Server
		if err == nil {
			s, err = r.register(ctx, record, taken, bundle.DryRun)
		}
		if err != nil {
			outcome.Errors = append(outcome.Errors, api.ImportError{Name: definition.Name, Error: r.shown(ctx, err)})
			continue
		}
		existing = append(existing, s.record.Load())
		outcome.Servers = append(outcome.Servers, s.present(caller))
	}
	outcome.ImportedCount, outcome.ErrorCount = len(outcome.Servers), len(outcome.Errors)
	return outcome
}

// sameLocation does not mind which words of a command line are in the command and which in its arguments.
func sameLocation(a, b store.Location) bool {
	return a.URL == b.URL && a.Dir == b.Dir && maps.Equal(a.Values, b.Values) && slices.Equal(commandLine(a), commandLine(b))
}

// commandLine returns a child's words. The command was checked when it was stored.
func commandLine(location store.Location) []string {
	words, _ := shellquote.Split(location.Command)
	return append(words, location.Args...)
}
