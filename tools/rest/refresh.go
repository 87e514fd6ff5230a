package rest

import (
	"bytes"
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Refresh reads an integration's document again. A failure changes nothing.
func (r *Registry) Refresh(ctx context.Context, caller *tools.Caller, id string) (outcome api.RefreshOutcome, err error) {
	err = r.change(ctx, caller, id, func(in *slot, current *integration) error {
		record := current.record
		if _, err := current.tools.whole(); err != nil {
			return err
		} else if record.Access.Spec.URL == "" {
			return tools.Errorf(tools.CodeBadRequest, "%s has no specUrl to read again", record.Slug).WithHint("Add it again from its URL.")
		}
		m := merger{selection: record.Selection, known: setOf(record.Selection.Offered)}
		// Only what is or could become an endpoint is read, so that schemas get the room that they had at first.
		parsed, err := r.parse(ctx, record.Access.Spec, api.DocumentSource{}, m.wanted(current.endpoints()))
		if err != nil {
			return err
		}
		endpoints := m.merge(current.endpoints(), parsed.Endpoints)
		if len(parsed.Endpoints) == 0 || len(endpoints) == 0 {
			return tools.Errorf(tools.CodeBadRequest, "the document no longer has any of the operations of %s, so nothing was changed", record.Slug)
		}
		record.UpdatedAt, record.Selection.Offered = store.Now(), m.offered
		next, warnings, err := r.build(ctx, record, endpoints)
		if err == nil {
			err = r.save(ctx, next, true, parsed.RawSpec)
		}
		if err != nil {
			return err
		}
		var changed tools.KindSet
		if len(m.added)+len(m.changed)+len(m.removed) > 0 {
			changed = toolsChanged
		}
		r.publish(in, next, changed)
		outcome = api.RefreshOutcome{
			Added: append([]string{}, m.added...), Changed: append([]string{}, m.changed...), Removed: append([]string{}, m.removed...),
			Warnings: mergeNotes(withoutNoServer(parsed.Warnings), warnings), Skipped: parsed.Skipped, Integration: next.present(caller, true),
		}
		return nil
	})
	return outcome, err
}

// merger brings a document's new operations together with the endpoints that a user has.
type merger struct {
	selection store.Selection
	// known holds the routes of the document as it was, and offered those that it has now.
	known                   map[string]bool
	offered                 []string
	added, changed, removed []string
}

func routeOf(e api.Endpoint) string { return document.Route(e.Method, e.Path) }

func (m *merger) wanted(current []api.Endpoint) func(document.Candidate) bool {
	have, selects := map[string]bool{}, chooser(m.selection)
	for _, e := range current {
		have[routeOf(e)], have[e.OperationID] = true, true
	}
	return func(c document.Candidate) bool {
		m.offered = append(m.offered, c.Route)
		return have[c.Route] || have[c.OperationID] || !m.known[c.Route] && selects(c)
	}
}

// merge matches endpoints by route, and then by operationId for one that moved. An endpoint that was never
// in the document is the user's own, and stays.
func (m *merger) merge(current, fresh []api.Endpoint) (merged []api.Endpoint) {
	byRoute, byID := map[string][]int{}, map[string]int{}
	for i, e := range fresh {
		byRoute[routeOf(e)], byID[e.OperationID] = append(byRoute[routeOf(e)], i), i
	}
	inUse := map[string]bool{}
	for _, old := range current {
		inUse[routeOf(old)] = true
	}
	matched := map[int]bool{}
	for _, old := range current {
		i, found := byID[old.OperationID]
		if same := byRoute[routeOf(old)]; same != nil && (!found || !slices.Contains(same, i)) {
			i, found = same[0], true
		} else if found && same == nil {
			found = m.known[routeOf(old)] && !inUse[routeOf(fresh[i])]
		}
		switch {
		case found:
			matched[i], merged = true, append(merged, m.carryOver(old, fresh[i]))
		case m.known[routeOf(old)]:
			m.removed = append(m.removed, old.OperationID)
		default:
			merged = append(merged, old)
		}
	}
	ids, operationIDs := map[string]bool{}, map[string]bool{}
	for _, e := range merged {
		ids[e.ID], operationIDs[e.OperationID] = true, true
	}
	for i, e := range fresh {
		if matched[i] {
			continue
		}
		e.ID, e.OperationID = document.Unique(e.ID, ids), document.Unique(e.OperationID, operationIDs)
		e.Enabled, e.RequiresApproval = new(!m.selection.ByHand), requiredBy(m.selection, &e)
		merged, m.added = append(merged, e), append(m.added, e.OperationID)
	}
	keepToolNames(current, merged)
	return merged
}

// keepToolNames pins the name of each tool that would change because a rival for it came or went.
func keepToolNames(before, after []api.Endpoint) {
	had := map[string]string{}
	for i, name := range toolNames(before) {
		had[before[i].OperationID] = name
	}
	for i, name := range toolNames(after) {
		if old, existed := had[after[i].OperationID]; existed && old != name {
			after[i].CustomName = old
		}
	}
}

// carryOver keeps an endpoint's names, so that its tool's stays, and the user's choices. A choice made for
// one method does not hold for another.
func (m *merger) carryOver(old, fresh api.Endpoint) api.Endpoint {
	fresh.ID, fresh.OperationID, fresh.CustomName, fresh.PublicName, fresh.Enabled = old.ID, old.OperationID, old.CustomName, old.PublicName, old.Enabled
	if fresh.RequiresApproval = requiredBy(m.selection, &fresh); fresh.Method == old.Method {
		fresh.IsWrite, fresh.RequiresApproval = old.IsWrite, old.RequiresApproval
	}
	if !bytes.Equal(wire.Marshal(old), wire.Marshal(fresh)) {
		m.changed = append(m.changed, fresh.OperationID)
	}
	return fresh
}
