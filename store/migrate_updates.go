package store

import (
	"time"

	"gorm.io/gorm"
)

func createUpdates(db *gorm.DB) error {
	type Server struct {
		ID         string
		AutoUpdate bool `gorm:"not null;default:false"`
	}
	// The user's id is empty for the list that all share, so it has no foreign key.
	type Review struct {
		ServerID string `gorm:"primaryKey"`
		Server   Server `gorm:"constraint:OnDelete:CASCADE"`
		UserID   string `gorm:"primaryKey"`
		Sealed   string `gorm:"not null"`
	}
	type Update struct {
		ID         string    `gorm:"primaryKey"`
		ServerID   string    `gorm:"not null;index:idx_updates_list"`
		Server     Server    `gorm:"constraint:OnDelete:CASCADE"`
		UserID     string    `gorm:"not null;index:idx_updates_list"`
		DetectedAt time.Time `gorm:"not null"`
		AppliedAt  *time.Time
		AppliedBy  *string
		Sealed     string `gorm:"not null"`
	}
	if err := db.Migrator().AddColumn(&Server{}, "AutoUpdate"); err != nil {
		return err
	}
	if err := db.Model(&Server{}).Where("organization_id IS NULL").Update("auto_update", true).Error; err != nil {
		return err
	}
	return db.Migrator().CreateTable(&Review{}, &Update{})
}
