//go:build faults

package faults

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// slack allows for the other client's connections and call.
const slack = 10

func (g *gauged) awaitReturnTo(before holdings, limit time.Duration) {
	g.t.Helper()
	g.t.Logf("all was given back after %v", g.await("all is given back", limit, func(now holdings) bool {
		return now.goroutines < before.goroutines+2*slack && now.descriptors < before.descriptors+slack && now.requests <= 1
	}))
}

func TestClientsThatStopReading(t *testing.T) {
	const each = 8
	g := startGauged(t)
	g.addUnruly(120)
	g.keepCalling()
	before := g.holdings()
	for range each {
		g.dial(g.raw("POST", toolCall("unruly__chatter", "")))
		// Replies that are asked for ahead fill the socket's buffers, however small each is.
		for _, size := range []int{8 << 10, 512 << 10} {
			conn, request := g.dial(""), g.raw("POST", toolCall("well__echo", strings.Repeat("x", size)))
			go func() {
				for err := error(nil); err == nil; {
					_, err = io.WriteString(conn, request)
				}
			}()
		}
	}
	g.await("all are stuck", 20*time.Second, func(now holdings) bool { return now.requests >= 3*each })
	g.awaitReturnTo(before, time.Minute)
	g.wantPeakUnder(400) // Each chattering call may queue 16 MiB, and the heap may grow by half.
}

func TestAnUpstreamThatHangs(t *testing.T) {
	const calls = 2000
	g := startGauged(t)
	g.addUnruly(10)
	g.keepCalling()
	before := g.holdings()
	var shed, timedOut, started atomic.Int64
	AtOnce(calls, func() (_ struct{}) {
		time.Sleep(time.Duration(started.Add(1)) * 2 * time.Millisecond)
		switch reply := g.do("POST", "/mcp", toolCall("unruly__hang", ""), "Connection", "close"); {
		case strings.Contains(reply.Body, string(tools.CodeOverloaded)):
			shed.Add(1)
		case strings.Contains(reply.Body, string(tools.CodeTimeout)):
			timedOut.Add(1)
		default:
			t.Errorf("a call got %d: %.300s", reply.Status, reply.Body)
		}
		return
	})
	if t.Logf("%d calls timed out and %d were shed", timedOut.Load(), shed.Load()); timedOut.Load() != tools.DefaultMaxInFlight {
		t.Errorf("the limit is %d", tools.DefaultMaxInFlight)
	}
	g.awaitReturnTo(before, 20*time.Second)
	g.wantPeakUnder(200)
}

// floodingChild never answers a call. It writes log messages and standard error as fast as it can.
const floodingChild = `while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}}';;
	*tools/list*) echo '{"jsonrpc":"2.0","id":'$id',"result":{"tools":[{"name":"flood","inputSchema":{"type":"object"}}]}}';;
	*tools/call*) yes noise >&2 & yes '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"debug","data":"noise"}}';;
	esac
done`

func TestUpstreamsThatFlood(t *testing.T) {
	g := startGauged(t)
	g.addUnruly(120)
	g.keepCalling()
	before := g.holdings()
	child := rig.Stdio("child", "/bin/sh", "-c", floodingChild)
	child.CallTimeout = new(10)
	id := g.add(child)
	stop := repeat(time.Second, func() {
		if reply := g.do("POST", "/mcp", toolCall("unruly__endless", "")); !strings.Contains(reply.Body, "32 MiB") {
			t.Errorf("an endless reply gave %d: %.300s", reply.Status, reply.Body)
		}
	})
	if reply := g.do("POST", "/mcp", toolCall("child__flood", "")); !strings.Contains(reply.Body, string(tools.CodeTimeout)) {
		t.Errorf("the flooded call got %d: %.300s", reply.Status, reply.Body)
	}
	stop()
	Check(t, g.Remove(t.Context(), id))
	g.awaitReturnTo(before, 20*time.Second)
	g.wantPeakUnder(300)
}

func TestSlowHeadersAndBodies(t *testing.T) {
	const headers, largeHeaders, bodies = 2000, 200, 500
	g := startGauged(t)
	g.keepCalling()
	before := g.holdings()
	var dripping []net.Conn
	for i := range headers {
		start := "POST /mcp HTTP/1.1\r\nHost: localhost\r\nX-Slow: "
		if i < largeHeaders {
			start += strings.Repeat("x", 120<<10)
		}
		dripping = append(dripping, g.dial(start))
	}
	for range bodies / 2 {
		// One is refused without being read, and the other is read for a stranger.
		for _, path := range []string{"/mcp", "/api/auth/oauth2/register"} {
			g.dial("POST " + path + " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9000\r\n\r\n{")
		}
	}
	defer repeat(time.Second, func() {
		for _, conn := range dripping {
			_, _ = io.WriteString(conn, "x") // It fails once the gateway has closed the connection.
		}
	})()
	g.await("all are connected, and bodies are awaited", 5*time.Second, func(now holdings) bool { return now.descriptors > headers+bodies && now.requests >= bodies/2 })
	t.Logf("slow headers were cut off after %v", g.await("slow headers are cut off", 20*time.Second, func(now holdings) bool {
		return now.descriptors < before.descriptors+bodies+slack
	}))
	g.awaitReturnTo(before, 40*time.Second)
	g.wantPeakUnder(200)
}

func TestTenThousandIdleStreams(t *testing.T) {
	const streams = 10_000
	listen, listenHeaders := StatelessRequest(wire.Listen, `{"notifications":{"toolsListChanged":true}}`, "{}")
	for era, request := range map[string]func(*gauged) string{
		"handshake": func(g *gauged) string {
			return g.raw("GET", "", wire.HeaderSession, g.do("POST", "/mcp", opening).Header.Get(wire.HeaderSession))
		},
		"stateless": func(g *gauged) string { return g.raw("POST", listen, listenHeaders...) },
	} {
		t.Run(era, func(t *testing.T) {
			g := startGauged(t)
			conns := make([]net.Conn, streams)
			for i := range conns {
				conns[i] = g.dial(request(g))
				Check(t, readUntil(conns[i], "text/event-stream"))
			}
			time.Sleep(30 * time.Second) // Each gets a keep-alive meanwhile.
			now := g.holdings()
			if t.Logf("idle: %+v", now); now.streams != streams {
				t.Errorf("%v streams are open", now.streams)
			}
			g.add(rig.Stdio("another", built("mcpload"), "upstream"))
			for _, conn := range conns {
				Check(t, readUntil(conn, wire.ToolsChanged))
			}
			g.wantPeakUnder(400)
			for _, conn := range conns {
				_ = conn.Close()
			}
			g.await("the streams have ended", 20*time.Second, func(now holdings) bool { return now.streams == 0 && now.goroutines < 100 })
		})
	}
}
