package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
)

const sealingKey = pgtest.SecretKey

// agentClient is go-sdk's client on /mcp. Its one session lasts through the gateway's restarts.
type agentClient struct {
	t       *testing.T
	session *mcp.ClientSession
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	r.Close = true // A kept connection may be to a gateway that has been killed.
	return http.DefaultTransport.RoundTrip(r)
}

func (s shell) agentClient() agentClient {
	transport := &mcp.StreamableClientTransport{
		Endpoint: s.profile().URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(s.profile().MCPKey)}, DisableStandaloneSSE: true,
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session := must(client.Connect(s.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"}))
	s.t.Cleanup(func() { _ = session.Close() })
	return agentClient{s.t, session}
}

// answer returns the text of a call that must succeed, or must fail.
func answer[In any](c agentClient, tool string, in In, wantError bool) string {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	check(c.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError {
		c.t.Fatalf("%s has isError %t: %s", tool, result.IsError, text)
	}
	return text
}

func use[Out, In any](c agentClient, tool string, in In) Out {
	c.t.Helper()
	return parse[Out](c.t, answer(c, tool, in, false))
}

func refused[In any](c agentClient, tool string, in In) string {
	c.t.Helper()
	return answer(c, tool, in, true)
}

type words = map[string]string

func terminalOf(workspaceID, terminalID string) host.TerminalRef {
	return host.TerminalRef{InWorkspace: host.InWorkspace{WorkspaceID: workspaceID}, TerminalID: terminalID}
}

// openShell returns a new terminal and its text, which lists its variables.
func (c agentClient) openShell(workspaceID string) (host.TerminalRef, string) {
	c.t.Helper()
	opened := use[host.TerminalStatus](c, "terminals_create", words{"workspaceId": workspaceID, "command": "env; kept=$((6*7)); echo listed-$kept"})
	terminal := terminalOf(workspaceID, opened.TerminalID)
	text := c.awaitText(terminal, "listed-42")
	contains(c.t, text, "TOOLYARD_WORKSPACE_ID="+workspaceID)
	return terminal, text
}

func (c agentClient) awaitText(terminal host.TerminalRef, pattern string) string {
	c.t.Helper()
	waited := use[host.Waited](c, "terminals_wait", host.TerminalWait{ReadRequest: host.ReadRequest{TerminalRef: terminal}, Pattern: pattern})
	equal(c.t, waited.Reason, "pattern")
	return waited.Text
}

// states returns each agent's state and last message.
func (c agentClient) states(seconds float64, agents ...host.TerminalRef) string {
	c.t.Helper()
	wait := host.AgentWait{TimeoutSeconds: seconds}
	for _, agent := range agents {
		wait.SessionIDs = append(wait.SessionIDs, agent.TerminalID)
	}
	var states []string
	for _, agent := range use[host.AgentStates](c, "agents_wait", wait).Agents {
		if agent.LastMessage != nil {
			agent.State += ": " + *agent.LastMessage
		}
		states = append(states, agent.State)
	}
	return strings.Join(states, " | ")
}

// yard is a gateway, a host process with one project and the scripted agent, and a client.
type yard struct {
	gateway, laptop shell
	stop            func(syscall.Signal)
	host            *runningHost
	client          agentClient
	project         host.Project
}

func newYard(t *testing.T) *yard {
	t.Helper()
	y := &yard{gateway: newShell(t), laptop: anotherShell(t).developer()}
	hosttest.Install(t, y.laptop.path("data", "host"))
	y.stop = y.gateway.serve()
	y.laptop.write("shop/.gitignore", "installed\n")
	y.laptop.write("shop/.toolyard/config.json", `{"setup": ["echo $TOOLYARD_WORKSPACE_ID > installed"]}`)
	y.project = parse[host.Project](t, y.laptop.ok("project", "add", y.laptop.repository("shop"), "--json"))
	y.host = y.laptop.managing(y.gateway).with("TOOLYARD_SECRET_KEY="+sealingKey).startHost("--server", y.gateway.profile().URL, "--name", "laptop")
	y.gateway.onlyHost()
	y.client = y.gateway.agentClient()
	return y
}

// resume starts the stopped gateway where it was, and waits for the host.
func (y *yard) resume() {
	y.stop = y.gateway.serve(y.gateway.sameAddress()...)
	y.gateway.onlyHost()
}

// launch starts an agent in a new workspace, and returns its terminal and folder.
func (y *yard) launch(name, taskID, agent string, steps ...string) (host.TerminalRef, string) {
	t := y.client.t
	t.Helper()
	made := use[host.CreatedWorkspace](y.client, "workspaces_create", host.NewWorkspace{
		Name: name, ProjectID: y.project.ID, TaskID: taskID, Agents: []host.AgentLaunch{{Agent: agent, Prompt: strings.Join(steps, "\n")}},
	})
	equal(t, made.Setup.Status, "succeeded")
	equal(t, read(filepath.Join(made.Workspace.WorktreePath, "installed")), made.Workspace.ID+"\n")
	equal(t, made.Agents[0].Error, "")
	return terminalOf(made.Workspace.ID, made.Agents[0].SessionID), made.Workspace.WorktreePath
}

func TestThreeAgentsWorkOnATaskThroughRestarts(t *testing.T) {
	y := newYard(t)
	c := y.client
	task := use[struct{ Task struct{ ID string } }](c, "tasks_create", words{"title": "Add a price list"}).Task
	silent, _ := y.launch("silent", task.ID, hosttest.Claude,
		"say Thinking", "await "+y.laptop.path("go-on"), "write prices.txt late", "commit Add prices late", "say Finished late")
	asking, _ := y.launch("asking", task.ID, hosttest.Claude,
		"ask Which currency?", "write prices.txt in $ANSWER", "commit Add prices", "say Priced in $ANSWER")
	untidy, untidyFolder := y.launch("untidy", task.ID, hosttest.Codex,
		"write prices.txt early", "commit Add prices early", "write notes.txt unsaved", "say Left some notes")
	agents := []host.TerminalRef{silent, asking, untidy}

	c.awaitText(silent, "Thinking")
	equal(t, c.states(0, untidy), "turn_done: Left some notes")
	equal(t, c.states(0, silent, asking), "working | needs_input: Which currency?")
	shell, variables := c.openShell(silent.WorkspaceID)
	lacks(t, variables, "TOOLYARD_KEY", "TOOLYARD_SECRET_KEY", y.gateway.profile().ManageKey, sealingKey, "tyh_")

	everything := func() string {
		seen := []string{c.states(0, agents...), answer(c, "tasks_get", words{"idOrSlug": task.ID}, false), answer(c, "workspaces_list", words{}, false)}
		for _, agent := range agents {
			seen = append(seen, answer(c, "terminals_list", agent.InWorkspace, false), use[host.Screen](c, "terminals_read", agent).Text)
		}
		return strings.Join(seen, "\n")
	}
	eventually(t, func() string { return use[host.Screen](c, "terminals_read", untidy).Text }, "\n>")
	eventually(t, func() string { return use[host.Screen](c, "terminals_read", asking).Text }, "\n>")
	before := everything()
	contains(t, before, "Add a price list", `"startedAt": "`, `"taskId": "`+task.ID)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		y.stop(signal)
		y.resume()
		equal(t, everything(), before)
	}
	use[host.Sent](c, "terminals_send", host.Input{TerminalRef: shell, Text: "echo still-$kept"})
	contains(t, c.awaitText(shell, "still-42"), "listed-42")

	use[host.Sent](c, "terminals_send", host.Input{TerminalRef: asking, Text: "euros"})
	equal(t, c.states(0, asking), "turn_done: Priced in euros")
	equal(t, c.states(0.1, silent), "working")
	y.laptop.write("go-on", "")
	equal(t, c.states(0, agents...), "turn_done: Finished late | turn_done: Priced in euros | turn_done: Left some notes")

	for i, line := range []string{"+late", "+in euros", "+early"} {
		diff := use[host.Diff](c, "workspaces_diff", agents[i].InWorkspace)
		equal(t, len(diff.Commits), 1)
		contains(t, diff.Patch, line)
		equal(t, slices.Contains(diff.Files, host.ChangedFile{Path: "notes.txt", Status: "untracked", Uncommitted: true}), agents[i] == untidy)
	}

	contains(t, refused(c, "workspaces_delete", host.WorkspaceRemoval{ID: untidy.WorkspaceID}), "notes.txt", "force")
	use[host.Sent](c, "terminals_send", host.Input{TerminalRef: untidy, Text: "commit Keep the notes"})
	equal(t, c.states(0, untidy), "turn_done: Done.")
	for _, agent := range agents {
		equal(t, use[host.RemovedWorkspace](c, "workspaces_delete", host.WorkspaceRemoval{ID: agent.WorkspaceID}).WorktreeRemoved, true)
	}
	equal(t, len(must(os.ReadDir(filepath.Dir(untidyFolder)))), 0)
	equal(t, len(use[[]json.RawMessage](c, "workspaces_list", words{})), 1) // The project's own checkout.

	y.host.stop()
	eventually(t, func() string { return answer(c, "hosts_list", words{}, false) }, `"online": false`)
	contains(t, refused(c, "projects_list", words{}), "the host laptop is offline", "toolyard host")
}

func TestARunThatEndsWhileTheGatewayIsDownIsRecorded(t *testing.T) {
	y := newYard(t)
	automation := use[struct{ ID string }](y.client, "automations_create", words{
		"name": "nightly", "agent": hosttest.Claude, "prompt": "await " + y.laptop.path("go-on") + "\nsay Nothing is out of date",
		"rrule": "FREQ=DAILY", "dtstart": "2099-01-01T02:00:00Z", "timezone": "Europe/Berlin", "v2ProjectId": y.project.ID,
	})
	run := use[struct{ RunID string }](y.client, "automations_run", words{"id": automation.ID})
	logs := func() string {
		return answer(y.client, "automations_logs", words{"automationId": automation.ID}, false)
	}
	contains(t, logs(), `"status": "dispatched"`)

	y.stop(syscall.SIGKILL)
	y.laptop.write("go-on", "")
	eventually(t, func() string { return read(y.laptop.path("data", "host", "runs", run.RunID+".json")) }, host.RunSucceeded)
	y.resume()
	eventually(t, logs, `"status": "succeeded"`)
	contains(t, logs(), run.RunID, `"exitCode": 0`, "Nothing is out of date")
	equal(t, len(parse[[]json.RawMessage](t, logs())), 1)
}
