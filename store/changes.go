package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// saveSubjects completes the rows of changes, which may learn whom and what they concern only as they end.
// They are few, so a statement of their own spares each tool call a column.
func (s *Store) saveSubjects(ctx context.Context, tx *sql.Tx, calls []Call) error {
	for i := range calls {
		if c := &calls[i]; c.TargetID != "" {
			text := s.bind("UPDATE calls SET user_id = ?, source_id = ?, owner_id = ?, target_id = ? WHERE id = ?")
			if _, err := tx.ExecContext(ctx, text, c.UserID, c.SourceID, c.OwnerID, c.TargetID, c.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// DeleteCall removes one row of the log.
func (s *Store) DeleteCall(ctx context.Context, id int64) error {
	return s.outOfTurn(ctx).Delete(&Call{}, id).Error
}

// OrganizationOf returns the organization that an id names or belongs to, or else "". It looks in every
// table that has an id and an organization_id, so a new kind of thing needs no code here.
func (s *Store) OrganizationOf(ctx context.Context, id string) (string, error) {
	db := s.db.WithContext(ctx)
	if s.ownerQuery.Load() == nil {
		query, err := s.buildOwnerQuery(db)
		if err != nil {
			return "", err
		}
		s.ownerQuery.Store(&query)
	}
	var found []string
	if err := db.Raw(*s.ownerQuery.Load(), sql.Named("id", id)).Scan(&found).Error; err != nil || len(found) == 0 {
		return "", err
	}
	return found[0], nil
}

func (s *Store) buildOwnerQuery(db *gorm.DB) (string, error) {
	tables, err := s.tables(db)
	if err != nil {
		return "", err
	}
	parts := []string{"SELECT id FROM organizations WHERE id = @id", "SELECT organization_id FROM hosts WHERE id = @id AND shared"}
	for _, table := range tables {
		has := func(name string) bool { return slices.Contains(table.names(), name) }
		// A host is its user's own until it is shared.
		if table.Name != "calls" && table.Name != "hosts" && has("id") && has("organization_id") {
			parts = append(parts, "SELECT organization_id FROM "+quoted(table.Name)+" WHERE id = @id AND organization_id IS NOT NULL")
		}
	}
	return strings.Join(parts, " UNION ALL "), nil
}
