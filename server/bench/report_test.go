package main

import (
	"io"
	"slices"
	"testing"
)

func TestReportFailsOnlyOnMissedLimits(t *testing.T) {
	r := report{out: io.Discard}
	r.addCase(benchCase{name: "one outlier", limit: 2}, []round{{900, 100}, {150, 100}, {300, 200}})
	r.addCase(benchCase{name: "at the limit", limit: 2}, []round{{100, 100}, {300, 100}})
	r.addCase(benchCase{name: "no limit"}, []round{{900, 100}})
	r.addPeak(peakLimit-1, true)
	r.addPeak(10*peakLimit, false)
	if err := r.verdict(); err != nil {
		t.Fatal(err)
	}

	r.addCase(benchCase{name: "slow", limit: 2}, []round{{100, 100}, {201, 100}, {402, 200}})
	r.addPeak(peakLimit, true)
	if want := []string{"slow", "peak resident memory"}; r.verdict() == nil || !slices.Equal(r.missed, want) {
		t.Errorf("missed %q with verdict %v, want %q and an error", r.missed, r.verdict(), want)
	}
}
