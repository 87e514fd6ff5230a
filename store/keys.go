package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// KeyPrefix starts every API key, so that people and secret scanners can recognise one.
const KeyPrefix = "ty_"

// APIKey is a credential of one user in one organization. Only its hash is stored.
type APIKey struct {
	ID             string
	UserID         string
	OrganizationID string
	Name           string
	Prefix         string
	Hash           string
	Scopes         []string `gorm:"serializer:json"`
	CreatedAt      time.Time
}

// KeyHash is the hash of a key's value. Values are random, so a fast hash is safe.
type KeyHash [sha256.Size]byte

// HashKey hashes a key's value.
func HashKey(value string) KeyHash { return sha256.Sum256([]byte(value)) }

// CreateKey stores a new key and returns its value, which cannot be read again.
func (s *Store) CreateKey(ctx context.Context, holder Member, name string, scopes []string) (string, error) {
	random := make([]byte, 24)
	rand.Read(random)
	value := KeyPrefix + hex.EncodeToString(random)
	hash := HashKey(value)
	return value, s.db.WithContext(ctx).Create(&APIKey{
		ID:             NewID("key"),
		UserID:         holder.UserID,
		OrganizationID: holder.OrganizationID,
		Name:           name,
		Prefix:         value[:len(KeyPrefix)+6],
		Hash:           hex.EncodeToString(hash[:]),
		Scopes:         scopes,
	}).Error
}

// Key returns the key with this hash, or ErrNotFound.
func (s *Store) Key(ctx context.Context, hash KeyHash) (key APIKey, err error) {
	err = s.db.WithContext(ctx).Take(&key, "hash = ?", hex.EncodeToString(hash[:])).Error
	return key, err
}

// Keys returns a user's keys, oldest first.
func (s *Store) Keys(ctx context.Context, userID string) (keys []APIKey, err error) {
	err = s.db.WithContext(ctx).Order("created_at").Find(&keys, "user_id = ?", userID).Error
	return keys, err
}

// DeleteKey removes one of a user's keys, or returns ErrNotFound.
func (s *Store) DeleteKey(ctx context.Context, userID, id string) error {
	result := s.db.WithContext(ctx).Delete(&APIKey{}, "id = ? AND user_id = ?", id, userID)
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrNotFound
	}
	return result.Error
}
