package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type statusCommand struct {
	manageFlags
	Name string `arg:"" optional:"" name:"name" help:"The slug, name or id of a server or REST API."`
}

func (c *statusCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, sources, err := c.listWith(ctx, data, c.JSON)
	switch {
	case err != nil:
		return err
	case c.Name != "":
		s, err := findSource(sources, c.Name)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(t.out, s)
		}
		return describe(ctx, t.out, g, s)
	case c.JSON:
		return printJSON(t.out, sources)
	case len(sources) == 0:
		say(t.out, "The gateway at %s has no servers or REST APIs. Add one with toolyard add or toolyard import.", g.URL)
		return nil
	}
	rows := table{{"NAME", "STATUS", "TOOLS", "KIND", "OWNER", "DETAIL"}}
	for _, s := range sources {
		state := s.state()
		detail := summary(cmp.Or(state.lastError, state.detail))
		if state.status == needsSetup {
			detail = "open " + state.setupURL
		}
		rows.add(s.slug, state.status, strconv.Itoa(state.tools), string(s.kind()), s.owner(), detail)
	}
	if !slices.ContainsFunc(sources, func(s source) bool { return s.org.ID != "" }) {
		rows.drop("OWNER")
	}
	if err := rows.print(t.out); err != nil {
		return err
	}
	printWaitingUpdates(t.out, sources...)
	return g.printWaitingApprovals(ctx, t.out, func(id string) bool {
		return c.Org == "" || slices.ContainsFunc(sources, func(s source) bool { return s.id == id })
	})
}

// sourceState is what status shows of either kind of source.
type sourceState struct {
	status, lastError, setupURL     string
	tools, callTimeout, maxInFlight int
	// detail is the table's last column while there is no error.
	detail string
}

func (s source) state() (state sourceState) {
	if rest := s.integration; rest != nil {
		state = sourceState{
			status: string(rest.Status), lastError: optional.Value(rest.LastError), setupURL: rest.SetupURL,
			tools: rest.ToolCount, callTimeout: rest.CallTimeout, maxInFlight: rest.MaxInFlight, detail: rest.BaseURL,
		}
	} else {
		state = serverState(*s.server)
	}
	if state.setupURL != "" && state.status == string(api.ServerStatusCONNECTED) {
		state.status = needsSetup
	}
	state.status = strings.ToLower(state.status)
	return state
}

func serverState(server api.Server) sourceState {
	state := sourceState{
		status: string(server.Status), lastError: optional.Value(server.LastError), setupURL: server.SetupURL,
		callTimeout: server.CallTimeout, maxInFlight: server.MaxInFlight, detail: location(server),
	}
	// Before the setup, a server's one tool is a stand-in.
	if server.SetupURL == "" {
		state.tools = server.ToolCount
	}
	if len(server.Problems) > 0 {
		state.detail = "(" + tools.Counted(len(server.Problems), "problem") + ") " + state.detail
	}
	return state
}

// location is a server's URL or command line, as masked by the gateway.
func location(server api.Server) string {
	if server.Transport == api.TransportSSE {
		return optional.Value(server.EndpointURL)
	}
	return strings.TrimSpace(optional.Value(server.Command) + " " + shellquote.Join(server.Args...))
}

func describe(ctx context.Context, w io.Writer, g *gateway, s source) error {
	var rows table
	state := s.state()
	rows.field("Name", s.name)
	rows.field("Id", s.id)
	rows.field("Kind", string(s.kind()))
	rows.field("Organization", s.org.Name)
	rows.field("Status", state.status)
	rows.field("Last error", state.lastError)
	rows.field("Tools", describeTools(state.tools, s.slug))
	rows.field("Approval", s.describeApproval())
	rows.field("Own endpoint", g.URL+ownEndpoint(s.id))
	if s.server != nil {
		describeServer(&rows, *s.server)
	} else {
		describeIntegration(&rows, *s.integration)
	}
	rows.field("Call timeout", describeSeconds(state.callTimeout))
	rows.field("Calls at once", fmt.Sprint("up to ", state.maxInFlight))
	if err := rows.print(w); err != nil {
		return err
	}
	if err := g.printWaitingApprovals(ctx, w, func(id string) bool { return id == s.id }); err != nil {
		return err
	}
	if s.server != nil {
		printWaitingUpdates(w, s)
		printProblems(w, s.server.Problems)
		printStderr(w, s.server.Stderr)
	}
	return g.printSetup(ctx, w, s.id, state.setupURL)
}

func describeServer(rows *table, server api.Server) {
	if server.Transport == api.TransportSSE {
		rows.field("URL", location(server))
		rows.field("Headers", names(optional.Value(server.Headers)))
		client := optional.Value(server.Oauth)
		rows.field("OAuth client", client.ClientID)
		rows.field("Issuer", client.Issuer)
		rows.field("Scopes", client.Scope)
	} else {
		rows.field("Command", location(server))
		rows.field("Directory", optional.Value(server.Cwd))
		rows.field("Variables", names(optional.Value(server.Env)))
	}
	rows.field("Shared", strconv.FormatBool(server.Shared))
	rows.field("Roots", strconv.FormatBool(server.Roots))
	rows.field("Auto update", strconv.FormatBool(server.AutoUpdate))
	rows.field("Idle timeout", describeSeconds(server.IdleTimeout))
}

func describeIntegration(rows *table, integration api.Integration) {
	if disabled := integration.EndpointCount - integration.ToolCount; disabled > 0 {
		rows.field("Disabled", tools.Counted(disabled, "operation"))
	}
	rows.field("Base URL", integration.BaseURL)
	rows.field("Document", optional.Value(integration.SpecURL))
	rows.field("Auth", strings.ToLower(string(integration.AuthType)))
	auth := optional.Value(integration.AuthConfig)
	rows.field("Key header", auth.APIKeyHeader)
	rows.field("Key parameter", auth.APIKeyQueryParam)
	rows.field("Key cookie", auth.APIKeyCookie)
	rows.field("Headers", names(auth.CustomHeaders))
	rows.field("Token URL", auth.TokenURL)
	rows.field("Scopes", strings.Join(auth.Scopes, " "))
}

// names leaves out the values, which are secrets.
func names(values map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), ", ")
}

func describeTools(n int, slug string) string {
	return tools.Counted(n, "tool") + ", named " + slug + "__*"
}

func describeSeconds(seconds int) string {
	if seconds == 0 {
		return never
	}
	return (time.Duration(seconds) * time.Second).String()
}

func printProblems(w io.Writer, problems []api.ListProblem) {
	if len(problems) > 0 {
		say(w, "Problems:")
	}
	for _, problem := range problems {
		if problem.LeftOut {
			problem.Name += " (left out)"
		}
		say(w, "  %s: %s", problem.Name, problem.Reason)
	}
}

func printStderr(w io.Writer, lines []string) {
	if len(lines) > 0 {
		say(w, "The server's stderr:")
	}
	for _, line := range lines {
		say(w, "  %s", line)
	}
}
