package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-gormigrate/gormigrate/v2"
	"gorm.io/gorm"
)

// prepare checks the database and the key, and only then migrates. It runs in one transaction, so processes that
// start together on an empty database agree on one schema and one key.
func (s *Store) prepare(tx *gorm.DB, config Config, wanted []*gormigrate.Migration) error {
	found, err := s.inspect(tx)
	if err == nil {
		_, err = knownMigrations(found.Migrations, "database")
	}
	if err == nil {
		s.Sealer, err = findKey(config, found.Proof, "database")
	}
	if err == nil {
		err = migrate(tx, wanted)
	}
	if err != nil || found.Proof != "" {
		return err
	}
	return tx.Create(&setting{proofName, s.Sealer.Seal(nil, proofName)}).Error
}

// provenance says which version wrote some data, and with which key. It is zero for an empty database.
type provenance struct {
	Migrations []string `json:"migrations"`
	Proof      string   `json:"keyProof"`
}

func (s *Store) inspect(tx *gorm.DB) (found provenance, err error) {
	tables, err := tx.Migrator().GetTables()
	if err != nil || len(tables) == 0 {
		return found, err
	}
	if slices.Contains(tables, "migrations") && slices.Contains(tables, "settings") {
		err = tx.Table("migrations").Pluck("id", &found.Migrations).Error
	}
	if err != nil {
		return found, err
	} else if !slices.Contains(found.Migrations, migrations[0].ID) {
		return found, fmt.Errorf("%s has tables that are not Toolyard's; give it an empty database", s)
	}
	slices.Sort(found.Migrations)
	proof := setting{Name: proofName}
	if err = tx.Take(&proof).Error; errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%s has lost the record of its secret key; restore a backup into an empty database", s)
	}
	found.Proof = proof.Value
	return found, err
}

// knownMigrations returns the migrations with some ids, in order.
func knownMigrations(ids []string, holder string) ([]*gormigrate.Migration, error) {
	known := slices.DeleteFunc(slices.Clone(migrations), func(m *gormigrate.Migration) bool { return !slices.Contains(ids, m.ID) })
	if len(known) < len(ids) {
		return nil, fmt.Errorf("a newer version of Toolyard wrote this %s; upgrade to open it", holder)
	}
	return known, nil
}

func migrate(tx *gorm.DB, wanted []*gormigrate.Migration) error {
	options := *gormigrate.DefaultOptions
	if err := gormigrate.New(tx, &options, wanted).Migrate(); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}
