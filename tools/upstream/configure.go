package upstream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/reconcile"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// IsProvided reports whether an id is that of a server that uses a provider's key, which no configuration holds.
func (r *Registry) IsProvided(caller *tools.Caller, id string) bool {
	s, err := r.find(caller, id)
	return err == nil && s.record.Load().Location.Provider != ""
}

// Configured returns a server as a configuration has it, with its secrets masked.
func (r *Registry) Configured(caller *tools.Caller, id string) (api.ConfiguredServer, error) {
	s, err := r.findManaged(caller, id)
	if err != nil {
		return api.ConfiguredServer{}, err
	}
	return sideOf(caller, s.record.Load()).Masked, nil
}

func sideOf(caller *tools.Caller, record *store.Server) reconcile.Side[api.ConfiguredServer] {
	masked := maskLocation(record.Location)
	for name, value := range record.Location.Values {
		if personal.HoldsNoSecret(value) {
			masked.Values[name] = value
		}
	}
	return reconcile.Side[api.ConfiguredServer]{Plain: configured(caller, record, record.Location), Masked: configured(caller, record, masked)}
}

func defaultLevel(record *store.Server) api.ApprovalLevel {
	return api.ApprovalLevel(approvalRules(&store.Server{OrganizationID: record.OrganizationID}).Level)
}

func configured(caller *tools.Caller, record *store.Server, location store.Location) api.ConfiguredServer {
	entry := api.ConfiguredServer{
		Name: reconcile.Unless(record.Name, record.Slug), URL: location.URL, Command: location.Command, Cwd: optional.Of(location.Dir),
		Oauth: clientField(location), PublicOnly: caller.Operator && isRemote(record) && !location.OperatorURL,
		Shared: record.Shared, Roots: record.Roots, Disconnected: !record.Enabled,
		Approval:          reconcile.Unless(api.ApprovalLevel(approvalRules(record).Level), defaultLevel(record)),
		ApprovalOverrides: overridesField(record.Approval),
		AutoUpdate:        reconcile.Unless(record.AutoUpdate, record.OrganizationID == nil),
		IdleTimeout:       reconcile.Unless(record.IdleSeconds, defaultIdleSeconds),
		CallTimeout:       reconcile.Unless(record.CallSeconds, tools.DefaultCallSeconds),
		MaxInFlight:       reconcile.Unless(maxInFlight(record), tools.DefaultMaxInFlight),
	}
	if len(location.Args) > 0 {
		entry.Args = &location.Args
	}
	if len(location.Values) > 0 && isRemote(record) {
		entry.Headers = new(api.Headers(location.Values))
	} else if len(location.Values) > 0 {
		entry.Env = new(api.Env(location.Values))
	}
	return entry
}

// transportOf refuses the other transport's fields, which the API would ignore.
func transportOf(wanted api.ConfiguredServer) (api.Transport, error) {
	transport, own := api.TransportSSE, "url"
	foreign := map[string]bool{"command": wanted.Command != "", "args": wanted.Args != nil, "env": wanted.Env != nil, "cwd": wanted.Cwd != nil}
	if wanted.URL == "" && wanted.Command == "" {
		return "", tools.Invalid("url", "or command is required")
	} else if wanted.URL == "" {
		transport, own = api.TransportSTDIO, "command"
		foreign = map[string]bool{"headers": wanted.Headers != nil, "oauth": wanted.Oauth != nil, "publicOnly": wanted.PublicOnly}
	}
	for _, field := range slices.Sorted(maps.Keys(foreign)) {
		if foreign[field] {
			return "", tools.Invalid(field, "does not go with "+own)
		}
	}
	return transport, nil
}

// conform gives a record every wanted setting, or else its default. It leaves Enabled alone.
func conform(caller *tools.Caller, record *store.Server, wanted api.ConfiguredServer, secrets []string) error {
	stored, storedURL := record.Location.Client, record.Location.URL
	err := applyChange(caller, record, api.ServerChange{
		Name: cmp.Or(wanted.Name, &record.Slug), EndpointURL: &wanted.URL, Command: &wanted.Command, Args: new(optional.Value(wanted.Args)),
		Headers: new(optional.Value(wanted.Headers)), Env: wanted.Env, Cwd: new(optional.Value(wanted.Cwd)), Oauth: new(optional.Value(wanted.Oauth)),
		Shared: &wanted.Shared, Roots: &wanted.Roots, AutoUpdate: cmp.Or(wanted.AutoUpdate, new(record.OrganizationID == nil)),
		Approval: cmp.Or(wanted.Approval, new(defaultLevel(record))), ApprovalOverrides: new(optional.Value(wanted.ApprovalOverrides)),
		IdleTimeout: cmp.Or(wanted.IdleTimeout, new(defaultIdleSeconds)), CallTimeout: cmp.Or(wanted.CallTimeout, new(tools.DefaultCallSeconds)),
		MaxInFlight: new(optional.Value(wanted.MaxInFlight)),
	})
	if err != nil {
		return err
	}
	// A new origin drops the secrets that were to be kept.
	location := &record.Location
	for _, name := range slices.Sorted(maps.Keys(optional.Value(wanted.Headers))) {
		if _, kept := location.Values[name]; !kept {
			return tools.Invalid("headers."+name, reconcile.NotStored)
		}
	}
	if optional.Value(wanted.Oauth).ClientSecret != "" && location.Client.Secret == "" {
		return tools.Invalid("oauth.clientSecret", reconcile.NotStored)
	}
	// The first sign-in ties a client to its issuer, which a configuration that names none must not undo.
	if client := &location.Client; client.Issuer == "" && client.ID != "" && client.ID == stored.ID && sameOrigin(storedURL, location.URL) {
		client.Issuer = stored.Issuer
	}
	location.OperatorURL = location.OperatorURL && !wanted.PublicOnly
	location.Hidden = hiddenTexts(*location, append([]string{wanted.URL, wanted.Command}, optional.Value(wanted.Args)...), secrets)
	return nil
}

func sameOrigin(a, b string) bool {
	one, errOne := egress.ParseURL(a)
	other, errOther := egress.ParseURL(b)
	return errOne == nil && errOther == nil && egress.SameOrigin(one, other)
}

// hiddenTexts looks for secrets only in the texts that the caller gave in clear. Looking in a kept one would
// tell them whether a guess is part of it.
func hiddenTexts(location store.Location, given, secrets []string) (hidden []string) {
	var m secret.Masker
	shown := maskWith(&m, store.Location{URL: location.URL, Command: location.Command, Args: location.Args})
	masks := addressTexts(&shown)
	for i, text := range addressTexts(&location) {
		if slices.Contains(location.Hidden, *text) || slices.Contains(given, *text) && m.Misses(*text, *masks[i], secrets) {
			hidden = append(hidden, *text)
		}
	}
	return hidden
}

// keepsRunning matches the fields that say nothing of how a server is reached.
var keepsRunning = regexp.MustCompile(`^(name|approval|approvalOverrides|autoUpdate|maxInFlight|disconnected)($|\.)`)

// Plan says how a server comes to be as wanted.
func (r *Registry) Plan(target reconcile.Target, wanted api.ConfiguredServer) (reconcile.Plan, error) {
	transport, err := transportOf(wanted)
	if err != nil {
		return reconcile.Plan{}, err
	} else if target.ID == "" {
		return r.planNew(target, wanted, transport)
	}
	caller := target.Caller
	s, err := r.findManaged(caller, target.ID)
	if err != nil {
		return reconcile.Plan{}, err
	}
	before := s.record.Load()
	if before.Location.Provider != "" {
		return reconcile.Plan{}, tools.Errorf(tools.CodeConflict, "this slug is taken by a server that %s provides", before.Location.Provider)
	} else if before.Transport != string(transport) {
		return reconcile.Plan{}, tools.Errorf(tools.CodeConflict, "a server cannot change between url and command").WithHint("First run: toolyard remove %s", before.Slug)
	}
	// An admin may not change a program, but may apply a configuration that leaves it as it is.
	operator, after := *caller, *before
	operator.Operator, after.Enabled = true, !wanted.Disconnected
	if err := conform(&operator, &after, wanted, target.Secrets); err != nil {
		return reconcile.Plan{}, err
	}
	plan := reconcile.Plan{Changes: reconcile.Compare(sideOf(caller, before), sideOf(caller, &after))}
	if len(plan.Changes) == 0 {
		plan.Do = func(ctx context.Context) (string, error) {
			return target.ID, s.maintain(ctx, caller, after.Location.Hidden)
		}
		return plan, nil
	}
	edit := func(record *store.Server) error {
		record.UpdatedAt = store.Now()
		return conform(caller, record, wanted, target.Secrets)
	}
	if err := edit(new(*before)); err != nil {
		return reconcile.Plan{}, err
	}
	save, restarts := s.change, slices.ContainsFunc(plan.Changes, func(change api.FieldChange) bool { return !keepsRunning.MatchString(change.Field) })
	if restarts || wanted.Disconnected {
		save = s.disconnect
	}
	if restarts && before.Enabled && after.Enabled {
		plan.Effect = "restarts"
	}
	plan.Do = func(ctx context.Context) (string, error) {
		err := save(ctx, edit)
		if err == nil {
			err = errors.Join(r.vault.Conform(ctx, s.Need()), s.applyIfAutomatic())
		}
		if err == nil && after.Enabled && !s.record.Load().Enabled {
			err = s.connectOrWarn(ctx, caller)
		}
		return target.ID, err
	}
	return plan, nil
}

func (r *Registry) planNew(target reconcile.Target, wanted api.ConfiguredServer, transport api.Transport) (reconcile.Plan, error) {
	caller, now := target.Caller, store.Now()
	record := store.Server{
		ID: store.NewID(IDPrefix), Slug: target.Slug, UserID: caller.UserID, OrganizationID: optional.Of(target.OrganizationID),
		Transport: string(transport), CreatedAt: now, UpdatedAt: now,
	}
	if err := conform(caller, &record, wanted, target.Secrets); err != nil {
		return reconcile.Plan{}, err
	}
	after := record
	after.Enabled = !wanted.Disconnected
	return reconcile.Plan{
		Changes: reconcile.Compare(reconcile.Side[api.ConfiguredServer]{}, sideOf(caller, &after)),
		Do: func(ctx context.Context) (string, error) {
			if _, err := r.create(ctx, caller, record, false); err != nil {
				return "", err
			}
			s, err := r.find(caller, record.ID)
			if err == nil && after.Enabled {
				err = s.connectOrWarn(ctx, caller)
			}
			return record.ID, err
		},
	}, nil
}

// connectOrWarn only warns of a server that is switched on and cannot be reached, since it is tried again.
func (s *Server) connectOrWarn(ctx context.Context, caller *tools.Caller) error {
	err := s.connect(ctx, caller)
	if s.record.Load().Enabled {
		return reconcile.Warn(err)
	}
	return err
}

// maintain is for a server that matches. It notes which texts are secret, and tries a failing server again.
func (s *Server) maintain(ctx context.Context, caller *tools.Caller, hidden []string) error {
	if !slices.Equal(hidden, s.record.Load().Location.Hidden) {
		if err := s.change(ctx, func(record *store.Server) error {
			record.Location.Hidden = hidden
			return nil
		}); err != nil {
			return err
		}
	}
	if status, _ := s.status(caller); status == api.ServerStatusERROR {
		return reconcile.Warn(s.discover(ctx, caller))
	}
	return nil
}
