package server

import (
	"net/http"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// Limits on a request's body, unless its operation sets x-body-limit.
const (
	defaultBodyLimit   = 4 << 20
	anonymousBodyLimit = 64 << 10
)

// route is what admitting a request needs to know of its operation, worked out once.
type route struct {
	id string
	// scope is empty for an operation that needs no credential.
	scope      string
	parameters []parameter
	// body is nil for an operation that takes none.
	body         *openapi3.Schema
	bodyRequired bool
	bodyLimit    int64
	// rpc is set if the body is JSON-RPC.
	rpc *rpcSchemas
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
		for _, operation := range item.Operations() {
			r := &route{id: operation.OperationID, bodyLimit: anonymousBodyLimit}
			security := contract.Security
			if operation.Security != nil {
				security = *operation.Security
			}
			if len(security) > 0 {
				r.scope, r.bodyLimit = security[0]["bearerAuth"][0], defaultBodyLimit
			}
			if limit, ok := operation.Extensions["x-body-limit"].(float64); ok {
				r.bodyLimit = int64(limit)
			}
			for _, declared := range slices.Concat(item.Parameters, operation.Parameters) {
				r.parameters = append(r.parameters, parameter{declared.Value, http.CanonicalHeaderKey(declared.Value.Name), new(passes[string])})
			}
			if body := operation.RequestBody; body != nil {
				r.body, r.bodyRequired = body.Value.Content.Get("application/json").Schema.Value, body.Value.Required
			}
			if r.body == schemas["JsonRpcPayload"].Value {
				r.rpc = rpc
			}
			routes = append(routes, r)
		}
	}
	return routes
}
