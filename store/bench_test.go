package store

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"
	"time"
)

// BenchmarkLargeStore has a full call log and 20,000 sealed values of 1 KB.
func BenchmarkLargeStore(b *testing.B) {
	config, ctx := keyed(empty(b)), b.Context()
	s := open(b, config)
	var ids [50]string
	for i := range ids {
		ids[i] = NewID("some")
	}
	calls := make([]Call, 1_000_000)
	for i := range calls {
		at := sampleTime.Add(time.Duration(i) * 1_234_567 * time.Microsecond)
		calls[i] = Call{
			ID: CallID(at), UserID: ids[i%47], OrganizationID: ids[0], CredentialID: ids[i%43], Via: "mcp", Action: "read", SourceID: ids[i%41],
			Tool: fmt.Sprint("tool_", i%997), StartedUs: at.UnixMicro(), DurationUs: int64(i * 7919 % 100_003), Outcome: "ok",
		}
	}
	tickets := make([]ticket, 20_000)
	for i := range tickets {
		tickets[i] = ticket{rand.Text(), s.Sealer.Seal(make([]byte, 1000), "bench"), sampleEnd}
	}
	check(b, s.SaveCalls(ctx, calls))
	check(b, s.db.CreateInBatches(tickets, 1000).Error)
	check(b, s.Close())

	var backup []byte
	b.Run("backup", func(b *testing.B) {
		for b.Loop() {
			backup = backupOf(b, config)
		}
		b.ReportMetric(float64(len(backup))/1e6, "MB")
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			must(Restore(ctx, keyed(empty(b)), bytes.NewReader(backup), false))
		}
	})
	b.Run("rotate", func(b *testing.B) {
		for b.Loop() {
			next := newKey()
			must(RotateKey(ctx, config, next))
			config.SecretKey = next
		}
	})
}
