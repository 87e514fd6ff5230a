// Package store keeps Toolyard's data. It is the only package with SQL, and that SQL is portable.
//
// Secrets are sealed with a key that lives outside the database, and our own keys and tokens are stored as hashes,
// so a copy of the database alone opens nothing.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"gorm.io/driver/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// ErrNotFound marks a row that does not exist.
var ErrNotFound = gorm.ErrRecordNotFound

// Config says where the data is.
type Config struct {
	// Dir is the data directory. It is created if need be.
	Dir string
	// Database is a SQLite file's path, bare or after "sqlite:". Empty means toolyard.db in Dir.
	Database string
	// SecretKey is 64 hex digits. Empty means the file secret.key in Dir, which a new database creates.
	SecretKey string
	// Clock says what has expired. Nil means time.Now.
	Clock func() time.Time
}

// Store is an open database. It is safe for concurrent use, also by several processes.
type Store struct {
	db   *gorm.DB
	pool *sql.DB
	// unsynced commits without waiting for the disk. The next commit of pool takes its rows there.
	unsynced *sql.DB
	clock    func() time.Time
	// ownerQuery caches the statement of OrganizationOf.
	ownerQuery atomic.Pointer[string]
	// Sealer holds the installation's secret key.
	Sealer *Sealer
}

// Open opens the database, migrates it and checks the secret key against it.
func Open(ctx context.Context, config Config) (*Store, error) {
	path, err := databasePath(config)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	// Processes that start together on an empty directory must agree on one schema and one key.
	unlock, err := lock(path+".lock", true)
	if err != nil {
		return nil, err
	}
	defer unlock()
	s, err := connect(path)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	if s.clock = config.Clock; s.clock == nil {
		s.clock = time.Now
	}
	if err = migrate(s.db.WithContext(ctx)); err == nil {
		s.Sealer, err = s.loadSealer(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func databasePath(config Config) (string, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(config.Database, "sqlite://"), "sqlite:")
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		return "", fmt.Errorf("--database takes the path of a SQLite file; %s is not supported", scheme)
	}
	if path == "" {
		path = filepath.Join(config.Dir, "toolyard.db")
	}
	return filepath.Abs(path)
}

func connect(path string) (*Store, error) {
	// SQLite gives its side files the mode of the database file, so that one is made private first.
	// Closing a file drops the process's locks on it, hence O_EXCL: an existing one is not opened here.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	// FULL makes a commit durable in WAL mode. Immediate transactions wait for the write lock at their
	// start, where a deferred one would fail halfway.
	const options = "_journal_mode=WAL&_foreign_keys=on&_busy_timeout=10000&_txlock=immediate"
	source := "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options
	db, err := gorm.Open(sqlite.Open(source+"&_synchronous=FULL"), &gorm.Config{
		Logger:  logger.Discard,
		NowFunc: Now,
	})
	if err != nil {
		return nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(4)
	unsynced, err := sql.Open(sqlite.DriverName, source+"&_synchronous=NORMAL&_stmt_cache_size=4") // It connects on first use.
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	unsynced.SetMaxOpenConns(1)
	return &Store{db: db, pool: pool, unsynced: unsynced}, nil
}

// Ping reports whether the database answers a query.
func (s *Store) Ping(ctx context.Context) error {
	return s.db.WithContext(ctx).Take(new(setting)).Error
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.unsynced.Close(), s.pool.Close()) }

// NewID returns a random id that starts with the kind of thing it names.
func NewID(kind string) string { return kind + "_" + strings.ToLower(rand.Text()[:20]) }

// Now returns the time at the precision that every supported database keeps.
func Now() time.Time { return storable(time.Now()) }

// Now is the time against which credentials expire.
func (s *Store) Now() time.Time { return storable(s.clock()) }

// Expired reports whether a time has come. It is quicker than comparing with Now.
func (s *Store) Expired(at time.Time) bool { return !s.clock().Before(at) }

func storable(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
