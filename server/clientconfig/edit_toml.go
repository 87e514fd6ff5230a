package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var errTOMLShape = errors.New("its " + codexServers + " is written inline or with dotted keys; run setup without --write and merge the result yourself")

// editTOML merges fields into the gateway's table and removes its stale keys. No library keeps a file's
// comments and layout, so this cuts and inserts lines, and then checks that the result means what it should.
func editTOML(text []byte, fields wire.Object, stale []string) ([]byte, error) {
	document, err := parseTOML(text)
	if err != nil {
		return nil, err
	}
	entry := subtable(subtable(document, codexServers), entryName)
	before := maps.Clone(entry)
	var removed []string
	for _, name := range stale {
		if outer, inner, nested := strings.Cut(name, "."); nested {
			if table, _ := entry[outer].(tomlTable); table[inner] == nil {
				continue
			}
			rest := subtable(entry, outer)
			if delete(rest, inner); len(rest) > 0 {
				fields = fields.With(outer, wire.Value("{}")) // Merging nothing into it writes it anew.
				continue
			}
			name = outer
		}
		delete(entry, name)
		removed = append(removed, name)
	}
	var wanted tomlTable
	if err := json.Unmarshal(fields.Value(), &wanted); err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	for _, field := range fields {
		if inner, ok := wanted[field.Name].(tomlTable); ok {
			maps.Copy(subtable(entry, field.Name), inner)
		} else {
			entry[field.Name] = wanted[field.Name]
		}
		if err := toml.NewEncoder(&lines).SetTablesInline(true).Encode(tomlTable{field.Name: entry[field.Name]}); err != nil {
			return nil, err
		}
	}
	if reflect.DeepEqual(before, entry) {
		return text, nil
	}
	edited := spliceTOML(text, append(slices.Collect(maps.Keys(wanted)), removed...), lines.String())
	if result, err := parseTOML(edited); err != nil || !reflect.DeepEqual(result, document) {
		return nil, errTOMLShape
	}
	return edited, nil
}

// subtable puts a copy of a table, or an empty one, in its place, and returns that for changing.
func subtable(parent tomlTable, name string) tomlTable {
	table := tomlTable{}
	if existing, ok := parent[name].(tomlTable); ok {
		maps.Copy(table, existing)
	}
	parent[name] = table
	return table
}

// spliceTOML cuts the named keys out of the gateway's table in a valid document, and adds lines after that
// table's header, which goes at the end if there is none.
func spliceTOML(text []byte, replaced []string, lines string) []byte {
	newline := lineEnding(text)
	lines = strings.ReplaceAll(lines, "\n", newline)
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), newline...)
	}
	ours := []string{codexServers, entryName}
	var edited []byte
	var table []string
	var parser unstable.Parser
	copied, added := 0, false
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		key, start, end := locateTOML(text, node)
		if node.Kind == unstable.KeyValue {
			key = slices.Concat(table, key)
		} else {
			table = key
		}
		switch {
		case node.Kind == unstable.Table && slices.Equal(key, ours):
			edited = append(append(edited, text[copied:end]...), lines...)
			copied, added = end, true
		case len(key) > len(ours) && slices.Equal(key[:len(ours)], ours) && slices.Contains(replaced, key[len(ours)]):
			edited, copied = append(edited, text[copied:start]...), end
		}
	}
	edited = append(edited, text[copied:]...)
	if added {
		return edited
	}
	if len(edited) > 0 {
		edited = append(edited, newline...)
	}
	return append(edited, "["+strings.Join(ours, ".")+"]"+newline+lines...)
}

// locateTOML returns an expression's key and the span of its lines. A comment after a value is not part of it.
func locateTOML(text []byte, node *unstable.Node) (key []string, start, end int) {
	for parts := node.Key(); parts.Next(); {
		key, start = append(key, string(parts.Node().Data)), int(parts.Node().Raw.Offset)
	}
	end = start
	if node.Kind == unstable.KeyValue {
		end = int(node.Raw.Offset + node.Raw.Length)
	}
	start = bytes.LastIndexByte(text[:start], '\n') + 1
	rest := text[end : end+bytes.IndexByte(text[end:], '\n')+1]
	if comment := bytes.IndexByte(rest, '#'); comment >= 0 && node.Kind == unstable.KeyValue {
		return key, start, end + comment
	}
	return key, start, end + len(rest)
}
