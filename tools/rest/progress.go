package rest

import "context"

// Stage is a part of an import.
type Stage int

// The stages, in order.
const (
	Fetching Stage = iota
	Reading
	Building
	Saving
)

// Progress is how far an import has come. Done and Total count operations, and are zero until those are known.
type Progress struct {
	Stage       Stage
	Done, Total int
}

type progressKey struct{}

// WithProgress returns a context under which Parse, Create and Refresh call report, which must be quick.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// enter reports the start of a stage, and returns the function that reports its steps.
func enter(ctx context.Context, stage Stage) func(done, total int) {
	report, _ := ctx.Value(progressKey{}).(func(Progress))
	step := func(done, total int) {
		if report != nil {
			report(Progress{stage, done, total})
		}
	}
	step(0, 0)
	return step
}
