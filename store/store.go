// Package store keeps Toolyard's data in SQLite or PostgreSQL. It is the only package with SQL.
//
// Transactions take turns, on both engines and across processes, so what one has read still holds when it writes.
// GORM makes a transaction of every Create, Save, Update and Delete too. Only the call log and staged pages, which
// decide nothing by reading, are written out of turn.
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
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// ErrNotFound marks a row that does not exist.
var ErrNotFound = gorm.ErrRecordNotFound

// Config says where the data is.
type Config struct {
	// Dir is the data directory. It is created if need be.
	Dir string
	// Database is a postgres:// URL, or a SQLite file's path, bare or after "sqlite:". Empty means toolyard.db in Dir.
	Database string
	// SecretKey is 64 hex digits. With SQLite, empty means the file secret.key in Dir, which a new database creates.
	SecretKey string
	// Serving reserves a SQLite database and Dir for one server, whose caches would not see another's changes.
	Serving bool
	// Clock says what has expired. Nil means time.Now.
	Clock func() time.Time
}

// Store is an open database. It is safe for concurrent use, also by several processes.
type Store struct {
	db *gorm.DB
	// pool runs statements out of turn.
	pool *sql.DB
	// unsynced commits without waiting for the disk. The next commit of another pool takes its rows there.
	unsynced *sql.DB
	// postgres is nil with SQLite.
	postgres *pgx.ConnConfig
	// name says which database this is, and holds no password.
	name    string
	closers []func() error
	pools   []*sql.DB
	clock   func() time.Time
	// ownerQuery caches the statement of OrganizationOf.
	ownerQuery atomic.Pointer[string]
	// proven is Sealer once Open has checked it.
	proven atomic.Pointer[Sealer]
	// Sealer holds the installation's secret key.
	Sealer *Sealer
}

// Open opens the database, checks the secret key against it and migrates it. If it fails, it has changed nothing.
func Open(ctx context.Context, config Config) (*Store, error) {
	s, err := connect(ctx, config, shared)
	if err != nil {
		return nil, err
	}
	if err := s.atLength(ctx, func(tx *gorm.DB) error { return s.prepare(tx, config, migrations) }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.proven.Store(s.Sealer)
	return s, nil
}

// use says whether other processes may have the database open meanwhile.
type use bool

const shared, alone use = false, true

var (
	errInUse       = errors.New("another process is using it; stop every server first")
	errMaintenance = errors.New("a restore, a move or a key rotation is under way; try again when it has ended")
)

// connect reads and writes no table.
func connect(ctx context.Context, config Config, how use) (*Store, error) {
	s := &Store{clock: config.Clock}
	if s.clock == nil {
		s.clock = time.Now
	}
	open := s.connectSQLite
	if isPostgres(config.Database) {
		open = s.connectPostgres
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	dialect, err := open(ctx, config, how)
	if err == nil {
		s.db, err = gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, NowFunc: Now, DisableAutomaticPing: true})
	}
	if err == nil {
		return s, nil
	} else if s.name != "" {
		err = fmt.Errorf("open the database %s: %w", s.name, err)
	}
	return nil, errors.Join(err, s.Close())
}

// limit bounds a pool, keeps its connections, and closes it with the store.
func (s *Store) limit(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	s.closers, s.pools = append(s.closers, pool.Close), append(s.pools, pool)
	return pool
}

// outOfTurn runs each statement by itself, with no transaction to wait for.
func (s *Store) outOfTurn(ctx context.Context) *gorm.DB {
	return s.db.Session(&gorm.Session{Context: ctx, SkipDefaultTransaction: true})
}

// bind returns a statement with the database's own placeholders in place of each "?".
func (s *Store) bind(statement string) string {
	if s.postgres == nil {
		return statement
	}
	return s.db.Raw(statement, make([]any, strings.Count(statement, "?"))...).Statement.SQL.String()
}

// String says which database this is. It holds no password.
func (s *Store) String() string { return s.name }

// Ping reports whether the database answers a query.
func (s *Store) Ping(ctx context.Context) error {
	return s.db.WithContext(ctx).Take(new(setting)).Error
}

// Close closes the database. It may be repeated.
func (s *Store) Close() (err error) {
	for _, closeOne := range slices.Backward(s.closers) {
		err = errors.Join(err, closeOne())
	}
	return err
}

// NewID returns a random id that starts with the kind of thing it names.
func NewID(kind string) string { return kind + "_" + strings.ToLower(rand.Text()[:20]) }

// Now returns the time at the precision that every supported database keeps.
func Now() time.Time { return storable(time.Now()) }

// Now is the time against which credentials expire.
func (s *Store) Now() time.Time { return storable(s.clock()) }

// Expired reports whether a time has come. It is quicker than comparing with Now.
func (s *Store) Expired(at time.Time) bool { return !s.clock().Before(at) }

func storable(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
