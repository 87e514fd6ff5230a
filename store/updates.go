package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// One list keeps so many applied updates, of so many stored bytes together. The newest is always kept.
const (
	keptUpdates     = 20
	keptUpdateBytes = 8 << 20
)

// Review is the accepted tools of one of a server's lists.
type Review struct {
	ServerID string
	// UserID is empty for the list that all share.
	UserID string
	// Accepted is JSON. It is sealed, since a user's own list may show their data.
	Accepted []byte
}

// Update is a change in the tools of one of a server's lists.
type Update struct {
	ID               string
	ServerID, UserID string
	// Changes is JSON, and sealed.
	Changes    []byte `gorm:"-"`
	DetectedAt time.Time
	// AppliedAt is nil while the update waits, and AppliedBy unless a person applied it.
	AppliedAt *time.Time
	AppliedBy *string
}

type reviewRow struct {
	ServerID string `gorm:"primaryKey"`
	UserID   string `gorm:"primaryKey"`
	Sealed   string
}

func (reviewRow) TableName() string { return "reviews" }

func (r reviewRow) purpose() string { return "review " + r.ServerID + " " + r.UserID }

type updateRow struct {
	Update
	Sealed string
}

func (updateRow) TableName() string { return "updates" }

func updatePurpose(id string) string { return "update " + id }

func ofList(tx *gorm.DB, serverID, userID string) *gorm.DB {
	return tx.Where("server_id = ? AND user_id = ?", serverID, userID)
}

// SaveReview stores a list's accepted tools, and some updates in place of the one that waited.
func (s *Store) SaveReview(ctx context.Context, review Review, updates ...Update) error {
	row := reviewRow{ServerID: review.ServerID, UserID: review.UserID}
	row.Sealed = s.Sealer.Seal(Pack(review.Accepted, 0), row.purpose())
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error; err != nil {
			return err
		}
		if err := ofList(tx, row.ServerID, row.UserID).Delete(&updateRow{}, "applied_at IS NULL").Error; err != nil {
			return err
		}
		for _, update := range updates {
			if err := tx.Create(&updateRow{update, s.Sealer.Seal(update.Changes, updatePurpose(update.ID))}).Error; err != nil {
				return err
			}
		}
		return pruneUpdates(tx, row.ServerID, row.UserID)
	})
}

func pruneUpdates(tx *gorm.DB, serverID, userID string) error {
	var applied []struct {
		ID   string
		Size int
	}
	err := ofList(tx.Model(&updateRow{}), serverID, userID).Where("applied_at IS NOT NULL").
		Select("id, length(sealed) AS size").Order("applied_at DESC").Scan(&applied).Error
	var old []string
	total := 0
	for i, update := range applied {
		if total += update.Size; i >= keptUpdates || i > 0 && total > keptUpdateBytes {
			old = append(old, update.ID)
		}
	}
	if err != nil || old == nil {
		return err
	}
	return tx.Delete(&updateRow{}, "id IN ?", old).Error
}

// DeleteReview removes the accepted tools and the updates of a user's own list.
func (s *Store) DeleteReview(ctx context.Context, serverID, userID string) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		return deleteAll(ofList(tx, serverID, userID), &updateRow{}, &reviewRow{})
	})
}

// SealedReviews is the reviews of one server, and its updates that wait. The zero value has none.
type SealedReviews struct {
	sealer  *Sealer
	reviews []reviewRow
	waiting []updateRow
}

// Reviews returns those of every server, or of the servers with some ids, by id.
func (s *Store) Reviews(ctx context.Context, serverIDs ...string) (map[string]SealedReviews, error) {
	db := s.db.WithContext(ctx)
	if serverIDs != nil {
		db = db.Where("server_id IN ?", serverIDs).Session(&gorm.Session{})
	}
	var reviews []reviewRow
	var waiting []updateRow
	if err := errors.Join(db.Find(&reviews).Error, db.Find(&waiting, "applied_at IS NULL").Error); err != nil {
		return nil, err
	}
	byServer := map[string]SealedReviews{}
	for _, row := range reviews {
		byServer[row.ServerID] = SealedReviews{sealer: s.Sealer, reviews: append(byServer[row.ServerID].reviews, row)}
	}
	for _, row := range waiting {
		byServer[row.ServerID] = SealedReviews{s.Sealer, byServer[row.ServerID].reviews, append(byServer[row.ServerID].waiting, row)}
	}
	return byServer, nil
}

// Open returns the accepted tools of each of the server's lists, and the updates that wait.
func (r SealedReviews) Open() (reviews []Review, waiting []Update, err error) {
	for _, row := range r.reviews {
		accepted, err := r.sealer.Open(row.Sealed, row.purpose())
		if err == nil {
			accepted, err = Packed(accepted).Unpack()
		}
		if err != nil {
			return nil, nil, fmt.Errorf("read the accepted tools: %w", err)
		}
		reviews = append(reviews, Review{row.ServerID, row.UserID, accepted})
	}
	waiting, err = openUpdates(r.sealer, r.waiting)
	return reviews, waiting, err
}

// UpdateQuery chooses among the updates of some servers' shared lists and of one user's own.
type UpdateQuery struct {
	ServerIDs []string
	UserID    string
	// ID and Applied narrow the choice if they are set.
	ID      string
	Applied *bool
	Limit   int
}

// Updates returns those that wait and then the applied ones, each newest first.
func (s *Store) Updates(ctx context.Context, query UpdateQuery) ([]Update, error) {
	db := s.db.WithContext(ctx).Where("server_id IN ? AND user_id IN ?", query.ServerIDs, []string{"", query.UserID})
	if query.ID != "" {
		db = db.Where("id = ?", query.ID)
	}
	if query.Applied != nil {
		db = db.Where("(applied_at IS NOT NULL) = ?", *query.Applied)
	}
	var rows []updateRow
	if err := db.Order("applied_at IS NOT NULL, applied_at DESC, detected_at DESC").Limit(query.Limit).Find(&rows).Error; err != nil {
		return nil, err
	}
	return openUpdates(s.Sealer, rows)
}

func openUpdates(sealer *Sealer, rows []updateRow) ([]Update, error) {
	updates := make([]Update, len(rows))
	for i, row := range rows {
		var err error
		if row.Changes, err = sealer.Open(row.Sealed, updatePurpose(row.ID)); err != nil {
			return nil, fmt.Errorf("read update %s: %w", row.ID, err)
		}
		updates[i] = row.Update
	}
	return updates, nil
}
