package store

import (
	"context"
	"slices"
	"time"
)

// JournalSince returns the position after which the journal first names a row that started at a time or later.
func (s *Store) JournalSince(ctx context.Context, start time.Time) (int64, error) {
	end, err := s.JournalEnd(ctx)
	var first []int64
	if err == nil {
		err = s.db.WithContext(ctx).Model(&journalPage{}).Where("newest_id >= ?", CallID(start)).Order("position").Limit(1).Pluck("position", &first).Error
	}
	if len(first) > 0 {
		return min(first[0]-1, end), err
	}
	return end, err
}

// EndedCall is as much of a tool call's row as statistics need.
type EndedCall struct {
	ID, DurationUs                          int64
	UserID, OwnerID, SourceID, Via, Outcome string
}

// StartedAt returns the time that the id stands for.
func (c EndedCall) StartedAt() time.Time { return time.UnixMicro(c.ID >> 10) }

// EndedCalls returns some of the tool calls that got their outcomes after a position of the journal, and the
// position after those. That is the same position if nothing has been written.
func (s *Store) EndedCalls(ctx context.Context, position int64) (calls []EndedCall, next int64, err error) {
	const pagesAtOnce = 256
	var pages []journalPage
	if err := s.db.WithContext(ctx).Where("position > ?", position).Order("position").Limit(pagesAtOnce).Find(&pages).Error; err != nil {
		return nil, position, err
	}
	var ids []int64
	next = position
	for _, page := range pages {
		for _, mark := range page.marks() {
			if !mark.Open {
				ids = append(ids, mark.ID)
			}
		}
		if next = page.Position; len(ids) >= 8*marksPerPage {
			break
		}
	}
	for some := range slices.Chunk(ids, marksPerPage) {
		if calls, err = s.appendEnded(ctx, calls, some); err != nil {
			return nil, position, err
		}
	}
	return calls, next, nil
}

func (s *Store) appendEnded(ctx context.Context, calls []EndedCall, ids []int64) ([]EndedCall, error) {
	rows, err := s.db.WithContext(ctx).Model(&Call{}).Select("id, duration_us, user_id, owner_id, source_id, via, outcome").
		Where("id IN ? AND action IN ('read', 'write')", ids).Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var c EndedCall
	for rows.Next() {
		if err := rows.Scan(&c.ID, &c.DurationUs, &c.UserID, &c.OwnerID, &c.SourceID, &c.Via, &c.Outcome); err != nil {
			return nil, err
		}
		calls = append(calls, c)
	}
	return calls, rows.Err()
}
