package operation

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Request is what a call's arguments come to, before credentials.
type Request struct {
	Method string
	// Path is escaped and begins with a slash. Query and Cookies hold escaped name=value pairs.
	Path           string
	Query, Cookies []string
	Header         http.Header
	// Body is nil if there is none. It does not point into the arguments.
	Body []byte
	// Fields selects parts of the reply.
	Fields []string
}

// Request checks arguments and builds their request. A *tools.Error names the argument at fault.
// By hand, arguments may also be grouped under path, query, header, cookie and body.
func (o *Operation) Request(arguments wire.Value, byHand bool) (*Request, error) {
	members, err := wire.ParseObject(arguments)
	if err != nil && arguments != nil {
		return nil, tools.Invalid("arguments", "are not valid: "+err.Error())
	}
	v, err := o.place(members, byHand)
	if err != nil {
		return nil, err
	}
	if err := o.check(v); err != nil {
		return nil, err
	}
	if err := o.checkRepetition(v); err != nil {
		return nil, err
	}
	r := &Request{Method: o.endpoint.Method, Header: http.Header{"Accept": o.accept}, Fields: v.selection}
	if err := o.writePath(r, v); err != nil {
		return nil, err
	}
	for _, p := range slices.Concat(v.declared, v.undeclared) {
		if p.value == nil || p.value.Kind() == 'n' || p.In == api.ParameterLocationPath {
			continue
		}
		if err := o.writeParameter(r, p); err != nil {
			return nil, err
		}
	}
	return r, o.writeBody(r, v)
}

// serialised returns a parameter's value, as one string if it has a media type.
func (p given) serialised() wire.Value {
	switch {
	case p.ContentType == "":
		return p.value
	case document.FormatOf(p.ContentType) == document.JSON:
		return wire.String(string(wire.Marshal(p.value)))
	}
	return wire.String(plain(p.value))
}

// writePath fills in the template. Some documents tell operations apart by a fixed query, which is sent,
// or by a fragment, which is not.
func (o *Operation) writePath(r *Request, v *values) (err error) {
	template := document.WithoutFragment(o.endpoint.Path)
	var filled strings.Builder
	for rest := "/" + strings.TrimPrefix(template, "/"); rest != ""; {
		at := document.Template.FindStringIndex(rest)
		if at == nil {
			filled.WriteString(fixedText(rest))
			break
		}
		expression := rest[at[0]+1 : at[1]-1]
		text, err := pathValue(v.declared[o.find(api.ParameterLocationPath, strings.Trim(expression, "+"))], strings.Contains(expression, "+"))
		if err != nil {
			return err
		}
		filled.WriteString(fixedText(rest[:at[0]]) + text)
		rest = rest[at[1]:]
	}
	path, query, _ := strings.Cut(filled.String(), "?")
	if r.Path = path; query != "" {
		r.Query = strings.Split(query, "&")
	}
	if document.CheckPath(path) != nil {
		return tools.Invalid("the path", "would have a dot segment with these values")
	}
	return nil
}

func fixedText(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < '-' || r > 'z' || r > '9' && r < 'A' || r > 'Z' && r < 'a' && r != '_' }) {
		return text
	}
	return escapeTemplate(text)
}

// pathValue refuses what could make a server, or a proxy that decodes, reach another path.
func pathValue(p given, mayHaveSlashes bool) (string, error) {
	raw := newStyle(p.Style, p.Explode, api.StyleSimple, verbatim).text(p.Name, p.serialised())
	segments := strings.FieldsFunc(raw, func(r rune) bool { return r == '/' || r == '\\' })
	switch {
	case raw == "":
		return "", tools.Invalid(p.label, "must not be empty, since it is part of the path")
	case strings.ContainsAny(raw, "\r\n\x00"):
		return "", tools.Invalid(p.label, "must not hold a line break, since it is part of the path")
	case slices.Contains(segments, ".") || slices.Contains(segments, ".."):
		return "", tools.Invalid(p.label, `must not hold a "." or ".." segment, since it is part of the path`)
	}
	text := newStyle(p.Style, p.Explode, api.StyleSimple, escapeAll).text(p.Name, p.serialised())
	if mayHaveSlashes {
		text = strings.ReplaceAll(text, "%2F", "/")
	}
	return text, nil
}

func (o *Operation) writeParameter(r *Request, p given) error {
	switch p.In {
	case api.ParameterLocationHeader:
		text := newStyle(p.Style, p.Explode, api.StyleSimple, verbatim).text(p.Name, p.serialised())
		if !httpguts.ValidHeaderFieldValue(text) {
			return tools.Invalid(p.label, "must not hold a line break or another control character, since it is a header")
		}
		if !strings.EqualFold(p.Name, "Cookie") {
			r.Header.Set(p.Name, text)
			return nil
		}
		return o.appendPairs(&r.Cookies, api.ParameterLocationCookie, p.label, splitPairs(text, ";"))
	case api.ParameterLocationCookie:
		s := newStyle(p.Style, p.Explode, api.StyleForm, escapeAll)
		if s.name == api.StyleCookie {
			s.escape = verbatim
		}
		pairs := s.pairs(p.Name, p.serialised())
		if slices.ContainsFunc(pairs, func(each pair) bool {
			return !httpguts.ValidHeaderFieldName(each.name) || !httpguts.ValidHeaderFieldValue(each.value) || strings.Contains(each.value, ";")
		}) {
			return tools.Invalid(p.label, "must not hold a semicolon or a control character, since it is a cookie")
		}
		return o.appendPairs(&r.Cookies, p.In, p.label, pairs)
	case api.ParameterLocationQuerystring:
		if document.FormatOf(cmp.Or(p.ContentType, document.FormType)) != document.Form {
			r.Query = append(r.Query, escapeAll(plain(p.serialised())))
			return nil
		}
		return o.appendPairs(&r.Query, api.ParameterLocationQuery, p.label, formPairs(wire.AsObject(p.value), nil))
	}
	s := newStyle(p.Style, p.Explode, api.StyleForm, escapeAll)
	if p.AllowReserved {
		s.escape = escapeReserved
	}
	return o.appendPairs(&r.Query, p.In, p.label, s.pairs(p.Name, p.serialised()))
}

func splitPairs(text, separator string) (pairs []pair) {
	for part := range strings.SplitSeq(text, separator) {
		if name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name != "" {
			pairs = append(pairs, pair{name, value})
		}
	}
	return pairs
}

// appendPairs refuses a credential's name, which an exploded object could bring in.
func (o *Operation) appendPairs(list *[]string, in api.ParameterLocation, label string, pairs []pair) error {
	for _, each := range pairs {
		name, err := url.QueryUnescape(each.name)
		if err != nil {
			name = each.name
		}
		if slices.ContainsFunc(o.credentials, func(slot Slot) bool { return slot.In == in && strings.EqualFold(slot.Name, name) }) {
			return tools.Invalid(label, "would set "+name+", which "+isCredentialText)
		}
		*list = append(*list, each.name+"="+each.value)
	}
	return nil
}
