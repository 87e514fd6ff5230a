package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// echoes returns a gateway whose tools stdio__echo, write__echo, http__echo and rest__echo return their message.
func (b *bench) echoes(name string) *site {
	return b.site(name, func(s *site) {
		mcpload, upstream := filepath.Join(b.dir, "mcpload"), s.serve(load.NewUpstream(1, true).Handler())
		for _, server := range []api.NewServer{rig.Stdio("stdio", mcpload, "upstream"), rig.Stdio("write", mcpload, "upstream", "-writes"), rig.Remote("http", upstream+"/mcp")} {
			_, err := s.Add(s.ctx, server)
			s.check(err)
		}
		_, err := s.Import(s.ctx, api.NewIntegration{Name: "rest", RawSpec: api.RawSpec(load.RESTSpec), BaseURL: &upstream, AllowWrites: true})
		s.check(err)
	})
}

var echoKinds = map[string]string{"stdio": "Read, stdio server", "write": "Write, stdio server", "http": "Read, HTTP server", "rest": "Write, REST API"}

var sizeNames = map[int]string{64: "64 B", 1e6: "1 MB", 1e7: "10 MB"}

func (b *bench) calls() {
	s := b.echoes("echoes")
	defer s.close()
	interfaces("Calls")
	for _, source := range []string{"stdio", "write", "http", "rest"} {
		for _, size := range []int{64, 1e6, 1e7} {
			w, message := load.Workload{URL: "/mcp", Tool: source + "__echo", Size: size}, strings.Repeat("x", size)
			s.row(echoKinds[source], sizeNames[size], s.work(w, load.Handshake), s.work(w, load.Stateless), s.work(w, load.REST),
				s.piped(`{"message":"`+message+`"}`, "call "+w.Tool+" -", message))
		}
	}
	table("Many clients", 2, "Feature", "Input", "Handshake", "Stateless", "REST", "Peak memory")
	for i, each := range []struct {
		source        string
		clients, size int
	}{{"stdio", 512, 64}, {"write", 512, 64}, {"http", 512, 64}, {"stdio", 16, 1e7}, {"http", 16, 1e7}} {
		s := b.echoes(fmt.Sprint("crowd", i)) // A gateway of its own, for the sake of its peak.
		cells := []string{echoKinds[each.source], fmt.Sprintf("%d clients, %s", each.clients, sizeNames[each.size])}
		for _, protocol := range []load.Protocol{load.Handshake, load.Stateless, load.REST} {
			cells = append(cells, s.crowd(load.Workload{URL: "/mcp", Tool: each.source + "__echo", Size: each.size}, protocol, each.clients))
		}
		s.print(append(cells, s.peak())...)
		s.close()
	}
}

// crowd has clients repeat a workload side by side.
func (s *site) crowd(w load.Workload, protocol load.Protocol, count int) string {
	if s.err != nil {
		return ""
	}
	clients, err := s.connect(w, protocol, count)
	if !s.check(err) {
		return ""
	}
	defer clients.Close()
	used := s.cpu()
	latencies, err := clients.Drive(s.ctx, max(5*s.length, 500*time.Millisecond))
	if !s.check(err) {
		return ""
	}
	times := make([]float64, len(latencies))
	for i, latency := range latencies {
		times[i] = milliseconds(latency)
	}
	return cell(load.Median(times), (s.cpu()-used)/float64(len(times)))
}
