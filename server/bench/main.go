// Command bench compares the gateway's CPU time per call with that of a bare relay, and fails past a limit.
//
// It builds and runs the real binary, with authentication, validation, the rate limiter and the call log on.
// The relay's cost varies by a third between runs, so the two take turns in short slices and the median of
// the ratios counts. It needs Linux and an otherwise idle machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	names := flag.String("cases", "default", "what to measure, separated by commas: "+caseNames())
	flag.IntVar(&b.slices, "slices", 10, "slices to measure for each case, after one to warm up")
	flag.DurationVar(&b.length, "length", time.Second, "length of a slice")
	flag.Func("peer", "another gateway to measure, as "+peerForm+"; may be repeated", func(text string) error {
		other, err := parsePeer(text)
		b.peers = append(b.peers, other)
		return err
	})
	flag.Parse()
	if b.slices < 1 || b.length <= 0 || flag.NArg() > 0 {
		return errors.New("-slices and -length must be positive, and cases are named with -cases")
	}
	chosen, err := selectCases(*names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	dir, err := os.MkdirTemp("", "toolyard-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := rig.Build(ctx, dir, rig.Toolyard, rig.Mcpload); err != nil {
		return err
	}
	b.mcpload = filepath.Join(dir, "mcpload")
	if b.gateway, err = rig.StartGateway(ctx, filepath.Join(dir, "toolyard"), filepath.Join(dir, "data")); err != nil {
		return err
	}
	defer b.gateway.Stop()
	return b.compare(ctx, chosen)
}

func (b *bench) compare(ctx context.Context, chosen []benchCase) error {
	fmt.Printf("CPU time per call: %d clients, %d tools, median of %d slices of %s, %d cores, %s\n\n",
		clientCount, toolCount, b.slices, b.length, runtime.NumCPU(), runtime.Version())
	results := report{out: os.Stdout}
	results.addHeading()
	for i, c := range chosen {
		rounds, err := b.measure(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w\nThe gateway printed:\n%s", c.name, err, b.gateway.Stop())
		}
		results.addCase(c, rounds)
		if last := i == len(chosen)-1; last || c.limit > 0 && chosen[i+1].limit == 0 {
			peak, err := load.PeakResident(b.gateway.PID())
			if err != nil {
				return err
			}
			mapped, err := load.MappedResident(b.gateway.PID())
			if err != nil {
				return err
			}
			results.addPeak(peak, mapped, c.limit > 0)
		}
	}
	return results.verdict()
}
