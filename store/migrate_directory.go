package store

import (
	"time"

	"gorm.io/gorm"
)

func createDirectory(db *gorm.DB) error {
	type Lookup struct {
		Name      string `gorm:"primaryKey"`
		Body      []byte
		FetchedAt time.Time `gorm:"not null;index"`
	}
	return db.Migrator().CreateTable(&Lookup{})
}
