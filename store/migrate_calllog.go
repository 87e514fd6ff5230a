package store

import "gorm.io/gorm"

// extendCallLog adds no index, which every tool call would pay for.
func extendCallLog(db *gorm.DB) error {
	type Call struct {
		OwnerID  string `gorm:"not null;default:''"`
		TargetID string `gorm:"not null;default:''"`
	}
	type JournalPage struct {
		Position int64  `gorm:"primaryKey"`
		NewestID int64  `gorm:"not null"`
		Marks    []byte `gorm:"not null"`
	}
	for _, column := range []string{"OwnerID", "TargetID"} {
		if err := db.Migrator().AddColumn(&Call{}, column); err != nil {
			return err
		}
	}
	for _, sources := range []string{"servers", "integrations"} {
		err := db.Exec("UPDATE calls SET owner_id = (SELECT organization_id FROM " + sources + " s WHERE s.id = calls.source_id)" +
			" WHERE source_id IN (SELECT id FROM " + sources + " WHERE organization_id IS NOT NULL)").Error
		if err != nil {
			return err
		}
	}
	return db.Migrator().CreateTable(&JournalPage{})
}
