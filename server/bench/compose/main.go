// Command compose times ten parallel nodes of 100 ms, and measures the CPU time that the engine adds to a node.
//
// It runs the real binary, and needs an otherwise idle machine. The engine's share is the gateway's CPU time
// for a chain of calls in a composition, less that for the same calls made directly. The time of as many pings
// is taken off the direct calls, so that the engine gets no credit for the HTTP requests that it saves.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	nodeTime    = 100 * time.Millisecond
	maxParallel = 150 * time.Millisecond
	maxAdded    = 200 * time.Microsecond
	nodes       = 10
	rounds      = 15
	runsInRound = 30
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "compose:", err)
		os.Exit(1)
	}
}

type bench struct {
	*rig.Gateway
	ctx context.Context
	// err is the first failure, after which nothing more is sent.
	err error
}

func run() error {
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
	b := &bench{ctx: ctx}
	if b.Gateway, err = rig.StartGateway(ctx, filepath.Join(dir, "toolyard"), filepath.Join(dir, "data")); err != nil {
		return err
	}
	defer b.Stop()
	var over error
	fmt.Printf("%-6s %18s %22s %16s %12s\n", "Tools", "Ten at once, ms", "In a chain, µs/node", "Direct, µs/call", "Added, µs")
	for _, kind := range []string{"read", "write"} {
		echo := load.NewUpstream(1, kind == "read").Handler()
		for name, handler := range map[string]http.Handler{kind: echo, "slow-" + kind: delayed(echo)} {
			upstream := httptest.NewServer(handler)
			defer upstream.CloseClientConnections()
			if _, err := b.Add(ctx, rig.Remote(name, upstream.URL+"/mcp")); err != nil {
				return err
			}
		}
		took := b.timeParallel(kind)
		composed, direct, added := b.compareCPU(kind)
		if b.err != nil {
			return b.err
		}
		fmt.Printf("%-6s %18.1f %22.0f %16.0f %12.0f\n", kind, took*1e3, composed*1e6, direct*1e6, added*1e6)
		if took >= maxParallel.Seconds() || added >= maxAdded.Seconds() {
			over = errors.Join(over, fmt.Errorf("%ss are over %v or %v", kind, maxParallel, maxAdded))
		}
	}
	return over
}

func delayed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(nodeTime)
		next.ServeHTTP(w, r)
	})
}

func (b *bench) post(path, body string) wire.Value {
	if b.err != nil {
		return nil
	}
	request, _ := http.NewRequestWithContext(b.ctx, http.MethodPost, b.URL+path, strings.NewReader(body)) // The URL has worked before.
	request.Header.Set("Content-Type", "application/json")
	response, err := b.HTTPClient().Do(request)
	if b.err = err; err != nil {
		return nil
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if b.err = err; response.StatusCode != http.StatusOK || strings.Contains(string(reply), `"isError"`) || strings.Contains(string(reply), `"error"`) {
		b.err = fmt.Errorf("%s gave %.500s", path, reply)
	}
	return reply
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"message":"hello"}}}`, id, tool)
}

// publish returns the call of a new composition. In a chain each node echoes the one before.
func (b *bench) publish(source string, chained bool) string {
	var written, edges []string
	for i := range nodes {
		message := "input.message"
		if chained && i > 0 {
			message, edges = fmt.Sprint("nodes.n", i-1), append(edges, fmt.Sprintf(`{"source":"n%d","target":"n%d"}`, i-1, i))
		}
		written = append(written, fmt.Sprintf(`{"id":"n%d","type":"MCP_SERVER","config":{"tool":"%s__echo","arguments":{"message":"${%s}"}}}`, i, source, message))
	}
	graph := fmt.Sprintf(`{"name":%q,"nodes":[%s],"edges":[%s]}`, source, strings.Join(written, ","), strings.Join(edges, ","))
	created := wire.AsObject(b.post("/api/mcp/compositions", graph)).Object("data")
	b.post("/api/mcp/compositions/"+created.Text("id")+"/publish", "")
	return call(1, created.Text("toolName"))
}

// timeParallel returns the median, in seconds.
func (b *bench) timeParallel(kind string) float64 {
	request, times := b.publish("slow-"+kind, false), make([]float64, rounds)
	for i := range times {
		start := time.Now()
		b.post("/mcp", request)
		times[i] = time.Since(start).Seconds()
	}
	return load.Median(times)
}

// compareCPU returns medians in seconds for one node. The two ways take turns.
func (b *bench) compareCPU(kind string) (composed, direct, added float64) {
	chain := b.publish(kind, true)
	var samples [3][]float64
	for range rounds {
		within := b.cpu(func() { b.post("/mcp", chain) })
		without := b.cpu(func() {
			for i := range nodes {
				b.post("/mcp", call(i, kind+"__echo"))
			}
		})
		// What the requests themselves cost is no part of the calls.
		requests := b.cpu(func() {
			for range nodes - 1 {
				b.post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
			}
		})
		for i, sample := range [...]float64{within, without - requests, within - without + requests} {
			samples[i] = append(samples[i], sample)
		}
	}
	return load.Median(samples[0]), load.Median(samples[1]), load.Median(samples[2])
}

func (b *bench) cpu(work func()) float64 {
	before, err := load.CPUTime(b.PID())
	for range runsInRound {
		work()
	}
	after, errAfter := load.CPUTime(b.PID())
	b.err = errors.Join(b.err, err, errAfter)
	return (after - before).Seconds() / (runsInRound * nodes)
}
