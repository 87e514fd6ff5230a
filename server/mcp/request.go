package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// request is one JSON-RPC request of either era.
type request struct {
	d      *Dispatcher
	x      *Exchange
	view   *tools.View
	m      *wire.Message
	meta   wire.Object
	client tools.Client
	// scope is a handshake request's context, which outlives its connection.
	scope telemetry.Request
}

// dispatch answers the methods that both eras have. The caller may release the reply.
func (r *request) dispatch(ctx context.Context) (*wire.Message, error) {
	if err := checkSpelling(r.m.Params); err != nil {
		return nil, err
	}
	switch r.m.Method {
	case wire.CallTool:
		return r.callTool(ctx)
	case wire.GetPrompt:
		return r.getPrompt(ctx)
	case wire.ReadResource:
		return r.readResource(ctx)
	case wire.Complete:
		if r.offers("completions") {
			return r.complete(ctx)
		}
	}
	for kind, words := range tools.Kinds {
		if r.m.Method == words.Method && r.offers(words.Capability) {
			return r.list(tools.Kind(kind))
		}
	}
	return nil, wire.Errorf(wire.CodeMethodNotFound, "the method %q is not available here", r.m.Method)
}

// checkSpelling refuses members such as "Name". Go's JSON decoder ignores case, so a server could take one
// for the member that the gateway judged.
func checkSpelling(params wire.Object) error {
	for _, member := range params {
		for _, judged := range [...]string{"name", "arguments", "uri", "ref", "_meta", "requestState"} {
			if member.Name != judged && strings.EqualFold(member.Name, judged) {
				return wire.Errorf(wire.CodeInvalidParams, "params.%s must be spelt %s", member.Name, judged)
			}
		}
	}
	return nil
}

func (r *request) list(kind tools.Kind) (*wire.Message, error) {
	cursor := r.m.Params.Get("cursor")
	if cursor != nil && cursor.Kind() != '"' && cursor.Kind() != 'n' {
		return nil, wire.Errorf(wire.CodeInvalidParams, "params.cursor must be a string")
	}
	page, next, err := r.view.Page(r.x.Caller, kind, r.client.Era, wire.Text(cursor))
	if err != nil {
		return nil, err
	}
	reply := &wire.Message{Result: wire.Object{{Name: tools.Kinds[kind].Member, Value: page.Bytes}}}
	if reply.Own(page); next != "" {
		reply.Result = reply.Result.With("nextCursor", wire.String(next))
	}
	return reply, nil
}

// find returns the tool or prompt that a request names, and the request's params with valid arguments.
func (r *request) find(kind tools.Kind) (*tools.Entry, *tools.Item, wire.Object, error) {
	view, params, err := r.view.Unwrap(r.m.Params)
	if err != nil {
		return nil, nil, nil, err
	}
	if params.Get("name").Kind() != '"' {
		return nil, nil, nil, wire.Errorf(wire.CodeInvalidParams, "params.name must be a string")
	}
	if arguments := params.Get("arguments"); arguments.Kind() == 'n' {
		params = params.Without("arguments")
	} else if arguments != nil && arguments.Kind() != '{' {
		return nil, nil, nil, wire.Errorf(wire.CodeInvalidParams, "params.arguments must be an object")
	}
	entry, item, err := view.Find(kind, params.Text("name"))
	return entry, item, params, err
}

func (r *request) callTool(ctx context.Context) (*wire.Message, error) {
	entry, item, params, err := r.find(tools.Tools)
	// The name within a call_tool is an argument, so its model must hear that it is wrong.
	if failure, ok := errors.AsType[*tools.Error](err); ok && failure.Code == tools.CodeNotFound && r.m.Params.Text("name") != params.Text("name") {
		return wire.ErrorResult(failure.WithHint("Find its name with search_tools.").Explained()), nil
	} else if err != nil {
		return nil, err
	}
	// Behind call_tool, the client knew of no headers to send.
	if r.client.Era == wire.Stateless && r.m.Params.Text("name") == params.Text("name") {
		if fault := wire.CheckMirroredHeaders(r.x.Request.Header, params, item.Tool.Mirrored); fault != nil {
			return nil, fault
		}
	}
	return r.forward(ctx, entry, item.Tool, params)
}

func (r *request) getPrompt(ctx context.Context) (*wire.Message, error) {
	entry, item, params, err := r.find(tools.Prompts)
	if err != nil {
		return nil, err
	}
	return r.forward(ctx, entry, nil, params.With("name", wire.String(item.Key)))
}

func (r *request) findResource(uri string) (tools.Resource, error) {
	if uri == "" {
		return tools.Resource{}, wire.Errorf(wire.CodeInvalidParams, "the uri must be a string that is not empty")
	}
	resource, err := r.view.FindResource(uri)
	if err != nil {
		fault := r.protocolError(err)
		fault.Data = wire.AsObject(fault.Data).With("uri", wire.String(uri)).Value()
		return resource, wire.TranslateError(fault, wire.ReadResource, r.client.Era)
	}
	return resource, nil
}

func (r *request) readResource(ctx context.Context) (*wire.Message, error) {
	resource, err := r.findResource(r.m.Params.Text("uri"))
	if err != nil {
		return nil, err
	}
	reply, err := r.forward(ctx, resource.Entry, nil, r.m.Params.With("uri", wire.String(resource.URI)))
	if err == nil && resource.Qualified {
		reply.Result = wire.MapArray(reply.Result, "contents", func(value wire.Value) wire.Value {
			content := wire.AsObject(value)
			if content.Text("uri") == "" {
				return value
			}
			return content.With("uri", wire.String(resource.Public(content.Text("uri")))).Value()
		})
	}
	return reply, err
}

func (r *request) complete(ctx context.Context) (*wire.Message, error) {
	var entry *tools.Entry
	ref := r.m.Params.Object("ref")
	switch ref.Text("type") {
	case "ref/prompt":
		found, item, err := r.view.Find(tools.Prompts, ref.Text("name"))
		if err != nil {
			return nil, err
		}
		entry, ref = found, ref.With("name", wire.String(item.Key))
	case "ref/resource":
		resource, err := r.findResource(ref.Text("uri"))
		if err != nil {
			return nil, err
		}
		entry, ref = resource.Entry, ref.With("uri", wire.String(resource.URI))
	default:
		return nil, wire.Errorf(wire.CodeInvalidParams, `params.ref.type must be "ref/prompt" or "ref/resource"`)
	}
	if !entry.ListingFor(r.x.Caller.UserID).Offer.Declares("completions") {
		return &wire.Message{Result: wire.Object{{Name: "completion", Value: wire.Value(`{"values":[]}`)}}}, nil
	}
	return r.forward(ctx, entry, nil, r.m.Params.With("ref", ref.Value()))
}

var forTheModel = []tools.Code{tools.CodeNeedsSetup, tools.CodeNeedsApproval, tools.CodeDenied, tools.CodeConflict}

// forward hands a request to its source, through the gate if it calls a tool.
func (r *request) forward(ctx context.Context, entry *tools.Entry, tool *tools.Tool, params wire.Object) (reply *wire.Message, err error) {
	if meta := params.Get("_meta"); r.meta == nil && meta != nil && meta.Kind() != 'n' {
		return nil, wire.Errorf(wire.CodeInvalidParams, "params._meta must be an object with distinct members")
	}
	onward := &tools.Request{
		Caller: r.x.Caller, Method: r.m.Method, Via: "mcp", Client: r.client,
		// The gateway declares no support for tasks, and a receiver that does not must ignore "task".
		Params: params.Without("_meta", "requestState", "task"),
		Meta:   r.meta.Without(wire.MetaProgressToken, wire.MetaVersion, wire.MetaCapabilities, wire.MetaClientInfo, wire.MetaLogLevel),
	}
	if token := r.meta.Get(wire.MetaProgressToken); token.Kind() == '"' || token.Kind() == '0' {
		onward.Client.ProgressToken = token
	}
	if onward.State, err = r.openState(entry); err != nil {
		return nil, err
	}
	if tool != nil {
		reply, err = r.d.config.Gate.Call(ctx, entry, tool, onward)
		// Many clients keep protocol errors from the model, which must act on these.
		if failure, ok := errors.AsType[*tools.Error](err); ok && slices.Contains(forTheModel, failure.Code) {
			reply, err = wire.ErrorResult(failure.Explained()), nil
		}
	} else {
		reply, err = r.d.config.Gate.Relay(ctx, entry, onward)
	}
	if err == nil && r.client.Era == wire.Stateless {
		reply.Result = r.sealState(entry, reply.Result)
	}
	return reply, err
}

// protocolError returns any error as a JSON-RPC error. Of ours, data has the code that REST would give.
func (r *request) protocolError(err error) *wire.Error {
	if fault, ok := errors.AsType[*wire.Error](err); ok {
		return fault
	}
	failure, ok := errors.AsType[*tools.Error](err)
	if !ok {
		r.d.config.Logger.ErrorContext(&r.x.Scope, "an MCP request failed", "error", err)
		failure = tools.Errorf(tools.CodeInternal, "internal error")
	}
	fault := wire.Errorf(wire.CodeInternal, "%s", failure.Explained()) // Clients show the message alone.
	if failure.Code == tools.CodeNotFound || failure.Code == tools.CodeValidation || failure.Code == tools.CodeDisconnected {
		fault.Code = wire.CodeInvalidParams
	}
	fault.Data = wire.Object{{Name: "code", Value: wire.String(string(failure.Code))}}.Value()
	return fault
}
