package server_test

import (
	"fmt"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

const (
	integrationFields = "id userId name=Tickets description specUrl baseUrl authType=NONE authConfig status=CONNECTED lastError createdAt updatedAt"
	endpointFields    = "id operationId=listTickets method=GET path=/tickets summary description tags.0=General isWrite=false requiresApproval=false enabled=true"
	listTickets       = `{"operationId":"listTickets","method":"GET","path":"/tickets"}`
	// ticketMembers are those that creating and replacing share. The base URL is left to fill in.
	ticketMembers = `"description":"For the help desk.","baseUrl":%q,"authType":"NONE","authConfig":{},"endpoints":[` + listTickets + `]`
	openTickets   = `"arguments":{"query":{"status":"open"}}`
)

// integration returns an id, and the API behind it.
func (e example) integration() (string, API) {
	tickets := NewAPI(e.t, nil)
	return e.Import("Tickets", fmt.Sprintf(ticketMembers, tickets.URL)).ID, tickets
}

func (a answer) isIntegration(under string) {
	a.t.Helper()
	a.has("", "success=true").has(under, integrationFields).has(under+".endpoints.0", endpointFields)
}

func (a answer) isTestOf(tickets API) {
	a.t.Helper()
	a.data("status=200 statusCode=200 latencyMs data.ok=true").has("data.requestDetails", "method=GET headers url="+tickets.URL+"/tickets?status=open")
	if seen := Receive(a.t, tickets.Seen); seen.Line != "GET /tickets?status=open" {
		a.t.Errorf("the API got %s", seen.Line)
	}
}

var integrationExamples = examples{
	"POST /api/openapi/parse": func(e example) {
		const request = `{"specUrl":"https://api.example.com/openapi.json","rawSpec":{"openapi":"3.0.0","info":{"title":"Tickets","version":"1.0.0"},"paths":{%s}}}`
		e.got(e.api.ParseDocumentWithResponse(e.ctx, as[api.ParseDocumentJSONRequestBody](request, ""))).
			data("title=Tickets version=1.0.0 baseUrl servers endpoints=[] rawSpec")
		e.got(e.api.ParseDocumentWithResponse(e.ctx, as[api.ParseDocumentJSONRequestBody](request, `"/tickets":{"get":{"operationId":"listTickets"}}`))).
			has("data.endpoints.0", endpointFields+" parameters")
	},
	"GET /api/openapi/integrations": func(e example) {
		e.integration()
		e.got(e.api.ListIntegrationsWithResponse(e.ctx, &api.ListIntegrationsParams{Limit: new(25)})).isIntegration("data.0")
	},
	"POST /api/openapi/integrations": func(e example) {
		body := as[api.NewIntegration](`{"name":"Tickets","specUrl":"https://api.example.com/openapi.json","rawSpec":{"openapi":"3.0.0"},`+ticketMembers+`}`, "https://api.example.com")
		e.got(e.api.CreateIntegrationWithResponse(e.ctx, nil, body)).data("rawSpec.openapi=3.0.0").isIntegration("data")
	},
	"GET /api/openapi/integrations/:id": func(e example) {
		id, _ := e.integration()
		e.got(e.api.GetIntegrationWithResponse(e.ctx, id, nil)).data("rawSpec id=" + id).isIntegration("data")
	},
	"PUT /api/openapi/integrations/:id": func(e example) {
		id, _ := e.integration()
		body := as[api.UpdateIntegrationJSONRequestBody](`{"name":"Tickets",`+ticketMembers+`}`, "https://api.example.com")
		e.got(e.api.UpdateIntegrationWithResponse(e.ctx, id, nil, body)).data("rawSpec baseUrl=https://api.example.com id=" + id).isIntegration("data")
	},
	"DELETE /api/openapi/integrations/:id": func(e example) {
		id, _ := e.integration()
		for range 2 { // It succeeds for an unknown id too.
			e.got(e.api.DeleteIntegrationWithResponse(e.ctx, id)).has("", "success=true")
		}
	},
	"POST /api/openapi/integrations/:id/test": func(e example) {
		id, tickets := e.integration()
		e.got(e.api.TestIntegrationWithResponse(e.ctx, id, as[api.TestIntegrationJSONRequestBody](`{"operationId":"listTickets",`+openTickets+`}`))).isTestOf(tickets)
	},
	"POST /api/openapi/test-raw": func(e example) {
		tickets := NewAPI(e.t, nil)
		body := as[api.TestEndpointJSONRequestBody](`{"endpoint":`+listTickets+`,"baseUrl":%q,"authType":"NONE","authConfig":{},`+openTickets+`}`, tickets.URL)
		e.got(e.api.TestEndpointWithResponse(e.ctx, body)).isTestOf(tickets)
	},
}
