package server_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func setupLink(g *Gateway, sourceID string, u *User) string {
	return g.URL + "/connect/" + sourceID + "?user=" + u.Member.UserID
}

func setSecrets(u *User, sourceID, secrets string) Reply {
	return u.Do("PUT", "/api/connections/"+sourceID, `{"secrets":`+secrets+`}`)
}

// whoami is a server that takes any token that starts with "good", and shows it in its list and its results.
func whoami(w http.ResponseWriter, r *http.Request) {
	who, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer good-")
	if !ok {
		http.Error(w, "bad token "+r.Header.Get("Authorization"), map[bool]int{true: 500, false: 401}[strings.Contains(who, "crash")])
		return
	}
	who, _, _ = strings.Cut(who, "-")
	Script{Replies: map[string]string{
		wire.ListTools: `"result":{"tools":[{"name":"whoami","description":"for ` + who + r.URL.Path + `","inputSchema":{"type":"object"}}]}`,
		wire.CallTool:  `"result":{"content":[{"type":"text","text":"` + who + `"}]}`,
	}}.ServeHTTP(w, r)
}

func TestThirtyColleaguesShareOneServerWithTheirOwnTokens(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := forTeam(g, Remote(t, http.HandlerFunc(whoami)), false)
	definition.Headers = &api.Headers{"Authorization": "Bearer {{user.TOKEN}}"}
	added := g.Add("hub", definition)
	wantText(t, added.SetupURL, setupLink(g, added.ID, g.User))
	var colleagues []*User
	for i := range 30 {
		colleagues = append(colleagues, g.NewUser(store.RoleMember))
		setSecrets(colleagues[i], added.ID, fmt.Sprintf(`{"TOKEN":" good-c%d-hush\n"}`, i)).Want(200, `"ready":true`).Lacks("hush", "problem")
	}
	g.Restart()
	colleagues[7].Do("GET", "/api/tools", "").Want(200, "for c7").Lacks("connect_account")
	if running := g.Running(added.ID); running != 0 {
		t.Errorf("listing started %d sessions", running)
	}
	for i, colleague := range colleagues {
		if got := colleague.Text("hub__whoami", "{}"); got != fmt.Sprint("c", i) {
			t.Errorf("colleague %d called as %s", i, got)
		}
	}

	late := g.NewUser(store.RoleAdmin)
	link, session := setupLink(g, added.ID, late), late.Initialize("/mcp", Handshake, "{}")
	late.Do("GET", "/api/tools", "").Want(200, "hub__connect_account").Lacks("whoami")
	late.Call("hub__whoami", "{}").Want(403, "SETUP_REQUIRED", "TOKEN", link)
	session.Call("hub__connect_account", "{}").Want(200, `"isError":true`, link)
	colleagues[0].Browser().Open(link).Want(403, "another account")
	g.NewStranger().Browser().Open(g.URL + "/connect/" + added.ID).Want(404)

	page := late.Browser().Open(link)
	page.Press("Save", "secrets.TOKEN", "wrong-hush").Want(400, "did not accept your TOKEN").Lacks("hush")
	late.Browser().Open(link).Want(200).Lacks("You are connected")
	page.Press("Save", "secrets.TOKEN", "crash-hush").Want(400, "500").Lacks("hush")
	if mine, theirs := late.Server(added.ID), g.Server(added.ID); mine.Status != api.ServerStatusERROR || theirs.Status != api.ServerStatusCONNECTED {
		t.Errorf("one bad token gave the statuses %s and %s", mine.Status, theirs.Status)
	}
	news := session.Stream("")
	page.Press("Save", "secrets.TOKEN", "good-late-hush").Want(200, "You are connected")
	wantText(t, Receive(t, news), "list_changed")
	wantText(t, late.Text("hub__whoami", "{}"), "late")
	late.Browser().Open(link).Press("Forget").Want(200)
	late.Call("hub__whoami", "{}").Want(403, link)
	g.WantSealed("hush")
}

func TestOwnSecretsGoOnlyWhereTheirUserAgreed(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := forTeam(g, Remote(t, http.HandlerFunc(whoami)), false)
	definition.Headers = &api.Headers{"Authorization": "Bearer {{user.TOKEN}}"}
	definition.AutoUpdate = new(true)
	added, member := g.Add("hub", definition), g.NewUser(store.RoleMember)
	path, page := "/api/mcp/servers/"+added.ID, member.Browser().Open(setupLink(g, added.ID, member))
	setSecrets(member, added.ID, `{"OTHER":"x"}`).Want(400, "TOKEN")
	setSecrets(member, added.ID, `{"TOKEN":"a\r\nX-Evil: b"}`).Want(400, "line break")
	setSecrets(member, added.ID, `{"TOKEN":"good-m"}`).Want(200)
	move := func(to string) {
		g.Do("PATCH", path, `{"endpointUrl":"`+to+`","headers":`+JSON(definition.Headers)+`}`).Want(200)
		g.Do("POST", path+"/connect", "").Want(200)
	}
	move(*definition.EndpointURL + "/v2")
	Eventually(t, "the member's list has been read again", func() bool {
		return strings.Contains(member.Do("GET", "/api/tools", "").Body, "for m/mcp/v2") && g.Running(added.ID) == 0
	})
	wantText(t, member.Text("hub__whoami", "{}"), "m")

	elsewhere := NewAPI(t, nil)
	move(elsewhere.URL)
	member.Call("hub__whoami", "{}").Want(403, "needs your own TOKEN")
	page.Press("Save", "secrets.TOKEN", "good-m").Want(409, elsewhere.URL)
	if move(*definition.EndpointURL); len(elsewhere.Seen) > 0 {
		t.Errorf("the new origin got %v", <-elsewhere.Seen)
	}
	member.Do("GET", "/api/connections", "").Want(200, `"isSet":false`)

	for change, cause := range map[string]string{
		`{"shared":true}`: "of their own", `{"headers":{"X":"{{user.bad name}}"}}`: "not of the form", `{"endpointUrl":"https://example.com/?k={{user.K}}"}`: "cannot hold",
		`{"oauth":{"clientId":"{{user.ID}}"}}`: "cannot hold", `{"oauth":{"clientId":"a","issuer":"b"}}`: "URL",
	} {
		g.Do("PATCH", path, change).Want(400, cause)
	}
	setSecrets(member, added.ID, `{"TOKEN":"good-m"}`).Want(200)
	g.Do("DELETE", organizationPath(g.User)+"/members/"+member.Member.UserID, "").Want(200)
	if left := Must(g.Store.Connections(t.Context())); len(left) != 0 || g.Running(added.ID) != 0 {
		t.Errorf("a former member left %d connections and %d sessions", len(left), g.Running(added.ID))
	}
}

func TestEachChildGetsItsUsersVariable(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := forTeam(g, SDKChild(), false)
	(*definition.Env)["KEY"] = "<{{user.KEY}}>"
	added, admin := g.Add("child", definition), g.NewUser(store.RoleAdmin)
	setSecrets(admin, added.ID, `{"KEY":"two\nlines $(id) {{user.KEY}}"}`).Want(200)
	wantText(t, admin.Text("child__env", `{"text":"KEY"}`), "<two\nlines $(id) {{user.KEY}}>")
	g.Call("child__env", `{"text":"KEY"}`).Want(403, "SETUP_REQUIRED")
	setSecrets(admin, added.ID, `{"KEY":"new"}`).Want(200)
	wantText(t, admin.Text("child__env", `{"text":"KEY"}`), "<new>")
}

func TestRESTCredentialsArePerUser(t *testing.T) {
	t.Parallel()
	g := Start(t)
	site := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, "\xff\x00 refused ", r.Header.Get("Authorization"))
	})
	config := `"authType":"BASIC","authConfig":{"basicUsername":"{{user.EMAIL}}","basicPassword":"{{user.TOKEN}}"}`
	id := g.Import("tracker", `"organizationId":"`+g.Member.OrganizationID+`","baseUrl":"`+site.URL+`",`+config+`,"endpoints":[{"operationId":"me","method":"GET","path":"/me"}]`).ID
	member, path := g.NewUser(store.RoleMember), "/api/openapi/integrations/"+id
	setSecrets(g.User, id, `{"EMAIL":"operator","TOKEN":"operator-hush"}`).Want(200)
	setSecrets(member, id, `{"EMAIL":"member"}`).Want(200, `"ready":false`)
	member.Call("tracker__me", "{}").Want(403, "your own TOKEN", setupLink(g, id, member))
	member.Do("GET", path, "").Want(200, setupLink(g, id, member))
	setSecrets(member, id, `{"TOKEN":"member-hush"}`).Want(200, `"ready":true`)
	for name, u := range map[string]*User{"member": member, "operator": g.User} {
		basic := base64.StdEncoding.EncodeToString([]byte(name + ":" + name + "-hush"))
		u.Call("tracker__me", "{}").Want(200, "refused __REDACTED__", setupLink(g, id, u)).Lacks(basic)
		wantText(t, Receive(t, site.Seen).Header.Get("Authorization"), basic)
	}
	g.Do("POST", path+"/test", `{"operationId":"me"}`).Want(200, "refused __REDACTED__")
	g.Do("PUT", path, `{"baseUrl":"`+NewAPI(t, nil).URL+`",`+config+`}`).Want(200)
	member.Call("tracker__me", "{}").Want(403, "EMAIL and TOKEN")
	g.WantSealed("hush")
}
