package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// graph is a composition as its author wrote it.
type graph struct {
	Name        string                `json:"name"`
	Description string                `json:"description"`
	Tags        []string              `json:"tags"`
	Nodes       []api.CompositionNode `json:"nodes"`
	Edges       []api.CompositionEdge `json:"edges"`
}

// settings are the members of a node's config that mean something here.
type settings struct {
	Schema     wire.Value `json:"schema"`
	Expression string     `json:"expression"`
	Tool       string     `json:"tool"`
	Arguments  wire.Value `json:"arguments"`
	ForEach    string     `json:"forEach"`
	// Timeout is in seconds.
	Timeout float64 `json:"timeout"`
	Retries int     `json:"retries"`
	// Parallel is nil to leave it to the tool's kind.
	Parallel *int `json:"parallel"`
}

// plan is a graph that is ready to run. It does not change once it is compiled.
type plan struct {
	nodes []*node
	// schema is nil if any input will do.
	schema *jsonschema.Schema
	// defaults holds those of the schema's own properties.
	defaults wire.Object
}

type node struct {
	api.CompositionNode
	settings
	// position is its place in the plan's nodes.
	position int
	in       []edge
	isLast   bool
	// ancestors holds every node from which edges lead here, and reads those that its expressions use.
	ancestors           map[*node]bool
	reads               []*node
	expression, forEach *expr.Expression
	arguments           expr.Template
	uses                expr.Uses
}

type edge struct {
	from *node
	// label is "true" or "false" out of a condition, and otherwise empty.
	label string
}

// problems holds what is wrong with a graph, by the path of the node or the edge.
type problems map[string][]string

func (p problems) add(path, format string, args ...any) {
	p[path] = append(p[path], fmt.Sprintf(format, args...))
}

func (n *node) path() string { return "nodes." + n.ID }

func (p problems) err() error {
	if len(p) == 0 {
		return nil
	}
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(p)) {
		lines = append(lines, path+" "+strings.Join(p[path], ", and "))
	}
	return &tools.Error{Code: tools.CodeValidation, Message: "the composition cannot run: " + strings.Join(lines, "; "), Fields: p}
}

// compile checks all that does not depend on the catalog. The plan is good only if no problem was added.
func compile(g graph, found problems) *plan {
	p, byID := new(plan), map[string]*node{}
	if len(g.Nodes) == 0 {
		found.add("nodes", "is empty")
	}
	var spent expr.Spent
	for i, written := range g.Nodes {
		n := &node{CompositionNode: written, position: i, isLast: true, uses: expr.Uses{Spent: spent}}
		if byID[n.ID] != nil {
			found.add(n.path(), "has the id of an earlier node")
		}
		if err := p.configure(n); err != nil {
			found.add(n.path(), "%v", err)
		}
		p.nodes, byID[n.ID], spent = append(p.nodes, n), n, n.uses.Spent
	}
	for i, written := range g.Edges {
		from, to := byID[written.Source], byID[written.Target]
		if from == nil || to == nil {
			found.add(fmt.Sprintf("edges.%d", i), "leads from %q to %q, which are not both nodes", written.Source, written.Target)
			continue
		}
		link := edge{from: from}
		if from.Type == api.CompositionNodeTypeCONDITION {
			if link.label = cmp.Or(written.Label, written.SourceOutput); link.label != "true" && link.label != "false" {
				found.add(from.path(), "has an edge to %s that is not labelled true or false", to.ID)
			}
		}
		to.in, from.isLast = append(to.in, link), false
	}
	for _, n := range p.nodes {
		if n.ancestors = n.findAncestors(map[*node]bool{}); n.ancestors[n] {
			found.add(n.path(), "is in a cycle")
		}
		for _, id := range n.uses.Nodes {
			if n.reads = append(n.reads, byID[id]); byID[id] == nil {
				found.add(n.path(), "uses nodes.%s, which does not exist", id)
			} else if !n.ancestors[byID[id]] {
				found.add(n.path(), "uses nodes.%s, from which no edges lead to it", id)
			}
		}
		if n.uses.AnyNode {
			n.reads = slices.Collect(maps.Keys(n.ancestors))
		}
	}
	return p
}

func (n *node) findAncestors(found map[*node]bool) map[*node]bool {
	for _, link := range n.in {
		if !found[link.from] {
			found[link.from] = true
			link.from.findAncestors(found)
		}
	}
	return found
}

func (p *plan) configure(n *node) (err error) {
	if n.Config != nil {
		if err := validate.Decode(n.Config, &n.settings); err != nil {
			return fmt.Errorf("has a bad config: %w", err)
		}
	}
	switch n.Type {
	case "":
		return errors.New("has no type")
	case api.CompositionNodeTypeINPUT:
		return p.configureInput(n)
	case api.CompositionNodeTypeMCPSERVER:
		return n.configureCall()
	}
	if n.Expression == "" {
		if n.Type == api.CompositionNodeTypeOUTPUT {
			return nil
		}
		return errors.New("has no config.expression")
	}
	if n.expression, err = expr.Compile(n.Expression, &n.uses); err != nil {
		return fmt.Errorf("has a bad expression: %w", err)
	} else if n.uses.Item {
		return errNoItem
	}
	return nil
}

var errNoItem = errors.New("uses item, which only the arguments of a node with a forEach have")

func (n *node) configureCall() (err error) {
	if n.Arguments == nil {
		n.Arguments = wire.Value("{}")
	}
	switch {
	case n.Timeout < 0 || n.Timeout > maxRunTime.Seconds():
		return fmt.Errorf("has a timeout that is not between 0 and %v seconds", maxRunTime.Seconds())
	case n.Retries < 0 || n.Retries > maxRetries:
		return fmt.Errorf("has retries that are not between 0 and %d", maxRetries)
	case n.Parallel != nil && (n.ForEach == "" || *n.Parallel < 1 || *n.Parallel > maxParallelItems):
		return fmt.Errorf("has a parallel that is not between 1 and %d, or has no forEach", maxParallelItems)
	case n.Arguments.Kind() != '{' && !strings.HasPrefix(wire.Text(n.Arguments), "${"):
		return errors.New("has arguments that are neither an object nor an expression")
	case n.ForEach != "":
		if n.forEach, err = expr.Compile(n.ForEach, &n.uses); err != nil {
			return fmt.Errorf("has a bad forEach: %w", err)
		} else if n.uses.Item {
			return errNoItem
		}
	}
	if n.arguments, err = expr.CompileTemplate(n.Arguments, &n.uses); err != nil {
		return fmt.Errorf("has bad arguments: %w", err)
	} else if n.uses.Item && n.forEach == nil {
		return errNoItem
	}
	return nil
}

// oneLine also bounds a text that may quote a whole value.
func oneLine(text string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.2000s", text)), " ")
}
