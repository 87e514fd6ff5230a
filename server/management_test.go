package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestServerLifecycle(t *testing.T) {
	t.Parallel()
	g := Start(t)
	stream := g.Initialize("/mcp", Handshake, "{}").Stream("")
	created := Must(g.API.CreateServerWithResponse(t.Context(), nil, SDKChild())).JSON201.Data
	path := "/api/mcp/servers/" + created.ID
	disconnected := func() {
		t.Helper()
		g.Do("GET", path+"/health", "").Want(200, "unavailable", "disconnected")
		g.Do("GET", "/api/tools", "").Want(200).Lacks("__echo")
		g.Call("child__echo", "{}").Want(409, "toolyard connect child")
		g.Do("POST", "/mcp", Request(wire.CallTool, `{"name":"child__echo"}`)).Want(200, "-32602", "disconnected")
		g.Do("POST", "/mcp/servers/"+created.ID, Request(wire.Ping, "{}")).Want(409)
		for _, action := range []string{"/discover", "/test", "/resources/read", "/prompts"} {
			g.Do("POST", path+action, `{"toolName":"echo","uri":"a:b","name":"greet"}`).Want(409, "DISCONNECTED")
		}
		g.Do("GET", path+"/resources", "").Want(409)
		g.Do("GET", path+"/prompts", "").Want(409)
		if g.Running(created.ID) != 0 || g.Server(created.ID).Status != api.ServerStatusDISCONNECTED {
			t.Fatal("a disconnected server was started")
		}
	}
	disconnected()

	connected := Must(g.API.ConnectServerWithResponse(t.Context(), created.ID)).JSON200.Data
	echo := connected.CachedTools[slices.IndexFunc(connected.CachedTools, func(tool api.CachedTool) bool { return !tool.IsWrite })]
	wantText(t, JSON(echo), `"name":"echo"`, `"publicName":"child__echo"`, `"readOnlyHint":true`, `"inputSchema":{"type"`)
	wantText(t, Receive(t, stream), wire.ToolsChanged)
	g.Do("POST", path+"/discover", "").Want(200, "CONNECTED", "cachedTools")
	g.Do("GET", path+"/health", "").Want(200, `"status":"available"`, fmt.Sprintf(`"toolCount":%d`, len(connected.CachedTools)))
	g.Do("POST", path+"/test", `{"toolName":"echo","arguments":{"text":"hi"}}`).Want(200, `"content":[{"type":"text","text":"hi"}]`, `"ok":true`)
	g.Do("POST", path+"/test", `{"toolName":"fail"}`).Want(200, `"ok":false`, `"error":"it broke"`)
	g.Do("POST", path+"/test", `{"toolName":"nope"}`).Want(200, `"ok":false`, "unknown tool")
	g.Do("GET", path+"/metrics", "").Want(200, `"state":"CLOSED"`, `"totalCalls":2`, `"successRate":1`)
	g.Do("GET", path+"/resources", "").Want(200, NoteURI)
	g.Do("POST", path+"/resources/read", `{"uri":"`+NoteURI+`"}`).Want(200, `"contents":[`, `"text":"child"`)
	g.Do("GET", path+"/prompts", "").Want(200, `"name":"greet"`)
	g.Do("POST", path+"/prompts", `{"name":"greet","arguments":{"who":"all"}}`).Want(200, "Hello all")
	g.Do("POST", path+"/prompts", `{"name":"nope"}`).Want(400, "nope")

	g.Do("POST", path+"/disconnect", "").Want(200, "DISCONNECTED", "child__echo")
	g.Restart()
	disconnected()
	g.Do("PATCH", path, `{"unknown":1}`).Want(400, "no field to change")
	g.Do("PATCH", path, `{"name":"Renamed","clearHeaders":true,"headers":{"A":"b"}}`).Want(200, `"slug":"child"`, `"name":"Renamed"`, `"env":null`)
	g.Do("DELETE", path, "").Want(200, `{"success":true}`)
	g.Restart()
	g.Do("GET", path, "").Want(404)
}

func TestDefinitionsAreCheckedForTheirOwnTransport(t *testing.T) {
	t.Parallel()
	g := Start(t)
	create := func(members string) Reply { return g.Do("POST", "/api/mcp/servers", `{"name":"ab",`+members+`}`) }
	for members, field := range map[string]string{
		`"transport":"SSE"`:                             "endpointUrl",
		`"transport":"SSE","endpointUrl":"file:///etc"`: "endpointUrl",
		`"transport":"SSE","endpointUrl":"http://a/` + strings.Repeat("x", 2000) + `"`: "endpointUrl",
		`"transport":"SSE","endpointUrl":"http://a","headers":{"A":"x\r\nB: y"}`:       "headers.A",
		`"transport":"SSE","endpointUrl":"http://a","headers":{"a b":"x"}`:             "headers.a b",
		`"transport":"STDIO"`:                                              "command",
		`"transport":"STDIO","command":"TOKEN=hush run"`:                   "command",
		`"transport":"STDIO","command":"ab"`:                               "command",
		`"transport":"STDIO","command":"run 'open"`:                        "command",
		`"transport":"STDIO","command":"` + strings.Repeat("x", 501) + `"`: "command",
		`"transport":"STDIO","command":"run","cwd":"here"`:                 "cwd",
		`"transport":"STDIO","command":"run","env":{"A=B":"c"}`:            "env.A=B",
		`"transport":"STDIO","command":"run","args":["\u0000"]`:            "args.0",
	} {
		create(members).Want(400, `"fields":{"`+field+`"`)
	}
	g.Do("GET", "/api/mcp/servers", "").Want(200, `"data":[]`)
	create(`"transport":"SSE","endpointUrl":"https://example.com","command":"","Name":"x","extra":1`).Want(201, `"command":null`, `"name":"ab"`)
	create(`"transport":"STDIO","endpointUrl":"<string>","command":"no-such-program","headers":null,"connectOnCreate":true`).
		Want(201, `"endpointUrl":null`, `"slug":"ab-2"`, `"status":"ERROR"`, "no-such-program")
	g.Do("GET", "/api/mcp/servers?limit=1", "").Want(200, "ab-2").Lacks("example.com")
	g.Do("GET", "/api/mcp/servers?limit=5000", "").Want(200, "ab-2", "example.com")
}

func TestBatchExportAndImport(t *testing.T) {
	t.Parallel()
	g := Start(t)
	good := g.Register(SDKChild())
	bad := g.Register(api.NewServer{Name: "bad", Transport: "STDIO", Command: new("no-such-program"), Args: &[]string{"a b"}})
	batch := func(body string) string {
		var text string
		for _, entry := range Data[[]api.BatchEntry](g.Do("POST", "/api/mcp/servers/batch", body).Want(200)) {
			text += fmt.Sprintf("%s %v %s; ", entry.Name, entry.Ok, entry.Status)
		}
		return text
	}
	wantText(t, batch(`{"action":"connect"}`), "bad false ERROR; child true CONNECTED; ")
	wantText(t, batch(`{"action":"health","serverIds":["`+good.ID+`","x","`+bad.ID+`"]}`), "child true available; bad false unavailable; ")
	wantText(t, batch(`{"action":"disconnect","serverIds":[]}`), "bad true DISCONNECTED; child true DISCONNECTED; ")

	export := g.Do("GET", "/api/mcp/servers/export", "").Want(200, `"version":"1"`)
	wantText(t, export.Header.Get("Content-Disposition"), "attachment", ".json")
	other := Start(t)
	with := func(members string) string { return "{" + members + "," + export.Body[1:] }
	other.Do("POST", "/api/mcp/servers/import", with(`"dryRun":true`)).Want(200, `"importedCount":2`)
	other.Do("POST", "/api/mcp/servers/import", with(`"skipExisting":true`)).Want(200, `"importedCount":2`)
	other.Do("POST", "/api/mcp/servers/import", with(`"skipExisting":true`)).Want(200, `"importedCount":0`, `"sameAs":"bad"`)
	_, exported, _ := strings.Cut(export.Body, `"servers"`)
	other.Do("GET", "/api/mcp/servers/export", "").Want(200, exported)
	other.Do("POST", "/api/mcp/servers/import", `{"version":1,"skipExisting":true,"servers":[
		{"name":"bad","transport":"STDIO","command":"different"}, {"name":"no url","transport":"SSE"},
		{"name":"eager","transport":"STDIO","command":"true","endpointUrl":null,"connectOnCreate":true}]}`).
		Want(200, `"importedCount":1`, `"errorCount":2`, "other settings", "endpointUrl is required", "DISCONNECTED")
}

func TestProgressStreamShowsOnlyOnesOwnCalls(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", forTeam(g, SDKChild(), true))
	path, stranger := "/api/mcp/servers/"+added.ID+"/progress", g.NewStranger()
	own, foreign := g.Events("GET", path, ""), stranger.Events("GET", path, "")
	wantText(t, Receive(t, own), `"type":"connected"`, added.ID)
	wantText(t, Receive(t, foreign), `"type":"connected"`)
	g.NewUser(store.RoleMember).Call("up__echo", "{}").Want(200)
	g.Initialize("/mcp", Handshake, "{}").Call("up__report", `{"text":"step"}`).Want(200).Lacks(wire.Progress)
	g.Call("up__fail", "{}").Want(200, `"isError":true`)
	for _, want := range [][]string{{"started", "callTool", "report"}, {`"progress":25`, "step"}, {"completed"}, {"started"}, {"failed", "it broke"}} {
		wantText(t, Receive(t, own), want...)
	}
	g.Stop()
	if event := Receive(t, foreign); event != "" {
		t.Errorf("a stranger saw %s", event)
	}
}

func TestCallLog(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	held := make(chan Reply)
	go func() { held <- g.Call("up__hold", `{"text":"payload"}`) }()
	session := g.Initialize("/mcp", Handshake, "{}")
	Eventually(t, "the write has reached the server", func() bool { return g.Text("up__held", "{}") == "1" })
	logged := func() string {
		var lines []string
		for _, call := range slices.Backward(Must(g.Store.Calls(t.Context(), 1000))) {
			if call.Action == tools.ActionChange {
				continue
			}
			if call.UserID != g.Member.UserID || call.CredentialID == "" || call.StartedUs == 0 || call.Tool != "" && call.SourceID != added.ID {
				t.Errorf("the row %+v does not say who called what when", call)
			}
			if call.Tool != "held" {
				lines = append(lines, strings.Join([]string{call.Via, call.Action, call.Tool, call.Outcome}, " "))
			}
		}
		return strings.Join(lines, "; ")
	}
	if got := logged(); got != "rest write hold unknown" {
		t.Errorf("while the write runs, the log has %q", got)
	}
	session.Call("up__release", "{}").Want(200)
	Receive(t, held).Want(200)
	g.Do("POST", "/api/mcp/servers/"+added.ID+"/test", `{"toolName":"fail"}`).Want(200)
	g.Do("GET", "/api/mcp/servers/export", "").Want(200)
	session.Call("up__echo", "{}").Want(200)
	g.Stop()
	const want = "rest write hold ok; mcp write release ok; test write fail tool_error; rest export  ok; mcp read echo ok"
	if got := logged(); got != want {
		t.Errorf("the log has %q", got)
	}
}

func TestWriteIsNotSentIfItCannotBeLogged(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	Check(t, g.Store.Close())
	g.Call("up__crash", "{}").Want(503, "call log")
	g.Call("up__echo", "{}").Want(200)
	g.Do("GET", "/api/mcp/servers/"+added.ID+"/metrics", "").Want(200, `"totalCalls":1`)
	g.Do("GET", "/readyz", "").Want(503)
	g.Do("DELETE", "/api/mcp/servers/"+added.ID, "").Want(500, "internal error").Lacks("sql")
	g.Call("up__echo", "{}").Want(200)
}
