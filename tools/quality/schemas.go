package quality

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// What a tool loses of its 100 points. The last two are lost in proportion to the parameters at fault.
const (
	costLeftOut     = 100
	costUnportable  = 20
	costUndefined   = 15
	costUntyped     = 30
	costUndescribed = 25
)

// terseBelow is the length in characters under which a description earns half its points.
const terseBelow = 20

// checkedTools sums up the checks of a source's tools.
type checkedTools struct {
	// origin says where the tools came from, or lack why there is nothing to score.
	origin, lack string
	// count includes the tools that clients do not get, and usable does not.
	count, usable int
	// lost is in points of the schemas, and described is the number of tools that have a description.
	lost, described float64
	// faults are those that cost the schemas points.
	faults []string
}

func (c *checkedTools) charge(points float64, kind fault, tool, detail string, found *findings) {
	if c.lost += points; !slices.Contains(c.faults, kind.message) {
		c.faults = append(c.faults, kind.message)
	}
	found.add(kind, tool, detail)
}

// countProblems charges for what the gateway found when it built the listing.
func (c *checkedTools) countProblems(listing *tools.Listing, found *findings) {
	offered := listing.Unreviewed()
	// The problems are in the order of the lists, and those of tools come first.
	dropped := len(offered.Offer.Lists[tools.Tools]) - len(offered.Items[tools.Tools])
	for _, problem := range listing.Problems {
		if !problem.LeftOut {
			c.charge(costUnportable, unportable, problem.Name, problem.Reason, found)
		} else if c.count < dropped {
			c.count++
			c.charge(costLeftOut, leftOut, problem.Name, problem.Reason, found)
		}
	}
}

var (
	jsonTypes = []string{"string", "number", "integer", "boolean", "array", "object", "null"}
	// typingKeywords say what a value may be, in place of a type.
	typingKeywords = []string{"enum", "const", "$ref", "oneOf", "anyOf", "allOf"}
)

// check takes a definition that a listing has accepted.
func (c *checkedTools) check(tool string, definition wire.Object, found *findings) {
	c.count++
	c.usable++
	switch description := strings.TrimSpace(definition.Text("description")); {
	case description == "":
		found.add(undescribedTool, tool, "description")
	case utf8.RuneCountInString(description) < terseBelow:
		c.described += 0.5
		found.add(terseTool, tool, description)
	default:
		c.described++
	}

	schema := definition.Object("inputSchema")
	parameters, defined := schema.Object("properties"), map[string]bool{}
	share := 1 / float64(len(parameters))
	for _, parameter := range parameters {
		defined[parameter.Name] = true
		says := wire.AsObject(parameter.Value)
		types := says.Array("type")
		if types == nil && says.Get("type") != nil {
			types = []wire.Value{says.Get("type")}
		}
		if slices.ContainsFunc(types, func(name wire.Value) bool { return !slices.Contains(jsonTypes, wire.Text(name)) }) {
			c.charge(costUntyped*share, unknownType, tool, fmt.Sprintf("%s has the type %s", parameter.Name, says.Get("type")), found)
		} else if types == nil && !hasAny(says, typingKeywords...) {
			c.charge(costUntyped*share, untypedParameter, tool, parameter.Name, found)
		}
		// What a reference leads to may have the description.
		if strings.TrimSpace(says.Text("description")) == "" && !hasAny(says, "$ref") {
			c.charge(costUndescribed*share, undescribedParameter, tool, parameter.Name, found)
		}
	}
	undefined := slices.DeleteFunc(tools.Map(schema.Array("required"), wire.Text), func(name string) bool { return defined[name] })
	if len(undefined) > 0 && !hasAny(schema, typingKeywords...) {
		c.charge(costUndefined, undefinedRequired, tool, strings.Join(undefined, ", "), found)
	}
}

func hasAny(schema wire.Object, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return schema.Get(keyword) != nil })
}
