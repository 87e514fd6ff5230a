package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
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

// The parts. Each is one or more pieces of JSON, which can be unpacked apart.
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

// piece names one of a part's rows. The first has the part's name, and the others sort after it.
func (p Part) piece(number int) Part {
	if number == 0 {
		return p
	}
	return Part(fmt.Sprintf("%s%07d", p, number))
}

func ofPart(db *gorm.DB, id string, name Part) *gorm.DB {
	return db.Where("integration_id = ? AND name LIKE ?", id, name+"%")
}

func accessPurpose(integrationID string) string { return "integration access " + integrationID }

// SaveIntegration stores an integration and replaces the given parts, all or nothing.
func (s *Store) SaveIntegration(ctx context.Context, integration Integration, parts map[Part][]Packed) error {
	access, err := json.Marshal(integration.Access)
	if err != nil {
		return err
	}
	var rows []integrationPart
	for name, pieces := range parts {
		for number, piece := range pieces {
			rows = append(rows, integrationPart{integration.ID, name.piece(number), piece})
		}
	}
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		err := tx.Save(&integrationRow{integration, s.Sealer.Seal(access, accessPurpose(integration.ID))}).Error
		for name := range parts {
			if err == nil {
				err = ofPart(tx, integration.ID, name).Delete(&integrationPart{}).Error
			}
		}
		if err != nil || rows == nil {
			return err
		}
		return tx.CreateInBatches(rows, 1000).Error
	})
}

// IntegrationPart returns the pieces of a part in order, or ErrNotFound.
func (s *Store) IntegrationPart(ctx context.Context, id string, name Part) ([]Packed, error) {
	var rows []integrationPart
	if err := ofPart(s.db.WithContext(ctx), id, name).Find(&rows).Error; err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, ErrNotFound
	}
	slices.SortFunc(rows, func(a, b integrationPart) int { return strings.Compare(string(a.Name), string(b.Name)) })
	pieces := make([]Packed, len(rows))
	for i, row := range rows {
		pieces[i] = row.Gzipped
	}
	return pieces, nil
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
