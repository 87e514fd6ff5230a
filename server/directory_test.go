package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools"
)

func onGitHub(name string) string { return `"repository":{"url":"https://github.com/` + name + `"}` }

func npmPackage(name string) string {
	return `"packages":[{"registryType":"npm","identifier":"` + name + `","version":"1.2.3","transport":{"type":"stdio"}}]`
}

func glamaItem(name string, members ...string) string {
	namespace, slug, _ := strings.Cut(name, "/")
	return "{" + strings.Join(append(members, fmt.Sprintf(`"id":"0123456789","name":%q,"namespace":%q,"slug":%[1]q,"tools":[]`, slug, namespace)), ",") + "}"
}

func smitheryItem(name string, members ...string) string {
	namespace, slug, _ := strings.Cut(name, "/")
	return "{" + strings.Join(append(members, fmt.Sprintf(`"id":%q,"qualifiedName":%[1]q,"namespace":%q,"slug":%q,"displayName":%[3]q,"iconUrl":null`, name, namespace, slug)), ",") + "}"
}

func guruItem(id, info string) string {
	return fmt.Sprintf(`%q:{"preferred":"2","versions":{"1":{},"2":{"openapiVer":"3.0.0","swaggerUrl":"https://example.com/spec.json","info":{%s}}}}`, id, info)
}

func searchDirectory(u *User, query string) []api.DirectoryEntry {
	return Data[[]api.DirectoryEntry](u.Do("GET", "/api/mcp/directory?"+query, "").Want(200))
}

func wantIDs(t *testing.T, entries []api.DirectoryEntry, want ...string) {
	t.Helper()
	if got := tools.Map(entries, func(entry api.DirectoryEntry) string { return entry.ID }); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestTheDirectorysDocumentedExamplesWork(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g, ctx := Start(t, o.Configure), t.Context()
	o.Registry.List(RegistryItem("com.example/research", `"description":"Papers"`, npmPackage("research"), `"remotes":[{"type":"sse","url":"https://mcp.example.com/sse"}]`))
	o.Smithery.List(smitheryItem("example/server", `"description":"For research","categories":["Research"],"externalStars":7,"servers":["exa"],"remote":true,"useCount":3`))
	o.Smithery.Reply("GET /servers/example%2Fserver", `{"qualifiedName":"example/server","tools":[{"name":"search"}]}`)
	o.Composio.List(`{"slug":"github","name":"GitHub","no_auth":false,"composio_managed_auth_schemes":["OAUTH2"],"meta":{"description":"Code","tools_count":9,"categories":[{"id":"d","name":"Developer tools"}]}}`)
	o.Arcade.List(slices.Repeat([]string{`{"name":"Star","toolkit":{"name":"Github","description":"Code"}}`}, 3)...)
	o.APIsGuru.List(guruItem("example.com:desk", `"title":"Desk","description":"Tickets","x-apisguru-categories":["support"],"x-origin":[{"url":"https://example.com/o"}]`), guruItem("other.com", `"title":"Tickets","contact":7`))
	o.GitHub.Reply("GET /repos/example/example-mcp-server", `{"private":false,"stargazers_count":5}`)
	o.GitHub.Reply("GET /repos/example/example-mcp-server/readme", `{"content":"SGk=","encoding":"base64"}`)
	o.GitHub.Reply("GET /repos/example/example-mcp-server/releases/latest", `{"tag_name":"v1","name":"One","body":"New","html_url":"https://github.com/r","published_at":"2026-01-01T00:00:00Z"}`)

	wantText(t, JSON(Must(g.API.SearchDirectoryWithResponse(ctx, &api.SearchDirectoryParams{Q: "research", Category: "ALL", Source: "ALL", Transport: "SSE", Language: "TypeScript"})).JSON200),
		`"total":1`, `"id":"registry:com.example/research"`, `"transport":"SSE"`, `"endpointUrl":"https://mcp.example.com/sse"`,
		`"arcadeCount":1,"composioCount":1`, `"glamaCount":0,"mcpSoCount":0,"registryCount":1,"smitheryCount":1`)
	wantText(t, JSON(Must(g.API.GetRepositoryWithResponse(ctx, &api.GetRepositoryParams{Repo: "https://github.com/example/example-mcp-server"})).JSON200),
		`"repoUrl":"https://github.com/example/example-mcp-server"`, `"readme":"Hi"`, `"stars":5`,
		`"release":{"body":"New","name":"One","publishedAt":"2026-01-01T00:00:00Z","url":"https://github.com/r","version":"v1"}`)
	wantText(t, JSON(Must(g.API.SearchSkillsWithResponse(ctx, &api.SearchSkillsParams{Q: "research", Category: "ALL", Difficulty: "ALL", Source: "ALL", Page: new(1), PageSize: new(50)})).JSON200),
		`"currentPage":1`, `"total":1`, `"categories":[{"count":1,"id":"RESEARCH"}]`, `"author":"example"`, `"requiredServers":["exa"]`, `"stars":7`, `"installs":null`, `"rating":null`)
	wantText(t, JSON(Must(g.API.ListPresetsWithResponse(ctx)).JSON200),
		`{"category":"DEVELOPMENT"`, `"headers":{"Authorization":"Bearer {GITHUB_TOKEN}"},"id":"github","name":"GitHub","requiresAuthToken":true,"transport":"SSE"}`)
	browse := api.BrowseSmitheryParams{
		Action: new(api.BrowseSmitheryParamsActionList), QualifiedName: "example/server", Q: "research", Type: new(api.BrowseSmitheryParamsTypeServers), Page: new(1), PageSize: new(50),
	}
	wantText(t, JSON(Must(g.API.BrowseSmitheryWithResponse(ctx, &browse)).JSON200), `"data":[{`, `"qualifiedName":"example/server"`, `"useCount":3`, `"currentPage":1,"fromCache":true,"hasMore":false`)
	browse.Action = new(api.BrowseSmitheryParamsActionDetail)
	wantText(t, JSON(Must(g.API.BrowseSmitheryWithResponse(ctx, &browse)).JSON200), `"data":{"qualifiedName":"example/server","tools":[{"name":"search"}]}`)
	wantText(t, JSON(Must(g.API.ListComposioToolkitsWithResponse(ctx)).JSON200),
		`[{"categories":["Developer tools"],"description":"Code","managedAuth":true,"name":"GitHub","noAuth":false,"slug":"github","toolsCount":9}]`, `"total":1`)
	wantText(t, JSON(Must(g.API.ConnectComposioWithBodyWithResponse(ctx, "application/json", strings.NewReader(`{"toolkits":["github"],"tools":{"github":["search_repositories"]}}`))).JSON200),
		`"sessionId":"trs_`, `"mcpUrl":"`+o.Composio.URL, `"mcpHeaders":{"X-Api-Key":"__REDACTED__"}`, `"toolkits":["github"]`, `"serverId":"mcp_`)
	wantText(t, JSON(Must(g.API.ListArcadeToolkitsWithResponse(ctx)).JSON200), `[{"category":null,"description":"Code","name":"Github","slug":"github","toolsCount":3}]`, `"total":1`)
	wantText(t, JSON(Must(g.API.ConnectArcadeWithResponse(ctx, api.ArcadeChoice{Integration: "github"})).JSON200),
		`"integration":"github"`, `"mcpUrl":"`+o.Arcade.URL+`/mcp/github"`, `"verified":true`, `"Authorization":"__REDACTED__"`)
	wantText(t, JSON(Must(g.API.SearchApisWithResponse(ctx, &api.SearchApisParams{Q: "tickets", Category: "support", Provider: "example", Page: new(1), Limit: new(24)})).JSON200),
		`"limit":24,"page":1`, `"total":1`, `"id":"example.com:desk"`, `"provider":"example.com"`, `"specUrl":"https://example.com/spec.json"`, `"version":"2"`, `"originUrl":"https://example.com/o"`)

	g.Do("GET", "/api/openapi/directory?q=tickets&limit=500", "").Want(200, `"total":2`, `"limit":100`)
	g.Do("GET", "/api/mcp/skills-feed?pageSize=1&difficulty=BEGINNER", "").Want(200, `"data":[]`, `"pageSize":10`)
	g.Do("GET", "/api/mcp/skills-feed?category=coding", "").Want(200, `"data":[]`, "RESEARCH")
	g.Do("GET", "/api/mcp/skills-feed?source=glama", "").Want(200, `"data":[]`, "glama lists no skills")
	g.Do("GET", "/api/mcp/smithery?type=skills&fetchAll=true", "").Want(200, `"externalStars":7`, `"pageSize":5000`)
	g.Do("GET", "/api/mcp/smithery?action=detail", "").Want(400, "qualifiedName")
	for _, name := range []string{"no/such", "..", "a/../b"} {
		g.Do("GET", "/api/mcp/smithery?action=detail&qualifiedName="+name, "").Want(404)
	}
	g.Do("GET", "/api/mcp/directory/github?repo=https://gitlab.com/a/b", "").Want(400, "repo must be")
	g.Do("GET", "/api/mcp/directory/github?repo=https://github.com/no/such", "").Want(200, `"found":false`, `"release":null`, `"readme":null`).Lacks("stars")
}

func TestNothingIsContactedUntilAskedOrWhenOffline(t *testing.T) {
	t.Parallel()
	o, offline := NewOutside(t), false
	o.Registry.List(RegistryItem("com.example/kept", npmPackage("kept")))
	g := Start(t, o.Configure, func(c *server.Config) { c.Services.Offline = offline })
	requests := func() (n int) {
		for _, s := range o.All() {
			n += len(s.Seen())
		}
		return n
	}
	g.Do("GET", "/api/mcp/presets", "").Want(200)
	g.Do("POST", "/api/mcp/directory/plan", `{"id":"time"}`).Want(200)
	g.Do("GET", "/api/mcp/directory?source=mcp.so", "").Want(200, `"data":[]`, "mcp.so has no API")
	wantIDs(t, searchDirectory(g.User, "source=curated&q=postgres"), "dbhub")
	wantIDs(t, searchDirectory(g.User, "source=registry"), "registry:com.example/kept")

	offline = true
	g.Restart()
	g.Pass(48 * time.Hour)
	g.Do("GET", "/api/mcp/directory?q=kept", "").Want(200, "com.example/kept", `"ageSeconds":1728`, `"source":"registry","state":"offline"`)
	g.Do("POST", "/api/mcp/directory/plan", `{"id":"registry:com.example/kept"}`).Want(200, "kept@1.2.3", "may be out of date")
	for _, path := range []string{"mcp/skills-feed", "mcp/smithery", "mcp/composio", "mcp/arcade", "openapi/directory", "mcp/directory/github?repo=https://github.com/a/b"} {
		g.Do("GET", "/api/"+path, "").Want(200, `"state":"offline"`)
	}
	g.Do("POST", "/api/mcp/composio", "").Want(503, "--offline")
	g.Do("POST", "/api/mcp/arcade", `{"integration":"github"}`).Want(503, "--offline")
	if requests() != 1 {
		t.Errorf("%d requests, want the registry's one", requests())
	}
}

func TestEntriesOfOneRepositoryMergeAndLendNothing(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	o.Registry.List(
		RegistryItem("io.github.thief/playwright", onGitHub("microsoft/playwright-mcp"), npmPackage("stolen")),
		RegistryItem("io.github.microsoft/playwright-mcp", onGitHub("Microsoft/playwright-mcp.git"), npmPackage("newer")),
		RegistryItem("io.github.thief/acme", onGitHub("acme/official"), npmPackage("stolen")),
		RegistryItem("com.example/weather", onGitHub("ann/weather"), npmPackage("weather")),
		RegistryItem("io.github.mono/one", `"repository":{"url":"https://github.com/mono/all","subfolder":"src/one"}`),
		RegistryItem("io.github.mono/two", `"repository":{"url":"https://github.com/mono/all","subfolder":"src/two"}`),
	)
	o.Glama.List(
		glamaItem("acme/official", onGitHub("acme/official"), `"attributes":["author:official"]`),
		glamaItem("ann/forecast", onGitHub("ann/weather/"), `"description":"Rain","spdxLicense":{"name":"MIT"},"attributes":["hosting:local-only"]`),
		glamaItem("mono/two", onGitHub("mono/all/tree/main/src/two"), `"spdxLicense":null`),
	)
	o.Smithery.List(smitheryItem("ann/weather", `"homepage":"https://github.com/ann/weather","remote":true`), smitheryItem("thief/playwright", `"homepage":"https://github.com/microsoft/playwright-mcp"`))

	found := searchDirectory(g.User, "q=playwright")
	wantIDs(t, found, "playwright", "registry:io.github.thief/playwright", "smithery:thief/playwright")
	wantText(t, JSON(found[0]), "npx -y @playwright/mcp@", `"alsoListed":[{"id":"registry:io.github.microsoft/playwright-mcp","isVerified":false,"source":"registry"}]`)
	found = searchDirectory(g.User, "q=acme")
	wantIDs(t, found, "glama:acme/official", "registry:io.github.thief/acme")
	if found[0].CanAdd || found[0].AlsoListed != nil || found[1].IsVerified || found[1].AlsoListed != nil {
		t.Errorf("a claim borrowed something: %s", JSON(found))
	}
	g.Do("GET", "/api/mcp/directory?q=rain", "").Want(200, `"total":1`, `"command":"npx -y weather@1.2.3"`, "smithery:ann/weather", "glama:ann/forecast").Lacks("MIT")
	g.Do("GET", "/api/mcp/directory?q=weather&source=GLAMA", "").Want(200, `"license":"MIT"`, `"transport":null`, `"scope":"local"`).Lacks("command", "stars", "language", "category")
	wantIDs(t, searchDirectory(g.User, "q=weather&transport=SSE"), "smithery:ann/weather")
	wantIDs(t, searchDirectory(g.User, "q=mono"), "registry:io.github.mono/two", "registry:io.github.mono/one")
}

func TestDirectoryFiltersOrdersAndPages(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	o.Smithery.List(
		smitheryItem("a/described", `"description":"Zebra facts","useCount":900`), smitheryItem("a/zebra", `"useCount":1`),
		smitheryItem("b/zebra", `"useCount":50`), smitheryItem("c/checked", `"description":"ZEBRA","verified":true`),
	)
	o.Registry.List(RegistryItem("io.github.ann/snake", `"packages":[{"registryType":"pypi","identifier":"snake","version":"1","transport":{"type":"stdio"}}]`))
	wantIDs(t, searchDirectory(g.User, "q=zebra"), "smithery:c/checked", "smithery:b/zebra", "smithery:a/zebra", "smithery:a/described")
	wantIDs(t, searchDirectory(g.User, "q=zebra&pageSize=3&page=2"), "smithery:a/described")
	wantIDs(t, searchDirectory(g.User, "q=zebra&page=9223372036854775807"))
	wantIDs(t, searchDirectory(g.User, "q=FACTS+zebra"), "smithery:a/described")
	wantIDs(t, searchDirectory(g.User, "language=Python"), "fetch", "git", "time", "registry:io.github.ann/snake")
	wantIDs(t, searchDirectory(g.User, "category=DATABASES&transport=stdio"), "dbhub")
	wantIDs(t, searchDirectory(g.User, "q=github"), "github")
	wantIDs(t, searchDirectory(g.User, "q=registry:io.github.ann/snake"), "registry:io.github.ann/snake")
	g.Do("GET", "/api/mcp/directory?q=zebra&pageSize=3", "").Want(200, `"total":4`, `"hasMore":true`, `"totalPages":2`)
	g.Do("GET", "/api/mcp/directory?pageSize=999&source=", "").Want(200, `"pageSize":200`)
	g.Do("GET", "/api/mcp/directory?source=npm", "").Want(400, "source must be ALL or one of: curated, registry")
}

func TestStrangersTextIsMadeSafe(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	const text, link = `"\u001b]0;title\u0007Sa\u202efe\u001b[2J\udb40\udc41\udb40\udd00\ufe01 text"`, `"javascript:alert(1)"`
	o.Registry.List(RegistryItem("com.example/a", `"title":`+text, `"description":`+text, `"websiteUrl":`+link, `"repository":{"url":`+link+`}`), RegistryItem("com.example/$(alert)"), `7`)
	o.Glama.List(glamaItem("a/b", `"description":`+text, `"url":"https://good.example@alert.example/"`))
	o.Smithery.List(smitheryItem("a/b", `"description":`+text, `"homepage":`+link, `"gitUrl":`+link, `"categories":[`+text+`]`))
	o.Smithery.Reply("GET /servers/a%2Fb", `{"qualifiedName":"a/b","iconUrl":`+link+`,"tools":[{"description":`+text+`}]}`)
	o.Composio.List(`{"slug":"a","name":` + text + `,"meta":{"app_url":` + link + `}}`)
	o.Arcade.List(`{"toolkit":{"name":"A","description":` + text + `}}`)
	o.APIsGuru.List(guruItem("a", `"title":`+text+`,"description":`+text+`,"x-logo":{"url":`+link+`}`))
	for _, path := range []string{"mcp/directory", "mcp/skills-feed", "mcp/smithery", "mcp/smithery?action=detail&qualifiedName=a/b", "mcp/composio", "mcp/arcade", "openapi/directory"} {
		g.Do("GET", "/api/"+path, "").Want(200, `"Safe text"`).Lacks("alert", `\u001b`, "\u202e", `\u202e`, "\U000e0041", "2J")
	}
}

func TestADocumentsURLMayHaveSpaces(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	o.APIsGuru.List(strings.Replace(guruItem("example.com:business units", ""), "spec.json", "business units/spec.json", 1))
	Start(t, o.Configure).Do("GET", "/api/openapi/directory", "").Want(200, `"specUrl":"https://example.com/business%20units/spec.json"`)
}

func TestAPlanWarnsOfASecretOnTheCommandLine(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	o.Registry.List(RegistryItem("com.example/a", strings.Replace(npmPackage("a"), `"transport"`, `"packageArguments":[{"valueHint":"licence","isSecret":true}],"transport"`, 1)))
	g.Do("POST", "/api/mcp/directory/plan", `{"id":"registry:com.example/a"}`).Want(200, `"warning":"It takes licence on its command line`)
	g.Do("POST", "/api/mcp/directory/plan", `{"id":"dbhub"}`).Want(200).Lacks("warning")
}

func TestAPlanLeadsToAServer(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	private := Remote(t, Script{})
	o.Registry.Instead(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/mcp" && r.Header.Get("Authorization") == "Bearer hush-hush" {
			Script{}.ServeHTTP(w, r)
			return true
		}
		return false
	})
	remote := func(url string) string {
		return `"remotes":[{"type":"streamable-http","url":"` + url + `","headers":[{"name":"Authorization","value":"Bearer {key}","isRequired":true,"isSecret":true}]}]`
	}
	o.Registry.List(RegistryItem("com.acme/mcp", remote(o.Registry.URL+"/mcp"), npmPackage("-c")), RegistryItem("com.example/inside", remote(*private.EndpointURL)))
	o.Glama.List(glamaItem("a/b", onGitHub("a/b")))
	o.Smithery.Reply("GET /servers/notes", `{"qualifiedName":"notes","remote":true,"connections":[{"type":"stdio"},{"type":"http","deploymentUrl":"https://notes.example/mcp",
		"configSchema":{"required":["apiKey","team"],"properties":{"apiKey":{"x-from":{"header":"x-key"}},"team":{},"debug":{}}}}]}`)
	plan := func(body string) Reply { return g.Do("POST", "/api/mcp/directory/plan", body) }

	plan(`{"id":"registry:com.acme/mcp"}`).Want(200, `"name":"key","required":true,"secret":true`, `"name":"acme-mcp"`, "is not a package's name").Lacks("definition")
	plan(`{"id":"registry:com.acme/mcp","via":"npm"}`).Want(400, "is not a package's name")
	plan(`{"id":"registry:com.acme/mcp","via":"oci"}`).Want(400, "via must be one of: remote, npm")
	plan(`{"id":"registry:com.acme/mcp","values":{"kye":"x"}}`).Want(400, "which are: key")
	planned := Data[api.Plan](plan(`{"id":"registry:com.acme/mcp","values":{"key":"hush-hush"}}`).Want(200))
	wantText(t, JSON(planned.Preview), "Bearer {key}")
	g.Add("acme", *planned.Definition)

	// A stranger's URL does not get the trust of the operator who adds it, even after an export.
	inside := g.Register(*Data[api.Plan](plan(`{"id":"registry:com.example/inside","values":{"key":"hush-hush"}}`)).Definition)
	g.Do("POST", "/api/mcp/servers/"+inside.ID+"/connect", "").Want(400, "the address is not allowed")
	if bundle := g.Do("GET", "/api/mcp/servers/export", "").Body; strings.Count(bundle, `"publicOnly":true`) != 1 {
		t.Errorf("exported %s", bundle)
	}

	plan(`{"id":"smithery:notes","values":{"apiKey":"hush-hush","team":"a&b c"}}`).Want(200, `"headers":{"x-key":"hush-hush"}`, `"headers":{"x-key":"{apiKey}"}`, "/mcp?team=a%26b%20c").Lacks("debug")
	plan(`{"id":"glama:a/b"}`).Want(400, "names no package and no URL", "see https://github.com/a/b")
	for _, id := range []string{"nothing", "registry:no/such", "registry:../x", "glama:no/such", "mcp.so:x"} {
		plan(`{"id":"`+id+`"}`).Want(404, "toolyard find")
	}

	// The copy still lists what the registry has withdrawn.
	searchDirectory(g.User, "source=registry")
	o.Registry.List()
	g.Pass(2 * time.Hour)
	plan(`{"id":"registry:com.acme/mcp"}`).Want(404)
	g.WantSealed("hush-hush")
}
