//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type addCommand struct {
	Name    string   `arg:"" optional:"" help:"The name of the server or REST API, which --from can supply. Its tools are prefixed with a slug made from it."`
	Command []string `arg:"" optional:"" name:"url-or-command" help:"An MCP server's URL, or after -- a command and its arguments."`

	Header      []string           `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the URL or the REST API."`
	BearerEnv   string             `placeholder:"VAR" help:"Send this variable's value as a bearer token, or with '{{user.NAME}}', each user's own."`
	CallTimeout string             `placeholder:"2m" help:"Fail a call after this long without progress (default 2m)."`
	MaxInFlight *int               `placeholder:"N" help:"Refuse a call while it has this many under way (default 1024)."`
	Approval    *api.ApprovalLevel `xor:"approval" enum:"none,destructive,writes,all" placeholder:"LEVEL" help:"Which calls are held for approval: ${enum} (default: writes for a REST API, destructive for an organization's server, else none)."`
	Org         orgName            `placeholder:"ORG" help:"Share it with this organization. By default it is personal."`
	apiFlags
	clientFlags `group:"For an OAuth client, of a URL or a REST API"`
	mcpFlags    `group:"For an MCP server"`
	restFlags   `group:"For a REST API"`
	fromFlags   `group:"For an entry of the directory"`
}

// mcpFlags are add's flags for an MCP server.
type mcpFlags struct {
	URL         string   `placeholder:"URL" help:"The URL of a remote server."`
	Issuer      string   `placeholder:"URL" help:"The authorization server that --client-id belongs to (default: the first that the server names)."`
	Env         []string `short:"e" sep:"none" placeholder:"NAME[=VALUE]" help:"A variable for the command. A bare name takes its value from this shell."`
	Cwd         string   `placeholder:"DIR" help:"Where the command starts."`
	Shared      bool     `help:"Let all users share one child or session."`
	Roots       bool     `help:"Offer clients' roots to the server."`
	AutoUpdate  *bool    `negatable:"" help:"Apply changes in its tools without review (default: only for a personal server)."`
	IdleTimeout string   `placeholder:"10m|never" help:"Stop the server after this long without use (default 10m)."`
	NoConnect   bool     `help:"Register the server and leave it disconnected."`
}

func (f mcpFlags) given() []string {
	return givenFlags(map[string]bool{
		"--url": f.URL != "", "--env": f.Env != nil, "--cwd": f.Cwd != "", "--shared": f.Shared, "--roots": f.Roots,
		"--idle-timeout": f.IdleTimeout != "", "--no-connect": f.NoConnect, "--issuer": f.Issuer != "", "--auto-update": f.AutoUpdate != nil,
	})
}

const (
	never = "never"
	// undoLimit bounds the removal of a server that did not connect, which goes on after an interrupt.
	undoLimit = 10 * time.Second
)

func (c *addCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	switch {
	case c.From != "":
		return c.addFrom(ctx, t, data)
	case c.Via != "" || c.Input != nil || c.Yes:
		return errors.New("--via, --input and --yes need --from ID")
	case c.Name == "":
		return errors.New("give a name, as in toolyard add NAME URL, or an entry of the directory with --from ID")
	case c.OpenAPI != nil:
		return c.addIntegration(ctx, t, data)
	}
	return c.addServer(ctx, t, data)
}

// reachIfNameIsFree also returns the organization to add to, which is the zero value for a personal source.
func (c *addCommand) reachIfNameIsFree(ctx context.Context, data dataDir) (g *gateway, owner api.Organization, err error) {
	g, orgs, err := c.reachOrganizations(ctx, data)
	if err == nil {
		orgs, err = orgs.narrow(c.Org)
	}
	if err != nil {
		return nil, owner, err
	}
	if c.Org != "" {
		owner = orgs[0]
	}
	sources, err := g.sources(ctx, orgs, false)
	for _, other := range sources {
		if strings.EqualFold(other.name, c.Name) || other.slug == c.Name {
			failure := tools.Errorf(tools.CodeBadRequest, "%s named %q exists", other.noun(), c.Name)
			if other.org.ID != "" {
				return nil, owner, failure.WithHint("It belongs to %s. Choose another name.", other.org.Name)
			}
			return nil, owner, failure.WithHint("Choose another name, or first run: toolyard remove %s", other.slug)
		}
	}
	return g, owner, err
}

func (c *addCommand) addServer(ctx context.Context, t terminal, data dataDir) error {
	definition, err := c.definition()
	if err != nil {
		return err
	}
	g, owner, err := c.reachIfNameIsFree(ctx, data)
	if err != nil {
		return err
	}
	return c.register(ctx, t, g, owner, definition)
}

func (c *addCommand) register(ctx context.Context, t terminal, g *gateway, owner api.Organization, definition api.NewServer) error {
	definition.OrganizationID = optional.Of(owner.ID)
	reply, err := decode[api.ServerReply](g.manage.CreateServer(ctx, nil, definition))
	if err != nil {
		return err
	}
	server := reply.Data
	if !c.NoConnect {
		if reply, err = decode[api.ServerReply](g.manage.ConnectServer(ctx, server.ID)); err != nil {
			return undoAdd(ctx, t, g, server, err)
		}
		server = reply.Data
	}
	return c.printAdded(ctx, t, g, owner, server)
}

func (c *addCommand) printAdded(ctx context.Context, t terminal, g *gateway, owner api.Organization, server api.Server) error {
	switch {
	case c.JSON:
		return printJSON(t.out, server)
	case c.NoConnect:
		say(t.out, "Added %s. To start it, run: toolyard connect %[1]s", server.Slug)
	case server.SetupURL != "":
		say(t.out, "Added %s. Each user gets its tools after connecting their own account.", server.Slug)
	default:
		say(t.out, "Added %s. Clients see %s", server.Slug, describeTools(len(server.CachedTools), server.Slug))
		printHeldTools(t.out, source{slug: server.Slug, server: &server})
		printProblems(t.out, server.Problems)
	}
	printSharing(t.out, owner)
	return g.printSetup(ctx, t.out, server.ID, server.SetupURL)
}

func printSharing(w io.Writer, owner api.Organization) {
	if owner.Current {
		say(w, "It is shared with %s.", owner.Name)
	} else if owner.ID != "" {
		say(w, "It is shared with %s, which is not your key's organization. For a key that calls it, run: toolyard key create --org %s", owner.Name, owner.ID)
	}
}

// undoAdd shows why a server did not connect and removes it, so that a corrected command can follow.
func undoAdd(ctx context.Context, t terminal, g *gateway, server api.Server, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoLimit)
	defer cancel()
	if failed, err := decode[api.ServerReply](g.manage.GetServer(ctx, server.ID)); err == nil {
		printStderr(t.err, failed.Data.Stderr)
	}
	failure := tools.Errorf(tools.CodeConnectFailed, "%v", cause)
	if _, err := decode[api.DoneReply](g.manage.DeleteServer(ctx, server.ID)); err != nil {
		return failure.WithHint("It is still registered. Run: toolyard remove %s", server.Slug)
	} else if server.Provider != "" {
		return failure.WithHint("Nothing was added.")
	}
	return failure.WithHint("Nothing was added. Correct the command, or keep it as it is with --no-connect.")
}

func (c *addCommand) definition() (definition api.NewServer, err error) {
	if flags := c.restFlags.given(); len(flags) > 0 {
		return definition, fmt.Errorf("flags for a REST API need --openapi FILE_OR_URL: %s", strings.Join(flags, ", "))
	}
	words, target := c.Command, c.URL
	if target == "" && len(words) > 0 && strings.Contains(words[0], "://") {
		target, words = words[0], words[1:]
	}
	switch {
	case (target == "") == (len(words) == 0):
		err = errors.New("give either a URL or a command: toolyard add NAME URL, or toolyard add NAME -- COMMAND ARGS; a REST API takes --openapi")
	case target != "":
		definition, err = c.remote(target, nil)
	default:
		definition, err = c.program(words, nil)
	}
	if err != nil {
		return definition, err
	}
	return c.withSettings(definition)
}

func (c *addCommand) withSettings(definition api.NewServer) (_ api.NewServer, err error) {
	definition.Name, definition.AutoUpdate, definition.Approval = c.Name, c.AutoUpdate, c.Approval
	definition.Shared, definition.Roots = optional.Of(c.Shared), optional.Of(c.Roots)
	if c.IdleTimeout == never {
		definition.IdleTimeout = new(0)
	} else if definition.IdleTimeout, err = parseSeconds("--idle-timeout", c.IdleTimeout); err != nil {
		return definition, err
	}
	definition.MaxInFlight = c.MaxInFlight
	definition.CallTimeout, err = parseSeconds("--call-timeout", c.CallTimeout)
	return definition, err
}

// remote defines a server at a URL. The flags' headers replace those that it is given.
func (c *addCommand) remote(target string, planned map[string]string) (api.NewServer, error) {
	if len(c.Env) > 0 || c.Cwd != "" {
		return api.NewServer{}, errors.New("--env and --cwd are for a command; a URL takes --header and --bearer-env")
	}
	headers, err := parseHeaders(c.Header)
	if err != nil {
		return api.NewServer{}, err
	}
	if c.BearerEnv != "" {
		token, err := secretFrom("--bearer-env", c.BearerEnv)
		if err != nil {
			return api.NewServer{}, err
		}
		headers["Authorization"] = "Bearer " + token
	}
	for name, value := range planned {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(headers)), func(given string) bool { return strings.EqualFold(given, name) }) {
			headers[name] = value
		}
	}
	client, err := c.upstreamClient(headers)
	return api.NewServer{Transport: api.TransportSSE, EndpointURL: &target, Headers: new(api.Headers(headers)), Oauth: client}, err
}

// program defines a server that is a command. The flags' variables replace those that it is given.
func (c *addCommand) program(words []string, planned map[string]string) (api.NewServer, error) {
	if len(c.Header) > 0 || c.BearerEnv != "" {
		return api.NewServer{}, errors.New("--header and --bearer-env are for a URL; a command takes --env")
	}
	if flags := c.signInFlags(); len(flags) > 0 {
		return api.NewServer{}, fmt.Errorf("a command does not sign in by OAuth, so it takes no %s", strings.Join(flags, " or "))
	}
	env, err := parseAssignments("--env", c.Env)
	if err != nil {
		return api.NewServer{}, err
	}
	program := clientconfig.Program{Argv: words, Env: map[string]string{}, Dir: c.Cwd}
	maps.Copy(program.Env, planned)
	maps.Copy(program.Env, env)
	if c.Server == "" {
		dir, err := absolutePath(c.Cwd)
		if err != nil {
			return api.NewServer{}, err
		}
		if c.Cwd != "" {
			program.Dir = dir
		}
		if err := program.Resolve(dir); err != nil {
			return api.NewServer{}, err
		}
	}
	return program.Definition(), nil
}

// parseAssignments reads NAME=VALUE words. A bare name takes its value from the environment.
func parseAssignments(flag string, words []string) (map[string]string, error) {
	values := map[string]string{}
	for _, word := range words {
		name, value, given := strings.Cut(word, "=")
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, fmt.Errorf("%s %s: that variable is not set; export it, or write %[2]s=VALUE", flag, name)
			}
		}
		values[name] = value
	}
	return values, nil
}

// parseSeconds rounds up, since zero has a meaning of its own. It returns nil for no text.
func parseSeconds(flag, text string) (*int, error) {
	if text == "" {
		return nil, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return nil, fmt.Errorf("%s takes a duration such as 90s or 10m, not %q", flag, text)
	}
	return new(int(math.Ceil(duration.Seconds()))), nil
}
