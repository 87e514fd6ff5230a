package console

import (
	"cmp"
	"io"
	"net/http"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	spec "github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	newAPIPath  = apisPath + "/new"
	importsPath = apisPath + "/imports"
)

func (c *Console) importRoutes() []route {
	const one = importsPath + "/:id"
	start := func(way string) route {
		return route{
			path: newAPIPath + way, formLimit: spec.MaxSize,
			get:  signedIn(func(v *visit) error { return v.show(newAPIPage(v, v.path()), nil) }),
			post: signedIn(c.readDocument),
		}
	}
	ofDraft := []route{
		{path: one, get: c.withDraft(c.showDraft), post: c.withDraft(chooseOperations)},
		{path: one + "/progress", get: c.withDraft(showProgress)},
		{path: one + "/settings", get: c.withDraft(showDraftSettings), post: signedIn(c.createAPI)},
		{path: one + "/cancel", post: signedIn(c.cancelDraft)},
	}
	return append(c.atDraftsReplica(ofDraft...), start(""), start("/upload"), start("/paste"), route{path: apiDirectoryPath, get: signedIn(c.showAPIDirectory)})
}

func waysToImport() []tab {
	return []tab{
		{Label: "URL", URL: newAPIPath}, {Label: "Upload", URL: newAPIPath + "/upload"}, {Label: "Paste", URL: newAPIPath + "/paste"}, {Label: "Directory", URL: apiDirectoryPath},
	}
}

// outline is what is kept of a document while its operations are chosen.
type outline struct {
	Title, BaseURL    string
	AuthType          api.AuthType
	AuthConfig        api.AuthConfig
	Warnings, Skipped []api.ImportNote
	// Operations have no schemas. Enabled says whether one is chosen.
	Operations []api.Endpoint
}

func outlineOf(parsed api.ParseResult) *outline {
	o := &outline{Title: parsed.Title, BaseURL: parsed.BaseURL, Warnings: parsed.Warnings, Skipped: parsed.Skipped}
	o.AuthType, o.AuthConfig = spec.SuggestAuth(parsed.RawSpec)
	o.Operations = tools.Map(parsed.Endpoints, func(e api.Endpoint) api.Endpoint {
		return api.Endpoint{
			OperationID: e.OperationID, Method: e.Method, Path: e.Path, Summary: e.Summary, Tags: e.Tags, IsWrite: e.IsWrite, Deprecated: e.Deprecated, Enabled: new(true),
		}
	})
	return o
}

func (o *outline) chosen() (ids []string) {
	for i := range o.Operations {
		if *o.Operations[i].Enabled {
			ids = append(ids, o.Operations[i].OperationID)
		}
	}
	return ids
}

// documentSource returns the posted URL, file or text. An entry of the directory stands for its URL, as if that was typed.
func (v *visit) documentSource() (api.DocumentSource, error) {
	if v.form.Has("entry") {
		link, err := v.console.Directory.DocumentURL(v.ctx(), v.form.Get("entry"))
		if err != nil {
			return api.DocumentSource{}, err
		}
		v.form.Set("specUrl", link)
	}
	if v.form.Has("specUrl") {
		return api.DocumentSource{SpecURL: new(v.text("specUrl"))}, nil
	}
	text := v.text("rawSpec")
	if file, _, err := v.Request().FormFile("rawSpec"); err == nil {
		defer file.Close()
		data, err := io.ReadAll(file)
		if err == nil {
			text, err = spec.Decode(data)
		}
		if err != nil {
			return api.DocumentSource{}, tools.Invalid("rawSpec", "is not a text file")
		}
	}
	if text == "" {
		return api.DocumentSource{}, tools.Invalid("rawSpec", "is empty")
	}
	// Even no files let the gateway follow the document's references to URLs.
	return api.DocumentSource{RawSpec: api.RawSpec(wire.String(text)), Files: &api.SpecFiles{}}, nil
}

func (c *Console) readDocument(v *visit) error {
	source, err := v.documentSource()
	if err == nil {
		err = v.check("parseDocument", api.DocumentSource{SpecURL: source.SpecURL})
	}
	if err != nil {
		return v.show(newAPIPage(v, v.path()), err)
	}
	return c.startImport(v, source)
}

func (c *Console) startImport(v *visit, source api.DocumentSource) error {
	d, field := c.drafts.open(v), "rawSpec"
	if source.SpecURL != nil {
		field = "specUrl"
	}
	return c.runStep(v, d, func(v *visit) (func(), error) {
		parsed, err := c.Integrations.Parse(v.ctx(), v.caller(), source)
		if err == nil && len(parsed.Endpoints) == 0 {
			err = tools.Errorf(tools.CodeBadRequest, "the document has no operation that can become a tool")
		}
		if tools.HasCode(err, tools.CodeBadRequest) {
			refusal := tools.Invalid(field, "cannot be used")
			refusal.Message, err = err.Error(), refusal
		}
		if err != nil {
			return nil, err
		}
		read := outlineOf(parsed)
		return func() { d.source, d.document = source, read }, nil
	})
}

func (c *Console) findDraft(v *visit) (*importDraft, error) {
	if d := c.drafts.find(v.Param("id")); d != nil && d.userID == v.caller().UserID {
		return d, nil
	}
	return nil, errNoDraft
}

// withDraft gives a handler the draft that the path names, locked.
func (c *Console) withDraft(handle func(*visit, *importDraft) error) handler {
	return signedIn(func(v *visit) error {
		d, err := c.findDraft(v)
		if err != nil {
			return err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		return handle(v, d)
	})
}

func (d *importDraft) isOpenToChoices() bool { return d.stop == nil && d.document != nil }

// showDraft shows the page that the draft has come to. A step's failure is shown once, in the form that began it.
func (c *Console) showDraft(v *visit, d *importDraft) error {
	if d.failure != nil {
		v.form, v.postedTo = d.form, d.postedTo
	}
	switch failure := d.failure; {
	case d.stop != nil:
		return v.redirect(d.page() + "/progress")
	case d.outcome != nil && d.refreshes == "" && len(d.outcome.Warnings)+len(d.outcome.Skipped) == 0:
		return v.done(sourcePage(d.outcome.Integration.ID), d.outcome.Integration.Name+" is added.")
	case d.outcome != nil:
		return v.show(importedPage(v, *d.outcome, d.refreshes != ""), nil)
	case d.refreshes != "":
		return c.renderAPI(v, d.refreshes, failure)
	case d.document == nil:
		return v.show(newAPIPage(v, d.postedTo), failure)
	case failure != nil && !v.isRefresh():
		d.failure, d.form = nil, nil
		return v.show(draftSettingsPage(v, d), failure)
	}
	return v.show(choicePage(v, d, v.filterOperations(d.document.Operations)), nil)
}

func showProgress(v *visit, d *importDraft) error {
	if d.stop == nil {
		return v.redirect(d.page())
	}
	return v.show(progressPage(v, d, *d.progress.Load()), nil)
}

// chooseOperations takes one operation or leaves it out, or with the value *, all that the query's filters find.
func chooseOperations(v *visit, d *importDraft) error {
	if !d.isOpenToChoices() {
		return v.redirect(d.page())
	}
	which := cmp.Or(v.form.Get("take"), v.form.Get("leave"))
	for _, e := range v.filterOperations(d.document.Operations) {
		if which == "*" || which == operationKey(e) {
			e.Enabled = new(v.form.Has("take"))
		}
	}
	if v.isRefresh() {
		return v.NoContent(http.StatusNoContent)
	}
	return v.redirect(v.here())
}

func showDraftSettings(v *visit, d *importDraft) error {
	if !d.isOpenToChoices() {
		return v.redirect(d.page())
	} else if d.document.chosen() == nil {
		return v.show(choicePage(v, d, v.filterOperations(d.document.Operations)), errNoneChosen)
	}
	return v.show(draftSettingsPage(v, d), nil)
}

var errNoneChosen = tools.Errorf(tools.CodeBadRequest, "choose at least one operation")

func (c *Console) createAPI(v *visit) error {
	d, err := c.findDraft(v)
	if err != nil {
		return err
	}
	return c.runStep(v, d, func(v *visit) (func(), error) {
		d.mu.Lock()
		source, read := d.source, d.document
		d.mu.Unlock()
		if read == nil {
			return nil, errNoDraft // If it has been added already, its page still says so.
		}
		definition, err := v.readNewAPI(read)
		if err != nil {
			return nil, err
		}
		var added api.Integration
		// The contract is checked without the document, which has been read already.
		_, err = v.create("createIntegration", definition, func() (id string, err error) {
			definition.SpecURL, definition.RawSpec, definition.Files = source.SpecURL, source.RawSpec, source.Files
			added, err = c.Integrations.Create(v.ctx(), v.caller(), definition, true)
			return added.ID, err
		})
		return func() {
			d.source, d.document = api.DocumentSource{}, nil
			d.outcome = &api.RefreshOutcome{Integration: added, Warnings: added.Warnings, Skipped: added.Skipped}
		}, err
	})
}

func (v *visit) readNewAPI(read *outline) (api.NewIntegration, error) {
	kind, config, err := v.readAuth(api.AuthConfig{})
	definition := api.NewIntegration{
		Name: v.text("name"), BaseURL: optional.Of(v.text("baseUrl")), AuthType: &kind, AuthConfig: &config,
		Approval: new(api.ApprovalLevel(v.text("approval"))), OrganizationID: optional.Of(v.text("organizationId")),
	}
	// With all of them chosen, those that the document gains later are taken too.
	if slices.ContainsFunc(read.Operations, func(e api.Endpoint) bool { return !*e.Enabled }) {
		if definition.OperationIds = read.chosen(); definition.OperationIds == nil {
			return definition, errNoneChosen
		}
	}
	return definition, err
}

func (c *Console) cancelDraft(v *visit) error {
	if d, err := c.findDraft(v); err == nil {
		c.drafts.drop(d.id)
	}
	return v.redirect(apisPath)
}
