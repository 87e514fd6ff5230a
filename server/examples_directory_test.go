package server_test

import (
	"testing"

	"github.com/toolyard-mcp/toolyard/server"
)

func withExampleServices(*testing.T) func(*server.Config) { return func(*server.Config) {} }

var directoryExamples = examples{}
