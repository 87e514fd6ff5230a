package console

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	toolsetsPath   = "/toolsets"
	newToolsetPath = toolsetsPath + "/new"
	// previewedTools is how many of a set's tools are named.
	previewedTools = 100
	bytesPerToken  = 4
)

func toolsetPath(id string) string { return toolsetsPath + "/" + id }

func (c *Console) toolsetRoutes() []route {
	return []route{
		{path: toolsetsPath, get: signedIn(c.showToolsets)},
		{path: newToolsetPath, get: signedIn(c.createToolset), post: signedIn(c.createToolset)},
		{path: toolsetPath(":id"), get: c.withToolset(c.showToolset), post: c.withToolset(c.createToolsetKey)},
		{path: toolsetPath(":id/edit"), get: c.withToolset(c.editToolset), post: c.withToolset(c.editToolset)},
		{path: toolsetPath(":id/delete"), post: c.withToolset(c.deleteToolset)},
		{path: toolsetPath(":id/keys/:key/revoke"), post: c.withToolset(c.revokeToolsetKey)},
	}
}

func (c *Console) withToolset(handle func(*visit, api.Toolset) error) handler {
	return signedIn(func(v *visit) error {
		set, err := c.Toolsets.Get(v.caller(), v.Param("id"))
		if err != nil {
			return err
		}
		return handle(v, set)
	})
}

func toolsetOwner(set api.Toolset) tools.Owner { return tools.OwnerOf(set.UserID, set.OrganizationID) }

// tokensText estimates the context that some definitions take, to two digits.
func tokensText(size tools.Size) string {
	tokens := float64(size.Bytes) / bytesPerToken
	unit := max(1, math.Pow(10, math.Floor(math.Log10(tokens))-1))
	return counted(int64(math.Round(tokens/unit)*unit), "token")
}

// listedToolset is a row of the list.
type listedToolset struct {
	api.Toolset
	Listed tools.Size
}

func (c *Console) showToolsets(v *visit) error {
	page, p := paged(v, slices.DeleteFunc(c.Toolsets.List(v.caller()), func(set api.Toolset) bool { return !v.caller().Calls(toolsetOwner(set)) }), pageSize)
	rows := make([]listedToolset, len(page))
	for i, set := range page {
		listed, err := c.Toolsets.Listed(v.caller(), set)
		if err != nil {
			return err
		}
		rows[i] = listedToolset{set, listed}
	}
	return v.show(toolsetsPage(v, rows, p), nil)
}

func rulesOf(set api.Toolset) api.ToolsetChange {
	return api.ToolsetChange{
		Description: &set.Description, Include: &set.Include, Exclude: &set.Exclude, Aliases: &set.Aliases,
		Descriptions: &set.Descriptions, ReadOnly: &set.ReadOnly, Mode: &set.Mode,
	}
}

// toolsetEditor is a toolset as its form has it, with what its rules match.
type toolsetEditor struct {
	api.Toolset
	Preview tools.Preview
	// Unfit says why there is no preview.
	Unfit *tools.Error
	// Sources holds the patterns that each choose a whole source.
	Sources []string
}

// overridden returns the tools that have a name or a description of the set's own.
func (e toolsetEditor) overridden() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(e.Aliases)), slices.Collect(maps.Keys(e.Descriptions))))))
}

// readRules gives a toolset what was posted. The row for one more tool joins the others, and is left empty.
func (v *visit) readRules(set *api.Toolset) error {
	patterns := func(field string) []string {
		return append([]string{}, strings.Fields(strings.ReplaceAll(v.form.Get(field), ",", " "))...)
	}
	set.Description, set.Include, set.Exclude = v.text("description"), patterns("include"), patterns("exclude")
	set.ReadOnly, set.Mode = v.form.Has("readOnly"), api.ToolsetMode(v.form.Get("mode"))
	tool, isIncomplete := v.text("tool"), false
	if hasText := v.text("alias")+v.text("about") != ""; tool != "" && hasText {
		v.form.Set("aliases."+tool, cmp.Or(v.text("alias"), v.text("aliases."+tool)))
		v.form.Set("descriptions."+tool, cmp.Or(v.text("about"), v.text("descriptions."+tool)))
		maps.DeleteFunc(v.form, func(field string, _ []string) bool { return field == "tool" || field == "alias" || field == "about" })
	} else {
		isIncomplete = tool != "" || hasText
	}
	set.Aliases, set.Descriptions = api.ToolsetAliases{}, api.ToolsetDescriptions{}
	for field := range v.form {
		if name, ok := strings.CutPrefix(field, "aliases."); ok && v.text(field) != "" {
			set.Aliases[name] = v.text(field)
		} else if name, ok := strings.CutPrefix(field, "descriptions."); ok && v.text(field) != "" {
			set.Descriptions[name] = v.text(field)
		}
	}
	if isIncomplete && !v.form.Has("preview") {
		return tools.Invalid("tool", "must be given together with a new name or description")
	}
	return nil
}

func (c *Console) showEditor(v *visit, set api.Toolset, refusal error) error {
	editor := toolsetEditor{Toolset: set}
	err := v.check("updateToolset", rulesOf(set))
	if err == nil {
		editor.Preview, err = c.Toolsets.Preview(v.caller(), optional.Value(set.OrganizationID), rulesOf(set), previewedTools)
	}
	if err != nil && !errors.As(err, &editor.Unfit) {
		return err
	}
	view, err := c.Catalog.View(v.caller(), "")
	if err != nil {
		return err
	}
	for _, source := range view.Sources {
		if source.Entry.IsWorkflow() {
			editor.Sources = append(editor.Sources, tools.Workflows)
		} else if source.Entry.Slug != "" {
			editor.Sources = append(editor.Sources, source.Entry.Slug)
		}
	}
	editor.Sources = slices.Compact(editor.Sources)
	return v.show(toolsetEditorPage(v, editor), refusal)
}

func (c *Console) createToolset(v *visit) error {
	set := api.Toolset{Mode: api.ToolsetModeList, Include: []string{}, Name: v.text("name"), OrganizationID: optional.Of(v.form.Get("organizationId"))}
	if v.form == nil {
		return c.showEditor(v, set, nil)
	} else if err := v.readRules(&set); err != nil || v.form.Has("preview") {
		return c.showEditor(v, set, err)
	}
	body := api.NewToolset{
		Name: set.Name, OrganizationID: set.OrganizationID, Description: &set.Description, Include: set.Include, Exclude: &set.Exclude,
		Aliases: &set.Aliases, Descriptions: &set.Descriptions, ReadOnly: &set.ReadOnly, Mode: &set.Mode,
	}
	id, err := v.create("createToolset", body, func() (string, error) {
		created, err := c.Toolsets.Create(v.ctx(), v.caller(), body)
		return created.ID, err
	})
	if tools.HasCode(err, tools.CodeConflict) {
		err = tools.Invalid("name", "is taken by a toolset of yours, your organization's or one of its members'")
	}
	if err != nil {
		return c.showEditor(v, set, err)
	}
	return v.done(toolsetPath(id), "The toolset is ready. Give a client its URL.")
}

func (c *Console) editToolset(v *visit, set api.Toolset) error {
	if !v.caller().Manages(toolsetOwner(set)) {
		return tools.ErrNotToolsetAdmin
	} else if v.form == nil {
		return c.showEditor(v, set, nil)
	} else if err := v.readRules(&set); err != nil || v.form.Has("preview") {
		return c.showEditor(v, set, err)
	}
	err := v.change("updateToolset", rulesOf(set), func() error { return errorOf(c.Toolsets.Update(v.ctx(), v.caller(), set.ID, rulesOf(set))) }, set.ID)
	if err != nil {
		return c.showEditor(v, set, err)
	}
	return v.done(toolsetPath(set.ID), "Saved. Connected clients have been told.")
}

func (c *Console) deleteToolset(v *visit, set api.Toolset) error {
	if err := v.change("deleteToolset", nil, func() error { return c.Toolsets.Delete(v.ctx(), v.caller(), set.ID) }, set.ID); err != nil {
		return err
	}
	return v.done(toolsetsPath, "The toolset "+set.Name+" is deleted.")
}

func (c *Console) showToolset(v *visit, set api.Toolset) error {
	return c.renderToolset(v, set, nil)
}

func (c *Console) renderToolset(v *visit, set api.Toolset, refusal error) error {
	preview, err := c.Toolsets.Preview(v.caller(), optional.Value(set.OrganizationID), rulesOf(set), previewedTools)
	if err != nil {
		return err
	}
	keys, err := c.Accounts.Keys(v.ctx(), v.caller())
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key api.Key) bool { return optional.Value(key.ToolsetID) != set.ID })
	return v.show(toolsetPage(v, set, preview, keys), refusal)
}

func (c *Console) createToolsetKey(v *visit, set api.Toolset) error {
	if err := c.makeKey(v, api.NewKey{Name: cmp.Or(v.text("name"), set.Name), Toolset: &set.ID, OrganizationID: set.OrganizationID}); err != nil {
		return c.renderToolset(v, set, err)
	}
	return v.redirect(toolsetPath(set.ID))
}

func (c *Console) revokeToolsetKey(v *visit, set api.Toolset) error {
	id := v.Param("key")
	if err := v.change("revokeKey", nil, func() error { return c.Accounts.RevokeKey(v.ctx(), v.caller(), id) }, id); err != nil {
		return err
	}
	return v.done(toolsetPath(set.ID), "The key is revoked.")
}
