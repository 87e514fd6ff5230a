package server_test

import (
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/client"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

const (
	compositionFields = "id name description nodes.0.id=search edges tags.0=research createdBy createdAt updatedAt isPublished=false usedBy=0 rating=0"
	newComposition    = `{"name":"Research","description":"Finds, then shortens.","nodes":[{"id":"search"}],"edges":[],"tags":["research"]}`
	listWorkflows     = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	workflowList      = "jsonrpc=2.0 id=1 result.tools.0.name result.tools.0.inputSchema"
)

// tokenHolder publishes a workflow, and returns a client that sends the access token and a session of its own.
func (e example) tokenHolder() (*client.ClientWithResponses, *string) {
	publishComposition(e.User, graphOf("research", "", exprNode("out", "OUTPUT", "1")))
	anonymous := e.Anonymous()
	opened := anonymous.Do("POST", "/api/mcp/sse", Request("initialize", `{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"example","version":"1"}}`),
		"Authorization", "Bearer "+exampleToken).Want(200)
	withToken := func(_ context.Context, request *http.Request) error {
		request.Header.Set("Authorization", "Bearer "+exampleToken)
		return nil
	}
	holder := Must(client.NewClientWithResponses(e.URL, client.WithHTTPClient(anonymous.HTTP()), client.WithRequestEditorFn(withToken)))
	return holder, new(opened.Header.Get("Mcp-Session-Id"))
}

var workflowExamples = examples{
	"GET /api/mcp/compositions": func(e example) {
		e.Do("POST", "/api/mcp/compositions", newComposition).Want(200)
		e.got(e.api.ListCompositionsWithResponse(e.ctx, &api.ListCompositionsParams{Q: new("research")})).has("", "total=1").first(compositionFields)
	},
	"POST /api/mcp/compositions": func(e example) {
		e.got(e.api.CreateCompositionWithResponse(e.ctx, nil, as[api.NewComposition](newComposition))).data(compositionFields)
	},
	"GET /api/mcp/sse": func(e example) {
		holder, _ := e.tokenHolder()
		if line := e.firstLine(holder.WorkflowSseOpenStream(e.ctx, nil)); line != "event: endpoint" {
			e.t.Errorf("the stream opens with %s", line)
		}
	},
	"POST /api/mcp/sse": func(e example) {
		holder, session := e.tokenHolder()
		params := &api.WorkflowSseRequestParams{McpSessionID: session}
		e.got(holder.WorkflowSseRequestWithResponse(e.ctx, params, as[api.WorkflowSseRequestJSONRequestBody](listWorkflows))).has("", workflowList)
	},
	"POST /api/mcp/messages": func(e example) {
		holder, session := e.tokenHolder()
		params := &api.WorkflowMessagesRequestParams{McpSessionID: session}
		e.got(holder.WorkflowMessagesRequestWithResponse(e.ctx, params, as[api.WorkflowMessagesRequestJSONRequestBody](listWorkflows))).has("", workflowList)
	},
}
