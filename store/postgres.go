package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// The keys of our advisory locks. The first number spells "TOOL".
const (
	// turnLock is held by the one transaction whose turn it is.
	turnLock = "1414483788, 1"
	// openLock is shared by every connection, so that a process can tell that it is alone.
	openLock = "1414483788, 2"
	// journalLock makes the journal's pages appear in the order of their positions.
	journalLock = "1414483788, 3"
)

// sessionSettings override the database's defaults. A transaction must see what was committed while it waited for
// its turn, and a frozen or cut-off process must lose its turn before the others give up waiting.
const sessionSettings = `SET default_transaction_isolation = 'read committed'; SET client_encoding = 'UTF8';
	SET idle_in_transaction_session_timeout = '20s'; SET lock_timeout = '30s';`

// noTimeouts is for the transactions whose length depends on the data.
const noTimeouts = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0;"

func isPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// parsePostgres quotes no part of a URL that it refuses, since it cannot tell which part is the password.
func parsePostgres(location string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(location, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "/?#@") {
		return nil, errors.New("the database's URL is ambiguous; write @ / ? # in a name or password as %40 %2F %3F %23")
	}
	config, err := pgx.ParseConfig(location)
	if err != nil {
		return nil, errors.New("the database's URL is not valid, or names a file that cannot be read; " +
			"its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "toolyard")
	return config, nil
}

func (s *Store) connectPostgres(ctx context.Context, config Config, how use) (_ gorm.Dialector, err error) {
	if s.postgres, err = parsePostgres(config.Database); err != nil {
		return nil, err
	}
	s.name = "postgres://" + net.JoinHostPort(s.postgres.Host, strconv.Itoa(int(s.postgres.Port))) + "/" + s.postgres.Database
	newPool := func(connections int, settings string) *sql.DB {
		admit := func(ctx context.Context, conn *pgx.Conn) error {
			err := s.admit(ctx, conn, sessionSettings+settings, how)
			if err != nil {
				_ = conn.Close(ctx)
			}
			return err
		}
		return s.limit(sql.OpenDB(textConnector{stdlib.GetConnector(*s.postgres, stdlib.OptionAfterConnect(admit))}), connections)
	}
	if how == alone {
		s.pool = newPool(1, "")
		return postgres.New(postgres.Config{Conn: &turns{s.pool, s.pool}}), s.pool.PingContext(ctx)
	}
	s.pool, s.unsynced = newPool(6, ""), newPool(2, "SET synchronous_commit = off")
	return postgres.New(postgres.Config{Conn: &turns{s.pool, newPool(2, "")}}), s.pool.PingContext(ctx)
}

// admit prepares a new connection. It checks the key again, which may have been rotated while this process had none.
func (s *Store) admit(ctx context.Context, conn *pgx.Conn, settings string, how use) error {
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("its encoding is %s; create it with ENCODING 'UTF8'", encoding)
	}
	if _, err := conn.Exec(ctx, settings); err != nil {
		return err
	}
	// The connections of a process that has just ended take a moment to go. Others outwait that moment.
	take, refusal := "SET LOCAL lock_timeout = '3s'; SELECT pg_advisory_lock_shared", errMaintenance
	if how == alone {
		take, refusal = "SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_lock", errInUse
	}
	_, err := conn.Exec(ctx, take+"("+openLock+")")
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == lockNotAvailable {
		return refusal
	}
	sealer := s.proven.Load()
	if err != nil || sealer == nil {
		return err
	}
	var proof string
	if err := conn.QueryRow(ctx, "SELECT value FROM settings WHERE name = $1", proofName).Scan(&proof); err != nil {
		return err
	}
	if !sealer.made(proof) {
		return errors.New("the database is now sealed with another secret key; restart with that key")
	}
	return nil
}

const lockNotAvailable = "55P03"

// turns gives PostgreSQL the single writer that SQLite has.
type turns struct {
	*sql.DB
	// writers is a pool of its own, so that those who wait leave connections for reads and the call log.
	writers *sql.DB
}

// BeginTx returns once the transaction has its turn. GORM begins every transaction here.
func (t *turns) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	tx, err := t.writers.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	statement := "SELECT pg_advisory_xact_lock(" + turnLock + ")"
	if ctx.Value(lengthy{}) != nil {
		statement = noTimeouts + statement
	}
	if _, err := tx.ExecContext(ctx, statement); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// lengthy marks the context of atLength.
type lengthy struct{}

// atLength runs a transaction that may take long, or wait for another that does.
func (s *Store) atLength(ctx context.Context, do func(tx *gorm.DB) error) error {
	return s.db.WithContext(context.WithValue(ctx, lengthy{}, true)).Transaction(do)
}
