package server_test

import (
	"testing"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func TestPagesWorkInRoundRobin(t *testing.T) {
	a, b := startPair(t)
	front, browser, shop := RoundRobin(t, a, b.Gateway), a.Browser(), NewAPI(t, nil)
	choice := settled(t, browser, browser.Open(front+"/apis/new/paste").Press("Read", "rawSpec", thingsDocument(shop.URL, 2))).Shows("<strong>4</strong>")
	for _, origin := range []string{a.URL, b.URL} {
		a.NewUser(store.RoleAdmin).Browser().Open(origin + choice.URL.Path).Want(410)
		NewBrowser(t).Open(origin + choice.URL.Path).Lacks("things")
		browser.Open(origin + choice.URL.Path).Press("Leave out all").Shows("<strong>0</strong>")
		browser.Open(origin + choice.URL.Path + "?kind=reads").Press("Choose the 2 found").Shows("<strong>2</strong>")
	}
	settings := choice.Follow("Continue")
	page := settled(t, browser, settings.Press("Add 2", "name", "Kept", "authConfig.apiKeyValue", "hush")).Shows("Kept is added", "2 tools")
	page.Press("Turn off", "operation", "?id=get1").Shows("1 tool")
	for _, u := range []*User{a.User, b.User} {
		u.Call("kept__get0", "{}").Want(200)
		u.Call("kept__get1", "{}").Want(404)
	}

	page.Press("Sign out")
	for _, origin := range []string{a.URL, b.URL} {
		browser.Send("GET", origin+page.URL.Path, "", "X-Refresh", "1").Want(204)
	}
}

func TestALiveTerminalWorksThroughAnyReplica(t *testing.T) {
	a, b := startPair(t)
	laptop := a.NewHost("laptop")
	address := b.URL + newTerminal(a.User, laptop.ID, "sh -c 'echo ready$((1+1)); exec sed s/^/got:/'")
	a.Do("PATCH", "/api/hosts/"+laptop.ID, `{"shared":true}`).Want(200)
	terminal := a.NewUser(store.RoleMember).Browser().Open(address).Terminal()
	terminal.Await("ready2")
	terminal.Send(`{"text":"relayed"}`, `{"key":"Enter"}`)
	terminal.Await("got:relayed")
	a.Do("PATCH", "/api/hosts/"+laptop.ID, `{"shared":false}`).Want(200)
	terminal.AwaitEnd("you may no longer use this host")
}
