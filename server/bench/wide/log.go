package main

import (
	"fmt"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func (b *bench) log() {
	var sites []*site
	for _, rows := range []int{1000, 1_000_000} {
		s := b.echoes(fmt.Sprint("log", rows))
		if s.input = thousands(rows) + " rows"; b.err == nil {
			s.check(rig.FillLog(b.ctx, s.data, []string{"mcp_first", "mcp_second"}, rows))
		}
		sites = append(sites, s)
	}
	read := func(query, flags, want string) func(*site) []step {
		return func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/logs?"+query, "", want), s.command("logs --json "+flags, want)}
		}
	}
	daysAgo := time.Now().Add(-5 * 24 * time.Hour).UTC().Format(time.RFC3339)
	b.compare("The log", sites, []feature{
		{"Newest rows", read("", "", "mcp_first")},
		{"Failures", read("outcome=failed", "--outcome failed", "failed")},
		{"Five days ago", read("until="+daysAgo, "--until "+daysAgo, "mcp_first")},
		{"A filter that matches nothing", read("tool=absent", "--tool absent", "[]")},
		{"Export a sixth", func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/logs/export?until="+daysAgo, "", "mcp_first"), s.command("logs --export --until "+daysAgo, "mcp_first")}
		}},
		{"Write, stdio server", func(s *site) []step { return s.call("write__echo", `{"message":"hello"}`, "message=hello", "hello") }},
	})
}
