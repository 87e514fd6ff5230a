package operation

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// style is how one value is written, with every default filled in.
type style struct {
	name    api.Style
	explode bool
	escape  func(string) string
}

func newStyle(name *api.Style, explode *bool, usual api.Style, escape func(string) string) style {
	s := style{name: usual, escape: escape}
	optional.Assign(&s.name, name)
	s.explode = s.name == api.StyleForm || s.name == api.StyleCookie
	optional.Assign(&s.explode, explode)
	return s
}

// pair is a name and a value, both escaped.
type pair struct{ name, value string }

// plain returns a scalar as it was written, so that no number changes its form. Styles do not say what to
// do with an object or an array inside another, so that goes as JSON.
func plain(value wire.Value) string {
	switch value.Kind() {
	case '"':
		return wire.Text(value)
	case 'n':
		return ""
	case '{', '[':
		return string(wire.Marshal(value))
	}
	return string(value)
}

// pieces returns a value's escaped parts: an object's members, or nameless elements. Nulls are left out.
func (s style) pieces(value wire.Value) (pieces []pair, named bool) {
	if members := wire.AsObject(value); members != nil {
		for _, member := range members {
			if member.Value.Kind() != 'n' {
				pieces = append(pieces, pair{s.escape(member.Name), s.escape(plain(member.Value))})
			}
		}
		return pieces, true
	}
	elements, err := wire.ParseArray(value)
	if err != nil {
		elements = []wire.Value{value}
	}
	for _, element := range elements {
		if element.Kind() != 'n' {
			pieces = append(pieces, pair{value: s.escape(plain(element))})
		}
	}
	return pieces, false
}

func (s style) delimiter() string {
	switch s.name {
	case api.StyleSpaceDelimited:
		return s.escape(" ")
	case api.StylePipeDelimited:
		return s.escape("|")
	case api.StyleTabDelimited:
		return s.escape("\t")
	}
	return ","
}

func join(pieces []pair, named bool, between, within string) string {
	texts := make([]string, len(pieces))
	for i, piece := range pieces {
		if texts[i] = piece.value; named {
			texts[i] = piece.name + within + piece.value
		}
	}
	return strings.Join(texts, between)
}

// pairs writes a value for a query, a cookie or a form.
func (s style) pairs(name string, value wire.Value) []pair {
	if s.name == api.StyleDeepObject {
		return s.appendDeep(nil, name, value)
	}
	pieces, named := s.pieces(value)
	if !s.explode {
		return []pair{{s.escape(name), join(pieces, named, s.delimiter(), s.delimiter())}}
	}
	if !named {
		escaped := s.escape(name)
		for i := range pieces {
			pieces[i].name = escaped
		}
	}
	return pieces
}

const maxBrackets = 16

// membersOrElements returns an object's members, or an array's elements named by their index, or else nil.
func membersOrElements(value wire.Value) wire.Object {
	if value.Kind() != '[' {
		return wire.AsObject(value)
	}
	elements, _ := wire.ParseArray(value)
	members := make(wire.Object, len(elements))
	for i, element := range elements {
		members[i] = wire.Member{Name: strconv.Itoa(i), Value: element}
	}
	return members
}

// appendDeep goes on with brackets below the one level that OpenAPI defines, as the APIs that nest do.
func (s style) appendDeep(pairs []pair, name string, value wire.Value) []pair {
	members := membersOrElements(value)
	if members == nil || strings.Count(name, "[") >= maxBrackets {
		return append(pairs, pair{s.escape(name), s.escape(plain(value))})
	}
	for _, member := range members {
		if member.Value.Kind() != 'n' {
			pairs = s.appendDeep(pairs, name+"["+member.Name+"]", member.Value)
		}
	}
	return pairs
}

// text writes a value for a path or a header.
func (s style) text(name string, value wire.Value) string {
	if s.name == api.StyleMatrix {
		var text strings.Builder
		for _, each := range s.pairs(name, value) {
			text.WriteString(strings.TrimSuffix(";"+each.name+"="+each.value, "="))
		}
		return text.String()
	}
	pieces, named := s.pieces(value)
	prefix, between, within := "", s.delimiter(), s.delimiter()
	if s.explode {
		within = "="
	}
	if s.name == api.StyleLabel {
		if prefix = "."; s.explode {
			between = "."
		}
	}
	return prefix + join(pieces, named, between, within)
}

func verbatim(text string) string { return text }

// escapeAll leaves only RFC 3986's unreserved characters.
func escapeAll(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// escapeExcept returns a function that also leaves the given characters, and escapes that are already made.
func escapeExcept(kept string) func(string) string {
	var pairs []string
	for _, character := range kept {
		pairs = append(pairs, escapeAll(string(character)), string(character))
	}
	restore := strings.NewReplacer(pairs...)
	return func(text string) string {
		return escapedEscape.ReplaceAllString(restore.Replace(escapeAll(text)), "%$1")
	}
}

var (
	escapedEscape = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)
	// escapeReserved is for allowReserved. What would end the value or change its meaning is still escaped.
	escapeReserved = escapeExcept(":/?@!$'()*,[]")
	// escapeTemplate is for the fixed text of a path, and of a query that is part of one.
	escapeTemplate = escapeExcept(":/?@!$'()*,;&=+")
)
