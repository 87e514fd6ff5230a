package store

import (
	"time"

	"gorm.io/gorm"
)

func createControl(db *gorm.DB) error {
	type User struct{ ID string }
	type Organization struct{ ID string }
	// An approval outlives what it names, as the log does.
	type Approval struct {
		ID              string  `gorm:"primaryKey"`
		UserID          string  `gorm:"not null;index"`
		OrganizationID  string  `gorm:"not null"`
		CredentialID    string  `gorm:"not null"`
		OwnerID         string  `gorm:"not null;index"`
		SourceID        string  `gorm:"not null"`
		Tool            string  `gorm:"not null"`
		PublicName      string  `gorm:"not null"`
		Revision        string  `gorm:"not null"`
		Via             string  `gorm:"not null"`
		Match           *string `gorm:"uniqueIndex;column:match_key"`
		SealedArguments string  `gorm:"not null"`
		Status          string  `gorm:"not null"`
		Round           int     `gorm:"not null"`
		Span            string  `gorm:"not null"`
		AllowsUntil     *time.Time
		DecidedBy       *string
		DecidedAt       *time.Time
		CreatedAt       time.Time `gorm:"not null"`
		ExpiresAt       time.Time `gorm:"not null;index"`
	}
	type Toolset struct {
		ID             string `gorm:"primaryKey"`
		UserID         string `gorm:"not null"`
		User           User
		OrganizationID *string
		Organization   *Organization `gorm:"constraint:OnDelete:CASCADE"`
		Name           string        `gorm:"not null"`
		Rules          string        `gorm:"not null"`
		CreatedAt      time.Time     `gorm:"not null"`
		UpdatedAt      time.Time     `gorm:"not null"`
	}
	if err := db.Migrator().CreateTable(&Approval{}, &Toolset{}); err != nil {
		return err
	}
	for _, statement := range []string{
		"ALTER TABLE servers ADD COLUMN approval text NOT NULL DEFAULT '{}'",
		"ALTER TABLE api_keys ADD COLUMN toolset_id text REFERENCES toolsets (id) ON DELETE CASCADE",
	} {
		if err := db.Exec(statement).Error; err != nil {
			return err
		}
	}
	return nil
}
