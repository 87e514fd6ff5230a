package rest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

func levelOf(selection store.Selection) api.ApprovalLevel {
	if selection.Approval == "" && selection.AllowWrites {
		return api.ApprovalLevelNone
	}
	return cmp.Or(api.ApprovalLevel(selection.Approval), api.ApprovalLevelWrites)
}

func isDestructive(e *api.Endpoint) bool { return *e.IsWrite && e.Method != http.MethodPost }

// requiredBy says whether an endpoint needs approval unless someone overrides that.
func requiredBy(selection store.Selection, e *api.Endpoint) *bool {
	return new(tools.Requires(store.ApprovalRules{Level: string(levelOf(selection))}, &tools.Tool{ReadOnly: !*e.IsWrite, Destructive: isDestructive(e)}))
}

// withLevel gives endpoints a new level, except those that were set by hand: the ones that differ from the old
// level, or did from an earlier one.
func withLevel(old store.Selection, level api.ApprovalLevel, endpoints []api.Endpoint) store.Selection {
	next, byHand := old, map[string]bool{}
	next.Approval, next.Overridden = string(level), nil
	for _, id := range old.Overridden {
		byHand[id] = true
	}
	for i := range endpoints {
		if e := &endpoints[i]; byHand[e.ID] || *e.RequiresApproval != *requiredBy(old, e) {
			next.Overridden = append(next.Overridden, e.ID)
		} else {
			e.RequiresApproval = requiredBy(next, e)
		}
	}
	return next
}

// stillOverridden leaves out the ids of the endpoints that are gone, or have been set anew.
func stillOverridden(ids []string, before, after []api.Endpoint) []string {
	type setting struct {
		id       string
		required bool
	}
	was, kept := map[setting]bool{}, map[string]bool{}
	for _, e := range before {
		was[setting{e.ID, *e.RequiresApproval}] = true
	}
	for _, e := range after {
		kept[e.ID] = was[setting{e.ID, *e.RequiresApproval}]
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !kept[id] })
}
