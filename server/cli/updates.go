//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type updateCommands struct {
	List  updateListCommand  `cmd:"" default:"withargs" help:"List the updates, those that wait first."`
	Show  updateShowCommand  `cmd:"" help:"Show what an update changes."`
	Apply updateApplyCommand `cmd:"" help:"Give clients the definitions that an update shows."`
	Auto  updateAutoCommand  `cmd:"" help:"Choose whether a server's updates apply without review."`
}

type updateListCommand struct {
	apiFlags
	Waiting bool `help:"Leave out the applied ones."`
}

func (c *updateListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	var params api.ListUpdatesParams
	if c.Waiting {
		params.Status = new(api.UpdateStatusWaiting)
	}
	updates, err := decode[api.UpdateList](g.manage.ListUpdates(ctx, &params))
	if err != nil {
		return err
	}
	rows := table{{"ID", "SERVER", "STATUS", "FOR", "DETECTED", "TOOLS"}}
	for _, update := range updates.Data {
		changed := tools.Map(update.Changes, func(change api.ToolChange) string { return change.ToolName })
		rows.add(update.ID, update.ServerSlug, string(update.Status), audience(update), localTime(update.DetectedAt), summary(strings.Join(changed, ", ")))
	}
	return printListing(t.out, c.JSON, updates.Data, rows)
}

func audience(update api.Update) string {
	if update.UserID != nil {
		return "you"
	}
	return "all"
}

type updateShowCommand struct {
	apiFlags
	ID string `arg:"" help:"The id, from updates list or status."`
}

func (c *updateShowCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	found, err := decode[api.UpdateList](g.manage.ListUpdates(ctx, &api.ListUpdatesParams{UpdateID: &c.ID}))
	if err != nil {
		return err
	} else if len(found.Data) == 0 || found.Data[0].ID != c.ID {
		return notFound("update", c.ID, "updates")
	}
	update := found.Data[0]
	if c.JSON {
		return printJSON(t.out, update)
	}
	say(t.out, "Update of %s for %s, detected %s: %s", update.ServerSlug, audience(update), localTime(update.DetectedAt), update.Status)
	for _, change := range update.Changes {
		fmt.Fprintf(t.out, "\n%s: %s\n", wire.Revealed(change.ToolName), wire.Revealed(change.Summary))
		printDiff(t.out, change)
	}
	if update.Status == api.UpdateStatusWaiting {
		fmt.Fprintln(t.out)
		say(t.out, "To apply it, run: toolyard updates apply %s", update.ID)
	}
	return nil
}

func printDiff(w io.Writer, change api.ToolChange) {
	for _, difference := range wire.Differences(wire.Value(change.OldDef), wire.Value(change.NewDef)) {
		for i, value := range []wire.Value{difference.Before, difference.After} {
			if value != nil {
				fmt.Fprintf(w, "  %c %s: %s\n", "-+"[i], wire.Revealed(difference.Path), legibleLine(value))
			}
		}
	}
}

type updateApplyCommand struct {
	apiFlags
	ID    string   `arg:"" help:"The id, from updates list or status."`
	Tools []string `arg:"" optional:"" name:"tool" help:"Apply only the changes of these tools, by the server's own names."`
}

func (c *updateApplyCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	reply, err := decode[api.UpdateOutcomeReply](g.manage.ApplyUpdate(ctx, api.UpdateChoice{UpdateID: c.ID, ToolNames: c.Tools}))
	if err != nil {
		return err
	}
	var rest string
	if id := reply.Data.RemainingUpdateID; id != "" {
		rest = " The rest waits as " + id + "."
	}
	err = printDone(t.out, c.JSON, reply.Data, "Applied %s.%s", tools.Counted(reply.Data.ChangesApplied, "change"), rest)
	return errors.Join(append(tools.Map(reply.Data.Errors, errors.New), err)...)
}

type updateAutoCommand struct {
	manageFlags
	Name    string `arg:"" help:"The slug, name or id of a server."`
	Setting string `arg:"" enum:"on,off" name:"on-or-off" help:"On also applies what waits."`
}

func (c *updateAutoCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, found, err := c.find(ctx, data, []string{c.Name})
	if err != nil {
		return err
	}
	s := found[0]
	if s.kind() != kindMCP {
		return fmt.Errorf("%s is %s, which changes only on refresh", s.slug, s.noun())
	}
	reply, err := decode[api.ServerReply](g.manage.UpdateServer(ctx, s.id, api.ServerChange{AutoUpdate: new(c.Setting == "on")}))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, reply.Data, "Automatic updates of %s are %s.", s.slug, c.Setting)
}

func printWaitingUpdates(w io.Writer, sources ...source) {
	for _, s := range sources {
		if s.server == nil {
			continue
		}
		for _, id := range s.server.WaitingUpdates {
			say(w, "An update of %s waits. Run: toolyard updates show %s", s.slug, id)
		}
	}
}
