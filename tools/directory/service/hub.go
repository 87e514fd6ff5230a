package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/replica"
)

// Timing holds the limits that tests shorten. A zero field means its default.
type Timing struct {
	// Patience is how long a caller waits for a service before it is answered without. The default is 3 s.
	Patience time.Duration
	// RequestLimit bounds one request. The default is 30 s.
	RequestLimit time.Duration
	// FirstPause comes before a page of a list is asked for again, and doubles each time. The default is 2 s.
	FirstPause time.Duration
}

// HubConfig sets up a Hub.
type HubConfig struct {
	Timing
	Store  *store.Store
	Egress *egress.Policy
	// Replicas is nil unless other gateways may share the store.
	Replicas *replica.Set
	// Logger is told of lists that cannot be fetched.
	Logger *slog.Logger
	// Offline keeps every client from sending anything. What is stored is still served.
	Offline bool
}

// Hub runs the fetches of all services, which outlive the requests that start them. It is safe for concurrent use.
type Hub struct {
	config  HubConfig
	life    context.Context
	end     context.CancelFunc
	lookups singleflight.Group
	// running is read-locked by each fetch.
	running sync.RWMutex
}

// NewHub returns a hub, which the caller must close.
func NewHub(config HubConfig) *Hub {
	config.Patience, config.RequestLimit = cmp.Or(config.Patience, 3*time.Second), cmp.Or(config.RequestLimit, 30*time.Second)
	config.FirstPause = cmp.Or(config.FirstPause, 2*time.Second)
	h := &Hub{config: config}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

// Close ends the fetches and waits for them.
func (h *Hub) Close() {
	h.end()
	h.running.Lock()
	defer h.running.Unlock()
}

// Now is the time against which copies age.
func (h *Hub) Now() time.Time { return h.config.Store.Now() }

// Config returns the settings, with their defaults.
func (h *Hub) Config() HubConfig { return h.config }

// Run does work that Close ends and waits for.
func (h *Hub) Run(work func(ctx context.Context) error) error {
	h.running.RLock()
	defer h.running.RUnlock()
	if err := h.life.Err(); err != nil {
		return err
	}
	return work(h.life)
}
