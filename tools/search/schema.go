package search

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxSchema     = 64 << 10
	maxSchemaText = 160 // Bytes read of each name, value and description.
	maxNesting    = 8
)

// schemaReader gathers the words of input schemas, reusing its buffers.
type schemaReader struct {
	decoder jsontext.Decoder
	// names holds the arguments' names and allowed values; notes, their descriptions and whatever is nested.
	names, notes []byte
}

// read keeps what precedes a fault or the size limit.
func (r *schemaReader) read(schema []byte) (names, notes string) {
	r.names, r.notes = r.names[:0], r.notes[:0]
	r.decoder.Reset(bytes.NewBuffer(schema[:min(len(schema), maxSchema)]),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	r.schema(0)
	return string(r.names), string(r.notes)
}

// schema reads a schema or a list of them, lying under depth properties. Like the other methods, it reports
// whether reading can go on.
func (r *schemaReader) schema(depth int) bool {
	if r.decoder.StackDepth() > 2*maxNesting {
		return r.skip()
	}
	if r.decoder.PeekKind() == '[' {
		return r.each('[', ']', func() bool { return r.schema(depth) })
	}
	names := &r.names
	if depth > 1 {
		names = &r.notes
	}
	return r.each('{', '}', func() bool {
		keyword, err := r.decoder.ReadValue()
		if err != nil {
			return false
		}
		switch string(keyword) {
		case `"properties"`:
			into := &r.names
			if depth > 0 {
				into = &r.notes
			}
			return r.each('{', '}', func() bool { return r.text(into) && r.schema(depth+1) })
		case `"$defs"`, `"definitions"`:
			return r.each('{', '}', func() bool { return r.skip() && r.schema(depth+1) })
		case `"items"`, `"anyOf"`, `"oneOf"`, `"allOf"`:
			return r.schema(depth)
		case `"enum"`:
			return r.each('[', ']', func() bool { return r.text(names) })
		case `"const"`:
			return r.text(names)
		case `"description"`:
			if depth <= 1 {
				return r.text(&r.notes)
			}
		}
		return r.skip()
	})
}

// each calls read until an object or array ends. It skips a value of another kind.
func (r *schemaReader) each(open, end jsontext.Kind, read func() bool) bool {
	if r.decoder.PeekKind() != open {
		return r.skip()
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return false
	}
	for r.decoder.PeekKind() != end {
		if !read() {
			return false
		}
	}
	_, err := r.decoder.ReadToken()
	return err == nil
}

func (r *schemaReader) text(into *[]byte) bool {
	if r.decoder.PeekKind() != '"' {
		return r.skip()
	}
	token, err := r.decoder.ReadToken()
	if err != nil {
		return false
	}
	*into = append(append(*into, clip(token.String(), maxSchemaText)...), ' ')
	return true
}

func (r *schemaReader) skip() bool { return r.decoder.SkipValue() == nil }
