package store

import (
	"context"
	"time"
)

// Toolset is a chosen set of tools with an endpoint of its own.
type Toolset struct {
	ID     string
	UserID string
	// OrganizationID is nil for a personal one.
	OrganizationID *string
	Name           string
	Rules          ToolsetRules `gorm:"serializer:json"`
	CreatedAt      time.Time
	UpdatedAt      time.Time `gorm:"autoUpdateTime:false"`
}

// ToolsetRules choose tools by their names on /mcp, and say how they are shown.
type ToolsetRules struct {
	Description  string            `json:"description"`
	Include      []string          `json:"include"`
	Exclude      []string          `json:"exclude"`
	Aliases      map[string]string `json:"aliases"`
	Descriptions map[string]string `json:"descriptions"`
	ReadOnly     bool              `json:"readOnly"`
	Search       bool              `json:"search"`
}

// SaveToolset stores a toolset whole, new or changed.
func (s *Store) SaveToolset(ctx context.Context, toolset Toolset) error {
	return s.db.WithContext(ctx).Save(&toolset).Error
}

// DeleteToolset removes a toolset and the keys that are confined to it.
func (s *Store) DeleteToolset(ctx context.Context, id string) error {
	return s.db.WithContext(ctx).Delete(&Toolset{}, "id = ?", id).Error
}

// Toolsets returns every toolset, oldest first.
func (s *Store) Toolsets(ctx context.Context) (toolsets []Toolset, err error) {
	err = s.db.WithContext(ctx).Order("created_at").Find(&toolsets).Error
	return toolsets, err
}
