package console

import (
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
