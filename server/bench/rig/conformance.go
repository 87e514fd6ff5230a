package rig

import (
	"regexp"
	"strings"
)

// ConformanceServer is the package of the server that the conformance suite expects.
const ConformanceServer = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"

// ScoredScenarios is how many the suite has for a server, by revision.
var ScoredScenarios = map[string]int{"2025-11-25": 30, "2026-07-28": 37}

var (
	scenarioLine = regexp.MustCompile(`(?m)^\S+ (\S+): (\d+) passed, (\d+) failed`)
	unscoredLine = regexp.MustCompile(`(?m)^ +\S+ (\S+) \(`)
)

// Scored reads the conformance suite's summary, which lists every scenario and then those that it does not score.
// A scenario that made no check has not passed.
func Scored(output string) (passed, failed []string) {
	_, summary, _ := strings.Cut(output, "=== SUMMARY ===")
	all, rest, _ := strings.Cut(summary, "Not scored for")
	unscored := map[string]bool{}
	for _, match := range unscoredLine.FindAllStringSubmatch(rest, -1) {
		unscored[match[1]] = true
	}
	for _, match := range scenarioLine.FindAllStringSubmatch(all, -1) {
		switch name, good, bad := match[1], match[2], match[3]; {
		case unscored[name]:
		case good != "0" && bad == "0":
			passed = append(passed, name)
		default:
			failed = append(failed, name)
		}
	}
	return passed, failed
}
