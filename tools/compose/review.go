package compose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Review is what publishing a draft would come to.
type Review struct {
	// Problems holds what would refuse it, under "nodes", "nodes.ID" and "edges.N".
	Problems map[string][]string
	// IsCurrent is set if the published version is the draft as it stands.
	IsCurrent bool
}

// Review checks a draft and changes nothing.
func (g *Registry) Review(caller *tools.Caller, id string) (Review, error) {
	c, err := g.find(caller, id)
	if err != nil {
		return Review{}, err
	}
	next, err := g.freeze(caller, c, 0)
	if refusal, ok := errors.AsType[*tools.Error](err); ok {
		return Review{Problems: refusal.Fields}, nil
	} else if err != nil {
		return Review{}, err
	}
	return Review{IsCurrent: bytes.Equal(wire.Marshal(next.frozen), c.Published)}, nil
}

// InputSchema returns the schema of what a run takes: the published version's, unless there is none or the draft's is wanted.
func (g *Registry) InputSchema(caller *tools.Caller, id string, draft bool) (wire.Value, error) {
	c, err := g.find(caller, id)
	if err != nil {
		return nil, err
	}
	nodes := c.draft.Nodes
	if c.published != nil && !draft {
		nodes = c.published.Graph.Nodes
	}
	if i := slices.IndexFunc(nodes, func(n api.CompositionNode) bool { return n.Type == api.CompositionNodeTypeINPUT }); i >= 0 {
		return wire.AsObject(wire.Value(nodes[i].Config)).Get("schema"), nil
	}
	return nil, nil
}

// Drawing is the graph on which a run's trace can be shown.
type Drawing struct {
	Nodes []api.CompositionNode
	Edges []api.CompositionEdge
	// IsLater is set if it is the present draft, which may differ from what ran. A short run does not store its graph.
	IsLater bool
}

// DrawingOf returns the graph of a run that GetRun has given the caller.
func (g *Registry) DrawingOf(ctx context.Context, caller *tools.Caller, run api.CompositionRun) (Drawing, error) {
	c, err := g.find(caller, run.CompositionID)
	if err != nil {
		return Drawing{}, err
	}
	var ran *frozen
	if r := g.run(run.ID); r != nil {
		ran = &r.version.frozen
	} else if c.published != nil && run.Version == c.Version {
		ran = &c.published.frozen
	} else if _, ran, err = g.readJournal(ctx, run.ID); err != nil {
		return Drawing{}, err
	}
	drawn := cmp.Or(ran, &frozen{Graph: c.draft}).Graph
	return Drawing{drawn.Nodes, drawn.Edges, ran == nil && (run.Version > 0 || c.UpdatedAt.After(run.StartedAt))}, nil
}
