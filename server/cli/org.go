//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// organizations are those that the caller belongs to.
type organizations []api.Organization

// reachOrganizations finds the gateway and asks it for the caller's organizations.
func (f serverFlag) reachOrganizations(ctx context.Context, data dataDir) (*gateway, organizations, error) {
	g, err := f.reach(data)
	if err != nil {
		return nil, nil, err
	}
	reply, err := decode[api.OrganizationList](g.manage.ListOrganizations(ctx))
	return g, reply.Data, err
}

// reachOrganization finds the gateway and one organization: the key's own, if none is named.
func (f serverFlag) reachOrganization(ctx context.Context, data dataDir, wanted orgName) (*gateway, api.Organization, error) {
	g, all, err := f.reachOrganizations(ctx, data)
	if err != nil {
		return nil, api.Organization{}, err
	}
	org, err := all.find(wanted)
	return g, org, err
}

// reachOwner finds the gateway and an organization. With no name the owner is the zero value, for personal entries.
func (f serverFlag) reachOwner(ctx context.Context, data dataDir, name orgName) (*gateway, api.Organization, error) {
	if name != "" {
		return f.reachOrganization(ctx, data, name)
	}
	g, err := f.reach(data)
	return g, api.Organization{}, err
}

func (all organizations) find(wanted orgName) (api.Organization, error) {
	if i := slices.IndexFunc(all, func(org api.Organization) bool { return org.Current }); wanted == "" && i >= 0 {
		return all[i], nil
	}
	return pick(all, string(wanted), func(org api.Organization) label {
		return label{id: org.ID, name: org.Name, note: "created " + localTime(org.CreatedAt)}
	}, tools.Errorf(tools.CodeNotFound, "you are not a member of an organization %q", wanted).WithHint("Run: toolyard org list"))
}

// narrow returns the one that is named, or all if none is.
func (all organizations) narrow(wanted orgName) (organizations, error) {
	if wanted == "" {
		return all, nil
	}
	org, err := all.find(wanted)
	return organizations{org}, err
}

// name falls back to the id.
func (all organizations) name(id string) string {
	if i := slices.IndexFunc(all, func(org api.Organization) bool { return org.ID == id }); i >= 0 {
		return all[i].Name
	}
	return id
}

// orgFlags are for the commands that act in one organization.
type orgFlags struct {
	apiFlags
	Org orgName `placeholder:"ORG" help:"The organization's name or id (default: that of your key)."`
}

func (f orgFlags) enter(ctx context.Context, data dataDir) (*gateway, api.Organization, error) {
	return f.reachOrganization(ctx, data, f.Org)
}

// orgName is an organization's name or id as typed. It is empty only if it was left out, so that a script's
// unset variable does not choose the default.
type orgName string

func (n *orgName) UnmarshalText(text []byte) error {
	if *n = orgName(text); *n == "" {
		return errors.New("the organization's name is empty")
	}
	return nil
}

type orgCommands struct {
	List   orgListCommand   `cmd:"" help:"List your organizations."`
	Create orgCreateCommand `cmd:"" help:"Create an organization that you own. For operators."`
	Rename orgRenameCommand `cmd:"" help:"Rename an organization."`
	Delete orgDeleteCommand `cmd:"" help:"Delete an organization that has no servers or REST APIs, with its keys and clients."`
}

type orgListCommand struct{ apiFlags }

func (c *orgListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	_, all, err := c.reachOrganizations(ctx, data)
	if err != nil {
		return err
	}
	rows := table{{"ID", "ROLE", "CURRENT", "NAME"}}
	for _, org := range all {
		rows.add(org.ID, string(org.Role), yesOrNo(org.Current), org.Name)
	}
	return printListing(t.out, c.JSON, all, rows)
}

type orgCreateCommand struct {
	apiFlags
	Name string `arg:"" help:"The organization's name."`
}

func (c *orgCreateCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	reply, err := decode[api.OrganizationReply](g.manage.CreateOrganization(ctx, api.OrganizationSettings{Name: c.Name}))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, reply.Data, "Created %s, with the id %s.", reply.Data.Name, reply.Data.ID)
}

type orgRenameCommand struct {
	apiFlags
	Org  orgName `arg:"" help:"The organization's name or id."`
	Name string  `arg:"" name:"new-name" help:"Its new name."`
}

func (c *orgRenameCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, org, err := c.reachOrganization(ctx, data, c.Org)
	if err != nil {
		return err
	}
	reply, err := decode[api.OrganizationReply](g.manage.UpdateOrganization(ctx, org.ID, api.OrganizationSettings{Name: c.Name}))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, reply.Data, "Renamed %s to %s.", org.Name, reply.Data.Name)
}

type orgDeleteCommand struct {
	apiFlags
	Org orgName `arg:"" help:"The organization's name or id."`
}

func (c *orgDeleteCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, org, err := c.reachOrganization(ctx, data, c.Org)
	if err != nil {
		return err
	}
	done, err := decode[api.DoneReply](g.manage.DeleteOrganization(ctx, org.ID))
	if err != nil {
		return err
	}
	if org.Current {
		say(t.err, "The key that this command used belonged to %s, and no longer works.", org.Name)
	}
	return printDone(t.out, c.JSON, done, "Deleted %s.", org.Name)
}
