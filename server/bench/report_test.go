package main

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestReportFailsOnlyOnMissedLimits(t *testing.T) {
	r := report{out: io.Discard}
	r.addCase(benchCase{name: "one outlier", limit: 2}, []round{{900, 100, nil}, {150, 100, nil}, {300, 200, nil}})
	r.addCase(benchCase{name: "at the limit", limit: 2}, []round{{100, 100, nil}, {300, 100, nil}})
	r.addCase(benchCase{name: "no limit"}, []round{{900, 100, nil}})
	r.addPeak(peakLimit-1, 0, true)
	r.addPeak(10*peakLimit, 0, false)
	if err := r.verdict(); err != nil {
		t.Fatal(err)
	}

	r.addCase(benchCase{name: "slow", limit: 2}, []round{{100, 100, nil}, {201, 100, nil}, {402, 200, nil}})
	r.addPeak(peakLimit, 0, true)
	if want := []string{"slow", "peak resident memory"}; r.verdict() == nil || !slices.Equal(r.missed, want) {
		t.Errorf("missed %q with verdict %v, want %q and an error", r.missed, r.verdict(), want)
	}
}

func TestReportGivesEachPeersMultipleOfTheGateway(t *testing.T) {
	var out strings.Builder
	r := report{out: &out}
	r.addCase(benchCase{}, []round{{50, 40, map[string]float64{"other": 150}}, {100, 80, map[string]float64{"other": 300}}})
	if want := "225.0, 3.00 times"; !strings.Contains(out.String(), want) {
		t.Errorf("%q lacks %q", out.String(), want)
	}
}
