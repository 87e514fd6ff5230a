package tools

import (
	"context"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
)

// journalEvery is under flushEvery, so that no tick skips the journal.
const journalEvery = flushEvery * 3 / 4

// journal holds the marks that followers have yet to get. They are written about once a second and not
// with each commit, which write calls wait for. Only the log's writer uses it.
type journal struct {
	marks   []store.Mark
	written time.Time
}

// save stores rows, each with the organization whose source was called.
func (l *CallLog) save(rows []store.Call) error {
	for i := range rows {
		if row := &rows[i]; row.Action != ActionChange && row.OwnerID == "" {
			if owner, known := l.catalog.owners.Load(row.SourceID); known && owner != Everyone && owner != Owner(row.UserID) {
				row.OwnerID = string(owner.(Owner))
			}
		}
	}
	if err := l.store.SaveCalls(context.Background(), rows); err != nil {
		return err
	}
	for i := range rows {
		l.journal.marks = append(l.journal.marks, markOf(&rows[i]))
	}
	return nil
}

func markOf(row *store.Call) store.Mark {
	return store.Mark{ID: row.ID, Open: row.Outcome == OutcomeUnknown}
}

func (l *CallLog) writeJournal() {
	j := &l.journal
	if len(j.marks) == 0 {
		return
	}
	j.written = time.Now()
	if err := l.store.AppendJournal(context.Background(), j.marks); err != nil {
		l.logger.Error("the call log's journal cannot be written", "error", err)
		j.marks = j.marks[max(len(j.marks)-maxBacklog, 0):]
		return
	}
	j.marks = j.marks[:0]
}

// Sync returns once the rows queued so far are on disk and in the journal, or have failed to get there.
func (l *CallLog) Sync() {
	l.mu.Lock()
	next := l.next
	if next != nil {
		next.synced = true
	}
	l.mu.Unlock()
	if next != nil {
		l.hurry()
		<-next.done
	}
}
