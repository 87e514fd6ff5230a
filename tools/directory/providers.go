package directory

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// IntegrationSlot stands for a gateway's slug in Services.ArcadeGateways.
const IntegrationSlot = "{integration}"

var gatewaySlug = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

// CheckArcadeGateways refuses a URL in which a user's slug could choose where the key goes.
func CheckArcadeGateways(text string) error {
	if link := service.ParseLink(text); link == nil || !strings.Contains(link.Path, IntegrationSlot) || strings.Count(text, IntegrationSlot) != 1 {
		return errors.New("must be an http or https URL with " + IntegrationSlot + " once, in its path")
	}
	return nil
}

// Providers says how the servers that ConnectComposio and ConnectArcade register get the operator's keys.
func (d *Directory) Providers() map[string]upstream.Provider {
	composio, arcade := d.composio.Client, d.arcade.Client
	return map[string]upstream.Provider{
		sources.ComposioName: {Home: composio.Config().URL, Key: composio.Config().Key, KeyVariable: composio.KeyVariable, KeyHeader: composio.KeyHeader},
		sources.ArcadeName: {
			Home: service.ParseLink(d.services.ArcadeGateways), Key: arcade.Config().Key, KeyVariable: arcade.KeyVariable,
			KeyHeader: "Authorization", KeyPrefix: "Bearer ", UserHeader: "Arcade-User-ID",
		},
	}
}

// checkProvider refuses a connection to a provider that has no key, or may not be asked.
func checkProvider(client *service.Client, name string) error {
	if client.Config().Key == "" {
		return tools.Errorf(tools.CodeBadRequest, "the gateway has no key for %s", client.Name).WithHint("An operator sets %s and restarts the gateway.", client.KeyVariable)
	} else if err := client.Usable(); service.StateOf(err) == service.Offline {
		return err
	}
	return tools.CheckName(name)
}

// ConnectComposio opens a session under the caller's own id, and registers it as their personal server.
func (d *Directory) ConnectComposio(ctx context.Context, caller *tools.Caller, servers *upstream.Registry, choice api.ComposioChoice) (api.ComposioConnection, error) {
	name, toolkits := sources.ComposioName, wire.String("all")
	if len(choice.Toolkits) > 0 {
		if toolkits = wire.Marshal(choice.Toolkits); len(choice.Toolkits) == 1 {
			name = tools.NewSlug(name+"-"+choice.Toolkits[0], nil)
		}
	}
	optional.Assign(&name, choice.Name)
	if err := checkProvider(d.composio.Client, name); err != nil {
		return api.ComposioConnection{}, err
	}
	enabled := map[string][]string{}
	for toolkit, given := range choice.Tools {
		form := wire.AsObject(wire.Value(given))
		if form == nil {
			form = wire.Object{{Name: "enable", Value: wire.Value(given)}}
		}
		enabled[toolkit] = tools.Map(form.Array("enable"), wire.Text)
	}
	session, err := d.composio.OpenSession(ctx, caller.UserID, choice.Toolkits, enabled)
	if failure, ok := errors.AsType[*service.Failure](err); ok && (failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity) {
		err = tools.Errorf(tools.CodeBadRequest, "%v", failure)
	} else if target := service.ParseLink(session.MCP.URL); err == nil && !egress.SameOrigin(target, d.services.Composio.URL) {
		err = d.composio.Client.Malformed("a session at " + egress.Origin(target) + ", and its key goes to its API's origin alone")
	}
	if err != nil {
		return api.ComposioConnection{}, err
	}
	server, err := servers.CreateForProvider(ctx, caller, sources.ComposioName, name, session.MCP.URL)
	return api.ComposioConnection{
		ServerID: server.ID, SessionID: service.Line(session.ID, 200), McpURL: optional.Value(server.EndpointURL), McpHeaders: optional.Value(server.Headers),
		Toolkits: []byte(toolkits), Verified: server.Status == api.ServerStatusCONNECTED,
	}, err
}

// ConnectArcade registers one of the operator's gateways as the caller's personal server, under the caller's own id.
func (d *Directory) ConnectArcade(ctx context.Context, caller *tools.Caller, servers *upstream.Registry, choice api.ArcadeChoice) (api.ArcadeConnection, error) {
	if !gatewaySlug.MatchString(choice.Integration) {
		return api.ArcadeConnection{}, tools.Invalid("integration", "must be a slug of letters, digits, _ and -")
	}
	name := cmp.Or(optional.Value(choice.Name), tools.NewSlug(sources.ArcadeName+"-"+choice.Integration, nil))
	if err := checkProvider(d.arcade.Client, name); err != nil {
		return api.ArcadeConnection{}, err
	}
	server, err := servers.CreateForProvider(ctx, caller, sources.ArcadeName, name, strings.Replace(d.services.ArcadeGateways, IntegrationSlot, choice.Integration, 1))
	return api.ArcadeConnection{
		ServerID: server.ID, Integration: choice.Integration, McpURL: optional.Value(server.EndpointURL), McpHeaders: optional.Value(server.Headers),
		Verified: server.Status == api.ServerStatusCONNECTED,
	}, err
}
