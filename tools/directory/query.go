package directory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
)

// needles are texts that must all occur in another.
type needles []string

func (n needles) areIn(text string) bool {
	for _, needle := range n {
		if !strings.Contains(text, needle) {
			return false
		}
	}
	return true
}

// wordsOf returns a query's words, longest first, since those rule out the most.
func wordsOf(query string) needles {
	words := tools.Map(strings.Fields(strings.ToLower(query)), sources.Searchable)
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(words)
}

// choice returns a filter's value in lower case, or nothing if it lets everything through.
func choice(filter string) string {
	if filter = strings.ToLower(strings.TrimSpace(filter)); filter != "all" {
		return filter
	}
	return ""
}

// choiceAmong is choice for a filter with fixed values.
func choiceAmong(field, filter string, values ...string) (string, error) {
	chosen := choice(filter)
	if chosen != "" && !slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, chosen) }) {
		return "", tools.Invalid(field, "must be ALL or one of: "+strings.Join(values, ", "))
	}
	return chosen, nil
}

// tiers sorts matches that come in their standing order by how well they match.
type tiers[T any] [6][]T

// Standings, best first.
const (
	preset = iota
	verified
	unverified
)

func standingOf(row *mirror.Row) int {
	if row.Verified {
		return verified
	}
	return unverified
}

func (t *tiers[T]) add(standing int, inName bool, match T) {
	if standing *= 2; !inName {
		standing++
	}
	t[standing] = append(t[standing], match)
}

func (t *tiers[T]) all() []T { return slices.Concat(t[:]...) }

// sizeOf returns the size of a page that was asked for, clamped.
func sizeOf(asked *int, usual, least, most int) int {
	optional.Assign(&usual, asked)
	return min(max(usual, least), most)
}

func paginate[T any](matches []T, asked *int, size int) ([]T, api.Pagination) {
	page, pages := max(optional.Value(asked), 1), (len(matches)+size-1)/size
	from := min(page-1, pages) * size
	return matches[min(from, len(matches)):min(from+size, len(matches))], api.Pagination{
		Page: page, CurrentPage: page, PageSize: size, Limit: size, TotalPages: pages, TotalCount: len(matches), HasMore: page < pages,
	}
}

func unsupported(source, why string) api.SourceState {
	return api.SourceState{Source: source, State: api.SourceStateStateUnsupported, Message: why}
}
