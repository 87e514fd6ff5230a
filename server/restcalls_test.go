package server_test

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const shopDocument = `
openapi: 3.0.3
info: {title: Shop, version: 1.0}
paths:
  /items/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: items/get
      tags: [items]
      parameters:
        - {name: id, in: query, schema: {type: integer}}
        - {name: "filter[state]", in: query, schema: {type: string, enum: [open, closed]}}
        - {name: price, in: query, schema: {type: number}}
        - {name: extra, in: query, schema: {type: object, additionalProperties: true}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
        - {name: api_key, in: query, schema: {type: string}}
      responses: {200: {description: ok, content: {application/json: {}}}}
    put:
      operationId: putItem
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}
  /items:
    post:
      operationId: addMany
      requestBody: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Item"}}}}}
  /form:
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {name: {type: string}, tags: {type: array}, meta: {type: object}, deep: {type: object}}}
            encoding: {deep: {style: deepObject, explode: true}}
  /upload:
    post:
      operationId: upload
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {note: {type: string}, meta: {type: object}, files: {type: array, items: {type: string, format: binary}}}}
  /blob: {put: {operationId: blob, requestBody: {content: {image/*: {}}}}}
  /text: {put: {operationId: text, requestBody: {content: {text/csv: {schema: {type: string}}}}}}
components:
  schemas:
    Item:
      required: [id, serial]
      properties:
        id: {type: integer}
        serial: {type: string, readOnly: true}
        "@type": {type: string, nullable: true}
        parts: {type: array, items: {$ref: "#/components/schemas/Item"}}
`

func importShop(g *Gateway, shop API, more string) string {
	return g.Import("shop", `"baseUrl":"`+shop.URL+`/v1/","rawSpec":`+JSON(shopDocument)+more).ID
}

func TestArgumentsMakeExactlyTheRightRequest(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	id := importShop(g, shop, `,"allowWrites":true`)
	for _, c := range []struct{ tool, arguments, line, body, header string }{
		{"items_get", `{"id":"a b/é","query_id":9007199254740993,"price":1234567.00,"filter_state":"open","X-Trace":"t","theme":"a;b","extra":null}`,
			"GET /v1/items/a%20b%2F%C3%A9?id=9007199254740993&filter%5Bstate%5D=open&price=1234567.00", "", `"Cookie":["theme=a%3Bb"]`},
		{"putItem", `{"id":"p","body_id":7,"type":null,"parts":[{"id":8,"type":"<x>"}]}`,
			"PUT /v1/items/p", `{"id":7,"@type":null,"parts":[{"id":8,"@type":"<x>"}]}`, `"Content-Type":["application/json"]`},
		{"addMany", `{"body":[{"id":1,"type":"t"}]}`, "POST /v1/items", `[{"id":1,"@type":"t"}]`, ""},
		{"addMany", `{}`, "POST /v1/items", "", ""},
		{"form", `{"name":"a&b","tags":[1,"x"],"meta":{"k":1},"deep":{"a":{"b":[true]}}}`,
			"POST /v1/form", "name=a%26b&tags=1&tags=x&meta=%7B%22k%22%3A1%7D&deep%5Ba%5D%5Bb%5D%5B0%5D=true", "x-www-form-urlencoded"},
		{"blob", `{"body":"R0lGODlhAA=="}`, "PUT /v1/blob", "GIF89a\x00", `"Content-Type":["image/gif"]`},
		{"text", `{"body":"a,b\n"}`, "PUT /v1/text", "a,b\n", `"Content-Type":["text/csv"]`},
	} {
		g.Call("shop__"+c.tool, c.arguments).Want(200, `"structuredContent":{"ok":true}`)
		if seen := Receive(t, shop.Seen); seen.Line != c.line || seen.Body != c.body || !strings.Contains(JSON(seen.Header), c.header) {
			t.Errorf("%s %s sent %+v", c.tool, c.arguments, seen)
		}
	}

	session := g.Initialize("/mcp/integrations/"+id, Handshake, "{}")
	session.Call("upload", `{"note":"hi","meta":{"a":1},"files":["aGk=","data:text/x;name=%22a%0Ab.txt;base64,eW8"]}`).Want(200).Lacks("isError")
	seen := Receive(t, shop.Seen)
	_, parameters, _ := mime.ParseMediaType(seen.Header.Get("Content-Type"))
	var parts string
	for reader := multipart.NewReader(strings.NewReader(seen.Body), parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if err != nil {
			break
		}
		parts += fmt.Sprintf("%s|%s|%s|%s ", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), Must(io.ReadAll(part)))
	}
	wantText(t, parts, `note|||hi meta||application/json|{"a":1} files|files.txt|text/plain|hi files|%22a%0Ab.txt|text/x|yo `)
	g.Do("POST", "/mcp/servers/"+id, Request(wire.Ping, "{}")).Want(404)
}

func TestBadArgumentsAreNamedAndNothingIsSent(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	importShop(g, shop, `,"allowWrites":true,"authType":"API_KEY","authConfig":{"apiKeyValue":"hush","apiKeyQueryParam":"api_key"}`)
	for _, c := range [][3]string{
		{"items_get", `{}`, "id is required"},
		{"items_get", `{"id":"a","query_id":"x"}`, "query_id must be of type integer, not string"},
		{"items_get", `{"id":"a","filter_state":"lost"}`, "filter_state is not valid"},
		{"items_get", `{"id":"a","prize":1}`, "prize is not an argument"},
		{"items_get", `{"id":"a","price":1e999999999}`, "price holds a number"},
		{"items_get", `{"id":".."}`, "id must not hold a"},
		{"items_get", `{"id":"x/../../admin"}`, "id must not hold a"},
		{"items_get", `{"id":""}`, "id must not be empty"},
		{"items_get", `{"id":"a\nb"}`, "line break"},
		{"items_get", `{"id":"a","X-Trace":"a\r\nEvil: 1"}`, "X-Trace must not hold a line break"},
		{"items_get", `{"id":"a","api_key":"mine"}`, "api_key is a credential"},
		{"items_get", `{"id":"a","extra":{"API_KEY":"mine"}}`, "extra would set API_KEY"},
		{"putItem", `{"id":"p"}`, "body_id is required"},
		{"putItem", `{"id":"p","body_id":1,"serial":"s"}`, "serial is not an argument"},
		{"putItem", `{"id":"p","body_id":1,"parts":[{"id":true}]}`, "parts.0.id must be of type integer"},
		{"upload", `{"files":["not base64!"]}`, "files must be base64"},
	} {
		g.Call("shop__"+c[0], c[1]).Want(200, `"isError":true`, c[2])
	}
	if len(shop.Seen) > 0 {
		t.Errorf("%+v was sent", <-shop.Seen)
	}
	g.Do("GET", "/api/tools", "").Want(200, `"readOnlyHint":true`, `"destructiveHint":true`, "Sent as filter[state]").Lacks("api_key", "serial", "$ref")
}

func TestRepliesComeBackInTheFormThatSuitsThem(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		w.Header().Set("Content-Type", query.Get("type"))
		if w.Header().Set("X-Noise", "1"); query.Has("paged") {
			w.Header().Set("Link", "<"+r.URL.String()+`>; rel="next"`)
			w.Header().Set("X-Total-Count", "42")
		}
		if query.Has("fail") {
			w.WriteHeader(http.StatusTeapot)
		}
		fmt.Fprint(w, strings.NewReplacer("KEY", query.Get("key"), "E9", "\xe9").Replace(query.Get("say")))
	})
	g.Import("any", `"baseUrl":"`+shop.URL+`","endpoints":[{"operationId":"get","method":"get","path":"/"}],"organizationId":"`+g.Member.OrganizationID+
		`","authType":"API_KEY","authConfig":{"apiKeyValue":"hush-hush","apiKeyQueryParam":"key"}`)
	get := func(mediaType, say, more string) Reply {
		return g.Call("any__get", fmt.Sprintf(`{"type":%q,"say":%q%s}`, mediaType, say, more))
	}
	const list = "{ \"items\": [ {\"n\": 9007199254740993, \"x\": 1}, {\"x\": 2} ],\n \"a.b\": 3, \"other\": 4 }"
	get("application/vnd.x+json", list, "").Want(200, `"text":"{\"items\":[{\"n\":9007199254740993,`, `"structuredContent":{"items":[{"n":9007199254740993,`)
	get("application/json", list, `,"_fields":["items.n","a.b","gone"]`).Want(200, `{"items":[{"n":9007199254740993},{}],"a.b":3}`, "_fields: gone")
	get("application/json", "[1]", `,"paged":1`).Want(200, `"structuredContent":{"result":[1]}`, `rel=\"next\"`, "X-Total-Count: 42").Lacks("Noise", "hush")
	get("application/json", "{broken", "").Want(200, `"text":"{broken"`).Lacks("isError")
	get("text/plain; charset=iso-8859-1", "cafE9", "").Want(200, "café")
	get("image/png", "png", "").Want(200, `{"type":"image","mimeType":"image/png","data":"cG5n"}`)
	get("application/pdf", "pdf", "").Want(200, `"blob":"cGRm"`).Lacks("hush")
	get("", "", "").Want(200, "HTTP 200 OK")
	get("application/json", `{"bad": "KEY"}`, `,"fail":1`).Want(200, `"isError":true`, `HTTP 418`, `{\"bad\":`).Lacks("hush")
	g.NewUser("member").Call("any__get", `{"type":"text/plain","say":"it is KEY"}`).Want(200, "it is __REDACTED__")
}

func TestAnErrorBodyThatIsNotTextIsMaskedToo(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, "\xe9 refused "+r.Header.Get("X-Key"))
	})
	const endpoint = `{"operationId":"get","method":"GET","path":"/"}`
	access := `"baseUrl":"` + shop.URL + `","authType":"API_KEY","authConfig":{"apiKeyValue":"hush-hush","apiKeyHeader":"X-Key"}`
	stored := g.Import("any", access+`,"endpoints":[`+endpoint+`]`)
	for _, mediaType := range []string{"text/plain", "application/json", "application/pdf"} {
		arguments := `{"type":"` + mediaType + `"}`
		for _, reply := range []Reply{
			g.Call("any__get", arguments),
			g.Do("POST", "/api/openapi/integrations/"+stored.ID+"/test", `{"operationId":"get","arguments":`+arguments+`}`),
			g.Do("POST", "/api/openapi/test-raw", `{`+access+`,"endpoint":`+endpoint+`,"arguments":`+arguments+`}`),
		} {
			reply.Want(200, "HTTP 418", "refused __REDACTED__").Lacks("hush")
		}
	}
}

func TestOnlySafeRequestsAreRetried(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	g, flaky := Start(t), NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 {
			w.Header().Set("Retry-After", r.URL.Query().Get("after"))
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	g.Import("flaky", `"baseUrl":"`+flaky.URL+`","endpoints":[{"operationId":"get","method":"GET","path":"/"},
		{"operationId":"search","method":"POST","path":"/?after=0","isWrite":false}]`)
	for _, c := range []struct {
		tool, arguments, want string
		requests              int32
	}{
		{"get", `{"after":0}`, "HTTP 200", 3}, {"get", `{"after":3600}`, "Retry-After: 3600", 1}, {"search", `{}`, "HTTP 503", 1},
	} {
		requests.Store(0)
		if g.Call("flaky__"+c.tool, c.arguments).Want(200, c.want); requests.Load() != c.requests {
			t.Errorf("%s %s made %d requests", c.tool, c.arguments, requests.Load())
		}
	}
}

func TestWritesAreHeldButCanBeTested(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	path := "/api/openapi/integrations/" + importShop(g, shop, "")
	g.Call("shop__addMany", "{}").Want(403, "APPROVAL_REQUIRED")
	g.Stateless(wire.CallTool, `{"name":"shop__addMany"}`).Want(200, "input_required", "/approvals/")
	if len(shop.Seen) > 0 {
		t.Fatal("a write ran without approval")
	}
	for _, arguments := range []string{
		`{"path":{"id":"p"},"query":{"dry":true},"header":{"X-A":"b"},"body":{"id":7,"@type":"t"}}`,
		`{"id":"p","body_id":7,"type":"t","query":{"dry":true},"header":{"X-A":"b"}}`,
	} {
		g.Do("POST", path+"/test", `{"operationId":"putItem","arguments":`+arguments+`}`).
			Want(200, `"status":200`, `"data":{"ok":true}`, `"url":"`+shop.URL+`/v1/items/p?dry=true"`, `"body":{"id":7,"@type":"t"}`, `"X-A":"b"`)
	}
	g.Do("POST", path+"/test", `{"operationId":"endpoint_get_items_id","arguments":{"id":"p","filter[state]":"open"}}`).Want(200, "state%5D=open")
	g.Do("POST", path+"/test", `{"operationId":"putItem","arguments":{"path":{"id":5}}}`).Want(400, `"path.id":["must be of type string`)
	g.Do("POST", path+"/test", `{"operationId":"nope"}`).Want(404)
	g.Stop()
	var log string
	for _, call := range Must(g.Store.Calls(t.Context(), 10)) {
		log = fmt.Sprintf("%s %s %s; ", call.Via, call.Action, call.Outcome) + log
	}
	wantText(t, log, "rest write held; mcp write held; test write ok; test write ok; test read ok; ")
}

func TestEachKindOfAuthArrivesAndIsMasked(t *testing.T) {
	t.Parallel()
	g, shop := Start(t), NewAPI(t, nil)
	try := func(kind, config, arguments string) Reply {
		return g.Do("POST", "/api/openapi/test-raw", `{"baseUrl":"`+shop.URL+`","endpoint":{"operationId":"x","method":"GET","path":"/t/{id}"},`+
			`"authType":"`+kind+`","authConfig":`+config+`,"arguments":`+arguments+`}`)
	}
	for _, c := range [][3]string{
		{"NONE", `{"bearerToken":"hush"}`, "/t/1?a=b "},
		{"BEARER", `{"bearerToken":"hush"}`, `"Authorization":["Bearer hush"]`},
		{"API_KEY", `{"apiKeyValue":"hush","apiKeyHeader":"x-key","apiKeyQueryParam":"k"}`, `"X-Key":["hush"]`},
		{"API_KEY", `{"apiKeyValue":"hush&","apiKeyQueryParam":"k"}`, "/t/1?a=b&k=hush%26 "},
		{"API_KEY", `{"apiKeyValue":"hush","apiKeyCookie":"k"}`, `"Cookie":["k=hush"]`},
		{"BASIC", `{"basicUsername":"hush","basicPassword":""}`, "Basic aHVzaDo="},
		{"CUSTOM_HEADER", `{"customHeaders":{"X-One":"hush"}}`, `"X-One":["hush"]`},
	} {
		try(c[0], c[1], `{"id":1,"a":"b"}`).Want(200, `"ok":true`).Lacks("hush", "aHVz")
		seen := Receive(t, shop.Seen)
		wantText(t, seen.Line+" "+JSON(seen.Header), c[2])
	}
	for kind, field := range map[string]string{
		"BEARER": "bearerToken", "API_KEY": "apiKeyValue", "BASIC": "basicUsername", "CUSTOM_HEADER": "customHeaders", "OAUTH2_CLIENT_CREDENTIALS": "tokenUrl",
	} {
		try(kind, "{}", `{"id":1}`).Want(400, `"authConfig.`+field)
	}
	try("BEARER", `{"bearerToken":"hush"}`, `{"id":1,"header":{"authorization":"mine"}}`).Want(400, "credential")
	g.NewUser("admin").Do("POST", "/api/openapi/test-raw", `{"baseUrl":"`+shop.URL+`","endpoint":{"operationId":"x","method":"GET","path":"/"}}`).
		Want(200, `"status":0`, "not allowed")
	if len(shop.Seen) > 0 {
		t.Errorf("%+v was sent", <-shop.Seen)
	}
}

func TestClientCredentialsTokenIsReusedAndRenewed(t *testing.T) {
	t.Parallel()
	var issued, valid atomic.Int32
	issuer := NewAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		valid.Store(issued.Add(1))
		fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":3600}`, issued.Load())
	})
	g, shop := Start(t), NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprintf("Bearer token-%d", valid.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	importShop(g, shop, `,"authType":"OAUTH2_CLIENT_CREDENTIALS","authConfig":{"tokenUrl":"`+issuer.URL+`","clientId":"me","clientSecret":"hush","scopes":["a","b"]}`)
	for i := range 4 {
		if g.Call("shop__items_get", `{"id":"a"}`).Want(200, "HTTP 200"); i == 1 {
			valid.Store(0)
		}
	}
	if seen := Receive(t, issuer.Seen); issued.Load() != 2 || seen.Body != "grant_type=client_credentials&scope=a+b" || seen.Header.Get("Authorization") != "Basic bWU6aHVzaA==" {
		t.Errorf("%d tokens were issued, the first for %+v", issued.Load(), seen)
	}
}
