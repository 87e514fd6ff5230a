package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// importBatches adds the API big, whose endpoints are stored in three batches. Of the last four, one is disabled,
// one needs approval, one has a name that is shortened, and one a name that an endpoint of the first batch has.
func importBatches(t *testing.T, g *Gateway) (api.Integration, API) {
	var endpoints []string
	add := func(method, id, more string) {
		endpoints = append(endpoints, fmt.Sprintf(`{"method":%q,"path":"/%d","operationId":%q%s}`, method, len(endpoints), id, more))
	}
	for i := range 300 {
		add("GET", fmt.Sprint("read_", i), "")
	}
	add("GET", "off", `,"enabled":false`)
	add("DELETE", "drop", "")
	add("GET", strings.Repeat("long", 12), "")
	add("GET", "read/0", "")
	upstream := NewAPI(t, nil)
	return g.Import("big", `"baseUrl":"`+upstream.URL+`","endpoints":[`+strings.Join(endpoints, ",")+`]`), upstream
}

func TestARESTAPIsFirstCallAfterAStartIsAsAnyOther(t *testing.T) {
	t.Parallel()
	g := Start(t)
	big, upstream := importBatches(t, g)
	listed := listedTools(g.User).Body
	g.Restart()
	for _, i := range []int{0, 127, 128, 299, 302, 303} {
		g.Call(big.Endpoints[i].PublicName, "{}").Want(200)
		if seen := Receive(t, upstream.Seen); seen.Line != fmt.Sprint("GET /", i) {
			t.Errorf("%s sent %v", big.Endpoints[i].PublicName, seen)
		}
	}
	g.Initialize("/mcp/integrations/"+big.ID, Handshake, "{}").Call("read_200", "{}").Want(200, "ok")
	Receive(t, upstream.Seen)
	g.Do("POST", "/api/tools/big__drop/call", `{"wait":false}`).Want(403, "approv")
	g.Restart()
	g.Call("big__off", "{}").Want(404)
	if len(upstream.Seen) > 0 || listedTools(g.User).Body != listed {
		t.Errorf("%d requests were sent, or the list has changed", len(upstream.Seen))
	}
}

func TestFewerEndpointsLeaveNoBatchBehind(t *testing.T) {
	t.Parallel()
	g := Start(t)
	big, _ := importBatches(t, g)
	g.Do("PUT", "/api/openapi/integrations/"+big.ID, `{"endpoints":[{"method":"GET","path":"/","operationId":"only"}]}`).Want(200)
	g.Restart()
	listedTools(g.User).Want(200, "big__only").Lacks("big__read")
}

func TestASettingChangedRightAfterAStartKeepsTheTools(t *testing.T) {
	t.Parallel()
	g := Start(t)
	endpoint := `{"method":"GET","path":"/","operationId":"read","parameters":[{"name":"token","in":"query"}]}`
	path := "/api/openapi/integrations/" + g.Import("small", `"baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[`+endpoint+`]`).ID
	g.Restart()
	g.Do("PUT", path, `{"callTimeout":9}`).Want(200, `"toolCount":1`)
	g.Do("GET", "/api/tools?name=small__read", "").Want(200, `"token"`)
	g.Do("PUT", path, `{"authType":"API_KEY","authConfig":{"apiKeyQueryParam":"token","apiKeyValue":"a-long-secret"}}`).Want(200)
	g.Do("GET", "/api/tools?name=small__read", "").Want(200, "small__read").Lacks(`"token"`)
}

func TestAServerIsIntroducedAfterAStartAsBefore(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	for _, path := range []string{"/mcp", "/mcp/servers/" + added.ID} {
		introduce := func() string {
			return JSON(g.Connect(nil, path, Handshake).InitializeResult())
		}
		before := introduce()
		if g.Restart(); introduce() != before || !strings.Contains(before, "instructions") {
			t.Errorf("%s said %s, and then %s", path, before, introduce())
		}
	}
}

func TestDamagedSourcesSaySoAndHideNoOther(t *testing.T) {
	t.Parallel()
	g := Start(t)
	big, _ := importBatches(t, g)
	up := addChangeable(t, g, func(*api.NewServer) {}, ToolJSON("text"))
	g.Add("well", SDKChild())
	Check(t, g.Store.SaveIntegration(t.Context(), Must(g.Store.Integrations(t.Context()))[0], map[store.Part][]store.Packed{store.PartEndpoints: {store.Packed("{")}}))
	Check(t, g.Store.SaveReview(t.Context(), store.Review{ServerID: up.ID, Accepted: []byte("{")}))
	g.Restart()

	listedTools(g.User).Want(200, "well__echo").Lacks("big__", "up__")
	for tool, path := range map[string]string{"big__read_0": "/api/openapi/integrations/" + big.ID, "up__text": up.path()} {
		g.Call(tool, "{}").Want(500, "cannot be read")
		g.Do("GET", path, "").Want(200, `"status":"ERROR"`, "cannot be read")
	}
	g.Do("PUT", "/api/openapi/integrations/"+big.ID, `{"approval":"all"}`).Want(409, "cannot be read")
	g.Do("POST", up.path()+"/discover", "")
	listedTools(g.User).Lacks("up__")
	g.Do("DELETE", "/api/openapi/integrations/"+big.ID, "").Want(200)
	g.Do("DELETE", up.path(), "").Want(200)
}

func TestMembersShareAViewOnlyWhileTheyHaveNothingOfTheirOwn(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("team", forTeam(g, SDKChild(), true))
	first, second, stranger := g.NewUser(store.RoleMember), g.NewUser(store.RoleMember), g.NewStranger()
	listedTools(first).Want(200, "team__echo")
	listedTools(stranger).Lacks("team__")
	first.Import("mine", `"baseUrl":"https://api.example.com","endpoints":[{"method":"GET","path":"/","operationId":"read"}]`)
	listedTools(first).Want(200, "team__echo", "mine__read")
	listedTools(second).Want(200, "team__echo").Lacks("mine__")
	listedTools(stranger).Lacks("team__", "mine__")
}

func TestListsCanBeNarrowed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	importBatches(t, g)
	added := g.Add("up", SDKChild())
	g.Do("GET", "/api/tools?source=up", "").Want(200, "up__echo").Lacks("big__", "tasks_list")
	g.Do("GET", "/api/tools?source=big&search=echo+read", "").Want(200, "big__read").Lacks("up__")
	g.Do("GET", "/api/tools?name=big__read_29", "").Want(200, `"big__read_29"`).Lacks("big__read_290")
	for _, query := range []string{"source=absent", "name=big__off", "name=absent"} {
		g.Do("GET", "/api/tools?"+query, "").Want(200, `"data":[]`)
	}
	g.NewStranger().Do("GET", "/api/tools?name=up__echo", "").Want(200, `"data":[]`)
	g.Do("GET", "/api/mcp/servers?brief=true", "").Want(200, `"cachedTools":[]`, fmt.Sprintf(`"toolCount":%d`, len(added.CachedTools)))

	g.Do("POST", "/api/mcp/servers/"+added.ID+"/disconnect", "").Want(200)
	set := newToolset(g.User, "some", `"include":["up__echo","big__*_29","typo"],"exclude":["*DROP","big__absent"]`)
	wantText(t, JSON(set.IdlePatterns), `["typo","big__absent"]`)
}
