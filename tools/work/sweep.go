package work

import (
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
)

// sweepSoon has the scheduler sweep every host that is online. One that is not is swept when it connects.
func (h *Hosts) sweepSoon() {
	for _, record := range h.all() {
		h.unswept.Store(record.ID, true)
	}
}

// all returns each host once.
func (h *Hosts) all() (all []store.Host) {
	for holder, records := range *h.current.Load() {
		all = append(all, slices.DeleteFunc(slices.Clone(records), func(record store.Host) bool { return record.UserID != holder })...)
	}
	return all
}

// sweep has a host drop the runs whose automation, or whose owner's right to the host, is gone. The host is
// asked first: a run is stored before it is sent, so one that starts meanwhile is never taken for such a one.
func (s *Service) sweep(ctx context.Context, id string) error {
	s.Hosts.unswept.Delete(id)
	all := s.Hosts.all()
	i := slices.IndexFunc(all, func(record store.Host) bool { return record.ID == id })
	if i < 0 {
		return nil
	}
	gateway := &tools.Caller{}
	there, err := on(ctx, s.Hosts, gateway, all[i], host.ListRuns, host.Nothing{}, nil)
	if isAway(err) || err == nil && len(there) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	held, err := s.store.RunsHeldOn(ctx, id)
	if err != nil {
		return err
	}
	slices.Sort(held)
	for _, runID := range there {
		if _, known := slices.BinarySearch(held, runID); !known {
			if _, err := on(ctx, s.Hosts, gateway, all[i], host.DropRun, host.RunID{RunID: runID}, nil); !isAway(err) {
				s.report(ctx, err)
			}
		}
	}
	return nil
}
