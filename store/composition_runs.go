package store

import (
	"context"
	"math"
	"strconv"
	"time"

	"gorm.io/gorm"
)

// CompositionRun is what is known of a run in clear. All else is in its journal: sealed pages, numbered from
// 0, that are only ever added to.
type CompositionRun struct {
	ID             string
	CompositionID  string
	UserID         string
	OrganizationID string
	// ParentID is the run that called it, or empty.
	ParentID   string
	Version    int
	Status     string
	StartedAt  time.Time
	FinishedAt *time.Time
	// AwaitedUntil is set while the outcome is kept for a caller who was told to call again.
	AwaitedUntil *time.Time
	// The rest is for replicas. ReplicaID is the one that attends to the run. Equal calls have one CallKey, and
	// join the run once it is Joinable.
	ReplicaID, CallKey    string
	Joinable, CancelAsked bool
	// CalledAt is when a call last joined it at another replica.
	CalledAt *time.Time
}

type compositionRunPage struct {
	RunID  string
	Number int
	Sealed string
}

func pagePurpose(runID string, number int) string { return "run " + runID + " " + strconv.Itoa(number) }

const insertRunPage = "INSERT INTO composition_run_pages (run_id, number, sealed) VALUES (?, ?, ?)"

// StageRunPage adds a page of an unfinished run. It outlasts the process at once, and a loss of power from the next
// durable commit on: both go to one write-ahead log. That spares a run's write a second wait for the disk.
func (s *Store) StageRunPage(ctx context.Context, run CompositionRun, number int, page []byte) error {
	sealed := s.Sealer.Seal(page, pagePurpose(run.ID, number))
	if number > 0 {
		_, err := s.unsynced.ExecContext(ctx, s.bind(insertRunPage), run.ID, number, sealed)
		return err
	}
	tx, err := s.unsynced.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit.
	_, err = tx.ExecContext(ctx,
		s.bind("INSERT INTO composition_runs (id, composition_id, user_id, organization_id, parent_id, version, status, started_at, replica_id, call_key) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
		run.ID, run.CompositionID, run.UserID, run.OrganizationID, run.ParentID, run.Version, run.Status, run.StartedAt, run.ReplicaID, run.CallKey)
	if err == nil {
		_, err = tx.ExecContext(ctx, s.bind(insertRunPage), run.ID, number, sealed)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// SaveRunPage adds a page to a run's journal, durably. Page 0 creates the run. Once the run has finished, the
// page also stores how, and removes all but the newest keep of that user's runs of the composition.
func (s *Store) SaveRunPage(ctx context.Context, run CompositionRun, number int, page []byte, keep int) error {
	sealed := s.Sealer.Seal(page, pagePurpose(run.ID, number))
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		if number == 0 {
			err = tx.Create(&run).Error
		} else if run.FinishedAt != nil {
			err = touched(tx.Select("status", "finished_at", "awaited_until").Updates(&run))
		}
		if err == nil {
			err = tx.Exec(insertRunPage, run.ID, number, sealed).Error
		}
		if err != nil || run.FinishedAt == nil {
			return err
		}
		// An outcome that a caller or a run may still come for stays, or they would start it anew.
		return tx.Exec(`DELETE FROM composition_runs
			WHERE id IN (SELECT id FROM composition_runs WHERE composition_id = ? AND user_id = ? ORDER BY started_at DESC LIMIT ? OFFSET ?)
			AND finished_at IS NOT NULL AND (awaited_until IS NULL OR awaited_until < ?)
			AND parent_id NOT IN (SELECT id FROM composition_runs WHERE finished_at IS NULL)`,
			run.CompositionID, run.UserID, math.MaxInt32, keep, s.Now()).Error
	})
}

// CompositionRun returns a run and its journal, or ErrNotFound.
func (s *Store) CompositionRun(ctx context.Context, id string) (run CompositionRun, journal [][]byte, err error) {
	var pages []compositionRunPage
	if err = s.db.WithContext(ctx).Take(&run, "id = ?", id).Error; err == nil {
		err = s.db.WithContext(ctx).Order("number").Find(&pages, "run_id = ?", id).Error
	}
	if err == nil && len(pages) == 0 {
		err = ErrNotFound // It was removed between the two queries.
	}
	journal = make([][]byte, len(pages))
	for i := 0; err == nil && i < len(pages); i++ {
		journal[i], err = s.Sealer.Open(pages[i].Sealed, pagePurpose(id, i))
	}
	return run, journal, err
}

// CompositionRuns returns a user's runs of a composition, newest first.
func (s *Store) CompositionRuns(ctx context.Context, compositionID, userID string, limit int) (runs []CompositionRun, err error) {
	err = s.db.WithContext(ctx).Order("started_at DESC").Limit(limit).Find(&runs, "composition_id = ? AND user_id = ?", compositionID, userID).Error
	return runs, err
}

// OpenCompositionRuns returns the ids of the runs that have not finished or are still awaited, oldest first.
func (s *Store) OpenCompositionRuns(ctx context.Context) (ids []string, err error) {
	err = s.db.WithContext(ctx).Model(&CompositionRun{}).Where("finished_at IS NULL OR awaited_until > ?", s.Now()).Order("started_at").Pluck("id", &ids).Error
	return ids, err
}

// AwaitCompositionRun sets how long a run's outcome is kept for its caller. Nil says that no one will come for it.
func (s *Store) AwaitCompositionRun(ctx context.Context, id string, until *time.Time) error {
	return s.db.WithContext(ctx).Model(&CompositionRun{ID: id}).Update("awaited_until", until).Error
}

// HasCredential reports whether a key, a grant or a session still exists.
func (s *Store) HasCredential(ctx context.Context, id string) (bool, error) {
	for _, model := range []any{&APIKey{}, &Grant{}, &Session{}} {
		if found, err := exists(s.db.WithContext(ctx).Model(model).Where("id = ?", id)); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
