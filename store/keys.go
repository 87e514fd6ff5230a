package store

import (
	"context"
	"slices"
	"time"
)

// APIKey is a credential of one user in one organization. Only its hash is stored.
type APIKey struct {
	ID             string
	UserID         string
	OrganizationID string
	Name           string
	Prefix         string
	Hash           string
	Scopes         []string `gorm:"serializer:json"`
	// ToolsetID is set for a key that is confined to a toolset.
	ToolsetID *string
	CreatedAt time.Time
}

// CreateKey stores a new key and returns it with its value, which cannot be read again.
func (s *Store) CreateKey(ctx context.Context, holder Member, name string, scopes []string) (APIKey, string, error) {
	return s.AddKey(ctx, APIKey{UserID: holder.UserID, OrganizationID: holder.OrganizationID, Name: name, Scopes: scopes})
}

// AddKey is CreateKey for a key with further settings.
func (s *Store) AddKey(ctx context.Context, key APIKey) (_ APIKey, value string, err error) {
	key.ID, key.Scopes = NewID("key"), slices.Compact(slices.Sorted(slices.Values(key.Scopes)))
	value, key.Hash = NewSecret(KeyPrefix)
	key.Prefix = value[:len(KeyPrefix)+6]
	err = s.db.WithContext(ctx).Create(&key).Error
	return key, value, err
}

// Key returns the key with this hash, or ErrNotFound.
func (s *Store) Key(ctx context.Context, hash Hash) (key APIKey, err error) {
	err = s.db.WithContext(ctx).Take(&key, "hash = ?", hash.String()).Error
	return key, err
}

// Keys returns a user's keys, oldest first.
func (s *Store) Keys(ctx context.Context, userID string) (keys []APIKey, err error) {
	err = s.db.WithContext(ctx).Order("created_at").Find(&keys, "user_id = ?", userID).Error
	return keys, err
}

// DeleteKey removes one of a user's keys, or returns ErrNotFound.
func (s *Store) DeleteKey(ctx context.Context, userID, id string) error {
	return touched(s.db.WithContext(ctx).Delete(&APIKey{}, "id = ? AND user_id = ?", id, userID))
}
