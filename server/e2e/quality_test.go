//go:build e2e

package e2e

import (
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func TestRealServersRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	gateway := startGateway(t, t.TempDir())
	for _, name := range []string{"everything", "filesystem", "memory"} {
		quality, err := gateway.Score(bounded(t), addServer(t, gateway, rig.Stdio(name, fromNPM("mcp-server-"+name))))
		check(t, err)
		schemas := quality.Dimensions.SchemaQuality
		if t.Logf("%s: %s", name, schemas.Evidence); !schemas.Measured {
			t.Errorf("the tools of %s were not checked", name)
		}
		for _, finding := range quality.Findings {
			if finding.Severity != api.FindingSeverityNote {
				t.Errorf("%s: %+v", name, finding)
			}
		}
	}
}
