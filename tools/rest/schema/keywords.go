package schema

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// types is the JSON types that a schema allows. None means all.
type types []string

func (t types) has(name string) bool   { return slices.Contains(t, name) }
func (t types) allow(name string) bool { return len(t) == 0 || t.has(name) }

// typeNames maps what documents write, in lower case, to JSON Schema's names.
var typeNames = map[string]string{
	"string": "string", "file": "string", "number": "number", "float": "number", "double": "number", "integer": "integer",
	"int": "integer", "long": "integer", "boolean": "boolean", "bool": "boolean", "array": "array", "object": "object", "null": "null",
}

// unchecked keywords are left out. Inside most of them, loosening a schema would tighten the whole.
var unchecked = []string{"not", "if", "dependentSchemas", "dependentRequired", "dependencies", "propertyNames", "contains", "$dynamicRef"}

func isNullable(all parts) bool { return all.get("nullable").True() || all.get("x-nullable").True() }

func (w *writer) typesOf(all parts) (kinds types) {
	declared := all.get("type")
	written := slices.Collect(declared.Elements)
	if declared.Kind() == '"' {
		written = append(written, declared)
	}
	for _, each := range written {
		name := typeNames[strings.ToLower(each.Text())]
		if each.Kind() == 'n' {
			name = "null"
		}
		if name == "" {
			w.note("the type " + strconv.Quote(Shorten(each.Text(), 40)) + " is unknown, so it allows any value")
			return nil
		} else if !kinds.has(name) {
			kinds = append(kinds, name)
		}
	}
	if kinds == nil && !all.hasChoices() {
		if all.get("properties") != nil {
			kinds = types{"object"}
		} else if all.get("items") != nil {
			kinds = types{"array"}
		}
	}
	if kinds != nil && !kinds.has("null") && isNullable(all) {
		kinds = append(kinds, "null")
	}
	return kinds
}

// isFile recognises the ways in which the versions of OpenAPI say "bytes".
func isFile(all parts) bool {
	media := all.get("contentMediaType").Text()
	return all.get("type").Text() == "file" || all.get("format").Text() == "binary" ||
		media != "" && all.get("contentEncoding") == nil && !strings.Contains(media, "json")
}

// scalarKeywords writes all keywords that hold no schema, and returns the types.
func (w *writer) scalarKeywords(all parts, at place) types {
	kinds, file := w.typesOf(all), w.Files && isFile(all)
	if file && !kinds.has("string") {
		kinds = types{"string"}
	}
	if len(kinds) == 1 {
		w.member("type", wire.String(kinds[0]))
	} else if len(kinds) > 1 {
		w.member("type", wire.Marshal(kinds))
	}
	var remarks []string
	if at.renamed != "" {
		remarks = append(remarks, "Sent as "+Shorten(at.renamed, 200)+".")
	}
	if file {
		w.member("format", []byte(`"binary"`))
		w.member("contentEncoding", []byte(`"base64"`))
		w.copyText(all, "contentMediaType")
	} else {
		w.enumeration(all, kinds)
		remarks = append(remarks, w.constraints(all, kinds)...)
	}
	for _, keyword := range unchecked {
		if all.get(keyword) != nil {
			w.note("the keyword " + keyword + " is not checked")
		}
	}
	if at.levelsDown <= w.described {
		w.annotations(all, remarks)
	}
	return kinds
}

// constraints returns what it could say only in words.
func (w *writer) constraints(all parts, kinds types) (remarks []string) {
	w.copyText(all, "format")
	if kinds.allow("string") {
		w.copyText(all, "contentEncoding")
		w.counts(all, "minLength", "maxLength")
		if pattern := all.get("pattern").Text(); w.portable(pattern) != "" {
			w.member("pattern", wire.String(w.portable(pattern)))
		} else if pattern != "" {
			remarks = append(remarks, "Must match "+Shorten(pattern, 200)+".")
			w.note("a pattern that not every client can compile is described and not checked")
		}
	}
	if kinds.allow("number") || kinds.has("integer") {
		w.bound(all, "minimum", "exclusiveMinimum")
		w.bound(all, "maximum", "exclusiveMaximum")
		if step := all.get("multipleOf"); number(step) > 0 {
			w.number("multipleOf", step)
		}
	}
	if kinds.has("array") {
		if w.counts(all, "minItems", "maxItems"); all.get("uniqueItems").True() {
			w.member("uniqueItems", []byte("true"))
		}
	}
	return remarks
}

func (w *writer) copyText(all parts, keyword string) {
	if value := all.get(keyword); value.Kind() == '"' && len(value.Raw) < 100 {
		w.member(keyword, value.Raw)
	}
}

func number(node *tree.Node) float64 {
	value, _ := strconv.ParseFloat(node.Text(), 64)
	return value
}

// isPlainNumber refuses numbers such as 1e999999, which cost a validator that is exact its memory.
func isPlainNumber(node *tree.Node) bool { return node.Kind() == '0' && IsPlainNumber(node.Raw) }

// IsPlainNumber reports whether a JSON number is short and has an exponent of at most three digits.
func IsPlainNumber(number []byte) bool {
	exponent := bytes.IndexAny(number, "eE")
	return len(number) <= 400 && (exponent < 0 || len(bytes.TrimLeft(number[exponent+1:], "+-")) <= 3)
}

func (w *writer) counts(all parts, keywords ...string) {
	for _, keyword := range keywords {
		if count, err := strconv.ParseUint(all.get(keyword).Text(), 10, 31); err == nil {
			w.member(keyword, wire.Int(int64(count)))
		} else if all.get(keyword) != nil && !errors.Is(err, strconv.ErrRange) {
			w.note("a " + keyword + " that is not a count is not checked")
		}
	}
}

// bound writes one end of a range. Before OpenAPI 3.1, the exclusive keyword was a flag on the other.
func (w *writer) bound(all parts, inclusive, exclusive string) {
	limit, open := all.get(inclusive), all.get(exclusive)
	if open.True() {
		limit, open = nil, limit
	}
	w.number(inclusive, limit)
	if open.Kind() != 'f' {
		w.number(exclusive, open)
	}
}

// number writes a keyword whose value may be absent, or quoted by mistake.
func (w *writer) number(keyword string, value *tree.Node) {
	if plain := conform(value, types{"number"}); plain != nil {
		w.member(keyword, plain)
	} else if value != nil {
		w.note("a " + keyword + " that is not a number is not checked")
	}
}

// enumeration writes const or enum. Values are given the schema's type, since YAML reads 1 or true as no
// string; those that cannot have it make the list wrong, and it is dropped.
func (w *writer) enumeration(all parts, kinds types) {
	listed := slices.Collect(all.get("enum").Elements)
	if only := all.get("const"); only != nil {
		listed = []*tree.Node{only}
	}
	if len(listed) == 0 || len(listed) > max(w.enum, 1) {
		return
	}
	var values []wire.Value
	seen := map[string]bool{}
	add := func(value wire.Value) {
		if !seen[string(value)] {
			seen[string(value)], values = true, append(values, value)
		}
	}
	for _, each := range listed {
		if value := conform(each, kinds); value != nil {
			add(value)
		} else if each.Kind() != 'n' {
			w.note("an enum whose values do not have its schema's type is not checked")
			return
		}
	}
	if kinds.has("null") && isNullable(all) {
		add(wire.Value("null"))
	}
	if values != nil {
		w.member("enum", wire.Array(values...))
	}
}

// conform returns a value as one of the types, or nil if it cannot be.
func conform(value *tree.Node, kinds types) wire.Value {
	numeric := kinds.allow("number") || kinds.has("integer")
	switch kind := value.Kind(); {
	case kind == '"' && kinds.allow("string"), isPlainNumber(value) && numeric, kind == 'n' && kinds.allow("null"),
		(kind == 't' || kind == 'f') && kinds.allow("boolean"):
		return value.Raw
	case kind == '{' && kinds.allow("object"), kind == '[' && kinds.allow("array"):
		return wire.Marshal(value.Raw)
	case value.Text() == "":
	case kinds.has("string"):
		return wire.String(value.Text())
	case kind == '"':
		if inner, err := tree.ParseJSON([]byte(value.Text())); err == nil && inner.Kind() != '"' {
			return conform(inner, kinds)
		}
	}
	return nil
}

func (w *writer) annotations(all parts, remarks []string) {
	const shortValue = 120
	text := all.get("description").Text()
	if text == "" {
		text = all.get("title").Text()
	}
	if text = strings.TrimSpace(Shorten(text, w.level.text) + " " + strings.Join(remarks, " ")); text != "" {
		w.member("description", wire.String(text))
	}
	if value := all.get("default"); value != nil && len(value.Raw) <= shortValue {
		if conforming := conform(value, w.typesOf(all)); conforming != nil {
			w.member("default", conforming)
		}
	}
	example := all.get("example")
	for example = range all.get("examples").Elements {
		break
	}
	if example.Kind() == '"' && len(example.Raw) <= shortValue && all.get("enum") == nil && w.typesOf(all).allow("string") {
		w.member("examples", wire.Array(example.Raw))
	}
	if all.get("deprecated").True() {
		w.member("deprecated", []byte("true"))
	}
}

// Shorten cuts text to about a number of bytes, at a character's boundary.
func Shorten(text string, limit int) string {
	if text = strings.TrimSpace(text); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
