package console

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// nodeSetting is a member of a node's config that has a field.
type nodeSetting struct {
	Name, Label, Help string
	// IsJSON is set for one that is not text, and Rows for one that takes several lines.
	IsJSON bool
	Rows   int
}

var nodeSettings = map[api.CompositionNodeType][]nodeSetting{
	api.CompositionNodeTypeINPUT: {{"schema", "Input schema", "A JSON Schema of an object. It is what clients are asked for.", true, 10}},
	api.CompositionNodeTypeMCPSERVER: {
		{"tool", "Tool", "Type its name, or a few words to search for it.", false, 0},
		{"arguments", "Arguments", `A JSON object. Within a string, ${…} is an expression, as in "${input.id}".`, true, 5},
		{"forEach", "For each", "An expression that gives a list. The tool is called for each item.", false, 0},
		{"timeout", "Timeout", "Seconds for each attempt.", true, 0},
		{"retries", "Retries", "Up to 5, for a tool that is read-only or idempotent.", true, 0},
	},
	api.CompositionNodeTypeTRANSFORM: {{"expression", "Expression", "In CEL. Its value is the node's.", false, 3}},
	api.CompositionNodeTypeCONDITION: {{"expression", "Expression", "In CEL, true or false. Each node after it follows one of the two.", false, 3}},
	api.CompositionNodeTypeOUTPUT:    {{"expression", "Expression", "In CEL. Without one, the output is the value of the node before.", false, 3}},
}

func (s nodeSetting) stored(node api.CompositionNode) string {
	value := configOf(node).Get(s.Name)
	if value == nil || !s.IsJSON {
		return wire.Text(value)
	}
	return wire.Legible(value)
}

// draft is a composition's graph while it is being edited. It shares nothing that it changes.
type draft struct {
	Nodes api.CompositionNodes `json:"nodes"`
	Edges api.CompositionEdges `json:"edges"`
}

func draftOf(c api.Composition) *draft {
	return &draft{append(api.CompositionNodes{}, c.Nodes...), append(api.CompositionEdges{}, c.Edges...)}
}

func (d *draft) index(id string) int {
	return slices.IndexFunc(d.Nodes, func(node api.CompositionNode) bool { return node.ID == id })
}

// outlet is where an edge can start: a node, or one branch of a condition.
type outlet struct {
	Node   api.CompositionNode
	Branch string
}

func (o outlet) value() string { return url.QueryEscape(o.Node.ID) + " " + o.Branch }

func (o outlet) starts(edge api.CompositionEdge) bool {
	return edge.Source == o.Node.ID && branchOf(o.Node, edge) == o.Branch
}

// outlets returns those of every node but one. An output has one only if an edge already starts there.
func (d *draft) outlets(but string) (outlets []outlet) {
	for _, node := range d.Nodes {
		if node.ID == but || node.Type == api.CompositionNodeTypeOUTPUT && !slices.ContainsFunc(d.Edges, (outlet{Node: node}).starts) {
			continue
		}
		if node.Type == api.CompositionNodeTypeCONDITION {
			outlets = append(outlets, outlet{node, "true"}, outlet{node, "false"})
		} else {
			outlets = append(outlets, outlet{Node: node})
		}
	}
	return outlets
}

// into returns the values of the outlets that lead to a node.
func (d *draft) into(target string) (values []string) {
	for _, edge := range d.Edges {
		if edge.Target != target {
			continue
		} else if at := d.index(edge.Source); at >= 0 {
			values = append(values, outlet{d.Nodes[at], branchOf(d.Nodes[at], edge)}.value())
		}
	}
	return values
}

// edge returns the edge from an outlet to a node, which may be a new one, and whether the draft has it.
func (d *draft) edge(from outlet, target string) (api.CompositionEdge, bool) {
	if i := slices.IndexFunc(d.Edges, func(edge api.CompositionEdge) bool { return edge.Target == target && from.starts(edge) }); i >= 0 {
		return d.Edges[i], true
	}
	return api.CompositionEdge{Source: from.Node.ID, Target: target, Label: from.Branch}, false
}

// add puts a new node after an outlet, if one is given, and returns its id. If that outlet led only to an output,
// the node goes between them.
func (d *draft) add(kind api.CompositionNodeType, after string) string {
	stem := strings.TrimPrefix(strings.ToLower(nodeTypeNames[kind]), "tool ")
	id := stem
	for n := 2; d.index(id) >= 0; n++ {
		id = stem + strconv.Itoa(n)
	}
	for _, from := range d.outlets("") {
		if from.value() != after || kind == api.CompositionNodeTypeINPUT {
			continue
		}
		if i := slices.IndexFunc(d.Edges, from.starts); i >= 0 && !slices.ContainsFunc(d.Edges[i+1:], from.starts) && kind != api.CompositionNodeTypeOUTPUT {
			if next := d.index(d.Edges[i].Target); next >= 0 && d.Nodes[next].Type == api.CompositionNodeTypeOUTPUT {
				d.Edges[i] = api.CompositionEdge{Source: id, Target: d.Edges[i].Target}
				if kind == api.CompositionNodeTypeCONDITION {
					d.Edges[i].Label = "true"
				}
			}
		}
		edge, _ := d.edge(from, id)
		d.Edges = append(d.Edges, edge)
	}
	d.Nodes = append(d.Nodes, api.CompositionNode{ID: id, Type: kind})
	return id
}

// remove takes a node out with its edges.
func (d *draft) remove(at int) {
	id := d.Nodes[at].ID
	if d.Nodes = slices.Delete(d.Nodes, at, at+1); d.index(id) < 0 {
		d.Edges = slices.DeleteFunc(d.Edges, func(edge api.CompositionEdge) bool { return edge.Source == id || edge.Target == id })
	}
}

// edit gives a node what its form says, the edges into it included. What has no field stays. ShownTool is what the
// field for its tool held, which for a node bound to a source's id is not in the node.
func (d *draft) edit(at int, form url.Values, shownTool string) error {
	node, id := d.Nodes[at], strings.TrimSpace(form.Get("id"))
	if id != node.ID && d.index(id) >= 0 {
		return tools.Invalid("id", "is that of another node")
	}
	config := configOf(node)
	for _, setting := range nodeSettings[node.Type] {
		typed := strings.TrimSpace(strings.ReplaceAll(form.Get(setting.Name), "\r\n", "\n"))
		value, err := wire.String(typed), error(nil)
		if setting.Name == "tool" && typed == shownTool {
			continue
		} else if setting.Name == "tool" {
			node.ServerID, node.ToolName = "", ""
		}
		if typed == "" {
			config = config.Without(setting.Name)
			continue
		} else if setting.IsJSON {
			value, err = schemaform.ParseJSON(typed)
		}
		if setting.IsJSON && setting.Rows == 0 && value.Kind() != '0' {
			return tools.Invalid(setting.Name, "must be a number")
		} else if err != nil {
			return tools.Invalid(setting.Name, err.Error())
		}
		config = config.With(setting.Name, value)
	}
	if len(config) > 0 || node.Config != nil {
		node.Config = api.RawObject(config.Value())
	}
	d.connect(node.ID, form["after"])
	for i, edge := range d.Edges {
		renamed := map[string]string{node.ID: id}
		d.Edges[i].Source, d.Edges[i].Target = cmp.Or(renamed[edge.Source], edge.Source), cmp.Or(renamed[edge.Target], edge.Target)
	}
	node.ID, node.Label = id, strings.TrimSpace(form.Get("label"))
	d.Nodes[at] = node
	return nil
}

// connect leaves a node the edges from the chosen outlets. Those that it had keep their order, which an output reads.
func (d *draft) connect(target string, chosen []string) {
	outlets := slices.DeleteFunc(d.outlets(target), func(from outlet) bool { return !slices.Contains(chosen, from.value()) })
	d.Edges = slices.DeleteFunc(d.Edges, func(edge api.CompositionEdge) bool {
		return edge.Target == target && !slices.ContainsFunc(outlets, func(from outlet) bool { return from.starts(edge) })
	})
	for _, from := range outlets {
		if edge, has := d.edge(from, target); !has {
			d.Edges = append(d.Edges, edge)
		}
	}
}

// readable returns the variables that a node's expressions can use.
func (d *draft) readable(id string) (names []string) {
	before := map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range d.Edges {
			if edge.Target == queue[0] && !before[edge.Source] {
				before[edge.Source], queue = true, append(queue, edge.Source)
			}
		}
	}
	for _, node := range d.Nodes {
		if node.Type == api.CompositionNodeTypeINPUT {
			for _, property := range configOf(node).Object("schema").Object("properties") {
				names = append(names, celMember("input", property.Name))
			}
		} else if before[node.ID] {
			names = append(names, celMember("nodes", node.ID))
		}
	}
	return names
}

var celName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func celMember(variable, name string) string {
	if celName.MatchString(name) && name != "in" {
		return variable + "." + name
	}
	return variable + "['" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(name) + "']"
}
