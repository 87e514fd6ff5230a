package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	listedRuns  = 20
	listedItems = 10
	// stepText is how much is shown of each of a step's values.
	stepText = 16 << 10
)

// stepStates words the status of a run or a step, and gives its sign in the graph.
var stepStates = map[api.CompositionStatus]struct {
	tone        tone
	label, mark string
}{
	api.CompositionStatusRUNNING:   {toneInfo, "Running", "…"},
	api.CompositionStatusWAITING:   {toneWarn, "Waits for approval", "?"},
	api.CompositionStatusSUCCEEDED: {toneGood, "Succeeded", "✓"},
	api.CompositionStatusFAILED:    {toneBad, "Failed", "!"},
	api.CompositionStatusUNKNOWN:   {toneBad, "Outcome unknown", "!"},
	api.CompositionStatusCANCELLED: {toneQuiet, "Cancelled", "×"},
	api.CompositionStatusSKIPPED:   {toneQuiet, "Skipped", "–"},
	"":                             {toneQuiet, "Not started", ""},
}

func runVersion(run api.CompositionRun) string {
	if run.Version == 0 {
		return "the draft"
	}
	return "version " + strconv.Itoa(run.Version)
}

// runsDraft reports whether a run from this page is of the draft.
func (o openComposition) runsDraft(v *visit) bool {
	return !o.IsPublished || o.CanChange && v.QueryParam("draft") != ""
}

func (c *Console) showRuns(v *visit, o openComposition) error {
	schema, err := c.Compositions.InputSchema(v.caller(), o.ID, o.runsDraft(v))
	if err != nil {
		return err
	} else if v.QueryParam("like") == "" {
		return c.renderRuns(v, o, schemaform.New(schema, nil), nil)
	}
	earlier, err := c.Compositions.GetRun(v.ctx(), v.caller(), o.ID, v.QueryParam("like"))
	if err != nil {
		return err
	}
	return c.renderRuns(v, o, schemaform.Filled(schema, wire.Value(earlier.Input)), nil)
}

func (c *Console) renderRuns(v *visit, o openComposition, form *schemaform.Form, refusal error) error {
	runs, err := c.Compositions.Runs(v.ctx(), v.caller(), o.ID, 0)
	if err != nil {
		return err
	}
	page, p := paged(v, runs, listedRuns)
	return v.show(compositionRunsPage(v, o, form, page, p), refusal)
}

func (c *Console) startRun(v *visit, o openComposition) error {
	schema, err := c.Compositions.InputSchema(v.caller(), o.ID, o.runsDraft(v))
	if err != nil {
		return err
	}
	form := schemaform.New(schema, v.form)
	if form.WasEdited {
		return c.renderRuns(v, o, form, form.Err())
	}
	var runID string
	input, err := form.Arguments()
	if order := (api.NewCompositionRun{Input: api.RawObject(input), Draft: o.runsDraft(v)}); err == nil {
		err = v.change("runComposition", order, func() (err error) {
			runID, err = c.Compositions.Start(v.ctx(), v.caller(), tools.ViaConsole, o.ID, order)
			return err
		}, o.ID)
	}
	if err != nil {
		return c.renderRuns(v, o, form, err)
	}
	return v.redirect(o.path("/runs/" + runID))
}

// trace is a run on its graph.
type trace struct {
	api.CompositionRun
	Drawing *drawing
	// IsLater is set if the graph may differ from the one that ran.
	IsLater bool
	// Steps holds each node's own step, and Items the steps of the chosen node's items, failed ones first.
	Steps, Items []api.CompositionStep
	// Chosen is the id of the node that is shown, if one is.
	Chosen string
}

// stepOf has no status for a node that has not started.
func (t trace) stepOf(nodeID string) api.CompositionStep {
	if i := slices.IndexFunc(t.Steps, func(step api.CompositionStep) bool { return step.NodeID == nodeID }); i >= 0 {
		return t.Steps[i]
	}
	return api.CompositionStep{NodeID: nodeID}
}

// nodeOf is only an id for a node that the drawing lacks.
func (t trace) nodeOf(id string) api.CompositionNode {
	if i := slices.IndexFunc(t.Drawing.Nodes, func(node drawnNode) bool { return node.ID == id }); i >= 0 {
		return t.Drawing.Nodes[i].CompositionNode
	}
	return api.CompositionNode{ID: id}
}

func stepTime(step api.CompositionStep) string {
	if step.Status == api.CompositionStatusRUNNING || step.Status == api.CompositionStatusWAITING || step.Status == api.CompositionStatusSKIPPED {
		return ""
	}
	return durationText(time.Duration(step.DurationMs * float64(time.Millisecond)))
}

func (c *Console) showRun(v *visit, o openComposition) error {
	run, err := c.Compositions.GetRun(v.ctx(), v.caller(), o.ID, v.Param("run"))
	if err != nil {
		return err
	}
	ran, err := c.Compositions.DrawingOf(v.ctx(), v.caller(), run)
	if err != nil {
		return err
	}
	t := trace{CompositionRun: run, Drawing: draw(ran.Nodes, ran.Edges), IsLater: ran.IsLater, Chosen: v.QueryParam("node")}
	t.gather()
	t.Drawing.link(v.path(), t.Chosen)
	t.colour()
	return v.show(tracePage(v, o, t), nil)
}

// gather sorts the steps out. A node whose item waits or has failed is shown as that item is.
func (t *trace) gather() {
	telling := map[string]api.CompositionStatus{}
	isTelling := func(step api.CompositionStep) bool {
		return stepStates[step.Status].tone == toneBad || step.Status == api.CompositionStatusWAITING
	}
	var others []api.CompositionStep
	for _, step := range t.Trace {
		if step.Index != nil && isTelling(step) {
			telling[step.NodeID] = step.Status
		}
		switch {
		case step.Index == nil:
			t.Steps = append(t.Steps, step)
		case step.NodeID == t.Chosen && isTelling(step):
			t.Items = append(t.Items, step)
		case step.NodeID == t.Chosen:
			others = append(others, step)
		}
	}
	slices.SortFunc(others, func(a, b api.CompositionStep) int { return *a.Index - *b.Index })
	t.Items = append(t.Items, others...)
	for i, step := range t.Steps {
		t.Steps[i].Status = cmp.Or(telling[step.NodeID], step.Status)
	}
}

// colour marks each node with its status, and each edge with whether the run came along it.
func (t *trace) colour() {
	steps := tools.Map(t.Drawing.Nodes, func(node drawnNode) api.CompositionStep { return t.stepOf(node.ID) })
	for i, step := range steps {
		node, state := &t.Drawing.Nodes[i], stepStates[step.Status]
		node.Tone, node.State, node.Mark = state.tone, state.label, state.mark
	}
	for i, edge := range t.Drawing.Edges {
		from, to := steps[edge.From], steps[edge.To]
		t.Drawing.Edges[i].Tone = toneQuiet
		if from.Status == api.CompositionStatusSUCCEEDED && (edge.Branch == "" || edge.Branch == string(from.Value)) && to.Status != "" && to.Status != api.CompositionStatusSKIPPED {
			t.Drawing.Edges[i].Tone = toneGood
		}
	}
}

func (c *Console) cancelRun(v *visit, o openComposition) error {
	runID := v.Param("run")
	err := v.change("cancelCompositionRun", nil, func() error { return errorOf(c.Compositions.Cancel(v.ctx(), v.caller(), o.ID, runID)) }, o.ID, runID)
	if err != nil {
		return err
	}
	return v.redirect(o.path("/runs/" + runID))
}
