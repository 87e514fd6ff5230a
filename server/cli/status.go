package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

type statusCommand struct {
	manageFlags
	Name string `arg:"" optional:"" name:"server" help:"A slug, name or id."`
}

func (c *statusCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, servers, err := c.list(ctx, data)
	switch {
	case err != nil:
		return err
	case c.Name != "":
		server, err := findServer(servers, c.Name)
		if err != nil {
			return err
		}
		if c.JSON {
			return printJSON(t.out, server)
		}
		return describe(t.out, g, server)
	case c.JSON:
		return printJSON(t.out, servers)
	case len(servers) == 0:
		say(t.out, "The gateway at %s has no servers. Add one with toolyard add or toolyard import.", g.URL)
		return nil
	}
	rows := table{{"SERVER", "STATUS", "TOOLS", "DETAIL"}}
	for _, server := range servers {
		detail := location(server)
		if server.LastError != nil {
			detail = *server.LastError
		} else if len(server.Problems) > 0 {
			detail = "(" + count(len(server.Problems), "problem") + ") " + detail
		}
		rows.add(server.Slug, strings.ToLower(string(server.Status)), strconv.Itoa(len(server.CachedTools)), summary(detail))
	}
	return rows.print(t.out)
}

// location is a server's URL or command line, as masked by the gateway.
func location(server api.Server) string {
	if server.Transport == api.TransportSSE {
		return valueOf(server.EndpointURL)
	}
	return strings.TrimSpace(valueOf(server.Command) + " " + shellquote.Join(server.Args...))
}

func describe(w io.Writer, g *gateway, server api.Server) error {
	var rows table
	field := func(label, value string) {
		if value != "" {
			rows.add(label+":", value)
		}
	}
	names := func(values *map[string]string) string {
		return strings.Join(slices.Sorted(maps.Keys(valueOf(values))), ", ")
	}
	field("Name", server.Name)
	field("Id", server.ID)
	field("Organization", valueOf(server.OrganizationID))
	field("Status", strings.ToLower(string(server.Status)))
	field("Last error", valueOf(server.LastError))
	field("Tools", describeTools(server))
	field("Own endpoint", g.URL+"/mcp/servers/"+server.ID)
	if server.Transport == api.TransportSSE {
		field("URL", location(server))
		field("Headers", names(server.Headers))
	} else {
		field("Command", location(server))
		field("Directory", valueOf(server.Cwd))
		field("Variables", names(server.Env))
	}
	field("Shared", strconv.FormatBool(server.Shared))
	field("Roots", strconv.FormatBool(server.Roots))
	field("Idle timeout", describeSeconds(server.IdleTimeout))
	field("Call timeout", describeSeconds(server.CallTimeout))
	if err := rows.print(w); err != nil {
		return err
	}
	printProblems(w, server.Problems)
	printStderr(w, server.Stderr)
	return nil
}

func describeTools(server api.Server) string {
	return count(len(server.CachedTools), "tool") + ", named " + server.Slug + "__*"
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
