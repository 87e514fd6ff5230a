package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/search"
)

// A workload is a kind of query to time.
type workload struct {
	name    string
	queries []string
}

func workloads(everyday, toolE []question) []workload {
	short, sentences, pasted := workload{name: "everyday"}, workload{name: "ToolE"}, workload{name: "100 KB"}
	for _, q := range everyday {
		short.queries = append(short.queries, q.query)
	}
	for _, q := range toolE {
		sentences.queries = append(sentences.queries, q.query)
	}
	for i := range short.queries {
		text := strings.Join(slices.Concat(short.queries[i:], short.queries[:i]), " ") + " "
		pasted.queries = append(pasted.queries, strings.Repeat(text, 100_000/len(text)+1))
	}
	return []workload{short, sentences, pasted}
}

// reportSpeed prints a row for each workload, and returns the worst 99th percentile.
func reportSpeed(all []search.Document, parts int, loads []workload) time.Duration {
	c := catalog(slices.Collect(slices.Chunk(all, (len(all)+parts-1)/parts)))
	before, start := liveHeap(), time.Now()
	indexes := c.indexes()
	built := time.Since(start)
	megabytes := (liveHeap() - before) / 1e6

	var worst time.Duration
	for _, load := range loads {
		times := timeSearches(indexes, load.queries)
		median, high := times[len(times)/2], times[len(times)*99/100]
		fmt.Printf("| %d | %.1f s | %.0f MB | %s | %.2f ms | %.2f ms |\n",
			len(indexes), built.Seconds(), megabytes, load.name, median.Seconds()*1000, high.Seconds()*1000)
		worst = max(worst, high)
	}
	runtime.KeepAlive(c)
	return worst
}

// timeSearches returns, in order, each query's median of three rounds. No query runs twice in a row, which would
// find its postings in the processor's cache.
func timeSearches(indexes []*search.Index, queries []string) []time.Duration {
	rounds := make([][3]time.Duration, len(queries))
	for round := range 3 {
		for i, query := range queries {
			start := time.Now()
			search.Find(indexes, query, 10)
			rounds[i][round] = time.Since(start)
		}
	}
	times := make([]time.Duration, len(queries))
	for i, r := range rounds {
		slices.Sort(r[:])
		times[i] = r[1]
	}
	slices.Sort(times)
	return times
}

func liveHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
