package console

import (
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/logbook"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const activityPath = "/activity"

func (c *Console) activityRoutes() []route {
	return []route{{path: activityPath, get: signedIn(c.showActivity)}}
}

// logFilters are the parameters that the page shares with the API's export.
var logFilters = []string{"source", "tool", "user", "outcome", "action"}

func (c *Console) showActivity(v *visit) error {
	given := func(name string) *string { return optional.Of(strings.TrimSpace(v.QueryParam(name))) }
	filter := logbook.Filter{Source: given("source"), Tool: given("tool"), User: given("user"), Outcome: given("outcome"), Action: given("action")}
	// People know a tool by its public name, and the log by its source and its own.
	if filter.Tool != nil && filter.Source == nil {
		if entry, item, err := c.Catalog.Resolve(v.caller(), "", *filter.Tool); err == nil && !item.Tool.StandsIn {
			filter.Source, filter.Tool = &entry.ID, &item.Key
		}
	}
	page, err := c.Logbook.Page(v.ctx(), v.caller(), filter, v.QueryParam("cursor"), pageSize)
	if err != nil {
		return err
	}
	names, err := c.targetNames(v, page.Data)
	if err != nil {
		return err
	}
	export := address("/api/logs/export", "source", optional.Value(filter.Source), "tool", optional.Value(filter.Tool), "user", optional.Value(filter.User),
		"outcome", optional.Value(filter.Outcome), "action", optional.Value(filter.Action))
	return v.show(activityPage(v, page, names, export), nil)
}

// targetNames returns the names that the user may know of the things that changes acted on, by id.
func (c *Console) targetNames(v *visit, entries []api.LogEntry) (map[string]string, error) {
	names, needed := map[string]string{}, false
	for _, entry := range entries {
		needed = needed || entry.TargetID != "" && entry.SourceID == ""
	}
	if !needed {
		return names, nil
	}
	known, err := v.identity()
	if err != nil {
		return nil, err
	}
	for _, organization := range known.Organizations {
		names[organization.ID] = organization.Name
	}
	for _, toolset := range c.Toolsets.List(v.caller()) {
		names[toolset.ID] = toolset.Name
	}
	members, err := c.Accounts.Members(v.ctx(), v.caller(), v.caller().OrganizationID)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		names[member.UserID] = member.Name
	}
	keys, err := c.Accounts.Keys(v.ctx(), v.caller())
	for _, key := range keys {
		names[key.ID] = key.Name
	}
	return names, err
}

// sourceOptions includes the one that the query names, which may be gone or another organization's.
func (v *visit) sourceOptions() []option {
	options, chosen := []option{{"", "Any source"}}, v.QueryParam("source")
	for _, entry := range v.console.Catalog.Owned(tools.Owner(v.caller().UserID), tools.Owner(v.caller().OrganizationID)) {
		if options = append(options, option{entry.ID, entry.Slug}); entry.ID == chosen {
			chosen = ""
		}
	}
	if builtin := v.console.Catalog.Builtin; builtin != nil {
		if options = append(options, option{builtin.ID, v.sourceName(builtin.ID)}); builtin.ID == chosen {
			chosen = ""
		}
	}
	if chosen != "" {
		options = append(options, option{chosen, "Another source"})
	}
	return options
}

var (
	actionOptions  = []option{{"", "Any kind"}, {"read", "Reads"}, {"write", "Writes"}, {tools.ActionChange, "Changes"}, {"approve", "Approvals"}, {"deny", "Denials"}}
	outcomeOptions = []option{
		{"", "Any outcome"}, {tools.OutcomeOK, "OK"}, {tools.OutcomeToolError, "Tool error"}, {tools.OutcomeFailed, "Failed"}, {tools.OutcomeTimeout, "Timed out"},
		{tools.OutcomeHeld, "Held"}, {tools.OutcomeRefused, "Refused"}, {tools.OutcomeInputRequired, "Asked for input"}, {tools.OutcomeCancelled, "Cancelled"},
		{tools.OutcomeUnknown, "Not ended"},
	}
	viaOptions = []option{{"mcp", "a client"}, {tools.ViaREST, "the API"}, {tools.ViaConsole, "the console"}, {tools.ViaShell, "a shell"}, {"test", "a test"}}
)

func logTone(outcome string) tone {
	switch outcome {
	case tools.OutcomeOK:
		return toneGood
	case tools.OutcomeToolError, tools.OutcomeFailed, tools.OutcomeTimeout:
		return toneBad
	case tools.OutcomeHeld, tools.OutcomeRefused:
		return toneWarn
	}
	return toneQuiet
}

func isToolCall(entry api.LogEntry) bool { return entry.Action == "read" || entry.Action == "write" }

func entryDuration(entry api.LogEntry) string {
	if entry.DurationUs == 0 || !isToolCall(entry) {
		return ""
	}
	return durationText(time.Duration(entry.DurationUs) * time.Microsecond)
}
