package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
)

// ActionChange is the action of a change to configuration. The row's tool names the operation.
const ActionChange = "change"

// Interfaces that change configuration.
const (
	ViaREST    = "rest"
	ViaConsole = "console"
	ViaShell   = "shell"
)

// Act describes a change that is about to be made.
type Act struct {
	Via, Operation string
	// IDs name what it acts on, from the outermost thing to the target.
	IDs []string
	// Personal keeps it from an organization's admins, although it names something of theirs.
	Personal bool
}

// Change is an act that is on disk and has no outcome yet. It is for one goroutine, which must end it.
type Change struct {
	log      *CallLog
	caller   *Caller
	personal bool
	start    time.Time
	row      store.Call
}

// Begin puts an act on disk. If that fails, the act must not be done.
func (l *CallLog) Begin(ctx context.Context, caller *Caller, act Act) (*Change, error) {
	c := &Change{log: l, caller: caller, personal: act.Personal, start: time.Now()}
	c.row = l.newRow(caller, act.Via, ActionChange, c.start)
	c.row.Tool, c.row.Outcome = act.Operation, OutcomeUnknown
	for _, id := range act.IDs {
		if err := c.aim(ctx, id); err != nil {
			return nil, err
		}
	}
	c.hideForeignOwner()
	return c, l.commit(c.row)
}

// hideForeignOwner keeps the row of an outsider who names an organization's thing from telling them whose it is.
func (c *Change) hideForeignOwner() {
	if owner := c.row.OwnerID; owner != c.caller.OrganizationID && !c.caller.Sees(Owner(owner)) {
		c.row.OwnerID = ""
	}
}

// aim makes an id the target. The first ids that have a source and an organization give the row those.
func (c *Change) aim(ctx context.Context, id string) (err error) {
	if id == "" || credentialValue.MatchString(id) {
		return nil
	}
	c.row.TargetID = strings.ToValidUTF8(fmt.Sprintf("%.200s", id), "\ufffd")
	if _, unknown := c.log.catalog.Find(c.caller, id); unknown == nil {
		c.row.SourceID = cmp.Or(c.row.SourceID, id)
	}
	if c.row.OwnerID == "" && !c.personal {
		c.row.OwnerID, err = c.log.store.OrganizationOf(ctx, id)
	}
	return err
}

// credentialValue matches our keys, tokens and links, which someone may give where an id belongs.
var credentialValue = regexp.MustCompile(`^ty[a-z]?_`)

// Reached names the target that the act created or found. An empty id changes nothing.
func (c *Change) Reached(ctx context.Context, id string) {
	if err := c.aim(context.WithoutCancel(ctx), id); err != nil {
		c.log.logger.ErrorContext(ctx, "the organization of a change cannot be found", "operation", c.row.Tool, "error", err)
	}
	if c.row.OwnerID != id { // The caller's roles do not yet have an organization that they just created.
		c.hideForeignOwner()
	}
}

// Item adds a row for one of several things that the act reached, unless the caller had no right to change it.
func (c *Change) Item(ctx context.Context, id string, ok bool) {
	item := *c
	item.row.ID = c.log.nextID(c.start)
	if item.Reached(ctx, id); ok {
		item.finish(OutcomeOK)
	} else if item.row.OwnerID == "" || c.caller.Manages(Owner(item.row.OwnerID)) {
		item.finish(OutcomeFailed)
	}
}

// EndAs is End for an act that may have created its own user.
func (c *Change) EndAs(userID string, err error) {
	c.row.UserID = cmp.Or(userID, c.row.UserID)
	c.End(err)
}

// End records the outcome. So that refusals cannot push other rows out, it takes back the row of an act on
// an unknown id, and those of a user who has been refused too often.
func (c *Change) End(err error) {
	result := changeOutcome(err)
	if HasCode(err, CodeNotFound) || result == OutcomeRefused && !c.log.refusals.admit(c.row.UserID) {
		if c.log.store.DeleteCall(context.Background(), c.row.ID) == nil {
			return
		}
	}
	c.finish(result)
}

func (c *Change) finish(outcome string) {
	c.row.DurationUs, c.row.Outcome = time.Since(c.start).Microseconds(), outcome
	c.log.add(c.row)
}

var refusalCodes = []Code{
	CodeValidation, CodeBadRequest, CodeUnauthorized, CodeForbidden, CodeNotFound, CodeConflict, CodeGone, CodeTooLarge, CodeRateLimited,
}

func changeOutcome(err error) string {
	if err == nil {
		return OutcomeOK
	} else if failure, ok := errors.AsType[*Error](err); ok && slices.Contains(refusalCodes, failure.Code) {
		return OutcomeRefused
	}
	return outcome(nil, err)
}

// refusalsPerHour is how many of one user's refused changes the log keeps.
const refusalsPerHour = 60

// refusals counts this hour's refused changes by user. The zero value is ready for concurrent use.
type refusals struct {
	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (r *refusals) admit(userID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > time.Hour {
		r.since, r.counts = time.Now(), map[string]int{}
	}
	r.counts[userID]++
	return r.counts[userID] <= refusalsPerHour
}

// RecordFromShell logs a change that a command makes in the database itself, with the gateway up or down.
// The act returns its target's id.
func RecordFromShell(ctx context.Context, db *store.Store, who store.Member, operation string, act func() (string, error)) error {
	// A running gateway numbers the rows of a microsecond from zero, so this one is well above those.
	const ownNumber = 1000
	start := time.Now()
	row := store.Call{
		ID: store.CallID(start) + ownNumber, UserID: who.UserID, OrganizationID: who.OrganizationID,
		Via: ViaShell, Action: ActionChange, Tool: operation, StartedUs: start.UnixMicro(), Outcome: OutcomeUnknown,
	}
	if err := db.SaveCalls(ctx, []store.Call{row}); err != nil {
		return fmt.Errorf("nothing was done, because the call log cannot be written: %w", err)
	}
	target, err := act()
	row.TargetID, row.DurationUs, row.Outcome = target, time.Since(start).Microseconds(), changeOutcome(err)
	ctx = context.WithoutCancel(ctx)
	return errors.Join(err, db.SaveCalls(ctx, []store.Call{row}), db.AppendJournal(ctx, []store.Mark{markOf(&row)}))
}
