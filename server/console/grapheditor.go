package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// graphEditor is a composition's draft, drawn, with the node that is open beside it.
type graphEditor struct {
	openComposition
	compose.Review
	Draft   *draft
	Drawing *drawing
	// Node is nil if none is open. Tool is what it calls, if that can be found.
	Node *api.CompositionNode
	Tool *tools.Item
}

// graphProblem is one thing that keeps a draft from running, and where to mend it.
type graphProblem struct {
	At   link
	Text string
}

func (e graphEditor) problems() (listed []graphProblem) {
	for _, path := range slices.Sorted(maps.Keys(e.Problems)) {
		at := link{"The list of nodes", e.path("")}
		if id, isNode := strings.CutPrefix(path, "nodes."); isNode {
			at = link{nodeTitle(e.Nodes[e.Draft.index(id)]), address(e.path(""), "node", id)}
		} else if path != "nodes" {
			at = link{"An edge", e.path("/definition")}
		}
		listed = append(listed, graphProblem{at, clip(strings.Join(e.Problems[path], ", and "), 300)})
	}
	return listed
}

// lastOutlet is where a new node most likely belongs: after the newest that is no output.
func (e graphEditor) lastOutlet() (value string) {
	for _, from := range e.Draft.outlets("") {
		if from.Node.Type != api.CompositionNodeTypeOUTPUT && from.Branch != "false" {
			value = from.value()
		}
	}
	return value
}

func (o outlet) label() string {
	if o.Branch != "" {
		return nodeTitle(o.Node) + ", if " + o.Branch
	}
	return nodeTitle(o.Node)
}

func (c *Console) toolOf(v *visit, node api.CompositionNode) (item *tools.Item, name string) {
	name = cmp.Or(node.ToolName, configOf(node).Text("tool"))
	if _, item, err := c.Catalog.Resolve(v.caller(), node.ServerID, name); err == nil && !item.Tool.StandsIn {
		return item, item.Public
	}
	return nil, name
}

// settingInput returns the field for a setting of the open node.
func (e graphEditor) settingInput(s nodeSetting) input {
	in := input{Name: s.Name, Label: s.Label, Help: s.Help, Value: s.stored(*e.Node), Rows: s.Rows, Code: true, Optional: true}
	if s.Name == "tool" && e.Tool != nil {
		in.Value = e.Tool.Public
	} else if s.Name == "tool" {
		in.Value = cmp.Or(e.Node.ToolName, in.Value)
	}
	return in
}

// toolArguments returns the outer arguments of the open node's tool.
func (e graphEditor) toolArguments() []*schemaform.Field {
	return schemaform.New(e.Tool.Members().Get("inputSchema"), nil).Root.Parts
}

func (c *Console) showGraph(v *visit, o openComposition) error { return c.renderGraph(v, o, nil) }

func (c *Console) renderGraph(v *visit, o openComposition, refusal error) (err error) {
	e := graphEditor{openComposition: o, Draft: draftOf(o.Composition), Drawing: draw(o.Nodes, o.Edges)}
	if e.Review, err = c.Compositions.Review(v.caller(), o.ID); err != nil {
		return err
	}
	e.Drawing.link(o.path(""), v.QueryParam("node"))
	for i, node := range o.Nodes {
		if found := e.Problems["nodes."+node.ID]; found != nil {
			drawn := &e.Drawing.Nodes[i]
			drawn.Tone, drawn.Mark, drawn.State = toneBad, "!", "It "+clip(found[0], 200)
		}
	}
	if at := e.Draft.index(v.QueryParam("node")); at >= 0 {
		e.Node = &o.Nodes[at]
		e.Tool, _ = c.toolOf(v, *e.Node)
	}
	return v.show(graphPage(v, e), refusal)
}

// changeGraph edits the draft and stores it. Edit returns the node to open next, if any.
func (c *Console) changeGraph(v *visit, o openComposition, edit func(*draft) (open, message string, err error)) error {
	d := draftOf(o.Composition)
	open, message, err := edit(d)
	if err == nil {
		err = c.updateComposition(v, o, api.CompositionChange{Nodes: &d.Nodes, Edges: &d.Edges})
	}
	if err != nil {
		return c.renderGraph(v, o, err)
	}
	return v.done(address(o.path(""), "node", open), message)
}

func chosenNode(v *visit, d *draft) (int, error) {
	if at := d.index(v.QueryParam("node")); at >= 0 {
		return at, nil
	}
	return 0, tools.Errorf(tools.CodeConflict, "the draft no longer has the node %.100q", v.QueryParam("node"))
}

func (c *Console) saveNode(v *visit, o openComposition) error {
	return c.changeGraph(v, o, func(d *draft) (_, _ string, _ error) {
		at, err := chosenNode(v, d)
		if err != nil {
			return "", "", err
		} else if err := v.checkNode(); err != nil {
			return "", "", err
		}
		_, shownTool := c.toolOf(v, d.Nodes[at])
		err = d.edit(at, v.form, shownTool)
		return d.Nodes[at].ID, "The node is saved.", err
	})
}

// checkNode holds a node's own fields to the contract, so that a refusal names them and not their place in a list.
func (v *visit) checkNode() error {
	node := wire.Marshal(api.CompositionNode{ID: v.text("id"), Label: v.text("label")})
	return validate.JSON(node, v.console.Contract.Components.Schemas["CompositionNode"].Value)
}

func (c *Console) addNode(v *visit, o openComposition) error {
	return c.changeGraph(v, o, func(d *draft) (_, _ string, _ error) {
		kind := api.CompositionNodeType(v.form.Get("type"))
		if !kind.Valid() {
			return "", "", tools.Invalid("type", "is not a type of node")
		}
		return d.add(kind, v.form.Get("after")), "The node is added. Now say what it does.", nil
	})
}

func (c *Console) removeNode(v *visit, o openComposition) error {
	return c.changeGraph(v, o, func(d *draft) (_, _ string, _ error) {
		at, err := chosenNode(v, d)
		if err == nil {
			d.remove(at)
		}
		return "", "The node is removed.", err
	})
}

func (c *Console) publishComposition(v *visit, o openComposition) error {
	var published api.Composition
	err := v.change("publishComposition", nil, func() (err error) {
		published, err = c.Compositions.Publish(v.ctx(), v.caller(), o.ID)
		return err
	}, o.ID)
	if tools.HasCode(err, tools.CodeValidation) {
		err = tools.Errorf(tools.CodeValidation, "nothing was published, because the draft has problems")
	}
	if err != nil {
		return c.renderGraph(v, o, err)
	}
	return v.done(o.path(""), fmt.Sprintf("Version %d is published. Clients see it as %s.", published.Version, published.ToolName))
}

// showToolChoices draws the tools that fit what is being typed in a node's field.
func (c *Console) showToolChoices(v *visit) error {
	const choices = 6
	view, err := c.Catalog.View(v.caller(), "")
	if err != nil {
		return err
	}
	var found []tools.Found
	if query := strings.TrimSpace(v.QueryParam("q")); query != "" {
		found, _ = view.Browse("", query, 0, choices)
	}
	return v.show(toolChoices(found), nil)
}

// requiredArguments returns an object to fill in, with an empty string for each argument that a tool requires.
func requiredArguments(item *tools.Item) string {
	var blank wire.Object
	for _, name := range item.Members().Object("inputSchema").Array("required") {
		blank = blank.With(wire.Text(name), wire.String(""))
	}
	return wire.Legible(blank.Value())
}
