package operation

import (
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// maxRepeated bounds the names in a request's queries and forms. Those repeat a name for each element, so a
// long name over a long array would make a request that is the square of its arguments' size.
const maxRepeated = 16 << 20

// checkRepetition refuses such arguments before anything is written.
func (o *Operation) checkRepetition(v *values) error {
	var total int
	fits := func(name string, value wire.Value, style *api.Style) bool {
		if optional.Value(style) == api.StyleDeepObject {
			total += bracketedNames(len(name), value, maxBrackets)
		} else if value.Kind() == '[' {
			elements, _ := wire.ParseArray(value)
			total += len(name) * len(elements)
		}
		return total <= maxRepeated
	}
	const problem = "would repeat names for more than the limit of 16 MiB, since it is sent as name=value pairs"
	for _, p := range slices.Concat(v.declared, v.undeclared) {
		if p.value == nil {
			continue
		}
		fields := wire.Object{{Name: p.Name, Value: p.value}}
		if p.In == api.ParameterLocationQuerystring {
			fields = wire.AsObject(p.value)
		}
		if slices.ContainsFunc(fields, func(field wire.Member) bool { return !fits(field.Name, field.Value, p.Style) }) {
			return tools.Invalid(p.label, problem)
		}
	}
	if o.format != document.Form && o.format != document.Multipart {
		return nil
	}
	for _, field := range slices.Concat(v.fields, wire.AsObject(v.body)) {
		if !fits(field.Name, field.Value, o.body.Encoding[field.Name].Style) {
			return tools.Invalid(bodyArgument, problem)
		}
	}
	return nil
}

// bracketedNames returns about how many bytes of names deepObject writes for a value.
func bracketedNames(nameLength int, value wire.Value, levels int) (total int) {
	members := membersOrElements(value)
	if members == nil || levels == 0 {
		return nameLength
	}
	for _, member := range members {
		total += bracketedNames(nameLength+len(member.Name)+2, member.Value, levels-1)
	}
	return total
}
