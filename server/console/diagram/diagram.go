// Package diagram lays a directed graph out in layers, from the top down.
//
// Each node goes below all that lead to it. An edge that passes a layer gets a place of its own there, so it
// goes round the nodes. Layers are then ordered and spread by the mean position of each place's neighbours.
package diagram

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The size of a node, in pixels.
const (
	NodeWidth  = 184
	NodeHeight = 52
)

const (
	margin   = 16
	nodeGap  = 20
	layerGap = 44
	sweeps   = 4
	// maxPassings bounds the work. Edges beyond it go straight to their nodes, behind any others.
	maxPassings = 3000
)

// Edge joins two nodes, by their numbers.
type Edge struct{ From, To int }

// Point is a position in pixels.
type Point struct{ X, Y int }

// Route is the way of an edge: from the foot of the upper node, through the top and the foot of each layer that it
// passes, to the top of the lower.
type Route struct {
	Points []Point
	// Upwards is set for an edge that closes a cycle, and so ends at its first point.
	Upwards bool
}

// Layout holds each node's top left corner and each edge's route, in the order given.
type Layout struct {
	Width, Height int
	Nodes         []Point
	Routes        []Route
}

// place is a node, or where an edge passes a layer.
type place struct {
	layer        int
	x, width     float64
	above, below []*place
}

// Arrange lays out the nodes numbered from 0 to count-1. Cycles and repeated edges are allowed.
func Arrange(count int, edges []Edge) Layout {
	if count == 0 {
		return Layout{}
	}
	depths := depthsOf(count, edges)
	layers := make([][]*place, slices.Max(depths)+1)
	add := func(layer int, width float64) *place {
		added := &place{layer: layer, width: width}
		layers[layer] = append(layers[layer], added)
		return added
	}
	nodes := make([]*place, count)
	for i := range nodes {
		nodes[i] = add(depths[i], NodeWidth)
	}
	ways, passings := make([][]*place, len(edges)), 0
	for i, edge := range edges {
		upper, lower := nodes[edge.From], nodes[edge.To]
		if upper.layer > lower.layer {
			upper, lower = lower, upper
		}
		ways[i] = []*place{upper}
		if passed := max(lower.layer-upper.layer-1, 0); passings+passed <= maxPassings {
			for passings += passed; len(ways[i]) <= passed; {
				ways[i] = append(ways[i], add(upper.layer+len(ways[i]), 0))
			}
		}
		ways[i] = append(ways[i], lower)
		for j, to := range ways[i][1:] {
			if from := ways[i][j]; from != to {
				from.below, to.above = append(from.below, to), append(to.above, from)
			}
		}
	}
	position(layers)
	layout := measure(layers)
	for _, node := range nodes {
		layout.Nodes = append(layout.Nodes, Point{node.top().X - NodeWidth/2, node.top().Y})
	}
	for i, way := range ways {
		layout.Routes = append(layout.Routes, Route{pointsOf(way), depths[edges[i].From] > depths[edges[i].To]})
	}
	return layout
}

// depthsOf returns the length of the longest way to each node, without the edges that close cycles.
func depthsOf(count int, edges []Edge) []int {
	next, hasWayIn := make([][]int, count), make([]bool, count)
	for _, edge := range edges {
		next[edge.From], hasWayIn[edge.To] = append(next[edge.From], edge.To), true
	}
	// finished numbers the nodes as a search leaves them. Only an edge that closes a cycle leads to a later one.
	finished, order := make([]int, count), []int{}
	var visit func(int)
	visit = func(node int) {
		if finished[node] != 0 {
			return
		}
		finished[node] = -1
		for _, to := range next[node] {
			visit(to)
		}
		order = append(order, node)
		finished[node] = len(order)
	}
	for _, inner := range []bool{false, true} {
		for node := range count {
			if hasWayIn[node] == inner {
				visit(node)
			}
		}
	}
	depths := make([]int, count)
	for _, node := range slices.Backward(order) {
		for _, to := range next[node] {
			if finished[to] < finished[node] {
				depths[to] = max(depths[to], depths[node]+1)
			}
		}
	}
	return depths
}

func position(layers [][]*place) {
	for range sweeps {
		for _, layer := range layers {
			spread(layer, func(p *place) []*place { return p.above })
		}
		for _, layer := range slices.Backward(layers) {
			spread(layer, func(p *place) []*place { return p.below })
		}
	}
	for _, layer := range layers {
		spread(layer, func(p *place) []*place { return p.above })
	}
}

// spread puts each place as near to the mean of its neighbours as the others allow. Places that would overlap
// move as one block, to the mean of their wishes.
func spread(layer []*place, neighbours func(*place) []*place) {
	for _, p := range layer {
		if others := neighbours(p); len(others) > 0 {
			p.x = 0
			for _, other := range others {
				p.x += other.x / float64(len(others))
			}
		}
	}
	slices.SortStableFunc(layer, func(a, b *place) int { return cmp.Compare(math.Round(a.x), math.Round(b.x)) })
	type block struct{ sum, count float64 }
	var blocks []block
	// offsets holds where each place would be if all were packed together.
	offsets, packed := make([]float64, len(layer)), 0.0
	for i, p := range layer {
		offsets[i], packed = packed+p.width/2, packed+p.width+nodeGap
		own := block{p.x - offsets[i], 1}
		for last := len(blocks) - 1; last >= 0 && blocks[last].sum/blocks[last].count > own.sum/own.count; last-- {
			own, blocks = block{own.sum + blocks[last].sum, own.count + blocks[last].count}, blocks[:last]
		}
		blocks = append(blocks, own)
	}
	i := 0
	for _, b := range blocks {
		for range int(b.count) {
			layer[i].x = math.Round(b.sum/b.count) + offsets[i]
			i++
		}
	}
}

// measure moves the places to the left margin, and returns the size that they take.
func measure(layers [][]*place) Layout {
	all, left, right := slices.Concat(layers...), math.Inf(1), math.Inf(-1)
	for _, p := range all {
		left, right = min(left, p.x-p.width/2), max(right, p.x+p.width/2)
	}
	for _, p := range all {
		p.x += margin - left
	}
	return Layout{Width: int(right-left) + 2*margin, Height: len(layers)*(NodeHeight+layerGap) - layerGap + 2*margin}
}

func (p *place) top() Point  { return Point{int(p.x), margin + p.layer*(NodeHeight+layerGap)} }
func (p *place) foot() Point { return Point{int(p.x), p.top().Y + NodeHeight} }

// pointsOf has an edge leave and enter a node on the side towards which it goes, which keeps edges apart.
func pointsOf(way []*place) []Point {
	lean := func(at Point, towards *place) Point {
		const most = NodeWidth / 3
		return Point{at.X + max(-most, min(most, (int(towards.x)-at.X)/3)), at.Y}
	}
	last := len(way) - 1
	points := []Point{lean(way[0].foot(), way[1])}
	for _, passing := range way[1:last] {
		points = append(points, passing.top(), passing.foot())
	}
	return append(points, lean(way[last].top(), way[last-1]))
}

// Path returns the route as SVG path data, in the edge's own direction.
func (r Route) Path() string {
	points := slices.Clone(r.Points)
	if r.Upwards {
		slices.Reverse(points)
	}
	path := fmt.Appendf(nil, "M%d %d", points[0].X, points[0].Y)
	for i, to := range points[1:] {
		if from := points[i]; from.X == to.X {
			path = fmt.Appendf(path, "V%d", to.Y)
		} else {
			path = fmt.Appendf(path, "C%d %[2]d %[3]d %[2]d %[3]d %[4]d", from.X, (from.Y+to.Y)/2, to.X, to.Y)
		}
	}
	return string(path)
}

// Label returns the middle of the route's first stretch, where a word about the edge goes.
func (r Route) Label() Point {
	a, b := r.Points[0], r.Points[1]
	if r.Upwards {
		a, b = r.Points[len(r.Points)-1], r.Points[len(r.Points)-2]
	}
	return Point{(a.X + b.X) / 2, (a.Y + b.Y) / 2}
}
