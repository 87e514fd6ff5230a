package console

import (
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	compositionsPath   = "/compositions"
	newCompositionPath = compositionsPath + "/new"
	toolChoicesPath    = compositionsPath + "/tools"
)

func compositionPath(id string) string { return compositionsPath + "/" + id }

func (c *Console) compositionRoutes() []route {
	with := c.withComposition
	return []route{
		{path: compositionsPath, get: signedIn(c.showCompositions)},
		{path: newCompositionPath, get: signedIn(func(v *visit) error { return v.show(newCompositionPage(v), nil) }), post: signedIn(c.createComposition)},
		{path: toolChoicesPath, get: signedIn(c.showToolChoices)},
		{path: compositionPath(":id"), get: with(c.showGraph), post: with(c.saveNode)},
		{path: compositionPath(":id/add-node"), post: with(c.addNode)},
		{path: compositionPath(":id/remove-node"), post: with(c.removeNode)},
		{path: compositionPath(":id/publish"), post: with(c.publishComposition)},
		{path: compositionPath(":id/definition"), get: with(showDefinition), post: with(c.saveDefinition)},
		{path: compositionPath(":id/delete"), post: with(c.deleteComposition)},
		{path: compositionPath(":id/runs"), get: with(c.showRuns), post: with(c.startRun)},
		{path: compositionPath(":id/runs/:run"), get: with(c.showRun)},
		{path: compositionPath(":id/runs/:run/cancel"), post: with(c.cancelRun)},
	}
}

// openComposition is a composition that a page is about.
type openComposition struct {
	api.Composition
	CanChange bool
}

func (o openComposition) path(rest string) string { return compositionPath(o.ID) + rest }

func (c *Console) withComposition(handle func(*visit, openComposition) error) handler {
	return signedIn(func(v *visit) error {
		found, err := c.Compositions.Get(v.caller(), v.Param("id"))
		if err != nil {
			return err
		}
		// A link may lead to another of the user's organizations, whose tools the composition calls.
		optional.Assign(&v.caller().OrganizationID, found.OrganizationID)
		return handle(v, openComposition{found, v.caller().Manages(tools.OwnerOf(found.CreatedBy, found.OrganizationID))})
	})
}

func (c *Console) showCompositions(v *visit) error {
	found, _, err := c.Compositions.List(v.caller(), tools.Filter{All: true}, strings.TrimSpace(v.QueryParam("q")))
	if err != nil {
		return err
	}
	page, p := paged(v, found, pageSize)
	return v.show(compositionsPage(v, page, p), nil)
}

// startingSchema shows a new author what a schema looks like.
const startingSchema = `{"schema":{"type":"object","properties":{"text":{"type":"string","description":"An example. Put what the tool needs here."}}}}`

func (c *Console) createComposition(v *visit) error {
	body := api.NewComposition{
		Name: v.text("name"), Description: new(v.text("description")), OrganizationID: optional.Of(v.form.Get("organizationId")),
		Nodes: api.CompositionNodes{
			{ID: "input", Type: api.CompositionNodeTypeINPUT, Config: api.RawObject(startingSchema)}, {ID: "output", Type: api.CompositionNodeTypeOUTPUT},
		},
		Edges: api.CompositionEdges{{Source: "input", Target: "output"}},
	}
	id, err := v.create("createComposition", body, func() (string, error) {
		created, err := c.Compositions.Create(v.ctx(), v.caller(), body)
		if err != nil {
			return "", err
		}
		return created.ID, nil
	})
	if err != nil {
		return v.show(newCompositionPage(v), err)
	}
	return v.done(compositionPath(id), "The draft has an input and an output. Add the steps between them.")
}

func (c *Console) updateComposition(v *visit, o openComposition, change api.CompositionChange) error {
	return v.change("updateComposition", change, func() error { return errorOf(c.Compositions.Update(v.ctx(), v.caller(), o.ID, change)) }, o.ID)
}

func showDefinition(v *visit, o openComposition) error {
	if !o.CanChange {
		return tools.ErrNotAdmin
	}
	return v.show(definitionPage(v, o), nil)
}

func (o openComposition) stamp() string { return o.UpdatedAt.UTC().Format(time.RFC3339Nano) }

func (c *Console) saveDefinition(v *visit, o openComposition) error {
	change := api.CompositionChange{Name: new(v.text("name")), Description: new(v.text("description")), Tags: v.list("tags")}
	typed, err := v.readGraph()
	if err == nil && v.form.Get("stamp") != o.stamp() {
		err = tools.Errorf(tools.CodeConflict, "the composition has changed since this page was opened").WithHint("Save again to replace it with what is here.")
	}
	if err == nil {
		change.Nodes, change.Edges = &typed.Nodes, &typed.Edges
		err = c.updateComposition(v, o, change)
	}
	if err != nil {
		return v.show(definitionPage(v, o), err)
	}
	return v.done(o.path(""), "The draft is saved.")
}

// readGraph reads the nodes and edges of a file that the command line would take.
func (v *visit) readGraph() (typed draft, _ error) {
	text, err := schemaform.ParseJSON(v.text("graph"))
	if err != nil {
		return typed, tools.Invalid("graph", err.Error())
	} else if members := wire.AsObject(text); members.Get("nodes") == nil || members.Get("edges") == nil {
		return typed, tools.Invalid("graph", "must be an object with nodes and edges")
	}
	if err = v.check("updateComposition", text); err == nil {
		err = validate.Decode(text, &typed)
	}
	if tools.HasCode(err, tools.CodeValidation) {
		err = tools.Invalid("graph", "is refused: "+err.Error())
	}
	return typed, err
}

func (c *Console) deleteComposition(v *visit, o openComposition) error {
	if err := v.change("deleteComposition", nil, func() error { return c.Compositions.Delete(v.ctx(), v.caller(), o.ID) }, o.ID); err != nil {
		return err
	}
	return v.done(compositionsPath, "The composition "+o.Name+" is deleted.")
}
