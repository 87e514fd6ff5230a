package compose

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// workshop is a registry on a real store, with one draft.
type workshop struct {
	*Registry
	caller *tools.Caller
	id     string
}

func newWorkshop(t *testing.T) workshop {
	db, catalog, logger := must(store.Open(t.Context(), store.Config{Dir: t.TempDir()})), new(tools.Catalog), slog.New(slog.DiscardHandler)
	gate := &tools.Gate{
		Log:       tools.NewCallLog(db, catalog, tools.Retention{Age: time.Hour, Rows: 1000}, logger),
		Approvals: must(tools.OpenApprovals(t.Context(), tools.ApprovalsConfig{Store: db, Catalog: catalog})), Announce: func(tools.Event) {},
	}
	operator := must(db.EnsureOperator(t.Context()))
	w := workshop{caller: &tools.Caller{UserID: operator.UserID, OrganizationID: operator.OrganizationID}}
	w.Registry = must(Open(t.Context(), Config{
		Store: db, Catalog: catalog, Gate: gate, Logger: logger, Patience: time.Minute, StillValid: func(context.Context, *tools.Caller) error { return nil },
	}))
	t.Cleanup(func() {
		w.Close(time.Now())
		gate.Log.Close()
		_ = db.Close()
	})
	must(0, w.caller.ReadRights(t.Context(), db))
	w.id = must(w.Create(t.Context(), w.caller, api.NewComposition{Name: "draft"})).ID
	return w
}

func (w workshop) try(ctx context.Context, nodes []api.CompositionNode, edges []api.CompositionEdge) api.CompositionRun {
	must(w.Update(ctx, w.caller, w.id, api.CompositionChange{Nodes: &nodes, Edges: &edges}))
	return must(w.Run(ctx, w.caller, w.id, api.NewCompositionRun{}))
}

// model says in terms of paths which nodes are skipped.
type model struct {
	edges []api.CompositionEdge
	// values holds each condition's label.
	values map[string]string
}

// leads reports whether a path leads to a node from one of a condition's labels.
func (m model) leads(condition, label, to string) bool {
	return slices.ContainsFunc(m.edges, func(e api.CompositionEdge) bool {
		return e.Target == to && (e.Source == condition && e.Label == label || m.leads(condition, label, e.Source))
	})
}

// bars reports whether a path leads to a node from an edge that a condition did not take, with no join on it.
func (m model) bars(condition, id string, isSkipped map[string]bool) (isBarred bool) {
	taken := m.values[condition]
	for _, e := range m.edges {
		if e.Target != id || isSkipped[condition] {
			continue
		}
		isFollowed := !isSkipped[e.Source] && e.Label == m.values[e.Source]
		if isFollowed && (e.Source == condition || m.leads(condition, taken, e.Source)) {
			return false
		}
		isBarred = isBarred || e.Source == condition || m.bars(condition, e.Source, isSkipped)
	}
	return isBarred
}

func TestSkipsFollowTheModel(t *testing.T) {
	w := newWorkshop(t)
	rapid.Check(t, func(t *rapid.T) {
		m := model{values: map[string]string{}}
		var nodes []api.CompositionNode
		for i := range rapid.IntRange(4, 10).Draw(t, "nodes") {
			n, expression := api.CompositionNode{ID: fmt.Sprint("n", i), Type: api.CompositionNodeTypeTRANSFORM}, rapid.SampledFrom([]string{"0", "false", "0", "true"}).Draw(t, "value")
			if n.Config = api.RawObject(`{"expression":"` + expression + `"}`); expression != "0" {
				n.Type, m.values[n.ID] = api.CompositionNodeTypeCONDITION, expression
			}
			for range min(i, rapid.IntRange(0, 3).Draw(t, "edges")) {
				e := api.CompositionEdge{Source: rapid.SampledFrom(nodes).Draw(t, "source").ID, Target: n.ID}
				if m.values[e.Source] != "" {
					e.Label = strconv.FormatBool(rapid.Bool().Draw(t, "label"))
				}
				m.edges = append(m.edges, e)
			}
			nodes = append(nodes, n)
		}
		got, want := map[string]bool{}, map[string]bool{}
		for _, s := range w.try(t.Context(), nodes, m.edges).Trace {
			got[s.NodeID] = s.Status == skipped
		}
		for _, n := range nodes {
			for condition, taken := range m.values {
				want[n.ID] = want[n.ID] || m.bars(condition, n.ID, want)
				other := strconv.FormatBool(taken == "false")
				if !got[condition] && !got[n.ID] && m.leads(condition, other, n.ID) && !m.leads(condition, taken, n.ID) {
					t.Fatalf("%s ran although %s was %s, in %v", n.ID, condition, taken, m.edges)
				}
			}
			if isSkipped, isTraced := got[n.ID]; !isTraced || isSkipped != want[n.ID] {
				t.Fatalf("skipped are %v, want %v, with %v in %v", got, want, m.values, m.edges)
			}
		}
	})
}

type panicking struct{ onlyTools }

func (panicking) Call(context.Context, *tools.Request) (*wire.Message, error) { panic("a secret") }

func TestAPanicFailsOnlyItsRun(t *testing.T) {
	w := newWorkshop(t)
	var offer tools.Offer
	offer.Lists[tools.Tools] = []wire.Value{wire.Value(`{"name":"write","inputSchema":{"type":"object"}}`)}
	w.Catalog.Publish(&tools.Entry{ID: "faulty", Slug: "faulty", Owner: tools.Owner(w.caller.UserID), Source: panicking{}, Connected: true, Listing: tools.NewListing("faulty", offer)}, 0, "")
	for _, isEndFaulty := range []bool{false, true} {
		if isEndFaulty {
			w.Gate.Announce = func(tools.Event) { panic("a secret") }
		}
		for config, where := range map[string]string{`{"tool":"faulty__write"}`: "node n: ", `{"tool":"faulty__write","forEach":"[1, 2]"}`: "node n, item 0: "} {
			run := w.try(t.Context(), []api.CompositionNode{{ID: "n", Type: api.CompositionNodeTypeMCPSERVER, Config: api.RawObject(config)}}, nil)
			if run.Status != failed || !strings.HasPrefix(run.Error, where+"outcome unknown: internal error") || strings.Contains(run.Error, "secret") {
				t.Errorf("%s gave %s: %s", config, run.Status, run.Error)
			}
		}
	}
}

func TestAPageThatCannotBeEncodedIsAnError(t *testing.T) {
	w := newWorkshop(t)
	r := w.newRun(w.newVersion(w.composition(w.id), 0, frozen{}), history{steps: map[stepKey]step{}}, nil)
	defer r.saver.Stop()
	must(0, r.note(&step{Value: api.RawValue(strings.Repeat("[", 9999) + strings.Repeat("]", 9999))}, succeeded))
	if err := r.save(); !errors.Is(err, errUnsaved) {
		t.Errorf("saving gave %v", err)
	}
}
