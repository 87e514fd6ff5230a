package console

import (
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const toolsPath = "/tools"

func toolPath(name string) string { return toolsPath + "/" + url.PathEscape(name) }

func (c *Console) toolRoutes() []route {
	return []route{
		{path: toolsPath, get: signedIn(c.showTools)},
		{path: toolsPath + "/:name", get: signedIn(c.showTool), post: signedIn(c.tryTool)},
	}
}

// toolList is a page of the tools that fit the query.
type toolList struct {
	Found   []tools.Found
	Paging  paging
	Sources []option
	// Locked holds the sources that list their tools only once the user has connected an account.
	Locked []api.Connection
}

func (c *Console) showTools(v *visit) error {
	view, err := c.Catalog.View(v.caller(), "")
	if err != nil {
		return err
	}
	source, query := v.QueryParam("source"), strings.TrimSpace(v.QueryParam("q"))
	list := toolList{Sources: sourceOptions(view, source)}
	_, total := view.Browse(source, query, 0, 0)
	list.Paging = v.paging(total, pageSize)
	list.Found, _ = view.Browse(source, query, list.Paging.From, pageSize)
	for _, found := range list.Found {
		if connection, err := c.Vault.Get(v.caller(), found.Entry.ID); err == nil && found.Item.Tool.StandsIn {
			found.Entry.Source.Listed(v.caller())
			list.Locked = append(list.Locked, connection)
		}
	}
	return v.show(toolsPage(v, list), nil)
}

// sourceOptions names each source by its id, but for the one that the query names by its slug.
func sourceOptions(view *tools.View, chosen string) []option {
	options, hasWorkflows := []option{{"", "All sources"}}, false
	for _, source := range view.Sources {
		switch entry := source.Entry; {
		case entry.IsWorkflow():
			hasWorkflows = true
		case chosen == entry.Slug && chosen != "":
			options = append(options, option{chosen, sourceLabel(entry)})
		default:
			options = append(options, option{entry.ID, sourceLabel(entry)})
		}
	}
	if hasWorkflows {
		options = append(options, option{tools.Workflows, "Compositions"})
	}
	return options
}

func sourceLabel(entry *tools.Entry) string {
	if entry.Owner == tools.Everyone {
		return "Built in"
	} else if entry.IsWorkflow() {
		return "Composition"
	}
	return entry.Slug
}

// toolSummary returns the start of a tool's description, on one line.
func toolSummary(item *tools.Item) string {
	paragraph, _, _ := strings.Cut(strings.TrimSpace(clip(item.Members().Text("description"), 400)), "\n\n")
	return clip(strings.Join(strings.Fields(paragraph), " "), 160)
}

// toolTrial is a tool with its form, and what came of a call.
type toolTrial struct {
	tools.Found
	Definition wire.Object
	Form       *schemaform.Form
	// Connection is set if the source wants the user's own credentials.
	Connection *api.Connection
	// At most one of these is set.
	Held    *api.Approval
	Result  *toolResult
	Failure *tools.Error
}

func (c *Console) findTool(v *visit) (*toolTrial, error) {
	entry, item, err := c.Catalog.Resolve(v.caller(), "", v.Param("name"))
	if err != nil {
		return nil, err
	}
	return &toolTrial{Found: tools.Found{Entry: entry, Item: item}, Definition: item.Members()}, nil
}

// recall fills the form from a call that this browser tried and that was held.
func (c *Console) recall(v *visit, t *toolTrial, approvalID string) error {
	held, err := c.Gate.GetApproval(v.ctx(), v.caller(), approvalID)
	if err != nil {
		return err
	} else if held.SourceID != t.Entry.ID || held.ToolName != t.Item.Key || !v.hasTried(held) {
		return tools.Errorf(tools.CodeNotFound, "that approval is not for a call of this tool from this browser")
	}
	t.Held, t.Form = &held, schemaform.Filled(t.Definition.Get("inputSchema"), wire.Value(held.Arguments))
	return nil
}

// hasTried reports whether a held call came from a tool's page in this session, which alone can then send it.
func (v *visit) hasTried(held api.Approval) bool {
	return held.CredentialID == v.caller().CredentialID && held.Via == tools.ViaConsole
}

func (c *Console) showTool(v *visit) error {
	t, err := c.findTool(v)
	if err != nil {
		return err
	} else if t.Item.Tool.StandsIn {
		return v.redirect(address(toolsPath, "source", t.Entry.ID))
	}
	if id := v.QueryParam("approval"); id == "" {
		t.Form = schemaform.New(t.Definition.Get("inputSchema"), nil)
	} else if err := c.recall(v, t, id); err != nil {
		return err
	}
	return v.show(c.trialPage(v, t), nil)
}

func (c *Console) trialPage(v *visit, t *toolTrial) templ.Component {
	if connection, err := c.Vault.Get(v.caller(), t.Entry.ID); err == nil {
		t.Connection = &connection
	}
	return toolPage(v, t)
}

func (c *Console) tryTool(v *visit) error {
	t, err := c.findTool(v)
	if err != nil {
		return err
	} else if v.form.Has("approval") {
		return c.settleTrial(v, t)
	}
	if t.Form = schemaform.New(t.Definition.Get("inputSchema"), v.form); t.Form.WasEdited {
		return v.show(c.trialPage(v, t), t.Form.Err())
	}
	arguments, err := t.Form.Arguments()
	if err != nil {
		return v.show(c.trialPage(v, t), err)
	}
	return c.call(v, t, arguments)
}

// settleTrial sends a held call, once it is approved, or takes it back.
func (c *Console) settleTrial(v *visit, t *toolTrial) error {
	err := c.recall(v, t, v.form.Get("approval"))
	if err != nil {
		return err
	}
	switch action := v.form.Get("action"); {
	case action == "revoke":
		err = c.Gate.RevokeApproval(v.ctx(), v.caller(), tools.ViaConsole, t.Held.ID)
	case action == "approve" && t.Held.Status == api.ApprovalStatusPending:
		if _, err = c.Gate.Decide(v.ctx(), v.caller(), tools.ViaConsole, t.Held.ID, api.ApprovalDecision{Decision: api.DecisionApprove}); err == nil {
			return c.call(v, t, wire.Value(t.Held.Arguments))
		}
	case t.Held.Status == api.ApprovalStatusApproved:
		return c.call(v, t, wire.Value(t.Held.Arguments))
	}
	if err != nil {
		return v.show(c.trialPage(v, t), err)
	}
	return v.redirect(address(v.path(), "approval", t.Held.ID))
}

func (c *Console) call(v *visit, t *toolTrial, arguments wire.Value) error {
	request, start := tools.PlainCall(v.caller(), tools.ViaConsole, arguments), time.Now()
	request.NoWait, t.Held = true, nil
	reply, err := c.Gate.Call(v.ctx(), t.Entry, t.Item.Tool, request)
	if err == nil {
		defer reply.Release()
		if wire.IsInputRequired(reply.Result) {
			err = tools.Errorf(tools.CodeBadRequest, "the tool asks its client for input, and this page has none to give").WithHint("Call it from an MCP client.")
		} else {
			t.Result = readResult(reply.Result, time.Since(start))
			return v.show(c.trialPage(v, t), nil)
		}
	}
	failure, status := c.Explain(err, v.Context)
	if t.Failure = failure; failure.ApprovalID != "" {
		return v.redirect(address(v.path(), "approval", failure.ApprovalID))
	}
	return v.render(status, c.trialPage(v, t))
}
