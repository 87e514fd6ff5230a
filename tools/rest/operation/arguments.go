package operation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// given is the value of one parameter, with the API's own names inside it.
type given struct {
	*api.Parameter
	value wire.Value
	// label is how the caller named it.
	label string
}

// values is a call's arguments, each in its place.
type values struct {
	// declared is indexed like the operation's parameters. undeclared holds any others.
	declared, undeclared []given
	// The body is either whole or in fields, which have labels as parameters do.
	body   wire.Value
	fields wire.Object
	labels map[string]string
	// selection is the value of FieldsArgument.
	selection []string
}

var groups = []api.ParameterLocation{api.ParameterLocationPath, api.ParameterLocationQuery, api.ParameterLocationHeader, api.ParameterLocationCookie}

// place sorts arguments into their places. By hand, they may also be grouped by place, have the API's own
// names, or be ones that the endpoint does not declare.
func (o *Operation) place(arguments wire.Object, byHand bool) (*values, error) {
	v := &values{declared: make([]given, len(o.parameters))}
	for _, member := range arguments {
		var err error
		to, known := o.arguments[member.Name]
		switch group := api.ParameterLocation(member.Name); {
		case member.Name == FieldsArgument:
			err = v.selectFields(member.Value)
		case byHand && slices.Contains(groups, group) && member.Value.Kind() == '{' && (!known || o.isGroup(group, member.Value, to)):
			err = o.placeGroup(v, group, member.Value)
		case byHand && member.Name == bodyArgument && (!known || !to.whole && o.isWholeBody(member.Value, to)):
			v.body = member.Value
		case !known:
			err = o.placeUnknown(v, member, byHand)
		case to.whole:
			v.body, v.labels = to.names.Restore(member.Value), map[string]string{"": member.Name}
		case to.parameter < 0:
			v.setField(to.field, to.names.Restore(member.Value), member.Name)
		default:
			v.declared[to.parameter] = given{&o.parameters[to.parameter], to.names.Restore(member.Value), member.Name}
		}
		if err != nil {
			return nil, err
		}
	}
	if v.body != nil && v.fields != nil {
		return nil, tools.Invalid(v.fields[0].Name, "cannot be given beside body; put it inside")
	}
	return v, nil
}

// isGroup tells a group from an argument that has a group's name, such as "path" or "query".
func (o *Operation) isGroup(in api.ParameterLocation, value wire.Value, instead argument) bool {
	members := wire.AsObject(value)
	return !o.takesObject(instead) || len(members) > 0 && !slices.ContainsFunc(members, func(m wire.Member) bool { return o.find(in, m.Name) < 0 })
}

// isWholeBody tells the whole body from a field or a parameter that is called "body".
func (o *Operation) isWholeBody(value wire.Value, instead argument) bool {
	return value.Kind() == '{' && !o.takesObject(instead)
}

func (o *Operation) takesObject(to argument) bool {
	var described wire.Object
	if to.parameter >= 0 {
		described = wire.AsObject(wire.Value(o.parameters[to.parameter].Schema))
	} else {
		described = wire.AsObject(wire.Value(o.body.Schema)).Object("properties").Object(to.field)
	}
	return described.Get("properties") != nil || strings.Contains(string(described.Get("type")), "object")
}

func (o *Operation) placeGroup(v *values, in api.ParameterLocation, group wire.Value) error {
	members, err := wire.ParseObject(group)
	if err != nil {
		return tools.Invalid(string(in), "is not valid: "+err.Error())
	}
	for _, member := range members {
		if err := o.placeParameter(v, in, member, string(in)+"."+member.Name); err != nil {
			return err
		}
	}
	return nil
}

const isCredentialText = "is a credential, which the gateway sets"

func (o *Operation) placeParameter(v *values, in api.ParameterLocation, member wire.Member, label string) error {
	if i := o.find(in, member.Name); i >= 0 {
		v.declared[i] = given{&o.parameters[i], member.Value, label}
		return nil
	}
	if in == api.ParameterLocationPath {
		return tools.Invalid(label, "is not in the path "+o.endpoint.Path)
	} else if o.isCredential(in, member.Name) {
		return tools.Invalid(label, isCredentialText)
	} else if err := document.CheckParameterName(in, member.Name); err != nil {
		return tools.Invalid(label, "cannot be sent: "+err.Error())
	}
	v.undeclared = append(v.undeclared, given{&api.Parameter{Name: member.Name, In: in}, member.Value, label})
	return nil
}

func (o *Operation) placeUnknown(v *values, member wire.Member, byHand bool) error {
	declared := slices.IndexFunc(o.parameters, func(p api.Parameter) bool { return p.Name == member.Name })
	isField := func(to argument) bool { return to.parameter < 0 && to.field == member.Name }
	switch {
	case slices.ContainsFunc(o.credentials, func(slot Slot) bool { return slot.is(slot.In, member.Name) }):
		return tools.Invalid(member.Name, isCredentialText)
	case byHand && declared >= 0:
		return o.placeParameter(v, o.parameters[declared].In, member, member.Name)
	case o.open && member.Name == bodyArgument:
		v.body = member.Value
	case o.open && !o.takesBody():
		return o.placeParameter(v, api.ParameterLocationQuery, member, member.Name)
	case o.open, byHand && o.takesBody():
		v.setField(member.Name, member.Value, member.Name)
	case o.openBody && !slices.ContainsFunc(slices.Collect(maps.Values(o.arguments)), isField):
		name, below := o.bodyNames.Real(member.Name)
		v.setField(name, below.Restore(member.Value), member.Name)
	default:
		known := strings.Join(slices.Sorted(maps.Keys(o.arguments)), ", ")
		return tools.Invalid(fmt.Sprintf("%.100s", member.Name), fmt.Sprintf("is not an argument of this tool, which takes: %.1000s", cmp.Or(known, "none")))
	}
	return nil
}

func (v *values) setField(name string, value wire.Value, label string) {
	v.fields = append(v.fields, wire.Member{Name: name, Value: value})
	if label != name {
		if v.labels == nil {
			v.labels = map[string]string{}
		}
		v.labels[name] = label
	}
}

func (v *values) selectFields(value wire.Value) error {
	paths, err := wire.ParseArray(value)
	if value.Kind() != 'n' && (err != nil || len(paths) > 200 || slices.ContainsFunc(paths, func(path wire.Value) bool { return path.Kind() != '"' })) {
		return tools.Invalid(FieldsArgument, "must be an array of at most 200 strings")
	}
	for _, path := range paths {
		v.selection = append(v.selection, wire.Text(path))
	}
	return nil
}

// keyOf returns the tool's name for the argument that goes to a place.
func (o *Operation) keyOf(place func(argument) bool, otherwise string) string {
	for key, to := range o.arguments {
		if place(to) {
			return key
		}
	}
	return otherwise
}
