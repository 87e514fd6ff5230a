package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"
)

// Integration is a REST API. Its endpoints and its document are large, and are kept as parts.
type Integration struct {
	ID     string
	UserID string
	// OrganizationID is nil for a personal one.
	OrganizationID *string
	Name           string
	Slug           string
	Description    string
	Access         Access    `gorm:"-"`
	Selection      Selection `gorm:"serializer:json"`
	CallSeconds    int
	CreatedAt      time.Time
	UpdatedAt      time.Time `gorm:"autoUpdateTime:false"`
}

// Access says how to reach an API and its document. All of it is sealed.
type Access struct {
	Spec     EnteredURL `json:"spec"`
	Base     EnteredURL `json:"base"`
	AuthType string     `json:"authType"`
	// Auth is the contract's AuthConfig, and OperatorTokenURL says that an operator entered its tokenUrl.
	Auth             jsontext.Value `json:"auth,omitzero"`
	OperatorTokenURL bool           `json:"operatorTokenUrl,omitzero"`
	// MaxInFlight is how many calls it takes at once. Zero means the default.
	MaxInFlight int `json:"maxInFlight,omitzero"`
}

// EnteredURL is a URL that remembers whether it has an operator's trust.
type EnteredURL struct {
	URL      string `json:"url,omitzero"`
	Operator bool   `json:"operator,omitzero"`
	// Hidden masks it whole, since it holds a secret that does not look it.
	Hidden bool `json:"hidden,omitzero"`
}

// Selection is the rule by which a document's operations were taken, which a refresh applies to new ones.
type Selection struct {
	// ByHand is set if the endpoints were given one by one.
	ByHand       bool     `json:"byHand,omitzero"`
	Tags         []string `json:"tags,omitempty"`
	OperationIDs []string `json:"operationIds,omitempty"`
	// Approval is the level that new endpoints get. Empty means writes, or with AllowWrites, none.
	Approval    string `json:"approval,omitzero"`
	AllowWrites bool   `json:"allowWrites,omitzero"`
	// Overridden holds the ids of the endpoints whose requiresApproval was set by hand before the level last changed.
	Overridden []string `json:"overridden,omitempty"`
	// Offered holds the route of each operation that the document had when it was last read, taken or not.
	Offered []string `json:"offered,omitempty"`
}

// Part names one of an integration's large values.
type Part string

// The parts. Both are JSON.
const (
	PartEndpoints Part = "endpoints"
	PartDocument  Part = "document"
)

type integrationRow struct {
	Integration
	SealedAccess string
}

func (integrationRow) TableName() string { return "integrations" }

type integrationPart struct {
	IntegrationID string `gorm:"primaryKey"`
	Name          Part   `gorm:"primaryKey"`
	Gzipped       []byte
}

func accessPurpose(integrationID string) string { return "integration access " + integrationID }

// SaveIntegration stores an integration and replaces the given parts, all or nothing. Parts are compressed
// first, so that the transaction is short and write calls, which wait for the database, keep flowing.
func (s *Store) SaveIntegration(ctx context.Context, integration Integration, parts map[Part]func(io.Writer) error) error {
	access, err := json.Marshal(integration.Access)
	if err != nil {
		return err
	}
	var rows []integrationPart
	for name, write := range parts {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
		if err := errors.Join(write(packer), packer.Close()); err != nil {
			return err
		}
		rows = append(rows, integrationPart{integration.ID, name, packed.Bytes()})
	}
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		err := tx.Save(&integrationRow{integration, s.Sealer.Seal(access, accessPurpose(integration.ID))}).Error
		if err != nil || rows == nil {
			return err
		}
		return tx.Save(rows).Error
	})
}

// IntegrationPart returns a reader of a part, or ErrNotFound.
func (s *Store) IntegrationPart(ctx context.Context, id string, name Part) (io.Reader, error) {
	var part integrationPart
	if err := s.db.WithContext(ctx).Take(&part, "integration_id = ? AND name = ?", id, name).Error; err != nil {
		return nil, err
	}
	return gzip.NewReader(bytes.NewReader(part.Gzipped))
}

// DeleteIntegration removes an integration and its parts.
func (s *Store) DeleteIntegration(ctx context.Context, id string) error {
	return deleteSource[integrationRow](s.db.WithContext(ctx), id)
}

// Integrations returns every integration, or those with some ids, oldest first.
func (s *Store) Integrations(ctx context.Context, ids ...string) ([]Integration, error) {
	var rows []integrationRow
	if err := s.db.WithContext(ctx).Scopes(only(ids)).Order("created_at").Find(&rows).Error; err != nil {
		return nil, err
	}
	integrations := make([]Integration, len(rows))
	for i, row := range rows {
		integrations[i] = row.Integration
		if err := openJSON(s.Sealer, row.SealedAccess, accessPurpose(row.ID), &integrations[i].Access); err != nil {
			return nil, fmt.Errorf("read integration %s: %w", row.ID, err)
		}
	}
	return integrations, nil
}
