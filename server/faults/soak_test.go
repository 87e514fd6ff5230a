//go:build faults

package faults

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var soakLength = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")

const soakGraph = `{"name":"twice","edges":[{"source":"a","target":"b"}],"nodes":[
{"id":"a","type":"MCP_SERVER","config":{"tool":"well__echo","arguments":{"message":"first"}}},
{"id":"b","type":"MCP_SERVER","config":{"tool":"remote__echo","arguments":{"message":"soak"}}}]}`

// chore is one kind of work, and how many times a second it is done.
type chore struct {
	perSecond float64
	do        func() error
}

func holds(reply Reply, text string) error {
	if !strings.Contains(reply.Body, text) {
		return fmt.Errorf("status %d and no %.50q: %.300s", reply.Status, text, reply.Body)
	}
	return nil
}

func (g *gauged) chores() map[string]chore {
	ctx := g.t.Context()
	upstream := httptest.NewServer(load.NewUpstream(200, true).Handler())
	g.t.Cleanup(upstream.Close)
	g.add(rig.Remote("remote", upstream.URL+"/mcp"))
	g.add(rig.Stdio("writer", built("mcpload"), "upstream", "-writes"))
	g.addUnruly(1)
	Check(g.t, holds(g.do("POST", "/api/openapi/integrations", `{"name":"rest","approval":"none","baseUrl":"`+upstream.URL+`","rawSpec":`+load.RESTSpec+`}`), `"success":true`))
	graph := "/api/mcp/compositions/" + dataOf(g.do("POST", "/api/mcp/compositions", soakGraph)).Text("id")
	Check(g.t, holds(g.do("POST", graph+"/publish", ""), `"isPublished":true`))

	session := g.do("POST", "/mcp", opening).Header.Get(wire.HeaderSession)
	calling := func(tool, message, want string) func() error {
		return func() error {
			return holds(g.do("POST", "/mcp", toolCall(tool, message), wire.HeaderSession, session), want)
		}
	}
	large := strings.Repeat("x", 100_000)
	stateless, statelessHeaders := StatelessRequest(wire.CallTool, `{"name":"remote__echo","arguments":{"message":"soak"}}`, "{}")
	// abandon closes a connection once the text has come.
	abandon := func(request, text string) error {
		conn := g.dial(request)
		defer conn.Close()
		return readUntil(conn, text)
	}
	return map[string]chore{
		"stdio":       {40, calling("well__echo", "soak", "soak")},
		"stateless":   {30, func() error { return holds(g.do("POST", "/mcp", stateless, statelessHeaders...), "soak") }},
		"REST":        {10, calling("rest__echo", "soak", "soak")},
		"write":       {10, calling("writer__echo", "soak", "soak")},
		"100 KB":      {2, calling("remote__echo", large, large)},
		"composition": {2, calling("workflow__twice", "", "soak")},
		"time-out":    {0.5, calling("unruly__hang", "", string(tools.CodeTimeout))},
		"abandoned":   {1, func() error { return abandon(g.raw("POST", toolCall("unruly__chatter", "")), wire.Progress) }},
		"list":        {2, func() error { return holds(g.do("GET", "/api/tools", ""), "remote__echo_199") }},
		"wrong key": {2, func() error {
			return holds(send("ty_wrong", "POST", g.URL+"/mcp", ping), string(tools.CodeUnauthorized))
		}},
		"session": {1, func() error {
			id := g.do("POST", "/mcp", opening).Header.Get(wire.HeaderSession)
			defer g.do("DELETE", "/mcp", "", wire.HeaderSession, id)
			return abandon(g.raw("GET", "", wire.HeaderSession, id), "text/event-stream")
		}},
		"child": {0.2, func() error {
			id, err := g.Add(ctx, rig.Stdio("passing", built("mcpload"), "upstream"))
			if err != nil {
				return err
			}
			return errors.Join(calling("passing__echo", "soak", "soak")(), g.Remove(ctx, id))
		}},
	}
}

func TestSoak(t *testing.T) {
	const samples = 120
	var batches, done atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		batches.Add(1)
	}))
	defer collector.Close()
	g := startGauged(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	for name, each := range g.chores() {
		defer repeat(time.Duration(float64(time.Second)/each.perSecond), func() {
			if err := each.do(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			done.Add(1)
		})()
	}
	var seen []holdings
	for len(seen) < samples && !t.Failed() {
		time.Sleep(*soakLength / samples)
		seen = append(seen, g.holdings())
	}
	if t.Logf("%d operations, and %d batches of spans", done.Load(), batches.Load()); t.Failed() || batches.Load() == 0 {
		t.FailNow()
	}
	// The first quarter is the warm-up. The last may exceed the second by a tenth.
	for name, of := range map[string]func(holdings) float64{
		"resident MB": func(h holdings) float64 { return h.megabytes },
		"goroutines":  func(h holdings) float64 { return h.goroutines },
		"descriptors": func(h holdings) float64 { return h.descriptors },
	} {
		var medians []float64
		for quarter := range slices.Chunk(tools.Map(seen, of), samples/4) {
			slices.Sort(quarter)
			medians = append(medians, quarter[len(quarter)/2])
		}
		if t.Logf("%s, median of each quarter: %.1f", name, medians); medians[3] > 1.1*medians[1] {
			t.Errorf("%s grew", name)
		}
	}
}
