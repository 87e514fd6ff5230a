package server_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/configfile"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

const configurationPath = "/api/configuration"

func exportFile(u *User, headers ...string) string {
	return string(Must(configfile.Write(Data[api.Configuration](u.Do("GET", configurationPath, "", headers...).Want(200)))))
}

// applyFile prunes. Each variable has the given value, which may be empty.
func applyFile(u *User, text, value string, headers ...string) Reply {
	file := Must(configfile.Read("toolyard.yaml", []byte(text), func(string) string { return value }))
	return u.Do("POST", configurationPath, JSON(api.ConfigurationRequest{Configuration: file.Configuration, Secrets: file.Secrets, Prune: true}), headers...)
}

// awkwardText is what YAML, or the file's variables, could take for something else.
var awkwardText = rapid.OneOf(
	rapid.SampledFrom([]string{"true", "null", "~", "007", "1e3", "1_000", "2024-01-01", "<<", "${HOME}", "$${x}", "a$", "a: b", "a #b", "- a", "...", "*a", "!a", "é😀"}),
	rapid.StringMatching(`[a-c ${}'"\\:,#\n\t]{0,8}`),
)

// drawEntries makes one entry of each kind through the ordinary operations, with hunter2 in each secret.
func drawEntries(t *rapid.T, u *User, address string, headers []string) {
	text := func() string { return JSON(awkwardText.Draw(t, "text")) }
	oneOf := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	post := func(path, members string) string {
		reply := u.Do("POST", path, "{"+members+"}", headers...)
		if reply.At("success") != "true" {
			t.Fatal(reply.Body)
		}
		return reply.At("data.id")
	}
	level := func() string {
		return oneOf("", `,"approval":"none"`, `,"approval":"destructive"`, `,"approval":"writes"`, `,"approval":"all"`)
	}
	post("/api/mcp/servers", `"name":"`+oneOf("web", "The Web!", "true", "10")+`"`+level()+oneOf("", `,"idleTimeout":0`, `,"autoUpdate":true`, `,"autoUpdate":false`, `,"roots":true`)+
		oneOf("", `,"approvalOverrides":{`+text()+`:true}`)+oneOf(
		`,"transport":"SSE","endpointUrl":"`+address+`/mcp?key=hunter2&b=hunter2"`+oneOf("", `,"publicOnly":true`, `,"oauth":{"clientId":"a${b}","clientSecret":"hunter2"}`),
		`,"transport":"SSE","endpointUrl":"`+address+`","headers":{"A-B":"hunter2","A_B":"hunter2!","Own":"Bearer {{user.TOKEN}}","Mixed":"hunter2 {{user.TOKEN}}"}`,
		`,"transport":"STDIO","command":"`+oneOf("program", "program --token hunter2 'a b'")+`","args":[`+text()+`,"--password","hunter2"],"env":{"A":"hunter2","EMPTY":""}`))

	document := `{"openapi":"3.0.3","info":{"title":` + text() + `},"servers":[{"url":"` + address + `"}],"paths":{"/a":{
		"get":{"operationId":"read","tags":["a"],"summary":` + text() + `,"parameters":[{"name":"n","in":"query","schema":{"maximum":12345678901234567890,"default":1.50}}]},
		"delete":{"operationId":"drop"}}}}`
	id := post("/api/openapi/integrations", `"name":"shop","description":`+text()+level()+oneOf(
		`,"rawSpec":`+document+oneOf("", `,"tags":["a"]`, `,"operationIds":["read"]`),
		`,"rawSpec":`+JSON(strings.Replace(document, `"schema":{`, `"schema":{"$ref":"n.json",`, 1))+`,"files":{"n.json":"{\"type\":\"integer\"}"}`,
		`,"baseUrl":"`+address+`","endpoints":[{"operationId":"read","method":"GET","path":"/"}]`)+oneOf("",
		`,"authType":"BEARER","authConfig":{"bearerToken":"hunter2"}`, `,"authType":"BASIC","authConfig":{"basicUsername":"hunter2","basicPassword":""}`,
		`,"authType":"BASIC","authConfig":{"basicUsername":"me","basicPassword":"hunter2"}`, `,"authType":"API_KEY","authConfig":{"apiKeyValue":"hunter2","apiKeyQueryParam":"k"}`,
		`,"authType":"CUSTOM_HEADER","authConfig":{"customHeaders":{"K":"hunter2","Own":"{{user.K}}"}}`,
		`,"authType":"OAUTH2_CLIENT_CREDENTIALS","authConfig":{"tokenUrl":"`+address+`?k=hunter2","clientId":"me","clientSecret":"hunter2","scopes":["a"]}`))
	endpoints := Data[api.Integration](u.Do("GET", "/api/openapi/integrations/"+id, "").Want(200)).Endpoints
	for i := range endpoints {
		if e := &endpoints[i]; rapid.Bool().Draw(t, "edited") {
			e.RequiresApproval, e.IsWrite = new(rapid.Bool().Draw(t, "held")), new(rapid.Bool().Draw(t, "writes"))
			e.Summary = oneOf(e.Summary, "By hand")
			if e.OperationID == "drop" {
				e.Enabled, e.CustomName = new(rapid.Bool().Draw(t, "enabled")), oneOf("", "erase")
			}
		}
	}
	u.Do("PUT", "/api/openapi/integrations/"+id, `{"endpoints":`+JSON(endpoints)+oneOf("", level())+"}").Want(200)

	post("/api/toolsets", `"name":"set","include":["*"],"description":`+text()+oneOf("", `,"mode":"search","readOnly":true`, `,"exclude":["a"],"aliases":{"shop__read":"r"}`, `,"descriptions":{`+text()+`:`+text()+`}`))
	arguments := `"arguments":{"n":1.50,"note":` + strings.ReplaceAll(text(), "$", "") + `,"none":null,"empty":{}}`
	inner := compositionsPath + "/" + post(compositionsPath, `"name":"Z inner","edges":[],"description":`+text()+`,"nodes":[{"id":"a","type":"MCP_SERVER",`+oneOf(
		`"serverId":"`+id+`","toolName":"read","position":{"x":1},"config":{`+arguments+`}`, `"config":{`+arguments+`,"tool":"shop__read"}`)+"}]")
	if rapid.Bool().Draw(t, "published") {
		u.Do("POST", inner+"/publish", "").Want(200)
		outer := post(compositionsPath, `"name":"outer","tags":[`+text()+`],"edges":[{"id":"e","source":"a","target":"b"}],"nodes":[
			{"id":"a","type":"MCP_SERVER","config":{"tool":"workflow__z-inner"}},{"id":"b","type":"OUTPUT"}]`)
		u.Do("POST", compositionsPath+"/"+outer+"/publish", "").Want(200)
		u.Do("PATCH", inner, oneOf("{}", `{"description":"A later draft"}`)).Want(200)
	}
}

func TestAnExportChangesNothingHereAndIsTheSameElsewhere(t *testing.T) {
	t.Parallel()
	here, elsewhere, address := Start(t), Start(t), NewAPI(t, nil).URL
	rapid.Check(t, func(t *rapid.T) {
		shared := rapid.Bool().Draw(t, "shared")
		scope := func(g *Gateway) []string {
			if shared {
				return []string{"X-Organization-Id", g.Member.OrganizationID}
			}
			return nil
		}
		defer func() {
			for _, g := range []*Gateway{here, elsewhere} {
				applyFile(g.User, "{version: 1, servers: {}, apis: {}, toolsets: {}, compositions: {}}", "", scope(g)...).Want(200).Lacks(`"error"`)
			}
		}()
		drawEntries(t, here.User, address, scope(here))
		stored := func() string {
			return fmt.Sprint(JSON(Must(here.Store.Servers(t.Context()))), JSON(Must(here.Store.Integrations(t.Context()))),
				JSON(Must(here.Store.Toolsets(t.Context()))), JSON(Must(here.Store.Compositions(t.Context()))))
		}
		before, file := stored(), exportFile(here.User, scope(here)...)
		t.Log(file)
		if strings.Contains(file, "hunter2") || strings.Contains(file, "REDACTED") {
			t.Fatal("the file holds a secret or a mask")
		}
		if reply := applyFile(here.User, file, "", scope(here)...); reply.At("data.steps") != "[]" || stored() != before {
			t.Fatalf("something changed: %s\n%s\n%s", reply.Body, before, stored())
		}
		if reply := applyFile(elsewhere.User, file, "hunter3", scope(elsewhere)...); reply.At("success") != "true" || strings.Contains(reply.Body, `"error"`) || strings.Contains(reply.Body, "hunter3") {
			t.Fatalf("elsewhere: %s", reply.Body)
		}
		if again := exportFile(elsewhere.User, scope(elsewhere)...); again != file {
			t.Fatalf("elsewhere it is:\n%s", again)
		}
		definitions := func(g *Gateway) string {
			return string(g.Stateless("tools/list", "{}").Result().Get("tools"))
		}
		if want, got := definitions(here), definitions(elsewhere); want != got || !strings.Contains(want, "shop__read") {
			t.Fatalf("the tools differ:\n%s\n%s", want, got)
		}
	})
}

func TestAnAdminAppliesAFileThatLeavesProgramsAlone(t *testing.T) {
	t.Parallel()
	g := Start(t)
	admin, team := g.NewUser(store.RoleAdmin), []string{"X-Organization-Id", g.Member.OrganizationID}
	file := "version: 1\nservers:\n  local: {command: program, disconnected: true}\n"
	applyFile(admin, file, "", team...).Want(400, "only an operator")
	applyFile(g.User, file, "", team...).Want(200, `"ok":true`)
	applyFile(admin, file+"toolsets: {set: {include: [local]}}", "", team...).Want(200, `"unchanged":1`, `"ok":true`)
	applyFile(admin, strings.Replace(file, "program", "other", 1), "", team...).Want(400, "only an operator")
	applyFile(g.User, "{version: 1, servers: {}}", "", team...).Want(200, `"remove"`)
	admin.Do("GET", "/api/logs", "").Want(200, "deleteServer")
}

func TestAProvidersServerIsNeitherExportedNorPruned(t *testing.T) {
	t.Parallel()
	g := Start(t, NewOutside(t).Configure)
	g.Do("POST", "/api/mcp/composio", "").Want(200)
	made := Data[[]api.Server](g.Do("GET", "/api/mcp/servers", ""))[0]
	g.Do("GET", configurationPath, "").Want(200, "a provider made it").Lacks(`"servers"`)
	applyFile(g.User, "{version: 1, servers: {}}", "").Want(200, `"steps":[]`)
	applyFile(g.User, "{version: 1, servers: {"+made.Slug+": {url: 'http://127.0.0.1:1'}}}", "").Want(400, "composio provides")
	wantText(t, g.Server(made.ID).Provider, "composio")
}

func TestAFileWithoutAnIssuerLeavesAClientTiedToItsOwn(t *testing.T) {
	t.Parallel()
	g := Start(t)
	file := "{version: 1, servers: {web: {url: 'http://127.0.0.1:1', disconnected: true, oauth: {clientId: me, clientSecret: '${SECRET}'%s}}}}"
	applyFile(g.User, fmt.Sprintf(file, ", issuer: 'http://127.0.0.1:2'"), "first").Want(200, `"ok":true`)
	applyFile(g.User, fmt.Sprintf(file, ""), "second").Want(200, "oauth.clientSecret").Lacks("issuer", "first", "second")
}

func TestMoreServersThanStartAtOnce(t *testing.T) {
	t.Parallel()
	g, address, file := Start(t), *Remote(t, Script{}).EndpointURL, "version: 1\nservers:\n"
	for i := range 40 {
		file += fmt.Sprintf("  s%d: {url: '%s', headers: {Key: '${KEY}'}}\n", i, address)
	}
	for _, key := range []string{"first", "second"} {
		applyFile(g.User, file, key).Want(200, `"unchanged":0`, `"warnings":[]`).Lacks(`"ok":false`)
	}
	g.Restart()
	applyFile(g.User, file, "second").Want(200, `"unchanged":40`)
	g.Do("GET", "/api/mcp/servers", "").Want(200).Lacks("DISCONNECTED", "ERROR")
}
