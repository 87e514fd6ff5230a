package tools

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// DefaultMaxInFlight is how many calls an MCP server or a REST API may have at once, unless its settings say otherwise.
const DefaultMaxInFlight = 1024

// maxLabels bounds the values of the label source. Later sources share otherLabel.
const maxLabels = 200

// No slug starts with an underscore.
const (
	builtinLabel = "_builtin"
	otherLabel   = "_other"
)

var durationBuckets = []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120}

// meters counts calls by their source's slug. The zero value is ready for concurrent use.
type meters struct {
	byLabel sync.Map

	mu  sync.Mutex
	all *metrics.Set
	// labels counts the entries of byLabel.
	labels int
}

// meter has the series of one label, resolved once. Several owners' sources may have the same slug.
type meter struct {
	outcomes map[string]*metrics.Counter
	shed     *metrics.Counter
	duration *metrics.PrometheusHistogram

	mu sync.Mutex
	// inFlight counts by a source's id.
	inFlight map[string]int
}

func labelOf(entry *Entry) string {
	switch {
	case entry.Owner == Everyone:
		return builtinLabel
	case entry.Slug == "":
		return otherLabel // An endpoint that is tried before its API is stored.
	}
	return entry.Slug
}

func (m *meters) of(entry *Entry) *meter {
	label := labelOf(entry)
	if known, ok := m.byLabel.Load(label); ok {
		return known.(*meter)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	known, ok := m.byLabel.Load(label)
	if !ok && m.labels >= maxLabels {
		label = otherLabel
		known, ok = m.byLabel.Load(label)
	}
	if !ok {
		known = newMeter(m.set(), label)
		m.byLabel.Store(label, known)
		m.labels++
	}
	return known.(*meter)
}

// set needs mu.
func (m *meters) set() *metrics.Set {
	if m.all == nil {
		m.all = metrics.NewSet()
	}
	return m.all
}

func newMeter(set *metrics.Set, label string) *meter {
	source := fmt.Sprintf("source=%q", label)
	m := &meter{
		outcomes: map[string]*metrics.Counter{}, inFlight: map[string]int{},
		shed:     set.NewCounter("toolyard_calls_shed_total{" + source + "}"),
		duration: set.NewPrometheusHistogramExt("toolyard_call_duration_seconds{"+source+"}", durationBuckets),
	}
	for _, outcome := range Outcomes {
		if outcome != OutcomeUnknown {
			m.outcomes[outcome] = set.NewCounter(fmt.Sprintf("toolyard_calls_total{%s,outcome=%q}", source, outcome))
		}
	}
	set.NewGauge("toolyard_calls_in_flight{"+source+"}", func() (total float64) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, count := range m.inFlight {
			total += float64(count)
		}
		return total
	})
	return m
}

// enter counts a call as in flight until leave, or refuses it at once if its source is full and it is not exempt.
func (m *meter) enter(entry *Entry, isExempt bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if limit := entry.MaxInFlight; limit > 0 && m.inFlight[entry.ID] >= limit && !isExempt {
		m.shed.Inc()
		return Errorf(CodeOverloaded, "%s is at its limit of %d calls in flight, so this one was not sent", entry.Slug, limit).
			WithHint("Try again shortly. Whoever manages it can raise its maxInFlight.")
	}
	m.inFlight[entry.ID]++
	return nil
}

func (m *meter) leave(entry *Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if count := m.inFlight[entry.ID]; count > 1 {
		m.inFlight[entry.ID] = count - 1
	} else {
		delete(m.inFlight, entry.ID)
	}
}

// count notes how a tool call ended. The duration is zero for one that never reached its source.
func (m *meter) count(outcome string, took time.Duration) {
	if m.outcomes[outcome].Inc(); took > 0 {
		m.duration.Update(took.Seconds())
	}
}

// WriteMetrics writes the series of calls in Prometheus's text format.
func (g *Gate) WriteMetrics(w io.Writer) {
	g.meters.mu.Lock()
	set := g.meters.set()
	g.meters.mu.Unlock()
	set.WritePrometheus(w)
}
