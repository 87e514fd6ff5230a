package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

var chartFigure = regexp.MustCompile(`<small>(?:Calls|Errors)</small> <strong>(\d+)`)

// wantCharted waits for the overview to count some calls, of which one failed.
func wantCharted(t *testing.T, g *Gateway, u *User, calls int) {
	t.Helper()
	b, want := u.Browser(), []string{fmt.Sprint(calls), "1"}
	Eventually(t, fmt.Sprintf("the charts show %v", want), func() bool {
		var got []string
		for _, figure := range chartFigure.FindAllStringSubmatch(b.Open(g.URL+"/?period=hour").Shows().Body, -1) {
			got = append(got, figure[1])
		}
		return slices.Equal(got, want)
	})
}

func TestOverviewAndActivityShowWhatEachMaySee(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	admin, member := g.NewUser(store.RoleAdmin), g.NewUser(store.RoleMember)
	team := forTeam(g, Remote(t, Script{}), true)
	withoutApproval(&team)
	g.Add("team", team)
	member.Add("own", Remote(t, Script{}))
	member.Call("team__mirror", "{}").Want(200)
	member.Call("team__reply", `{"result":{"content":[],"isError":true}}`).Want(200)
	member.Call("own__text", `{"line":"{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"content\":[]}}"}`).Want(200)
	admin.Call("team__mirror", "{}").Want(200)
	wantCharted(t, g, member, 3)
	wantCharted(t, g, admin, 3)
	wantCharted(t, g, g.User, 4)
	g.Restart()
	admin.Call("team__mirror", "{}").Want(200)
	wantCharted(t, g, admin, 4)
	wantCharted(t, g, member, 3)

	b := admin.Browser()
	b.Open(g.URL+"/activity").Shows("Tool error", "Create server").Lacks("<code>text")
	if rows := strings.Count(b.Open(g.URL+"/activity?tool=team__mirror").Body, `<tr id="row`); rows != 3 {
		t.Errorf("a tool's public name finds %d rows", rows)
	}
	b.Open(g.URL+"/activity?outcome=tool_error").Follow("Export").Want(200, `"tool":"reply"`).Lacks("mirror")
	b.Open(g.URL + "/activity?outcome=timeout").Shows("Nothing matches")
	b.Open(g.URL+"/no-such-page").Want(404, "NOT_FOUND")
	b.Send("GET", g.URL+"/no-such-page", "", "Accept", "text/html").Want(404, "Back to Overview")
}
