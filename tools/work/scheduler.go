package work

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolyard-mcp/toolyard/store"
)

const (
	// tick is how often the database is asked what is due. Polling the wall clock also holds through a suspend.
	tick = time.Second
	// maxMissed is how many slots of one absence get a row each. One more row counts the rest.
	maxMissed = 100
)

// Schedule starts the runs that are due and follows them, until the context ends. Everything that it needs is
// stored, so after a restart it goes on where it was.
func (s *Service) Schedule(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	// One job at a time sees to an automation or a host, so a slow host holds up only its own.
	var busy sync.Map
	begin := func(id string, job func(context.Context, string) error) {
		if _, taken := busy.LoadOrStore(id, true); !taken {
			working.Go(func() {
				defer busy.Delete(id)
				s.report(ctx, job(ctx, id))
			})
		}
	}
	for {
		ids, err := s.store.BusyAutomations(ctx)
		s.report(ctx, err)
		for _, id := range ids {
			begin(id, s.tendAlone)
		}
		for id := range s.Hosts.unswept.Range {
			begin(id.(string), s.sweep)
		}
		select {
		case <-time.After(tick):
		case <-s.nudged:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) nudge() {
	select {
	case s.nudged <- struct{}{}:
	default:
	}
}

// report ignores an automation that was removed or changed meanwhile.
func (s *Service) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) {
		s.logger.Error("an automation cannot be run", "error", err)
	}
}

func (s *Service) tend(ctx context.Context, id string) error {
	a, err := s.store.Automation(ctx, id)
	if err != nil {
		return err
	}
	if a.Enabled && a.NextRunAt != nil && s.store.Expired(*a.NextRunAt) {
		if err := s.claim(ctx, a); err != nil {
			return err
		}
	}
	owner, err := s.callerFor(ctx, a.UserID, a.OrganizationID)
	if err != nil {
		return err
	}
	return runs{s, a, owner}.advance(ctx)
}

func (s *Service) newRun(a store.Automation, slot time.Time) store.Run {
	return store.Run{ID: uuid.NewString(), AutomationID: a.ID, Title: a.Name, ScheduledFor: slot, Status: runQueued, Open: true, CreatedAt: s.store.Now()}
}

// claim records every slot that is due. The latest is queued, and the others were missed.
func (s *Service) claim(ctx context.Context, a store.Automation) error {
	parsed, err := scheduleOf(a)
	if err != nil {
		return fmt.Errorf("%s: %w", a.ID, err)
	}
	now, due, unlisted := s.store.Now(), []time.Time{*a.NextRunAt}, 0
	var next *time.Time
	for slot := range parsed.After(*a.NextRunAt) {
		if slot.After(now) {
			next = &slot
			break
		}
		if due = append(due, slot); len(due) > maxMissed+1 {
			due, unlisted = due[1:], unlisted+1
		}
	}
	var runs []store.Run
	miss := func(slot time.Time, cause string) {
		run := s.newRun(a, slot)
		run.Status, run.Open, run.Error = runMissed, false, &cause
		runs = append(runs, run)
	}
	if unlisted > 0 {
		miss(*a.NextRunAt, fmt.Sprintf("the gateway was away for %d slots from this one on, which are not listed", unlisted))
	}
	for _, slot := range due[:len(due)-1] {
		miss(slot, "the gateway was away")
	}
	return s.store.ClaimSlots(ctx, a, append(runs, s.newRun(a, due[len(due)-1])), next)
}
