package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

// report prints results as they come, and remembers the limits that they miss.
type report struct {
	out    io.Writer
	missed []string
}

func (r *report) addHeading() {
	fmt.Fprintf(r.out, "%-14s %11s %11s %6s %13s  %s\n", "case", "gateway µs", "relay µs", "ratio", "range", "limit")
}

// addCase prints medians. The ratio is the median of each round's own, which cancels the machine's drift.
func (r *report) addCase(c benchCase, rounds []round) {
	var gateway, floor, ratios []float64
	for _, each := range rounds {
		gateway, floor, ratios = append(gateway, each.gateway), append(floor, each.floor), append(ratios, each.gateway/each.floor)
	}
	ratio, limit := load.Median(ratios), "none"
	if c.limit > 0 {
		limit = fmt.Sprintf("%.2f  %s", c.limit, r.judge(c.name, ratio <= c.limit))
	}
	spread := fmt.Sprintf("%.2f-%.2f", slices.Min(ratios), slices.Max(ratios))
	fmt.Fprintf(r.out, "%-14s %11.1f %11.1f %6.2f %13s  %s\n", c.name, load.Median(gateway), load.Median(floor), ratio, spread, limit)
	for _, name := range slices.Sorted(maps.Keys(rounds[0].peers)) {
		var costs, multiples []float64
		for _, each := range rounds {
			costs, multiples = append(costs, each.peers[name]), append(multiples, each.peers[name]/each.gateway)
		}
		fmt.Fprintf(r.out, "  %-12s %11.1f, %.2f times the gateway's\n", name, load.Median(costs), load.Median(multiples))
	}
}

// addPeak prints the gateway's peak resident memory so far, and the part that is mapped files. Both are bytes.
func (r *report) addPeak(peak, mapped int64, limited bool) {
	limit := "no limit"
	if limited {
		limit = fmt.Sprintf("limit %.0f MB  %s", peakLimit/1e6, r.judge("peak resident memory", peak < peakLimit))
	}
	fmt.Fprintf(r.out, "Peak resident memory so far: %.1f MB, with %.1f MB of the program's file, %s\n\n", float64(peak)/1e6, float64(mapped)/1e6, limit)
}

func (r *report) judge(name string, met bool) string {
	if met {
		return "ok"
	}
	r.missed = append(r.missed, name)
	return "MISSED"
}

// verdict returns an error if a limit was missed.
func (r *report) verdict() error {
	if len(r.missed) > 0 {
		return fmt.Errorf("over the limit: %s", strings.Join(r.missed, ", "))
	}
	return nil
}
