package operation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// checks holds an operation's compiled schemas. Most operations are never called, so they wait for the first call.
type checks struct {
	once       sync.Once
	parameters []*jsonschema.Schema
	body       *jsonschema.Schema
	// bodySchema is the body's schema as it was compiled.
	bodySchema wire.Object
	err        error
}

func (o *Operation) compile() {
	var schemas schema.Standalone
	compile := func(text api.RawObject, files bool) (*jsonschema.Schema, wire.Value) {
		converted := schemas.Convert(text, schema.Options{Budget: 4 * maxInputSchema, Files: files}).JSON
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(nil)
		decoded, err := decode(converted)
		if err == nil {
			err = compiler.AddResource("urn:input", decoded)
		}
		compiled, compileErr := compiler.Compile("urn:input")
		o.checks.err = cmp.Or(o.checks.err, err, compileErr)
		return compiled, converted
	}
	for _, p := range o.parameters {
		compiled, _ := compile(p.Schema, false)
		o.checks.parameters = append(o.checks.parameters, compiled)
	}
	if o.body != nil {
		compiled, text := compile(o.body.Schema, o.format == document.Multipart || o.format == document.Binary)
		o.checks.body, o.checks.bodySchema = compiled, wire.AsObject(text)
	}
}

// check returns an error that names each argument at fault. Null for a parameter means that it is absent.
func (o *Operation) check(v *values) error {
	if o.checks.once.Do(o.compile); o.checks.err != nil {
		return fmt.Errorf("compile the schemas of %s: %w", o.endpoint.OperationID, o.checks.err)
	}
	var found problems
	for i, p := range v.declared {
		if p.value != nil && p.value.Kind() != 'n' {
			value, err := decode(p.value)
			found.check(o.checks.parameters[i], value, err, func(path []string) []string { return append([]string{p.label}, path...) })
		} else if o.parameters[i].Required {
			found.add([]string{o.keyOf(func(to argument) bool { return to.parameter == i }, o.parameters[i].Name)}, "is required")
		}
	}
	if o.body != nil {
		o.checkBody(v, &found)
	}
	return found.err()
}

func (o *Operation) checkBody(v *values, found *problems) {
	wholeKey := o.keyOf(func(to argument) bool { return to.whole }, "")
	if v.body.Kind() == 'n' && !o.body.Required {
		v.body = nil
	}
	switch {
	case v.body != nil:
		value, err := decode(v.body)
		found.check(o.checks.body, value, err, func(path []string) []string { return append([]string{cmp.Or(v.labels[""], bodyArgument)}, path...) })
		return
	case v.fields == nil && !o.body.Required:
		return
	case v.fields == nil && wholeKey != "":
		found.add([]string{wholeKey}, "is required")
		return
	case v.fields == nil:
		v.fields = wire.Object{}
	}
	members := make(map[string]any, len(v.fields))
	var failure error
	for _, field := range v.fields {
		value, err := decode(field.Value)
		members[field.Name], failure = value, cmp.Or(failure, err)
	}
	found.check(o.checks.body, members, failure, func(path []string) []string {
		if len(path) == 0 {
			return []string{"the body"}
		}
		key := cmp.Or(v.labels[path[0]], o.keyOf(func(to argument) bool { return to.parameter < 0 && to.field == path[0] }, path[0]))
		return append([]string{key}, path[1:]...)
	})
}

// decode returns a value as the validator takes it, with numbers exact.
func decode(value wire.Value) (any, error) {
	if value.Kind() != '{' && value.Kind() != '[' {
		return decodeScalar(value)
	}
	return decodeNext(jsontext.NewDecoder(bytes.NewBuffer(value), wire.Lenient))
}

func decodeNext(decoder *jsontext.Decoder) (any, error) {
	opening := decoder.PeekKind()
	if opening != '{' && opening != '[' {
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		return decodeScalar(value)
	}
	members, elements := map[string]any{}, []any{}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var value any
		if value, err = decodeNext(decoder); opening == '[' {
			elements = append(elements, value)
		} else if name, _ := value.(string); err == nil {
			members[name], err = decodeNext(decoder)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	if opening == '[' {
		return elements, err
	}
	return members, err
}

func decodeScalar(value wire.Value) (any, error) {
	switch value.Kind() {
	case '"':
		return wire.Text(value), nil
	case '0':
		if !schema.IsPlainNumber(value) {
			return nil, errors.New("holds a number of more than 400 characters, or with an exponent above 999")
		}
		return json.Number(value), nil
	case 't', 'f':
		return value.Kind() == 't', nil
	}
	return nil, nil
}

const maxProblems = 10

// problems collects what is wrong, by dotted path, in the order found.
type problems struct{ paths, texts []string }

var english = message.NewPrinter(language.English)

func (p *problems) add(path []string, text string) {
	if len(p.paths) < maxProblems {
		p.paths, p.texts = append(p.paths, schema.Shorten(strings.Join(path, "."), 200)), append(p.texts, schema.Shorten(text, 500))
	}
}

// check validates a value, if it could be decoded. Name turns a path inside it into the caller's terms.
func (p *problems) check(against *jsonschema.Schema, value any, decodeErr error, name func(path []string) []string) {
	if decodeErr != nil {
		p.add(name(nil), decodeErr.Error())
	} else if failure, ok := errors.AsType[*jsonschema.ValidationError](against.Validate(value)); ok {
		p.explain(failure, name)
	}
}

func (p *problems) explain(failure *jsonschema.ValidationError, name func(path []string) []string) {
	below := func(member string) []string { return name(append(slices.Clone(failure.InstanceLocation), member)) }
	switch broken := failure.ErrorKind.(type) {
	case *kind.Required:
		for _, member := range broken.Missing {
			p.add(below(member), "is required")
		}
	case *kind.AdditionalProperties:
		for _, member := range broken.Properties {
			p.add(below(member), "is not a known field")
		}
	case *kind.Type:
		p.add(name(failure.InstanceLocation), "must be of type "+strings.Join(broken.Want, " or ")+", not "+broken.Got)
	case *kind.Pattern:
		p.add(name(failure.InstanceLocation), "must match "+broken.Want)
	case *kind.AnyOf:
		var alternatives problems
		for _, cause := range failure.Causes {
			alternatives.explain(cause, name)
		}
		p.add(name(failure.InstanceLocation), "fits none of its alternatives ("+alternatives.text()+")")
	default:
		if len(failure.Causes) == 0 {
			p.add(name(failure.InstanceLocation), "is not valid: "+broken.LocalizedString(english))
		}
		for _, cause := range failure.Causes {
			p.explain(cause, name)
		}
	}
}

func (p *problems) text() string {
	sentences := make([]string, len(p.paths))
	for i, path := range p.paths {
		sentences[i] = path + " " + p.texts[i]
	}
	return strings.Join(sentences, "; ")
}

func (p *problems) err() error {
	if p.paths == nil {
		return nil
	}
	invalid := &tools.Error{Code: tools.CodeValidation, Message: p.text(), Fields: map[string][]string{}}
	for i, path := range p.paths {
		invalid.Fields[path] = append(invalid.Fields[path], p.texts[i])
	}
	return invalid
}
