package tools

import (
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/store"
)

// Owner is the id of the user or the organization that a source belongs to.
type Owner string

// Everyone owns the built-in tools.
const Everyone Owner = "*"

// OwnerOf returns the owner of a source that a user created, perhaps for an organization.
func OwnerOf(userID string, organizationID *string) Owner {
	if organizationID != nil {
		return Owner(*organizationID)
	}
	return Owner(userID)
}

// Calls reports whether an owner's sources are in the caller's catalog.
func (c *Caller) Calls(owner Owner) bool {
	return string(owner) == c.UserID || string(owner) == c.OrganizationID && c.Sees(owner)
}

// Sees reports whether the caller may know of an owner's sources.
func (c *Caller) Sees(owner Owner) bool {
	return string(owner) == c.UserID || c.Roles[string(owner)] != ""
}

// Manages reports whether the caller may change and test an owner's sources.
func (c *Caller) Manages(owner Owner) bool {
	role := c.Roles[string(owner)]
	return string(owner) == c.UserID || role == store.RoleOwner || role == store.RoleAdmin
}

// Managed returns the ids of the owners whose sources the caller manages, their own first.
func (c *Caller) Managed() []string {
	owners := []string{c.UserID}
	for organizationID := range c.Roles {
		if c.Manages(Owner(organizationID)) {
			owners = append(owners, organizationID)
		}
	}
	return owners
}

// HiddenCause is what a caller who does not manage a source is told of its failure.
const HiddenCause = "it cannot be reached; the organization's admins can see why"

// ErrNotAdmin is the error for a caller who sees a source and does not manage it.
var ErrNotAdmin = Errorf(CodeForbidden, "only the organization's owners and admins may change or test its sources")

// CheckMember returns an error unless the caller belongs to an organization.
func (c *Caller) CheckMember(organizationID string) error {
	if c.Roles[organizationID] == "" {
		return Errorf(CodeForbidden, "you are not a member of the organization %.100q", organizationID)
	}
	return nil
}

// CheckCreates returns an error unless the caller may add a source to an organization. Anyone may add a
// personal one, for which the id is empty.
func (c *Caller) CheckCreates(organizationID string) error {
	if organizationID == "" || c.Manages(Owner(organizationID)) && organizationID != c.UserID {
		return nil
	}
	if err := c.CheckMember(organizationID); err != nil {
		return err
	}
	return ErrNotAdmin
}

// Filter chooses sources to list. The zero value chooses all of the caller's personal ones.
type Filter struct {
	// OrganizationID chooses that organization's sources instead.
	OrganizationID string
	// All chooses the personal ones together with those of the organization, by default the credential's.
	All   bool
	Limit int
}

// Owners returns whose sources a filter chooses.
func (c *Caller) Owners(filter Filter) (owners []Owner, err error) {
	if filter.All || filter.OrganizationID == "" {
		owners = append(owners, Owner(c.UserID))
	}
	if filter.All && filter.OrganizationID == "" {
		filter.OrganizationID = c.OrganizationID
	}
	if filter.OrganizationID != "" {
		return append(owners, Owner(filter.OrganizationID)), c.CheckMember(filter.OrganizationID)
	}
	return owners, nil
}

// WithTakenSlugs calls add with the slugs of every source, of any kind, that someone may see beside the
// owner's. No other source gets a slug until add has published its own and returned.
func (c *Catalog) WithTakenSlugs(ctx context.Context, db *store.Store, owner Owner, add func(taken map[string]bool) error) error {
	unlock, err := c.lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	neighbours, err := db.Neighbours(ctx, string(owner))
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, entry := range c.snapshot().entries {
		if slices.Contains(neighbours, string(entry.Owner)) {
			taken[entry.Slug] = true
		}
	}
	return add(taken)
}

// WithDistinctSlugs calls join unless one of a user's own sources has the slug of one of an organization's.
// No source gets a slug meanwhile.
func (c *Catalog) WithDistinctSlugs(ctx context.Context, userID, organizationID string, join func() error) error {
	unlock, err := c.lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	own := c.Owned(Owner(userID))
	for _, shared := range c.Owned(Owner(organizationID)) {
		if slices.ContainsFunc(own, func(entry *Entry) bool { return entry.Slug == shared.Slug }) {
			return Errorf(CodeConflict, "you have a server, a REST API or a composition named %s, and so has this organization", shared.Slug).
				WithHint("Remove yours, or add it again under another name. The invitation stays open.")
		}
	}
	toolsets := c.snapshot().toolsets
	for _, own := range toolsets {
		if string(own.Owner()) == userID && slices.ContainsFunc(toolsets, func(set *Toolset) bool { return set.Name == own.Name && string(set.Owner()) == organizationID }) {
			return Errorf(CodeConflict, "you have a toolset named %s, and so has this organization", own.Name).WithHint("Remove yours. The invitation stays open.")
		}
	}
	return join()
}

// ReadRights gives a caller their rights, and their first organization if they have none yet. It returns
// store.ErrNotFound if they do not belong to it.
func (c *Caller) ReadRights(ctx context.Context, db *store.Store) error {
	user, memberships, err := db.User(ctx, c.UserID)
	if err != nil {
		return err
	}
	c.Operator, c.Roles = user.Operator, map[string]store.Role{}
	for _, member := range memberships {
		if c.Roles[member.OrganizationID] = member.Role; c.OrganizationID == "" {
			c.OrganizationID = member.OrganizationID
		}
	}
	if c.Roles[c.OrganizationID] == "" {
		return store.ErrNotFound
	}
	return nil
}
