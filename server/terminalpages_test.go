package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// newTerminal opens one that runs a command in place of the shell, and returns the path of its page.
func newTerminal(u *User, hostID, command string) string {
	workspace := u.Use("workspaces_create", fmt.Sprintf(`{"hostId":%q,"name":"scratch"}`, hostID)).At("workspace.id")
	terminal := u.Use("terminals_create", fmt.Sprintf(`{"hostId":%q,"workspaceId":%q,"command":%q}`, hostID, workspace, "exec "+command)).At("terminalId")
	return "/terminals/" + hostID + "/" + workspace + "/" + terminal
}

func countInLog(u *User, tool string) int {
	return strings.Count(u.Do("GET", "/api/logs?limit=1000&via=console&tool="+tool, "").Want(200).Body, `"outcome"`)
}

func TestTypingArrivesInOrderAndIsNeitherLoggedNorLimited(t *testing.T) {
	t.Parallel()
	g := Start(t, func(config *server.Config) { config.RateLimit = 200 })
	page := g.Browser().Open(g.URL + newTerminal(g.User, g.NewHost("laptop").ID, `sh -c 'echo "re""ady"; exec sed s/^/got:/'`)).Shows("Type in the terminal")
	terminal := page.Terminal()
	terminal.Await("ready") // Until then the shell has the terminal in raw mode, where Backspace erases nothing.
	for line := range 10 {
		var typed strings.Builder
		for i := range 40 {
			typed.WriteByte('a' + byte((line+i)%26))
			terminal.Send(`{"text":"`+typed.String()[i:]+`"}`, `{"text":"!"}`, `{"key":"Backspace"}`)
		}
		terminal.Send(`{"key":"Enter"}`)
		terminal.Await("got:" + typed.String())
	}
	terminal.Send(`{"key":"Hyper-Q"}`)
	terminal.Await("unknown key")
	terminal.Send(`{"paste":"` + strings.Repeat("x", 5000) + `"}`)
	terminal.Await("nothing was sent")
	terminal.Send(`{"key":"Ctrl-C"}`)
	terminal.AwaitEnd(`"exitCode":130`)
	if opened, sent := countInLog(g.User, "openTerminal"), countInLog(g.User, "terminals_send"); opened != 1 || sent != 0 {
		t.Errorf("the log has %d openings and %d sends", opened, sent)
	}
}

func TestOnlyTheConsolesOwnPageOpensATerminal(t *testing.T) {
	t.Parallel()
	const allowed = "http://localhost:1"
	g := Start(t, func(config *server.Config) { config.AllowOrigins = []string{allowed} })
	address := g.URL + newTerminal(g.User, g.NewHost("laptop").ID, "cat")
	browser := g.Browser()
	page := browser.Open(address)
	for name, given := range map[string][2]string{
		"no origin": {"", page.Token()}, "another origin": {"http://localhost:2", page.Token()}, "an origin that may call the API": {allowed, page.Token()},
		"no token": {g.URL, ""}, "another session's token": {g.URL, g.Browser().Open(address).Token()},
	} {
		if _, status := page.Handshake(given[0], given[1]); status != 403 {
			t.Errorf("a handshake with %s got %d", name, status)
		}
	}
	form := []string{"Content-Type", "application/x-www-form-urlencoded", "Origin"}
	browser.Send("POST", address+"/text", "text=stale", append(form, g.URL)...).Want(403)
	browser.Send("POST", address+"/text", "text=foreign&csrf="+page.Token(), append(form, allowed)...).Want(403)
	g.NewUser(store.RoleAdmin).Browser().Open(address).Want(404).Lacks("Type in the terminal")
	g.NewUser(store.RoleAdmin).Browser().Open(address).Terminal().AwaitEnd("there is no host")
	browser.Open(address + "x").Terminal().AwaitEnd("there is no terminal")
	if opened := countInLog(g.User, "openTerminal"); opened != 0 {
		t.Errorf("the log has %d openings", opened)
	}
	browser.Open(address+"/text").Press("Send", "text", "<b>own</b>").Shows("&lt;b&gt;own").Lacks("stale", "foreign")

	page.Press("Sign out")
	if _, status := page.Handshake(g.URL, page.Token()); status != 401 {
		t.Errorf("a handshake with no session got %d", status)
	}
}

func TestALiveTerminalEndsWithTheRightToIt(t *testing.T) {
	t.Parallel()
	g := Start(t)
	laptop := g.NewHost("laptop")
	address := g.URL + newTerminal(g.User, laptop.ID, "cat")
	attach := func(u *User) (Page, *Terminal) {
		page := u.Browser().Open(address)
		terminal := page.Terminal()
		terminal.Await(`"started":true`)
		return page, terminal
	}
	g.Do("PATCH", "/api/hosts/"+laptop.ID, `{"shared":true}`).Want(200)
	_, owners := attach(g.User)

	page, terminal := attach(g.NewUser(store.RoleMember))
	page.Press("Sign out")
	terminal.Send(`{"text":"too late"}`)
	terminal.AwaitEnd("the session has ended")

	leaving := g.NewUser(store.RoleMember)
	_, terminal = attach(leaving)
	g.Do("DELETE", organizationPath(g.User)+"/members/"+leaving.Member.UserID, "").Want(200)
	terminal.AwaitEnd(`"over":true`)

	_, terminal = attach(g.NewUser(store.RoleMember))
	g.Do("PATCH", "/api/hosts/"+laptop.ID, `{"shared":false}`).Want(200)
	terminal.Send(`{"text":"too late"}`)
	terminal.AwaitEnd("you may no longer use this host")

	owners.Send(`{"text":"still mine"}`)
	owners.Await("still mine")
	g.Browser().Open(address + "/text?wait=1").Shows("still mine").Lacks("too late")
	Check(t, laptop.Disconnect())
	owners.AwaitEnd(`"passing":true`)
	laptop.Connect()
	_, owners = attach(g.User)
	g.Stop()
	owners.AwaitEnd(`"passing":true`)
}
