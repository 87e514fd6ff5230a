package console

import (
	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	membersPath              = settingsPath + "/members"
	organizationSettingsPath = settingsPath + "/organization"
	usersPath                = settingsPath + "/users"
)

func (c *Console) peopleRoutes() []route {
	return []route{
		{path: membersPath, get: plainly(c.renderMembers), post: signedIn(c.invite)},
		{path: membersPath + "/:id/role", post: signedIn(c.setRole)},
		{path: membersPath + "/:id/remove", post: signedIn(c.removeMember)},
		{path: settingsPath + "/invitations/:id/revoke", post: signedIn(c.revokeInvitation)},
		{path: organizationSettingsPath, get: plainly(renderOrganization), post: signedIn(c.renameOrganization)},
		{path: organizationSettingsPath + "/new", get: plainly(renderOrganization), post: signedIn(c.createOrganization)},
		{path: organizationSettingsPath + "/delete", post: signedIn(c.deleteOrganization)},
		{path: usersPath, get: plainly(c.renderUsers)},
		{path: usersPath + "/:id/operator", post: signedIn(c.setOperator)},
		{path: usersPath + "/:id/link", post: signedIn(c.makeLoginLink)},
	}
}

// inOrganization binds a form to the organization that its page shows, since another tab may choose another.
func (v *visit) inOrganization(action string) string {
	return address(action, "organization", v.caller().OrganizationID)
}

// shownOrganization returns the id that inOrganization gave the posted form.
func (v *visit) shownOrganization() string { return v.QueryParam("organization") }

func (v *visit) role() store.Role { return v.caller().Roles[v.caller().OrganizationID] }

// roleOptions returns the roles that the user may give and take away.
func (v *visit) roleOptions() []option {
	all := []option{{string(api.RoleMember), "Member"}, {string(api.RoleAdmin), "Admin"}, {string(api.RoleOwner), "Owner"}}
	return all[:map[store.Role]int{store.RoleAdmin: 2, store.RoleOwner: 3}[v.role()]]
}

func (v *visit) isOver(role api.Role) bool {
	return v.role() == store.RoleOwner || v.role() == store.RoleAdmin && role != api.RoleOwner
}

func (c *Console) renderMembers(v *visit, refusal error) error {
	members, err := c.Accounts.Members(v.ctx(), v.caller(), v.caller().OrganizationID)
	var invitations []api.Invitation
	if err == nil && v.managesOrganization() {
		invitations, err = c.Accounts.Invitations(v.ctx(), v.caller(), v.caller().OrganizationID)
	}
	if err != nil {
		return err
	}
	return v.show(membersPage(v, members, invitations), refusal)
}

func (c *Console) invite(v *visit) error {
	organization, definition := v.shownOrganization(), api.NewInvitation{Email: v.text("email"), Role: optional.Of(api.Role(v.text("role")))}
	_, err := v.create("createInvitation", definition, func() (string, error) {
		invitation, err := c.Accounts.Invite(v.ctx(), v.caller(), organization, definition)
		if err == nil {
			err = v.leaveSecret(invitationSecret, optional.Value(invitation.Email), invitation.URL)
		}
		return invitation.ID, err
	}, organization)
	if err != nil {
		return c.renderMembers(v, err)
	}
	return v.redirect(membersPath)
}

func (c *Console) revokeInvitation(v *visit) error {
	organization, id := v.shownOrganization(), v.Param("id")
	err := v.change("revokeInvitation", nil, func() error { return c.Accounts.RevokeInvitation(v.ctx(), v.caller(), organization, id) }, organization, id)
	return renderer(c.renderMembers).end(v, err, membersPath, "The invitation is withdrawn.")
}

func (c *Console) setRole(v *visit) error {
	organization, id, change := v.shownOrganization(), v.Param("id"), api.UpdateMemberJSONRequestBody{Role: api.Role(v.text("role"))}
	err := v.change("updateMember", change, func() error {
		return c.Accounts.SetRole(v.ctx(), v.caller(), organization, id, store.Role(change.Role))
	}, organization, id)
	return renderer(c.renderMembers).end(v, err, membersPath, "The role is changed.")
}

func (c *Console) removeMember(v *visit) error {
	organization, id := v.shownOrganization(), v.Param("id")
	err := v.change("removeMember", nil, func() error { return c.Accounts.RemoveMember(v.ctx(), v.caller(), organization, id) }, organization, id)
	if id == v.caller().UserID {
		return renderer(c.renderMembers).end(v, err, accountPath, "You have left the organization.")
	}
	return renderer(c.renderMembers).end(v, err, membersPath, "The member is removed.")
}

func renderOrganization(v *visit, refusal error) error {
	name, err := v.organizationName(v.caller().OrganizationID)
	if err != nil {
		return err
	}
	return v.show(organizationPage(v, name), refusal)
}

func (c *Console) renameOrganization(v *visit) error {
	id, change := v.shownOrganization(), api.UpdateOrganizationJSONRequestBody{Name: v.text("name")}
	err := v.change("updateOrganization", change, func() error { return errorOf(c.Accounts.RenameOrganization(v.ctx(), v.caller(), id, change.Name)) }, id)
	return renderer(renderOrganization).end(v, err, organizationSettingsPath, "Saved.")
}

func (c *Console) createOrganization(v *visit) error {
	definition := api.CreateOrganizationJSONRequestBody{Name: v.text("name")}
	id, err := v.create("createOrganization", definition, func() (string, error) {
		organization, err := c.Accounts.CreateOrganization(v.ctx(), v.caller(), definition.Name)
		return organization.ID, err
	})
	if err == nil {
		v.chooseOrganization(id)
	}
	return renderer(renderOrganization).end(v, err, membersPath, "You are now in "+definition.Name+". Invite its members.")
}

func (c *Console) deleteOrganization(v *visit) error {
	id := v.shownOrganization()
	err := v.change("deleteOrganization", nil, func() error { return c.Accounts.DeleteOrganization(v.ctx(), v.caller(), id) }, id)
	return renderer(renderOrganization).end(v, err, accountPath, "The organization is deleted.")
}

func (c *Console) renderUsers(v *visit, refusal error) error {
	users, err := c.Accounts.Users(v.ctx(), v.caller())
	if err != nil {
		return err
	}
	return v.show(usersPage(v, users), refusal)
}

func (c *Console) setOperator(v *visit) error {
	id, change := v.Param("id"), api.UserChange{Operator: new(v.form.Get("operator") == "yes")}
	err := v.change("updateUser", change, func() error { return errorOf(c.Accounts.UpdateUser(v.ctx(), v.caller(), id, change)) }, id)
	if id == v.caller().UserID {
		return renderer(c.renderUsers).end(v, err, accountPath, "Saved.")
	}
	return renderer(c.renderUsers).end(v, err, usersPath, "Saved.")
}

func (c *Console) makeLoginLink(v *visit) error {
	id := v.Param("id")
	err := v.change("createLoginLink", nil, func() error {
		made, err := c.Accounts.CreateLoginLink(v.ctx(), v.caller(), id)
		if err == nil {
			err = v.leaveSecret(linkSecret, id, made.URL)
		}
		return err
	}, id)
	if err != nil {
		return c.renderUsers(v, err)
	}
	return v.redirect(usersPath)
}
