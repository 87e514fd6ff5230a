package server

import (
	"cmp"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	maxListLimit   = 200
	heartbeatEvery = 30 * time.Second
)

var done = stubs.DoneJSONResponse{Success: true}

// organizationOf returns the organization that a request names. The header beats the field.
func organizationOf(header, field *string) string {
	return cmp.Or(optional.Value(header), optional.Value(field))
}

func filterOf(organizationHeader, organizationID *string, all *bool, limit *int) tools.Filter {
	return tools.Filter{
		OrganizationID: organizationOf(organizationHeader, organizationID),
		All:            optional.Value(all), Limit: min(optional.Value(limit), maxListLimit),
	}
}
