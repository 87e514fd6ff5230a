package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"gorm.io/driver/sqlite"
	"gorm.io/gorm"
)

// notAPath matches what was meant for a database server, and may hold a password.
var notAPath = regexp.MustCompile(`(?i)://|^postgres(ql)?:|:.*@|(^|\s)(host|dbname|password)\s*=`)

func sqlitePath(config Config) (string, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(config.Database, "sqlite://"), "sqlite:")
	if path == config.Database && notAPath.MatchString(path) {
		return "", errors.New("the database must be a postgres:// URL or the path of a SQLite file")
	}
	if path == "" {
		path = filepath.Join(config.Dir, "toolyard.db")
	}
	return filepath.Abs(path)
}

func (s *Store) connectSQLite(ctx context.Context, config Config, how use) (_ gorm.Dialector, err error) {
	if s.name, err = sqlitePath(config); err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of the database file, so that one is made private first.
	// Closing a file drops the process's locks on it, hence O_EXCL: an existing one is not opened here.
	if file, err := os.OpenFile(s.name, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	path, err := filepath.EvalSymlinks(s.name)
	if err == nil {
		err = s.reserve(path, config, how)
	}
	if err != nil {
		return nil, err
	}
	// FULL makes a commit durable in WAL mode. Immediate transactions wait for the write lock at their
	// start, where a deferred one would fail halfway.
	const options = "_journal_mode=WAL&_foreign_keys=on&_busy_timeout=10000&_txlock=immediate"
	source := "file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options
	if s.pool, err = sql.Open(sqlite.DriverName, source+"&_synchronous=FULL"); err != nil {
		return nil, err
	}
	s.limit(s.pool, 4)
	if s.unsynced, err = sql.Open(sqlite.DriverName, source+"&_synchronous=NORMAL&_stmt_cache_size=4"); err != nil {
		return nil, err
	}
	s.limit(s.unsynced, 1)
	// The first connection switches a new file to WAL, which does not wait for another process.
	unlock, err := lock(path+".lock", syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	return sqlite.New(sqlite.Config{Conn: s.pool}), errors.Join(s.pool.PingContext(ctx), unlock())
}

// reserve takes the locks that last until the store is closed or the process ends.
func (s *Store) reserve(path string, config Config, how use) error {
	hold := func(path string, mode int, refusal error) error {
		unlock, err := lock(path, mode|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return refusal
		} else if err == nil {
			s.closers = append(s.closers, unlock)
		}
		return err
	}
	if how == alone {
		return hold(path+".open.lock", syscall.LOCK_EX, errInUse)
	}
	if err := hold(path+".open.lock", syscall.LOCK_SH, errMaintenance); err != nil || !config.Serving {
		return err
	}
	const taken = "another server is using %s; stop it, choose another directory with --data, or share a PostgreSQL database"
	if err := hold(filepath.Join(config.Dir, "serve.lock"), syscall.LOCK_EX, fmt.Errorf(taken, config.Dir)); err != nil {
		return err
	}
	return hold(path+".serve.lock", syscall.LOCK_EX, fmt.Errorf(taken, "it"))
}

func lock(path string, mode int) (unlock func() error, err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), mode); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
	return sync.OnceValue(func() error {
		// A child that is being started shares the descriptor for a moment, so closing is not enough.
		return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close())
	}), nil
}
