package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	timedPings     = 3
	maxProbedBytes = 8 << 20
)

// Sighting is what a probe met at a URL.
type Sighting struct {
	api.EndpointHealth
	// Offer has the server's tools. It is nil unless the probe got to its end, and only then is LatencyMs a ping's.
	Offer *tools.Offer
	// Forbidden is set if the address policy kept the probe from the URL.
	Forbidden bool
}

// probe is one visit to a URL that is not registered.
type probe struct {
	server *Server
	record *store.Server

	mu sync.Mutex
	// status is that of the first response that was a success, or else of the first.
	status int
}

func (p *probe) answered(status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status == 0 || p.status/100 != 2 && status/100 == 2 {
		p.status = status
	}
}

// Probe opens a URL as it would a server of the caller's, lists the tools, times some pings and hangs up.
// It stores nothing and follows no OAuth challenge. The only error is for text that is no URL.
func (r *Registry) Probe(ctx context.Context, caller *tools.Caller, endpointURL string, limit time.Duration) (Sighting, error) {
	if _, err := egress.ParseURL(endpointURL); err != nil {
		return Sighting{}, tools.Invalid("endpointUrl", err.Error())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errSilent)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	p := &probe{
		server: &Server{registry: r, conns: map[*conn]chan struct{}{}},
		record: &store.Server{
			Transport: string(api.TransportSSE), CallSeconds: tools.DefaultCallSeconds,
			Location: store.Location{URL: endpointURL, OperatorURL: caller.Operator},
		},
	}
	defer func() { p.server.halt() }() // The session ends in the background, which Close waits for.

	seen, start := Sighting{EndpointHealth: api.EndpointHealth{EndpointURL: maskLocation(p.record.Location).URL}}, time.Now()
	latency, err := p.visit(ctx, limit, &seen)
	p.mu.Lock()
	seen.StatusCode = p.status
	p.mu.Unlock()
	if err == nil {
		if seen.Status, seen.LatencyMs = api.ProbeStatusHealthy, latency.Milliseconds(); latency > slowAnswer {
			seen.Status, seen.Error = api.ProbeStatusDegraded, "the server is slow to answer"
		}
		return seen, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*transport.StatusError](err); ok {
		seen.StatusCode = refusal.Status
	}
	if seen.Status = api.ProbeStatusDegraded; seen.StatusCode == 0 {
		seen.Status = api.ProbeStatusUnreachable
	}
	seen.LatencyMs, seen.Error = time.Since(start).Milliseconds(), fmt.Sprintf("%.1000s", newRedactor(p.record).Replace(err.Error()))
	seen.NeedsSignIn, seen.Forbidden = seen.StatusCode == http.StatusUnauthorized, errors.Is(err, egress.ErrForbidden)
	return seen, nil
}

func (p *probe) visit(ctx context.Context, limit time.Duration, seen *Sighting) (time.Duration, error) {
	c, err := p.open(ctx, limit)
	if err != nil {
		return 0, err
	}
	offer := c.about
	seen.ProtocolVersion, seen.ServerName = c.version, fmt.Sprintf("%.200s", wire.AsObject(offer.ServerInfo).Text("name"))
	if offer.Lists[tools.Tools], err = c.list(ctx, tools.Tools); err != nil {
		return 0, err
	}
	latency, err := c.meanPing(ctx)
	if err == nil {
		seen.Offer, seen.ToolCount = &offer, new(len(offer.Lists[tools.Tools]))
	}
	return latency, err
}

// open tries the handshake first, which most servers have.
func (p *probe) open(ctx context.Context, limit time.Duration) (*conn, error) {
	in := func(era wire.Era) (c *conn, refused bool, err error) {
		c, err = (&lane{server: p.server, key: laneKey{era: era}, probe: p}).open(ctx, p.record, limit)
		_, refused = errors.AsType[eraError](err)
		return c, refused, err
	}
	c, refused, err := in(wire.Handshake)
	if !refused {
		return c, err
	}
	c, refused, statelessErr := in(wire.Stateless)
	if refused {
		return nil, err
	}
	return c, statelessErr
}

// meanPing times some pings. A JSON-RPC error is an answer too, since many servers lack the method.
func (c *conn) meanPing(ctx context.Context) (time.Duration, error) {
	var total time.Duration
	for range timedPings {
		took, err := c.ping(ctx)
		if _, answered := errors.AsType[*wire.Error](err); err != nil && !answered {
			return 0, err
		}
		total += took
	}
	return total / timedPings, nil
}

// ErrNotRemote is RoundTrip's error for a child, whose pipes say nothing of its speed.
var ErrNotRemote = errors.New("the server is a program on the gateway's machine")

// RoundTrip times pings to a connected remote server, with the credentials that the caller's calls carry.
func (r *Registry) RoundTrip(ctx context.Context, caller *tools.Caller, id string, limit time.Duration) (latency time.Duration, err error) {
	s, err := r.find(caller, id)
	if err != nil {
		return 0, err
	} else if !isRemote(s.record.Load()) {
		return 0, ErrNotRemote
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = s.withAnyConn(ctx, caller, func(c *conn) (err error) {
		latency, err = c.meanPing(ctx)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errSilent
	}
	if err != nil {
		return 0, s.explain(caller, err)
	}
	return latency, nil
}
