package server_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func forTeam(g *Gateway, definition api.NewServer, shared bool) api.NewServer {
	definition.OrganizationID, definition.Shared = &g.Member.OrganizationID, &shared
	return definition
}

func TestQuestionOfSharedChildNeverReachesAnotherUser(t *testing.T) {
	t.Parallel()
	for _, version := range []string{Handshake, Stateless} {
		for _, askerCancels := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s cancelled=%v", version, askerCancels), func(t *testing.T) {
				t.Parallel()
				g := Start(t)
				g.Add("up", forTeam(g, SDKChild(Handshake), true))
				first, second := newAttentive("first"), newAttentive("second")
				asker := g.Connect(first.Client, "/mcp", version)
				other := g.NewUser(store.RoleMember).Connect(second.Client, "/mcp", version)
				if CallText(t, asker, "up__pid", nil) != CallText(t, other, "up__pid", nil) {
					t.Fatal("the users do not share a child")
				}
				wantText(t, CallText(t, other, "up__ask", map[string]string{"text": "alone"}), "second on alone")
				second.hears(t, "asked alone")

				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var calls sync.WaitGroup
				calls.Go(func() {
					_, _ = asker.CallTool(ctx, &mcp.CallToolParams{Name: "up__ask_when_released", Arguments: map[string]string{"text": "secret"}})
				})
				Eventually(t, "the first call is held", func() bool { return CallText(t, other, "up__held", nil) == "1" })
				if askerCancels {
					cancel()
					calls.Wait()
				}
				calls.Go(func() { CallText(t, other, "up__ask_when_released", map[string]string{"text": "own"}) })
				Eventually(t, "both are held", func() bool { return CallText(t, other, "up__held", nil) == "2" })
				CallText(t, other, "up__release", nil)
				calls.Wait()
				for len(second.heard) > 0 {
					if heard := <-second.heard; strings.Contains(heard, "secret") {
						t.Errorf("the second user heard %q", heard)
					}
				}
				for len(first.heard) > 0 {
					if heard := <-first.heard; strings.Contains(heard, "own") {
						t.Errorf("the first user heard %q", heard)
					}
				}
			})
		}
	}
}

func TestUnnamedMessagesAreWithheldWhileSeveralClientsCall(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild(Handshake))
	mine, theirs := g.Initialize("/mcp", Handshake, `{"elicitation":{}}`), g.Initialize("/mcp", Handshake, `{"elicitation":{}}`)
	mine.Call("up__report", `{"text":"a"}`).Want(200, "alarm a").Lacks("detail a", "progress")
	mine.Post(Request(wire.SetLogLevel, `{"level":"debug"}`)).Want(200)
	mine.Call("up__report", `{"text":"b"}`).Want(200, "alarm b", "detail b")

	held := make(chan Reply)
	go func() { held <- theirs.Call("up__hold", `{"text":"done"}`) }()
	Eventually(t, "the call is held", func() bool { return g.Text("up__held", "{}") == "1" })
	mine.Post(Request(wire.CallTool, `{"name":"up__report","arguments":{"text":"c"},"_meta":{"progressToken":1}}`)).
		Want(200, `"progressToken":1`, "reported").Lacks("alarm")
	mine.Call("up__ask", `{"text":"d"}`).Want(200, "cannot tell which client").Lacks("elicitation/create\",")
	g.Text("up__release", "{}")
	Receive(t, held).Want(200, "done").Lacks("alarm", "elicitation", "progress")
}

func TestClientsMayShareIDsAndProgressTokens(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild())
	replies := make([]Reply, 16)
	var all sync.WaitGroup
	for i := range replies {
		session := g.Initialize("/mcp", Handshake, "{}")
		all.Go(func() {
			replies[i] = session.Post(Request(wire.CallTool, fmt.Sprintf(`{"name":"up__report","arguments":{"text":"<%d>"},"_meta":{"progressToken":"t"}}`, i)))
		})
	}
	all.Wait()
	for i, reply := range replies {
		if reply.Want(200, `"progressToken":"t"`, fmt.Sprintf(`"message":"<%d>"`, i)); strings.Count(reply.Body, wire.Progress) != 1 {
			t.Errorf("client %d got another's progress: %s", i, reply.Body)
		}
	}
}

func TestEachUserHasTheirOwnChildAndItsLists(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := forTeam(g, SDKChild(Handshake), false)
	definition.AutoUpdate = new(true)
	g.Add("up", definition)
	member := g.NewUser(store.RoleMember)
	if g.Text("up__pid", "{}") == member.Text("up__pid", "{}") {
		t.Fatal("the users share a child")
	}
	member.Text("up__grow", `{"text":"private"}`)
	session := member.Connect(nil, "/mcp", Handshake)
	Eventually(t, "the member sees the new tool", func() bool { return slices.Contains(toolNames(t, session), "up__private") })
	g.Do("GET", "/api/tools", "").Want(200, "up__echo").Lacks("private")
	g.Call("up__private", "{}").Want(404)

	Check(t, syscall.Kill(Must(strconv.Atoi(member.Text("up__pid", "{}"))), syscall.SIGKILL))
	Eventually(t, "the list goes with the child", func() bool { return !slices.Contains(toolNames(t, session), "up__private") })
}

func TestDiscoverForgetsTheListOfAStoppedChild(t *testing.T) {
	t.Parallel()
	g := Start(t)
	definition := forTeam(g, SDKChild(), false)
	definition.IdleTimeout, definition.AutoUpdate = new(1), new(true)
	added := g.Add("up", definition)
	g.Text("up__grow", `{"text":"extra"}`)
	Eventually(t, "the child has grown and stopped", func() bool {
		return strings.Contains(g.Do("GET", "/api/tools", "").Body, "up__extra") && g.Running(added.ID) == 0
	})
	g.Do("POST", "/api/mcp/servers/"+added.ID+"/discover", "").Want(200, "up__echo").Lacks("up__extra")
}

func TestChildOfOneEraDoesNotHideTheOthersTools(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	listed := func(name string) func() bool {
		return func() bool { return strings.Contains(g.Do("GET", "/api/tools", "").Body, name) }
	}
	g.Text("up__grow", `{"text":"older"}`)
	Eventually(t, "the first tool is listed", listed("up__older"))
	g.Stateless(wire.CallTool, `{"name":"up__grow","arguments":{"text":"newer"}}`).Want(200)
	Eventually(t, "the second tool is listed", listed("up__newer"))
	g.Call("up__older", "{}").Want(200, "grown")
	g.Do("POST", "/api/mcp/servers/"+added.ID+"/discover", "").Want(200)
	g.Stateless(wire.CallTool, `{"name":"up__newer"}`).Want(200, "grown")
}

func TestSubscriptionFollowsItsUserWhenAServerStopsBeingShared(t *testing.T) {
	t.Parallel()
	g := Start(t)
	path := "/api/mcp/servers/" + g.Add("up", forTeam(g, SDKChild(), true)).ID
	g.Initialize("/mcp", Handshake, "{}").Post(Request(wire.Subscribe, `{"uri":"`+NoteURI+`"}`)).Want(200, `"result"`)
	g.Do("PATCH", path, `{"shared":false}`).Want(200)
	g.Do("POST", path+"/connect", "").Want(200)
	Eventually(t, "the user's child is subscribed to", func() bool { return g.Text("up__following", "{}") == "1" })
}

func TestRootsReachAHandshakeServerOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	for _, version := range []string{Handshake, Stateless} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			g := Start(t)
			g.Add("closed", SDKChild(Handshake))
			g.Add("modern", SDKChild(Stateless))
			open := SDKChild(Handshake)
			open.Roots = new(true)
			g.Add("open", open)
			connect := func(roots ...string) *mcp.ClientSession {
				client := NewClient(nil)
				for _, root := range roots {
					client.AddRoots(&mcp.Root{URI: root})
				}
				return g.Connect(client, "/mcp", version)
			}
			a, alike, b := connect("file:///a", "file:///z"), connect("file:///z", "file:///a"), connect("file:///b")
			if got := CallText(t, a, "closed__roots", nil); !strings.HasPrefix(got, "error") || strings.Contains(got, "file:") {
				t.Errorf("a server without roots got %s", got)
			}
			wantText(t, CallText(t, a, "modern__roots", nil), "file:///a")
			wantText(t, CallText(t, a, "open__roots", nil), "file:///a", "file:///z")
			wantText(t, CallText(t, b, "open__roots", nil), `[{"uri":"file:///b"}]`)
			if pid := CallText(t, a, "open__pid", nil); pid != CallText(t, alike, "open__pid", nil) || pid == CallText(t, b, "open__pid", nil) {
				t.Error("children do not follow sets of roots")
			}
		})
	}
}

func TestRequestStateIsBoundToCallerAndRequest(t *testing.T) {
	t.Parallel()
	for _, upstream := range []string{Handshake, Stateless} {
		t.Run(upstream, func(t *testing.T) {
			t.Parallel()
			g := Start(t)
			g.Add("up", forTeam(g, SDKChild(upstream), true))
			first := g.Stateless(wire.CallTool, `{"name":"up__ask","arguments":{"text":"x","n":9007199254740993}}`).Want(200, "input_required").Lacks("kept").Result()
			retry := func(u *User, arguments string, state wire.Value) Reply {
				return u.Stateless(wire.CallTool, fmt.Sprintf(`{"name":"up__ask","arguments":%s,"requestState":%s,"inputResponses":{%q:{"action":"accept","content":{"answer":"yes"}}}}`,
					arguments, state, first.Object("inputRequests")[0].Name))
			}
			state := first.Get("requestState")
			retry(g.NewUser(store.RoleMember), `{"text":"x","n":9007199254740993}`, state).Want(200, "-32602", "another request or caller")
			retry(g.User, `{"text":"x","n":9007199254740992}`, state).Want(200, "-32602")
			retry(g.User, `{"text":"x","n":9007199254740993}`, wire.String("A"+wire.Text(state))).Want(200, "-32602")
			if upstream == Stateless {
				g.Restart()
			}
			retry(g.User, `{ "n":9007199254740993, "text":"x" }`, state).Want(200, "kept", "yes", `"resultType":"complete"`)
			if upstream == Handshake {
				retry(g.User, `{"text":"x","n":9007199254740993}`, state).Want(200, "-32602", "is over")
			}
		})
	}
}

func TestAbandonedQuestionDoesNotBlockItsOwnKey(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("up", SDKChild(Handshake))
	g.Stateless(wire.CallTool, `{"name":"up__ask","arguments":{"text":"first"}}`).Want(200, "input_required", "first")
	g.Stateless(wire.CallTool, `{"name":"up__ask","arguments":{"text":"second"}}`).Want(200, "input_required", "second").Lacks("first")
}

func TestClientWithoutTheCapabilityIsNotAsked(t *testing.T) {
	t.Parallel()
	g := Start(t)
	g.Add("old", SDKChild(Handshake))
	g.Add("new", SDKChild(Stateless))
	session := g.Initialize("/mcp", Handshake, "{}")
	for _, tool := range []string{"old__ask", "new__ask"} {
		session.Call(tool, "{}").Want(200, "did not declare").Lacks(`"method"`)
	}
	g.Call("new__ask", "{}").Want(400, "did not declare")
}
