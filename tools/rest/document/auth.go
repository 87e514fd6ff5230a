package document

import (
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// SuggestAuth returns the kind of auth of a parsed document's first security scheme that has one here, with the
// name that an API key goes under. It suggests no URL, since only a person may say where a secret is sent.
func SuggestAuth(parsed api.RawObject) (api.AuthType, api.AuthConfig) {
	root := wire.AsObject(wire.Value(parsed))
	for _, declared := range append(root.Object("components").Object("securitySchemes"), root.Object("securityDefinitions")...) {
		scheme := wire.AsObject(declared.Value)
		name := scheme.Text("name")
		switch strings.ToLower(scheme.Text("type") + " " + scheme.Text("scheme") + scheme.Text("in")) {
		case "http bearer", "oauth2 ", "openidconnect ":
			return api.AuthTypeBEARER, api.AuthConfig{}
		case "http basic", "basic ":
			return api.AuthTypeBASIC, api.AuthConfig{}
		case "apikey header":
			return api.AuthTypeAPIKEY, api.AuthConfig{APIKeyHeader: name}
		case "apikey query":
			return api.AuthTypeAPIKEY, api.AuthConfig{APIKeyQueryParam: name}
		case "apikey cookie":
			return api.AuthTypeAPIKEY, api.AuthConfig{APIKeyCookie: name}
		}
	}
	return api.AuthTypeNONE, api.AuthConfig{}
}
