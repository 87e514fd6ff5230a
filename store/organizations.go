package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

// Refusals of changes to an organization.
var (
	ErrLastOwner     = errors.New("an organization must keep an owner")
	ErrAlreadyMember = errors.New("this account is already a member")
	ErrHasSources    = errors.New("the organization still has servers, REST APIs, toolsets, compositions, tasks, hosts or automations")
)

// Organization is a group of users who share sources.
type Organization struct {
	ID        string
	Name      string
	CreatedAt time.Time
}

// Role is a member's standing in an organization.
type Role string

// Owners and admins change an organization's sources; members use them.
const (
	RoleOwner  Role = "owner"
	RoleAdmin  Role = "admin"
	RoleMember Role = "member"
)

// Member puts a user in an organization.
type Member struct {
	UserID         string `gorm:"primaryKey"`
	OrganizationID string `gorm:"primaryKey"`
	Role           Role
	CreatedAt      time.Time
}

// NamedMember is a member with their user's name and address.
type NamedMember struct {
	Member
	Name  string
	Email *string
}

// CreateOrganization adds an organization with its owner, who is new if they have no id.
func (s *Store) CreateOrganization(ctx context.Context, name string, owner User) (member Member, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		organization := Organization{ID: NewID("org"), Name: name}
		if err = tx.Create(&organization).Error; err == nil {
			member, err = join(tx, Joining{User: owner, OrganizationID: organization.ID, Role: RoleOwner})
		}
		return err
	})
	return member, err
}

// Organization returns an organization, or ErrNotFound.
func (s *Store) Organization(ctx context.Context, id string) (organization Organization, err error) {
	err = s.db.WithContext(ctx).Take(&organization, "id = ?", id).Error
	return organization, err
}

// Organizations returns a user's organizations, in the order that they joined them.
func (s *Store) Organizations(ctx context.Context, userID string) (organizations []Organization, err error) {
	err = s.db.WithContext(ctx).Joins("JOIN members ON members.organization_id = organizations.id").
		Where("members.user_id = ?", userID).Order("members.created_at").Find(&organizations).Error
	return organizations, err
}

// RenameOrganization changes an organization's name.
func (s *Store) RenameOrganization(ctx context.Context, id, name string) error {
	return touched(s.db.WithContext(ctx).Model(&Organization{ID: id}).Update("name", name))
}

// DeleteOrganization removes an organization that holds nothing, with every credential for it.
func (s *Store) DeleteOrganization(ctx context.Context, id string) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		for _, contents := range append(sourcesOf(tx, id), liveTasks(tx, id), tx.Model(&Toolset{}).Where("organization_id = ?", id),
			tx.Model(&Host{}).Where("organization_id = ? AND NOT local", id), tx.Model(&Automation{}).Where("organization_id = ?", id)) {
			if err := requireNone(contents, ErrHasSources); err != nil {
				return err
			}
		}
		var members []Member
		if err := tx.Find(&members, "organization_id = ?", id).Error; err != nil {
			return err
		}
		for _, member := range members {
			if err := removeMember(tx, member); err != nil {
				return err
			}
		}
		if err := tx.Delete(&Organization{ID: id}).Error; err != nil {
			return err
		}
		return requireAny(operators(tx), ErrLastOperator)
	})
}

// sourcesOf selects an organization's sources, with one query for each kind.
func sourcesOf(tx *gorm.DB, organizationID string) []*gorm.DB {
	return []*gorm.DB{
		tx.Model(&serverRow{}).Where("organization_id = ?", organizationID),
		tx.Model(&integrationRow{}).Where("organization_id = ?", organizationID),
		tx.Model(&Composition{}).Where("organization_id = ?", organizationID),
	}
}

// Joining is someone's entry into an organization.
type Joining struct {
	// User is created if it has no id.
	User           User
	OrganizationID string
	Role           Role
	// Identity, if it has a subject, is linked to the user.
	Identity Identity
	// InvitationID, if set, is used up. If it already is, the error is ErrNotFound.
	InvitationID string
}

// Join adds a member, all or nothing.
func (s *Store) Join(ctx context.Context, joining Joining) (member Member, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		member, err = join(tx, joining)
		return err
	})
	return member, err
}

func join(tx *gorm.DB, j Joining) (member Member, err error) {
	if j.InvitationID != "" {
		err = touched(tx.Delete(&Invitation{ID: j.InvitationID}))
	}
	if err == nil && j.User.ID == "" {
		j.User.ID = NewID("user")
		err = saveUser(tx, &j.User)
	}
	if j.Identity.UserID = j.User.ID; err == nil && j.Identity.Subject != "" {
		err = linkIdentity(tx, j.Identity)
	}
	if err == nil {
		err = requireNone(ofMember(tx, j.OrganizationID, j.User.ID).Model(&Member{}), ErrAlreadyMember)
	}
	if member = (Member{UserID: j.User.ID, OrganizationID: j.OrganizationID, Role: j.Role}); err == nil {
		err = tx.Create(&member).Error
	}
	return member, err
}

func ofMember(tx *gorm.DB, organizationID, userID string) *gorm.DB {
	return tx.Where("organization_id = ? AND user_id = ?", organizationID, userID)
}

// Members returns an organization's members, in the order that they joined.
func (s *Store) Members(ctx context.Context, organizationID string) (members []NamedMember, err error) {
	err = s.db.WithContext(ctx).Table("members").Select("members.*, users.name, users.email").Joins("JOIN users ON users.id = members.user_id").
		Where("organization_id = ?", organizationID).Order("members.created_at").Find(&members).Error
	return members, err
}

// ChangeMember gives a member another role, or with none, removes them and all that they hold in the
// organization. Allow is asked first, with their present role.
func (s *Store) ChangeMember(ctx context.Context, organizationID, userID string, role Role, allow func(Role) error) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		var member Member
		err := ofMember(tx, organizationID, userID).Take(&member).Error
		if err == nil {
			err = allow(member.Role)
		}
		if err != nil || role == member.Role {
			return err
		}
		if role == "" {
			err = removeMember(tx, member)
		} else {
			err = tx.Model(&member).Update("role", role).Error
		}
		// A link that they kept must not bring back what they lost.
		if err == nil && role != RoleOwner {
			err = tx.Delete(&Invitation{}, "organization_id = ? AND invited_by = ?", organizationID, userID).Error
		}
		if err == nil {
			err = requireAny(tx.Model(&Member{}).Where("organization_id = ? AND role = ?", organizationID, RoleOwner), ErrLastOwner)
		}
		if err == nil {
			err = requireAny(operators(tx), ErrLastOperator)
		}
		return err
	})
}

func removeMember(tx *gorm.DB, member Member) error {
	for _, sources := range sourcesOf(tx, member.OrganizationID) {
		if err := tx.Delete(&connectionRow{}, "user_id = ? AND source_id IN (?)", member.UserID, sources.Select("id")).Error; err != nil {
			return err
		}
	}
	if err := tx.Model(&Approval{}).Where("owner_id = ? AND user_id = ?", member.OrganizationID, member.UserID).Delete(&Approval{}).Error; err != nil {
		return err
	}
	// No one else may change their automations, so those would stay for good.
	if err := deleteAll(ofMember(tx, member.OrganizationID, member.UserID), &APIKey{}, &Grant{}, &Host{}, &Automation{}, &CompositionRun{}, &Member{}); err != nil {
		return err
	}
	if belongs, err := exists(tx.Model(&Member{}).Where("user_id = ?", member.UserID)); belongs || err != nil {
		return err
	}
	// Any admin can invite them back, which must bring back neither their browsers nor an operator.
	if err := tx.Delete(&Session{}, "user_id = ?", member.UserID).Error; err != nil {
		return err
	}
	return tx.Model(&User{ID: member.UserID}).Update("operator", false).Error
}
