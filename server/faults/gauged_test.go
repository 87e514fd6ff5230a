//go:build faults

package faults

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// gauged is one gateway on SQLite, whose use of resources is read from /metrics. Its server "well" echoes.
type gauged struct {
	*rig.Gateway
	t          *testing.T
	metricsKey string
}

func startGauged(t *testing.T, env ...string) *gauged {
	g := &gauged{Gateway: Must(rig.StartGateway(t.Context(), built("toolyard"), t.TempDir(), env...)), t: t}
	t.Cleanup(func() {
		if output := g.Stop(); t.Failed() {
			t.Logf("the gateway printed:\n%.6000s", output)
		}
	})
	g.metricsKey = dataOf(g.do("POST", "/api/keys", `{"scopes":["metrics"]}`)).Text("value")
	g.add(rig.Stdio("well", built("mcpload"), "upstream"))
	return g
}

func dataOf(reply Reply) wire.Object { return wire.AsObject(wire.Value(reply.Body)).Object("data") }

func (g *gauged) add(definition api.NewServer) string { return Must(g.Add(g.t.Context(), definition)) }

func (g *gauged) do(method, path, body string, headers ...string) Reply {
	return send(g.Key, method, g.URL+path, body, headers...)
}

func toolCall(tool, message string) string {
	return Request(wire.CallTool, fmt.Sprintf(`{"name":%q,"arguments":{"message":%q},"_meta":{"progressToken":1}}`, tool, message))
}

var opening = Request(wire.Initialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)

// holdings is what the gateway's process holds at one moment.
type holdings struct{ megabytes, goroutines, descriptors, requests, streams float64 }

func (g *gauged) holdings() holdings {
	page := send(g.metricsKey, "GET", g.URL+"/metrics", "").Body
	read := func(name string) float64 {
		_, rest, _ := strings.Cut(page, "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		return Must(strconv.ParseFloat(text, 64))
	}
	return holdings{read("process_resident_memory_bytes") / 1e6, read("go_goroutines"), read("process_open_fds"), read("toolyard_http_requests_open") - 1, read("toolyard_event_streams_open")}
}

func (g *gauged) wantPeakUnder(megabytes int64) {
	g.t.Helper()
	peak := Must(load.PeakResident(g.PID())) / 1e6
	if g.t.Logf("resident memory peaked at %d MB", peak); peak >= megabytes {
		g.t.Errorf("the limit is %d MB", megabytes)
	}
}

// await returns how long it took until the gateway's holdings were as wanted.
func (g *gauged) await(what string, limit time.Duration, holds func(holdings) bool) time.Duration {
	g.t.Helper()
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		if now := g.holdings(); holds(now) {
			return time.Since(start).Round(time.Second)
		} else if time.Since(start) > limit {
			g.t.Fatalf("gave up waiting until %s: %+v", what, now)
		}
	}
}

// repeat does something at an interval until the function that it returns is called.
func repeat(interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ; ctx.Err() == nil; <-ticker.C {
			do()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// keepCalling is someone else, whose calls must all succeed, each within a second, until the test ends.
func (g *gauged) keepCalling() {
	var calls int
	var longest time.Duration
	stop := repeat(20*time.Millisecond, func() {
		start := time.Now()
		if reply := g.do("POST", "/mcp", toolCall("well__echo", "unharmed")); !strings.Contains(reply.Body, `"text":"unharmed"`) {
			g.t.Errorf("another client got %d: %.300s", reply.Status, reply.Body)
		}
		calls, longest = calls+1, max(longest, time.Since(start))
	})
	g.t.Cleanup(func() {
		stop()
		if g.t.Logf("another client made %d calls, the longest in %v", calls, longest.Round(time.Millisecond)); longest > time.Second {
			g.t.Error("the limit is a second")
		}
	})
}

// dial sends text on a connection of its own, and reads nothing.
func (g *gauged) dial(text string) net.Conn {
	conn := Must(net.Dial("tcp", strings.TrimPrefix(g.URL, "http://")))
	g.t.Cleanup(func() { _ = conn.Close() })
	Must(io.WriteString(conn, text))
	return conn
}

// raw returns a request to /mcp as it goes over the wire. Headers come as names and values in turn.
func (g *gauged) raw(method, body string, headers ...string) string {
	request := Must(http.NewRequest(method, g.URL+"/mcp", strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + g.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	var text strings.Builder
	Check(g.t, request.Write(&text))
	return text.String()
}

// readUntil reads lines until one has the text.
func readUntil(conn net.Conn, text string) error {
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	lines := bufio.NewScanner(conn)
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return nil
		}
	}
	return fmt.Errorf("%q did not come: %w", text, cmp.Or(lines.Err(), io.EOF))
}

// unruly is an MCP server whose tools misbehave until their call is given up.
func unruly(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close") // Or the gateway keeps idle ones for 90 seconds.
	body, _ := io.ReadAll(r.Body)
	m, err := wire.Parse(body)
	if err != nil || m.Method != wire.CallTool {
		r.Body = io.NopCloser(bytes.NewReader(body))
		Script{Replies: map[string]string{wire.ListTools: `"result":{"tools":[` + ToolJSON("hang") + "," + ToolJSON("chatter") + "," + ToolJSON("endless") + `]}`}}.ServeHTTP(w, r)
		return
	}
	filler := strings.Repeat("x", 16<<10)
	switch m.Params.Text("name") {
	case "hang":
		<-r.Context().Done()
	case "chatter":
		w.Header().Set("Content-Type", "text/event-stream")
		event := fmt.Sprintf(`data: {"jsonrpc":"2.0","method":%q,"params":{"progressToken":%s,"progress":1,"message":%q}}`+"\n\n", wire.Progress, m.ID, filler)
		for ; err == nil; time.Sleep(2 * time.Millisecond) {
			_, err = io.WriteString(w, event)
		}
	case "endless":
		w.Header().Set("Content-Type", "application/json")
		for err == nil {
			_, err = io.WriteString(w, filler)
		}
	}
}

func (g *gauged) addUnruly(callSeconds int) {
	definition := Remote(g.t, http.HandlerFunc(unruly))
	definition.Name, definition.CallTimeout = "unruly", &callSeconds
	g.add(definition)
}
