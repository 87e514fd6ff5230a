package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

// User is a person. An operator may do what a shell on the gateway's machine could.
type User struct {
	ID        string
	Name      string
	Operator  bool
	CreatedAt time.Time
}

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

// EnsureOperator returns the first operator's oldest membership. In an empty database it creates that
// user, with an organization of their own.
func (s *Store) EnsureOperator(ctx context.Context) (Member, error) {
	var member Member
	err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		err := tx.Joins("JOIN users ON users.id = members.user_id").Where("users.operator").
			Order("users.created_at, members.created_at").Take(&member).Error
		if !errors.Is(err, ErrNotFound) {
			return err
		}
		organization, err := createOrganization(tx, "Default")
		if err != nil {
			return err
		}
		member, err = createUser(tx, User{Name: "Operator", Operator: true}, organization.ID, RoleOwner)
		return err
	})
	return member, err
}

// CreateOrganization adds an organization with no members.
func (s *Store) CreateOrganization(ctx context.Context, name string) (Organization, error) {
	return createOrganization(s.db.WithContext(ctx), name)
}

// CreateUser adds a user as a member of an organization.
func (s *Store) CreateUser(ctx context.Context, user User, organizationID string, role Role) (member Member, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		member, err = createUser(tx, user, organizationID, role)
		return err
	})
	return member, err
}

func createOrganization(db *gorm.DB, name string) (Organization, error) {
	organization := Organization{ID: NewID("org"), Name: name}
	err := db.Create(&organization).Error
	return organization, err
}

func createUser(tx *gorm.DB, user User, organizationID string, role Role) (Member, error) {
	user.ID = NewID("user")
	if err := tx.Create(&user).Error; err != nil {
		return Member{}, err
	}
	member := Member{UserID: user.ID, OrganizationID: organizationID, Role: role}
	err := tx.Create(&member).Error
	return member, err
}

// User returns a user and their memberships.
func (s *Store) User(ctx context.Context, id string) (user User, memberships []Member, err error) {
	if err = s.db.WithContext(ctx).Take(&user, "id = ?", id).Error; err == nil {
		err = s.db.WithContext(ctx).Find(&memberships, "user_id = ?", id).Error
	}
	return user, memberships, err
}
