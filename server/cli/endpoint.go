package cli

import (
	"net/url"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest"
)

// endpointFlags choose a narrower endpoint than /mcp for a client.
type endpointFlags struct {
	Toolset toolsetName `xor:"endpoint" placeholder:"NAME" help:"Offer only this toolset."`
	Search  bool        `xor:"endpoint" help:"Offer only search_tools and call_tool, which reach every tool."`
}

func (f endpointFlags) path() string {
	switch {
	case f.Toolset != "":
		return tools.ToolsetPath + url.PathEscape(string(f.Toolset))
	case f.Search:
		return "/mcp/search"
	}
	return "/mcp"
}

// words returns the flags as toolyard stdio takes them.
func (f endpointFlags) words() []string {
	switch {
	case f.Toolset != "":
		return []string{"--toolset", string(f.Toolset)}
	case f.Search:
		return []string{"--search"}
	}
	return nil
}

// ownEndpoint is the path at which the source with this id offers its tools under their own names.
func ownEndpoint(id string) string {
	if strings.HasPrefix(id, rest.IDPrefix+"_") {
		return "/mcp/integrations/" + url.PathEscape(id)
	}
	return "/mcp/servers/" + url.PathEscape(id)
}
