//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
)

type setupCommand struct {
	Client clientconfig.Client `arg:"" enum:"claude-desktop,claude-code,cursor,vscode,codex" help:"One of ${enum}."`
	OAuth  bool                `name:"oauth" help:"Give the client only the URL, so that it signs in through a browser and holds no key."`
	Write  bool                `help:"Back the client's file up and edit it."`
	File   string              `type:"path" placeholder:"FILE" help:"The client's file, if it is not in the usual place."`
	endpointFlags
	serverFlag
}

// keyPlaceholder is printed in place of a key that might manage the gateway.
const keyPlaceholder = "PASTE_AN_MCP_KEY_HERE"

func (c *setupCommand) Run(ctx context.Context, t terminal, data dataDir) (err error) {
	path := c.File
	if path == "" {
		if path, err = c.Client.File(); err != nil {
			return err
		}
	}
	var link clientconfig.Link
	if c.OAuth {
		link, err = c.signInLink(data)
	} else {
		link, err = c.link(ctx, t, data)
	}
	if err != nil {
		return err
	}
	if !c.Write {
		text, err := c.Client.Edit(path, nil, link)
		if err != nil {
			return err
		}
		say(t.err, "Merge this into %s, or run this command again with --write.", path)
		c.explainSignIn(t)
		_, err = t.out.Write(text)
		return err
	}
	saved, err := c.Client.Save(path, link)
	if err != nil {
		return err
	}
	if saved.Backup != "" {
		say(t.out, "Saved a copy as %s", saved.Backup)
	}
	if saved.Changed {
		say(t.out, "Wrote %s. Restart the client to use Toolyard.", path)
	} else {
		say(t.out, "%s is already set up.", path)
	}
	if link.Key != "" {
		say(t.err, "The file holds a key that calls tools. Only you can read it; keep it out of version control.")
	}
	c.explainSignIn(t)
	return nil
}

// signInLink is the URL alone. It is the public one, since a client checks it against the gateway's metadata.
func (c *setupCommand) signInLink(data dataDir) (link clientconfig.Link, err error) {
	var found profile
	if c.Server == "" {
		found, err = c.locate(data)
	} else {
		found.URL, err = c.origin()
	}
	link.URL = cmp.Or(found.PublicURL, found.URL) + c.path()
	if err == nil && c.Client.NeedsBridge() {
		err = tools.Errorf(tools.CodeBadRequest, "the file of %s only names commands, so it cannot sign in by OAuth", c.Client).
			WithHint("Leave out --oauth. Or, if the internet can reach the gateway, add %s under Settings > Connectors.", link.URL)
	}
	return link, err
}

func (c *setupCommand) explainSignIn(t terminal) {
	if c.OAuth {
		say(t.err, "Then %s. If you have no password yet, first open the link from toolyard login-link or your invitation.", c.Client.SignInStep())
	}
}

// link says how the client reaches the gateway. It never holds a key with the manage scope.
func (c *setupCommand) link(ctx context.Context, t terminal, data dataDir) (link clientconfig.Link, err error) {
	bridgeFlags := []string{"--data", string(data)}
	if c.Server == "" {
		local, err := c.locate(data)
		if err != nil {
			return link, err
		}
		link.URL, link.Key = local.URL+c.path(), local.MCPKey
	} else {
		origin, err := c.origin()
		if err != nil {
			return link, err
		}
		link.URL, bridgeFlags = origin+c.path(), []string{"--server", origin}
		if link.Key, err = c.remoteKey(ctx, data); err != nil {
			const cure = "On the gateway's machine, toolyard key create prints a key that only calls tools."
			if c.Write {
				return link, tools.Errorf(tools.CodeForbidden, "nothing was written: %v", err).WithHint(cure)
			}
			link.Key = keyPlaceholder
			say(t.err, "Replace %s: %v. %s", keyPlaceholder, err, cure)
		}
	}
	if c.Toolset != "" && link.Key != keyPlaceholder {
		if err := c.checkToolset(ctx, t, data); err != nil {
			return link, err
		}
	}
	if !c.Client.NeedsBridge() {
		return link, nil
	}
	if c.Server == "" {
		link.Key = "" // The bridge reads cli.json.
	}
	program, err := lastingExecutable(t, data)
	link.Command = slices.Concat([]string{program, "stdio"}, bridgeFlags, c.words())
	return link, err
}

// checkToolset pings the endpoint with the client's key. A gateway that is down does not stop the setup.
func (c *setupCommand) checkToolset(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	ping := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	response, err := g.mcp.McpToolsetRequestWithBody(ctx, string(c.Toolset), nil, "application/json", ping)
	switch {
	case err == nil:
		_ = response.Body.Close()
	case tools.HasCode(err, tools.CodeUnavailable):
		say(t.err, "The toolset's name was not checked: %v", err)
	default:
		return err
	}
	if !g.remote {
		say(t.err, "The client is offered only %s, but its key can call every tool. For one that cannot, run: "+
			"%s=$(toolyard key create --toolset %[1]s) toolyard setup %[3]s --toolset %[1]s --server %[4]s", c.Toolset, keyVariable, c.Client, g.URL)
	}
	return nil
}

// remoteKey returns TOOLYARD_KEY once the gateway has shown that it calls tools and cannot manage.
func (c *setupCommand) remoteKey(ctx context.Context, data dataDir) (string, error) {
	g, err := c.reach(data)
	if err != nil {
		return "", err
	}
	if _, err = decode[api.KeyList](g.manage.ListKeys(ctx)); err == nil {
		return "", fmt.Errorf("%s has the manage scope, which no client may hold", keyVariable)
	} else if !tools.HasCode(err, tools.CodeForbidden) {
		return "", err
	}
	if _, err = decode[rawToolPage](g.mcp.ListTools(ctx, nil)); err != nil {
		return "", err
	}
	return g.MCPKey, nil
}
