package main

import (
	"context"
	"fmt"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// maxAlarms is how many dangerous findings there may be for each 10,000 tools.
const maxAlarms = 1

// alarmCheck counts the findings of danger. Published APIs mean no harm, so each is taken as a false alarm.
type alarmCheck struct {
	// dangers has each place that a finding names, and strays one for each document.
	dangers, strays tally
}

func (c *alarmCheck) score(ctx context.Context, gateway *rig.Gateway, d document, integration api.Integration) error {
	quality, err := gateway.Score(ctx, integration.ID)
	if err != nil {
		return err
	} else if schemas := quality.Dimensions.SchemaQuality; !schemas.Measured && integration.ToolCount > 0 {
		return fmt.Errorf("its tools were not checked: %s", schemas.Evidence)
	}
	for _, found := range quality.Findings {
		if found.Code == "invisible-characters" {
			c.strays.add(d, found.Places[0].Tool, finding{found.Code, found.Places[0].Detail})
		}
		for i := 0; found.Severity == api.FindingSeverityDanger && i < found.Count; i++ {
			place := found.Places[min(i, len(found.Places)-1)]
			c.dangers.add(d, place.Tool, finding{found.Code, place.Detail})
		}
	}
	return nil
}

func (c *alarmCheck) report(tools, examples int) error {
	c.strays.print("Documents with stray invisible characters", examples)
	c.dangers.print("False alarms", examples)
	if c.dangers.total*10_000 > maxAlarms*tools {
		return fmt.Errorf("%d tools raised %d false alarms, which is more than %d in 10,000", tools, c.dangers.total, maxAlarms)
	}
	return nil
}
