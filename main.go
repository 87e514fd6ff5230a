// Command toolyard is a self-hosted MCP gateway.
package main

import (
	"os"

	"github.com/toolyard-mcp/toolyard/server/cli"
)

func main() { os.Exit(cli.Main()) }
