package console

import (
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/toolyard-mcp/toolyard/tools"
)

// pageSize suits most lists.
const pageSize = 50

// paging is the part of a list that the query's page chooses: the items from From up to, and without, To.
type paging struct{ Number, Size, From, To, Total int }

// paging takes a page past the end for the last, since lists shrink.
func (v *visit) paging(total, size int) paging {
	number, _ := strconv.Atoi(v.QueryParam("page"))
	number = max(1, min(number, (total+size-1)/size))
	return paging{Number: number, Size: size, From: (number - 1) * size, To: min(number*size, total), Total: total}
}

// paged returns the chosen page of a list.
func paged[Item any](v *visit, items []Item, size int) ([]Item, paging) {
	p := v.paging(len(items), size)
	return items[p.From:p.To], p
}

// newest bounds a list that has its oldest first, on a page whose pager belongs to another.
func newest[Item any](items []Item) []Item { return items[max(len(items)-pageSize, 0):] }

func currentPage(is bool) templ.Attributes {
	if is {
		return templ.Attributes{"aria-current": "page"}
	}
	return nil
}

func tabLabel(all []tab, url string) string {
	return optionLabel(tools.Map(all, func(each tab) option { return option{each.URL, each.Label} }), url)
}

func splitColumn(column string) (name, classes string) {
	name, classes, _ = strings.Cut(column, "|")
	return name, classes
}

// iconPaths are strokes on a grid of 20 by 20.
var iconPaths = map[string]string{
	"overview":    "M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z",
	"approval":    "M10 2.5l6 2.2v5c0 3.6-2.4 6.3-6 7.8-3.6-1.5-6-4.2-6-7.8v-5zM7.3 10l2 2 3.5-4",
	"activity":    "M2 10h3.5L8 4l4 12 2.5-6H18",
	"server":      "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.01M6 14h.01",
	"api":         "M7 3C5.5 3 5 4 5 5v2.5C5 9 4 10 3 10c1 0 2 1 2 2.5V15c0 1 .5 2 2 2M13 3c1.5 0 2 1 2 2v2.5c0 1.5 1 2.5 2 2.5-1 0-2 1-2 2.5V15c0 1-.5 2-2 2",
	"tool":        "M14 3a4.5 4.5 0 0 0-5.6 5.8L3.2 14a2 2 0 0 0 2.8 2.8l5.2-5.2A4.5 4.5 0 0 0 17 6l-2.7 2.7-2.4-.6-.6-2.4z",
	"toolset":     "M2.5 7h15v9.5h-15zM7 7V4h6v3M2.5 11.5h15M7 10.5v2M13 10.5v2",
	"composition": "M2.5 7.5h5v5h-5zM12.5 2.5h5v5h-5zM12.5 12.5h5v5h-5zM7.5 10H10M12.5 5H10v10h2.5",
	"task":        "M3 5.5L4.5 7l3-3M3 13.5L4.5 15l3-3M10.5 6H17M10.5 14H17",
	"workspace":   "M5.5 2.5v11M5.5 13.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M14.5 3.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M14.5 7.5c0 4-9 2-9 6",
	"automation":  "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15M10 6v4l2.8 1.8",
	"host":        "M2.5 3.5h15v10h-15zM7 17h6M10 13.5V17",
	"terminal":    "M2.5 3.5h15v13h-15zM6 8l2.5 2L6 12M10.5 12.5H14",
	"settings":    "M3 6h7M14 6h3M3 14h3M10 14h7M12 4a2 2 0 1 0 0 4 2 2 0 0 0 0-4M8 12a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
	"reference":   "M10 5.5C8.5 4 6 3.5 2.5 4v11.5c3.5-.5 6 0 7.5 1.5 1.5-1.5 4-2 7.5-1.5V4c-3.5-.5-6 0-7.5 1.5zV17",
	"key":         "M6.5 10a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M9 11l8-8M14.5 5.5L17 8M12 8l1.7 1.7",
	"plug":        "M7 2.5V6M13 2.5V6M4.5 6h11v3a5.5 5.5 0 0 1-11 0zM10 14.5v3",
	"search":      "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
	"copy":        "M7.5 7.5H17V17H7.5zM4.5 12.5H3V3h9.5v1.5",
	"plus":        "M10 4v12M4 10h12",
	"check":       "M4 10.5l4 4 8-9",
	"back":        "M12 5l-5 5 5 5",
	"down":        "M5.5 8l4.5 4.5L14.5 8",
	"menu":        "M3 5h14M3 10h14M3 15h14",
}

// find returns the first item that matches, or nil.
func find[Item any](items []Item, matches func(Item) bool) *Item {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}

// everyIf returns the seconds for a live region that is to be kept current only while something holds.
func everyIf(holds bool, seconds int) int {
	if holds {
		return seconds
	}
	return 0
}
