//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/configfile"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type applyCommand struct {
	apiFlags
	File   string  `short:"f" default:"toolyard.yaml" placeholder:"FILE" help:"The configuration file, or - for stdin (default ${default})."`
	Org    orgName `placeholder:"ORG" help:"Apply it to this organization, whichever the file names."`
	DryRun bool    `help:"Check the file and show what would change."`
	Prune  bool    `help:"Remove the owner's entries that the file's sections lack."`
}

func (c *applyCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	file, err := c.read(ctx, t)
	if err != nil {
		return err
	} else if !file.Ended {
		// What is left of an entry would be applied with defaults for the rest, such as no approval.
		return tools.Errorf(tools.CodeBadRequest, "nothing was changed, since %s may be cut off", c.File).WithHint("If it is whole, end it with a line of three dots: ...")
	}
	request := api.ConfigurationRequest{Configuration: file.Configuration, Secrets: file.Secrets, DryRun: c.DryRun, Prune: c.Prune}
	if request.Documents, err = c.readDocuments(t, file); err != nil {
		return err
	}
	g, owner, err := c.reachOwner(ctx, data, cmp.Or(c.Org, orgName(file.Configuration.Organization)))
	if err != nil {
		return err
	}
	request.OrganizationID = optional.Of(owner.ID)
	reply, err := decode[api.ConfigurationOutcomeReply](g.manage.ApplyConfiguration(ctx, nil, request))
	if refusal, ok := errors.AsType[*tools.Error](err); ok && len(refusal.Fields) > 0 {
		return file.Explain(refusal.Fields)
	} else if err != nil && !c.DryRun && (!ok || refusal.Code == tools.CodeUnavailable) {
		return fmt.Errorf("%w\nThe gateway may have made some of the changes. --dry-run shows what is left, and applying again finishes", err)
	} else if err != nil {
		return err
	}
	return c.report(t, owner, reply.Data)
}

func (c *applyCommand) read(ctx context.Context, t terminal) (*configfile.File, error) {
	in := t.in
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.File, withoutPath(err))
		}
		defer file.Close()
		in = file
	}
	text, err := readAll(ctx, io.LimitReader(in, configfile.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", c.File, withoutPath(err))
	} else if len(text) > configfile.MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", c.File, configfile.MaxSize>>20)
	}
	return configfile.Read(c.File, text, os.Getenv)
}

// readDocuments reads those that the file names by a path, which starts at its own folder.
func (c *applyCommand) readDocuments(t terminal, file *configfile.File) (map[string]api.DocumentSource, error) {
	documents, problems, apis := map[string]api.DocumentSource{}, map[string][]string{}, optional.Value(file.Configuration.Apis)
	for _, slug := range slices.Sorted(maps.Keys(apis)) {
		path := wire.Text(wire.Value(apis[slug].Document))
		if path == "" || strings.Contains(path, "://") || path == secret.Redacted {
			continue
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(c.File), path)
		}
		source, err := uploadDocument(t, path)
		if documents[slug] = source; err != nil {
			problems["apis."+slug+".document"] = []string{"is no URL, and toolyard " + err.Error()}
		}
	}
	if len(problems) > 0 {
		return nil, file.Explain(problems)
	}
	return documents, nil
}

func (c *applyCommand) report(t terminal, owner api.Organization, outcome api.ConfigurationOutcome) error {
	done, failed := map[api.ConfigurationAction]int{}, 0
	for _, step := range outcome.Steps {
		if step.Error != "" {
			failed++
		} else {
			done[step.Action]++
		}
	}
	if c.JSON {
		if err := printJSON(t.out, outcome); err != nil {
			return err
		}
	} else {
		c.printOutcome(t, owner, outcome, done)
	}
	if failed > 0 {
		return tools.Errorf(tools.CodeBadRequest, "%d of %s could not be done", failed, tools.Counted(len(outcome.Steps), "step")).
			WithHint("The others stand. Apply the file again to finish.")
	}
	return nil
}

func (c *applyCommand) printOutcome(t terminal, owner api.Organization, outcome api.ConfigurationOutcome, done map[api.ConfigurationAction]int) {
	for _, step := range outcome.Steps {
		printStep(t.out, step)
	}
	whose := "Your personal entries"
	if owner.ID != "" {
		whose = "Organization " + owner.Name
	}
	format := "%s: %d created, %d updated, %d removed, %d unchanged."
	if c.DryRun {
		format = "%s: %d to create, %d to update, %d to remove, %d unchanged. This was a dry run."
	}
	say(t.out, format, whose, done[api.ConfigurationActionCreate], done[api.ConfigurationActionUpdate], done[api.ConfigurationActionRemove], outcome.Unchanged)
	if len(outcome.Unlisted) > 0 {
		say(t.out, "Not in the file, and left alone: %s", tools.Shorten(strings.Join(outcome.Unlisted, ", "), 500))
	}
	for _, warning := range outcome.Warnings {
		say(t.err, "Warning: %s", warning)
	}
}

func printStep(w io.Writer, step api.ConfigurationStep) {
	switch {
	case step.Error != "":
		say(w, "%s %s: NOT DONE: %s", step.Action, step.Path, step.Error)
	case step.Effect != "":
		say(w, "%s %s (%s)", step.Action, step.Path, step.Effect)
	default:
		say(w, "%s %s", step.Action, step.Path)
	}
	// A value is shown whole, or a change near its end would not be seen.
	show := func(value api.RawValue) string {
		return strings.NewReplacer(`"`+secret.Redacted+`"`, "(secret)", secret.Redacted, "(secret)").Replace(legibleLine(wire.Value(value)))
	}
	for _, change := range step.Changes {
		switch {
		case strings.HasPrefix(change.Field, "operations "):
			say(w, "  ~ %s: %s", change.Field, tools.Shorten(show(change.To), 500))
		case change.From == nil:
			say(w, "  + %s: %s", change.Field, show(change.To))
		case change.To == nil:
			say(w, "  - %s: %s", change.Field, show(change.From))
		case show(change.From) == show(change.To):
			say(w, "  ~ %s: %s has changed", change.Field, show(change.To))
		default:
			say(w, "  ~ %s: %s -> %s", change.Field, show(change.From), show(change.To))
		}
	}
}
