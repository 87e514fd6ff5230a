package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
)

const (
	ours   = "toolyard"
	theirs = "kin-openapi"
)

// parsers each return the number of operations that they found.
var parsers = map[string]func(ctx context.Context, text []byte) (int, error){
	ours: func(ctx context.Context, text []byte) (int, error) {
		parsed, err := document.Parse(ctx, document.Source{Text: text})
		return len(parsed.Endpoints), err
	},
	theirs: func(_ context.Context, text []byte) (operations int, err error) {
		loaded, err := openapi3.NewLoader().LoadFromData(text)
		if err != nil {
			return 0, err
		}
		for _, item := range loaded.Paths.Map() {
			operations += len(item.Operations())
		}
		return operations, nil
	},
}

// cost is what a process reports of its one parse. The time leaves out reading the file, and the peak does not.
type cost struct {
	Operations int     `json:"operations"`
	Seconds    float64 `json:"seconds"`
	PeakMB     float64 `json:"peak_mb"`
}

func parseOnce(ctx context.Context, parser, file string) error {
	if parsers[parser] == nil {
		return fmt.Errorf("the parser is %s or %s, not %q", ours, theirs, parser)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	start := time.Now()
	operations, err := parsers[parser](ctx, text)
	if err != nil {
		return err
	}
	elapsed := time.Since(start)
	peak, err := load.PeakResident(os.Getpid())
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(cost{operations, elapsed.Seconds(), float64(peak) / 1e6})
}

// compareParsers alternates between the two. The share is the median of each round's own, which cancels the
// machine's drift.
func (b *bench) compareParsers(ctx context.Context, documents string, rounds int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	seconds, peak, operations := map[string][]float64{}, map[string]float64{}, map[string]int{}
	var shares []float64
	for round := range rounds {
		for _, parser := range []string{ours, theirs} {
			output, err := rig.Output(rig.Command(ctx, self, "-documents", documents, "-parser", parser))
			if err != nil {
				return err
			}
			var c cost
			if err := json.Unmarshal([]byte(output), &c); err != nil {
				return err
			}
			seconds[parser], peak[parser], operations[parser] = append(seconds[parser], c.Seconds), max(peak[parser], c.PeakMB), c.Operations
		}
		shares = append(shares, seconds[ours][round]/seconds[theirs][round])
	}
	if operations[ours] != operations[theirs] {
		return fmt.Errorf("the parsers found different numbers of operations: %v", operations)
	}
	fmt.Printf("\nGitHub's document, %d operations: median time and highest peak of %d rounds\n", operations[ours], rounds)
	fmt.Printf("  kin-openapi's loader  %6.3f s  %4.0f MB\n", load.Median(seconds[theirs]), peak[theirs])
	fmt.Printf("  document.Parse        %6.3f s  %4.0f MB, limit %d MB  %s\n", load.Median(seconds[ours]), peak[ours],
		maxParsePeak, b.judge("memory to parse", peak[ours] < maxParsePeak))
	share := load.Median(shares)
	fmt.Printf("  share of the loader's time: %.3f (%.3f-%.3f), limit %.2f  %s\n", share, slices.Min(shares), slices.Max(shares),
		maxShare, b.judge("time to parse", share <= maxShare))
	return nil
}
