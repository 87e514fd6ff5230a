package rig

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// FillLog adds calls to a data directory's log, spread evenly over the last six days.
func FillLog(ctx context.Context, data string, sources []string, rows int) (err error) {
	db, err := store.Open(ctx, store.Config{Dir: data})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	const span, users = 6 * 24 * time.Hour, 20
	batch := min(rows, 50_000)
	first, random := time.Now().Add(-span), rand.New(rand.NewPCG(1, 1))
	for done := 0; err == nil && done < rows; done += batch {
		calls, marks := make([]store.Call, batch), make([]store.Mark, batch)
		for i := range calls {
			start := first.Add(span / time.Duration(rows) * time.Duration(done+i))
			calls[i] = store.Call{
				ID: store.CallID(start), UserID: "user_" + strconv.Itoa(random.IntN(users)), Via: "mcp", Action: "read", Tool: "echo", Outcome: tools.OutcomeOK,
				SourceID: sources[random.IntN(len(sources))], StartedUs: start.UnixMicro(), DurationUs: int64(random.ExpFloat64() * 100_000),
			}
			if marks[i].ID = calls[i].ID; random.IntN(50) == 0 {
				calls[i].Outcome = tools.OutcomeFailed
			}
		}
		err = errors.Join(db.SaveCalls(ctx, calls), db.AppendJournal(ctx, marks))
	}
	return err
}
