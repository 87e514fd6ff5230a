//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/validate"
)

type compositionCommands struct {
	List    compositionListCommand    `cmd:"" help:"List your compositions and those of your key's organization."`
	Add     compositionAddCommand     `cmd:"" help:"Store a draft from a JSON file."`
	Publish compositionPublishCommand `cmd:"" help:"Check a draft and make it a tool."`
	Call    compositionRunCommand     `cmd:"" name:"run" help:"Call a published composition."`
	Runs    compositionRunsCommand    `cmd:"" help:"List your runs of a composition, or show one with its trace."`
	Remove  compositionRemoveCommand  `cmd:"" help:"Remove a composition and its runs."`
}

func (g *gateway) compositions(ctx context.Context) ([]api.Composition, error) {
	reply, err := decode[api.CompositionList](g.manage.ListCompositions(ctx, &api.ListCompositionsParams{All: new(true)}))
	return reply.Data, err
}

// compositionFlags are for the commands that act on one composition.
type compositionFlags struct {
	apiFlags
	Name string `arg:"" help:"The composition's slug, name or id."`
}

func (f compositionFlags) find(ctx context.Context, data dataDir) (g *gateway, found api.Composition, err error) {
	var all []api.Composition
	if g, err = f.reach(data); err == nil {
		all, err = g.compositions(ctx)
	}
	if err == nil {
		labelOf := func(c api.Composition) label { return label{c.ID, c.Slug, c.Name, c.ToolName} }
		found, err = pick(all, f.Name, labelOf, notFound("composition", f.Name, "composition list"))
	}
	return g, found, err
}

type compositionListCommand struct{ apiFlags }

func (c *compositionListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	all, err := g.compositions(ctx)
	if err != nil {
		return err
	}
	rows := table{{"SLUG", "VERSION", "NODES", "SHARED", "NAME"}}
	for _, each := range all {
		rows.add(each.Slug, versionText(each.Version), strconv.Itoa(len(each.Nodes)), yesOrNo(each.OrganizationID != nil), summary(each.Name))
	}
	return printListing(t.out, c.JSON, all, rows)
}

func versionText(version int) string {
	if version == 0 {
		return "draft"
	}
	return strconv.Itoa(version)
}

type compositionAddCommand struct {
	apiFlags
	File    string  `arg:"" type:"path" help:"A JSON file with name, nodes and edges."`
	Org     orgName `placeholder:"ORG" xor:"where" help:"Share it with this organization. By default it is personal."`
	Replace string  `placeholder:"NAME" xor:"where" help:"Make it the new draft of this composition."`
}

func (c *compositionAddCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	text, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	definition := api.NewComposition{Nodes: api.CompositionNodes{}, Edges: api.CompositionEdges{}}
	if err := validate.Decode(text, &definition); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	stored, err := c.store(ctx, data, definition)
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, stored.Data, "Stored the draft. To make it a tool, run: toolyard composition publish %s", stored.Data.Slug)
}

func (c *compositionAddCommand) store(ctx context.Context, data dataDir, definition api.NewComposition) (none api.CompositionReply, _ error) {
	if c.Replace != "" {
		g, old, err := compositionFlags{c.apiFlags, c.Replace}.find(ctx, data)
		if err != nil {
			return none, err
		}
		return decode[api.CompositionReply](g.manage.UpdateComposition(ctx, old.ID, api.CompositionChange{
			Name: &definition.Name, Description: definition.Description, Tags: definition.Tags, Nodes: &definition.Nodes, Edges: &definition.Edges,
		}))
	}
	g, owner, err := c.reachOwner(ctx, data, c.Org)
	if err != nil {
		return none, err
	}
	definition.OrganizationID = optional.Of(owner.ID)
	return decode[api.CompositionReply](g.manage.CreateComposition(ctx, nil, definition))
}

type compositionPublishCommand struct{ compositionFlags }

func (c *compositionPublishCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, found, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	published, err := decode[api.CompositionReply](g.manage.PublishComposition(ctx, found.ID))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, published.Data, "Published version %d as the tool %s.", published.Data.Version, found.ToolName)
}

type compositionRunCommand struct {
	compositionFlags
	Input []string `arg:"" optional:"" help:"A JSON object, - to read one from stdin, or key=value and key:=JSON pairs."`
}

// Run calls with the mcp key, which leaves the manage key free to decide the run's approvals.
func (c *compositionRunCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	_, found, err := c.find(ctx, data)
	if err != nil {
		return err
	} else if !found.IsPublished {
		return fmt.Errorf("%s is a draft; first run: toolyard composition publish %[1]s", found.Slug)
	}
	return (&callCommand{apiFlags: c.apiFlags, Tool: found.ToolName, Arguments: c.Input}).Run(ctx, t, data)
}

type compositionRunsCommand struct {
	compositionFlags
	ID     string `arg:"" optional:"" help:"A run's id, to show its trace."`
	Cancel bool   `help:"Stop that run first."`
}

func (c *compositionRunsCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, found, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	if c.ID != "" {
		return c.show(ctx, t, g, found.ID)
	} else if c.Cancel {
		return fmt.Errorf("--cancel needs a run's id, from: toolyard composition runs %s", found.Slug)
	}
	runs, err := decode[api.CompositionRunList](g.manage.ListCompositionRuns(ctx, found.ID, nil))
	if err != nil {
		return err
	}
	rows := table{{"ID", "VERSION", "STARTED", "STATUS"}}
	for _, run := range runs.Data {
		rows.add(run.ID, versionText(run.Version), localTime(run.StartedAt), string(run.Status))
	}
	return printListing(t.out, c.JSON, runs.Data, rows)
}

func (c *compositionRunsCommand) show(ctx context.Context, t terminal, g *gateway, compositionID string) error {
	read := g.manage.GetCompositionRun
	if c.Cancel {
		read = g.manage.CancelCompositionRun
	}
	run, err := decode[api.CompositionRunReply](read(ctx, compositionID, c.ID))
	if err != nil {
		return err
	}
	rows := table{{"NODE", "STATUS", "MS", "TOOL", "RESULT"}}
	for _, step := range run.Data.Trace {
		if step.Index != nil {
			step.NodeID += fmt.Sprintf("[%d]", *step.Index)
		}
		rows.add(step.NodeID, string(step.Status), fmt.Sprintf("%.1f", step.DurationMs), step.Tool, summary(step.Error+string(step.Value)))
	}
	if !c.JSON {
		say(t.out, "%s %s%s", run.Data.Status, run.Data.Error, cmp.Or(run.Data.Note, summary(string(run.Data.Output))))
	}
	return printListing(t.out, c.JSON, run.Data, rows)
}

type compositionRemoveCommand struct{ compositionFlags }

func (c *compositionRemoveCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, found, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	done, err := decode[api.DoneReply](g.manage.DeleteComposition(ctx, found.ID))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, done, "Removed %s.", found.Slug)
}
