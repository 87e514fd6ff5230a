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
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type toolsetCommands struct {
	List   toolsetListCommand   `cmd:"" default:"withargs" help:"List your toolsets and those of your organizations."`
	Show   toolsetShowCommand   `cmd:"" help:"Show a toolset's URL, its rules and the tools that it has now."`
	Create toolsetCreateCommand `cmd:"" help:"Give a chosen set of tools an endpoint of its own."`
	Update toolsetUpdateCommand `cmd:"" help:"Add to a toolset's rules, or take some out."`
	Delete toolsetDeleteCommand `cmd:"" help:"Delete a toolset and the keys that are confined to it."`
}

// toolsetName is empty only if it was left out, so that a script's unset variable does not open every tool.
type toolsetName string

func (n *toolsetName) UnmarshalText(text []byte) error {
	if *n = toolsetName(text); *n == "" {
		return errors.New("the toolset's name is empty")
	}
	return nil
}

// toolsetFlags are for the commands that look toolsets up.
type toolsetFlags struct {
	apiFlags
	Org orgName `placeholder:"ORG" help:"Leave out your other organizations' toolsets."`
}

func (f toolsetFlags) list(ctx context.Context, data dataDir) (*gateway, organizations, []api.Toolset, error) {
	g, all, err := f.reachOrganizations(ctx, data)
	if err != nil {
		return nil, nil, nil, err
	}
	chosen, err := all.narrow(f.Org)
	if err != nil {
		return nil, nil, nil, err
	}
	sets, err := decode[api.ToolsetList](g.manage.ListToolsets(ctx))
	return g, all, slices.DeleteFunc(sets.Data, func(set api.Toolset) bool {
		return set.OrganizationID != nil && !slices.ContainsFunc(chosen, func(org api.Organization) bool { return org.ID == *set.OrganizationID })
	}), err
}

func toolsetOwner(set api.Toolset, orgs organizations) string {
	if set.OrganizationID == nil {
		return personalOwner
	}
	return orgs.name(*set.OrganizationID)
}

// toolsetTarget is for the commands that act on one toolset.
type toolsetTarget struct {
	toolsetFlags
	Name string `arg:"" help:"The toolset's name or id."`
}

func (c toolsetTarget) find(ctx context.Context, data dataDir) (g *gateway, orgs organizations, set api.Toolset, err error) {
	g, orgs, sets, err := c.list(ctx, data)
	if err == nil {
		set, err = pick(sets, c.Name, func(set api.Toolset) label {
			return label{id: set.ID, name: set.Name, note: toolsetOwner(set, orgs)}
		}, notFound("toolset", c.Name, "toolset list"))
	}
	return g, orgs, set, err
}

type toolsetListCommand struct{ toolsetFlags }

func (c *toolsetListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	_, orgs, sets, err := c.list(ctx, data)
	if err != nil {
		return err
	}
	rows := table{{"NAME", "TOOLS", "MODE", "READ-ONLY", "OWNER", "URL"}}
	for _, set := range sets {
		rows.add(set.Name, strconv.Itoa(len(set.Tools)), string(set.Mode), yesOrNo(set.ReadOnly), toolsetOwner(set, orgs), set.URL)
	}
	return printListing(t.out, c.JSON, sets, rows)
}

type toolsetShowCommand struct{ toolsetTarget }

func (c *toolsetShowCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, orgs, found, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	reply, err := decode[api.ToolsetReply](g.manage.GetToolset(ctx, found.ID))
	if err != nil {
		return err
	}
	set := reply.Data
	defer warnOfIdleRules(t.err, set)
	if c.JSON {
		return printJSON(t.out, set)
	}
	return describeToolset(t.out, set, orgs)
}

func describeToolset(w io.Writer, set api.Toolset, orgs organizations) error {
	var rows table
	rows.field("Name", set.Name)
	rows.field("Id", set.ID)
	rows.field("Owner", toolsetOwner(set, orgs))
	rows.field("URL", set.URL)
	rows.field("Description", set.Description)
	rows.field("Mode", string(set.Mode))
	rows.field("Read-only", yesOrNo(set.ReadOnly))
	rows.field("Include", strings.Join(set.Include, " "))
	rows.field("Exclude", strings.Join(set.Exclude, " "))
	for _, tool := range slices.Sorted(maps.Keys(set.Aliases)) {
		rows.field("Alias", tool+"="+set.Aliases[tool])
	}
	for _, tool := range slices.Sorted(maps.Keys(set.Descriptions)) {
		rows.field("Describe", tool+"="+set.Descriptions[tool])
	}
	rows.field("Tools", strconv.Itoa(len(set.Tools)))
	err := rows.print(w)
	for _, tool := range set.Tools {
		say(w, "  %s", tool)
	}
	return err
}

// ruleFlags change a toolset's rules. What they do not name stays.
type ruleFlags struct {
	Include     []string `sep:"none" placeholder:"PATTERN" help:"Take a source by its slug, or tools by a name in which * stands for any text."`
	Exclude     []string `sep:"none" placeholder:"PATTERN" help:"Leave these out, whatever is included."`
	Alias       []string `sep:"none" placeholder:"TOOL=NAME" help:"Offer a tool under another name. TOOL= removes the alias."`
	Describe    []string `sep:"none" placeholder:"TOOL=TEXT" help:"Replace a tool's description. TOOL= restores it."`
	Description *string  `placeholder:"TEXT" help:"What clients are told about the whole set."`
	ReadOnly    *bool    `negatable:"" help:"Leave out every tool that does not declare itself read-only."`
	Search      *bool    `negatable:"" help:"List only search_tools and call_tool, which reach the set's tools."`
}

// change holds only the fields that the flags touch.
func (f ruleFlags) change(set api.Toolset) (change api.ToolsetChange, err error) {
	change = api.ToolsetChange{
		Include: withPatterns(set.Include, f.Include), Exclude: withPatterns(set.Exclude, f.Exclude), Description: f.Description, ReadOnly: f.ReadOnly,
	}
	if f.Search != nil {
		if change.Mode = new(api.ToolsetModeList); *f.Search {
			change.Mode = new(api.ToolsetModeSearch)
		}
	}
	if change.Aliases, err = withTexts(set.Aliases, "--alias", f.Alias); err == nil {
		change.Descriptions, err = withTexts(set.Descriptions, "--describe", f.Describe)
	}
	return change, err
}

// withPatterns returns nil if there is nothing to add.
func withPatterns(patterns, more api.ToolPatterns) *api.ToolPatterns {
	if len(more) == 0 {
		return nil
	}
	patterns = slices.Clone(patterns)
	for _, pattern := range more {
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return &patterns
}

// withTexts applies TOOL=TEXT words, of which an empty text removes. It returns nil if there are none.
func withTexts[Texts ~map[string]string](texts Texts, flag string, words []string) (*Texts, error) {
	if len(words) == 0 {
		return nil, nil
	}
	changed := Texts{}
	maps.Copy(changed, texts)
	for _, word := range words {
		tool, text, ok := strings.Cut(word, "=")
		switch {
		case !ok || tool == "":
			return nil, fmt.Errorf("%s takes a tool's name, = and the new text, not %q", flag, word)
		case text != "":
			changed[tool] = text
		case texts[tool] == "":
			return nil, fmt.Errorf("%s %s: the toolset has nothing to remove for that tool", flag, word)
		default:
			delete(changed, tool)
		}
	}
	return &changed, nil
}

type toolsetCreateCommand struct {
	apiFlags
	Name string  `arg:"" help:"Lower-case letters, digits, - and _. It ends the URL, and cannot be changed."`
	Org  orgName `placeholder:"ORG" help:"Share it with this organization. By default it is personal."`
	ruleFlags
}

func (c *toolsetCreateCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	rules, err := c.change(api.Toolset{})
	if err != nil {
		return err
	} else if rules.Include == nil {
		return errors.New("a toolset needs --include with a source's slug, a tool's name or a pattern, such as '*' for every tool")
	}
	g, owner, err := c.reachOwner(ctx, data, c.Org)
	if err != nil {
		return err
	}
	reply, err := decode[api.ToolsetReply](g.manage.CreateToolset(ctx, nil, api.NewToolset{
		Name: c.Name, OrganizationID: optional.Of(owner.ID), Include: *rules.Include, Exclude: rules.Exclude, Aliases: rules.Aliases,
		Description: rules.Description, Descriptions: rules.Descriptions, ReadOnly: rules.ReadOnly, Mode: rules.Mode,
	}))
	if err != nil {
		return err
	}
	set := reply.Data
	defer warnOfIdleRules(t.err, set)
	if err = printDone(t.out, c.JSON, set, "Created %s, with %s, at %s", set.Name, tools.Counted(len(set.Tools), "tool"), set.URL); !c.JSON {
		flags := "--toolset " + set.Name
		if owner.ID != "" && !owner.Current {
			flags += " --org " + owner.ID
		}
		say(t.out, "For a key that calls nothing else, run: toolyard key create %s", flags)
	}
	return err
}

type toolsetUpdateCommand struct {
	toolsetTarget
	ruleFlags
	Drop []string `sep:"none" placeholder:"PATTERN" help:"Take this pattern out of those included and excluded."`
}

func (c *toolsetUpdateCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, _, set, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	for _, pattern := range c.Drop {
		if !slices.Contains(set.Include, pattern) && !slices.Contains(set.Exclude, pattern) {
			return tools.Errorf(tools.CodeNotFound, "%s has no pattern %q to drop", set.Name, pattern).WithHint("To leave tools out, use --exclude.")
		}
	}
	isDropped := func(pattern string) bool { return slices.Contains(c.Drop, pattern) }
	set.Include, set.Exclude = slices.DeleteFunc(set.Include, isDropped), slices.DeleteFunc(set.Exclude, isDropped)
	change, err := c.change(set)
	if c.Drop != nil {
		change.Include, change.Exclude = cmp.Or(change.Include, &set.Include), cmp.Or(change.Exclude, &set.Exclude)
	}
	if err != nil {
		return err
	} else if change == (api.ToolsetChange{}) {
		return errors.New("nothing to change; toolyard toolset update --help lists the flags")
	}
	reply, err := decode[api.ToolsetReply](g.manage.UpdateToolset(ctx, set.ID, change))
	if err != nil {
		return err
	}
	defer warnOfIdleRules(t.err, reply.Data)
	return printDone(t.out, c.JSON, reply.Data, "Updated %s. It has %s, and had %d.", set.Name, tools.Counted(len(reply.Data.Tools), "tool"), len(set.Tools))
}

type toolsetDeleteCommand struct{ toolsetTarget }

func (c *toolsetDeleteCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, _, set, err := c.find(ctx, data)
	if err != nil {
		return err
	}
	done, err := decode[api.DoneReply](g.manage.DeleteToolset(ctx, set.ID))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, done, "Deleted %s, and any keys that were confined to it.", set.Name)
}
