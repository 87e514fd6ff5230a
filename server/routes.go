package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// Limits on a request's body, unless its operation sets x-body-limit.
const (
	defaultBodyLimit   = 4 << 20
	anonymousBodyLimit = 64 << 10
)

// route is what admitting a request needs to know of its operation, worked out once.
type route struct {
	id                            string
	needsCredential, takesSession bool
	// takesAccessToken is set where MCP_ACCESS_TOKEN is a credential.
	takesAccessToken bool
	// scope is empty if any credential will do.
	scope string
	// isOAuth is set for the authorization server's routes, and isPage for those that a browser shows.
	isOAuth, isPage bool
	parameters      []parameter
	// body is nil for an operation that takes none.
	body         *openapi3.Schema
	mediaType    string
	bodyRequired bool
	bodyLimit    int64
	// rpc is set if the body is JSON-RPC.
	rpc *rpcSchemas
	// logged is set if the operation is logged as a change.
	logged *logging
}

type parameter struct {
	*openapi3.Parameter
	canonicalName string
	headers       *passes[string]
}

// rpcSchemas are the alternatives of the contract's JsonRpcPayload. Choosing one by the message's shape is
// quicker than trying each, and gives an error that names the field.
type rpcSchemas struct {
	request, response, batch *openapi3.Schema
	shapes                   passes[requestShape]
}

func routesOf(contract *openapi3.T) []*route {
	schemas := contract.Components.Schemas
	rpc := &rpcSchemas{request: schemas["JsonRpcRequest"].Value, response: schemas["JsonRpcResponse"].Value, batch: schemas["JsonRpcBatch"].Value}
	var routes []*route
	for _, item := range contract.Paths.Map() {
		for method, operation := range item.Operations() {
			r := &route{id: operation.OperationID, bodyLimit: anonymousBodyLimit}
			security := contract.Security
			if operation.Security != nil {
				security = *operation.Security
			}
			if r.needsCredential = len(security) > 0; r.needsCredential {
				r.scope, r.bodyLimit = strings.Join(security[0]["bearerAuth"], " "), defaultBodyLimit
			}
			r.takesSession = slices.ContainsFunc(security, func(way openapi3.SecurityRequirement) bool { return way["session"] != nil })
			r.takesAccessToken = slices.ContainsFunc(security, func(way openapi3.SecurityRequirement) bool { return way["accessToken"] != nil })
			r.isOAuth, r.isPage = slices.Contains(operation.Tags, "oauth"), operation.Responses.Default().Value.Content["text/html"] != nil
			if limit, ok := operation.Extensions["x-body-limit"].(float64); ok {
				r.bodyLimit = int64(limit)
			}
			for _, declared := range slices.Concat(item.Parameters, operation.Parameters) {
				r.parameters = append(r.parameters, parameter{declared.Value, http.CanonicalHeaderKey(declared.Value.Name), new(passes[string])})
			}
			if body := operation.RequestBody; body != nil {
				for mediaType, only := range body.Value.Content {
					r.mediaType, r.body, r.bodyRequired = mediaType, only.Schema.Value, body.Value.Required
				}
			}
			if r.body == schemas["JsonRpcPayload"].Value {
				r.rpc = rpc
			}
			r.logged = loggingOf(method, r.scope, operation)
			routes = append(routes, r)
		}
	}
	return routes
}
