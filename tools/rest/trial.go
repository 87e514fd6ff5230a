package rest

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const trialLimit = 20 * time.Second

// Test sends the request of one of an integration's endpoints. A failed request is an outcome, not an error.
func (r *Registry) Test(ctx context.Context, caller *tools.Caller, id string, test api.EndpointTest) (api.EndpointTestOutcome, error) {
	_, n, err := r.findManaged(caller, id)
	if err != nil {
		return api.EndpointTestOutcome{}, err
	}
	var chosen *tool
	for _, each := range n.tools.toolset().byName {
		if each.OperationID == test.OperationID || each.ID == test.OperationID && chosen == nil {
			chosen = each
		}
	}
	if chosen == nil {
		return api.EndpointTestOutcome{}, tools.Errorf(tools.CodeNotFound, "%s has no endpoint %.200q", n.record.Slug, test.OperationID)
	}
	return r.try(ctx, caller, n, chosen, test.Arguments)
}

// TestRaw is Test for an endpoint that is not stored.
func (r *Registry) TestRaw(ctx context.Context, caller *tools.Caller, test api.RawEndpointTest) (api.EndpointTestOutcome, error) {
	n := &integration{record: store.Integration{UserID: caller.UserID, Name: "raw", Slug: "the API"}}
	n.record.Access.AuthType = string(api.AuthTypeNONE)
	err := applyChange(caller, &n.record, api.IntegrationChange{BaseURL: &test.BaseURL, AuthType: test.AuthType, AuthConfig: test.AuthConfig})
	if err == nil && needOf(n.record).IsPersonal() {
		err = tools.Invalid("authConfig", "cannot hold {{user.NAME}} for an endpoint that is not stored")
	}
	if err == nil {
		n.client, err = newClient(r.egress, n.record.Access)
	}
	if err == nil {
		err = complete(&test.Endpoint, "endpoint")
	}
	if err != nil {
		return api.EndpointTestOutcome{}, err
	}
	return r.try(ctx, caller, n, newTool(&test.Endpoint, tools.ToolName(test.Endpoint.OperationID), n.client.credentials.slots), test.Arguments)
}

// trial is the source of one test call. It keeps the whole exchange, which a tool's result would not.
type trial struct {
	*integration
	sender   *client
	tool     *tool
	request  *operation.Request
	exchange *exchange
}

// Call implements tools.Source. Its result only tells the gate how the call ended.
func (t *trial) Call(ctx context.Context, _ *tools.Request) (_ *wire.Message, err error) {
	if t.exchange, err = t.send(ctx, t.sender, t.tool, t.request, trialLimit, true); err != nil {
		return nil, err
	} else if !succeeded(t.exchange.response) {
		return wire.ErrorResult(statusLine(t.exchange.response)), nil
	}
	return new(wire.Message), nil
}

func (r *Registry) try(ctx context.Context, caller *tools.Caller, n *integration, chosen *tool, arguments api.RawObject) (api.EndpointTestOutcome, error) {
	request, err := chosen.operation().Request(wire.Value(arguments), true)
	if err != nil {
		return api.EndpointTestOutcome{}, err
	}
	sender, err := n.clientFor(caller)
	if err != nil {
		return api.EndpointTestOutcome{}, err
	}
	t, entry := &trial{integration: n, sender: sender, tool: chosen, request: request}, n.entry()
	entry.Source = t
	start := time.Now()
	_, err = r.gate.Call(ctx, entry, &tools.Tool{Name: chosen.name, ReadOnly: !*chosen.IsWrite}, tools.TestCall(caller, nil))
	if t.exchange == nil || errors.Is(err, context.Canceled) {
		return api.EndpointTestOutcome{}, err
	}
	x := t.exchange
	redact := func(text string) string { return sender.redact(x, text) }
	outcome := api.EndpointTestOutcome{LatencyMs: time.Since(start).Milliseconds(), Headers: map[string]string{}, RequestDetails: sender.details(x)}
	if err != nil {
		outcome.Error = err.Error()
		return outcome, nil //nolint:nilerr // The failure is the outcome.
	}
	body := readContent(x)
	outcome.Status, outcome.StatusCode, outcome.Headers = x.response.StatusCode, x.response.StatusCode, usefulHeaders(x.response.Header, redact)
	if outcome.Ok = succeeded(x.response); !outcome.Ok {
		outcome.Error, body = statusLine(x.response), body.redacted(redact)
	}
	if body.json != nil && outcome.Ok && request.Fields != nil {
		body.json, _ = selectFields(body.json, request.Fields)
	}
	if outcome.Data = body.value(); body.mediaType != "" {
		outcome.Headers["Content-Type"] = body.mediaType
	}
	return outcome, nil
}

// value returns JSON as it is, text as a string and bytes as a string of base64.
func (c content) value() api.RawValue {
	switch {
	case c.data != nil:
		return api.RawValue(wire.String(base64.StdEncoding.EncodeToString(c.data)))
	case c.text != "":
		return api.RawValue(wire.String(c.text))
	}
	return api.RawValue(c.json)
}

// details describes what was sent. Credentials are masked by their place, since a short one would not be
// recognised by its text.
func (c *client) details(x *exchange) api.RequestDetails {
	details := api.RequestDetails{Method: x.request.Method, Headers: map[string]string{}}
	if x.sent == nil {
		return details
	}
	query := strings.Join(x.request.Query, "&")
	if x.sent.URL.RawQuery != query {
		_, masked, _ := strings.Cut(new(secret.Masker).URL("x://?"+c.base.RawQuery), "?")
		query = strings.TrimPrefix(query+"&"+masked, "&")
	}
	details.URL = c.redact(x, strings.TrimSuffix(withoutQuery(x.sent.URL)+"?"+query, "?"))
	for sentAs, values := range x.sent.Header {
		name, value := http.CanonicalHeaderKey(sentAs), values[0]
		if c.credentials.header[name] != nil || name == "Authorization" {
			value = secret.Redacted
		} else if cookie, _, has := strings.Cut(c.credentials.cookie, "="); has && name == "Cookie" {
			value = strings.Replace(value, c.credentials.cookie, cookie+"="+secret.Redacted, 1)
		}
		details.Headers[name] = value
	}
	switch format, body := document.FormatOf(x.sent.Header.Get("Content-Type")), x.request.Body; {
	case body == nil:
	case format == document.JSON:
		details.Body = body
	case format == document.Form || format == document.Text:
		details.Body = api.RawValue(wire.String(string(body)))
	}
	return details
}
