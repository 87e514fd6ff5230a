package quality

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// maxPlaces is how many places a finding names. It counts them all.
const maxPlaces = 10

// fault is a kind of finding.
type fault struct {
	code         string
	severity     api.FindingSeverity
	message, fix string
}

const (
	danger  = api.FindingSeverityDanger
	warning = api.FindingSeverityWarning
	note    = api.FindingSeverityNote
)

var (
	hiddenText = fault{"hidden-text", danger,
		"Characters that a person does not see carry or rearrange text", "Do not offer the tool to a model until its author has removed them."}
	modelInstructions = fault{"model-instructions", danger,
		"Text gives the model orders beyond the use of the tool", "Read the quoted text. If the order is real, do not offer the tool to a model."}

	leftOut = fault{"invalid-tool", warning,
		"A tool is malformed, so clients do not get it", "Correct its definition."}
	unportable = fault{"unportable-schema", warning,
		"Some clients refuse a tool's schema", "Use a plain object at the root, simple property names, and only references that resolve."}
	unknownType = fault{"unknown-type", warning,
		"A parameter has a type that JSON Schema lacks", "Use string, number, integer, boolean, array, object or null."}
	undefinedRequired = fault{"undefined-required", warning,
		"A required parameter is not defined", "Add it to properties, or take it out of required."}
	undescribedTool = fault{"undescribed-tool", warning,
		"A tool has no description", "Say what it does and when to use it."}
	silent = fault{"no-answer", warning,
		"The server did not answer as an MCP server", "Check the URL, and that the server runs."}
	slow = fault{"slow", warning,
		"The server is slow to answer a ping", "Run it closer to the gateway, or give it more capacity."}
	losesCalls = fault{"lost-calls", warning,
		"Calls failed or timed out", "See which with: toolyard logs --source NAME"}
	abandoned = fault{"unmaintained", warning,
		"The repository is not maintained", "Look for a successor."}
	unfinished = fault{"unchecked-tools", warning,
		"Time ran out before every tool was checked", "Ask about this server alone."}

	strayCharacters = fault{"invisible-characters", note,
		"Text has stray invisible characters", "Remove them. They often come with copied text."}
	untypedParameter = fault{"untyped-parameter", note,
		"A parameter has no type", "Give it one, so that a model need not guess."}
	undescribedParameter = fault{"undescribed-parameter", note,
		"A parameter has no description", "Say what it means and what form it takes."}
	terseTool = fault{"terse-description", note,
		"A tool's description is very short", "Say what it returns and when to use it."}
	lacksExamples = fault{"no-examples", note,
		"The repository has no README with an example", "Show how to set the server up, in a block of code."}
)

// findings holds one finding for each kind of fault.
type findings []api.QualityFinding

// add takes a tool's name and a detail that may hold a stranger's text.
func (f *findings) add(kind fault, tool, detail string) {
	i := slices.IndexFunc(*f, func(found api.QualityFinding) bool { return found.Code == kind.code })
	if i < 0 {
		i = len(*f)
		*f = append(*f, api.QualityFinding{Code: kind.code, Severity: kind.severity, Message: kind.message, Fix: kind.fix})
	}
	found := &(*f)[i]
	if found.Count++; len(found.Places) < maxPlaces {
		found.Places = append(found.Places, api.FindingPlace{Tool: wire.Revealed(fmt.Sprintf("%.200s", tool)), Detail: wire.Revealed(fmt.Sprintf("%.500s", detail))})
	}
}

// sorted puts the gravest first.
func (f *findings) sorted() []api.QualityFinding {
	order := []api.FindingSeverity{danger, warning, note}
	sorted := append([]api.QualityFinding{}, *f...)
	slices.SortFunc(sorted, func(a, b api.QualityFinding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), cmp.Compare(a.Code, b.Code))
	})
	return sorted
}
