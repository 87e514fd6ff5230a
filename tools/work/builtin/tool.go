// Package builtin makes a tool of a typed Go function. Its schemas, its entry in tools/list, the checks on
// its arguments and its documentation all come from that one declaration.
package builtin

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Effect is what a tool does to the world, as the JSON of its annotations.
type Effect string

// The effects.
const (
	Reads    Effect = `{"readOnlyHint":true}`
	Adds     Effect = `{"destructiveHint":false}`
	Sets     Effect = `{"destructiveHint":false,"idempotentHint":true}`
	Destroys Effect = `{"destructiveHint":true}`
)

// Call is one call of a tool.
type Call struct {
	*tools.Caller
	// Arguments have been checked, and hold the members of Extra too.
	Arguments wire.Object
	// Progress tells the client what the call is waiting for, if it asked. It is safe for concurrent use.
	Progress func(message string)
}

// Tool is a declared tool of a Service.
type Tool[Service any] struct {
	Name, Description string
	Effect            Effect
	// Extra, if set, is a struct whose fields are further arguments.
	Extra reflect.Type

	in, out reflect.Type
	run     func(Service, context.Context, Call) (wire.Value, error)
	once    sync.Once
	check   openapi3.Schema
}

// Declare returns the tool for a function. A *tools.Error from it becomes a result that the model sees.
func Declare[Service, In, Out any](name string, effect Effect, description string, run func(Service, context.Context, Call, In) (Out, error)) *Tool[Service] {
	t := &Tool[Service]{Name: name, Description: description, Effect: effect, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out]()}
	t.run = func(service Service, ctx context.Context, call Call) (wire.Value, error) {
		var in In
		if err := validate.Decode(call.Arguments.Value(), &in); err != nil {
			return nil, err
		}
		out, err := run(service, ctx, call, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out, wire.Lenient)
	}
	return t
}

func (t *Tool[_]) inputSchema() *jsonschema.Schema {
	schema := schemaOf(t.in)
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if t.Extra != nil {
		extra := schemaOf(t.Extra)
		maps.Copy(schema.Properties, extra.Properties)
		schema.PropertyOrder = slices.Concat(schema.PropertyOrder, extra.PropertyOrder)
	}
	return schema
}

// outputSchema describes structuredContent, which is an object: any other value stands in it as "result".
func (t *Tool[_]) outputSchema() *jsonschema.Schema {
	schema := schemaOf(t.out)
	switch t.out.Kind() {
	case reflect.Slice:
		return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"result": schema}, Required: []string{"result"}}
	case reflect.Pointer:
		schema.Type, schema.Types, schema.Required, schema.Properties["result"] = "object", nil, nil, &jsonschema.Schema{Type: "null"}
	}
	return schema
}

// Definition returns the tool's entry in tools/list.
func (t *Tool[_]) Definition() wire.Value {
	return wire.Object{
		{Name: "name", Value: wire.String(t.Name)}, {Name: "description", Value: wire.String(t.Description)},
		{Name: "inputSchema", Value: wire.Marshal(t.inputSchema())}, {Name: "outputSchema", Value: wire.Marshal(t.outputSchema())},
		{Name: "annotations", Value: wire.Value(t.Effect)},
	}.Value()
}

// Run checks a request's arguments, runs the tool and returns the JSON of what it gave.
func (t *Tool[Service]) Run(ctx context.Context, service Service, request *tools.Request) (wire.Value, error) {
	arguments, err := t.checked(request.Params.Get("arguments"))
	if err != nil {
		return nil, err
	}
	return t.run(service, ctx, Call{Caller: request.Caller, Arguments: arguments, Progress: progressTo(request.Client)})
}

// Result turns what a tool gave into its result.
func Result(value wire.Value) (*wire.Message, error) {
	text := value.Clone()
	_ = text.Indent(jsontext.WithIndent("  "), wire.Lenient) // It was just encoded.
	if value.Kind() != '{' {
		value = wire.Object{{Name: "result", Value: value}}.Value()
	}
	result := &wire.Message{Result: wire.Object{{Name: "content", Value: wire.Array(wire.TextBlock(text))}, {Name: "structuredContent", Value: value}}}
	if result.Size() > wire.MaxMessage {
		return Refusal(tools.Errorf(tools.CodeTooLarge, "the result is larger than the limit of 32 MiB").WithHint("Ask for less at a time."))
	}
	return result, nil
}

// Refusal turns an error that the caller may see into a tool's result, with its code and its cure.
func Refusal(err error) (*wire.Message, error) {
	if failure, ok := errors.AsType[*tools.Error](err); ok {
		return wire.ErrorResult(string(failure.Code) + ": " + failure.Explained()), nil
	}
	return nil, err
}

// checked returns valid arguments. Models write null for what they mean to leave out, so that is dropped
// wherever it has no meaning of its own.
func (t *Tool[_]) checked(given wire.Value) (wire.Object, error) {
	t.once.Do(func() {
		if err := t.check.UnmarshalJSON(wire.Marshal(t.inputSchema())); err != nil {
			panic(err)
		}
	})
	arguments := wire.Object{}
	if given != nil {
		var err error
		if arguments, err = wire.ParseObject(given); err != nil {
			return nil, tools.Invalid("arguments", "cannot be read: "+err.Error())
		}
	}
	arguments = slices.DeleteFunc(arguments, func(member wire.Member) bool {
		property := t.check.Properties[member.Name]
		return property == nil || member.Value.Kind() == 'n' && !property.Value.Type.Includes("null")
	})
	return arguments, validate.JSON(arguments.Value(), &t.check)
}

func progressTo(client tools.Client) func(string) {
	var count atomic.Int64
	return func(message string) {
		if client.ProgressToken != nil && client.Peer != nil {
			client.Peer.Notify(wire.Progress, wire.Object{
				{Name: wire.MetaProgressToken, Value: client.ProgressToken}, {Name: "progress", Value: wire.Int(count.Add(1))}, {Name: "message", Value: wire.String(message)},
			})
		}
	}
}
