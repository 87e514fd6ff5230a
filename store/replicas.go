package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm/clause"
)

// CallIDStep is the distance between one gateway's ids in the call log. A replica adds its number, which is lower.
const CallIDStep = 256

// Replica is a gateway that serves this database. It counts as alive for as long as its row exists.
type Replica struct {
	ID string
	// Address is the origin at which the others reach it.
	Address string
}

// IsShareable reports whether several gateways may serve the database.
func (s *Store) IsShareable() bool { return s.postgres != nil }

// LocalIP returns the address from which this machine reaches PostgreSQL, or loopback for a Unix socket.
func (s *Store) LocalIP(ctx context.Context) (net.IP, error) {
	conn, err := pgx.ConnectConfig(ctx, s.postgres)
	if err != nil {
		return nil, err
	}
	ip := net.IPv4(127, 0, 0, 1)
	if local, ok := conn.PgConn().Conn().LocalAddr().(*net.TCPAddr); ok {
		ip = local.IP
	}
	return ip, conn.Close(ctx)
}

// DropIdleConnections is for after the database has been away, when each would fail one statement.
func (s *Store) DropIdleConnections() {
	for _, pool := range s.pools {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(pool.Stats().MaxOpenConnections)
	}
}

// Replicas returns them all, oldest first.
func (s *Store) Replicas(ctx context.Context) (replicas []Replica, err error) {
	err = s.db.WithContext(ctx).Order("joined_at, id").Find(&replicas).Error
	return replicas, err
}

// Membership is one replica's session with PostgreSQL, which holds its locks. The database ends the session,
// and frees those, if the replica is silent for its lease. It is safe for concurrent use.
type Membership struct {
	self   Replica
	lease  time.Duration
	config *pgx.ConnConfig
	// turn holds a token while conn is in use.
	turn chan struct{}
	conn *pgx.Conn
}

// NewMembership prepares one. The first Renew makes it a replica.
func (s *Store) NewMembership(self Replica, lease time.Duration) *Membership {
	return &Membership{self: self, lease: lease, config: s.postgres, turn: make(chan struct{}, 1)}
}

func (m *Membership) patience() time.Duration { return m.lease / 2 }

// use lends out the session. A caller who leaves does not cut a statement off, since that would end the session.
func (m *Membership) use(ctx context.Context, do func(context.Context, *pgx.Conn) error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-time.After(m.patience()):
		return errors.New("the database does not answer")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.patience())
	defer cancel()
	if m.conn == nil || m.conn.IsClosed() {
		conn, err := pgx.ConnectConfig(ctx, m.config)
		if err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, fmt.Sprintf("SET synchronous_commit = off; SET idle_session_timeout = %d", m.lease.Milliseconds())); err != nil {
			return errors.Join(err, conn.Close(ctx))
		}
		m.conn = conn
	}
	return do(ctx, m.conn)
}

// Renew notes that the replica is alive and returns its number. If it had no row, it has joined anew.
func (m *Membership) Renew(ctx context.Context) (number int, joined bool, err error) {
	err = m.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		err := conn.QueryRow(ctx, "UPDATE replicas SET seen_at = now() WHERE id = $1 RETURNING number", m.self.ID).Scan(&number)
		if joined = errors.Is(err, pgx.ErrNoRows); !joined {
			return err
		}
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "LOCK TABLE replicas IN SHARE ROW EXCLUSIVE MODE"); err != nil {
				return err
			}
			return tx.QueryRow(ctx, `INSERT INTO replicas (id, address, number, joined_at, seen_at)
				SELECT $1, $2, free, now(), now() FROM generate_series(1, $3::int) free WHERE free NOT IN (SELECT number FROM replicas)
				ORDER BY free LIMIT 1 RETURNING number`, m.self.ID, m.self.Address, CallIDStep-1).Scan(&number)
		})
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("the database already has %d replicas, which is the limit", CallIDStep-1)
	}
	return number, joined, err
}

// Evict removes the replicas that have been silent for a lease, by the database's clock.
func (m *Membership) Evict(ctx context.Context) error {
	return m.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "DELETE FROM replicas WHERE seen_at < now() - make_interval(secs => $1)", m.lease.Seconds())
		return err
	})
}

// Close removes the replica and ends the session.
func (m *Membership) Close(ctx context.Context) error {
	return m.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "DELETE FROM replicas WHERE id = $1", m.self.ID)
		return errors.Join(err, conn.Close(ctx))
	})
}

const lockOfName = "(hashtextextended(current_schema() || ' replica ' || $1, 0))"

// TryLock takes a named lock unless another replica has it. It does not keep one replica's callers apart.
func (m *Membership) TryLock(ctx context.Context, name string) (taken bool, err error) {
	err = m.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT pg_try_advisory_lock"+lockOfName, name).Scan(&taken)
	})
	return taken, err
}

// Unlock frees a lock. If it cannot, it ends the session, which frees them all.
func (m *Membership) Unlock(name string) {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	ctx, cancel := context.WithTimeout(context.Background(), m.patience())
	defer cancel()
	if _, err := m.conn.Exec(ctx, "SELECT pg_advisory_unlock"+lockOfName, name); err != nil {
		_ = m.conn.Close(ctx)
	}
}

// HostLink says which replica reaches a host.
type HostLink struct {
	HostID    string `gorm:"primaryKey"`
	ReplicaID string
}

// HostLinks returns them all.
func (s *Store) HostLinks(ctx context.Context) (links []HostLink, err error) {
	err = s.db.WithContext(ctx).Find(&links).Error
	return links, err
}

// SaveHostLink stores a link. Another replica's to the same host stays unless it is to be replaced.
func (s *Store) SaveHostLink(ctx context.Context, link HostLink, replace bool) error {
	return s.db.WithContext(ctx).Clauses(clause.OnConflict{UpdateAll: replace, DoNothing: !replace}).Create(&link).Error
}

// DeleteHostLink removes a link unless another replica has replaced it.
func (s *Store) DeleteHostLink(ctx context.Context, link HostLink) error {
	return s.db.WithContext(ctx).Delete(&HostLink{}, "host_id = ? AND replica_id = ?", link.HostID, link.ReplicaID).Error
}
