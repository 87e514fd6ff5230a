package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
)

// sourcePage returns the page of a server or a REST API, or nothing for another kind of source.
func sourcePage(id string) string {
	switch kind, _, _ := strings.Cut(id, "_"); kind {
	case upstream.IDPrefix:
		return serversPath + "/" + id
	case rest.IDPrefix:
		return apisPath + "/" + id
	}
	return ""
}

// standing is how a source is doing, in a word.
type standing struct {
	Tone tone
	Word string
}

var (
	standingConnected = standing{toneGood, "Connected"}
	standingFailing   = standing{toneBad, "Failing"}
	standingNeedsUser = standing{toneWarn, "Needs you"}
	standingOff       = standing{toneQuiet, "Disconnected"}
)

func serverStanding(s upstream.Brief) standing {
	switch {
	case s.Status == api.ServerStatusDISCONNECTED:
		return standingOff
	case s.SetupURL != "":
		return standingNeedsUser
	case s.Status == api.ServerStatusERROR:
		return standingFailing
	}
	return standingConnected
}

func apiStanding(n api.Integration) standing {
	switch {
	case n.SetupURL != "":
		return standingNeedsUser
	case n.Status == api.IntegrationStatusERROR:
		return standingFailing
	}
	return standingConnected
}

func (v *visit) managesSource(userID string, organizationID *string) bool {
	return v.caller().Manages(tools.OwnerOf(userID, organizationID))
}

// ownerText says whose a source is.
func (v *visit) ownerText(organizationID *string) (string, error) {
	if organizationID == nil {
		return "Only you", nil
	}
	return v.organizationName(*organizationID)
}

var approvalLevels = []option{
	{string(api.ApprovalLevelNone), "No calls"},
	{string(api.ApprovalLevelDestructive), "Calls that may destroy something"},
	{string(api.ApprovalLevelWrites), "Calls that change something"},
	{string(api.ApprovalLevelAll), "Every call"},
}

func approvalInput(level api.ApprovalLevel) input {
	return input{Name: "approval", Label: "Hold for approval", Options: approvalLevels, Value: string(level), Help: "A held call waits until a person approves its exact arguments."}
}

func optionLabel(options []option, value string) string {
	if i := slices.IndexFunc(options, func(each option) bool { return each.Value == value }); i >= 0 {
		return options[i].Label
	}
	return value
}

// pairs reads a field with a name, a separator and a value on each line. Its error never repeats a line, which
// may hold a secret.
func (v *visit) pairs(field, separator string) (map[string]string, error) {
	values := map[string]string{}
	for i, line := range strings.Split(v.text(field), "\n") {
		name, value, found := strings.Cut(line, separator)
		name = strings.TrimSpace(name)
		switch _, repeated := values[name]; {
		case name == "" && !found:
		case name == "" || !found:
			return nil, tools.Invalid(field, fmt.Sprintf("needs NAME%sVALUE on line %d", separator, i+1))
		case repeated:
			return nil, tools.Invalid(field, fmt.Sprintf("repeats a name on line %d", i+1))
		default:
			values[name] = strings.TrimSpace(value)
		}
	}
	return values, nil
}

func pairsText(values map[string]string, separator string) string {
	return strings.Join(tools.Map(slices.Sorted(maps.Keys(values)), func(name string) string { return name + separator + values[name] }), "\n")
}

// queryMatcher returns the test of whether some texts together hold every word of the query's q, in any case.
func (v *visit) queryMatcher() func(texts ...string) bool {
	words := strings.Fields(strings.ToLower(clip(v.QueryParam("q"), 200)))
	return func(texts ...string) bool {
		if len(words) == 0 {
			return true
		}
		whole := strings.ToLower(strings.Join(texts, " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(whole, word) })
	}
}
