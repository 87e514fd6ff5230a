package server_test

import (
	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

const pageFields = "currentPage=1 pageSize=50 totalPages=1 totalCount=1 hasMore=false"

var directoryExamples = examples{
	"GET /api/mcp/directory": func(e example) {
		e.outside.Registry.List(RegistryItem("com.example/research", `"description":"Papers"`, onGitHub("example/research"), npmPackage("research"),
			`"remotes":[{"type":"sse","url":"https://mcp.example.com/sse"}]`))
		e.got(e.api.SearchDirectoryWithResponse(e.ctx, &api.SearchDirectoryParams{Q: "research", Category: "ALL", Source: "ALL", Transport: "SSE", Language: "TypeScript"})).
			first("id source name description=Papers transport=SSE repoUrl endpointUrl").has("", "total=1").
			has("sources", "glamaCount mcpSoCount smitheryCount composioCount arcadeCount")
	},
	"GET /api/mcp/directory/github": func(e example) {
		const path, link = "GET /repos/example/server", "https://github.com/example/server"
		e.outside.GitHub.Reply(path, `{"private":false}`)
		e.outside.GitHub.Reply(path+"/readme", `{"content":"SGk=","encoding":"base64"}`)
		e.outside.GitHub.Reply(path+"/releases/latest", `{"tag_name":"v1","name":"One","body":"New","html_url":"`+link+`/releases","published_at":"2026-01-01T00:00:00Z"}`)
		e.got(e.api.GetRepositoryWithResponse(e.ctx, &api.GetRepositoryParams{Repo: link})).data("readme=Hi repoUrl="+link).
			has("data.release", "version=v1 name=One publishedAt body=New url")
	},
	"GET /api/mcp/skills-feed": func(e example) {
		e.outside.Smithery.List(smitheryItem("example/research", `"categories":["Research"]`, `"externalStars":7`))
		params := &api.SearchSkillsParams{Q: "research", Category: "ALL", Difficulty: "ALL", Source: "ALL", Page: new(1), PageSize: new(50)}
		e.got(e.api.SearchSkillsWithResponse(e.ctx, params)).has("", "total=1 categories.0.id=RESEARCH categories.0.count=1").has("pagination", "page=1 "+pageFields).
			first("id name description category author source requiredServers requiredTools tags stars=7 installs rating difficulty estimatedTime steps")
	},
	"GET /api/mcp/presets": func(e example) {
		e.got(e.api.ListPresetsWithResponse(e.ctx)).first("id name description transport requiresAuthToken category")
	},
	"GET /api/mcp/smithery": func(e example) {
		e.outside.Smithery.List(smitheryItem("example/server", `"description":"For research"`))
		e.outside.Smithery.Reply("GET /servers/example%2Fserver", `{"qualifiedName":"example/server"}`)
		params := as[api.BrowseSmitheryParams](`{"action":"list","qualifiedName":"example/server","q":"research","type":"servers","fetchAll":false,"page":1,"pageSize":50}`)
		e.got(e.api.BrowseSmitheryWithResponse(e.ctx, &params)).first("qualifiedName=example/server").has("pagination", "fromCache "+pageFields)
		params.Action = new(api.BrowseSmitheryParamsActionDetail)
		e.got(e.api.BrowseSmitheryWithResponse(e.ctx, &params)).data("qualifiedName=example/server")
	},
	"GET /api/mcp/composio": func(e example) {
		e.outside.Composio.List(`{"slug":"github","name":"GitHub","no_auth":false,"meta":{"description":"Code","tools_count":9}}`)
		e.got(e.api.ListComposioToolkitsWithResponse(e.ctx)).has("", "total=1").first("slug=github name toolsCount=9 description categories noAuth managedAuth")
	},
	"POST /api/mcp/composio": func(e example) {
		e.got(e.api.ConnectComposioWithResponse(e.ctx, as[api.ComposioChoice](`{"toolkits":["github"],"tools":{"github":["search_repositories"]}}`))).
			data("sessionId mcpUrl mcpHeaders toolkits.0=github")
	},
	"GET /api/mcp/arcade": func(e example) {
		e.outside.Arcade.List(`{"name":"Star","toolkit":{"name":"Github","description":"Code"}}`)
		e.got(e.api.ListArcadeToolkitsWithResponse(e.ctx)).has("", "total=1").first("slug=github name toolsCount=1 category description")
	},
	"POST /api/mcp/arcade": func(e example) {
		e.got(e.api.ConnectArcadeWithResponse(e.ctx, as[api.ArcadeChoice](`{"integration":"github"}`))).data("integration=github mcpUrl mcpHeaders verified=true")
	},
	"GET /api/openapi/directory": func(e example) {
		e.outside.APIsGuru.List(guruItem("example.com:desk", `"title":"Tickets","x-apisguru-categories":["support"]`))
		e.got(e.api.SearchApisWithResponse(e.ctx, &api.SearchApisParams{Q: "tickets", Category: "support", Provider: "example", Page: new(1), Limit: new(24)})).
			has("pagination", "page=1 limit=24").first("id provider name=Tickets description fullDescription specUrl openapiVer categories.0=support version")
	},
}
