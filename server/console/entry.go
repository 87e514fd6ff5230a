package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/sources"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const entryPath = newServerPath + "/entry"

// entryForm is an entry of the directory on its way to being a server.
type entryForm struct {
	api.Plan
	// Secrets are those that have been typed. The form carries them sealed, so they are neither shown nor asked for twice.
	Secrets map[string]string
	// Unseen is set if nothing was added because the last page had not shown this preview.
	Unseen bool
	Stderr []string
}

func valueField(in api.PlanInput) string { return "values." + in.Name }

// fingerprint differs whenever what would run or be contacted does.
func (f entryForm) fingerprint() string {
	return store.HashOf(f.Via + string(wire.Marshal(f.Preview))).String()
}

// awaitsValues reports whether the preview is sure to change once the form is filled in.
func (f entryForm) awaitsValues() bool {
	return f.Definition == nil && slices.ContainsFunc(f.Inputs, func(in api.PlanInput) bool { return in.Required && !in.Secret })
}

func (f entryForm) input(in api.PlanInput) input {
	field := input{Name: valueField(in), Label: in.Name, Help: in.Description, Optional: !in.Required, Code: true}
	if in.Default != "" {
		field.Placeholder = "Default: " + clip(in.Default, 100)
	}
	switch {
	case f.Secrets[in.Name] != "":
		return storedSecret(field.Name, field.Label, "set")
	case in.Secret:
		field.Type, field.Autocomplete = "password", "new-password"
	case len(in.Choices) > 0:
		field.Options = append([]option{{"", cmp.Or(field.Placeholder, "Not set")}}, tools.Map(in.Choices, func(each string) option { return option{each, each} })...)
		field.Placeholder = ""
	case in.IsPath:
		field.Placeholder = cmp.Or(field.Placeholder, "A path on the gateway's machine")
	}
	return field
}

func (v *visit) secretsPurpose() string {
	return "entry " + v.caller().UserID + " " + v.QueryParam("id")
}

func (v *visit) sealSecrets(f entryForm) string {
	return v.console.Sealer.Seal(wire.Marshal(f.Secrets), v.secretsPurpose())
}

func (c *Console) planEntry(v *visit, values map[string]string) (api.Plan, error) {
	request := api.PlanRequest{ID: v.QueryParam("id"), Via: v.QueryParam("via"), Values: values}
	if err := v.check("planServer", request); err != nil {
		return api.Plan{}, err
	}
	return c.Directory.Plan(v.ctx(), request)
}

func (c *Console) showEntry(v *visit) error {
	plan, err := c.planEntry(v, nil)
	if err != nil {
		return err
	}
	return v.show(entryPage(v, entryForm{Plan: plan}), nil)
}

// readValues returns what was posted for an entry's inputs, and apart, the secret ones.
func (v *visit) readValues(inputs []api.PlanInput) (values, secrets map[string]string, missing error) {
	var carried map[string]string
	if plain, err := v.console.Sealer.Open(v.form.Get("secrets"), v.secretsPurpose()); err == nil {
		_ = json.Unmarshal(plain, &carried) // We sealed it.
	}
	values, secrets = map[string]string{}, map[string]string{}
	for _, in := range inputs {
		value := v.text(valueField(in))
		if in.Secret {
			value = cmp.Or(value, carried[in.Name])
			secrets[in.Name] = value
		} else if in.IsPath && v.caller().Operator {
			value = clientconfig.ExpandHome(value)
		}
		if value != "" {
			values[in.Name] = value
		} else if in.Required && missing == nil {
			missing = tools.Invalid(valueField(in), "is required")
		}
	}
	return values, secrets, missing
}

// addEntry adds only what the posted page showed. Given other values, or an entry that has changed, it shows that first.
func (c *Console) addEntry(v *visit) error {
	blank, err := c.planEntry(v, nil)
	if err != nil {
		return err
	} else if blank.Toolkit != "" {
		return c.addToolkit(v, blank)
	}
	values, secrets, missing := v.readValues(blank.Inputs)
	f := entryForm{Secrets: secrets}
	f.Plan, err = c.planEntry(v, values)
	if err = cmp.Or(err, missing); err != nil {
		f.Plan = blank
		return v.show(entryPage(v, f), err)
	} else if f.Unseen = f.Definition == nil || v.form.Get("shown") != f.fingerprint(); f.Unseen {
		return v.show(entryPage(v, f), nil)
	}
	definition := *f.Definition
	definition.Name, definition.OrganizationID = v.text("name"), optional.Of(v.text("organizationId"))
	return c.addServer(v, definition, func(stderr []string, refusal error) error {
		f.Stderr = stderr
		return v.show(entryPage(v, f), refusal)
	})
}

func (c *Console) addToolkit(v *visit, plan api.Plan) (err error) {
	id, name := "", v.text("name")
	if plan.Via == sources.ComposioName {
		choice := api.ComposioChoice{Name: &name, Toolkits: []string{plan.Toolkit}}
		id, err = v.create("connectComposio", choice, func() (string, error) {
			made, err := c.Directory.ConnectComposio(v.ctx(), v.caller(), c.Servers, choice)
			return made.ServerID, err
		})
	} else {
		choice := api.ArcadeChoice{Name: &name, Integration: plan.Toolkit}
		id, err = v.create("connectArcade", choice, func() (string, error) {
			made, err := c.Directory.ConnectArcade(v.ctx(), v.caller(), c.Servers, choice)
			return made.ServerID, err
		})
	}
	if err != nil {
		return v.show(entryPage(v, entryForm{Plan: plan}), err)
	}
	return v.done(sourcePage(id), name+" is added.")
}

// usableWays returns a tab for each way to reach an entry that is not refused.
func usableWays(v *visit, plan api.Plan) (ways []tab) {
	for _, way := range plan.Ways {
		if way.Problem == "" {
			ways = append(ways, tab{Label: strings.Replace(way.Name, "remote", "Hosted", 1), URL: v.here("via", way.Name)})
		}
	}
	return ways
}
