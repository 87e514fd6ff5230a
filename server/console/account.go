package console

import (
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
)

const accountPath = "/account"

func (c *Console) accountRoutes() []route {
	return []route{
		{path: accountPath, get: withAccount(c.showAccount), post: withAccount(c.changeAccount)},
		{path: accountPath + "/grants/:id/revoke", post: signedIn(c.revokeGrant)},
	}
}

// overview is all that a user's own page shows.
type overview struct {
	auth.Account
	Organizations []api.Organization
	Grants        []api.Grant
	Connections   []api.Connection
}

func (o overview) organizationName(id string) string {
	for _, organization := range o.Organizations {
		if organization.ID == id {
			return organization.Name
		}
	}
	return id
}

func (c *Console) showAccount(v *visit) error { return c.renderAccount(v, nil) }

func (c *Console) renderAccount(v *visit, refusal error) (err error) {
	shown := overview{Connections: c.Vault.List(v.caller())}
	if shown.Account, err = c.Accounts.Account(v.ctx(), v.session); err == nil {
		shown.Organizations, err = c.Accounts.Organizations(v.ctx(), v.caller())
	}
	if err == nil {
		shown.Grants, err = c.OAuth.Grants(v.ctx(), v.caller(), "")
	}
	if err != nil {
		return err
	}
	return v.show(accountPage(v, shown), refusal)
}

func (c *Console) changeAccount(v *visit) error {
	profile := auth.Profile{Name: v.form.Get("name"), Email: v.form.Get("email")}
	act := tools.Act{Operation: "changeAccount", IDs: []string{v.caller().UserID}}
	if v.form.Get("password") != "" {
		act.Operation = "changePassword"
	}
	err := v.record(act, func() error {
		return c.Accounts.ChangeAccount(v.ctx(), v.session, profile, v.form.Get("current"), v.form.Get("password"))
	})
	if err != nil {
		return c.renderAccount(v, err)
	}
	return v.done(accountPath, "Saved.")
}

func (c *Console) revokeGrant(v *visit) error {
	id := v.Param("id")
	if err := v.change("revokeGrant", nil, func() error { return c.OAuth.RevokeGrant(v.ctx(), v.caller(), id) }, id); err != nil {
		return c.renderAccount(v, err)
	}
	return v.done(accountPath, "The client is disconnected.")
}

// reach says what a connected client may use.
func (v *visit) reach(grant api.Grant) string {
	switch source, err := v.console.OAuth.Reach(v.caller(), grant.OrganizationID, grant.Resource); {
	case err != nil:
		return "a source that has been removed"
	case source != nil && slices.Contains(grant.Scopes, auth.ScopeHosts):
		return source.Name + " only, with your hosts"
	case source != nil:
		return source.Name + " only"
	case slices.Contains(grant.Scopes, auth.ScopeHosts):
		return "all tools and your hosts"
	}
	return "all tools"
}
