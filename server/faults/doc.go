// Package faults tests the built binary while processes around it are killed and restarted. Its tests have the
// build tag faults, and task faults runs them. They are too slow for CI, and they log the figures that the docs give.
package faults
