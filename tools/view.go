package tools

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Several clients read only the first page of a list, so pages are large.
const (
	pageItems = 2000
	pageBytes = 8 << 20
)

// View is what one caller sees at one endpoint at one moment. It is safe for concurrent use.
type View struct {
	// Sources holds the connected sources, by slug.
	Sources []Listed

	single     bool
	bySlug     map[string]Listed
	collisions func() map[string]bool
	// aliased holds the source of each of a toolset's aliases, and about its description.
	aliased map[string]Listed
	about   string
	// behind is the view that a search is over.
	behind *View
}

func (v *View) add(source Listed) {
	if v.bySlug[source.Entry.Slug] = source; source.Entry.Connected {
		v.Sources = append(v.Sources, source)
	}
}

func (v *View) finish() *View {
	slices.SortFunc(v.Sources, func(a, b Listed) int { return cmp.Compare(a.Entry.Slug, b.Entry.Slug) })
	v.collisions = sync.OnceValue(v.findCollisions)
	return v
}

// About returns what the view itself has to say to a client.
func (v *View) About() string { return v.about }

// Single returns the source of a view that has only one, under its own names.
func (v *View) Single() (Listed, bool) {
	if !v.single {
		return Listed{}, false
	}
	return v.Sources[0], true
}

// Find returns the tool or prompt that has a name in this view.
func (v *View) Find(kind Kind, name string) (*Entry, *Item, error) {
	if source, single := v.Single(); single {
		return source.find(kind, name, true)
	} else if source, aliased := v.aliased[name]; aliased {
		return source.find(kind, name, false)
	}
	slug, _, prefixed := strings.Cut(name, separator)
	if !prefixed {
		slug = ""
	} else if slug == Workflows {
		slug = name
	}
	switch source, known := v.bySlug[slug]; {
	case !known:
		return nil, nil, Unknown(kind, name)
	case !source.Entry.Connected:
		return nil, nil, Disconnected(slug)
	default:
		return source.find(kind, name, false)
	}
}

// Unknown is the error for a tool or a prompt that does not exist, and for someone else's.
func Unknown(kind Kind, name string) *Error {
	return Errorf(CodeNotFound, "unknown %s %.200q", strings.TrimSuffix(Kinds[kind].Member, "s"), name).
		WithHint("List the %s to see their current names.", Kinds[kind].Member)
}

// Page returns one page of a list as a JSON array, and the next page's cursor if there is one.
//
// A cursor is a source's slug and a position in its list, so it outlives changes to other sources.
func (v *View) Page(caller *Caller, kind Kind, era wire.Era, cursor string) (page *wire.Buffer, next string, err error) {
	fromSlug, from, err := parseCursor(cursor)
	if err != nil {
		return nil, "", err
	}
	size, room := len("[]"), pageItems+from
	for _, source := range v.Sources {
		if source.Entry.Source.Listed(caller); room > 0 && size < pageBytes && source.Entry.Slug >= fromSlug {
			listing := source.Listing()
			count := len(listing.Items[kind])
			size += listing.size[kind] * min(count, room, pageItems) / max(count, 1)
			room -= count
		}
	}
	page = wire.NewBuffer(min(size, pageBytes+pageBytes/64))
	page.Bytes, next = v.appendPage(page.Bytes, kind, era, fromSlug, from)
	return page, next, nil
}

func (v *View) appendPage(dst []byte, kind Kind, era wire.Era, fromSlug string, from int) (page []byte, next string) {
	dst = append(dst, '[')
	count := 0
	for _, source := range v.Sources {
		slug := source.Entry.Slug
		if slug < fromSlug {
			continue
		}
		listing := source.Listing()
		items, position := listing.Items[kind], 0
		if slug == fromSlug {
			position = from
		}
		fits := count+len(items) <= pageItems && len(dst)+listing.size[kind] <= pageBytes
		if fits && position == 0 && len(items) > 0 && !v.single && kind <= Prompts {
			if count > 0 {
				dst = append(dst, ',')
			}
			dst, count = append(dst, listing.joined(kind, era)...), count+len(items)
			continue
		}
		for ; position < len(items); position++ {
			if count == pageItems || len(dst) > pageBytes {
				return append(dst, ']'), base64.RawURLEncoding.EncodeToString([]byte(slug + "/" + strconv.Itoa(position)))
			}
			if count++; count > 1 {
				dst = append(dst, ',')
			}
			dst = items[position].Append(dst, kind, v.key(kind, slug, items[position]), era)
		}
	}
	return append(dst, ']'), ""
}

func (v *View) key(kind Kind, slug string, item *Item) string {
	switch {
	case v.single:
		return item.Key
	case kind <= Prompts:
		return item.Public
	case v.collisions()[item.Key]:
		return qualifyURI(slug, item.Key)
	}
	return item.Key
}

func parseCursor(cursor string) (slug string, position int, err error) {
	if cursor == "" {
		return "", 0, nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	slug, number, _ := strings.Cut(string(text), "/")
	if position, err = strconv.Atoi(number); err != nil || position < 0 {
		return "", 0, Invalid("cursor", "is not one that this server gave out")
	}
	return slug, position, nil
}
