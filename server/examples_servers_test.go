package server_test

import (
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

const serverFields = " id userId name transport endpointUrl command headers status cachedTools lastError createdAt updatedAt "

var researchServer = Script{Replies: map[string]string{
	"initialize":     `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{},"prompts":{}}}`,
	"tools/list":     `"result":{"tools":[{"name":"search","description":"Finds.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
	"tools/call":     `"result":{"content":[{"type":"text","text":"found"}]}`,
	"resources/list": `"result":{"resources":[{"uri":"docs://handbook","name":"handbook"}]}`,
	"resources/read": `"result":{"contents":[{"uri":"file:///example/readme.md","text":"read"}]}`,
	"prompts/list":   `"result":{"prompts":[{"name":"summarize","arguments":[{"name":"topic"}]}]}`,
	"prompts/get":    `"result":{"messages":[{"role":"user","content":{"type":"text","text":"sum"}}]}`,
}}

func (e example) serverURL() string { return urlOf(e.t, researchServer) }

// server returns the id of a connected one.
func (e example) server() string { return e.Add("Research", Remote(e.t, researchServer)).ID }

// update returns the id of one that waits.
func (e example) update() string {
	up := addChangeable(e.t, e.Gateway, nil, described("search", "Before"))
	up.offer(described("search", "After"))
	return e.Server(up.ID).WaitingUpdates[0]
}

var serverExamples = examples{
	"GET /api/mcp/servers": func(e example) {
		org, id := &e.Member.OrganizationID, e.Add("Research", forTeam(e.Gateway, Remote(e.t, researchServer), true)).ID
		e.got(e.api.ListServersWithResponse(e.ctx, &api.ListServersParams{Limit: new(25), OrganizationID: org, XOrganizationID: org})).
			first(serverFields + "name=Research transport=SSE id=" + id)
	},
	"POST /api/mcp/servers": func(e example) {
		for _, more := range []string{"", `,"command":"unused","headers":{},"organizationId":"` + e.Member.OrganizationID + `"`} {
			body := as[api.NewServer](`{"name":"Research","transport":"SSE","endpointUrl":"https://mcp.example.com/sse","connectOnCreate":false%s}`, more)
			e.got(e.api.CreateServerWithResponse(e.ctx, nil, body)).data(serverFields + "status=DISCONNECTED command=null lastError=null")
		}
	},
	"GET /api/mcp/servers/:id": func(e example) {
		id := e.server()
		e.got(e.api.GetServerWithResponse(e.ctx, id)).data(serverFields+"id="+id).
			has("data.cachedTools.0", "name=search description inputSchema annotations.readOnlyHint=true isWrite=false requiresApproval=false")
	},
	"PATCH /api/mcp/servers/:id": func(e example) {
		body := as[api.ServerChange](`{"name":"Renamed","endpointUrl":"https://mcp.example.com/sse","command":"npx example-mcp-server",
			"headers":{"X-Client":"example"},"clearHeaders":false}`)
		e.got(e.api.UpdateServerWithResponse(e.ctx, e.server(), body)).
			data(serverFields + "name=Renamed endpointUrl=https://mcp.example.com/sse headers.X-Client status=DISCONNECTED")
	},
	"DELETE /api/mcp/servers/:id": func(e example) {
		e.got(e.api.DeleteServerWithResponse(e.ctx, e.server())).has("", "success=true")
	},
	"POST /api/mcp/servers/:id/connect": func(e example) {
		idle := Remote(e.t, researchServer)
		idle.ConnectOnCreate = new(false)
		e.got(e.api.ConnectServerWithResponse(e.ctx, e.Register(idle).ID)).data(serverFields + "status=CONNECTED cachedTools.0.name=search")
	},
	"POST /api/mcp/servers/:id/disconnect": func(e example) {
		e.got(e.api.DisconnectServerWithResponse(e.ctx, e.server())).data(serverFields + "status=DISCONNECTED cachedTools.0.name=search")
	},
	"POST /api/mcp/servers/:id/discover": func(e example) {
		e.got(e.api.DiscoverServerWithResponse(e.ctx, e.server())).data(serverFields + "cachedTools.0.name=search")
	},
	"POST /api/mcp/servers/:id/test": func(e example) {
		e.got(e.api.TestServerToolWithResponse(e.ctx, e.server(), as[api.ToolTest](`{"toolName":"search","arguments":{"query":"changes"}}`))).
			data("ok=true toolName=search serverId durationMs content.0.text=found output.content")
	},
	"GET /api/mcp/servers/:id/health": func(e example) {
		e.got(e.api.GetServerHealthWithResponse(e.ctx, e.server())).data("serverId status=available latencyMs toolCount=1")
	},
	"GET /api/mcp/servers/:id/metrics": func(e example) {
		e.got(e.api.GetServerMetricsWithResponse(e.ctx, e.server())).data("serverId name status cachedToolCount=1 updatedAt").
			has("data.circuit", "state=CLOSED successRate totalCalls openedAt")
	},
	"GET /api/mcp/servers/:id/progress": func(e example) {
		id := e.server()
		event := e.firstLine(e.api.WatchServerProgress(e.ctx, id))
		answer{e, strings.TrimPrefix(event, "data: ")}.has("", "type=connected timestamp serverId="+id)
	},
	"GET /api/mcp/servers/:id/resources": func(e example) {
		e.got(e.api.ListServerResourcesWithResponse(e.ctx, e.server())).first("uri=docs://handbook name")
	},
	"POST /api/mcp/servers/:id/resources/read": func(e example) {
		e.got(e.api.ReadServerResourceWithResponse(e.ctx, e.server(), as[api.ReadServerResourceJSONRequestBody](`{"uri":"file:///example/readme.md"}`))).
			data("contents.0.uri contents.0.text=read")
	},
	"GET /api/mcp/servers/:id/prompts": func(e example) {
		e.got(e.api.ListServerPromptsWithResponse(e.ctx, e.server())).first("name=summarize arguments.0.name")
	},
	"POST /api/mcp/servers/:id/prompts": func(e example) {
		e.got(e.api.GetServerPromptWithResponse(e.ctx, e.server(), as[api.PromptRequest](`{"name":"summarize","arguments":{"topic":"changes"}}`))).
			data("messages.0.role=user messages.0.content")
	},
	"POST /api/mcp/servers/:id/sampling": func(e example) {
		body := as[api.SamplingRequest](`{"messages":[{"role":"user","content":{"type":"text","text":"What changed?"}}],
			"systemPrompt":"Be brief.","temperature":0.2,"maxTokens":4096,"stopSequences":["END"]}`)
		e.got(e.api.SampleModelWithResponse(e.ctx, e.server(), body)).data("model role=assistant content.type=text content.text=Result stopReason=end_turn")
	},
	"POST /api/mcp/servers/batch": func(e example) {
		id := e.server()
		e.got(e.api.BatchServersWithResponse(e.ctx, as[api.Batch](`{"action":"health","serverIds":[%q]}`, id))).first("name ok=true status toolCount id=" + id)
	},
	"GET /api/mcp/servers/export": func(e example) {
		e.server()
		reply := e.got(e.api.ExportServersWithResponse(e.ctx)).has("", "version=1 exportedAt").has("servers.0", "name transport=SSE endpointUrl command headers")
		if !strings.Contains(reply.body, `"version":"1"`) {
			e.t.Errorf("the version is no string: %s", reply.body)
		}
	},
	"POST /api/mcp/servers/import": func(e example) {
		body := as[api.ImportServersJSONRequestBody](`{"version":1,"servers":[{"name":"Research","transport":"SSE","endpointUrl":"https://mcp.example.com/sse"}]}`)
		e.got(e.api.ImportServersWithResponse(e.ctx, body)).data("importedCount=1 errorCount=0").has("data.servers.0", serverFields+"status=DISCONNECTED")
	},
	"POST /api/mcp/directory/health": func(e example) {
		url := e.serverURL()
		e.got(e.api.ProbeEndpointWithResponse(e.ctx, as[api.ProbeRequest](`{"endpointUrl":%q}`, url))).has("", "reachable=true").
			data("status=healthy statusCode=200 latencyMs endpointUrl=" + url)
	},
	"POST /api/mcp/quality": func(e example) {
		for _, id := range []string{"mcp_example", e.server()} {
			reply := e.got(e.api.ScoreQualityWithResponse(e.ctx, as[api.QualityRequest](`{"servers":[{"id":%q,"transport":"SSE"}]}`, id))).
				first("overall overallScore badges lastScored serverId=" + id)
			for dimension, extras := range map[string]string{
				"schemaQuality": "details", "latency": "avgMs", "documentation": "hasReadme hasExamples",
				"community": "stars issues forks", "uptime": "percent", "maintenance": "lastUpdated commitFrequency",
			} {
				reply.has("data.0.dimensions."+dimension, "score grade "+extras)
			}
			if id != "mcp_example" {
				reply.has("data.0.badges.0", "id=schema-star label icon description earnedAt")
			}
		}
	},
	"GET /api/mcp/updates": func(e example) {
		id := e.update()
		e.got(e.api.ListUpdatesWithResponse(e.ctx, nil)).first("serverId serverName detectedAt affectedSkillIds affectedSkillNames id="+id).
			has("data.0.changes.0", "toolName=search kind=description_changed oldDef newDef summary")
	},
	"POST /api/mcp/updates": func(e example) {
		id := e.update()
		e.got(e.api.ApplyUpdateWithResponse(e.ctx, as[api.UpdateChoice](`{"updateId":%q}`, id))).data("changesApplied=1 skillsUpdated errors updateId=" + id)
	},
}
