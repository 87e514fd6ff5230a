package server_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

func TestMain(m *testing.M) {
	gatewaytest.RunIfChild()
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/modelcontextprotocol/go-sdk/internal/jsonrpc2.(*Connection).readIncoming"))
}
