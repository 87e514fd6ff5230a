package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Server is a registered MCP server.
type Server struct {
	ID     string
	UserID string
	// OrganizationID is nil for a personal server.
	OrganizationID *string
	Name           string
	Slug           string
	Transport      string
	Location       Location `gorm:"-"`
	Shared         bool
	Roots          bool
	AutoUpdate     bool
	// IdleSeconds is zero for a server that is never stopped for being idle.
	IdleSeconds int
	CallSeconds int
	Approval    ApprovalRules `gorm:"serializer:json"`
	// Enabled is set from connect to disconnect.
	Enabled bool
	// Failing is set while the server cannot be reached, so that a restart does not show it as healthy.
	Failing bool
	// Listing is what the server last said that it offers, as Packed JSON.
	Listing   []byte
	CreatedAt time.Time
	UpdatedAt time.Time `gorm:"autoUpdateTime:false"`
}

// Location says how to reach a server. All of it is sealed, since commands and URLs often hold secrets.
type Location struct {
	URL string `json:"url,omitzero"`
	// OperatorURL is set when an operator entered the URL, which may then be loopback or private.
	OperatorURL bool     `json:"operatorUrl,omitzero"`
	Command     string   `json:"command,omitzero"`
	Args        []string `json:"args,omitempty"`
	Dir         string   `json:"dir,omitzero"`
	// Hidden holds those of URL, Command and Args that are masked whole, since they hold a secret that does not look it.
	Hidden []string `json:"hidden,omitempty"`
	// Values are a remote server's headers or a child's variables.
	Values map[string]string `json:"values,omitempty"`
	// Provider names the service whose key, the operator's, goes to the URL. The key is not stored.
	Provider string `json:"provider,omitzero"`
	// UserSecrets names the placeholders in Values, which each user fills in.
	UserSecrets []string `json:"userSecrets,omitempty"`
	// Challenge is set once the server has asked for OAuth.
	Challenge *Challenge `json:"challenge,omitzero"`
	// Client and Scope are set by hand for a server where the defaults do not work.
	Client UpstreamClient `json:"client,omitzero"`
	Scope  string         `json:"scope,omitzero"`
	// MaxInFlight is how many calls it takes at once. Zero means the default.
	MaxInFlight int `json:"maxInFlight,omitzero"`
}

// Challenge is what a server said when it refused a request for want of a token. Both parts may be empty.
type Challenge struct {
	MetadataURL string `json:"metadataUrl,omitzero"`
	Scope       string `json:"scope,omitzero"`
}

type serverRow struct {
	Server
	SealedLocation string
}

func (serverRow) TableName() string { return "servers" }

func locationPurpose(serverID string) string { return "server location " + serverID }

// SaveServer stores a server whole, new or changed.
func (s *Store) SaveServer(ctx context.Context, server Server) error {
	location, err := json.Marshal(server.Location)
	if err != nil {
		return err
	}
	return s.db.WithContext(ctx).Save(&serverRow{server, s.Sealer.Seal(location, locationPurpose(server.ID))}).Error
}

// DeleteServer removes a server.
func (s *Store) DeleteServer(ctx context.Context, id string) error {
	return deleteSource[serverRow](s.db.WithContext(ctx), id)
}

// Servers returns every server, or those with some ids, oldest first.
func (s *Store) Servers(ctx context.Context, ids ...string) ([]Server, error) {
	var rows []serverRow
	if err := s.db.WithContext(ctx).Scopes(only(ids)).Order("created_at").Find(&rows).Error; err != nil {
		return nil, err
	}
	servers := make([]Server, len(rows))
	for i, row := range rows {
		servers[i] = row.Server
		if err := openJSON(s.Sealer, row.SealedLocation, locationPurpose(row.ID), &servers[i].Location); err != nil {
			return nil, fmt.Errorf("read server %s: %w", row.ID, err)
		}
	}
	return servers, nil
}

// Neighbours returns the users and organizations whose sources someone may see beside those of the given
// owner: a user's organizations, or an organization's members.
func (s *Store) Neighbours(ctx context.Context, ownerID string) ([]string, error) {
	var members []Member
	err := s.db.WithContext(ctx).Find(&members, "user_id = ? OR organization_id = ?", ownerID, ownerID).Error
	owners := []string{ownerID}
	for _, member := range members {
		if member.UserID == ownerID {
			owners = append(owners, member.OrganizationID)
		} else {
			owners = append(owners, member.UserID)
		}
	}
	return owners, err
}
