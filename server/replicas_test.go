package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func startPair(t *testing.T, options ...func(*server.Config)) (*Gateway, Replica) {
	pgtest.Require(t)
	t.Parallel()
	a := Start(t, options...)
	return a, a.NewReplica()
}

// inTurn makes calls in parallel, at each of two replicas in turn.
func inTurn[T any](times int, a, b *User, do func(*User) T) []T {
	var next atomic.Int32
	return AtOnce(times, func() T { return do([]*User{a, b}[next.Add(1)%2]) })
}

func countOK(replies []Reply) int {
	return len(slices.DeleteFunc(slices.Clone(replies), func(r Reply) bool { return r.Status != http.StatusOK }))
}

func awaitEnd(t *testing.T, events <-chan string) {
	t.Helper()
	for Receive(t, events) != "" {
		continue
	}
}

func TestReplicasRevokeEverywhere(t *testing.T) {
	a, b := startPair(t)
	key := Data[api.Key](a.Do("POST", "/api/keys", `{"name":"agent"}`).Want(201))
	agent := b.WithKey(key.Value)
	stream := agent.Initialize("/mcp", Handshake, "{}").Stream("")
	a.Do("DELETE", "/api/keys/"+key.ID, "").Want(200)
	agent.Ping().Want(401)
	awaitEnd(t, stream)

	app := a.NewApp()
	holder := app.SignIn(a.User)
	holder.At(b.Gateway).Ping().Want(200)
	app.Post("revoke", "token", holder.AccessToken).Want(200)
	holder.At(b.Gateway).Ping().Want(401)
	code, twin := app.Code(a.Browser()), b.App(app.ID, "")
	redeemed := inTurn(8, a.User, b.User, func(u *User) Reply { return map[*User]App{a.User: app, b.User: twin}[u].Redeem(code) })
	if got := countOK(redeemed); got != 1 {
		t.Errorf("a code was redeemed %d times", got)
	}

	admin := a.NewUser(store.RoleAdmin)
	added, member := a.Add("team", forTeam(a, SDKChild(), false)), "/api/organizations/"+a.Member.OrganizationID+"/members/"+admin.Member.UserID
	child := admin.At(b.Gateway).Text("team__pid", "{}")
	a.Do("PATCH", member, `{"role":"member"}`).Want(200)
	admin.At(b.Gateway).Do("DELETE", "/api/mcp/servers/"+added.ID, "").Want(403)
	a.Do("DELETE", member, "").Want(200)
	admin.At(b.Gateway).Ping().Want(401)
	Eventually(t, "the former member's child has stopped", func() bool { return !Alive(child) })
}

func TestReplicasShareEverySource(t *testing.T) {
	a, b := startPair(t)
	news := b.Initialize("/mcp", Handshake, "{}").Stream("")
	path := "/api/mcp/servers/" + a.Add("sdk", SDKChild()).ID
	wantText(t, Receive(t, news), "list_changed")
	child := b.Text("sdk__pid", "{}")
	if child == a.Text("sdk__pid", "{}") {
		t.Error("both replicas have one child")
	}
	a.Do("POST", path+"/disconnect", "").Want(200)
	b.Call("sdk__pid", "{}").Want(409)
	Eventually(t, "the other replica's child has stopped", func() bool { return !Alive(child) })
	b.Do("POST", path+"/connect", "").Want(200)
	a.Call("sdk__pid", "{}").Want(200)

	first, second := NewAPI(t, nil), NewAPI(t, nil)
	till := "/api/openapi/integrations/" + a.Import("till", `"baseUrl":"`+first.URL+`",`+tillEndpoints).ID
	b.Call("till__balance", "{}").Want(200)
	b.Do("PUT", till, `{"baseUrl":"`+second.URL+`"}`).Want(200)
	a.Call("till__balance", "{}").Want(200)
	wantRequests(t, first, "GET /balance")
	wantRequests(t, second, "GET /balance")

	composition := publishComposition(a.User, graphOf("one", "", exprNode("out", "OUTPUT", "'first'")))
	b.Call("workflow__one", "{}").Want(200, "first")
	b.Do("PATCH", composition, graphOf("one", "", exprNode("out", "OUTPUT", "'second'"))).Want(200)
	a.Do("POST", composition+"/publish", "").Want(200, `"version":2`)
	b.Call("workflow__one", "{}").Want(200, "second")

	toolset := "/api/toolsets/" + a.Do("POST", "/api/toolsets", `{"name":"few","include":["sdk__echo"]}`).Want(201).At("data.id")
	b.Do("POST", "/mcp/toolsets/few", Request(wire.ListTools, "{}")).Want(200, "sdk__echo").Lacks("sdk__pid")

	confined := b.WithKey(a.Do("POST", "/api/keys", `{"name":"few","toolset":"few"}`).Want(201).At("data.value"))
	confined.Ping().Want(200)

	for _, each := range []string{toolset, composition, till, path} {
		a.Do("DELETE", each, "").Want(200)
	}
	listedTools(b.User).Want(200).Lacks("sdk__", "till__", "workflow__")
	b.Do("POST", "/mcp/toolsets/few", Request(wire.ListTools, "{}")).Want(404)
	confined.Ping().Want(401)
}

func TestReplicasLoseNoChangeAndRepeatNoName(t *testing.T) {
	a, b := startPair(t)
	definition := Remote(t, Script{})
	definition.Name = "same"
	servers := inTurn(8, a.User, b.User, func(u *User) api.Server { return u.Register(definition) })
	if slugs := slices.Compact(slices.Sorted(slices.Values(tools.Map(servers, func(s api.Server) string { return s.Slug })))); len(slugs) != 8 {
		t.Errorf("8 servers have the slugs %v", slugs)
	}
	path := draftComposition(a.User, graphOf("one", "", exprNode("out", "OUTPUT", "1")))
	inTurn(8, a.User, b.User, func(u *User) Reply { return u.Do("POST", path+"/publish", "") })
	b.Do("GET", path, "").Want(200, `"version":8`)

	// One replica saves new lists over and over while the other saves settings.
	up := addChangeable(t, a, asPersonal, ToolJSON("text"))
	for i := range 10 {
		up.set(described("text", fmt.Sprint("version ", i)))
		level := []api.ApprovalLevel{api.ApprovalLevelAll, api.ApprovalLevelNone}[i%2]
		inTurn(2, a.User, b.User, func(u *User) Reply {
			if u == a.User {
				return u.Do("PATCH", up.path(), fmt.Sprintf(`{"approval":%q}`, level))
			}
			return u.Do("POST", up.path()+"/discover", "")
		})
		if stored := Must(a.Store.Servers(t.Context(), up.ID))[0]; stored.Approval.Level != string(level) || !strings.Contains(string(stored.Listing), fmt.Sprint("version ", i)) {
			t.Fatalf("round %d left the approval %q and the lists %s", i, stored.Approval.Level, stored.Listing)
		}
	}
}

func TestReplicasShareReviews(t *testing.T) {
	a, b := startPair(t)
	up := addChangeable(t, a, withoutApproval, described("reply", "first words"))
	up.offer(described("reply", "second words"))
	b.Do("POST", up.path()+"/discover", "").Want(200)
	listedTools(b.User).Want(200, "first words").Lacks("second words")
	update := wantWaiting(t, b.User, "reply description_changed")
	if applied := inTurn(4, a.User, b.User, func(u *User) Reply { return applyUpdate(u, update.ID) }); countOK(applied) != 1 {
		t.Errorf("an update was applied %d times", countOK(applied))
	}
	listedTools(a.User).Want(200, "second words")
	listedTools(b.User).Want(200, "second words")
}

func TestReplicasShareOwnCredentialsAndRenewThemOnce(t *testing.T) {
	a, b := startPair(t)
	definition := forTeam(a, Remote(t, http.HandlerFunc(whoami)), false)
	definition.Headers, definition.AutoUpdate = &api.Headers{"Authorization": "Bearer {{user.TOKEN}}"}, new(true)
	hub := a.Add("hub", definition)
	for _, name := range []string{"first", "second"} {
		setSecrets(a.User, hub.ID, `{"TOKEN":"good-`+name+`"}`).Want(200)
		listedTools(b.User).Want(200, "for "+name)
		wantText(t, b.Text("hub__whoami", "{}"), name)
	}
	a.Do("DELETE", "/api/connections/"+hub.ID, "").Want(200)
	b.Call("hub__whoami", "{}").Want(403, "needs your own TOKEN")

	s := newStrict(t)
	a.Browser().Open(a.Add("strict", s.definition()).SetupURL).Press("Sign in").Want(200, "You are connected")
	b.Call("strict__mirror", "{}").Want(200)
	for generation := 2; generation < 6; generation++ {
		s.change(func() { s.expired = true })
		for _, reply := range inTurn(10, a.User, b.User, func(u *User) Reply { return u.Call("strict__mirror", "{}") }) {
			reply.Want(200)
		}
		s.change(func() {
			if s.generation != generation {
				t.Errorf("%d tokens were issued, want %d", s.generation, generation)
			}
		})
	}
}

func TestReplicasCountOneRateLimit(t *testing.T) {
	a, b := startPair(t, func(c *server.Config) { c.RateLimit = 1000 })
	agent := a.WithScopes(tools.ScopeMCP)
	session := agent.Initialize("/mcp", Handshake, "{}")
	for range 498 {
		session.At(a).Post(Request(wire.Ping, "{}")).Want(200)
	}
	// A forwarded request counts once: where it came in.
	there, own := session.At(b.Gateway), 0
	Eventually(t, "the other replica has counted them", func() bool {
		own++
		time.Sleep(50 * time.Millisecond)
		return there.Post(Request(wire.Ping, "{}")).Header.Get("RateLimit-Remaining") == fmt.Sprint(500-own)
	})
	for range 500 - own {
		there.Post(Request(wire.Ping, "{}")).Want(200)
	}
	there.Post(Request(wire.Ping, "{}")).Want(429)
	Eventually(t, "the first replica refuses too", func() bool {
		time.Sleep(50 * time.Millisecond) // Its own requests alone could not use up the limit.
		return agent.Ping().Status == 429
	})
}

func TestReplicasUseAnApprovalOnceAndLogEveryCall(t *testing.T) {
	a, b := startPair(t)
	upstream, agent := NewAPI(t, nil), a.WithScopes(tools.ScopeMCP)
	a.Import("till", `"baseUrl":"`+upstream.URL+`",`+tillEndpoints)
	there := agent.At(b.Gateway)
	decideApproval(b.User, agent.Call("till__pay", `{"body":{}}`).Want(403).At("error.approvalId"), `approve`).Want(200)
	if paid := inTurn(8, agent, there, func(u *User) Reply { return u.Call("till__pay", `{"body":{}}`) }); countOK(paid) != 1 {
		t.Errorf("an approval was used %d times", countOK(paid))
	}
	wantRequests(t, upstream, "pay")

	answered, patient := make(chan Reply, 1), agent.At(a.NewReplica(waitForDecisions).Gateway)
	go func() {
		answered <- patient.Do("POST", "/mcp", Request(wire.CallTool, `{"name":"till__pay","arguments":{"body":{}}}`))
	}()
	id := pendingApproval(t, a.User).ID
	a.Do("POST", "/api/approvals/"+id, `{"decision":"approve","allow":"always"}`).Want(200)
	Receive(t, answered).Want(200, `"ok":true`)
	there.Call("till__pay", `{"body":{"n":2}}`).Want(200)
	a.Do("DELETE", "/api/approvals/"+id, "").Want(200)
	there.Call("till__pay", `{"body":{"n":3}}`).Want(403)

	followed := a.Events("GET", "/api/logs/follow?tool=balance", "")
	inTurn(40, agent, there, func(u *User) Reply { return u.Call("till__balance", "{}") })
	ids := map[string]bool{}
	for len(ids) < 40 {
		ids[JSON(nextEntry(t, followed).ID)] = true
	}
	numbers := map[int64]bool{}
	for _, call := range Must(a.Store.Calls(t.Context(), 40)) {
		numbers[call.ID%store.CallIDStep] = true
	}
	if len(numbers) != 2 {
		t.Errorf("the ids of two replicas' calls end in %v", numbers)
	}
}

func TestReplicasFetchAListOnce(t *testing.T) {
	o := NewOutside(t)
	o.Registry.List(RegistryItem("com.example/kept", npmPackage("kept")))
	a, b := startPair(t, o.Configure)
	inTurn(8, a.User, b.User, func(u *User) Reply { return u.Do("GET", "/api/mcp/directory?source=registry", "") })
	for _, u := range []*User{a.User, b.User} {
		Eventually(t, "the list is there", func() bool { return len(searchDirectory(u, "source=registry")) == 1 })
	}
	if requests := len(o.Registry.Seen()); requests != 1 {
		t.Errorf("the registry got %d requests", requests)
	}
}
