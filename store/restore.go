package store

import (
	"cmp"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"
)

// ErrHasData marks a database that a restore or a move would overwrite.
var ErrHasData = errors.New("already holds data")

// Restore fills a database from a backup of either engine and of this or an earlier version, all or nothing. It needs
// the backup's key, and the database to itself. Unless told to replace what is there, it returns ErrHasData.
func Restore(ctx context.Context, config Config, from io.Reader, replace bool) (Contents, error) {
	unpacker, err := gzip.NewReader(from)
	if err != nil {
		return Contents{}, errNoBackup
	}
	in := jsontext.NewDecoder(unpacker)
	var header backupHeader
	if err := json.UnmarshalDecode(in, &header); err != nil || header.Format != backupFormat || header.Proof == "" {
		return Contents{}, errNoBackup
	}
	then, err := knownMigrations(header.Migrations, "backup")
	if err != nil {
		return Contents{}, err
	}
	sealer, err := findKey(config, header.Proof, "backup")
	if err != nil {
		return Contents{}, err
	}
	s, err := connect(ctx, config, alone)
	if err != nil {
		return Contents{}, err
	}
	s.Sealer = sealer
	contents := Contents{TakenAt: header.TakenAt, Database: s.name}
	// The rows go into the tables as they were then, and later migrations bring them up to date.
	err = s.atLength(ctx, func(tx *gorm.DB) (err error) {
		if err = s.clear(tx, replace); err == nil {
			err = migrate(tx, then)
		}
		if err == nil {
			contents.Rows, err = s.load(tx, in)
		}
		if err == nil {
			err = migrate(tx, migrations)
		}
		if err != nil {
			return err
		}
		// A copy must not call the replicas of its original, which would know its key.
		return tx.Exec("DELETE FROM replicas").Error
	})
	return contents, errors.Join(err, s.Close())
}

var errNoBackup = errors.New("this is not a backup that this version of Toolyard reads, or it is cut off")

func damaged(cause error) error {
	return fmt.Errorf("the backup is cut off or damaged, so nothing was changed: %w", cause)
}

// clear drops every table. It never does in a database that is not Toolyard's.
func (s *Store) clear(tx *gorm.DB, replace bool) error {
	found, err := s.inspect(tx)
	if err != nil || found.Proof == "" {
		return err
	} else if !replace {
		return fmt.Errorf("%s %w", s, ErrHasData)
	}
	tables, err := s.tables(tx)
	if err == nil && s.postgres != nil {
		err = dropTriggerFunctions(tx)
	}
	for i := len(tables) - 1; err == nil && i >= 0; i-- {
		err = tx.Exec("DROP TABLE " + quoted(tables[i].Name)).Error
	}
	if err != nil {
		return err
	}
	return tx.Exec("DROP TABLE migrations").Error
}

// dropTriggerFunctions removes what would outlast the tables, and be in the way of the migration that makes it again.
func dropTriggerFunctions(tx *gorm.DB) error {
	var functions []string
	err := tx.Raw(`SELECT DISTINCT f.oid::regprocedure::text FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid
		JOIN pg_namespace n ON n.oid = f.pronamespace WHERE n.nspname = current_schema()`).Scan(&functions).Error
	if err != nil || len(functions) == 0 {
		return err
	}
	return tx.Exec("DROP FUNCTION " + strings.Join(functions, ",") + " CASCADE").Error
}

// load reads a backup from after its header to its end, and returns the number of rows.
func (s *Store) load(tx *gorm.DB, in *jsontext.Decoder) (rows int64, err error) {
	missing, err := s.tables(tx)
	if err != nil {
		return 0, err
	}
	for in.PeekKind() == '{' {
		var stored table
		if err := json.UnmarshalDecode(in, &stored); err != nil {
			return 0, damaged(err)
		}
		at := slices.IndexFunc(missing, stored.fits)
		if at < 0 {
			return 0, fmt.Errorf("the backup's table %.80q is not as Toolyard makes it, so nothing was changed", stored.Name)
		}
		count, err := s.loadTable(tx, stored, in)
		if err == nil {
			err = resumeSequences(tx, missing[at])
		}
		if err != nil {
			return 0, err
		}
		rows, missing = rows+count, slices.Delete(missing, at, at+1)
	}
	var promised int64
	if err := json.UnmarshalDecode(in, &promised); err != nil {
		return 0, damaged(err)
	} else if promised != rows || len(missing) > 0 {
		return 0, damaged(errors.New("rows or tables are missing"))
	}
	// Gzip checks its sum only at the end.
	if _, err := in.ReadToken(); err != io.EOF { //nolint:errorlint // A wrapped EOF is no clean end.
		return 0, damaged(cmp.Or(err, errors.New("something follows its end")))
	}
	return rows, nil
}

// fits reports whether two tables have the same name and columns, in any order.
func (t table) fits(other table) bool {
	return t.Name == other.Name && len(t.Columns) == len(other.Columns) && !slices.ContainsFunc(other.Columns, func(c column) bool {
		return !slices.Contains(t.Columns, column{Name: c.Name, Kind: c.Kind})
	})
}

// One statement inserts rows until it has so many values or bytes.
const valuesPerInsert, bytesPerInsert = 2000, 4 << 20

func (s *Store) loadTable(tx *gorm.DB, t table, in *jsontext.Decoder) (count int64, err error) {
	width := len(t.Columns)
	var values []any
	var insert *sql.Stmt
	for prepared := 0; in.PeekKind() == '['; count += int64(len(values) / width) {
		values = values[:0]
		for start := in.InputOffset(); in.PeekKind() == '[' && len(values) < valuesPerInsert && in.InputOffset()-start < bytesPerInsert; {
			if values, err = t.readRow(in, values); err != nil {
				return 0, damaged(err)
			}
		}
		if len(values) != prepared {
			if insert != nil {
				_ = insert.Close() // The transaction closes the last.
			}
			prepared = len(values)
			rows := strings.Repeat(","+placeholders(width), prepared/width)[1:]
			insert, err = tx.Statement.ConnPool.PrepareContext(tx.Statement.Context, s.bind("INSERT INTO "+quoted(t.Name)+" ("+quoted(t.names()...)+") VALUES "+rows))
		}
		if err == nil {
			_, err = insert.ExecContext(tx.Statement.Context, values...)
		}
		if err != nil {
			return 0, fmt.Errorf("nothing was changed, because the table %s cannot be filled: %w", t.Name, err)
		}
	}
	if in.PeekKind() == 0 {
		_, err = in.ReadToken()
		return 0, damaged(err)
	}
	return count, nil
}

func (t table) readRow(in *jsontext.Decoder, values []any) ([]any, error) {
	if _, err := in.ReadToken(); err != nil {
		return nil, err
	}
	for _, c := range t.Columns {
		token, err := in.ReadToken()
		if err != nil {
			return nil, err
		}
		value, err := c.Kind.decode(token)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", t.Name, c.Name, err)
		}
		values = append(values, value)
	}
	if token, err := in.ReadToken(); err != nil || token.Kind() != ']' {
		return nil, cmp.Or(err, fmt.Errorf("a row of %s is too long", t.Name))
	}
	return values, nil
}

// resumeSequences makes PostgreSQL number new rows from after the restored ones, as SQLite does by itself.
func resumeSequences(tx *gorm.DB, t table) error {
	for _, c := range t.Columns {
		if c.serial {
			err := tx.Exec("SELECT setval(pg_get_serial_sequence(?, ?), MAX("+quoted(c.Name)+")) FROM "+quoted(t.Name), quoted(t.Name), c.Name).Error
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Move copies a database that no one is using to another, which gets the same key. The first stays as it is.
func Move(ctx context.Context, config Config, database string, replace bool) (contents Contents, err error) {
	s, err := connectExisting(ctx, config, alone)
	if err != nil {
		return contents, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	found, err := s.inspectExisting(s.db.WithContext(ctx))
	if err == nil {
		s.Sealer, err = findKey(config, found.Proof, "database")
	}
	if err != nil {
		return contents, err
	}
	reader, writer := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer reader.Close()
	writing.Go(func() {
		_, err := s.backUp(ctx, writer)
		writer.CloseWithError(err)
	})
	return Restore(ctx, Config{Dir: config.Dir, Database: database, SecretKey: s.Sealer.hexKey}, reader, replace)
}
