//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// restFlags are add's flags for a REST API.
type restFlags struct {
	OpenAPI     *string  `name:"openapi" placeholder:"FILE_OR_URL" help:"The API's OpenAPI document."`
	BaseURL     string   `placeholder:"URL" help:"Where requests and the credential go (default: the document's first server)."`
	Tag         []string `sep:"none" placeholder:"TAG" help:"Take the operations with this tag, not all."`
	Operation   []string `sep:"none" placeholder:"ID" help:"Take the operation with this operationId, not all."`
	AllowWrites bool     `xor:"approval" help:"The same as --approval none."`
	authFlags
}

func (f restFlags) given() []string {
	flags := givenFlags(map[string]bool{
		"--base-url": f.BaseURL != "", "--tag": f.Tag != nil, "--operation": f.Operation != nil, "--allow-writes": f.AllowWrites,
	})
	return slices.Concat(flags, f.apiKeyFlags(), f.basicFlags(), f.tokenFlags())
}

func (c *addCommand) addIntegration(ctx context.Context, t terminal, data dataDir) error {
	definition, err := c.integration()
	if err != nil {
		return err
	}
	g, owner, err := c.reachIfNameIsFree(ctx, data)
	if err != nil {
		return err
	}
	definition.OrganizationID = optional.Of(owner.ID)
	if location := *c.OpenAPI; strings.Contains(location, "://") {
		definition.SpecURL = &location
	} else {
		source, err := uploadDocument(t, location)
		if err != nil {
			return err
		}
		definition.RawSpec, definition.Files = source.RawSpec, source.Files
	}
	reply, err := decode[api.IntegrationReply](g.manage.CreateIntegration(ctx, &api.CreateIntegrationParams{Brief: new(true)}, definition))
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(t.out, reply.Data)
	}
	printAdded(t.out, reply.Data)
	printSharing(t.out, owner)
	return g.printSetup(ctx, t.out, reply.Data.ID, reply.Data.SetupURL)
}

// integration is the definition without its document.
func (c *addCommand) integration() (definition api.NewIntegration, err error) {
	if flags := c.mcpFlags.given(); len(flags) > 0 {
		return definition, fmt.Errorf("--openapi does not go with flags for an MCP server: %s", strings.Join(flags, ", "))
	}
	if len(c.Command) > 0 {
		return definition, errors.New("--openapi takes no URL or command after the name; the API's own URL goes in --base-url")
	}
	if *c.OpenAPI == "" {
		return definition, errors.New("--openapi takes a file or a URL, and its value is empty")
	}
	definition = api.NewIntegration{
		Name: c.Name, BaseURL: optional.Of(c.BaseURL),
		Tags: c.Tag, OperationIds: c.Operation, AllowWrites: c.AllowWrites, Approval: c.Approval,
	}
	authType, config, err := c.auth()
	if err != nil {
		return definition, err
	}
	definition.AuthType, definition.AuthConfig = &authType, config
	definition.MaxInFlight = c.MaxInFlight
	definition.CallTimeout, err = parseSeconds("--call-timeout", c.CallTimeout)
	return definition, err
}

func printAdded(w io.Writer, integration api.Integration) {
	say(w, "Added %s. Clients see %s", integration.Slug, describeTools(integration.ToolCount, integration.Slug))
	if integration.AuthType == api.AuthTypeNONE {
		say(w, "Requests go to %s", integration.BaseURL)
	} else {
		say(w, "Requests and the credential go to %s", integration.BaseURL)
	}
	printHeldTools(w, source{slug: integration.Slug, integration: &integration})
	printNotes(w, integration.Skipped, integration.Warnings)
}

// printNotes shows the first few of each list, since a large document can have thousands.
func printNotes(w io.Writer, skipped, warnings []api.ImportNote) {
	const shown, width = 5, 400
	list := func(noun string, notes []api.ImportNote) {
		if len(notes) > 0 {
			say(w, "%s:", tools.Counted(len(notes), noun))
		}
		for _, note := range notes[:min(len(notes), shown)] {
			say(w, "  %s", tools.Shorten(cmp.Or(note.Operation, "The document")+": "+note.Reason, width))
		}
		if len(notes) > shown {
			say(w, "  and %d more; --json prints them all", len(notes)-shown)
		}
	}
	list("skipped operation", skipped)
	list("warning", warnings)
}
