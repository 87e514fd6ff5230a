// Package operation is one endpoint as a tool: what its input looks like, and which request that input makes.
// It sends nothing and holds no secret.
package operation

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// maxInputSchema is the limit on a tool's input schema, in bytes.
	maxInputSchema = 32_000
	// FieldsArgument selects parts of a JSON reply. It is not sent.
	FieldsArgument = "_fields"
	bodyArgument   = "body"
)

var fieldsSchema = wire.Value(`{"type":"array","items":{"type":"string"},"description":"Return only these fields of the JSON reply, as dotted paths such as items.name."}`)

// Slot is a place in a request that holds a credential, and so takes no argument.
type Slot struct {
	In   api.ParameterLocation
	Name string
}

func (s Slot) is(in api.ParameterLocation, name string) bool {
	return s.In == in && (s.Name == name || in == api.ParameterLocationHeader && strings.EqualFold(s.Name, name))
}

// argument says where one of the tool's arguments goes.
type argument struct {
	// parameter is an index into the operation's, or -1 for the body or one of its fields.
	parameter int
	// field is the name in the body, unless the argument is the whole of it.
	field string
	whole bool
	names *schema.Names
}

// Operation is an endpoint with its arguments laid out. It is safe for concurrent use.
type Operation struct {
	endpoint    *api.Endpoint
	credentials []Slot
	// parameters are the endpoint's, less credentials, and with any that only its path names.
	parameters []api.Parameter
	body       *api.RequestBody
	format     document.Format
	arguments  map[string]argument
	// open is set for an endpoint that declares nothing, and openBody for a flat body that takes other fields.
	open, openBody bool
	bodyNames      *schema.Names
	accept         []string
	checks         checks
}

// property is an argument as the input schema shows it.
type property struct {
	key      string
	schema   wire.Value
	required bool
}

// New lays an endpoint's arguments out. It returns the input schema too, and notes on what that lacks.
// The endpoint must not change afterwards.
func New(endpoint *api.Endpoint, credentials []Slot, schemas *schema.Standalone) (o *Operation, input wire.Value, notes []string) {
	o = &Operation{
		endpoint: endpoint, credentials: credentials, body: endpoint.RequestBody, arguments: map[string]argument{},
		open: endpoint.Parameters == nil && endpoint.RequestBody == nil,
	}
	o.parameters = slices.DeleteFunc(slices.Clone(optional.Value(endpoint.Parameters)), func(p api.Parameter) bool {
		return o.isCredential(p.In, p.Name) || document.CheckParameterName(p.In, p.Name) != nil
	})
	for _, name := range document.PathVariables(endpoint.Path) {
		if o.find(api.ParameterLocationPath, name) < 0 {
			o.parameters = append(o.parameters, api.Parameter{Name: name, In: api.ParameterLocationPath})
		}
	}
	l := layout{Operation: o, schemas: schemas}
	l.addParameters()
	if o.body != nil {
		o.format = document.FormatOf(o.contentType())
		l.addBody()
	}
	if mayBeJSON := o.readResponses(); mayBeJSON {
		l.properties = append(l.properties, property{key: FieldsArgument, schema: fieldsSchema})
	}
	return o, l.input(), l.notes
}

func (o *Operation) isCredential(in api.ParameterLocation, name string) bool {
	return slices.ContainsFunc(o.credentials, func(slot Slot) bool { return slot.is(in, name) })
}

func (o *Operation) find(in api.ParameterLocation, name string) int {
	return slices.IndexFunc(o.parameters, func(p api.Parameter) bool { return Slot{p.In, p.Name}.is(in, name) })
}

func (o *Operation) contentType() string {
	return cmp.Or(optional.Value(o.body).ContentType, document.JSONType)
}

func (o *Operation) takesBody() bool { return o.body != nil || usuallyHasBody(o.endpoint.Method) }

func usuallyHasBody(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
}

// readResponses sets what to accept: JSON if the endpoint has it, or else what it has.
func (o *Operation) readResponses() (mayBeJSON bool) {
	var offered []string
	for _, response := range wire.AsObject(wire.Value(o.endpoint.Responses)) {
		for _, media := range wire.AsObject(response.Value).Object("content") {
			if response.Name != "" && response.Name[0] == '2' && !slices.Contains(offered, media.Name) && mediaRange.MatchString(media.Name) {
				offered = append(offered, media.Name)
			}
		}
	}
	isJSON := func(mediaType string) bool { return document.FormatOf(mediaType) == document.JSON }
	switch first := slices.IndexFunc(offered, isJSON); {
	case slices.Contains(offered, document.JSONType):
		o.accept = []string{document.JSONType}
	case first >= 0 && !strings.Contains(offered[first], "*"):
		o.accept = offered[first : first+1]
	case first >= 0, offered == nil, slices.Contains(offered, "*/*"):
		o.accept = []string{"application/json, */*;q=0.8"}
	default:
		o.accept = []string{strings.Join(offered, ", ")}
		return false
	}
	return o.endpoint.Method != http.MethodHead
}

var mediaRange = regexp.MustCompile(`^[\w.+*-]+/[\w.+*-]+(;[ -~]*)?$`)

// layout builds an operation's arguments and its input schema together.
type layout struct {
	*Operation
	schemas    *schema.Standalone
	properties []property
	// extra is the schema of a flat body's other fields.
	extra wire.Value
	notes []string
}

func (l *layout) convert(text api.RawObject, files bool) schema.Result {
	converted := l.schemas.Convert(text, schema.Options{Budget: maxInputSchema - 1000, SafeKeys: true, Files: files})
	l.notes = append(l.notes, converted.Notes...)
	return converted
}

// add gives an argument its name, or if that is taken, one that begins with its place.
func (l *layout) add(place, name string, to argument, shown property, description string) {
	taken := func(key string) bool {
		_, used := l.arguments[key]
		return used || key == FieldsArgument
	}
	if shown.key = schema.SafeKey(name, func(string) bool { return false }); taken(shown.key) {
		shown.key = schema.SafeKey(place+"_"+shown.key, taken)
	}
	if shown.key != name {
		description = strings.TrimSpace(cmp.Or(description, wire.AsObject(shown.schema).Text("description")) + " Sent as " + schema.Shorten(name, 200) + " in the " + place + ".")
	}
	if description != "" {
		shown.schema = wire.AsObject(shown.schema).With("description", wire.String(description)).Value()
	}
	l.arguments[shown.key], l.properties = to, append(l.properties, shown)
}

const maxDescription = 1000

func (l *layout) addParameters() {
	// The path's come first, and those with safe names before those without, so that they keep their names.
	order := func(i int) int {
		place := slices.Index([]api.ParameterLocation{"path", "query", "querystring", "header", "cookie"}, l.parameters[i].In)
		if !tools.IsSafeKey(l.parameters[i].Name) {
			place += 10
		}
		return place
	}
	indices := make([]int, len(l.parameters))
	for i := range indices {
		indices[i] = i
	}
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(order(a), order(b)) })
	for _, i := range indices {
		p := &l.parameters[i]
		p.Required = p.Required || p.In == api.ParameterLocationPath
		converted := l.convert(p.Schema, false)
		if p.In == api.ParameterLocationPath && string(converted.JSON) == "{}" {
			converted.JSON = wire.Value(`{"type":["string","number"]}`)
		}
		shown := property{schema: converted.JSON, required: p.Required}
		l.add(string(p.In), p.Name, argument{parameter: i, names: converted.Names}, shown, schema.Shorten(p.Description, maxDescription))
	}
}

// addBody spreads an object's fields out beside the parameters. Any other body is one argument.
func (l *layout) addBody() {
	converted := l.convert(l.body.Schema, l.format == document.Multipart || l.format == document.Binary)
	root := wire.AsObject(converted.JSON)
	fields := root.Object("properties")
	// Flat fields cannot say "required, if there is a body". Where a body is usual, documents that leave it
	// optional have mostly forgotten the flag, so they are shown as required. Elsewhere the body stays whole.
	unusual := !l.body.Required && root.Get("required") != nil && !usuallyHasBody(l.endpoint.Method)
	if len(fields) == 0 || l.format > document.Multipart || unusual || !offersNoOtherFields(root, fields) {
		description := schema.Shorten(cmp.Or(l.body.Description, root.Text("description"), "The request's body."), maxDescription)
		switch l.format {
		case document.Binary:
			description += " The bytes of " + l.contentType() + " in base64, or a data: URL."
		case document.Text:
			description += " The text of " + l.contentType() + "."
		}
		to := argument{parameter: -1, whole: true, names: converted.Names}
		l.add("request", bodyArgument, to, property{schema: converted.JSON, required: l.body.Required}, description)
		return
	}
	required := map[string]bool{}
	for _, key := range root.Array("required") {
		required[wire.Text(key)] = true
	}
	add := func(key string, text wire.Value) {
		name, below := converted.Names.Real(key)
		l.add(bodyArgument, key, argument{parameter: -1, field: name, names: below}, property{schema: text, required: required[key]}, "")
		delete(required, key)
	}
	for _, field := range fields {
		add(field.Name, field.Value)
	}
	for _, key := range slices.Sorted(maps.Keys(required)) {
		add(key, wire.Value("{}"))
	}
	if extra := root.Get("additionalProperties"); extra.Kind() == 't' || extra.Kind() == '{' {
		l.openBody, l.extra, l.bodyNames = true, extra, converted.Names
	}
}

// offersNoOtherFields reports whether a schema's alternatives, if it has any, only constrain its own fields.
func offersNoOtherFields(root, fields wire.Object) bool {
	for _, alternative := range slices.Concat(root.Array("anyOf"), root.Array("allOf")) {
		members := wire.AsObject(alternative)
		isOther := func(field wire.Member) bool { return fields.Get(field.Name) == nil }
		isUnlisted := func(key wire.Value) bool { return fields.Get(wire.Text(key)) == nil }
		if slices.ContainsFunc(members.Object("properties"), isOther) || slices.ContainsFunc(members.Array("required"), isUnlisted) ||
			!offersNoOtherFields(members, fields) {
			return false
		}
	}
	return true
}

func (l *layout) input() wire.Value {
	properties := make(wire.Object, len(l.properties))
	var required []string
	for i, shown := range l.properties {
		if properties[i] = (wire.Member{Name: shown.key, Value: shown.schema}); shown.required {
			required = append(required, shown.key)
		}
	}
	root := wire.Object{{Name: "type", Value: wire.String("object")}, {Name: "properties", Value: properties.Value()}}
	if required != nil {
		root = root.With("required", wire.Marshal(required))
	}
	switch {
	case l.openBody:
		root = root.With("additionalProperties", l.extra)
	case !l.open:
		root = root.With("additionalProperties", wire.Value("false"))
	}
	text := root.Value()
	if len(text) <= maxInputSchema {
		return text
	}
	smaller := l.schemas.Convert(text, schema.Options{Budget: maxInputSchema})
	l.notes = append(l.notes, smaller.Notes...)
	return smaller.JSON
}
