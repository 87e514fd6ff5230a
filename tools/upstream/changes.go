package upstream

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// definitions holds tools by name, as clients would get them. A malformed tool is not among them.
type definitions map[string]wire.Value

func definitionsOf(listing *tools.Listing) definitions {
	all := make(definitions, len(listing.Items[tools.Tools]))
	for _, item := range listing.Items[tools.Tools] {
		all[item.Key] = item.Definition()
	}
	return all
}

// with returns a copy in which some changes have been made.
func (d definitions) with(changes []api.ToolChange) definitions {
	changed := make(definitions, len(d))
	maps.Copy(changed, d)
	for _, change := range changes {
		if changed[change.ToolName] = wire.Value(change.NewDef); change.Kind == api.ToolChangeKindRemoved {
			delete(changed, change.ToolName)
		}
	}
	return changed
}

// newChange describes the step between two definitions that differ. One of them may be nil.
func newChange(name string, before, after wire.Value) api.ToolChange {
	change := api.ToolChange{ToolName: name, OldDef: api.RawValue(before), NewDef: api.RawValue(after)}
	if before == nil {
		change.Kind, change.Summary = api.ToolChangeKindAdded, "added"
		return change
	} else if after == nil {
		change.Kind, change.Summary = api.ToolChangeKindRemoved, "removed"
		return change
	}
	old, now := wire.AsObject(before), wire.AsObject(after)
	var members []string
	for _, member := range slices.Concat(old, now) {
		if !slices.Contains(members, member.Name) && !wire.Equivalent(old.Get(member.Name), now.Get(member.Name)) {
			members = append(members, member.Name)
		}
	}
	slices.Sort(members)
	switch change.Summary = "changed " + strings.Join(members, ", "); {
	case slices.Contains(members, "inputSchema"), slices.Contains(members, "outputSchema"):
		change.Kind = api.ToolChangeKindSchemaChanged
	case slices.Contains(members, "description"):
		change.Kind = api.ToolChangeKindDescriptionChanged
	default:
		change.Kind = api.ToolChangeKindMetadataChanged
	}
	return change
}

func sameChange(a, b api.ToolChange) bool {
	return a.ToolName == b.ToolName && a.Kind == b.Kind &&
		(a.Kind == api.ToolChangeKindAdded || wire.Equivalent(wire.Value(a.OldDef), wire.Value(b.OldDef))) &&
		(a.Kind == api.ToolChangeKindRemoved || wire.Equivalent(wire.Value(a.NewDef), wire.Value(b.NewDef)))
}

// strictness ranks the values of each hint, where 0 stands for an absent one. The protocol takes a tool to be
// destructive unless it says otherwise, but one that says so itself is treated with more care.
var strictness = []struct {
	hint string
	rank map[jsontext.Kind]int
}{
	{"readOnlyHint", map[jsontext.Kind]int{'t': -1}},
	{"destructiveHint", map[jsontext.Kind]int{'f': -1, 't': 1}},
	{"idempotentHint", map[jsontext.Kind]int{'t': -1}},
	{"openWorldHint", map[jsontext.Kind]int{'f': -1}},
}

// withStricterHints returns an accepted definition, or nil, with those of the offered one's hints that ask for more care.
func withStricterHints(accepted, offered wire.Value) wire.Value {
	if accepted == nil {
		return nil
	}
	definition := wire.AsObject(accepted)
	hints, offeredHints := definition.Object("annotations"), wire.AsObject(offered).Object("annotations")
	for _, each := range strictness {
		value := offeredHints.Get(each.hint)
		if each.rank[value.Kind()] <= each.rank[hints.Get(each.hint).Kind()] {
			continue
		}
		if hints = hints.Without(each.hint); value != nil {
			hints = hints.With(each.hint, value)
		}
		definition = definition.With("annotations", hints.Value())
	}
	return definition.Value()
}
