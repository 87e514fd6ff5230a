package store

import (
	"context"
	"fmt"
	"time"
)

// Composition is a graph of tool calls. Its graphs are sealed, since arguments may hold anything.
type Composition struct {
	ID     string
	UserID string
	// OrganizationID is nil for a personal one.
	OrganizationID *string
	Slug           string
	// Version counts the times that it was published.
	Version int
	// Draft and Published are JSON. Published is empty until the first version.
	Draft, Published             []byte `gorm:"-"`
	SealedDraft, SealedPublished string
	CreatedAt                    time.Time
	UpdatedAt                    time.Time `gorm:"autoUpdateTime:false"`
}

// SaveComposition adds or replaces a composition.
func (s *Store) SaveComposition(ctx context.Context, c Composition) error {
	c.SealedDraft, c.SealedPublished = s.Sealer.Seal(c.Draft, "draft "+c.ID), s.Sealer.Seal(c.Published, "published "+c.ID)
	return s.db.WithContext(ctx).Save(&c).Error
}

// Compositions returns every composition, or those with some ids.
func (s *Store) Compositions(ctx context.Context, ids ...string) (all []Composition, err error) {
	if err := s.db.WithContext(ctx).Scopes(only(ids)).Find(&all).Error; err != nil {
		return nil, err
	}
	for i := range all {
		c := &all[i]
		if c.Draft, err = s.Sealer.Open(c.SealedDraft, "draft "+c.ID); err == nil {
			c.Published, err = s.Sealer.Open(c.SealedPublished, "published "+c.ID)
		}
		if err != nil {
			return nil, fmt.Errorf("open composition %s: %w", c.Slug, err)
		}
		c.SealedDraft, c.SealedPublished = "", ""
	}
	return all, nil
}

// DeleteComposition removes a composition and its runs.
func (s *Store) DeleteComposition(ctx context.Context, id string) error {
	return s.db.WithContext(ctx).Delete(&Composition{ID: id}).Error
}
