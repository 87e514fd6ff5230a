package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// Rotation is what RotateKey did.
type Rotation struct {
	Values int
	// KeyFile has the new key and RetiredFile the old one, unless the key came from Config.SecretKey.
	KeyFile, RetiredFile string
}

// RotateKey seals every sealed value anew with another key, all or nothing. It needs the database to itself.
// A key that is in a file is replaced there, with a random one if next is empty.
func RotateKey(ctx context.Context, config Config, next string) (done Rotation, err error) {
	inFile := config.SecretKey == "" && !isPostgres(config.Database)
	if next == "" && !inFile {
		return done, errors.New("set TOOLYARD_NEW_SECRET_KEY to the new key, and keep it safe first; to make one, run: openssl rand -hex 32")
	} else if next == "" {
		next = newKey()
	}
	sealer, err := NewSealer(next)
	if err != nil {
		return done, fmt.Errorf("TOOLYARD_NEW_SECRET_KEY: %w", err)
	}
	s, err := connectExisting(ctx, config, alone)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	err = s.atLength(ctx, func(tx *gorm.DB) error {
		found, err := s.inspectExisting(tx)
		if err == nil {
			s.Sealer, err = findKey(config, found.Proof, "database")
		}
		if err != nil {
			return err
		} else if sealer.made(found.Proof) {
			return errors.New("the new key is the one in use")
		}
		if done.Values, err = s.reseal(tx, sealer); err != nil || !inFile {
			return err
		}
		// Both keys are on disk before the commit. If the process ends after it, findKey puts the new one in place.
		done.KeyFile, done.RetiredFile = config.KeyFile(), config.KeyFile()+".until-"+s.Now().Format("20060102T150405.000Z")
		return errors.Join(writeKey(done.RetiredFile, s.Sealer.hexKey), writeKey(config.nextKeyFile(), sealer.hexKey))
	})
	if err == nil && inFile {
		err = os.Rename(config.nextKeyFile(), config.KeyFile())
	}
	return done, err
}

// isSealed goes by a column's name. Trying every value instead would let whoever has the old key get a forgery
// sealed with the new one, by writing it in a task's title.
func (t table) isSealed(c column) bool {
	return strings.HasPrefix(c.Name, "sealed") || t.Name == "settings" && c.Name == "value"
}

func (s *Store) reseal(tx *gorm.DB, next *Sealer) (count int, err error) {
	tables, err := s.tables(tx)
	if err != nil {
		return 0, err
	}
	for _, t := range tables {
		for _, c := range t.Columns {
			if !t.isSealed(c) {
				continue
			}
			values, err := s.resealColumn(tx, t, c.Name, next)
			if err != nil {
				return 0, fmt.Errorf("nothing was changed, because %s.%s cannot be sealed anew: %w", t.Name, c.Name, err)
			}
			count += values
		}
	}
	return count, nil
}

// resealColumn works in pages, since a connection cannot write while it reads and a value may be large.
func (s *Store) resealColumn(tx *gorm.DB, t table, name string, next *Sealer) (count int, err error) {
	if len(t.key) == 0 {
		return 0, errors.New("the table has no primary key")
	}
	key, row := quoted(t.key...), placeholders(len(t.key))
	update := "UPDATE " + quoted(t.Name) + " SET " + quoted(name) + " = ? WHERE (" + key + ") = " + row
	for after := []any(nil); ; {
		query := "SELECT " + quoted(name) + "," + key + " FROM " + quoted(t.Name) + " WHERE " + quoted(name) + " <> ''"
		if after != nil {
			query += " AND (" + key + ") > " + row
		}
		var page [][]any
		err := eachRow(tx.Raw(query+" ORDER BY "+key+" LIMIT 32", after...), 1+len(t.key), func(row []any) error {
			page = append(page, slices.Clone(row))
			return nil
		})
		if err != nil || page == nil {
			return count, err
		}
		for _, values := range page {
			sealed, _ := values[0].(string)
			plain, purpose, err := s.Sealer.open(sealed)
			if after = values[1:]; err != nil {
				return 0, fmt.Errorf("in the row %v %w", after, err)
			}
			values[0] = next.seal(plain, purpose)
			if err := touched(tx.Exec(update, values...)); err != nil {
				return 0, err
			}
		}
		count += len(page)
	}
}
