package console

import (
	"fmt"
	"math"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/logbook"
)

// chart has a bar for each step of a period.
type chart struct {
	Title, Figure, Note string
	Tone                tone
	Bars                []bar
	// Top is the label of the highest value, which fills the height.
	Top string
}

// bar has heights in hundredths of the chart's. Pale stands behind Solid.
type bar struct {
	Solid, Pale float64
	Label       string
}

// chartsOf returns those of calls, errors and latency.
func chartsOf(r *logbook.Report) []chart {
	total := &r.Total
	calls := chart{Title: "Calls", Figure: numberText(total.Calls), Tone: toneGood}
	calls.draw(r, func(t *logbook.Tally) (float64, float64, string) {
		return float64(t.Calls), 0, counted(t.Calls, "call")
	}, countLabel)
	errors := chart{Title: "Errors", Figure: numberText(total.Errors), Tone: toneBad}
	errors.draw(r, func(t *logbook.Tally) (float64, float64, string) {
		return float64(t.Errors), 0, counted(t.Errors, "error")
	}, countLabel)
	latency := chart{Title: "Median latency", Figure: "None", Tone: toneInfo}
	latency.draw(r, func(t *logbook.Tally) (float64, float64, string) {
		median, slow := t.Latency(0.5), t.Latency(0.95)
		return float64(median), float64(slow), "median " + durationText(median) + ", 95% within " + durationText(slow)
	}, func(top float64) string { return durationText(time.Duration(top)) })
	if total.Calls > 0 {
		errors.Note = fmt.Sprintf("%.1f%% of calls", 100*float64(total.Errors)/float64(total.Calls))
		latency.Figure, latency.Note = durationText(total.Latency(0.5)), "95% within "+durationText(total.Latency(0.95))
	}
	return []chart{calls, errors, latency}
}

func countLabel(top float64) string { return numberText(int(top)) }

func (c *chart) draw(r *logbook.Report, measure func(*logbook.Tally) (solid, pale float64, words string), label func(float64) string) {
	var top float64
	for i := range r.ByStep {
		solid, pale, words := measure(&r.ByStep[i])
		from := r.Start.Add(time.Duration(i) * r.Step).UTC().Format("Mon 15:04 UTC")
		c.Bars, top = append(c.Bars, bar{solid, pale, from + ": " + words}), max(top, solid, pale)
	}
	if top == 0 {
		return
	}
	// The smallest value that is not zero can still be seen.
	scale := func(value float64) float64 { return max(math.Round(value/top*1000)/10, 2*min(value, 1)) }
	for i, each := range c.Bars {
		c.Bars[i].Solid, c.Bars[i].Pale = scale(each.Solid), scale(each.Pale)
	}
	c.Top = label(top)
}
