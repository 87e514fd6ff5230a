package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"
)

// Connection is what one user has given one source, and what that source then listed for them.
type Connection struct {
	SourceID, UserID string
	Credentials      Credentials
	// Listing is JSON, or empty.
	Listing []byte
}

// Credentials is the sealed part of a connection.
type Credentials struct {
	// Destination is where the user agreed that the secrets go.
	Destination string            `json:"destination"`
	Secrets     map[string]string `json:"secrets,omitempty"`
	SignIn      *SignIn           `json:"signIn,omitzero"`
	// Scopes are those that the server has asked this user for, beyond what it asks of everyone.
	Scopes []string `json:"scopes,omitempty"`
}

// SignIn is a user's tokens for one server, with what renewing them takes.
type SignIn struct {
	// ID tells one sign-in from the next. Renewing keeps it.
	ID string `json:"id,omitzero"`
	// URL is the server's, and the only one that the tokens go to.
	URL          string         `json:"url"`
	Resource     string         `json:"resource"`
	TokenURL     string         `json:"tokenUrl"`
	Client       UpstreamClient `json:"client"`
	AccessToken  string         `json:"accessToken"`
	RefreshToken string         `json:"refreshToken,omitzero"`
	// RenewAt is zero for a token that does not say when it expires.
	RenewAt time.Time `json:"renewAt,omitzero"`
}

// UpstreamClient is the gateway as one authorization server knows it.
type UpstreamClient struct {
	Issuer string `json:"issuer,omitzero"`
	ID     string `json:"id,omitzero"`
	Secret string `json:"secret,omitzero"`
	// SecretInBody is set if the secret is not sent by HTTP Basic authentication.
	SecretInBody bool `json:"secretInBody,omitzero"`
}

type connectionRow struct {
	SourceID string `gorm:"primaryKey"`
	UserID   string `gorm:"primaryKey"`
	Sealed   string
	Listing  []byte
}

func (connectionRow) TableName() string { return "connections" }

func (r connectionRow) purpose() string { return "connection " + r.SourceID + " " + r.UserID }

// SaveConnection stores a connection whole, new or changed.
func (s *Store) SaveConnection(ctx context.Context, connection Connection) error {
	plain, err := json.Marshal(connection.Credentials)
	if err != nil {
		return err
	}
	row := connectionRow{SourceID: connection.SourceID, UserID: connection.UserID, Listing: connection.Listing}
	row.Sealed = s.Sealer.Seal(plain, row.purpose())
	return s.db.WithContext(ctx).Save(&row).Error
}

// DeleteConnection removes a user's connection to a source.
func (s *Store) DeleteConnection(ctx context.Context, sourceID, userID string) error {
	return s.db.WithContext(ctx).Delete(&connectionRow{}, "source_id = ? AND user_id = ?", sourceID, userID).Error
}

// Connections returns every connection.
func (s *Store) Connections(ctx context.Context) ([]Connection, error) {
	return s.findConnections(s.db.WithContext(ctx))
}

// Connection returns a user's connection to a source, or ErrNotFound.
func (s *Store) Connection(ctx context.Context, sourceID, userID string) (Connection, error) {
	found, err := s.findConnections(s.db.WithContext(ctx).Where("source_id = ? AND user_id = ?", sourceID, userID))
	if len(found) == 0 {
		return Connection{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

func (s *Store) findConnections(query *gorm.DB) ([]Connection, error) {
	var rows []connectionRow
	if err := query.Find(&rows).Error; err != nil {
		return nil, err
	}
	connections := make([]Connection, len(rows))
	for i, row := range rows {
		connections[i] = Connection{SourceID: row.SourceID, UserID: row.UserID, Listing: row.Listing}
		if err := openJSON(s.Sealer, row.Sealed, row.purpose(), &connections[i].Credentials); err != nil {
			return nil, fmt.Errorf("read a connection to %s: %w", row.SourceID, err)
		}
	}
	return connections, nil
}

// deleteSource removes a row of either kind of source, and every user's connection to it.
func deleteSource[Row serverRow | integrationRow](db *gorm.DB, id string) error {
	return db.Transaction(func(tx *gorm.DB) error {
		if err := tx.Delete(&connectionRow{}, "source_id = ?", id).Error; err != nil {
			return err
		}
		return tx.Delete(new(Row), "id = ?", id).Error
	})
}
