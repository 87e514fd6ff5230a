package store

import (
	"context"

	"gorm.io/gorm"
)

const unattended = "replica_id NOT IN (SELECT id FROM replicas)"

func unfinishedRuns(db *gorm.DB) *gorm.DB {
	return db.Model(&CompositionRun{}).Where("finished_at IS NULL").Order("started_at")
}

// RunsToAttend returns the unfinished runs that are one replica's or no living replica's, oldest first.
func (s *Store) RunsToAttend(ctx context.Context, replicaID string) (runs []CompositionRun, err error) {
	err = unfinishedRuns(s.db.WithContext(ctx)).Select("id", "replica_id").Where("replica_id = ? OR "+unattended, replicaID).Find(&runs).Error
	return runs, err
}

// TakeOverRuns gives a replica every run whose own is gone, and returns their ids, oldest first. It adds a page
// to each, so if the old one still runs, its next page is refused and it sends no further write.
func (s *Store) TakeOverRuns(ctx context.Context, replicaID string, emptyPage []byte) (ids []string, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := tx.Raw("SELECT id FROM composition_runs WHERE finished_at IS NULL AND " + unattended + " ORDER BY started_at FOR UPDATE").Scan(&ids).Error; err != nil {
			return err
		}
		for _, id := range ids {
			var pages int64
			err := tx.Model(&compositionRunPage{}).Where("run_id = ?", id).Count(&pages).Error
			if err == nil {
				err = tx.Create(&compositionRunPage{id, int(pages), s.Sealer.Seal(emptyPage, pagePurpose(id, int(pages)))}).Error
			}
			if err == nil {
				err = tx.Model(&CompositionRun{ID: id}).Update("replica_id", replicaID).Error
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// CompositionRunState is CompositionRun without the journal.
func (s *Store) CompositionRunState(ctx context.Context, id string) (run CompositionRun, err error) {
	err = s.db.WithContext(ctx).Take(&run, "id = ?", id).Error
	return run, err
}

// RunsOfCall returns a user's runs with a call's key that have not finished or are still awaited, oldest first.
func (s *Store) RunsOfCall(ctx context.Context, compositionID, userID, callKey string) (runs []CompositionRun, err error) {
	err = s.db.WithContext(ctx).Where("composition_id = ? AND user_id = ? AND call_key = ?", compositionID, userID, callKey).
		Where("finished_at IS NULL OR awaited_until > ?", s.Now()).Order("started_at").Find(&runs).Error
	return runs, err
}

// MarkRunJoinable lets equal calls at other replicas join a run.
func (s *Store) MarkRunJoinable(ctx context.Context, id string) error {
	return s.db.WithContext(ctx).Model(&CompositionRun{ID: id}).Update("joinable", true).Error
}

// NoteRunCalled sets a run's CalledAt. It returns ErrNotFound unless the run is unfinished.
func (s *Store) NoteRunCalled(ctx context.Context, id string) error {
	return touched(s.db.WithContext(ctx).Model(&CompositionRun{ID: id}).Where("finished_at IS NULL").Update("called_at", s.Now()))
}

// DropRunOutcomes has no call collect the outcomes that some of a composition's runs have now, or that all have.
func (s *Store) DropRunOutcomes(ctx context.Context, compositionID string, ids ...string) error {
	return s.db.WithContext(ctx).Model(&CompositionRun{}).Scopes(only(ids)).
		Where("composition_id = ? AND awaited_until IS NOT NULL", compositionID).Update("awaited_until", nil).Error
}

// AskToCancelRun has whichever replica attends to a user's run cancel it. It returns ErrNotFound if they have no
// such run that is unfinished.
func (s *Store) AskToCancelRun(ctx context.Context, compositionID, userID, id string) error {
	return touched(s.db.WithContext(ctx).Model(&CompositionRun{}).
		Where("id = ? AND composition_id = ? AND user_id = ? AND finished_at IS NULL", id, compositionID, userID).Update("cancel_asked", true))
}
