// Package tools describes what a client can call and decides whether it may.
//
// A Source does the work. The Catalog says which sources a Caller sees and under what names, and the
// Gate is the one function that every tool call passes on its way to a source. This package imports no
// source; the server wires them in.
package tools

import (
	"context"
	"slices"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Scopes of a credential.
const (
	ScopeMCP     = "mcp"
	ScopeManage  = "manage"
	ScopeMetrics = "metrics"
	// ScopeLink is all that a host's own credential has.
	ScopeLink = "link"
)

// Caller is who makes a request. It does not change once it is built.
type Caller struct {
	UserID string
	// OrganizationID is the organization whose sources the credential calls.
	OrganizationID string
	CredentialID   string
	Operator       bool
	// IsProgram is set for an OAuth client that acts as no person. UserID is then the client's id.
	IsProgram bool
	// InBrowser is set for a person's session in the console, which no client holds.
	InBrowser bool
	// ToolsetID, if set, confines the caller to that toolset's tools.
	ToolsetID string
	// NoHosts is set for an OAuth token whose user did not let it reach their hosts.
	NoHosts bool
	Scopes  []string
	// Roles holds the user's role in each of their organizations.
	Roles map[string]store.Role
	// Revoked is closed when the credential stops being valid.
	Revoked <-chan struct{}
}

// HasScope reports whether the credential has a scope.
func (c *Caller) HasScope(scope string) bool { return slices.Contains(c.Scopes, scope) }

// DefaultCallSeconds is how long a call may go without a result or progress, unless its source says otherwise.
const DefaultCallSeconds = 120

// Source is something that has tools, and perhaps prompts and resources.
type Source interface {
	// Call answers a request in the client's era. A refusal in the protocol's terms is a *wire.Error.
	// The caller may release the reply, and may reuse the request's bytes once Call returns.
	Call(ctx context.Context, request *Request) (*wire.Message, error)
	// Subscribe calls updated, which must not block, with the params of each update of a resource.
	Subscribe(ctx context.Context, caller *Caller, era wire.Era, uri string, updated func(params wire.Object)) (cancel func(), err error)
	// Listed says that the caller was given the source's lists. It never waits.
	Listed(caller *Caller)
}

// Preparer is a Source that has something to do before a call is judged.
type Preparer interface {
	// Prepare brings the source's tools up to date. If it finds that the call cannot be sent, it returns what
	// Call would, so that no one is asked to approve it.
	Prepare(ctx context.Context, request *Request) (*wire.Message, error)
}

// Request is one MCP request on its way to a source.
type Request struct {
	Caller *Caller
	Method string
	// Params use the source's own names, and hold neither _meta nor requestState.
	Params wire.Object
	// Meta is the request's _meta, less the members that the gateway rewrites.
	Meta wire.Object
	// State is the requestState that the source returned in the round before.
	State string
	// Tool is set by the gate.
	Tool *Tool
	// Via names the interface that the request came through, for the log.
	Via string
	// Approved is set for a call that is a person's own explicit act, and so needs no approval.
	Approved bool
	// Occasion keeps a call's approval apart from those of equal calls, as for each node of a run.
	Occasion string
	// NoWait has a call that is held for approval return at once.
	NoWait bool
	Client Client
}

// PlainCall returns the request for a tool call from a caller that is no MCP client. It asks for progress,
// which no one reads but which keeps a long call alive.
func PlainCall(caller *Caller, via string, arguments wire.Value) *Request {
	if arguments == nil {
		arguments = wire.Value("{}")
	}
	params := wire.Object{{Name: "arguments", Value: arguments}}
	return &Request{Caller: caller, Via: via, Params: params, Client: Client{ProgressToken: wire.Int(0)}}
}

// TestCall returns the request for a call that someone who manages its source makes by hand.
func TestCall(caller *Caller, arguments wire.Value) *Request {
	request := PlainCall(caller, "test", arguments)
	request.Approved = true
	return request
}

// Client is the program at the other end of a request. The zero value can be told and asked nothing.
type Client struct {
	// Session is the same for all requests of one client. Empty means that it is not known.
	Session string
	Era     wire.Era
	Can     wire.Capabilities
	// Declared and Info are a stateless client's own words, to pass on.
	Declared, Info wire.Value
	LogLevel       wire.LogLevel
	ProgressToken  wire.Value
	Peer           Peer
	// Gone, if set, is closed when no reply can reach the client, although it has not cancelled the request.
	Gone <-chan struct{}
}

// Left returns an error if the client has cancelled the request with this context, or is gone.
func (c Client) Left(ctx context.Context) error {
	select {
	case <-c.Gone:
		return context.Canceled
	default:
		return ctx.Err()
	}
}

// Peer reaches a client while its request is open. It is safe for concurrent use.
type Peer interface {
	// Notify sends a notification that belongs to the request.
	Notify(method string, params wire.Object)
	// Ask sends a request to a handshake client and waits for the result.
	Ask(ctx context.Context, method string, params wire.Object) (wire.Object, error)
}

// Leaver is a Peer whose request goes on when its connection closes.
type Leaver interface {
	// Leaves waits for the connection to close, and returns false if the context ends first.
	Leaves(ctx context.Context) bool
}

// Map returns what convert makes of each element. The result is never nil, so it is encoded as a list.
func Map[From, To any](elements []From, convert func(From) To) []To {
	converted := make([]To, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}
