package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/diagram"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var nodeTypeNames = map[api.CompositionNodeType]string{
	api.CompositionNodeTypeINPUT: "Input", api.CompositionNodeTypeMCPSERVER: "Tool call", api.CompositionNodeTypeTRANSFORM: "Transform",
	api.CompositionNodeTypeCONDITION: "Condition", api.CompositionNodeTypeOUTPUT: "Output",
}

// drawing is a composition's graph, ready for SVG.
type drawing struct {
	Width, Height int
	Nodes         []drawnNode
	Edges         []drawnEdge
}

type drawnNode struct {
	api.CompositionNode
	At   diagram.Point
	Link string
	// State is a few words on how it stands, and Mark their sign.
	State, Mark string
	Tone        tone
	IsChosen    bool
}

type drawnEdge struct {
	diagram.Route
	From, To int
	// Branch is true or false out of a condition.
	Branch string
	Tone   tone
}

// draw leaves out the edges that lack a node.
func draw(nodes []api.CompositionNode, edges []api.CompositionEdge) *drawing {
	d, numbers := new(drawing), map[string]int{}
	for i, node := range slices.Backward(nodes) {
		numbers[node.ID] = i
	}
	var links []diagram.Edge
	for _, edge := range edges {
		from, hasSource := numbers[edge.Source]
		if to, hasTarget := numbers[edge.Target]; hasSource && hasTarget {
			links, d.Edges = append(links, diagram.Edge{From: from, To: to}), append(d.Edges, drawnEdge{From: from, To: to, Branch: branchOf(nodes[from], edge)})
		}
	}
	layout := diagram.Arrange(len(nodes), links)
	d.Width, d.Height = layout.Width, layout.Height
	for i, node := range nodes {
		d.Nodes = append(d.Nodes, drawnNode{CompositionNode: node, At: layout.Nodes[i]})
	}
	for i, route := range layout.Routes {
		d.Edges[i].Route = route
	}
	return d
}

func branchOf(source api.CompositionNode, edge api.CompositionEdge) string {
	if source.Type != api.CompositionNodeTypeCONDITION {
		return ""
	}
	return cmp.Or(edge.Label, edge.SourceOutput)
}

func configOf(node api.CompositionNode) wire.Object { return wire.AsObject(wire.Value(node.Config)) }

func nodeTitle(node api.CompositionNode) string { return cmp.Or(node.Label, node.ID) }

// nodeSummary says in a line what a node does.
func nodeSummary(node api.CompositionNode) string {
	config := configOf(node)
	switch expression := config.Text("expression"); {
	case node.Type == api.CompositionNodeTypeMCPSERVER && strings.HasSuffix(config.Text("tool"), node.ToolName):
		return cmp.Or(config.Text("tool"), "Tool call")
	case node.Type == api.CompositionNodeTypeMCPSERVER:
		return node.ToolName
	case node.Type == api.CompositionNodeTypeCONDITION && expression != "":
		return "if " + expression
	case node.Type == api.CompositionNodeTypeTRANSFORM && expression != "":
		return "= " + expression
	}
	return cmp.Or(nodeTypeNames[node.Type], "No type")
}

// fitColumns cuts a text to a number of columns, since SVG does not.
func fitColumns(text string, columns int) string {
	return runewidth.Truncate(strings.Join(strings.Fields(fmt.Sprintf("%.200s", text)), " "), columns, "…")
}

// spoken is the node's name for those who do not see the drawing.
func (n drawnNode) spoken() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s. %s", nodeTitle(n.CompositionNode), fitColumns(nodeSummary(n.CompositionNode), 80), n.State), ". ")
}

// link has each node lead to a page that shows it, and marks the one that is shown.
func (d *drawing) link(path, chosen string) {
	for i, node := range d.Nodes {
		d.Nodes[i].Link, d.Nodes[i].IsChosen = address(path, "node", node.ID), node.ID == chosen
	}
}

// sizeClass says on which screens the drawing can shrink to fit and still be read. On others it scrolls.
func (d *drawing) sizeClass() string {
	if d.Width <= 440 {
		return "fits-phone"
	} else if d.Width <= 860 {
		return "fits-desktop"
	}
	return "scrolls"
}

// head returns the path data of the edge's arrowhead.
func (e drawnEdge) head() string {
	tip, back := e.Points[len(e.Points)-1], -7
	if e.Upwards {
		tip, back = e.Points[0], 7
	}
	return fmt.Sprintf("M%d %dl-4 %dh8z", tip.X, tip.Y, back)
}

func translation(to diagram.Point) string { return fmt.Sprintf("translate(%d %d)", to.X, to.Y) }
