//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/configfile"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type exportCommand struct {
	serverFlag
	File  string  `short:"f" type:"path" placeholder:"FILE" help:"Write this file, with uploaded documents in a folder beside it (default: all to stdout)."`
	Org   orgName `placeholder:"ORG" help:"Describe this organization's entries, not your personal ones."`
	Force bool    `help:"Replace the file if it exists, with any comments in it."`
}

func (c *exportCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	if _, err := os.Lstat(c.File); err == nil && !c.Force {
		return tools.Errorf(tools.CodeConflict, "%s exists", c.File).WithHint("Pass --force to replace it.")
	}
	g, owner, err := c.reachOwner(ctx, data, c.Org)
	if err != nil {
		return err
	}
	reply, err := decode[api.ConfigurationReply](g.manage.ExportConfiguration(ctx, &api.ExportConfigurationParams{OrganizationID: optional.Of(owner.ID)}))
	if err != nil {
		return err
	}
	for _, warning := range reply.Warnings {
		say(t.err, "Warning: %s", warning)
	}
	if reply.Data.Organization = owner.Name; c.File != "" {
		if err := c.moveDocuments(optional.Value(reply.Data.Apis)); err != nil {
			return err
		}
	}
	text, err := configfile.Write(reply.Data)
	if err != nil {
		return err
	} else if c.File == "" {
		_, err = t.out.Write(text)
		return err
	}
	return renameio.WriteFile(c.File, text, 0o644)
}

// moveDocuments writes each uploaded document to a file, and leaves its path in its place.
func (c *exportCommand) moveDocuments(apis map[string]api.ConfiguredIntegration) error {
	folder := strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File)) + "-apis"
	for slug, entry := range apis {
		text := wire.Value(entry.Document)
		if text.Kind() != '{' {
			continue
		} else if tools.NewSlug(slug, nil) != slug {
			return fmt.Errorf("the gateway sent %q as a slug", slug)
		}
		name := folder + "/" + slug + ".json"
		path := filepath.Join(filepath.Dir(c.File), name)
		if err := text.Indent(jsontext.WithIndent("  "), wire.Lenient); err != nil {
			return err
		} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		} else if err := renameio.WriteFile(path, append(text, '\n'), 0o644); err != nil {
			return err
		}
		entry.Document = []byte(wire.String(name))
		apis[slug] = entry
	}
	return nil
}
