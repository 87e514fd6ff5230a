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
	type Mirror struct {
		Name       string    `gorm:"primaryKey"`
		Origin     string    `gorm:"not null"`
		Generation int       `gorm:"not null"`
		Entries    int       `gorm:"not null"`
		Complete   bool      `gorm:"not null"`
		FetchedAt  time.Time `gorm:"not null"`
		BegunAt    time.Time `gorm:"not null"`
	}
	type MirrorEntry struct {
		Shelf    string `gorm:"primaryKey"`
		Position int    `gorm:"primaryKey;autoIncrement:false"`
		Summary  []byte `gorm:"not null"`
		Body     []byte `gorm:"not null"`
	}
	return db.Migrator().CreateTable(&Lookup{}, &Mirror{}, &MirrorEntry{})
}
