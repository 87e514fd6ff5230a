package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by half of what is live, plus heapRoom. Small calls then cause few collections, and a large
// payload or document is not multiplied.
const (
	heapPercent = 50
	heapRoom    = 8 << 20
)

// paceCollections sets the collector's target now and after each collection. A ballast would be shorter, but the
// runtime sometimes clears one, which makes it resident.
func paceCollections(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(heapPercent + int(100*heapRoom/max(live[0].Value.Uint64(), heapRoom/2)))
	runtime.AddCleanup(new(*byte), paceCollections, struct{}{})
}
