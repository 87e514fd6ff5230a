package store

import (
	"context"
	"database/sql"
	"strconv"
	"time"

	"gorm.io/gorm"
)

// mirrorBatch is how many entries one statement touches, so that the call log never waits long for the database.
const mirrorBatch = 1000

// Mirror describes the copy of an outside service's list.
type Mirror struct {
	Name string `gorm:"primaryKey"`
	// Origin is the URL of the service that it came from.
	Origin string
	// Generation counts the copies. The next is written beside this one, over the one before.
	Generation int
	Entries    int
	Complete   bool
	// FetchedAt is when the last fetch began, and BegunAt the last one that read the whole list and not only changes.
	FetchedAt, BegunAt time.Time
}

// MirrorEntry is one of a list's entries. Positions count from zero.
type MirrorEntry struct {
	Shelf    string `gorm:"primaryKey"`
	Position int    `gorm:"primaryKey;autoIncrement:false"`
	Summary  []byte
	Body     []byte
}

func (m Mirror) shelf() string { return m.Name + "/" + strconv.Itoa(m.Generation%2) }

func (s *Store) entriesOf(ctx context.Context, m Mirror) *gorm.DB {
	return s.db.WithContext(ctx).Model(&MirrorEntry{}).Where("shelf = ?", m.shelf())
}

// Mirror returns the description of a list's copy, which is empty if there is none.
func (s *Store) Mirror(ctx context.Context, name string) (m Mirror, err error) {
	m.Name = name
	err = s.db.WithContext(ctx).Limit(1).Find(&m).Error
	return m, err
}

// SaveMirror makes a generation the current one.
func (s *Store) SaveMirror(ctx context.Context, m Mirror) error {
	return s.db.WithContext(ctx).Save(&m).Error
}

// ClearMirror makes room for a generation.
func (s *Store) ClearMirror(ctx context.Context, m Mirror) error {
	for {
		some := s.entriesOf(ctx, m).Select("position").Limit(mirrorBatch)
		if result := s.entriesOf(ctx, m).Delete(&MirrorEntry{}, "position IN (?)", some); result.Error != nil || result.RowsAffected == 0 {
			return result.Error
		}
	}
}

// ExtendMirror puts entries after those that m counts.
func (s *Store) ExtendMirror(ctx context.Context, m Mirror, entries []MirrorEntry) error {
	for i := range entries {
		entries[i].Shelf, entries[i].Position = m.shelf(), m.Entries+i
	}
	return s.db.WithContext(ctx).CreateInBatches(entries, mirrorBatch).Error
}

// MirrorEntries returns the entries at some positions, in the order of those.
func (s *Store) MirrorEntries(ctx context.Context, m Mirror, positions []int) ([]MirrorEntry, error) {
	var found []MirrorEntry
	if err := s.entriesOf(ctx, m).Find(&found, "position IN ?", positions).Error; err != nil {
		return nil, err
	} else if len(found) != len(positions) {
		return nil, ErrNotFound
	}
	byPosition := make(map[int]MirrorEntry, len(found))
	for _, entry := range found {
		byPosition[entry.Position] = entry
	}
	for i, position := range positions {
		found[i] = byPosition[position]
	}
	return found, nil
}

// MirrorSummaries calls each with the summaries from a position on, in order. It may not keep the bytes.
func (s *Store) MirrorSummaries(ctx context.Context, m Mirror, from int, each func(summary []byte) error) error {
	rows, err := s.entriesOf(ctx, m).Select("summary").Where("position >= ? AND position < ?", from, m.Entries).Order("position").Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var summary sql.RawBytes
		if err := rows.Scan(&summary); err != nil {
			return err
		} else if err := each(summary); err != nil {
			return err
		}
	}
	return rows.Err()
}
