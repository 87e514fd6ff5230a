//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

type secretCommands struct {
	List  secretListCommand  `cmd:"" help:"List what servers and REST APIs ask of you, without the values."`
	Set   secretSetCommand   `cmd:"" help:"Set your own secret for a server or a REST API, from stdin or a prompt."`
	Clear secretClearCommand `cmd:"" help:"Forget your own secrets and sign-in for a server or a REST API."`
}

type secretListCommand struct{ apiFlags }

func (c *secretListCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	all, err := g.connections(ctx)
	if err != nil {
		return err
	}
	rows := table{{"SOURCE", "NEEDS", "GIVEN", "GOES TO", "PAGE"}}
	for _, connection := range all {
		if connection.SignIn {
			rows.add(connection.Slug, "(sign-in)", yesOrNo(connection.SignedIn), connection.Destination, connection.URL)
		}
		for _, secret := range connection.Secrets {
			rows.add(connection.Slug, secret.Name, yesOrNo(secret.IsSet), connection.Destination, connection.URL)
		}
	}
	return printListing(t.out, c.JSON, all, rows)
}

// secretFlags choose the source that secrets are for.
type secretFlags struct {
	manageFlags
	Source string `arg:"" help:"The slug, name or id of a server or REST API."`
}

func (f secretFlags) connection(ctx context.Context, data dataDir) (*gateway, *api.Connection, error) {
	g, sources, err := f.find(ctx, data, []string{f.Source})
	if err != nil {
		return nil, nil, err
	}
	all, err := g.connections(ctx)
	connection := all.of(sources[0].id)
	if err == nil && connection == nil {
		err = tools.Errorf(tools.CodeBadRequest, "%s asks its users for no secret or sign-in", sources[0].slug).
			WithHint("To declare a secret, add it with {{user.NAME}} in a header, a variable or a credential.")
	}
	return g, connection, err
}

type secretSetCommand struct {
	secretFlags
	Name string `arg:"" optional:"" help:"The secret's name, if the source asks for several. Never its value."`
}

func (c *secretSetCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, connection, err := c.connection(ctx, data)
	if err != nil {
		return err
	}
	keyboard := t.keyboard()
	wanted, err := c.wanted(connection, keyboard != nil)
	if err != nil {
		return err
	}
	// With the destination, the gateway refuses if the source is pointed elsewhere while the user types.
	change := api.ConnectionSecrets{Secrets: map[string]string{}, Destination: connection.Destination}
	for _, name := range wanted {
		var value []byte
		if keyboard == nil {
			value, err = readAll(ctx, t.in)
		} else {
			value, err = promptSecret(ctx, t, keyboard, fmt.Sprintf("Your %s, which goes to %s: ", name, connection.Destination))
		}
		if err != nil {
			return err
		}
		change.Secrets[name] = string(value)
	}
	reply, err := decode[api.ConnectionReply](g.manage.SetConnectionSecrets(ctx, connection.SourceID, change))
	if err != nil {
		return err
	}
	saved := reply.Data
	err = printDone(t.out, c.JSON, saved, "Saved your %s for %s. It goes to %s", strings.Join(wanted, " and "), saved.Slug, saved.Destination)
	if !c.JSON && !saved.Ready {
		printWaiting(t.out, &saved)
	}
	if saved.Problem != "" {
		return errors.Join(err, fmt.Errorf("the secret is saved, but did not work: %s", saved.Problem))
	}
	return err
}

// wanted returns the names of the secrets to read. Only a prompt can take several.
func (c *secretSetCommand) wanted(connection *api.Connection, canPrompt bool) ([]string, error) {
	asked := tools.Map(connection.Secrets, func(secret api.UserSecret) string { return secret.Name })
	switch {
	case len(asked) == 0:
		return nil, tools.Errorf(tools.CodeBadRequest, "%s takes a sign-in, not a secret", connection.Slug).WithHint("Open %s", connection.URL)
	case slices.Contains(asked, c.Name):
		return []string{c.Name}, nil
	case c.Name != "":
		// The argument is not repeated, in case it is the secret itself.
		return nil, tools.Errorf(tools.CodeBadRequest, "%s has no secret of that name; it asks for %s", connection.Slug, strings.Join(asked, ", ")).
			WithHint("The value comes from stdin or a prompt, never from an argument.")
	case len(asked) > 1 && !canPrompt:
		return nil, fmt.Errorf("%s asks for several secrets; name the one on stdin: %s", connection.Slug, strings.Join(asked, ", "))
	}
	return asked, nil
}

type secretClearCommand struct{ secretFlags }

func (c *secretClearCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, connection, err := c.connection(ctx, data)
	if err != nil {
		return err
	}
	done, err := decode[api.DoneReply](g.manage.ClearConnection(ctx, connection.SourceID))
	if err != nil {
		return err
	}
	return printDone(t.out, c.JSON, done, "Forgot your secrets and sign-in for %s.", connection.Slug)
}
