package store

import (
	"fmt"
	"time"

	"gorm.io/gorm"
)

func createReplicas(db *gorm.DB) error {
	type Host struct{ ID string }
	type Replica struct {
		ID       string    `gorm:"primaryKey"`
		Number   int       `gorm:"not null;uniqueIndex"`
		Address  string    `gorm:"not null"`
		JoinedAt time.Time `gorm:"not null"`
		SeenAt   time.Time `gorm:"not null"`
	}
	type HostLink struct {
		HostID    string  `gorm:"primaryKey"`
		Host      Host    `gorm:"constraint:OnDelete:CASCADE"`
		ReplicaID string  `gorm:"not null"`
		Replica   Replica `gorm:"constraint:OnDelete:CASCADE"`
	}
	type CompositionRun struct{ CalledAt *time.Time }
	err := db.Migrator().CreateTable(&Replica{}, &HostLink{})
	if err == nil {
		err = db.Migrator().AddColumn(&CompositionRun{}, "CalledAt")
	}
	if err == nil {
		err = db.Exec(`ALTER TABLE composition_runs ADD COLUMN replica_id text NOT NULL DEFAULT '';
			ALTER TABLE composition_runs ADD COLUMN call_key text NOT NULL DEFAULT '';
			ALTER TABLE composition_runs ADD COLUMN joinable boolean NOT NULL DEFAULT false;
			ALTER TABLE composition_runs ADD COLUMN cancel_asked boolean NOT NULL DEFAULT false`).Error
	}
	if err != nil {
		return err
	}
	// A credential that is removed for its age keeps its streams for a while, so only a revocation is news.
	const unexpired = "OLD.expires_at > now()"
	return createAnnouncers(db, []announcer{
		{"api_keys", "DELETE", "true", "credentials", "changed.id"},
		{"hosts", "DELETE", "true", "credentials", "changed.id"},
		{"grants", "DELETE", unexpired, "credentials", "changed.id"},
		{"sessions", "DELETE", unexpired, "credentials", "changed.id"},
		{"tokens", "DELETE", unexpired, "tokens", "changed.hash"},
		{"users", "UPDATE", "OLD.operator <> NEW.operator", "rights", "changed.id"},
		{"members", anyChange, "true", "rights", "changed.user_id"},
		{"members", "DELETE", "true", "departures", "changed.user_id || ' ' || changed.organization_id"},
		{"servers", anyChange, "true", "servers", "changed.id"},
		{"reviews", anyChange, "true", "servers", "changed.server_id"},
		{"integrations", anyChange, "true", "integrations", "changed.id"},
		{"compositions", anyChange, "true", "compositions", "changed.id"},
		{"connections", anyChange, "true", "connections", "changed.source_id || ' ' || changed.user_id"},
		{"toolsets", anyChange, "true", "toolsets", "''"},
		{"approvals", "UPDATE OR DELETE", "true", "approvals", "''"},
		{"hosts", anyChange, "true", "hosts", "''"},
		{"host_links", anyChange, "true", "hosts", "''"},
		{"composition_runs", "UPDATE OF replica_id, cancel_asked OR DELETE", "OLD.finished_at IS NULL", "runs", "changed.id"},
		{"replicas", "INSERT OR DELETE", "true", "replicas", "''"},
	})
}

const anyChange = "INSERT OR UPDATE OR DELETE"

// announcer is a trigger that tells the replicas of a committed change in a table, whoever made it.
type announcer struct {
	table, events, condition string
	topic                    Topic
	// key is an expression of the row named changed.
	key string
}

// createAnnouncers does nothing on SQLite, which has one gateway.
func createAnnouncers(db *gorm.DB, announcers []announcer) error {
	if db.Name() != "postgres" {
		return nil
	}
	for _, a := range announcers {
		err := db.Exec(fmt.Sprintf(`CREATE FUNCTION announce_%[1]s_%[4]s() RETURNS trigger LANGUAGE plpgsql AS $$
			DECLARE changed record;
			BEGIN
				IF TG_OP = 'DELETE' THEN changed := OLD; ELSE changed := NEW; END IF;
				PERFORM pg_notify('toolyard_' || md5(TG_TABLE_SCHEMA), '%[4]s ' || %[5]s);
				RETURN NULL;
			END $$;
			CREATE TRIGGER announce_%[4]s AFTER %[2]s ON %[1]s FOR EACH ROW WHEN (%[3]s) EXECUTE FUNCTION announce_%[1]s_%[4]s()`,
			a.table, a.events, a.condition, a.topic, a.key)).Error
		if err != nil {
			return err
		}
	}
	return nil
}
