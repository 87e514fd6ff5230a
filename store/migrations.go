package store

import (
	"time"

	"github.com/go-gormigrate/gormigrate/v2"
	"gorm.io/gorm"
)

// migrations run in order. A released one never changes, so each declares the tables as they were then.
var migrations = []*gormigrate.Migration{
	{ID: "0001_accounts_servers_calls", Migrate: createFirstTables},
	{ID: "0002_integrations", Migrate: createIntegrations},
	{ID: "0003_sign_in", Migrate: createSignIn},
	{ID: "0004_work", Migrate: createWork},
	{ID: "0005_approvals_toolsets", Migrate: createControl},
	{ID: "0006_call_log", Migrate: extendCallLog},
	{ID: "0007_updates", Migrate: createUpdates},
	{ID: "0008_compositions", Migrate: createCompositions},
	{ID: "0009_directory", Migrate: createDirectory},
	{ID: "0010_replicas", Migrate: createReplicas},
}

func createFirstTables(db *gorm.DB) error {
	type Setting struct {
		Name  string `gorm:"primaryKey"`
		Value string `gorm:"not null"`
	}
	type User struct {
		ID        string    `gorm:"primaryKey"`
		Name      string    `gorm:"not null"`
		Operator  bool      `gorm:"not null"`
		CreatedAt time.Time `gorm:"not null"`
	}
	type Organization struct {
		ID        string    `gorm:"primaryKey"`
		Name      string    `gorm:"not null"`
		CreatedAt time.Time `gorm:"not null"`
	}
	type Member struct {
		UserID         string `gorm:"primaryKey"`
		User           User
		OrganizationID string `gorm:"primaryKey;index"`
		Organization   Organization
		Role           string    `gorm:"not null"`
		CreatedAt      time.Time `gorm:"not null"`
	}
	type APIKey struct {
		ID             string `gorm:"primaryKey"`
		UserID         string `gorm:"not null;index"`
		User           User
		OrganizationID string `gorm:"not null"`
		Organization   Organization
		Name           string    `gorm:"not null"`
		Prefix         string    `gorm:"not null"`
		Hash           string    `gorm:"not null;uniqueIndex"`
		Scopes         string    `gorm:"not null"`
		CreatedAt      time.Time `gorm:"not null"`
	}
	type Server struct {
		ID             string `gorm:"primaryKey"`
		UserID         string `gorm:"not null;index"`
		User           User
		OrganizationID *string `gorm:"index"`
		Organization   *Organization
		Name           string `gorm:"not null"`
		Slug           string `gorm:"not null"`
		Transport      string `gorm:"not null"`
		SealedLocation string `gorm:"not null"`
		Shared         bool   `gorm:"not null"`
		Roots          bool   `gorm:"not null"`
		IdleSeconds    int    `gorm:"not null"`
		CallSeconds    int    `gorm:"not null"`
		Enabled        bool   `gorm:"not null"`
		Failing        bool   `gorm:"not null"`
		Listing        []byte
		CreatedAt      time.Time `gorm:"not null"`
		UpdatedAt      time.Time `gorm:"not null"`
	}
	// The log has no foreign keys: it outlives what it names.
	type Call struct {
		ID             int64  `gorm:"primaryKey;autoIncrement:false"`
		UserID         string `gorm:"not null"`
		OrganizationID string `gorm:"not null"`
		CredentialID   string `gorm:"not null"`
		Via            string `gorm:"not null"`
		Action         string `gorm:"not null"`
		SourceID       string `gorm:"not null"`
		Tool           string `gorm:"not null"`
		StartedUs      int64  `gorm:"not null"`
		DurationUs     int64  `gorm:"not null"`
		Outcome        string `gorm:"not null"`
	}
	return db.AutoMigrate(&Setting{}, &User{}, &Organization{}, &Member{}, &APIKey{}, &Server{}, &Call{})
}

func createIntegrations(db *gorm.DB) error {
	type User struct{ ID string }
	type Organization struct{ ID string }
	type Integration struct {
		ID             string `gorm:"primaryKey"`
		UserID         string `gorm:"not null;index"`
		User           User
		OrganizationID *string `gorm:"index"`
		Organization   *Organization
		Name           string    `gorm:"not null"`
		Slug           string    `gorm:"not null"`
		Description    string    `gorm:"not null"`
		SealedAccess   string    `gorm:"not null"`
		Selection      string    `gorm:"not null"`
		CallSeconds    int       `gorm:"not null"`
		CreatedAt      time.Time `gorm:"not null"`
		UpdatedAt      time.Time `gorm:"not null"`
	}
	type IntegrationPart struct {
		IntegrationID string      `gorm:"primaryKey"`
		Integration   Integration `gorm:"constraint:OnDelete:CASCADE"`
		Name          string      `gorm:"primaryKey"`
		Gzipped       []byte      `gorm:"not null"`
	}
	return db.Migrator().CreateTable(&Integration{}, &IntegrationPart{})
}
