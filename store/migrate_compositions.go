package store

import (
	"time"

	"gorm.io/gorm"
)

func createCompositions(db *gorm.DB) error {
	type User struct{ ID string }
	type Organization struct{ ID string }
	type Composition struct {
		ID              string `gorm:"primaryKey"`
		UserID          string `gorm:"not null"`
		User            User
		OrganizationID  *string `gorm:"index"`
		Organization    *Organization
		Slug            string    `gorm:"not null"`
		Version         int       `gorm:"not null"`
		SealedDraft     string    `gorm:"not null"`
		SealedPublished string    `gorm:"not null"`
		CreatedAt       time.Time `gorm:"not null"`
		UpdatedAt       time.Time `gorm:"not null"`
	}
	// A run's user has no foreign key, since an OAuth client may stand for one.
	type CompositionRun struct {
		ID             string       `gorm:"primaryKey"`
		CompositionID  string       `gorm:"not null;index:idx_composition_runs_own,priority:1"`
		Composition    Composition  `gorm:"constraint:OnDelete:CASCADE"`
		UserID         string       `gorm:"not null;index:idx_composition_runs_own,priority:2"`
		OrganizationID string       `gorm:"not null"`
		Organization   Organization `gorm:"constraint:OnDelete:CASCADE"`
		ParentID       string       `gorm:"not null"`
		Version        int          `gorm:"not null"`
		Status         string       `gorm:"not null"`
		StartedAt      time.Time    `gorm:"not null;index:idx_composition_runs_own,priority:3"`
		FinishedAt     *time.Time   `gorm:"index"`
		AwaitedUntil   *time.Time
	}
	type CompositionRunPage struct {
		RunID  string         `gorm:"primaryKey"`
		Run    CompositionRun `gorm:"constraint:OnDelete:CASCADE"`
		Number int            `gorm:"primaryKey;autoIncrement:false"`
		Sealed string         `gorm:"not null"`
	}
	return db.Migrator().CreateTable(&Composition{}, &CompositionRun{}, &CompositionRunPage{})
}
