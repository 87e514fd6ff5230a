package service

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// State says how it stands with a service, or with our copy of what it said.
type State = api.SourceStateState

// Short names for the states.
const (
	Current     = api.SourceStateStateCurrent
	Fetching    = api.SourceStateStateFetching
	Offline     = api.SourceStateStateOffline
	NeedsKey    = api.SourceStateStateNeedsKey
	RateLimited = api.SourceStateStateRateLimited
	Failed      = api.SourceStateStateFailed
)

// Failure is why a service gave no answer. It wraps a *tools.Error, so callers may be shown it.
type Failure struct {
	State State
	// Status is the HTTP status of a refusal.
	Status int
	// Passing is set if the same request may well work a moment later.
	Passing bool
	// Until goes with RateLimited.
	Until time.Time
	shown *tools.Error
}

func (f *Failure) Error() string { return f.shown.Explained() }

func (f *Failure) Unwrap() error { return f.shown }

// StateOf returns the state that an outcome leaves.
func StateOf(err error) State {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.State
	} else if err != nil {
		return Failed
	}
	return Current
}

// Report returns the state of a copy that was fetched at some time, or with the zero time, never.
func (h *Hub) Report(source string, fetchedAt time.Time, problem error) api.SourceState {
	report := api.SourceState{Source: source, State: StateOf(problem)}
	if !fetchedAt.IsZero() {
		report.FetchedAt, report.AgeSeconds = &fetchedAt, new(int(h.Now().Sub(fetchedAt).Seconds()))
	}
	if failure, ok := errors.AsType[*Failure](problem); ok {
		report.Message = failure.Error()
	} else if problem != nil {
		report.Message = "the gateway cannot store its copy; its log has the cause"
	}
	return report
}

// IsFailure reports whether an error is a service's, and not the caller's or the gateway's.
func IsFailure(err error) bool {
	_, ok := errors.AsType[*Failure](err)
	return ok
}

// IsNotFound reports whether a service said that it has no such thing.
func IsNotFound(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Status == http.StatusNotFound
}

// fail takes a problem that reads on from the service's name.
func (c *Client) fail(state State, code tools.Code, problem string) *Failure {
	return &Failure{State: state, shown: tools.Errorf(code, "%s %s", c.Name, problem)}
}

// NotFound returns the failure for a thing that the service does not have, or that is not for its public.
func (c *Client) NotFound() *Failure {
	failure := c.fail(Current, tools.CodeNotFound, "lists nothing public by that name")
	failure.Status = http.StatusNotFound
	return failure
}

// Malformed returns the failure for a reply that cannot be used.
func (c *Client) Malformed(what string) *Failure {
	return c.fail(Failed, tools.CodeUpstream, "sent "+what)
}

func (c *Client) refusedKey() *Failure {
	failure := c.fail(NeedsKey, tools.CodeUnavailable, "needs a key")
	if c.config.Key != "" {
		failure = c.fail(NeedsKey, tools.CodeUpstream, "refused the key")
	}
	failure.shown.Hint = "An operator sets " + c.KeyVariable + " and restarts the gateway."
	return failure
}

func (c *Client) limited(until time.Time) *Failure {
	failure := c.fail(RateLimited, tools.CodeUnavailable, "asked for no more requests until "+until.UTC().Format(time.RFC3339))
	failure.Until = until
	return failure
}

func (c *Client) unreachable(err error) *Failure {
	failure := c.fail(Failed, tools.CodeUpstream, "cannot be reached: "+Line(c.redactor.Replace(err.Error()), 200))
	if errors.Is(err, context.DeadlineExceeded) {
		failure = c.fail(Failed, tools.CodeTimeout, "did not answer within "+c.hub.config.RequestLimit.String())
	}
	failure.Passing = true
	return failure
}
