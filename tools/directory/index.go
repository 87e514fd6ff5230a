package directory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
)

// index holds the servers of all sources in their standing order, with those of one repository together.
// It does not change once it is built.
type index struct {
	versions []mirror.Version
	groups   []group
}

// listing is one source's entry. The presets are list 0, and the views follow.
type listing struct {
	*mirror.Row
	list, position int32
}

// group is one server as several sources list it, with at most one entry of each. The first is shown, and it is
// shown as it is: no field passes from one entry to another.
type group struct {
	listings         []listing
	standing, weight int
}

// admits keeps a claim that no one checked from standing beside a verified entry, where it would borrow its credit.
func (g *group) admits(l listing) bool {
	return !slices.ContainsFunc(g.listings, func(other listing) bool {
		return other.list == l.list || other.Verified && !l.Proven || l.Verified && !other.Proven
	})
}

func (g *group) add(l listing) {
	standing := standingOf(l.Row)
	if l.list == 0 {
		standing = preset
	}
	g.listings, g.standing, g.weight = append(g.listings, l), min(g.standing, standing), max(g.weight, l.Weight)
}

func newIndex(lists [][]mirror.Row) *index {
	total := 0
	for _, rows := range lists {
		total += len(rows)
	}
	groups, byRepository := make([]group, 0, total), make(map[string]int, total)
	// Proven claims go first, so that one of them is what a repository's other entries join.
	for _, proven := range []bool{true, false} {
		for list, rows := range lists {
			for position := range rows {
				l := listing{&rows[position], int32(list), int32(position)}
				if l.Proven != proven {
					continue
				}
				at, isClaimed := byRepository[l.Repository]
				if !isClaimed || !groups[at].admits(l) {
					at, groups = len(groups), append(groups, group{standing: unverified})
				}
				if groups[at].add(l); !isClaimed && l.Repository != "" {
					byRepository[l.Repository] = at
				}
			}
		}
	}
	for _, g := range groups {
		slices.SortFunc(g.listings, func(a, b listing) int { return cmp.Compare(a.list, b.list) })
	}
	slices.SortFunc(groups, func(a, b group) int {
		first, second := a.listings[0], b.listings[0]
		if order := cmp.Or(a.standing-b.standing, cmp.Compare(b.weight, a.weight), len(b.listings)-len(a.listings), int(first.list-second.list)); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(first.Text, second.Text), int(first.position-second.position))
	})
	return &index{groups: slices.Clip(groups)}
}

// match is a group that a search found, and which of its listings is shown.
type match struct{ group, shown int32 }

// search finds the groups with a listing that has the words and one that passes the filters. A list of -1 means any.
func (x *index) search(words, facets needles, list int) []match {
	var found tiers[match]
	for i := range x.groups {
		g := &x.groups[i]
		shown := slices.IndexFunc(g.listings, func(l listing) bool { return (list < 0 || int(l.list) == list) && facets.areIn(l.Facets) })
		if shown >= 0 && slices.ContainsFunc(g.listings, func(l listing) bool { return words.areIn(l.Text) }) {
			found.add(g.standing, words.areIn(g.listings[shown].Name()), match{int32(i), int32(shown)})
		}
	}
	return found.all()
}
