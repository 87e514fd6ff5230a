package console

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest"
)

const (
	// A draft holds its document in memory, so a user has few, and not for long.
	draftsPerUser = 3
	draftLife     = time.Hour
	// quickStep is how long a form waits for its step before the progress is shown.
	quickStep = 700 * time.Millisecond
)

// importDraft is an OpenAPI document on its way to being a REST API, or to refreshing one. Its long steps run in
// the background, one at a time.
type importDraft struct {
	id, userID string
	progress   atomic.Pointer[rest.Progress]

	// mu is held for the whole of a visit. A step takes it only to store its result.
	mu sync.Mutex
	// stop ends the step that is under way, and is nil between steps.
	stop context.CancelFunc
	// The last step's form, where it was posted, and why the step failed.
	form     url.Values
	postedTo string
	failure  error

	source api.DocumentSource
	// document is nil until it has been read.
	document *outline
	// refreshes is the id of the REST API whose document is read again, if that is what the draft is for.
	refreshes string
	// outcome is set once the REST API has been added or refreshed.
	outcome *api.RefreshOutcome
}

func (d *importDraft) page() string { return importsPath + "/" + d.id }

// drafts holds everyone's. The zero value is ready for concurrent use.
type drafts struct {
	running sync.WaitGroup
	mu      sync.Mutex
	// all has the oldest first.
	all []*importDraft
}

var errNoDraft = tools.Errorf(tools.CodeGone, "this import has ended or expired").
	WithHint("One is kept for an hour, and not through a restart of the gateway. Start again.")

// open makes a draft, and drops the user's oldest if they have too many.
func (ds *drafts) open(v *visit) *importDraft {
	userID := v.caller().UserID
	d := &importDraft{id: v.console.Catalog.Replicas.Tag() + store.NewID("import"), userID: userID}
	ds.mu.Lock()
	ds.all = append(ds.all, d)
	own := slices.DeleteFunc(slices.Clone(ds.all), func(other *importDraft) bool { return other.userID != userID })
	ds.mu.Unlock()
	if len(own) > draftsPerUser {
		ds.drop(own[0].id)
	}
	id := d.id // The timer must not keep the document alive.
	time.AfterFunc(draftLife, func() { ds.drop(id) })
	return d
}

func (ds *drafts) find(id string) *importDraft {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if i := slices.IndexFunc(ds.all, func(d *importDraft) bool { return d.id == id }); i >= 0 {
		return ds.all[i]
	}
	return nil
}

// drop forgets a draft and stops its step. The caller does not hold the draft's lock.
func (ds *drafts) drop(id string) {
	d := ds.find(id)
	if d == nil {
		return
	}
	ds.mu.Lock()
	ds.all = slices.DeleteFunc(ds.all, func(other *importDraft) bool { return other == d })
	ds.mu.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stop != nil {
		d.stop()
	}
}

// Wait returns when the imports have stopped, which they begin to once Closing is closed.
func (c *Console) Wait() { c.drafts.running.Wait() }

// step is a long part of an import. It returns the function that stores its result in the draft.
type step func(*visit) (keep func(), err error)

// runStep starts a step, unless one is under way, and goes to the draft's page.
func (c *Console) runStep(v *visit, d *importDraft, do step) error {
	d.mu.Lock()
	if d.stop != nil {
		d.mu.Unlock()
		return v.redirect(d.page())
	}
	behind, ended := v.detached(), make(chan struct{})
	behind.life, d.stop = context.WithCancel(rest.WithProgress(behind.life, func(p rest.Progress) { d.progress.Store(&p) }))
	stop := d.stop
	d.form, d.postedTo, d.failure = v.form, v.path(), nil
	d.progress.Store(&rest.Progress{Stage: rest.Reading})
	d.mu.Unlock()
	go func() {
		select {
		case <-ended:
		case <-c.Closing:
		case <-behind.caller().Revoked:
		}
		stop()
	}()
	c.drafts.running.Go(func() {
		defer close(ended)
		keep, err := do(behind)
		c.Catalog.Replicas.Settle(behind.ctx()) // The page that follows may come from any of them.
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.stop, d.failure = nil, err; err == nil {
			d.form = nil
			keep()
		}
	})
	select {
	case <-ended:
	case <-time.After(quickStep):
	}
	return v.redirect(d.page())
}

// progressText words how far a step has come.
func progressText(p rest.Progress) string {
	stage := map[rest.Stage]string{
		rest.Fetching: "Fetching the document", rest.Reading: "Reading the document", rest.Building: "Making the tools", rest.Saving: "Saving",
	}[p.Stage]
	if p.Total == 0 {
		return stage
	}
	return stage + ": " + numberText(p.Done) + " of " + counted(p.Total, "operation")
}
