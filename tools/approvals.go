package tools

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// ApprovalPath is the page of an approval. Its id follows.
const ApprovalPath = "/approvals/"

const (
	// pendingLife is how long a held call waits for a decision, and then how long a decision waits for its call.
	pendingLife = 24 * time.Hour
	// keptApprovals is how long one is listed after it has expired.
	keptApprovals    = 7 * 24 * time.Hour
	maxPending       = 200
	maxHeldArguments = 4 << 20
)

// approvalExpired is a status that is never stored.
const approvalExpired = "expired"

// ApprovalsConfig is what Approvals works with. Every field is required.
type ApprovalsConfig struct {
	Store   *store.Store
	Catalog *Catalog
	// Origin starts the links.
	Origin string
	// Patience is how long a held call waits for a decision before it returns the link.
	Patience time.Duration
}

// Approvals holds calls until a person decides. All of its state is stored. It is safe for concurrent use.
type Approvals struct {
	ApprovalsConfig
	// allowed is replaced whole, by whoever holds deciding.
	allowed  atomic.Pointer[map[allowance]time.Time]
	deciding sync.Mutex
	// decided is closed and replaced at each decision.
	decided atomic.Pointer[chan struct{}]
	// stopping is closed when calls are to wait no longer.
	stopping chan struct{}
}

type allowance struct{ user, source, tool, revision string }

// OpenApprovals loads the standing allowances.
func OpenApprovals(ctx context.Context, config ApprovalsConfig) (*Approvals, error) {
	a := &Approvals{ApprovalsConfig: config, stopping: make(chan struct{})}
	a.decided.Store(new(make(chan struct{})))
	return a, a.reload(ctx)
}

// Close lets the held calls return their links.
func (a *Approvals) Close() { close(a.stopping) }

// Sweep removes old approvals.
func (a *Approvals) Sweep(ctx context.Context) error {
	standing, err := a.Store.Allowances(ctx)
	return errors.Join(err, a.noteLapses(ctx, standing), a.Store.PruneApprovals(ctx, keptApprovals))
}

// Reload takes in a change that the store made by itself, as on a member's removal.
func (a *Approvals) Reload(ctx context.Context) error {
	a.deciding.Lock()
	defer a.deciding.Unlock()
	return a.reload(ctx)
}

func (a *Approvals) reload(ctx context.Context) error {
	standing, err := a.Store.Allowances(ctx)
	allowed := map[allowance]time.Time{}
	for _, each := range standing {
		if key := (allowance{each.UserID, each.SourceID, each.Tool, each.Revision}); each.AllowsUntil.After(allowed[key]) {
			allowed[key] = *each.AllowsUntil
		}
	}
	a.allowed.Store(&allowed)
	return err
}

// change edits an approval, and lets those who wait know.
func (a *Approvals) change(ctx context.Context, id string, edit func(*store.Approval) error) error {
	a.deciding.Lock()
	defer a.deciding.Unlock()
	ctx = context.WithoutCancel(ctx)
	_, err := a.Store.ChangeApproval(ctx, id, edit)
	if err == nil {
		err = a.reload(ctx)
		a.wake()
	}
	return err
}

func (a *Approvals) wake() { close(*a.decided.Swap(new(make(chan struct{})))) }

// revisionOf stands for a source's settings and for one tool as it would run, even while its update waits.
func (a *Approvals) revisionOf(entry *Entry, userID, tool string) string {
	var definition wire.Value
	if item := entry.ListingFor(userID).Unreviewed().Find(Tools, tool); item != nil {
		definition = wire.Normalized(item.Definition())
	}
	return a.Store.Sealer.Digest([]byte(entry.Settings), definition)
}

// allows reports whether a standing allowance covers a tool.
func (a *Approvals) allows(key allowance) bool { return !a.Store.Expired((*a.allowed.Load())[key]) }

// statusOf returns how an approval stands now.
func (a *Approvals) statusOf(held store.Approval) string {
	switch {
	case held.Status != store.ApprovalPending && held.Status != store.ApprovalApproved:
		return held.Status
	case a.Store.Expired(held.ExpiresAt):
		return approvalExpired
	case !a.isCurrent(held):
		return store.ApprovalLapsed
	}
	return held.Status
}

func (a *Approvals) isCurrent(held store.Approval) bool {
	entry := a.Catalog.snapshot().entries[held.SourceID]
	return entry != nil && a.revisionOf(entry, held.UserID, held.Tool) == held.Revision
}

// Wait returns when an approval is no longer pending or its tool has been allowed, or with the context's error.
func (a *Approvals) Wait(ctx context.Context, id string) error {
	for {
		decided := *a.decided.Load()
		held, err := a.Store.ApprovalState(ctx, id)
		if errors.Is(err, store.ErrNotFound) || err == nil && (a.statusOf(held) != store.ApprovalPending || a.allows(allowance{held.UserID, held.SourceID, held.Tool, held.Revision})) {
			return nil
		} else if err != nil && a.Catalog.Replicas == nil { // A database on another machine may be back soon.
			return err
		}
		select {
		case <-decided:
		case <-time.After(5 * time.Second): // Nothing announces that one has expired or lapsed.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Withdraw drops an approval whose call will not come again. What it allows beyond that call stays.
func (a *Approvals) Withdraw(ctx context.Context, id string) error {
	err := a.change(ctx, id, func(held *store.Approval) error {
		withdraw(held)
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// noteLapses stores which of some approvals have lapsed, so that they stay so if their source changes back.
func (a *Approvals) noteLapses(ctx context.Context, approvals []store.Approval) error {
	stands := func(each store.Approval) bool {
		waits := each.Status == store.ApprovalPending || each.Status == store.ApprovalApproved
		return !waits && each.AllowsUntil == nil || a.isCurrent(each)
	}
	if approvals = slices.DeleteFunc(slices.Clone(approvals), stands); len(approvals) == 0 {
		return nil
	}
	// One may be of a version of its source that this replica has yet to read.
	if err := a.Catalog.Replicas.CatchUp(ctx); err != nil {
		return err
	}
	for _, each := range slices.DeleteFunc(approvals, stands) {
		err := a.change(ctx, each.ID, func(held *store.Approval) error {
			if a.statusOf(*held) == store.ApprovalLapsed {
				held.Status = store.ApprovalLapsed
			}
			held.Match, held.AllowsUntil = nil, nil
			return nil
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func withdraw(held *store.Approval) {
	if held.Match = nil; held.Status == store.ApprovalPending || held.Status == store.ApprovalApproved {
		held.Status = store.ApprovalWithdrawn
	}
	// A call that waits for its client's input goes no further.
	held.Round += held.Round % 2
}
