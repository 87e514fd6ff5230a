// Package mirror keeps copies of outside services' lists in the store.
//
// A list is fetched when someone first asks for it, and again, in the background, when someone asks for a stale
// one. A fetch writes beside the current copy and replaces it only at its end. Until there is a whole copy, what
// has arrived is served. Memory holds only a Row for each entry, and only while the list is in use.
package mirror

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// firstBackOff follows a failed fetch, and doubles with each further one, up to the list's MaxAge.
const firstBackOff = time.Minute

// Spec describes a list.
type Spec struct {
	// Source names the service in replies, and Name the list in the store.
	Source, Name string
	Client       *service.Client
	MaxAge       time.Duration
	// Fetch reads the list into a crawl.
	Fetch func(context.Context, *Crawl) error
}

// List is the copy of one list. It is safe for concurrent use.
type List struct {
	Spec
	hub  *service.Hub
	db   *store.Store
	view Lapsing[*View]

	mu sync.Mutex
	// current is nil until it has been read from the store.
	current  *store.Mirror
	fetching bool
	// waiting ends when a fetch has ended, met a failure, or used up callers' patience.
	waiting context.Context
	problem error
	backOff time.Duration
	retryAt time.Time
}

// New returns a list. It reads and sends nothing yet.
func New(spec Spec) *List {
	hub := spec.Client.Hub()
	return &List{Spec: spec, hub: hub, db: hub.Config().Store}
}

// Open returns a view of each list. It starts the fetches that are due, and waits a little for lists with no whole copy.
func Open(ctx context.Context, lists ...*List) ([]*View, error) {
	var waits []context.Context
	for _, l := range lists {
		wait, err := l.refresh(ctx)
		if err != nil {
			return nil, err
		} else if wait != nil {
			waits = append(waits, wait)
		}
	}
	for _, wait := range waits {
		select {
		case <-wait.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	views := make([]*View, len(lists))
	for i, l := range lists {
		var err error
		if views[i], err = l.Stored(ctx); err != nil {
			return nil, err
		}
	}
	return views, nil
}

// refresh starts a fetch if one is due, and returns what to wait for, if anything.
func (l *List) refresh(ctx context.Context) (wait context.Context, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current, err := l.currentLocked(ctx)
	if err != nil {
		return nil, err
	}
	if now := l.hub.Now(); !l.fetching && !now.Before(l.retryAt) && l.Client.Usable() == nil {
		if !current.Complete || now.Sub(current.FetchedAt) >= l.MaxAge {
			crawl := &Crawl{list: l, before: current, next: store.Mirror{Name: l.Name, Origin: l.Client.Config().URL.String(), Generation: current.Generation + 1, FetchedAt: now, BegunAt: now}}
			l.waiting, crawl.stopWaiting = context.WithTimeout(context.Background(), l.hub.Config().Patience)
			l.fetching, l.problem = true, nil
			go l.fetch(crawl)
		}
	}
	if current.Complete {
		return nil, nil
	}
	return l.waiting, nil
}

// currentLocked sets aside a copy from another URL than the one to ask, since it is another service's list. It
// stays in the store until the new service has answered.
func (l *List) currentLocked(ctx context.Context) (store.Mirror, error) {
	if l.current == nil {
		current, err := l.db.Mirror(ctx, l.Name)
		if err != nil {
			return current, err
		}
		if service.StateOf(l.Client.Usable()) != service.Offline && current.Origin != l.Client.Config().URL.String() {
			current = store.Mirror{Name: l.Name, Generation: current.Generation}
		}
		l.current = &current
	}
	return *l.current, nil
}

func (l *List) fetch(crawl *Crawl) {
	defer crawl.stopWaiting()
	err := l.hub.Run(func(ctx context.Context) error {
		err := crawl.run(ctx)
		if err != nil && ctx.Err() == nil {
			l.hub.Config().Logger.Warn("a directory's list cannot be fetched", "list", l.Name, "error", err)
		}
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fetching, l.problem = false, err; err == nil {
		l.backOff = 0
		return
	}
	l.backOff = min(max(2*l.backOff, firstBackOff), l.MaxAge)
	l.retryAt = l.hub.Now().Add(l.backOff)
}

// note records how a page fared, while the fetch goes on.
func (l *List) note(problem error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problem = problem
}

func (l *List) publish(ctx context.Context, next store.Mirror) error {
	if err := l.db.SaveMirror(ctx, next); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = &next
	return nil
}

// Stored returns a view of the copy as it is, and starts no fetch.
func (l *List) Stored(ctx context.Context) (*View, error) {
	return l.view.Update(func(old *View) (*View, error) {
		l.mu.Lock()
		current, err := l.currentLocked(ctx)
		problem, fetching := cmp.Or(l.Client.Usable(), l.problem), l.fetching
		l.mu.Unlock()
		if err != nil {
			return nil, err
		}
		view := &View{list: l, copy: current, State: l.hub.Report(l.Source, current.FetchedAt, problem)}
		if view.State.Entries, view.State.Complete = current.Entries, current.Complete; fetching && problem == nil {
			view.State.State, view.State.Message = api.SourceStateStateFetching, fmt.Sprintf("%s is being fetched", l.Client.Name)
		}
		return view, view.load(ctx, old)
	})
}
