package store

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"
)

// A backup is gzipped JSON Lines: a backupHeader, then each table followed by its rows as arrays, then the number
// of rows. Gzip's checksum covers it all.
type backupHeader struct {
	Format  string    `json:"format"`
	TakenAt time.Time `json:"takenAt"`
	provenance
}

const backupFormat = "toolyard backup 1"

// Contents says what a backup holds.
type Contents struct {
	TakenAt time.Time
	Rows    int64
	// Database is the one that was read or written. It holds no password.
	Database string
}

// Backup writes the database as it was at one moment, while servers go on using it. It changes nothing and needs no
// key: what is sealed stays sealed.
func Backup(ctx context.Context, config Config, to io.Writer) (Contents, error) {
	s, err := connectExisting(ctx, config, shared)
	if err != nil {
		return Contents{}, err
	}
	contents, err := s.backUp(ctx, to)
	return contents, errors.Join(err, s.Close())
}

var errNoData = errors.New("holds no data; check --data and --database")

// connectExisting is connect without creating a SQLite file.
func connectExisting(ctx context.Context, config Config, how use) (*Store, error) {
	if path, err := sqlitePath(config); err == nil {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s %w", path, errNoData)
		}
	}
	return connect(ctx, config, how)
}

func (s *Store) inspectExisting(tx *gorm.DB) (provenance, error) {
	found, err := s.inspect(tx)
	if err != nil {
		return found, err
	} else if found.Proof == "" {
		return found, fmt.Errorf("%s %w", s, errNoData)
	}
	_, err = knownMigrations(found.Migrations, "database")
	return found, err
}

// snapshot reads the database as it is at one moment, without holding up any writer.
func (s *Store) snapshot(ctx context.Context, read func(tx *gorm.DB) error) error {
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	begin := "BEGIN DEFERRED"
	if s.postgres != nil {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; " + noTimeouts
	}
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return err
	}
	defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK") }() // Nothing was written.
	tx := s.db.WithContext(ctx)
	tx.Statement.ConnPool = conn
	return read(tx)
}

func (s *Store) backUp(ctx context.Context, to io.Writer) (Contents, error) {
	contents := Contents{TakenAt: s.Now(), Database: s.name}
	packer, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // The level is valid.
	out := jsontext.NewEncoder(packer)
	err := s.snapshot(ctx, func(tx *gorm.DB) error {
		found, err := s.inspectExisting(tx)
		if err != nil {
			return err
		}
		tables, err := s.tables(tx)
		if err == nil {
			err = json.MarshalEncode(out, backupHeader{backupFormat, contents.TakenAt, found})
		}
		for i := 0; err == nil && i < len(tables); i++ {
			err = writeTable(tx, tables[i], out, &contents.Rows)
		}
		return err
	})
	if err == nil {
		err = out.WriteToken(jsontext.Int(contents.Rows))
	}
	if err != nil {
		return contents, err // Without gzip's trailer, what was written cannot pass for a backup.
	}
	return contents, packer.Close()
}

func writeTable(tx *gorm.DB, t table, out *jsontext.Encoder, count *int64) error {
	for _, c := range t.Columns {
		if c.Kind == "" {
			return fmt.Errorf("the column %s.%s has a type that a backup cannot hold", t.Name, c.Name)
		}
	}
	if err := json.MarshalEncode(out, t); err != nil {
		return err
	}
	return eachRow(tx.Raw("SELECT "+quoted(t.names()...)+" FROM "+quoted(t.Name)), len(t.Columns), func(row []any) error {
		*count++
		err := out.WriteToken(jsontext.BeginArray)
		for i := 0; err == nil && i < len(row); i++ {
			err = out.WriteToken(t.Columns[i].Kind.encode(row[i]))
		}
		if err != nil {
			return err
		}
		return out.WriteToken(jsontext.EndArray)
	})
}

// encode takes any of a driver's values.
func (k kind) encode(value any) jsontext.Token {
	switch value := value.(type) {
	case string:
		return jsontext.String(escapeText(value))
	case int64:
		if k == kindBoolean {
			return jsontext.Bool(value != 0)
		}
		return jsontext.Int(value)
	case float64:
		return jsontext.Float(value)
	case bool:
		return jsontext.Bool(value)
	case time.Time:
		return jsontext.String(value.UTC().Format(time.RFC3339Nano))
	case []byte:
		return jsontext.String(base64.StdEncoding.EncodeToString(value))
	}
	return jsontext.Null
}

// decode is the inverse of encode.
func (k kind) decode(token jsontext.Token) (any, error) {
	switch found := token.Kind(); {
	case found == 'n':
		return nil, nil
	case found == '"' && k == kindText:
		return unescapeText(token.String()), nil
	case found == '0' && k == kindInteger:
		return strconv.ParseInt(token.String(), 10, 64)
	case found == '0' && k == kindReal:
		return strconv.ParseFloat(token.String(), 64)
	case (found == 't' || found == 'f') && k == kindBoolean:
		return token.Bool(), nil
	case found == '"' && k == kindTime:
		return time.Parse(time.RFC3339Nano, token.String())
	case found == '"' && k == kindBytes:
		return base64.StdEncoding.DecodeString(token.String())
	}
	return nil, fmt.Errorf("a value is not of the type %q", k)
}
