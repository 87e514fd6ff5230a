package server_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

func logPage(u *User, query string) api.LogPage {
	return Decode[api.LogPage](u.Do("GET", "/api/logs?"+query, "").Want(200))
}

func logLine(e api.LogEntry) string {
	return strings.Join(strings.Fields(strings.Join([]string{e.UserName, e.SourceSlug, e.Tool, e.Operation, e.Outcome}, " ")), " ")
}

// wantLog compares the rows that someone sees, oldest first.
func wantLog(t *testing.T, u *User, query string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range slices.Backward(logPage(u, query).Data) {
		got = append(got, logLine(entry))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", query, got, want)
	}
}

func nextEntry(t *testing.T, events <-chan string) (entry api.LogEntry) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(Receive(t, events)), &entry))
	return entry
}

func TestLogShowsEachPersonTheirPart(t *testing.T) {
	t.Parallel()
	g := Start(t, allowLoopback)
	member, admin, stranger := g.NewUser(store.RoleMember), g.NewUser(store.RoleAdmin), g.NewStranger()
	team := admin.Add("team", forTeam(g, Remote(t, Script{}), true))
	member.Add("own", Remote(t, Script{}))
	member.Call("team__mirror", "{}").Want(200)
	member.Call("own__mirror", "{}").Want(200)
	all := []string{"admin team createServer ok", "member own createServer ok", "member team mirror ok", "member own mirror ok"}
	wantLog(t, g.User, "", all...)
	wantLog(t, member, "", all[1:]...)
	wantLog(t, admin, "", all[0], all[2])
	wantLog(t, admin, "user=member", all[2])
	wantLog(t, admin, "source=own")
	wantLog(t, stranger, "organizationId="+g.Member.OrganizationID)
	stranger.Do("GET", "/api/logs/export", "").Want(200).Lacks("{")
	admin.Do("GET", "/api/logs/export", "").Want(200, "mirror").Lacks(`"own"`)

	third := url.QueryEscape(logPage(g.User, "").Data[1].StartedAt.Format(time.RFC3339Nano))
	for query, want := range map[string][]string{
		"user=" + admin.Member.UserID: all[:1], "user=MEMBER&source=team": {all[2]}, "user=nobody@example.com": nil,
		"source=" + team.ID: {all[0], all[2]}, "organizationId=" + g.Member.OrganizationID: {all[0], all[2]},
		"tool=mirror": all[2:], "action=change": all[:2], "via=mcp": nil, "outcome=failed": nil,
		"since=" + third: all[2:], "until=" + third: all[:2], "since=0001-01-01T00:00:00Z&until=9999-01-01T00:00:00Z": all,
	} {
		wantLog(t, g.User, query, want...)
	}

	member.Call("team__mirror", "{}").Want(200)
	admin.Do("DELETE", "/api/mcp/servers/"+team.ID, "").Want(200)
	wantLog(t, admin, "user=member&source="+team.ID, "member mirror ok", "member mirror ok")
	for _, query := range []string{"?cursor=x", "?cursor=f1", "?since=yesterday", "/follow?cursor=p1", "/follow?cursor=f99999"} {
		g.Do("GET", "/api/logs"+query, "").Want(400)
	}
}

func TestLogPagesAreBoundedAndTheExportIsWhole(t *testing.T) {
	t.Parallel()
	g := Start(t)
	rows, first := make([]store.Call, 50_010), store.CallID(time.Now().Add(-time.Minute))
	for i := range rows {
		rows[i] = store.Call{ID: first + int64(i), UserID: "gone", Tool: "common"}
	}
	rows[0].Tool = "rare"
	Check(t, g.Store.SaveCalls(t.Context(), rows))
	page := logPage(g.User, "tool=rare")
	if len(page.Data) != 0 || page.NextCursor == "" {
		t.Fatalf("the first page searched too far: %+v", page)
	}
	if page = logPage(g.User, "tool=rare&cursor="+page.NextCursor); len(page.Data) != 1 || page.Data[0].ID != fmt.Sprint(first) || page.NextCursor != "" {
		t.Errorf("the second page is %+v", page)
	}
	page = logPage(g.User, "limit=5000")
	if next := logPage(g.User, "limit=1&cursor="+page.NextCursor); len(page.Data) != 1000 || next.Data[0].ID != fmt.Sprint(rows[len(rows)-1001].ID) {
		t.Errorf("after %d rows comes %+v", len(page.Data), next)
	}
	lines := slices.Collect(strings.Lines(g.Do("GET", "/api/logs/export", "").Want(200).Body))
	if len(lines) != len(rows) {
		t.Fatalf("the export has %d lines", len(lines))
	}
	for i, line := range lines {
		wantText(t, line, fmt.Sprintf(`"id":"%d"`, rows[i].ID))
	}
}

func TestFollowGetsLateRowsAndOutcomesAndResumes(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild())
	events, held := g.Events("GET", "/api/logs/follow", ""), make(chan Reply)
	go func() { held <- g.Call("up__hold", "{}") }()
	begun := nextEntry(t, events)
	g.Call("up__echo", "{}").Want(200)
	wantText(t, logLine(begun)+"; "+logLine(nextEntry(t, events)), "hold unknown; ", "echo ok")
	holds := g.Events("GET", "/api/logs/follow?tool=hold", "")
	Eventually(t, "the write has reached the server", func() bool { return g.Text("up__held", "{}") == "1" })
	g.Call("up__release", "{}").Want(200)
	Receive(t, held).Want(200)
	if ended := nextEntry(t, holds); ended.ID != begun.ID || ended.Outcome != "ok" {
		t.Errorf("%+v ended as %+v", begun, ended)
	}

	cursor := logPage(g.User, "").FollowCursor
	AtOnce(40, func() Reply { return g.Call("up__echo", "{}") })
	g.Restart()
	if event := Receive(t, holds); event != "" {
		t.Errorf("after shutdown the stream has %s", event)
	}
	resumed, seen := g.Events("GET", "/api/logs/follow", "", "Last-Event-ID", cursor), map[string]bool{}
	for range 40 {
		seen[nextEntry(t, resumed).ID] = true
	}
	g.Do("POST", "/api/keys", "{}").Want(201)
	if last := nextEntry(t, resumed); len(seen) != 40 || last.Operation != "createKey" {
		t.Errorf("%d distinct rows, and then %+v", len(seen), last)
	}
}

func TestFollowHeedsDemotionAndRevocation(t *testing.T) {
	t.Parallel()
	g := Start(t)
	admin := g.NewUser(store.RoleAdmin)
	events := admin.Events("GET", "/api/logs/follow?outcome=ok", "")
	g.Do("PATCH", organizationPath(g.User)+"/members/"+admin.Member.UserID, `{"role":"member"}`).Want(200)
	g.Do("PATCH", organizationPath(g.User), `{"name":"Renamed"}`).Want(200)
	admin.Do("POST", "/api/keys", "{}").Want(201)
	wantText(t, logLine(nextEntry(t, events)), "admin createKey ok")
	own := Data[[]api.Key](admin.Do("GET", "/api/keys", ""))[0]
	admin.Do("DELETE", "/api/keys/"+own.ID, "").Want(200)
	if event := Receive(t, events); event != "" {
		t.Errorf("after revocation the stream has %s", event)
	}
}
