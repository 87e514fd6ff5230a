package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// keepAliveEvery is under the idle limit of common proxies.
	keepAliveEvery   = 25 * time.Second
	maxSubscriptions = 1000
	maxPendingNews   = 4 * maxSubscriptions
)

var errTooManySubscriptions = wire.Errorf(wire.CodeInvalidParams, "a client may subscribe to at most %d resources", maxSubscriptions)

// feed holds what a client has yet to be told outside any request. Each notification only says "read this
// again", so repeats merge, and adding one never blocks.
type feed struct {
	ready chan struct{}

	mu      sync.Mutex
	pending []news
}

type news struct {
	method, uri string
	params      wire.Object
}

func newFeed() *feed { return &feed{ready: make(chan struct{}, 1)} }

func (f *feed) add(item news) {
	f.mu.Lock()
	same := slices.IndexFunc(f.pending, func(other news) bool { return other.method == item.method && other.uri == item.uri })
	if same >= 0 {
		f.pending[same] = item
	} else if len(f.pending) < maxPendingNews {
		f.pending = append(f.pending, item)
	}
	f.mu.Unlock()
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

func (f *feed) listsChanged(changed tools.KindSet) {
	for kind, words := range tools.Kinds {
		if changed.Has(tools.Kind(kind)) {
			f.add(news{method: words.Changed})
		}
	}
}

func (f *feed) take() (pending []news) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pending, f.pending = f.pending, nil
	return pending
}

// subscribe has a resource's updates go to a feed, under the URI that the client used.
func (r *request) subscribe(ctx context.Context, uri string, to *feed) (cancel func(), err error) {
	resource, err := r.findResource(uri)
	if err != nil {
		return nil, err
	}
	return resource.Entry.Source.Subscribe(ctx, r.x.Caller, r.client.Era, resource.URI, func(params wire.Object) {
		updated := resource.Public(params.Text("uri"))
		to.add(news{wire.ResourceUpdated, updated, params.With("uri", wire.String(updated))})
	})
}

// pump writes a feed to a stream until the context ends, the credential is revoked or the gateway stops.
// Tag, if set, rewrites each notification's params.
func (d *Dispatcher) pump(ctx context.Context, caller *tools.Caller, out *writer, from *feed, tag func(wire.Object) wire.Object) {
	keepAlive := time.NewTicker(keepAliveEvery)
	defer keepAlive.Stop()
	for {
		select {
		case <-from.ready:
		case <-keepAlive.C:
			if out.sendText([]byte(":\n\n")) != nil {
				return
			}
		case <-ctx.Done():
			return
		case <-caller.Revoked:
			return
		case <-d.life.Done():
			return
		}
		pending := from.take()
		for i, item := range pending {
			if tag != nil {
				item.params = tag(item.params)
			}
			if out.send(&wire.Message{Method: item.method, Params: item.params}) != nil {
				for _, unsent := range pending[i:] {
					from.add(unsent) // For the session's next stream.
				}
				return
			}
		}
	}
}
