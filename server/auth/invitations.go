package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const invitationLife = 7 * 24 * time.Hour

var errBadInvitation = tools.Errorf(tools.CodeGone, "this invitation has been used, withdrawn or has expired").WithHint("Ask an admin for a new one.")

func presentInvitation(i store.Invitation) api.Invitation {
	return api.Invitation{ID: i.ID, Role: api.Role(i.Role), Email: i.Email, InvitedBy: i.InvitedBy, ExpiresAt: i.ExpiresAt}
}

// Invite makes a link through which one person joins an organization.
func (a *Accounts) Invite(ctx context.Context, caller *tools.Caller, organizationID string, definition api.NewInvitation) (api.Invitation, error) {
	invitation := store.Invitation{
		OrganizationID: organizationID, Role: store.Role(cmp.Or(optional.Value(definition.Role), api.RoleMember)),
		InvitedBy: caller.UserID, ExpiresAt: a.Store.Now().Add(invitationLife),
	}
	err := requireOver(caller, organizationID, invitation.Role)
	if err == nil && definition.Email != "" {
		definition.Email, err = checkEmail(definition.Email)
	}
	if err != nil {
		return api.Invitation{}, err
	}
	invitation.Email = optional.Of(definition.Email)
	value, err := a.Store.CreateInvitation(ctx, &invitation)
	shown := presentInvitation(invitation)
	shown.URL = a.Origin + InvitationPath + value
	return shown, err
}

// Invitations returns an organization's open ones.
func (a *Accounts) Invitations(ctx context.Context, caller *tools.Caller, organizationID string) ([]api.Invitation, error) {
	if err := Require(caller, organizationID, store.RoleAdmin); err != nil {
		return nil, err
	}
	invitations, err := a.Store.Invitations(ctx, organizationID)
	return tools.Map(invitations, presentInvitation), err
}

// RevokeInvitation withdraws one.
func (a *Accounts) RevokeInvitation(ctx context.Context, caller *tools.Caller, organizationID, id string) error {
	if err := Require(caller, organizationID, store.RoleAdmin); err != nil {
		return err
	}
	return explain(a.Store.DeleteInvitation(ctx, organizationID, id), "invitation", id)
}

// Invitation is an open one, as whoever holds its link sees it.
type Invitation struct {
	store.Invitation
	OrganizationName string
}

// OpenInvitation returns the invitation whose link has a value.
func (a *Accounts) OpenInvitation(ctx context.Context, network, value string) (Invitation, error) {
	invitation, err := a.Store.Invitation(ctx, value)
	if errors.Is(err, store.ErrNotFound) {
		return Invitation{}, cmp.Or(a.badLinks.Take(network), error(errBadInvitation))
	} else if err != nil {
		return Invitation{}, err
	}
	organization, err := a.Store.Organization(ctx, invitation.OrganizationID)
	return Invitation{invitation, organization.Name}, err
}

// Accept puts a signed-in user in the invitation's organization.
func (a *Accounts) Accept(ctx context.Context, invitation Invitation, userID string) error {
	user, _, err := a.Store.User(ctx, userID)
	if err == nil {
		_, err = a.accept(ctx, invitation, user, store.Identity{})
	}
	return err
}

// AcceptWithPassword makes an account and returns the value of its session. Someone who has an account gives
// its password instead, since after their removal from every organization they cannot sign in first.
func (a *Accounts) AcceptWithPassword(ctx context.Context, invitation Invitation, profile Profile, password string) (string, error) {
	profile, err := profile.check()
	if err != nil {
		return "", err
	} else if a.NoPasswords {
		return "", errNoPasswords
	}
	user, err := a.Store.UserByEmail(ctx, profile.Email)
	if errors.Is(err, store.ErrNotFound) {
		user = store.User{Name: profile.Name, Email: &profile.Email}
		user.PasswordHash, err = a.hashPassword(ctx, password)
	} else if err == nil {
		if err = a.checkPassword(ctx, user.ID, user.PasswordHash, password); errors.Is(err, errWrongPassword) {
			err = tools.Invalid("password", "is not that of the account with this address")
		}
	}
	if err != nil {
		return "", err
	}
	member, err := a.accept(ctx, invitation, user, store.Identity{})
	if err != nil {
		return "", err
	}
	return a.startSession(ctx, member.UserID)
}

func (a *Accounts) accept(ctx context.Context, invitation Invitation, user store.User, identity store.Identity) (store.Member, error) {
	if invitation.Email != nil && *invitation.Email != optional.Value(user.Email) {
		return store.Member{}, tools.Errorf(tools.CodeForbidden, "this invitation is for %s", *invitation.Email)
	}
	return a.join(ctx, store.Joining{
		User: user, OrganizationID: invitation.OrganizationID, Role: invitation.Role, Identity: identity, InvitationID: invitation.ID,
	})
}

func (a *Accounts) join(ctx context.Context, joining store.Joining) (member store.Member, err error) {
	change, err := a.Log.Begin(ctx, &tools.Caller{UserID: joining.User.ID, OrganizationID: joining.OrganizationID}, tools.Act{
		Via: tools.ViaConsole, Operation: "joinOrganization", IDs: []string{joining.OrganizationID, joining.InvitationID},
	})
	if err != nil {
		return member, err
	}
	defer func() { change.EndAs(member.UserID, err) }()
	err = a.Catalog.WithDistinctSlugs(ctx, joining.User.ID, joining.OrganizationID, func() error {
		member, err = a.Store.Join(context.WithoutCancel(ctx), joining)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return member, errBadInvitation
	} else if err == nil {
		a.Authenticator.reloadUser(ctx, member.UserID)
	}
	return member, explain(err, "organization", joining.OrganizationID)
}
