package tools

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestLabelsAreBoundedAndNoCallIsLost(t *testing.T) {
	var g Gate
	for i := range 2 * maxLabels {
		g.meters.of(&Entry{Owner: "user", Slug: fmt.Sprint("s", i)}).count(OutcomeOK, time.Second)
	}
	var text strings.Builder
	g.WriteMetrics(&text)
	rest := fmt.Sprintf("toolyard_calls_total{source=\"_other\",outcome=\"ok\"} %d\n", maxLabels)
	if labels := strings.Count(text.String(), "toolyard_calls_in_flight{"); labels != maxLabels+1 || !strings.Contains(text.String(), rest) {
		t.Errorf("there are %d labels, or there is no %s", labels, rest)
	}
}

func TestSourcesThatShareALabelHaveTheirOwnLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all meters
		entries := []*Entry{{ID: "a", Owner: "a", Slug: "same", MaxInFlight: 1}, {ID: "b", Owner: "b", Slug: "same", MaxInFlight: 3}}
		inFlight := map[*Entry]int{}
		t.Repeat(map[string]func(*rapid.T){"enter or leave": func(t *rapid.T) {
			entry := rapid.SampledFrom(entries).Draw(t, "source")
			if inFlight[entry] > 0 && rapid.Bool().Draw(t, "leaves") {
				all.of(entry).leave(entry)
				inFlight[entry]--
			} else if err := all.of(entry).enter(entry, false); (err == nil) != (inFlight[entry] < entry.MaxInFlight) {
				t.Fatalf("with %d of %d in flight: %v", inFlight[entry], entry.MaxInFlight, err)
			} else if err == nil {
				inFlight[entry]++
			}
		}})
	})
}
