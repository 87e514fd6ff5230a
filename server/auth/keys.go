package auth

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

func presentKey(key store.APIKey) api.Key {
	return api.Key{ID: key.ID, OrganizationID: key.OrganizationID, Name: key.Name, Prefix: key.Prefix, ToolsetID: key.ToolsetID, Scopes: key.Scopes, CreatedAt: key.CreatedAt}
}

// Keys returns the caller's keys, oldest first.
func (a *Accounts) Keys(ctx context.Context, caller *tools.Caller) ([]api.Key, error) {
	keys, err := a.Store.Keys(ctx, caller.UserID)
	return tools.Map(keys, presentKey), err
}

// CreateKey makes a key for the caller, and returns it with its value.
func (a *Accounts) CreateKey(ctx context.Context, caller *tools.Caller, definition api.NewKey) (api.Key, error) {
	key := store.APIKey{
		UserID: caller.UserID, OrganizationID: cmp.Or(optional.Value(definition.OrganizationID), caller.OrganizationID), Name: definition.Name, Scopes: definition.Scopes,
	}
	if err := caller.CheckMember(key.OrganizationID); err != nil {
		return api.Key{}, err
	}
	if key.Scopes == nil {
		key.Scopes = []string{tools.ScopeMCP}
	}
	if slices.Contains(key.Scopes, tools.ScopeMetrics) && !caller.Operator {
		return api.Key{}, tools.Errorf(tools.CodeForbidden, "only an operator may make a key with the scope metrics, which shows everyone's sources")
	}
	if definition.Toolset != nil {
		holder := *caller
		holder.OrganizationID = key.OrganizationID
		toolset, err := a.Catalog.FindToolset(&holder, *definition.Toolset)
		if err != nil {
			return api.Key{}, err
		} else if key.ToolsetID = &toolset.ID; slices.Contains(key.Scopes, tools.ScopeManage) {
			return api.Key{}, tools.Invalid("scopes", "cannot have manage in a key that is confined, since it could make another")
		}
	}
	key, value, err := a.Store.AddKey(ctx, key)
	shown := presentKey(key)
	shown.Value = value
	return shown, err
}

// RevokeKey deletes one of the caller's keys and closes its streams.
func (a *Accounts) RevokeKey(ctx context.Context, caller *tools.Caller, id string) error {
	if err := a.Store.DeleteKey(context.WithoutCancel(ctx), caller.UserID, id); err != nil {
		return explain(err, "key", id)
	}
	a.Authenticator.ForgetID(id)
	return nil
}
