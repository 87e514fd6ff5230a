package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

const apisPath = "/apis"

func (c *Console) apiRoutes() []route {
	const one = apisPath + "/:id"
	return append(c.importRoutes(), []route{
		{path: apisPath, get: signedIn(c.showAPIs)},
		{path: one, get: signedIn(func(v *visit) error { return c.renderAPI(v, v.Param("id"), nil) }), post: c.withManagedAPI(c.editOperations)},
		{path: one + "/settings", get: c.withManagedAPI(showAPISettings), post: c.withManagedAPI(c.changeAPI)},
		{path: one + "/refresh", post: c.withManagedAPI(c.refreshAPI)},
		{path: one + "/delete", post: c.withManagedAPI(c.deleteAPI)},
	}...)
}

// apis returns the user's own and their organization's, by slug.
func (v *visit) apis() ([]api.Integration, error) {
	all, err := v.console.Integrations.List(v.caller(), tools.Filter{All: true}, true)
	slices.SortFunc(all, func(a, b api.Integration) int { return cmp.Compare(a.Slug, b.Slug) })
	return all, err
}

func (c *Console) showAPIs(v *visit) error {
	all, err := v.apis()
	if err != nil {
		return err
	}
	total, matches := len(all), v.queryMatcher()
	return v.show(apisPage(v, total, slices.DeleteFunc(all, func(n api.Integration) bool { return !matches(n.Name, n.Slug, n.BaseURL) })), nil)
}

func (c *Console) renderAPI(v *visit, id string, refusal error) error {
	n, err := c.Integrations.WithEndpoints(v.caller(), id)
	if err != nil {
		return err
	}
	return v.show(apiPage(v, n, v.filterOperations(n.Endpoints)), refusal)
}

func (c *Console) withManagedAPI(handle func(*visit, api.Integration) error) handler {
	return signedIn(func(v *visit) error {
		n, err := c.Integrations.WithEndpoints(v.caller(), v.Param("id"))
		if err != nil {
			return err
		} else if !v.managesSource(n.UserID, n.OrganizationID) {
			return tools.ErrNotAdmin
		}
		return handle(v, n)
	})
}

// operationKey stands for an operation in a form. No key is *, and none has a line break that a browser would change.
func operationKey(e *api.Endpoint) string { return address("", "id", e.OperationID) }

// filterOperations returns those that the query's q, tag, kind and state choose.
func (v *visit) filterOperations(all []api.Endpoint) (found []*api.Endpoint) {
	tag, kind, state, matches := v.QueryParam("tag"), v.QueryParam("kind"), v.QueryParam("state"), v.queryMatcher()
	for i := range all {
		e := &all[i]
		if (tag == "" || slices.Contains(e.Tags, tag)) && (kind == "" || *e.IsWrite == (kind == "writes")) && (state == "" || *e.Enabled == (state == "on")) &&
			matches(e.OperationID, e.Method, e.Path, e.Summary, strings.Join(e.Tags, " ")) {
			found = append(found, e)
		}
	}
	return found
}

// maxTags keeps the list usable. The search finds the others.
const maxTags = 300

// tagOptions returns the most used tags, by name.
func tagOptions(all []api.Endpoint) []option {
	counts := map[string]int{}
	for i := range all {
		for _, tag := range all[i].Tags {
			counts[tag]++
		}
	}
	delete(counts, "")
	tags := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	tags = tags[:min(len(tags), maxTags)]
	slices.Sort(tags)
	return tools.Map(tags, func(tag string) option { return option{tag, clip(tag, 40) + " (" + numberText(counts[tag]) + ")"} })
}

// operationTitle is the summary, unless that only repeats the route.
func operationTitle(e *api.Endpoint) string {
	if e.Summary == e.Method+" "+e.Path {
		return clip(e.OperationID, 160)
	}
	return clip(e.Summary, 160)
}

func allFound(found, total int) string {
	if found == total {
		return "all"
	}
	return "the " + numberText(found) + " found"
}

// operationEdit is something that can be done to many operations at once.
type operationEdit struct {
	value, label, done string
	apply              func(*api.Endpoint)
}

var operationEdits = []operationEdit{
	{"on", "Turn on", "Turned on", func(e *api.Endpoint) { e.Enabled = new(true) }},
	{"off", "Turn off", "Turned off", func(e *api.Endpoint) { e.Enabled = new(false) }},
	{"hold", "Hold for approval", "Now holding the calls of", func(e *api.Endpoint) { e.RequiresApproval = new(true) }},
	{"free", "Stop holding", "No longer holding the calls of", func(e *api.Endpoint) { e.RequiresApproval = new(false) }},
}

// editOperations changes the ticked operations, or all that the query's filters find.
func (c *Console) editOperations(v *visit, n api.Integration) error {
	ticked, chosen := v.form["operation"], map[string]bool{}
	for _, e := range v.filterOperations(n.Endpoints) {
		if v.form.Get("scope") == "found" || slices.Contains(ticked[:min(len(ticked), pageSize)], operationKey(e)) {
			chosen[e.OperationID] = true
		}
	}
	i := slices.IndexFunc(operationEdits, func(edit operationEdit) bool { return edit.value == v.form.Get("edit") })
	if i < 0 || len(chosen) == 0 {
		return c.renderAPI(v, n.ID, tools.Errorf(tools.CodeBadRequest, "tick at least one operation, and say what to do with it"))
	}
	err := v.change("updateIntegration", nil, func() error {
		return c.Integrations.EditEndpoints(v.ctx(), v.caller(), n.ID, func(e *api.Endpoint) {
			if chosen[e.OperationID] {
				operationEdits[i].apply(e)
			}
		})
	}, n.ID)
	if err != nil {
		return c.renderAPI(v, n.ID, err)
	}
	return v.done(v.here(), operationEdits[i].done+" "+counted(len(chosen), "operation")+".")
}

func showAPISettings(v *visit, n api.Integration) error { return v.show(apiSettingsPage(v, n), nil) }

func (c *Console) changeAPI(v *visit, n api.Integration) error {
	kind, config, authErr := v.readAuth(optional.Value(n.AuthConfig))
	seconds, err := v.number("callTimeout")
	calls, callsErr := v.number("maxInFlight")
	change := api.IntegrationChange{Name: new(v.text("name")), BaseURL: new(v.text("baseUrl")), AuthType: &kind, AuthConfig: &config, CallTimeout: seconds, MaxInFlight: calls}
	if level := api.ApprovalLevel(v.text("approval")); level != optional.Value(n.Approval) {
		change.Approval = &level
	}
	var changed api.Integration
	if err = cmp.Or(authErr, err, callsErr); err == nil {
		err = v.change("updateIntegration", change, func() (err error) {
			changed, err = c.Integrations.Update(v.ctx(), v.caller(), n.ID, change, true)
			return err
		}, n.ID)
	}
	if err != nil {
		return v.show(apiSettingsPage(v, n), err)
	} else if changed.AuthType != kind {
		return v.done(v.path(), "Saved. The credentials were dropped, because they were given for another address. Enter them again.")
	}
	return v.done(v.path(), "Saved.")
}

var authTypes = []option{
	{string(api.AuthTypeNONE), "None"},
	{string(api.AuthTypeBEARER), "Bearer token"},
	{string(api.AuthTypeAPIKEY), "API key"},
	{string(api.AuthTypeBASIC), "User name and password"},
	{string(api.AuthTypeCUSTOMHEADER), "Custom headers"},
	{string(api.AuthTypeOAUTH2CLIENTCREDENTIALS), "OAuth client credentials"},
}

// readAuth reads the fields of authFields. A stored secret stays unless another is typed.
func (v *visit) readAuth(was api.AuthConfig) (kind api.AuthType, config api.AuthConfig, err error) {
	switch kind = api.AuthType(v.text("authType")); kind {
	case api.AuthTypeBEARER:
		config.BearerToken = cmp.Or(v.text("authConfig.bearerToken"), was.BearerToken)
	case api.AuthTypeAPIKEY:
		config.APIKeyValue = cmp.Or(v.text("authConfig.apiKeyValue"), was.APIKeyValue)
		place := map[string]*string{"query": &config.APIKeyQueryParam, "cookie": &config.APIKeyCookie}[v.text("apiKeyIn")]
		*cmp.Or(place, &config.APIKeyHeader) = v.text("authConfig.apiKeyHeader")
	case api.AuthTypeBASIC:
		config.BasicUsername = v.text("authConfig.basicUsername")
		config.BasicPassword = new(cmp.Or(v.form.Get("authConfig.basicPassword"), optional.Value(was.BasicPassword)))
	case api.AuthTypeCUSTOMHEADER:
		config.CustomHeaders, err = v.pairs("authConfig.customHeaders", ":")
	case api.AuthTypeOAUTH2CLIENTCREDENTIALS:
		config.TokenURL, config.ClientID, config.Audience = v.text("authConfig.tokenUrl"), v.text("authConfig.clientId"), v.text("authConfig.audience")
		config.ClientSecret, config.Scopes = cmp.Or(v.text("authConfig.clientSecret"), was.ClientSecret), strings.Fields(v.text("authConfig.scopes"))
	}
	return kind, config, err
}

// apiKeyPlace returns where an API key goes, and under what name.
func apiKeyPlace(config api.AuthConfig) (place, name string) {
	switch {
	case config.APIKeyQueryParam != "":
		return "query", config.APIKeyQueryParam
	case config.APIKeyCookie != "":
		return "cookie", config.APIKeyCookie
	}
	return "header", config.APIKeyHeader
}

// credentialInput is storedSecret for a credential that may be each user's own.
func credentialInput(name, label, shown string) input {
	in := storedSecret("authConfig."+name, label, shown)
	if shown == "" {
		in.Help = "Write {{user.NAME}} to have each person give their own."
	} else if shown != secret.Redacted {
		in.Help = "It is " + shown + ". Leave this empty to keep it."
	}
	return in
}

func (c *Console) refreshAPI(v *visit, n api.Integration) error {
	d := c.drafts.open(v)
	d.refreshes = n.ID // No one else knows the draft's id yet.
	return c.runStep(v, d, func(v *visit) (func(), error) {
		var outcome api.RefreshOutcome
		err := v.change("refreshIntegration", nil, func() (err error) {
			outcome, err = c.Integrations.Refresh(v.ctx(), v.caller(), n.ID)
			return err
		}, n.ID)
		return func() { d.outcome = &outcome }, err
	})
}

func (c *Console) deleteAPI(v *visit, n api.Integration) error {
	if err := v.change("deleteIntegration", nil, func() error { return c.Integrations.Delete(v.ctx(), v.caller(), n.ID) }, n.ID); err != nil {
		return err
	}
	return v.done(apisPath, n.Name+" is removed.")
}
