// Command directory times searches of 50,000 stored entries in the real binary, and fails if a median is past 20 ms.
//
// It needs an otherwise idle machine.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	limitMs = 20
	rounds  = 101
)

var queries = []string{
	"", "q=postgres", "q=e", "q=search+weather+api", "q=user1234", "q=in-no-entry", "q=files&transport=STDIO&language=python", "source=glama&page=100", "pageSize=200",
}

func main() {
	entries := flag.Int("entries", 50_000, "how many entries to store")
	flag.Parse()
	if err := run(*entries); err != nil {
		fmt.Fprintln(os.Stderr, "directory:", err)
		os.Exit(1)
	}
}

func run(entries int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "toolyard-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := rig.Build(ctx, dir, rig.Toolyard); err != nil {
		return err
	}
	data := filepath.Join(dir, "data")
	if err := seed(ctx, data, entries); err != nil {
		return err
	}
	gateway, err := rig.StartGateway(ctx, filepath.Join(dir, "toolyard"), data)
	if err != nil {
		return err
	}
	defer gateway.Stop()
	before, err := load.PeakResident(gateway.PID())
	if err != nil {
		return err
	}
	if err := measure(ctx, gateway); err != nil {
		return err
	}
	after, err := load.PeakResident(gateway.PID())
	fmt.Printf("Peak memory: %d MiB before the first search, %d MiB after all\n", before>>20, after>>20)
	return err
}

func measure(ctx context.Context, gateway *rig.Gateway) error {
	first, _, err := search(ctx, gateway, "")
	if err != nil {
		return err
	}
	fmt.Printf("The first search, which loads the index: %.0f ms\n%-42s %8s %11s %9s\n", first, "Query", "Matches", "Median, ms", "p95, ms")
	var over []string
	for _, query := range queries {
		times, matches := make([]float64, rounds), 0
		for i := range times {
			if times[i], matches, err = search(ctx, gateway, query); err != nil {
				return err
			}
		}
		slices.Sort(times)
		if fmt.Printf("%-42s %8d %11.1f %9.1f\n", "?"+query, matches, load.Median(times), times[rounds*95/100]); load.Median(times) > limitMs {
			over = append(over, "?"+query)
		}
	}
	if over != nil {
		return fmt.Errorf("over %d ms: %s", limitMs, strings.Join(over, " "))
	}
	return nil
}

func search(ctx context.Context, gateway *rig.Gateway, query string) (ms float64, matches int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, gateway.URL+"/api/mcp/directory?"+query, nil)
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	response, err := gateway.HTTPClient().Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	took := time.Since(start)
	var page api.DirectoryPage
	if err != nil || json.Unmarshal(body, &page) != nil || !page.Success || len(page.Data) != min(page.Total, page.Pagination.PageSize) {
		return 0, 0, fmt.Errorf("?%s gave %.500s", query, body)
	}
	return took.Seconds() * 1000, page.Total, nil
}
