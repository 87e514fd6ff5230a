package mcp

import (
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// postStateless serves a message of revision 2026-07-28. Closing the connection cancels it.
func (d *Dispatcher) postStateless(out *writer, x *Exchange, view *tools.View, meta wire.Object) error {
	m := x.Payload.Messages[0]
	if x.Payload.Batch || m.Method == "" {
		return &Fault{http.StatusBadRequest, nil, wire.Errorf(wire.CodeInvalidRequest, "only the handshake revisions have batches and responses from clients")}
	}
	if !m.IsRequest() {
		out.finish(http.StatusAccepted, false)
		return nil
	}
	client, fault := describeClient(x, m, meta)
	if fault != nil {
		return &Fault{http.StatusBadRequest, m.ID, fault}
	}
	client.Peer = statelessPeer{out}
	r := &request{d: d, x: x, view: view, m: m, meta: meta, client: client}
	ctx := &x.Scope
	var reply *wire.Message
	var err error
	switch m.Method {
	case wire.Discover:
		reply = &wire.Message{Result: r.introduction().With("supportedVersions", wire.Marshal(wire.Versions))}
	case wire.Listen:
		if err = r.listen(ctx, out); err == nil {
			return nil
		}
	default:
		reply, err = r.dispatch(ctx)
	}
	defer reply.Release()
	switch {
	case ctx.Err() != nil:
		out.finish(http.StatusOK, false)
	case err != nil:
		fault := r.protocolError(err)
		out.finish(statelessStatus(fault), false, &wire.Message{ID: m.ID, Error: fault})
	default:
		out.finish(http.StatusOK, false, &wire.Message{ID: m.ID, Result: wire.StatelessResult(m.Method, reply.Result, r.serverInfo())})
	}
	return nil
}

// describeClient checks a request's _meta, and the headers that repeat the body.
func describeClient(x *Exchange, m *wire.Message, meta wire.Object) (tools.Client, *wire.Error) {
	version, declared := meta.Text(wire.MetaVersion), meta.Object(wire.MetaCapabilities)
	switch {
	case version == "" && x.Version != wire.StatelessVersion:
		return tools.Client{}, unsupportedVersion(x.Version)
	case version == "":
		return tools.Client{}, wire.Errorf(wire.CodeInvalidParams, "params._meta lacks %s", wire.MetaVersion)
	case version != x.Version:
		return tools.Client{}, wire.Errorf(wire.CodeHeaderMismatch, "the MCP-Protocol-Version header is %q but the body has %.100q", x.Version, version)
	case version != wire.StatelessVersion:
		return tools.Client{}, unsupportedVersion(version)
	case declared == nil:
		return tools.Client{}, wire.Errorf(wire.CodeInvalidParams, "params._meta lacks the object %s", wire.MetaCapabilities)
	}
	client := tools.Client{
		Era: wire.Stateless, Can: wire.ParseCapabilities(declared), Declared: wire.WithoutTasks(declared).Value(),
		Info: meta.Get(wire.MetaClientInfo), LogLevel: wire.ParseLogLevel(meta.Text(wire.MetaLogLevel)),
	}
	if level := meta.Get(wire.MetaLogLevel); level != nil && client.LogLevel == 0 {
		return client, wire.Errorf(wire.CodeInvalidParams, "%.100s is not a log level", level)
	}
	return client, wire.CheckRoutingHeaders(x.Request.Header, m)
}

func unsupportedVersion(requested string) *wire.Error {
	fault := wire.Errorf(wire.CodeUnsupportedVersion, "the protocol revision %.100q is not supported", requested)
	fault.Data = wire.Object{{Name: "supported", Value: wire.Marshal(wire.Versions)}, {Name: "requested", Value: wire.String(requested)}}.Value()
	return fault
}

func statelessStatus(fault *wire.Error) int {
	switch fault.Code {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// statelessPeer can only be told things. Its questions go back as results.
type statelessPeer struct{ out *writer }

func (p statelessPeer) Notify(method string, params wire.Object) {
	_ = p.out.send(&wire.Message{Method: method, Params: params})
}

func (statelessPeer) Ask(context.Context, string, wire.Object) (wire.Object, error) {
	return nil, errNoStream
}

// listen begins the stream of subscriptions/listen, which lasts until the client leaves or the gateway stops.
func (r *request) listen(ctx context.Context, out *writer) error {
	filter := r.m.Params.Object("notifications")
	if filter == nil {
		return wire.Errorf(wire.CodeInvalidParams, "params.notifications must be an object")
	}
	if !out.mayStream {
		return wire.Errorf(wire.CodeInvalidRequest, "%s needs Accept: %s", wire.Listen, EventStream)
	}
	uris := filter.Array("resourceSubscriptions")
	if len(uris) > maxSubscriptions {
		return errTooManySubscriptions
	}
	news, agreed := newFeed(), wire.Object{}
	var wanted tools.KindSet
	for _, words := range tools.Kinds {
		if option := words.Capability + "ListChanged"; filter.True(option) && r.offers(words.Capability) {
			agreed, wanted = agreed.With(option, wire.Value("true")), wanted|tools.ChangedBy(words.Changed)
		}
	}
	d, caller, id, serverInfo := r.d, r.x.Caller, r.m.ID.Clone(), r.serverInfo()
	cancels := []func(){d.config.Catalog.Watch(caller, r.x.SourceID, func(changed tools.KindSet) { news.listsChanged(changed & wanted) })}
	var subscribed []wire.Value
	seen := map[string]bool{}
	for _, uri := range uris {
		if seen[wire.Text(uri)] {
			continue
		}
		seen[wire.Text(uri)] = true
		// The acknowledgement leaves out what cannot be had.
		if cancel, err := r.subscribe(ctx, wire.Text(uri), news); err == nil {
			cancels, subscribed = append(cancels, cancel), append(subscribed, uri)
		}
	}
	if subscribed != nil {
		agreed = agreed.With("resourceSubscriptions", wire.Array(subscribed...))
	}
	tag := func(params wire.Object) wire.Object { return wire.WithMeta(params, wire.MetaSubscriptionID, id) }
	out.willDetach()
	_ = out.send(&wire.Message{Method: wire.Acknowledged, Params: tag(wire.Object{{Name: "notifications", Value: agreed.Value()}})})
	open, leave := context.WithCancel(context.Background())
	d.detach(out, leave, func() {
		d.pump(open, caller, out, news, tag)
		for _, cancel := range cancels {
			cancel()
		}
		out.finish(http.StatusOK, false, &wire.Message{ID: id, Result: wire.StatelessResult(wire.Listen, tag(nil), serverInfo)})
	})
	return nil
}
