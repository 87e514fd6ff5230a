package logbook

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// A cursor is a letter and a number. The letter keeps one kind from being taken for the other.
const (
	pageCursor   = "p"
	followCursor = "f"
)

var errBadCursor = tools.Invalid("cursor", "is not one that this gateway gave out for this operation")

func parseCursor(kind, cursor string) (int64, error) {
	digits, isKind := strings.CutPrefix(cursor, kind)
	number, err := strconv.ParseInt(digits, 10, 64)
	if !isKind || err != nil || number < 0 {
		return 0, errBadCursor
	}
	return number, nil
}

// Position is a place in the order in which rows were written. It holds across restarts.
type Position int64

// String returns the cursor.
func (p Position) String() string { return followCursor + strconv.FormatInt(int64(p), 10) }

// Position returns the place of a cursor, or for an empty one, the place after every call that has ended.
func (b Book) Position(ctx context.Context, cursor string) (Position, error) {
	b.Log.Sync()
	end, err := b.Store.JournalEnd(ctx)
	if err != nil || cursor == "" {
		return Position(end), err
	}
	position, err := parseCursor(followCursor, cursor)
	if position > end {
		return 0, errBadCursor
	}
	return Position(position), err
}

// Next returns some of the rows written after a position, and the position after those. That is the same
// position if nothing has been written.
func (b Book) Next(ctx context.Context, caller *tools.Caller, filter Filter, after Position) ([]api.LogEntry, Position, error) {
	marks, next, err := b.Store.JournalAfter(ctx, int64(after))
	if errors.Is(err, store.ErrNotFound) {
		return nil, after, nil
	} else if err != nil {
		return nil, after, err
	}
	chosen, err := b.narrow(ctx, *caller, filter)
	if err != nil {
		return nil, after, err
	}
	var ids []int64
	ended, times := map[int64]bool{}, span(filter)
	for _, mark := range marks {
		if mark.ID >= times.From && mark.ID < times.To {
			ids, ended[mark.ID] = append(ids, mark.ID), !mark.Open
		}
	}
	rows, err := b.Store.CallsByID(ctx, chosen, ids)
	if err != nil {
		return nil, after, err
	}
	// A write that has ended since its mark has another mark further on.
	rows = slices.DeleteFunc(rows, func(row store.Call) bool { return !ended[row.ID] && row.Outcome != tools.OutcomeUnknown })
	entries, err := b.present(ctx, rows)
	return entries, Position(next), err
}
