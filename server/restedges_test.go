package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// site serves the pages that a test stores, and answers any other request with a line that describes it.
type site struct {
	pages sync.Map
	url   string
}

func newSite(t *testing.T) *site {
	s := new(site)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch page, _ := s.pages.Load(r.URL.Path); page := page.(type) {
		case string:
			fmt.Fprint(w, page)
		case func(http.ResponseWriter):
			page(w)
		default:
			fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, body)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) base() string { return `"baseUrl":"` + s.url + `",` }

func TestAWriteIsSentOnceWhenItsConnectionDies(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newSite(t)
	var runs atomic.Int32
	s.pages.Store("/drop", func(http.ResponseWriter) {
		runs.Add(1)
		panic(http.ErrAbortHandler)
	})
	g.Import("once", s.base()+`"allowWrites":true,"endpoints":[{"operationId":"warm","method":"GET","path":"/warm","isWrite":true},
		{"operationId":"get","method":"GET","path":"/drop","isWrite":true},
		{"operationId":"post","method":"POST","path":"/drop","parameters":[{"name":"Idempotency-Key","in":"header"}]}]`)
	for tool, arguments := range map[string]string{"once__get": `{}`, "once__post": `{"Idempotency-Key":"k"}`} {
		g.Call("once__warm", `{}`).Want(http.StatusOK, "GET /warm")
		if g.Call(tool, arguments); runs.Swap(0) != 1 {
			t.Errorf("%s did not run exactly once", tool)
		}
	}
}

func TestATrialShowsTheIdempotencyKeyThatItSent(t *testing.T) {
	t.Parallel()
	Start(t).Do("POST", "/api/openapi/test-raw", `{`+newSite(t).base()+`"endpoint":{"operationId":"a","method":"POST","path":"/a"},
		"arguments":{"header":{"Idempotency-Key":"k"}}}`).Want(http.StatusOK, `"Idempotency-Key":"k"`)
}

func TestAKeyStoredAsAUserNameStaysSecret(t *testing.T) {
	t.Parallel()
	g := Start(t)
	id := g.Import("basic", newSite(t).base()+`"authType":"BASIC","authConfig":{"basicUsername":"the-real-key","basicPassword":""},
		"endpoints":[{"operationId":"a","method":"GET","path":"/a"}]`).ID
	for _, base := range []string{"", newSite(t).base()} {
		g.Do("PUT", integrations+"/"+id, `{`+base+`"authConfig":{"basicUsername":"__REDACTED__","basicPassword":"x"}}`).
			Want(http.StatusBadRequest, "basicUsername").Lacks("the-real-key")
	}
}

func TestMembersGetDataButNoCredentials(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newSite(t)
	s.pages.Store("/data", `{"due":"2022-06-28","since":"2020-01-01","key":"abcd\/efgh\/1234"}`)
	s.pages.Store("/latin", func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "ung\xfcltig abcd/efgh/1234")
	})
	g.Import("shared", `"baseUrl":"`+s.url+`?api-version=2020-01-01","organizationId":"`+g.Member.OrganizationID+`","authType":"CUSTOM_HEADER",
		"authConfig":{"customHeaders":{"Cookie":"session=real","K":"abcd/efgh/1234","Notion-Version":"2022-06-28"}},"endpoints":[
		{"operationId":"data","method":"GET","path":"/data","parameters":[{"name":"session","in":"cookie"}]},
		{"operationId":"latin","method":"GET","path":"/latin"}]`)
	member := g.NewUser(store.RoleMember)
	member.Call("shared__data", `{}`).Want(http.StatusOK, "2022-06-28", "2020-01-01").Lacks("efgh")
	member.Call("shared__data", `{"session":"mine"}`).Want(http.StatusOK, "Nothing was sent", "session")
	member.Call("shared__latin", `{}`).Want(http.StatusOK, "ltig").Lacks("efgh")
}

func TestRefreshKeepsEachToolOnItsOperation(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newSite(t)
	spec := s.base() + `"allowWrites":true,"specUrl":"` + s.url + `/doc"`
	publish := func(paths string) { s.pages.Store("/doc", `{"openapi":"3.0.0","paths":{`+paths+`}}`) }
	refresh := func(id string, want ...string) {
		g.Do("POST", integrations+"/"+id+"/refresh", "").Want(http.StatusOK, want...)
	}

	publish(`"/a":{"get":{"operationId":"items/x"}}`)
	id := g.Import("rival", spec).ID
	publish(`"/a":{"get":{"operationId":"items/x"}},"/b":{"delete":{"operationId":"items_x"}}`)
	refresh(id, `"added":["items_x"]`)
	g.Call("rival__items_x", `{}`).Want(http.StatusOK, "GET /a")

	id = g.Import("own", spec+`,"endpoints":[{"operationId":"items/x","method":"GET","path":"/mine"}]`).ID
	refresh(id)
	g.Call("own__items_x", `{}`).Want(http.StatusOK, "GET /mine")

	publish(`"/a":{"$ref":"item"}`)
	s.pages.Store("/item", `{"get":{"operationId":"read"},"put":{"operationId":"old"},"delete":{"operationId":"unwanted"}}`)
	id = g.Import("files", spec).ID
	g.Do("PUT", integrations+"/"+id, `{"endpoints":[{"operationId":"read","method":"GET","path":"/a"},{"operationId":"old","method":"PUT","path":"/a"}]}`).Want(http.StatusOK)
	s.pages.Store("/item", `{"get":{"operationId":"read"},"delete":{"operationId":"unwanted"}}`)
	g.Restart()
	refresh(id, `"added":[]`, `"removed":["old"]`)
}

const awkwardDocument = `
openapi: 3.1.0
paths:
  /pet: {post: {operationId: pet, requestBody: {content: {application/json: {schema: {properties: {kind: {}}, discriminator: {propertyName: kind}}}}}}}
  /up: {post: {operationId: up, requestBody: {content: {multipart/form-data: {schema: {properties: {img: {}}}, encoding: {img: {contentType: image/png}}}}}}}
  /form: {post: {operationId: form, requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}}}
  /choice: {post: {operationId: choice, requestBody: {content: {application/json: {schema: {properties: {id: {readOnly: true}, a: {}}, oneOf: [{required: [id, a]}]}}}}}}
  /query:
    get:
      operationId: query
      parameters:
        - {name: code, in: query, schema: {type: string, enum: [+44]}}
        - {name: step, in: query, schema: {type: integer, enum: [+1]}}
        - {name: tag, in: query, schema: {type: string, pattern: '^{[a-z\x{60}]+}$'}}
        - {name: deep, in: query, style: deepObject, schema: {type: object}}
`

func TestAwkwardSchemasTakeValidArguments(t *testing.T) {
	t.Parallel()
	g, s := Start(t), newSite(t)
	g.Import("odd", s.base()+`"allowWrites":true,"rawSpec":`+JSON(awkwardDocument))
	g.Call("odd__pet", `{"kind":"Dog","bark":true}`).Want(http.StatusOK, "POST /pet", "bark")
	g.Call("odd__up", `{"img":"data:image/png;base64,aGk="}`).Want(http.StatusOK, "img.png").Lacks("aGk=")
	g.Call("odd__choice", `{"a":1}`).Want(http.StatusOK, "POST /choice")
	g.Call("odd__query", `{"code":"+44","step":1,"tag":"{a}"}`).Want(http.StatusOK, "code=%2B44", "step=1")
	g.Call("odd__query", `{"tag":"a"}`).Want(http.StatusOK, "Nothing was sent", "tag")

	square := `{"` + strings.Repeat("k", 10_000) + `":[` + strings.Repeat("1,", 5000) + `1]}`
	g.Call("odd__query", `{"deep":`+square+`}`).Want(http.StatusOK, "16 MiB")
	g.Call("odd__form", `{"body":`+square+`}`).Want(http.StatusOK, "16 MiB")
}
