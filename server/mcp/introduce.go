package mcp

import (
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// capabilities is all that an endpoint can declare. The gateway announces list changes whether or not a
// server does, since connecting and discovering change them too.
var capabilities = wire.Object{
	{Name: "tools", Value: wire.Value(`{"listChanged":true}`)},
	{Name: "prompts", Value: wire.Value(`{"listChanged":true}`)},
	{Name: "resources", Value: wire.Value(`{"listChanged":true,"subscribe":true}`)},
	{Name: "completions", Value: wire.Value(`{}`)},
	{Name: "logging", Value: wire.Value(`{}`)},
}

// offers reports whether the endpoint has a capability. One source's endpoint has only that source's.
func (r *request) offers(capability string) bool {
	source, single := r.view.Single()
	return !single || capability == "tools" || source.Offer().Declares(capability)
}

// introduction returns what initialize and server/discover both say.
func (r *request) introduction() wire.Object {
	var declared wire.Object
	for _, capability := range capabilities {
		if r.offers(capability.Name) {
			declared = append(declared, capability)
		}
	}
	source, single := r.view.Single()
	if single && r.offers("resources") && !wire.AsObject(source.Offer().Capabilities).Object("resources").True("subscribe") {
		declared = declared.With("resources", declared.Object("resources").Without("subscribe").Value())
	}
	result := wire.Object{{Name: "capabilities", Value: declared.Value()}}
	if instructions := r.instructions(); instructions != "" {
		result = result.With("instructions", wire.String(instructions))
	}
	return result
}

// instructions returns those of every source, each under a heading that gives its tools' prefix.
func (r *request) instructions() string {
	if source, single := r.view.Single(); single {
		return source.Offer().Instructions
	}
	var sections []string
	if about := r.view.About(); about != "" {
		sections = append(sections, about)
	}
	for _, source := range r.view.Sources {
		if text := source.Offer().Instructions; text != "" {
			sections = append(sections, "# Tools whose names start with "+source.Entry.Slug+"__\n\n"+text)
		}
	}
	return strings.Join(sections, "\n\n")
}

func (r *request) serverInfo() wire.Value {
	if source, single := r.view.Single(); single && source.Offer().ServerInfo != nil {
		return source.Offer().ServerInfo
	}
	return r.d.config.ServerInfo
}
