package server_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

var newFixture = flag.String("fixture", "", "write this version's data to a new NAME.backup, and its replies to NAME.json")

// The store's own fixture has every column. These have what the sources keep within those.
func TestStoredGatewaysAnswerAsTheyDid(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		writeFixture(t, *newFixture)
	}
	backups := Must(filepath.Glob("testdata/*.backup"))
	if len(backups) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, backup := range backups {
		g := StartFrom(t, Must(os.ReadFile(backup)))
		var replies map[string]any
		Check(t, json.Unmarshal(Must(os.ReadFile(strings.TrimSuffix(backup, "backup")+"json")), &replies))
		for path, then := range replies {
			var now any
			Check(t, json.Unmarshal(storedReply(g, path), &now))
			wantKept(t, backup+": "+path, now, then)
		}
		g.Call("workflow__double", `{"n":21}`).Want(200, "42")
	}
}

func storedReply(g *Gateway, path string) jsontext.Value {
	reply := g.Do("GET", path, "").Want(200)
	return jsontext.Value(strings.ReplaceAll(reply.Body, g.URL, "http://gateway"))
}

// wantKept lets a later version add members to an object.
func wantKept(t *testing.T, at string, now, then any) {
	t.Helper()
	members, isObject := then.(map[string]any)
	elements, _ := then.([]any)
	if present, _ := now.([]any); len(elements) > 0 && len(present) == len(elements) {
		for i := range elements {
			wantKept(t, fmt.Sprint(at, ".", i), present[i], elements[i])
		}
	} else if present, ok := now.(map[string]any); ok && isObject {
		for name := range members {
			wantKept(t, at+"."+name, present[name], members[name])
		}
	} else if !reflect.DeepEqual(now, then) {
		t.Errorf("%s is %v, and was %v", at, now, then)
	}
}

func writeFixture(t *testing.T, name string) {
	g := StartFrom(t, nil)
	long := strings.Repeat("Long lists are stored compressed. ", 40)
	up := addChangeable(t, g, func(server *api.NewServer) { server.IdleTimeout = new(600) }, described("read", long))
	up.offer(described("read", "Reads."), ToolJSON("extra"))
	wantWaiting(t, g.User, "extra added, read description_changed")
	shop := g.Import("shop", `"authType":"BEARER","authConfig":{"bearerToken":"hush"},"rawSpec":{"openapi":"3.0.3","info":{"title":"Shop"},
		"servers":[{"url":"https://shop.example"}],"paths":{"/orders/{id}":{"parameters":[{"name":"id","in":"path","schema":{"type":"integer"}}],
		"get":{"operationId":"getOrder","description":"`+long+`"},"delete":{"operationId":"dropOrder"}}}}`)
	newToolset(g.User, "few", `"include":["shop"],"readOnly":true,"aliases":{"shop__getOrder":"order"}`)
	double := publishComposition(g.User, graphOf("double", "", exprNode("out", "OUTPUT", "input.n * 2")))
	run := runComposition(g.User, double, `{"n":2}`).Want(200, "SUCCEEDED").At("data.id")
	g.Restart()

	replies := map[string]jsontext.Value{}
	for _, path := range []string{
		"/api/tools?source=" + up.ID, "/api/tools?source=" + shop.ID, "/api/mcp/servers/" + up.ID, "/api/mcp/updates", "/api/openapi/integrations/" + shop.ID,
		"/api/toolsets", double, double + "/runs/" + run, configurationPath,
	} {
		replies[path] = storedReply(g, path)
	}
	g.Stop()
	var backup bytes.Buffer
	Must(store.Backup(t.Context(), g.Location, &backup))
	for file, data := range map[string][]byte{name + ".backup": backup.Bytes(), name + ".json": Must(json.Marshal(replies, json.Deterministic(true), jsontext.WithIndent(" ")))} {
		created := Must(os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600))
		Must(created.Write(data))
		Check(t, created.Close())
	}
}
