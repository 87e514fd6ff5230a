package schema

import (
	"slices"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// maxNesting bounds a converted schema's levels of any kind, and maxParts what one of them merges.
const (
	maxNesting = 40
	maxParts   = 500
	maxNotes   = 20
)

// writer writes one schema at one level of detail. Once it is full it stops early, and its text is useless.
type writer struct {
	*Converter
	Options
	level
	text         []byte
	room         int
	notes        []string
	metUnsafeKey bool
	// active holds the schemas that are being written, and choosing those whose alternatives are.
	active   []*tree.Node
	choosing []choice
}

// choice is a schema with alternatives, at the level of properties where it stands.
type choice struct {
	owner      *tree.Node
	levelsDown int
}

// place is where in the whole a schema is written.
type place struct {
	// remaining is the levels of properties still to spell out. At zero one level of required
	// properties, items or alternatives is left, and below zero none.
	remaining int
	// levelsDown counts properties from the root, and nesting all kinds of step.
	levelsDown, nesting int
	// names is nil unless keys are being renamed. renamed is the property's real name if it was.
	names   *Names
	renamed string
	// enclosing holds the schemas that this one is an alternative of.
	enclosing parts
}

func (p place) inner(names *Names) place {
	if p.remaining <= 0 {
		p.remaining = -1
	}
	return place{remaining: p.remaining, levelsDown: p.levelsDown, nesting: p.nesting + 1, names: names}
}

func (p place) property(names *Names) place {
	return place{remaining: p.remaining - 1, levelsDown: p.levelsDown + 1, nesting: p.nesting + 1, names: names}
}

func (w *writer) full() bool { return len(w.text) > w.room }

func (w *writer) note(text string) {
	if len(w.notes) < maxNotes && !slices.Contains(w.notes, text) {
		w.notes = append(w.notes, text)
	}
}

// parts is a schema with its references followed and its allOf spread out. Earlier parts take precedence.
type parts []*tree.Node

// get returns a keyword from the first part that has it.
func (p parts) get(keyword string) *tree.Node {
	for _, part := range p {
		if value := part.Get(keyword); value != nil {
			return value
		}
	}
	return nil
}

func (p parts) hasChoices() bool {
	return slices.ContainsFunc(p, func(part *tree.Node) bool { return choicesOf(part) != nil })
}

// gather adds a schema's parts. A later member of allOf refines the earlier ones, so it comes before them.
func (w *writer) gather(into parts, node *tree.Node) parts {
	if node.Kind() != '{' || slices.Contains(into, node) || len(into) == maxParts {
		return into
	}
	into = append(into, node)
	if node.Get("$ref").Kind() == '"' {
		target, err := w.resolve(node)
		if err != nil {
			w.note(err.Error() + ", so it allows any value")
		}
		into = w.gather(into, target)
	}
	for _, member := range slices.Backward(slices.Collect(node.Get("allOf").Elements)) {
		into = w.gather(into, member)
	}
	return into
}

func (w *writer) partsOf(nodes []*tree.Node) (all parts) {
	for _, node := range nodes {
		all = w.gather(all, node)
	}
	return all
}

// schema writes the conjunction of some schemas.
func (w *writer) schema(nodes []*tree.Node, at place) {
	if w.full() {
		return
	}
	all := w.partsOf(nodes)
	if at.nesting >= maxNesting {
		at.remaining = -1
	}
	// A schema inside itself is spelt out one level more, so that the reader sees how it goes on.
	if core := slices.IndexFunc(all, hasStructure); core >= 0 {
		if first := slices.Index(w.active, all[core]); first >= 0 {
			if at.remaining = min(at.remaining, 1); slices.Contains(w.active[first+1:], all[core]) {
				at.remaining = -1
			}
		}
		w.active = append(w.active, all[core])
		defer func() { w.active = w.active[:len(w.active)-1] }()
	}
	w.text = append(w.text, '{')
	kinds := w.scalarKeywords(all, at)
	if (at.remaining > 0 || at.remaining == 0 && w.described > 0) && kinds.allow("object") {
		w.objectKeywords(all, at)
	}
	if kinds.has("array") {
		w.items(all, at)
	}
	if at.remaining >= 0 {
		w.alternatives(all, at, kinds.has("null"))
	}
	w.close('}')
}

func hasStructure(part *tree.Node) bool {
	return part.Get("properties") != nil || part.Get("items") != nil || part.Get("additionalProperties").Kind() == '{' || choicesOf(part) != nil
}

func choicesOf(part *tree.Node) *tree.Node {
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if choices := part.Get(keyword); choices.Kind() == '[' && choices.Len() > 0 {
			return choices
		}
	}
	return nil
}

// key begins a member of the object that is being written.
func (w *writer) key(name string) {
	w.separate()
	w.text = append(wire.AppendString(w.text, name), ':')
}

func (w *writer) separate() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}

func (w *writer) member(name string, value []byte) {
	w.key(name)
	w.text = append(w.text, value...)
}

func (w *writer) close(bracket byte) { w.text = append(w.text, bracket) }

// property is all that the parts say of one property.
type property struct {
	name  string
	nodes []*tree.Node
}

// properties returns those that an input may have, base schemas' first, and the names that it must.
func (w *writer) properties(all parts) (kept []property, required []string) {
	position := map[string]int{}
	for _, part := range slices.Backward(all) {
		for member := range part.Get("properties").Members {
			if i, seen := position[member.Key]; seen {
				kept[i].nodes = slices.Insert(kept[i].nodes, 0, member)
			} else {
				position[member.Key], kept = len(kept), append(kept, property{member.Key, []*tree.Node{member}})
			}
			if member.Get("required").Kind() == 't' { // Draft 3 said it this way, and people still do.
				required = append(required, member.Key)
			}
		}
		for name := range part.Get("required").Elements {
			required = append(required, name.Text())
		}
	}
	skip := map[string]bool{}
	kept = slices.DeleteFunc(kept, func(p property) bool {
		skip[p.name] = p.nodes[0].Kind() == 'f' || !w.Response && w.partsOf(p.nodes).get("readOnly").True()
		return skip[p.name]
	})
	return kept, slices.DeleteFunc(required, func(name string) bool {
		repeated := skip[name]
		skip[name] = true
		return repeated
	})
}

func (w *writer) objectKeywords(all parts, at place) {
	properties, required := w.properties(all)
	required = slices.DeleteFunc(required, func(name string) bool {
		return !w.Response && slices.ContainsFunc(at.enclosing, func(part *tree.Node) bool {
			return w.gather(nil, part.Get("properties").Get(name)).get("readOnly").True()
		})
	})
	// Where the detail ends, the properties that a call cannot do without are still named.
	if at.remaining == 0 {
		properties = slices.DeleteFunc(properties, func(p property) bool { return !slices.Contains(required, p.name) })
	}
	for _, p := range properties {
		if tools.IsSafeKey(p.name) {
			at.names.field(p.name) // Names that need no change are taken first.
		} else {
			w.metUnsafeKey = true
		}
	}
	if len(properties) > 0 {
		w.member("properties", []byte("{"))
		for _, p := range properties {
			safe, inner := at.names.field(p.name)
			below := at.property(inner)
			if safe != p.name {
				below.renamed = p.name
			}
			w.key(safe)
			if w.schema(p.nodes, below); w.full() {
				return
			}
		}
		w.close('}')
	}
	if len(required) > 0 {
		w.member("required", []byte("["))
		for _, name := range required {
			safe, _ := at.names.field(name)
			w.separate()
			w.text = wire.AppendString(w.text, safe)
		}
		w.close(']')
	}
	switch extra := all.get("additionalProperties"); {
	case at.remaining == 0:
	case all.get("patternProperties") != nil:
		w.member("additionalProperties", []byte("true"))
		w.note("patternProperties is not checked")
	case extra.Kind() == '{':
		w.key("additionalProperties")
		w.schema([]*tree.Node{extra}, at.property(at.names.others()))
	case extra.Kind() == 't', extra.Kind() == 'f' && !all.hasChoices() && describesAll(properties, required):
		w.member("additionalProperties", extra.Raw)
	case all.get("discriminator") != nil && !all.hasChoices():
		w.member("additionalProperties", []byte("true")) // Schemas elsewhere extend this one.
	}
	w.counts(all, "minProperties", "maxProperties")
}

// describesAll is false for a schema that requires a property and does not have it. Closed, it would allow nothing.
func describesAll(properties []property, required []string) bool {
	described := make(map[string]bool, len(properties))
	for _, p := range properties {
		described[p.name] = true
	}
	return !slices.ContainsFunc(required, func(name string) bool { return !described[name] })
}

// items always writes some, since several clients refuse an array without.
func (w *writer) items(all parts, at place) {
	var items []*tree.Node
	for _, part := range all {
		if item := part.Get("items"); item.Kind() == '{' && at.remaining >= 0 {
			items = append(items, item)
		}
	}
	tuple := all.get("prefixItems")
	if tuple == nil {
		tuple = all.get("items")
	}
	if tuple.Kind() == '[' && tuple.Len() == 1 && all.get("prefixItems") == nil && at.remaining >= 0 {
		items = slices.Collect(tuple.Elements) // A list of one is nearly always a slip for that one.
	} else if tuple.Kind() == '[' && tuple.Len() > 0 {
		if items = nil; at.remaining >= 0 {
			w.key("prefixItems")
			w.list(tuple, at.inner(at.names.items()), false)
		}
	}
	// Items are other values, so their schemas may offer the same choices again.
	outer := w.choosing
	w.choosing = nil
	defer func() { w.choosing = outer }()
	w.key("items")
	inside := at.inner(at.names.items())
	inside.remaining = at.remaining // Where the detail ends, an item's required properties are still named.
	w.schema(items, inside)
}

func (w *writer) list(schemas *tree.Node, at place, orNull bool) {
	w.text = append(w.text, '[')
	for each := range schemas.Elements {
		w.separate()
		if w.schema([]*tree.Node{each}, at); w.full() {
			return
		}
	}
	if orNull {
		w.text = append(w.text, `,{"type":"null"}`...)
	}
	w.close(']')
}

// alternatives writes oneOf as anyOf: real alternatives overlap, and simplified ones do even more.
func (w *writer) alternatives(all parts, at place, orNull bool) {
	// A variant that extends its own parent must not offer the parent's choices again.
	owners := slices.DeleteFunc(slices.Clone(all), func(part *tree.Node) bool {
		return choicesOf(part) == nil || slices.Contains(w.choosing, choice{part, at.levelsDown})
	})
	if len(owners) == 0 {
		return
	}
	if len(owners) > 1 {
		w.member("allOf", []byte("["))
	}
	for _, owner := range owners {
		if len(owners) > 1 {
			w.separate()
			w.text = append(w.text, '{')
		}
		w.key("anyOf")
		w.choosing = append(w.choosing, choice{owner, at.levelsDown})
		inside := at.inner(at.names)
		inside.enclosing = slices.Concat(at.enclosing, all)
		w.list(choicesOf(owner), inside, orNull || isNullable(all))
		w.choosing = w.choosing[:len(w.choosing)-1]
		if len(owners) > 1 {
			w.close('}')
		}
	}
	if len(owners) > 1 {
		w.close(']')
	}
}
