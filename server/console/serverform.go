package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sync/errgroup"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
)

const newServerPath = serversPath + "/new"

func (c *Console) newServerRoutes() []route {
	byHand := func(way string, transport api.Transport) route {
		return route{
			path: newServerPath + "/" + way,
			get:  signedIn(func(v *visit) error { return v.show(newServerPage(v, transport, nil), nil) }),
			post: signedIn(func(v *visit) error { return c.addByHand(v, transport) }),
		}
	}
	return []route{
		{path: newServerPath, get: signedIn(func(v *visit) error { return v.redirect(directoryPath) })},
		{path: directoryPath, get: signedIn(c.showDirectory)},
		{path: entryPath, get: signedIn(c.showEntry), post: signedIn(c.addEntry)},
		byHand("command", api.TransportSTDIO),
		byHand("url", api.TransportSSE),
		{path: newServerPath + "/paste", get: signedIn(func(v *visit) error { return v.show(pastePage(v, nil), nil) }), post: signedIn(c.pasteServers)},
	}
}

func waysToAdd(v *visit) []tab {
	ways := []tab{{Label: "Directory", URL: directoryPath}, {Label: "URL", URL: newServerPath + "/url"}, {Label: "Paste", URL: newServerPath + "/paste"}}
	if v.caller().Operator {
		ways = slices.Insert(ways, 1, tab{Label: "Command", URL: newServerPath + "/command"})
	}
	return ways
}

// readConnection reads the fields that say how a server is reached. A stored OAuth secret stays unless another is typed.
func (v *visit) readConnection(stored api.Server) (change api.ServerChange, _ error) {
	change = api.ServerChange{Name: new(v.text("name")), Shared: new(v.form.Has("shared")), Roots: new(stored.Roots)}
	if v.caller().Operator {
		change.Roots = new(v.form.Has("roots"))
	}
	var idleErr, callErr, flightErr error
	change.IdleTimeout, idleErr = v.number("idleTimeout")
	change.CallTimeout, callErr = v.number("callTimeout")
	change.MaxInFlight, flightErr = v.number("maxInFlight")
	if stored.Transport == api.TransportSSE {
		headers, err := v.pairs("headers", ":")
		change.EndpointURL, change.Headers = new(v.text("endpointUrl")), new(api.Headers(headers))
		change.Oauth = &api.UpstreamClient{
			ClientID: v.text("oauth.clientId"), ClientSecret: v.text("oauth.clientSecret"), Issuer: v.text("oauth.issuer"), Scope: v.text("oauth.scope"),
		}
		if was := optional.Value(stored.Oauth); was.ClientID == change.Oauth.ClientID {
			change.Oauth.ClientSecret = cmp.Or(change.Oauth.ClientSecret, was.ClientSecret)
		}
		return change, cmp.Or(err, idleErr, callErr, flightErr)
	}
	args, err := shellquote.Split(v.text("args"))
	if err != nil {
		return change, tools.Invalid("args", "has an unfinished quote or escape")
	}
	env, err := v.pairs("env", "=")
	change.Command, change.Args, change.Cwd, change.Env = new(v.text("command")), &args, new(v.text("cwd")), new(api.Env(env))
	return change, cmp.Or(err, idleErr, callErr, flightErr)
}

func (c *Console) addByHand(v *visit, transport api.Transport) error {
	refuse := func(stderr []string, refusal error) error {
		return v.show(newServerPage(v, transport, stderr), refusal)
	}
	given, err := v.readConnection(api.Server{Transport: transport})
	if err != nil {
		return refuse(nil, err)
	}
	return c.addServer(v, api.NewServer{
		Name: *given.Name, Transport: transport, OrganizationID: optional.Of(v.text("organizationId")),
		EndpointURL: given.EndpointURL, Headers: given.Headers, Oauth: given.Oauth, Command: given.Command, Args: given.Args, Env: given.Env, Cwd: given.Cwd,
		Shared: given.Shared, Roots: given.Roots, IdleTimeout: given.IdleTimeout, CallTimeout: given.CallTimeout, MaxInFlight: given.MaxInFlight,
	}, refuse)
}

// addServer ends at the new server's page, or has refuse show the form again.
func (c *Console) addServer(v *visit, definition api.NewServer, refuse func(stderr []string, refusal error) error) error {
	var added api.Server
	_, err := v.create("createServer", definition, func() (id string, err error) {
		added, err = c.Servers.Create(v.ctx(), v.caller(), definition)
		return added.ID, err
	})
	if err != nil {
		return refuse(nil, err)
	} else if v.form.Has("later") {
		return v.done(sourcePage(added.ID), added.Name+" is added, and not connected.")
	}
	if stderr, err := c.connectOrRemove(v, added.ID); err != nil {
		return refuse(stderr, err)
	}
	return v.done(sourcePage(added.ID), added.Name+" is added.")
}

// connectOrRemove takes a new server back if it does not connect, so that a corrected form can follow. It then
// returns what the server printed.
func (c *Console) connectOrRemove(v *visit, id string) (stderr []string, _ error) {
	v = v.detached()
	failure, failed := errors.AsType[*tools.Error](c.connectServer(v, id))
	if !failed {
		return nil, nil
	}
	server, err := c.Servers.Brief(v.caller(), id)
	if err == nil {
		err = v.change("deleteServer", nil, func() error { return c.Servers.Delete(v.ctx(), v.caller(), id) }, id)
	}
	return server.Stderr, cmp.Or(err, error(failure.WithHint("Nothing was added.")))
}

func (c *Console) connectServer(v *visit, id string) error {
	return v.change("connectServer", nil, func() error { return errorOf(c.Servers.Connect(v.ctx(), v.caller(), id)) }, id)
}

func showServerSettings(v *visit, s upstream.Brief) error {
	if !v.managesSource(s.UserID, s.OrganizationID) {
		return tools.ErrNotAdmin
	}
	return v.show(serverSettingsPage(v, s), nil)
}

// changeServer connects again a server that the change has disconnected.
func (c *Console) changeServer(v *visit, s upstream.Brief) error {
	change, err := v.readConnection(s.Server)
	if err == nil {
		err = c.updateServer(v, s.ID, change)
	}
	if err != nil {
		return v.show(serverSettingsPage(v, s), err)
	} else if s.Status == api.ServerStatusDISCONNECTED {
		return v.done(sourcePage(s.ID), "Saved.")
	}
	return v.endAtServer(s.ID, "Saved, and connected again.", c.connectServer(v, s.ID))
}

func (c *Console) changeServerRules(v *visit, s upstream.Brief) error {
	change := api.ServerChange{Approval: new(api.ApprovalLevel(v.text("approval"))), AutoUpdate: new(!v.form.Has("review"))}
	if err := c.updateServer(v, s.ID, change); err != nil {
		return v.show(serverSettingsPage(v, s), err)
	}
	return v.done(sourcePage(s.ID)+"/settings", "Saved.")
}

// pasted is what became of one server of a pasted configuration.
type pasted struct {
	clientconfig.Entry
	standing
	// ID is empty unless the gateway has the server now.
	ID, Detail string
}

// maxPasted and connectAtOnce bound the programs that one form starts.
const maxPasted, connectAtOnce = 100, 8

func (c *Console) pasteServers(v *visit) error {
	entries, err := clientconfig.ReadPasted(v.text("configuration"))
	switch {
	case err != nil:
		err = tools.Invalid("configuration", "cannot be read: "+err.Error())
	case len(entries) == 0:
		err = tools.Invalid("configuration", "lists no servers")
	case len(entries) > maxPasted:
		err = tools.Invalid("configuration", "lists more than the limit of "+counted(maxPasted, "server"))
	}
	if err != nil {
		return v.show(pastePage(v, nil), err)
	}
	results := make([]pasted, len(entries))
	var connecting errgroup.Group
	connecting.SetLimit(connectAtOnce)
	for i, entry := range entries {
		result := &results[i]
		if *result = c.importEntry(v, entry); result.standing == standingOff && !entry.Held {
			connecting.Go(func() error {
				if err := c.connectServer(v, result.ID); err != nil && !tools.HasCode(err, tools.CodeConnectFailed) {
					return err
				}
				server, err := c.Servers.Brief(v.caller(), result.ID)
				result.standing, result.Detail = serverStanding(server), cmp.Or(optional.Value(server.LastError), counted(server.ToolCount, "tool"))
				return err
			})
		}
	}
	if err := connecting.Wait(); err != nil {
		return err
	}
	return v.show(pastePage(v, results), nil)
}

var standingRefused = standing{toneBad, "Not added"}

func (c *Console) importEntry(v *visit, entry clientconfig.Entry) pasted {
	if entry.Reaches(c.URL.String()) {
		return pasted{Entry: clientconfig.Entry{Server: entry.Server}, standing: standing{toneQuiet, "Skipped"}, Detail: "it points at Toolyard itself"}
	} else if len(entry.Problems) > 0 {
		return pasted{Entry: entry, standing: standingRefused, Detail: strings.Join(entry.Problems, "; ")}
	}
	result, bundle := pasted{Entry: entry, standing: standingOff}, api.ServerImport{Servers: []api.NewServer{entry.Server}, SkipExisting: true}
	err := v.check("createServer", entry.Server) // Its error names a field as the text does.
	if err == nil {
		result.ID, err = v.create("importServers", bundle, func() (string, error) {
			switch outcome, err := c.Servers.Import(v.ctx(), v.caller(), bundle); {
			case err != nil:
				return "", err
			case len(outcome.Errors) > 0:
				return "", tools.Errorf(tools.CodeBadRequest, "%s", outcome.Errors[0].Error)
			case len(outcome.Skipped) > 0:
				result.standing, result.Detail = standing{toneQuiet, "Already here"}, "the same as "+outcome.Skipped[0].SameAs
				return outcome.Skipped[0].ServerID, nil
			default:
				return outcome.Servers[0].ID, nil
			}
		})
	}
	if err != nil {
		failure, _ := c.Explain(err, v.Context)
		result.standing, result.Detail = standingRefused, failure.Message
	}
	return result
}
