package store

import (
	"context"
	"encoding/binary"
	"slices"

	"gorm.io/gorm"
)

// Mark says that a row of the log was written. Ids are start times and rows are written as calls end, so
// only the journal of marks knows what is new.
type Mark struct {
	ID int64
	// Open is set if the row had no outcome yet. Another mark follows when it gets one.
	Open bool
}

// journalPage holds many marks, so that a call adds a few bytes and no row.
type journalPage struct {
	Position int64 `gorm:"primaryKey"`
	NewestID int64
	// Marks has, for each mark, a varint of its id less the one before, and a byte for Open.
	Marks []byte
}

// marksPerPage keeps the ids of one page within a statement's limit on parameters.
const marksPerPage = 2048

// AppendJournal stores marks whose rows are on disk.
func (s *Store) AppendJournal(ctx context.Context, marks []Mark) error {
	var pages []journalPage
	for chunk := range slices.Chunk(marks, marksPerPage) {
		var page journalPage
		var previous int64
		for _, mark := range chunk {
			var open byte
			if mark.Open {
				open = 1
			}
			page.Marks = append(binary.AppendVarint(page.Marks, mark.ID-previous), open)
			page.NewestID, previous = max(page.NewestID, mark.ID), mark.ID
		}
		pages = append(pages, page)
	}
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit.
	// A follower would never see a page that appeared behind its position.
	if s.postgres != nil {
		_, err = tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+journalLock+")")
	}
	for i := 0; err == nil && i < len(pages); i++ {
		_, err = tx.ExecContext(ctx, s.bind("INSERT INTO journal_pages (newest_id, marks) VALUES (?, ?)"), pages[i].NewestID, pages[i].Marks)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// JournalEnd returns the position of the journal's last page, or zero.
func (s *Store) JournalEnd(ctx context.Context) (position int64, err error) {
	err = s.db.WithContext(ctx).Model(&journalPage{}).Select("COALESCE(MAX(position), 0)").Scan(&position).Error
	return position, err
}

// JournalAfter returns the marks and the position of the page that follows a position, or ErrNotFound.
func (s *Store) JournalAfter(ctx context.Context, position int64) (marks []Mark, next int64, err error) {
	var page journalPage
	if err := s.db.WithContext(ctx).Where("position > ?", position).Order("position").Take(&page).Error; err != nil {
		return nil, position, err
	}
	return page.marks(), page.Position, nil
}

func (p journalPage) marks() (marks []Mark) {
	var id int64
	for rest := p.Marks; ; {
		step, size := binary.Varint(rest)
		if size <= 0 || size >= len(rest) {
			return marks
		}
		id += step
		marks, rest = append(marks, Mark{id, rest[size] == 1}), rest[size+1:]
	}
}

// pruneJournal removes the pages before the first that names a kept row. The last page always stays, so
// no position is used twice.
func pruneJournal(db *gorm.DB, oldestKept int64) error {
	first := db.Model(&journalPage{}).Select("position").Where("newest_id >= ?", oldestKept).Order("position").Limit(1)
	return db.Where("position < (?)", first).Delete(&journalPage{}).Error
}
