package console

import (
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	settingsPath = "/settings"
	keysPath     = settingsPath + "/keys"
	clientsPath  = settingsPath + "/clients"
)

func (c *Console) settingsRoutes() []route {
	return append(c.peopleRoutes(), []route{
		{path: settingsPath, get: func(v *visit) error { return v.redirect(accountPath) }},
		{path: keysPath, get: plainly(c.renderKeys), post: signedIn(c.createKey)},
		{path: keysPath + "/:id/revoke", post: signedIn(c.revokeKey)},
		{path: clientsPath, get: plainly(c.renderClients), post: signedIn(c.createClient)},
		{path: clientsPath + "/:id/delete", post: signedIn(c.deleteClient)},
		{path: settingsPath + "/grants/:id/revoke", post: signedIn(c.revokeGrant)},
	}...)
}

func settingsTabs(v *visit) []tab {
	all := []tab{{Label: "Account", URL: accountPath}}
	if len(v.caller().Roles) > 0 {
		all = append(all, tab{Label: "Keys", URL: keysPath}, tab{Label: "Connected clients", URL: clientsPath},
			tab{Label: "Members", URL: membersPath}, tab{Label: "Organization", URL: organizationSettingsPath})
	}
	if v.caller().Operator {
		all = append(all, tab{Label: "All users", URL: usersPath})
	}
	return all
}

func (c *Console) renderKeys(v *visit, refusal error) error {
	keys, err := c.Accounts.Keys(v.ctx(), v.caller())
	if err != nil {
		return err
	}
	slices.Reverse(keys)
	return v.show(keysPage(v, keys, c.Toolsets.List(v.caller())), refusal)
}

// toolsetScope starts the value of a key's reach that names a toolset.
const toolsetScope = "toolset "

func reachOptions(v *visit, toolsets []api.Toolset) []option {
	options := []option{{tools.ScopeMCP, "Call every tool"}}
	for _, toolset := range toolsets {
		if v.caller().Calls(toolsetOwner(toolset)) {
			options = append(options, option{toolsetScope + toolset.ID, "Call only the toolset " + toolset.Name})
		}
	}
	return append(options, option{tools.ScopeManage, "Manage the gateway"}, option{tools.ScopeMCP + " " + tools.ScopeManage, "Call tools and manage the gateway"})
}

func keyReach(key api.Key, toolsets []api.Toolset) string {
	switch calls, manages := slices.Contains(key.Scopes, tools.ScopeMCP), slices.Contains(key.Scopes, tools.ScopeManage); {
	case calls && manages:
		return "Calls tools and manages"
	case manages:
		return "Manages"
	case !calls:
		return "Reads metrics"
	case key.ToolsetID == nil:
		return "Calls tools"
	}
	if i := slices.IndexFunc(toolsets, func(each api.Toolset) bool { return each.ID == *key.ToolsetID }); i >= 0 {
		return "Calls only " + toolsets[i].Name
	}
	return "Calls only a toolset"
}

func (c *Console) createKey(v *visit) error {
	definition := api.NewKey{Name: v.text("name"), Scopes: strings.Fields(v.text("scopes"))}
	if toolset, confined := strings.CutPrefix(v.text("scopes"), toolsetScope); confined {
		definition.Scopes, definition.Toolset = []string{tools.ScopeMCP}, &toolset
	} else if len(definition.Scopes) == 0 {
		return c.renderKeys(v, tools.Invalid("scopes", "is required"))
	}
	if err := c.makeKey(v, definition); err != nil {
		return c.renderKeys(v, err)
	}
	return v.redirect(keysPath)
}

func (c *Console) makeKey(v *visit, definition api.NewKey) error {
	return errorOf(v.create("createKey", definition, func() (string, error) {
		key, err := c.Accounts.CreateKey(v.ctx(), v.caller(), definition)
		if err == nil {
			err = v.leaveSecret(keySecret, key.Name, key.Value)
		}
		return key.ID, err
	}))
}

func (c *Console) revokeKey(v *visit) error {
	id := v.Param("id")
	err := v.change("revokeKey", nil, func() error { return c.Accounts.RevokeKey(v.ctx(), v.caller(), id) }, id)
	return renderer(c.renderKeys).end(v, err, keysPath, "The key is revoked.")
}

// connectedClients is what a user may see of OAuth. An admin's also has others' grants and the organization's clients.
type connectedClients struct {
	Grants  []api.Grant
	Clients []api.OAuthClient
	Members []api.Member
}

func (c *Console) renderClients(v *visit, refusal error) (err error) {
	var shown connectedClients
	me, organization := v.caller().UserID, v.caller().OrganizationID
	if shown.Grants, err = c.OAuth.Grants(v.ctx(), v.caller(), ""); err == nil && v.managesOrganization() {
		var all []api.Grant
		if all, err = c.OAuth.Grants(v.ctx(), v.caller(), organization); err == nil {
			shown.Grants = append(shown.Grants, slices.DeleteFunc(all, func(grant api.Grant) bool { return optional.Value(grant.UserID) == me })...)
			shown.Clients, err = c.OAuth.Clients(v.ctx(), v.caller(), organization)
		}
		if err == nil {
			shown.Members, err = c.Accounts.Members(v.ctx(), v.caller(), organization)
		}
	}
	if err != nil {
		return err
	}
	return v.show(clientsPage(v, shown), refusal)
}

// holder says whom a connected client acts for.
func (shown connectedClients) holder(v *visit, grant api.Grant) string {
	if grant.UserID == nil {
		return "Itself"
	} else if i := slices.IndexFunc(shown.Members, func(m api.Member) bool { return m.UserID == *grant.UserID }); i >= 0 && *grant.UserID != v.caller().UserID {
		return shown.Members[i].Name
	}
	return "You"
}

// reach says what a connected client may use.
func (v *visit) reach(grant api.Grant) string {
	text := "All tools"
	switch source, err := v.console.OAuth.Reach(v.caller(), grant.OrganizationID, grant.Resource); {
	case err != nil && optional.Value(grant.UserID) == v.caller().UserID:
		return "A source that has been removed"
	case err != nil:
		text = "One source or toolset"
	case source != nil:
		text = source.Name + " only"
	}
	if slices.Contains(grant.Scopes, auth.ScopeHosts) {
		text += ", and hosts"
	}
	return text
}

func (c *Console) revokeGrant(v *visit) error {
	id := v.Param("id")
	err := v.change("revokeGrant", nil, func() error { return c.OAuth.RevokeGrant(v.ctx(), v.caller(), id) }, id)
	return renderer(c.renderClients).end(v, err, clientsPath, "The client is disconnected.")
}

func (c *Console) createClient(v *visit) error {
	organization, definition := v.shownOrganization(), api.NewOAuthClient{Name: v.text("name"), RedirectUris: strings.Fields(v.text("redirectUris"))}
	_, err := v.create("createClient", definition, func() (string, error) {
		client, err := c.OAuth.CreateClient(v.ctx(), v.caller(), organization, definition)
		if err == nil {
			err = v.leaveSecret(clientSecret, client.ID, client.Secret)
		}
		return client.ID, err
	}, organization)
	if err != nil {
		return c.renderClients(v, err)
	}
	return v.redirect(clientsPath)
}

func (c *Console) deleteClient(v *visit) error {
	organization, id := v.shownOrganization(), v.Param("id")
	err := v.change("deleteClient", nil, func() error { return c.OAuth.DeleteClient(v.ctx(), v.caller(), organization, id) }, organization, id)
	return renderer(c.renderClients).end(v, err, clientsPath, "The OAuth client is deleted.")
}
