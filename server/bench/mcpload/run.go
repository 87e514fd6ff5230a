package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

// run drives a gateway with checked calls and prints what they cost it.
func run(flags *flag.FlagSet, args []string) error {
	var w load.Workload
	flags.StringVar(&w.URL, "url", "", "the gateway's MCP endpoint or REST call route, on a loopback address")
	flags.StringVar(&w.Token, "token", "", "bearer token")
	flags.StringVar((*string)(&w.Protocol), "protocol", string(load.Handshake), "handshake, stateless or rest")
	flags.StringVar(&w.Tool, "tool", "echo", "the echo tool's name at the gateway")
	flags.StringVar(&w.Arguments, "args", "", `arguments, with %s for the message (default {"message":"%s"})`)
	flags.IntVar(&w.Size, "size", 64, "message size in bytes")
	flags.IntVar(&w.List, "list", 0, "time tools/list instead of tools/call, and expect at least this many tools")
	count := flags.Int("c", 16, "concurrent clients, one MCP session each")
	length := flags.Duration("d", 3*time.Second, "time to measure, after a warm-up a quarter as long")
	pid := flags.Int("pid", 0, "the gateway's process, for CPU time and memory")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *pid <= 0 {
		return errors.New("run needs -pid, the gateway's process")
	}
	ctx := context.Background()
	clients, err := load.Connect(ctx, w, *count)
	if err != nil {
		return err
	}
	defer clients.Close()
	if _, err := clients.Drive(ctx, *length/4); err != nil {
		return err
	}
	before, err := load.CPUTime(*pid)
	if err != nil {
		return err
	}
	start := time.Now()
	latencies, err := clients.Drive(ctx, *length)
	elapsed := time.Since(start)
	after, cpuErr := load.CPUTime(*pid)
	peak, peakErr := load.PeakResident(*pid)
	if err := errors.Join(err, cpuErr, peakErr); err != nil {
		return err
	}
	calls := len(latencies)
	slices.Sort(latencies)
	return json.NewEncoder(os.Stdout).Encode(map[string]int64{
		"calls_per_s":     int64(float64(calls) / elapsed.Seconds()),
		"cpu_us_per_call": (after - before).Microseconds() / int64(calls),
		"p50_us":          latencies[calls/2].Microseconds(),
		"p99_us":          latencies[calls*99/100].Microseconds(),
		"peak_rss_mb":     peak / 1e6,
	})
}
