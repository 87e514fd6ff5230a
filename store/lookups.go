package store

import (
	"context"
	"time"
)

// maxLookups bounds the table, since users choose what is looked up.
const maxLookups = 1000

// Lookup is what an outside service last said of one thing.
type Lookup struct {
	Name string `gorm:"primaryKey"`
	// Body is empty if the service knew no such thing.
	Body      []byte
	FetchedAt time.Time
}

// Lookup returns a stored answer, or ErrNotFound.
func (s *Store) Lookup(ctx context.Context, name string) (lookup Lookup, err error) {
	err = s.db.WithContext(ctx).Take(&lookup, "name = ?", name).Error
	return lookup, err
}

// SaveLookup stores an answer, and drops the oldest beyond the limit.
func (s *Store) SaveLookup(ctx context.Context, lookup Lookup) error {
	db := s.db.WithContext(ctx)
	if err := db.Save(&lookup).Error; err != nil {
		return err
	}
	newest := db.Model(&Lookup{}).Select("name").Order("fetched_at DESC").Limit(maxLookups)
	return db.Delete(&Lookup{}, "name NOT IN (?)", newest).Error
}
