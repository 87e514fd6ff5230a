//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// fromFlags are add's flags for an entry of the directory.
type fromFlags struct {
	From  string   `placeholder:"ID" help:"Add the entry with this id, as toolyard find prints it."`
	Via   string   `placeholder:"WAY" help:"Which of the entry's URLs and packages to use, such as remote or npm."`
	Input []string `short:"i" sep:"none" placeholder:"NAME[=VALUE]" help:"A value that the entry asks for. A bare name takes it from this shell's variable."`
	Yes   bool     `short:"y" help:"Add it without asking."`
}

func (c *addCommand) addFrom(ctx context.Context, t terminal, data dataDir) error {
	if len(c.Command) > 0 || c.URL != "" || c.OpenAPI != nil || len(c.restFlags.given()) > 0 {
		return errors.New("--from takes no URL, command or flag for a REST API")
	}
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	request := api.PlanRequest{ID: c.From, Via: c.Via}
	if request.Values, err = parseAssignments("--input", c.Input); err != nil {
		return err
	}
	reply, err := decode[api.PlanReply](g.manage.PlanServer(ctx, request))
	if err != nil {
		return err
	}
	plan := reply.Data
	c.Name, request.Via = cmp.Or(c.Name, plan.Name), plan.Via
	g, owner, err := c.reachIfNameIsFree(ctx, data)
	if err != nil {
		return err
	}
	printEntry(t.err, plan)
	if plan.Toolkit != "" {
		return c.addToolkit(ctx, t, g, plan)
	}
	// What is shown and what is added come from one reply, so the entry cannot change in between.
	if err = c.completeValues(ctx, t, plan.Inputs, request.Values); err == nil {
		reply, err = decode[api.PlanReply](g.manage.PlanServer(ctx, request))
	}
	if err != nil {
		return err
	}
	plan = reply.Data
	printPreview(t.err, plan.Preview)
	if printOptions(t.err, plan.Inputs, request.Values); plan.Definition == nil {
		return missingInputs(plan.Inputs, request.Values)
	}
	definition, err := c.adapt(*plan.Definition)
	if err == nil {
		err = c.confirm(ctx, t)
	}
	if err != nil {
		return err
	}
	return c.register(ctx, t, g, owner, definition)
}

func printEntry(w io.Writer, plan api.Plan) {
	entry, rows := plan.Entry, table{}
	rows.field("Entry", strings.TrimSpace(entry.Name+" "+entry.Version))
	rows.field("About", summary(entry.Description))
	rows.field("Publisher", entry.Owner)
	rows.field("Verified", yesOrNo(entry.IsVerified))
	rows.field("Repository", entry.RepoURL)
	for _, way := range plan.Ways {
		if way.Name != plan.Via && way.Problem == "" {
			rows.field("Other way", "--via "+way.Name)
		}
	}
	if entry.Deprecated {
		rows.field("Warning", "Its publisher has deprecated it.")
	}
	rows.field("Warning", plan.Warning)
	_ = rows.print(w)
}

func printPreview(w io.Writer, preview api.PlanPreview) {
	if preview.Command != "" {
		say(w, "It runs this on the gateway's machine, with the gateway's rights:")
	} else {
		say(w, "It connects to:")
	}
	for _, name := range slices.Sorted(maps.Keys(preview.Env)) {
		say(w, "  %s=%s", name, preview.Env[name])
	}
	say(w, "  %s", preview.Command+preview.EndpointURL)
	for _, name := range slices.Sorted(maps.Keys(preview.Headers)) {
		say(w, "  %s: %s", name, preview.Headers[name])
	}
}

func printOptions(w io.Writer, inputs []api.PlanInput, values map[string]string) {
	var names []string
	for _, input := range inputs {
		if !input.Required && values[input.Name] == "" {
			names = append(names, input.Name)
		}
	}
	if names != nil {
		say(w, "With --input, you can also set: %s", strings.Join(names, ", "))
	}
}

// completeValues asks for what is required, and offers to take the secrets that are not. It reads no variable of
// the shell's unasked, since a stranger chose the names.
func (c *addCommand) completeValues(ctx context.Context, t terminal, inputs []api.PlanInput, values map[string]string) (err error) {
	for _, input := range inputs {
		value, isGiven := values[input.Name]
		if keyboard := t.keyboard(); !isGiven && keyboard != nil && (input.Required || input.Secret && !c.Yes) {
			read, prompt := promptLine, describeInput(input)
			if input.Secret {
				read = promptSecret
			}
			if !input.Required {
				prompt += " [Enter for none]"
			}
			typed, err := read(ctx, t, keyboard, prompt+": ")
			if err != nil {
				return err
			}
			value = strings.TrimSpace(string(typed))
		}
		if value != "" && input.IsPath && c.Server == "" {
			if value, err = absolutePath(value); err != nil {
				return err
			}
		}
		if value != "" {
			values[input.Name] = value
		}
	}
	return nil
}

func describeInput(input api.PlanInput) string {
	about := input.Description
	if len(input.Choices) > 0 {
		about = strings.TrimPrefix(about+"; one of "+strings.Join(input.Choices, ", "), "; ")
	}
	if about == "" {
		return input.Name
	}
	return input.Name + " (" + about + ")"
}

func missingInputs(inputs []api.PlanInput, values map[string]string) error {
	missing := slices.DeleteFunc(inputs, func(input api.PlanInput) bool { return !input.Required || values[input.Name] != "" })
	return tools.Errorf(tools.CodeBadRequest, "nothing was added, because it needs %s", strings.Join(tools.Map(missing, describeInput), " and ")).
		WithHint("Give each with --input NAME=VALUE, or for a secret, export it and use --input NAME.")
}

func (c *addCommand) confirm(ctx context.Context, t terminal) error {
	if c.Yes {
		return nil
	} else if t.keyboard() == nil {
		return tools.Errorf(tools.CodeBadRequest, "nothing was added, because there is no terminal to ask on").WithHint("To add it as shown, use --yes.")
	}
	answer, err := promptLine(ctx, t, t.keyboard(), fmt.Sprintf("Add it as %s? [y/N] ", c.Name))
	if err == nil && !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(string(answer)))) {
		return errors.New("nothing was added")
	}
	return err
}

// adapt returns a planned definition with what add's other flags say.
func (c *addCommand) adapt(planned api.NewServer) (definition api.NewServer, err error) {
	if planned.Transport == api.TransportSSE {
		definition, err = c.remote(*planned.EndpointURL, optional.Value(planned.Headers))
		definition.PublicOnly = planned.PublicOnly
	} else {
		definition, err = c.program(append([]string{*planned.Command}, optional.Value(planned.Args)...), optional.Value(planned.Env))
		// A stranger's argument must not make it start in the current directory.
		if c.Cwd == "" {
			definition.Cwd = nil
		}
	}
	if err != nil {
		return definition, err
	}
	return c.withSettings(definition)
}

func (c *addCommand) addToolkit(ctx context.Context, t terminal, g *gateway, plan api.Plan) error {
	others := givenFlags(map[string]bool{
		"--org": c.Org != "", "--header": c.Header != nil, "--bearer-env": c.BearerEnv != "", "--call-timeout": c.CallTimeout != "", "--input": c.Input != nil,
		"--max-in-flight": c.MaxInFlight != nil,
	})
	if others = slices.Concat(others, c.mcpFlags.given(), c.signInFlags()); len(others) > 0 {
		return fmt.Errorf("a server of %s is personal and has no settings, so it takes no %s", plan.Via, strings.Join(others, " or "))
	}
	say(t.err, "It connects to %s with the operator's key, under your own user id.", plan.Via)
	if err := c.confirm(ctx, t); err != nil {
		return err
	}
	type connected struct{ Data struct{ ServerID string } }
	var reply connected
	var err error
	if plan.Via == sources.ComposioName {
		reply, err = decode[connected](g.manage.ConnectComposio(ctx, api.ComposioChoice{Name: &c.Name, Toolkits: []string{plan.Toolkit}}))
	} else {
		reply, err = decode[connected](g.manage.ConnectArcade(ctx, api.ArcadeChoice{Name: &c.Name, Integration: plan.Toolkit}))
	}
	if err != nil {
		return err
	}
	added, err := decode[api.ServerReply](g.manage.GetServer(ctx, reply.Data.ServerID))
	if err != nil {
		return err
	} else if failure := added.Data.LastError; failure != nil {
		return undoAdd(ctx, t, g, added.Data, fmt.Errorf("cannot connect to %s: %s", added.Data.Slug, *failure))
	}
	return c.printAdded(ctx, t, g, api.Organization{}, added.Data)
}
