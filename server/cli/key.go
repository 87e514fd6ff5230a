//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type keyCommands struct {
	Create keyCreateCommand `cmd:"" help:"Print a new key: the operator's, with the server up or down, or with --server or --org, yours."`
	List   keyListCommand   `cmd:"" help:"List your keys, without their values."`
	Revoke keyRevokeCommand `cmd:"" help:"Revoke a key."`
}

type keyCreateCommand struct {
	storeFlags
	serverFlag
	Org     orgName     `placeholder:"ORG" help:"The organization whose tools the key calls. It needs a running gateway."`
	Scopes  []string    `enum:"mcp,manage,metrics" default:"mcp" help:"What the key may do: mcp calls tools, manage uses the management API, metrics reads /metrics."`
	Toolset toolsetName `placeholder:"NAME" help:"Let the key call only this toolset, at any endpoint."`
	Name    string      `help:"A label to recognise the key by."`
}

func (c *keyCreateCommand) Run(ctx context.Context, t terminal, data dataDir, line *kong.Context) error {
	typed := func(flag string) bool {
		return slices.ContainsFunc(line.Path, func(part *kong.Path) bool { return part.Flag != nil && part.Flag.Name == flag })
	}
	switch {
	case len(c.Scopes) == 0:
		return errors.New("--scopes needs one or more of mcp, manage and metrics")
	case typed("database") && (typed("server") || c.Org != ""):
		return errors.New("--database does not go with --server or --org, which ask a running gateway")
	case !typed("server") && (typed("data") || typed("database")):
		c.Server = "" // A flag beats TOOLYARD_SERVER, or a shell that exports it could not make its first key.
	}
	create := c.askGateway
	if c.Server == "" && c.Org == "" {
		create = c.writeToStore
	}
	key, err := create(ctx, data)
	if err == nil {
		_, err = fmt.Fprintln(t.out, oneLine(key))
	}
	return err
}

func (c *keyCreateCommand) definition(organizationID string) api.NewKey {
	return api.NewKey{Name: c.Name, Scopes: c.Scopes, OrganizationID: &organizationID, Toolset: optional.Of(string(c.Toolset))}
}

func (c *keyCreateCommand) askGateway(ctx context.Context, data dataDir) (string, error) {
	g, org, err := c.reachOrganization(ctx, data, c.Org)
	if err != nil {
		return "", err
	}
	reply, err := decode[api.KeyReply](g.manage.CreateKey(ctx, nil, c.definition(org.ID)))
	return reply.Data.Value, err
}

func (c *keyCreateCommand) writeToStore(ctx context.Context, data dataDir) (key string, err error) {
	db, err := c.open(ctx, data)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	operator, err := db.EnsureOperator(ctx)
	if err != nil {
		return "", err
	}
	caller, catalog := &tools.Caller{UserID: operator.UserID, OrganizationID: operator.OrganizationID}, new(tools.Catalog)
	if err := errors.Join(caller.ReadRights(ctx, db), tools.Toolsets{Store: db, Catalog: catalog}.Reload(ctx)); err != nil {
		return "", err
	}
	accounts := auth.NewAccounts(auth.AccountsConfig{Store: db, Catalog: catalog})
	err = tools.RecordFromShell(ctx, db, operator, "createKey", func() (string, error) {
		created, err := accounts.CreateKey(ctx, caller, c.definition(operator.OrganizationID))
		key = created.Value
		return created.ID, err
	})
	return key, err
}

type keyListCommand struct{ apiFlags }

func (c *keyListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, all, err := c.reachOrganizations(ctx, data)
	if err != nil {
		return err
	}
	keys, err := decode[api.KeyList](g.manage.ListKeys(ctx))
	if err != nil {
		return err
	}
	sets, err := decode[api.ToolsetList](g.manage.ListToolsets(ctx))
	if err != nil {
		return err
	}
	toolsets := map[string]string{"": "-"}
	for _, set := range sets.Data {
		toolsets[set.ID] = set.Name
	}
	rows := table{{"ID", "KEY", "SCOPES", "TOOLSET", "ORGANIZATION", "CREATED", "NAME"}}
	for _, key := range keys.Data {
		id := optional.Value(key.ToolsetID)
		rows.add(key.ID, key.Prefix+"…", strings.Join(key.Scopes, ","), cmp.Or(toolsets[id], id), all.name(key.OrganizationID), localTime(key.CreatedAt), key.Name)
	}
	if !slices.ContainsFunc(keys.Data, func(key api.Key) bool { return key.ToolsetID != nil }) {
		rows.drop("TOOLSET")
	}
	return printListing(t.out, c.JSON, keys.Data, rows)
}

type keyRevokeCommand struct {
	apiFlags
	ID string `arg:"" help:"The key's id, from key list."`
}

func (c *keyRevokeCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	done, err := decode[api.DoneReply](g.manage.RevokeKey(ctx, c.ID))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, done, "Revoked %s.", c.ID)
}
