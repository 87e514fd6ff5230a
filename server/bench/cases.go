package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

const (
	clientCount = 16
	toolCount   = 1000
	// peakLimit bounds the gateway's resident memory, in bytes, over the cases that have a limit.
	peakLimit = 80e6
)

// benchCase is one workload. Its zero value calls a read-only stdio tool from handshake-era clients.
type benchCase struct {
	name string
	// limit is the highest allowed multiple of the floor. The extra cases have none.
	limit  float64
	size   int
	remote bool
	// imported has the gateway reach a remote upstream through its REST API, while the relay still uses MCP.
	imported bool
	// token compares an OAuth token with a key, in place of the gateway with the relay.
	token    bool
	list     bool
	writes   bool
	protocol load.Protocol
}

// cases has those with a limit first, so that the peak is read before a huge payload raises it.
var cases = []benchCase{
	{name: "stdio-64B", limit: 1.35, size: 64},
	{name: "stdio-100KB", limit: 1.4, size: 100e3},
	{name: "http-64B", limit: 1.7, size: 64, remote: true},
	{name: "http-100KB", limit: 1.5, size: 100e3, remote: true},
	{name: "rest-64B", limit: 2.5, size: 64, remote: true, imported: true},
	{name: "rest-100KB", limit: 2.5, size: 100e3, remote: true, imported: true},
	{name: "list-1000", limit: 0.4, list: true},
	{name: "token-vs-key", limit: 1.05, size: 64, token: true},

	{name: "stateless-64B", size: 64, protocol: load.Stateless},
	{name: "api-tools-64B", size: 64, protocol: load.REST},
	{name: "write-64B", size: 64, writes: true},
	{name: "stdio-1MB", size: 1e6},
	{name: "http-1MB", size: 1e6, remote: true},
	{name: "stdio-10MB", size: 10e6},
	{name: "http-10MB", size: 10e6, remote: true},
}

func (c benchCase) answersTo(name string) bool {
	return name == c.name || name == "all" || name == "default" && c.limit > 0 || name == "extra" && c.limit == 0
}

// caseNames lists all that selectCases accepts.
func caseNames() string {
	names := []string{"default", "extra", "all"}
	for _, c := range cases {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

// selectCases returns the cases that a comma-separated list names, in the table's order.
func selectCases(list string) ([]benchCase, error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.answersTo(name) }) {
			return nil, fmt.Errorf("there is no case %q; choose from %s", name, caseNames())
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool { return !slices.ContainsFunc(names, c.answersTo) }), nil
}
