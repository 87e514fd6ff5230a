// Package directory finds other people's MCP servers, skills and OpenAPI documents.
package directory

import "github.com/toolyard-mcp/toolyard/tools/directory/service"

// Services says where the outside services are. The zero value contacts none.
type Services struct {
	service.Timing
	// Offline keeps them all from being asked. What is stored is still served.
	Offline bool
	GitHub  service.Config
}
