package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const startLimitMs = 150

// start times a new process up to its first answer. Each figure has starts of its own.
func (b *bench) start() {
	sites := slices.Concat(b.servers(), b.apis())
	table("Start-up", 1, "Stored", "`/readyz`", "`initialize`", "`tools/call`", "`tools/list`, first page", "Every page", "A search")
	for _, s := range sites {
		if b.err != nil {
			return
		}
		s.Stop()
		arguments := `"arguments":{}`
		if len(s.sources) > 1 {
			arguments = `"arguments":{"message":"42"}`
		}
		cells := []string{s.input}
		for i, first := range []step{
			s.rest("GET /readyz", "", `"ok"`), s.initialize,
			func() error { call, _ := s.ask("/mcp", "tools/call", s.tool, "found", arguments); return call() },
			func() error { page, _ := s.ask("/mcp", "tools/list", "", `"inputSchema"`); return page() },
			func() error { return s.list("/mcp", s.tools)[0]() },
			s.rest("GET /api/tools?search=get", "", `"inputSchema"`),
		} {
			clock, cpu := s.timeStart(first)
			if cells = append(cells, cell(clock, cpu)); i < 3 && clock > startLimitMs {
				b.missed = fmt.Errorf("with %s, a first answer is over %d ms", s.input, startLimitMs)
			}
		}
		s.print(cells...)
	}
}

// timeStart returns the medians of five starts, or of as many as fit in a second.
func (s *site) timeStart(first step) (clock, cpu float64) {
	var clocks, cpus []float64
	for total := 0.0; len(clocks) < 5 && total < 1000; total += clocks[len(clocks)-1] {
		start := time.Now()
		server, err := rig.Serve(s.ctx, s.binary, s.data, s.env()...)
		if !s.check(err) {
			return 0, 0
		}
		s.Server = server
		s.check(first())
		clocks = append(clocks, milliseconds(time.Since(start)))
		used, err := load.CPUTime(s.PID())
		s.check(err)
		cpus = append(cpus, milliseconds(used))
		s.Stop()
	}
	return load.Median(clocks), load.Median(cpus)
}
