package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"time"
)

// Call is one row of the call log. It never holds arguments or results.
type Call struct {
	// ID grows with time, so the table needs no other index to be read or pruned by age.
	ID             int64
	UserID         string
	OrganizationID string
	CredentialID   string
	// Via is the interface that was used, such as "mcp".
	Via string
	// Action is "read" or "write" for a tool call, or names another act, such as "export".
	Action     string
	SourceID   string
	Tool       string
	StartedUs  int64
	DurationUs int64
	Outcome    string
	// OwnerID is the organization whose source was called or whose thing was changed, if there is one.
	OwnerID string
	// TargetID is what a change acted on or created. Tool then names the operation.
	TargetID string
}

// CallID returns the lowest id of a call that started at t. The low bits tell apart calls of one microsecond.
func CallID(t time.Time) int64 { return t.UnixMicro() << 10 }

// callsPerInsert keeps a statement well under every database's limit on parameters.
const callsPerInsert = 64

// callTexts are the columns that a busy gateway's rows tend to have in common.
const callTexts = "user_id,organization_id,credential_id,via,action,source_id,tool,outcome,owner_id"

func (c *Call) texts() [9]string {
	return [...]string{c.UserID, c.OrganizationID, c.CredentialID, c.Via, c.Action, c.SourceID, c.Tool, c.Outcome, c.OwnerID}
}

// varyingTexts says which of callTexts differ between some calls.
func varyingTexts(calls []Call) (varies [9]bool) {
	for i := 1; i < len(calls); i++ {
		before := calls[i-1].texts()
		for column, text := range calls[i].texts() {
			varies[column] = varies[column] || text != before[column]
		}
	}
	return varies
}

// SaveCalls stores calls in one durable transaction. A call that is already there gets its new duration
// and outcome. No id may appear twice.
//
// Every tool call ends up here, so this one statement is prepared by hand: GORM's Create reflects on
// each field and prepares each batch anew. Binding values is half of what is left, so a text that all
// the calls have is bound once.
func (s *Store) SaveCalls(ctx context.Context, calls []Call) error {
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit, and closes the statements.
	var insert *sql.Stmt
	var values []any
	varies := varyingTexts(calls)
	for batch := range slices.Chunk(calls, callsPerInsert) {
		if insert == nil || len(batch) < callsPerInsert {
			if insert, err = tx.PrepareContext(ctx, s.upsertCalls(len(batch), varies)); err != nil {
				return err
			}
		}
		values = values[:0]
		for row := range batch {
			c := &batch[row]
			for column, text := range c.texts() {
				if row == 0 || varies[column] {
					values = append(values, text)
				}
			}
			values = append(values, c.ID, c.StartedUs, c.DurationUs)
		}
		if _, err := insert.ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	if err := s.saveSubjects(ctx, tx, calls); err != nil {
		return err
	}
	return tx.Commit()
}

// upsertCalls returns the statement for a number of rows. Texts that do not vary refer to the first row's.
func (s *Store) upsertCalls(rows int, varies [9]bool) string {
	mark := byte('?')
	if s.postgres != nil {
		mark = '$'
	}
	text, last := []byte("INSERT INTO calls ("+callTexts+",id,started_us,duration_us) VALUES"), 0
	for row := range rows {
		text = append(text, '(')
		for column := range len(varies) + 3 {
			number := column + 1
			if row == 0 || column >= len(varies) || varies[column] {
				last++
				number = last
			}
			text = append(strconv.AppendInt(append(text, mark), int64(number), 10), ',')
		}
		text = append(text[:len(text)-1], "),"...)
	}
	return string(text[:len(text)-1]) + " ON CONFLICT (id) DO UPDATE SET duration_us = excluded.duration_us, outcome = excluded.outcome"
}

// Calls returns the newest calls, newest first.
func (s *Store) Calls(ctx context.Context, limit int) (calls []Call, err error) {
	err = s.db.WithContext(ctx).Order("id DESC").Limit(limit).Find(&calls).Error
	return calls, err
}

// PruneCalls removes the calls that started before a time, and all but the newest keep.
func (s *Store) PruneCalls(ctx context.Context, before time.Time, keep int) error {
	db := s.outOfTurn(ctx)
	var excess []int64
	if err := db.Model(&Call{}).Order("id DESC").Offset(keep).Limit(1).Pluck("id", &excess).Error; err != nil {
		return err
	}
	oldestKept := CallID(before)
	if len(excess) > 0 {
		oldestKept = max(oldestKept, excess[0]+1)
	}
	// Small steps let write calls, which wait for the disk, go in between.
	const step = 5000
	for {
		result := db.Where("id IN (?)", db.Model(&Call{}).Select("id").Where("id < ?", oldestKept).Limit(step)).Delete(&Call{})
		if result.Error != nil {
			return result.Error
		} else if result.RowsAffected < step {
			return pruneJournal(db, oldestKept)
		}
	}
}
