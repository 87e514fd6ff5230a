package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// run is one execution of a version.
type run struct {
	registry *Registry
	version  *version
	id       string
	// parent is nil for the outermost run, whose allowance the others share.
	parent    *run
	allowance *allowance
	// life ends when no node may start or wait any more. A write that is under way may still finish, so that
	// its outcome is known, until writing ends too.
	life, writing  context.Context
	halt, cutShort context.CancelFunc
	// done is closed when the run has ended, or has been put away for the next start.
	done chan struct{}
	// isDiscarded is set once its rows have been removed.
	isDiscarded atomic.Bool
	// isShared is set once other replicas know of its ticket, and isTakenOver once one of them attends to it.
	isShared, isTakenOver atomic.Bool

	// saving is taken before mu, and guards pages and isBroken.
	saving   sync.Mutex
	isBroken bool

	mu sync.Mutex
	history
	size     int
	unsaved  map[stepKey]bool
	saver    *time.Timer
	children map[*run]bool
	// ticket is set once a repeated call would join the run. None is given after isClosing.
	ticket    *ticket
	isClosing bool
	// paused is closed and replaced when the run or one within it begins to wait for an approval.
	paused chan struct{}
	// lastCalled is when a client last called for the run.
	lastCalled time.Time

	rights rights
}

// allowance is what a run and those within it may still do.
type allowance struct {
	calls atomic.Int64
	slots chan struct{}
	// fate is settled by the first write or by the caller's leaving, whichever comes first.
	fate atomic.Int32
}

const (
	unsettled = iota
	committed
	abandoned
)

// commit comes before a write, and reports whether that may be sent.
func (a *allowance) commit() bool {
	a.fate.CompareAndSwap(unsettled, committed)
	return a.fate.Load() == committed
}

// abandon reports whether nothing has been written, and if so, nothing will be.
func (a *allowance) abandon() bool {
	a.fate.CompareAndSwap(unsettled, abandoned)
	return a.fate.Load() == abandoned
}

func (g *Registry) newRun(v *version, past history, parent *run) *run {
	r := &run{
		registry: g, version: v, id: past.record.ID, parent: parent, history: past, lastCalled: past.record.StartedAt,
		done: make(chan struct{}), paused: make(chan struct{}), unsaved: map[stepKey]bool{}, children: map[*run]bool{},
	}
	for _, s := range r.steps {
		r.size += sizeOf(s)
	}
	r.writing, r.cutShort = context.WithCancel(g.writing)
	r.life, r.halt = context.WithCancel(g.life)
	r.saver = time.AfterFunc(maxRunTime, func() { _ = r.contain(r.save) }) // The next write finds the run broken.
	if parent == nil {
		r.allowance = &allowance{slots: make(chan struct{}, maxParallel)}
		return r
	}
	r.allowance = parent.allowance
	parent.mu.Lock()
	defer parent.mu.Unlock()
	parent.children[r] = true
	return r
}

func (r *run) depth() int {
	if r.parent == nil {
		return 1
	}
	return r.parent.depth() + 1
}

// within returns the unfinished runs that the run has called.
func (r *run) within() []*run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.children))
}

// end settles the outcome, unless it is settled, and halts the nodes.
func (r *run) end(how ending) {
	r.mu.Lock()
	r.ending = cmp.Or(r.ending, &how)
	r.mu.Unlock()
	r.halt()
}

// cancel ends a run with those within it, and does not wait for their writes.
func (r *run) cancel(why string) {
	r.end(ending{Status: cancelled, Error: why})
	r.cutShort()
	for _, child := range r.within() {
		child.cancel(why)
	}
}

func (r *run) failAt(s step) {
	where := "node " + s.NodeID
	if s.Index != nil {
		where += fmt.Sprintf(", item %d", *s.Index)
	}
	r.end(ending{Status: failed, Error: where + ": " + s.Error, nodeID: s.NodeID})
}

var errInternal = errors.New("internal error; the gateway's log has the cause")

// contain turns a panic into the failure of this run. Every goroutine of a run does its work in it.
func (r *run) contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = r.explainPanic(cause)
			r.end(ending{Status: failed, Error: err.Error()})
		}
	}()
	return work()
}

func (r *run) explainPanic(cause any) error {
	r.registry.Logger.Error("a run panicked", "run", r.id, "panic", cause, "stack", string(debug.Stack()))
	return errInternal
}

// execute takes a run as far as it can go.
func (r *run) execute() {
	defer r.release()
	_ = r.contain(r.advance) // A failure is the run's ending.
	if errors.Is(r.contain(r.conclude), errInternal) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.record.Status, r.record.FinishedAt = string(r.ending.Status), new(store.Now()) // Those who wait are still told.
	}
}

func (r *run) advance() error {
	expire := func() {
		r.end(ending{Status: failed, Error: "the run did not finish within the limit of 24 hours"})
	}
	left := r.record.StartedAt.Add(maxRunTime).Sub(r.registry.Store.Now())
	if left <= 0 {
		expire()
	}
	defer time.AfterFunc(left, expire).Stop()
	p, err := r.version.plan()
	if err != nil {
		r.end(ending{Status: failed, Error: err.Error()})
	} else if end, complete := r.walk(p); complete {
		r.end(end)
	}
	return err
}

// conclude stores a run's end, or if it has none because the gateway is stopping, its steps.
func (r *run) conclude() error {
	r.mu.Lock()
	end := r.ending
	r.mu.Unlock()
	if end == nil || r.isAnothers() {
		return r.save()
	}
	r.finish(end)
	return nil
}

// finish withdraws what a run has left open, and stores its end.
func (r *run) finish(end *ending) {
	for _, child := range r.within() {
		child.end(ending{Status: cancelled, Error: "the run that called it has ended"})
		<-child.done
	}
	r.mu.Lock()
	r.isClosing = true
	steps, record, awaited := slices.Collect(maps.Values(r.steps)), r.record, r.ticket != nil && end.Status != cancelled
	r.mu.Unlock()
	for _, s := range steps {
		if s.ApprovalID != "" && s.Status != succeeded {
			if err := r.registry.Gate.Approvals.Withdraw(context.Background(), s.ApprovalID); err != nil {
				r.registry.Logger.Error("a run's approval cannot be withdrawn", "run", r.id, "error", err)
			}
		}
		if s.Status == running || s.Status == waiting {
			_ = r.note(&s, cancelled) // Only a step that goes on can be refused.
		}
	}
	record.Status, record.FinishedAt = string(end.Status), new(store.Now())
	if awaited {
		r.noteCallsElsewhere()
		record.AwaitedUntil = r.keptUntil()
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	_ = r.addPage(record, end, false) // Those who wait are still told what happened.
	r.mu.Lock()
	r.record = record
	r.mu.Unlock()
	if end.Status == failed && r.parent == nil {
		text := "A run of " + r.version.toolName() + " failed"
		if end.nodeID != "" {
			text += fmt.Sprintf(" at node %q", end.nodeID)
		}
		r.registry.Gate.Announce(tools.Event{Type: "run.failed", ID: r.id, Owner: tools.Owner(record.UserID), Text: text + "."})
	}
}

func (r *run) release() {
	r.halt()
	r.cutShort()
	r.saver.Stop()
	if r.parent != nil {
		r.parent.mu.Lock()
		delete(r.parent.children, r)
		r.parent.mu.Unlock()
	}
	r.registry.forget(r)
	close(r.done)
}

// pause tells those who wait for the run, or for one around it.
func (r *run) pause() {
	if r.parent != nil {
		r.parent.pause()
		return
	}
	r.registry.makeJoinable(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.paused)
	r.paused = make(chan struct{})
}

func (r *run) nextPause() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.paused
}

// approvals returns what the run and those within it wait for.
func (r *run) approvals() (pending []api.CompositionApproval) {
	r.mu.Lock()
	for _, s := range r.steps {
		if s.Status == waiting {
			pending = append(pending, r.registry.approvalOf(s))
		}
	}
	r.mu.Unlock()
	for _, child := range r.within() {
		pending = append(pending, child.approvals()...)
	}
	slices.SortFunc(pending, func(a, b api.CompositionApproval) int { return cmp.Compare(a.ID, b.ID) })
	return pending
}

func (g *Registry) approvalOf(s step) api.CompositionApproval {
	return api.CompositionApproval{ID: s.ApprovalID, Tool: s.Tool, URL: g.Gate.Approvals.Origin + tools.ApprovalPath + s.ApprovalID}
}

func (r *run) show() api.CompositionRun {
	pending := r.approvals()
	r.mu.Lock()
	defer r.mu.Unlock()
	return whileWaiting(r.present(), pending)
}

func whileWaiting(shown api.CompositionRun, pending []api.CompositionApproval) api.CompositionRun {
	if pending != nil && shown.FinishedAt == nil {
		shown.Status, shown.Approvals = waiting, pending
	}
	return shown
}

// outcome is nil for a run that has not ended.
func (r *run) outcome() *ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record.FinishedAt == nil {
		return nil
	}
	return r.ending
}

// rightsLast is how long a run goes by the rights that it last read.
const rightsLast = 5 * time.Second

// rights is who a run calls as.
type rights struct {
	sync.Mutex
	caller *tools.Caller
	read   time.Time
}

var errRightsLost = errors.New("the run's credential has been revoked, or its user has left the organization")

// caller returns the run's caller with their present rights, read again if they may have changed.
func (r *run) caller(hasWaited bool) (*tools.Caller, error) {
	r.rights.Lock()
	defer r.rights.Unlock()
	caller := r.rights.caller
	select {
	case <-caller.Revoked:
	default:
		if !hasWaited && time.Since(r.rights.read) < rightsLast {
			return caller, nil
		}
	}
	fresh := *caller
	fresh.Revoked = nil
	var err error
	if fresh.IsProgram {
		fresh.Roles = map[string]store.Role{fresh.OrganizationID: store.RoleMember}
	} else {
		err = fresh.ReadRights(r.life, r.registry.Store)
	}
	if err == nil {
		err = r.registry.StillValid(r.life, &fresh)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, errRightsLost
	} else if err != nil {
		return nil, r.explain(err)
	}
	r.rights.caller, r.rights.read = &fresh, time.Now()
	return &fresh, nil
}

// explain returns what the run's user may be told of a call's error.
func (r *run) explain(err error) error {
	if failure, ok := errors.AsType[*tools.Error](err); ok {
		return errors.New(failure.Explained())
	} else if fault, ok := errors.AsType[*wire.Error](err); ok {
		return fmt.Errorf("the server refused: %s (JSON-RPC error %d)", fault.Message, fault.Code)
	} else if r.life.Err() != nil {
		return errHalted
	}
	r.registry.Logger.Error("a run's call failed", "run", r.id, "error", err)
	return errInternal
}
