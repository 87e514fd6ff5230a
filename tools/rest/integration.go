// Package rest puts REST APIs behind the gateway.
//
// Package document reads an OpenAPI document into endpoints, and package operation turns an endpoint into a
// tool's input and arguments into a request. This package stores integrations, holds their credentials,
// sends the requests and turns the replies into results.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// integration is one version of a REST API. A change makes a new one, so a call uses the very endpoint
// and credentials that the gate judged.
type integration struct {
	registry *Registry
	record   store.Integration
	// client serves everyone, unless need asks for secrets. Then ownClients maps a user's id to their *ownClient.
	client     *client
	need       personal.Need
	ownClients sync.Map
	tools      *stored
	// failure is set while the last request could not reach the API.
	failure atomic.Pointer[string]
}

func (n *integration) owner() tools.Owner {
	return tools.OwnerOf(n.record.UserID, n.record.OrganizationID)
}

// endpoints must not be changed.
func (n *integration) endpoints() []api.Endpoint { return n.tools.toolset().endpoints }

func (n *integration) entry() *tools.Entry {
	settings := fmt.Sprintln(n.record.Access.Base.URL, n.record.Access.AuthType, levelOf(n.record.Selection), string(wire.Normalized(n.record.Access.Auth)))
	return &tools.Entry{ID: n.record.ID, Slug: n.record.Slug, Owner: n.owner(), Source: n, Connected: true, Stored: n.tools, Settings: settings, MaxInFlight: n.maxInFlight()}
}

func (n *integration) maxInFlight() int {
	return cmp.Or(n.record.Access.MaxInFlight, tools.DefaultMaxInFlight)
}

var errOnlyTools = wire.Errorf(wire.CodeMethodNotFound, "a REST API has only tools")

// Prepare implements tools.Preparer.
func (n *integration) Prepare(_ context.Context, request *tools.Request) (*wire.Message, error) {
	if !request.Tool.NeedsApproval {
		return nil, nil
	} else if _, err := n.clientFor(request.Caller); err != nil {
		return nil, err
	}
	called, err := n.tools.named(request.Tool.Name)
	if err == nil {
		_, err = called.operation().Request(request.Params.Get("arguments"), false)
	}
	return refuseArguments(err)
}

func refuseArguments(err error) (*wire.Message, error) {
	if invalid, ok := errors.AsType[*tools.Error](err); ok {
		return wire.ErrorResult("Nothing was sent, because of the arguments: " + invalid.Message), nil
	}
	return nil, err
}

// Call implements tools.Source. Bad arguments and an API's own refusal are results, so that a model sees them.
func (n *integration) Call(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	if request.Tool == nil {
		return nil, errOnlyTools
	}
	sender, err := n.clientFor(request.Caller)
	if err != nil {
		return nil, err
	}
	called, err := n.tools.named(request.Tool.Name)
	if err != nil {
		return nil, err
	}
	built, err := called.operation().Request(request.Params.Get("arguments"), false)
	if err != nil {
		return refuseArguments(err)
	}
	telemetry.TraceOf(request.Meta).Send(built.Header)
	manages := request.Caller.Manages(n.owner())
	x, err := n.send(ctx, sender, called, built, time.Duration(n.record.CallSeconds)*time.Second, manages)
	if err != nil {
		return nil, err
	}
	result := sender.toolResult(x, manages)
	if n.need.IsPersonal() {
		n.judgeSecrets(request.Caller, x.response.StatusCode, result)
	}
	if result.Size() > wire.MaxMessage {
		return nil, tools.Errorf(tools.CodeUpstream, "the request ran, but the reply of %s would make a message larger than the limit of 32 MiB", n.record.Slug)
	}
	return result, nil
}

// send makes a request, and keeps track of whether the API can be reached.
func (n *integration) send(ctx context.Context, sender *client, called *tool, request *operation.Request, limit time.Duration, explain bool) (*exchange, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	x, err := sender.send(ctx, called.Endpoint, request)
	switch {
	case err == nil:
		if n.failure.Load() != nil {
			n.failure.Store(nil)
		}
		return x, nil
	case errors.Is(ctx.Err(), context.Canceled):
		return x, ctx.Err()
	case ctx.Err() != nil:
		n.failure.Store(new(fmt.Sprintf("it did not answer within %v", limit)))
		return x, tools.Errorf(tools.CodeTimeout, "%s did not answer within %v", n.record.Slug, limit)
	}
	cause := sender.redact(x, err.Error())
	// Credentials of a user's own that get no token say nothing of the API.
	if !errors.Is(err, errReplyTooLarge) && (x.sent != nil || sender == n.client) {
		if n.failure.Store(&cause); !explain {
			cause = tools.HiddenCause
		}
	}
	return x, tools.Errorf(tools.CodeUpstream, "%s failed: %s", n.record.Slug, cause)
}

// Subscribe implements tools.Source.
func (*integration) Subscribe(context.Context, *tools.Caller, wire.Era, string, func(wire.Object)) (func(), error) {
	return nil, errOnlyTools
}

// Listed implements tools.Source. The list changes only when someone changes it.
func (*integration) Listed(*tools.Caller) {}

// present returns the integration as the caller may see it, without its document.
func (n *integration) present(caller *tools.Caller, brief bool) api.Integration {
	record, manages := n.record, caller.Manages(n.owner())
	built, damage := n.tools.whole()
	show := func(entered store.EnteredURL) string {
		if address, err := egress.ParseURL(entered.URL); err != nil {
			return ""
		} else if !manages {
			return egress.Origin(address)
		}
		return maskURL(entered)
	}
	shown := api.Integration{
		ID: record.ID, Slug: record.Slug, UserID: record.UserID, OrganizationID: record.OrganizationID,
		Name: record.Name, Description: optional.Of(record.Description), CallTimeout: record.CallSeconds, MaxInFlight: n.maxInFlight(),
		SpecURL: optional.Of(show(record.Access.Spec)), BaseURL: show(record.Access.Base), AuthType: api.AuthType(record.Access.AuthType),
		EndpointCount: len(built.endpoints), ToolCount: len(built.listing.Items[tools.Tools]), ApprovalCount: built.approvals,
		Approval: new(levelOf(record.Selection)), SetupURL: n.registry.vault.SetupURL(n.need, caller.UserID),
		Status: api.IntegrationStatusCONNECTED, LastError: n.failure.Load(), CreatedAt: record.CreatedAt, UpdatedAt: record.UpdatedAt,
	}
	if damage != nil {
		shown.LastError = new(damage.Error())
	}
	if shown.LastError != nil {
		if shown.Status = api.IntegrationStatusERROR; !manages {
			shown.LastError = new(tools.HiddenCause)
		}
	}
	if manages {
		shown.AuthConfig = new(maskAuth(new(secret.Masker), authOf(record.Access)))
	}
	if !brief {
		shown.Endpoints = built.endpoints
	}
	return shown
}
