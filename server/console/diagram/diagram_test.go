package diagram

import (
	"image"
	"testing"

	"pgregory.net/rapid"
)

func box(at Point) image.Rectangle { return image.Rect(at.X, at.Y, at.X+NodeWidth, at.Y+NodeHeight) }

func TestAnyGraphIsDrawnWithinItsSizeAndNothingCoversANode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, hasCycles := rapid.IntRange(1, 25).Draw(t, "count"), rapid.Bool().Draw(t, "cycles")
		numbers := rapid.Permutation(rapid.SliceOfNDistinct(rapid.IntRange(0, count-1), count, count, rapid.ID).Draw(t, "numbers")).Draw(t, "order")
		var edges []Edge
		for range rapid.IntRange(0, 50).Draw(t, "edges") {
			from, to := rapid.IntRange(0, count-1).Draw(t, "from"), rapid.IntRange(0, count-1).Draw(t, "to")
			if hasCycles || from < to {
				edges = append(edges, Edge{numbers[from], numbers[to]})
			}
		}
		layout := Arrange(count, edges)
		whole := image.Rect(0, 0, layout.Width, layout.Height)
		for i, node := range layout.Nodes {
			if !box(node).In(whole) {
				t.Fatalf("node %d at %v is outside %v", i, node, whole)
			}
			for j, other := range layout.Nodes[:i] {
				if box(node).Overlaps(box(other)) {
					t.Fatalf("nodes %d and %d overlap", i, j)
				}
			}
		}
		for i, route := range layout.Routes {
			upper, lower := layout.Nodes[edges[i].From], layout.Nodes[edges[i].To]
			if route.Upwards {
				upper, lower = lower, upper
			}
			if !hasCycles && (route.Upwards || upper.Y >= lower.Y) {
				t.Fatalf("edge %v does not lead down", edges[i])
			}
			first, last := route.Points[0], route.Points[len(route.Points)-1]
			if !image.Pt(first.X, first.Y-1).In(box(upper)) || !image.Pt(last.X, last.Y).In(box(lower)) {
				t.Fatalf("edge %v has the route %v between %v and %v", edges[i], route.Points, upper, lower)
			}
			for j := 1; j < len(route.Points) && upper != lower; j++ {
				from, to := route.Points[j-1], route.Points[j]
				stretch := image.Rect(min(from.X, to.X), from.Y, max(from.X, to.X)+1, to.Y)
				for _, node := range layout.Nodes {
					if stretch.Overlaps(box(node)) {
						t.Fatalf("edge %v runs through the node at %v", edges[i], node)
					}
				}
			}
		}
	})
}

func TestBranchesDoNotCrossAndAChainIsStraight(t *testing.T) {
	at := Arrange(7, []Edge{{0, 1}, {0, 2}, {1, 4}, {2, 3}, {3, 5}, {4, 5}, {5, 6}}).Nodes
	if at[1].X != at[4].X || at[2].X != at[3].X || at[0].X != at[5].X || at[5].X != at[6].X || 2*at[0].X != at[1].X+at[2].X {
		t.Errorf("the nodes are at %v", at)
	}
}

func TestTheLargestGraphHasBoundedRoutes(t *testing.T) {
	var edges []Edge
	for i := range 199 {
		edges = append(edges, Edge{i, i + 1}, Edge{0, i + 1}, Edge{i, 199})
	}
	points := 0
	for _, route := range Arrange(200, edges).Routes {
		points += len(route.Points)
	}
	if points > 2*(len(edges)+maxPassings) {
		t.Errorf("the routes have %d points", points)
	}
}
