package console

import (
	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
)

func (c *Console) showInvitation(v *visit) error {
	invitation, err := c.Accounts.OpenInvitation(v.ctx(), v.network(), v.Param("secret"))
	if err != nil {
		return err
	}
	return c.renderInvitation(v, invitation, nil)
}

func (c *Console) renderInvitation(v *visit, invitation auth.Invitation, refusal error) (err error) {
	var me api.User
	if v.session != nil {
		if me, err = c.Accounts.Me(v.ctx(), v.caller()); err != nil {
			return err
		}
	}
	return v.show(invitationPage(v, invitation, me), refusal)
}

func (c *Console) acceptInvitation(v *visit) error {
	invitation, err := c.Accounts.OpenInvitation(v.ctx(), v.network(), v.Param("secret"))
	if err != nil {
		return err
	}
	if v.session != nil {
		if err := c.Accounts.Accept(v.ctx(), invitation, v.caller().UserID); err != nil {
			return c.renderInvitation(v, invitation, err)
		}
		v.chooseOrganization(invitation.OrganizationID)
		return v.done("/", "You have joined "+invitation.OrganizationName+".")
	}
	profile := auth.Profile{Name: v.form.Get("name"), Email: v.form.Get("email")}
	session, err := c.Accounts.AcceptWithPassword(v.ctx(), invitation, profile, v.form.Get("password"))
	if err != nil {
		return c.renderInvitation(v, invitation, err)
	}
	next, _ := takeNote[string](v, nextNote)
	return v.enter(session, next)
}
