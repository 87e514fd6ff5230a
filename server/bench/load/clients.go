// Package load measures an MCP gateway from outside: clients that check every reply, a fast upstream,
// and the bare relay whose cost is the floor.
//
// The clients and the upstream share the cores with the gateway, so the figure to compare is the gateway's
// own CPU time per call, not calls per second.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"
)

// Protocol is how a client makes its calls.
type Protocol string

// The protocols. Handshake is the default.
const (
	Handshake Protocol = "handshake"
	Stateless Protocol = "stateless"
	REST      Protocol = "rest"
)

// Workload is the one step that every client repeats.
type Workload struct {
	// URL is the MCP endpoint, or for REST the tool's call route. Its host must be a loopback address.
	URL      string
	Token    string
	Protocol Protocol
	// Tool is the echo tool's name at the gateway.
	Tool string
	// Arguments is a JSON object with %s for the message. Empty means {"message":"%s"}.
	Arguments string
	// Size is the message's length in bytes.
	Size int
	// List, if positive, makes the step a listing of all pages, which must hold at least so many tools.
	List int
}

func (w Workload) check() error {
	target, err := url.Parse(w.URL)
	if err != nil {
		return err
	}
	if host, err := netip.ParseAddr(target.Hostname()); err != nil || !host.IsLoopback() {
		return errors.New("the URL must name a loopback address, such as 127.0.0.1")
	}
	switch {
	case !slices.Contains([]Protocol{Handshake, Stateless, REST}, w.Protocol):
		return fmt.Errorf("the protocol must be handshake, stateless or rest, not %q", w.Protocol)
	case w.Protocol == REST && w.List > 0:
		return errors.New("a listing needs an MCP protocol")
	case w.Size < 0:
		return errors.New("the size must not be negative")
	}
	return nil
}

// Clients run one workload side by side, each on a connection and session of its own.
type Clients []*session

// Connect opens count clients.
func Connect(ctx context.Context, w Workload, count int) (Clients, error) {
	w.Protocol, w.Arguments = cmp.Or(w.Protocol, Handshake), cmp.Or(w.Arguments, `{"message":"%s"}`)
	if err := w.check(); err != nil {
		return nil, err
	}
	if count < 1 {
		return nil, errors.New("there must be at least one client")
	}
	var clients Clients
	for number := range count {
		clients = append(clients, newSession(w, number))
		if err := clients[number].open(ctx); err != nil {
			clients.Close()
			return nil, fmt.Errorf("initialize: %w", err)
		}
	}
	return clients, nil
}

// Drive repeats the step for the given time, at least once for each client, and returns every step's latency.
// One wrong or failed reply fails the run.
func (c Clients) Drive(ctx context.Context, length time.Duration) ([]time.Duration, error) {
	latencies, errs := make([][]time.Duration, len(c)), make([]error, len(c))
	end := time.Now().Add(length)
	var running sync.WaitGroup
	for i, client := range c {
		running.Go(func() {
			for now := time.Now(); errs[i] == nil && (now.Before(end) || latencies[i] == nil); now = time.Now() {
				errs[i] = client.step(ctx)
				latencies[i] = append(latencies[i], time.Since(now))
			}
		})
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.Concat(latencies...), nil
}

// Close drops the connections.
func (c Clients) Close() {
	for _, client := range c {
		client.http.CloseIdleConnections()
	}
}

// Median returns the middle of some measurements, of which there must be at least one.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
