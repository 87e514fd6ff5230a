package work

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

func (h *Hosts) present(record store.Host) api.Host {
	return api.Host{
		ID: record.ID, Name: record.Name, UserID: record.UserID, OrganizationID: record.OrganizationID,
		Local: record.Local, Shared: record.Shared, Online: h.runner(record) != nil, CreatedAt: record.CreatedAt,
	}
}

// seen returns the caller's own hosts, and those shared with any of their organizations.
func (h *Hosts) seen(caller *tools.Caller) (seen []store.Host) {
	for holder, records := range *h.current.Load() {
		for _, record := range records {
			if caller.Sees(tools.Owner(holder)) && (holder == caller.UserID || record.UserID != caller.UserID) {
				seen = append(seen, record)
			}
		}
	}
	slices.SortFunc(seen, func(a, b store.Host) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return seen
}

// List returns the hosts that the caller knows of, oldest first.
func (h *Hosts) List(caller *tools.Caller) []api.Host { return tools.Map(h.seen(caller), h.present) }

// Enroll adds a host of the caller's, and returns it with its credential.
func (h *Hosts) Enroll(ctx context.Context, caller *tools.Caller, definition api.NewHost) (api.Host, error) {
	credential, hash := store.NewSecret(store.HostPrefix)
	record := store.Host{
		ID: newHostID(), UserID: caller.UserID, Name: definition.Name, Hash: &hash,
		OrganizationID: cmp.Or(optional.Value(definition.OrganizationID), caller.OrganizationID),
	}
	err := cmp.Or(caller.CheckMember(record.OrganizationID), tools.CheckName(record.Name))
	if err == nil {
		err = h.change(ctx, func() error { return h.store.SaveHost(ctx, &record) })
	}
	shown := h.present(record)
	shown.Credential = credential
	return shown, err
}

// findOwn returns a host that the caller may change. An admin may withdraw or remove one that is shared.
func (h *Hosts) findOwn(caller *tools.Caller, id string, adminMay bool) (store.Host, error) {
	seen := h.seen(caller)
	i := slices.IndexFunc(seen, func(record store.Host) bool { return record.ID == id })
	switch {
	case i < 0:
		return store.Host{}, tools.NotFound("host", id).WithHint("Run: toolyard host list")
	case seen[i].Local:
		return store.Host{}, tools.Errorf(tools.CodeForbidden, "the gateway's own machine cannot be shared or changed, since a shell on it is an operator").
			WithHint("It is a host for as long as toolyard serve runs with --host.")
	case seen[i].UserID != caller.UserID && (!adminMay || !caller.Manages(tools.Owner(seen[i].OrganizationID))):
		return store.Host{}, tools.Errorf(tools.CodeForbidden, "only the user who enrolled a host may change it")
	}
	return seen[i], nil
}

// Update renames a host, shares it or stops sharing it.
func (h *Hosts) Update(ctx context.Context, caller *tools.Caller, id string, change api.HostChange) (api.Host, error) {
	var record store.Host
	err := h.change(ctx, func() (err error) {
		if record, err = h.findOwn(caller, id, change.Name == nil && !optional.Value(change.Shared)); err != nil {
			return err
		}
		optional.Assign(&record.Name, change.Name)
		optional.Assign(&record.Shared, change.Shared)
		if err := tools.CheckName(record.Name); err != nil {
			return err
		}
		return h.store.SaveHost(ctx, &record)
	})
	return h.present(record), err
}

// Remove forgets a host and ends its link. Its files stay on it.
func (h *Hosts) Remove(ctx context.Context, caller *tools.Caller, id string) error {
	ctx = context.WithoutCancel(ctx)
	err := h.change(ctx, func() error {
		if _, err := h.findOwn(caller, id, true); err != nil {
			return err
		}
		return h.store.DeleteHost(ctx, id)
	})
	if err == nil {
		h.revoke(id)
	}
	return err
}

// MayChange reports whether the caller may rename and share a host, and whether they may unshare and remove it.
func (h *Hosts) MayChange(caller *tools.Caller, id string) (edit, withdraw bool) {
	_, notOwner := h.findOwn(caller, id, false)
	_, notAdmin := h.findOwn(caller, id, true)
	return notOwner == nil, notAdmin == nil
}
