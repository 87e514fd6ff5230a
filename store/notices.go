package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"
)

// Topic is a kind of thing that replicas keep in memory.
type Topic string

// The topics that the database announces by itself. A key is an id unless something else is said.
const (
	TopicCredentials Topic = "credentials"
	// TopicTokens has a token's hash as its key.
	TopicTokens Topic = "tokens"
	// TopicRights has a user's id, and TopicDepartures a user's and an organization's, with a space between.
	TopicRights       Topic = "rights"
	TopicDepartures   Topic = "departures"
	TopicServers      Topic = "servers"
	TopicIntegrations Topic = "integrations"
	TopicCompositions Topic = "compositions"
	// TopicConnections has a source's id and a user's, with a space between.
	TopicConnections Topic = "connections"
	TopicRuns        Topic = "runs"
	// The rest have no key.
	TopicToolsets  Topic = "toolsets"
	TopicApprovals Topic = "approvals"
	TopicHosts     Topic = "hosts"
	TopicReplicas  Topic = "replicas"
)

// Notice says that something has changed. An empty key stands for everything of its topic.
type Notice struct {
	Topic Topic
	Key   string
}

// MaxNoticeKey leaves room for a topic within PostgreSQL's limit of 8,000 bytes.
const MaxNoticeKey = 7900

// channel keeps apart installations that share a database under different schemas.
const channel = "'toolyard_' || md5(current_schema())"

// StoredKeys returns the key of every server, integration, composition or connection.
func (s *Store) StoredKeys(ctx context.Context, topic Topic) (keys []string, err error) {
	key := "id"
	if topic == TopicConnections {
		key = "source_id || ' ' || user_id"
	}
	err = s.db.WithContext(ctx).Table(string(topic)).Select(key).Scan(&keys).Error
	return keys, err
}

// only narrows a query to some ids, if any are given.
func only(ids []string) func(*gorm.DB) *gorm.DB {
	return func(query *gorm.DB) *gorm.DB {
		if ids == nil {
			return query
		}
		return query.Where("id IN ?", ids)
	}
}

// Listen passes on each notice, in the order of the commits, until the connection is lost or the context ends.
// It calls ready once none can be missed.
func (m *Membership) Listen(ctx context.Context, ready func(), heard func(Notice)) error {
	opening, cancel := context.WithTimeout(ctx, m.patience())
	defer cancel()
	conn, err := pgx.ConnectConfig(opening, m.config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(opening) }()
	var name string
	if err = conn.QueryRow(opening, "SELECT "+channel).Scan(&name); err == nil {
		_, err = conn.Exec(opening, "LISTEN "+pgx.Identifier{name}.Sanitize())
	}
	if err != nil {
		return err
	}
	for ready(); err == nil; {
		err = hear(ctx, conn, m.patience(), heard)
	}
	return err
}

// hear waits for one notice. After a silence it makes sure that the connection still works.
func hear(ctx context.Context, conn *pgx.Conn, patience time.Duration, heard func(Notice)) error {
	waiting, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	notification, err := conn.WaitForNotification(waiting)
	if err == nil {
		topic, key, _ := strings.Cut(notification.Payload, " ")
		heard(Notice{Topic(topic), key})
		return nil
	} else if !errors.Is(waiting.Err(), context.DeadlineExceeded) {
		return err
	}
	pinging, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return conn.Ping(pinging)
}

// Announce sends a notice to every replica, this one included.
func (m *Membership) Announce(ctx context.Context, notice Notice) error {
	return m.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT pg_notify("+channel+", $1)", string(notice.Topic)+" "+notice.Key)
		return err
	})
}
