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
	current *store.Mirror
	// elsewhere is set if another replica was fetching it when a fetch was last due.
	fetching, elsewhere bool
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
	if l.elsewhere = false; l.isDue(current) {
		if current, err = l.beginFetch(ctx); err != nil {
			return nil, err
		}
	}
	if current.Complete {
		return nil, nil
	}
	return l.waiting, nil
}

func (l *List) origin() string { return l.Client.Config().URL.String() }

func (l *List) isDue(current store.Mirror) bool {
	now := l.hub.Now()
	return !l.fetching && !now.Before(l.retryAt) && l.Client.Usable() == nil &&
		(!current.Complete || now.Sub(current.FetchedAt) >= l.MaxAge)
}

// beginFetch returns the present copy. It starts nothing if another replica is fetching the list, or just has.
func (l *List) beginFetch(ctx context.Context) (store.Mirror, error) {
	unlock, err := l.hub.Config().Replicas.TryLock(ctx, "list "+l.Name)
	if err != nil {
		return store.Mirror{}, err
	}
	current, err := l.currentLocked(ctx)
	if l.elsewhere = unlock == nil; l.elsewhere {
		return current, err
	} else if err != nil || !l.isDue(current) {
		unlock()
		return current, err
	}
	now := l.hub.Now()
	crawl := &Crawl{list: l, before: current, next: store.Mirror{Name: l.Name, Origin: l.origin(), Generation: current.Generation + 1, FetchedAt: now, BegunAt: now}}
	l.waiting, crawl.stopWaiting = context.WithTimeout(context.Background(), l.hub.Config().Patience)
	l.fetching, l.problem = true, nil
	go l.fetch(crawl, unlock)
	return current, nil
}

// currentLocked sets aside a copy from another URL than the one to ask, since it is another service's list. It
// stays in the store until the new service has answered.
func (l *List) currentLocked(ctx context.Context) (store.Mirror, error) {
	if l.current == nil || l.hub.Config().Replicas != nil {
		current, err := l.db.Mirror(ctx, l.Name)
		if err != nil {
			return current, err
		}
		if service.StateOf(l.Client.Usable()) != service.Offline && current.Origin != l.origin() {
			current = store.Mirror{Name: l.Name, Generation: current.Generation}
		}
		l.current = &current
	}
	return *l.current, nil
}

func (l *List) fetch(crawl *Crawl, unlock func()) {
	defer crawl.stopWaiting()
	err := l.hub.Run(func(ctx context.Context) error {
		err := crawl.run(ctx)
		if err != nil && ctx.Err() == nil {
			l.hub.Config().Logger.Warn("a directory's list cannot be fetched", "list", l.Name, "error", err)
		}
		return err
	})
	unlock()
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
		problem, fetching := cmp.Or(l.Client.Usable(), l.problem), l.fetching || l.elsewhere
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
