package rest

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// relevant returns the fields of a config that its type uses.
func relevant(kind api.AuthType, c api.AuthConfig) api.AuthConfig {
	switch kind {
	case api.AuthTypeBEARER:
		return api.AuthConfig{BearerToken: c.BearerToken}
	case api.AuthTypeAPIKEY:
		return api.AuthConfig{APIKeyValue: c.APIKeyValue, APIKeyHeader: c.APIKeyHeader, APIKeyQueryParam: c.APIKeyQueryParam, APIKeyCookie: c.APIKeyCookie}
	case api.AuthTypeBASIC:
		return api.AuthConfig{BasicUsername: c.BasicUsername, BasicPassword: c.BasicPassword}
	case api.AuthTypeCUSTOMHEADER:
		return api.AuthConfig{CustomHeaders: c.CustomHeaders}
	case api.AuthTypeOAUTH2CLIENTCREDENTIALS:
		return api.AuthConfig{TokenURL: c.TokenURL, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Scopes: c.Scopes, Audience: c.Audience}
	}
	return api.AuthConfig{}
}

// mapSecrets returns a copy of a config with each secret that it has replaced.
func mapSecrets(c api.AuthConfig, replace func(field, value string) string) api.AuthConfig {
	fields := map[string]*string{"bearerToken": &c.BearerToken, "apiKeyValue": &c.APIKeyValue, "clientSecret": &c.ClientSecret}
	if optional.Value(c.BasicPassword) != "" {
		c.BasicPassword = new(*c.BasicPassword)
		fields["basicPassword"] = c.BasicPassword
	} else {
		// Some APIs take their key as the user's name, with no password.
		fields["basicUsername"] = &c.BasicUsername
	}
	for field, value := range fields {
		if *value != "" {
			*value = replace(field, *value)
		}
	}
	c.CustomHeaders = maps.Clone(c.CustomHeaders)
	for name, value := range c.CustomHeaders {
		c.CustomHeaders[name] = replace("customHeaders."+name, value)
	}
	return c
}

func maskAuth(m *secret.Masker, c api.AuthConfig) api.AuthConfig {
	if c.TokenURL != "" {
		c.TokenURL = m.URL(c.TokenURL)
	}
	return mapSecrets(c, func(_, value string) string { return m.Hide(value) })
}

// unmaskAuth puts the stored secrets in place of the masks that came back.
func unmaskAuth(given, stored api.AuthConfig) (_ api.AuthConfig, failure error) {
	kept := map[string]string{}
	mapSecrets(stored, func(field, value string) string { kept[field] = value; return value })
	unmask := func(field, value string) string {
		var shown string
		if kept[field] != "" {
			shown = secret.Redacted
		}
		plain, err := secret.Unmask("authConfig."+field, &value, kept[field], shown)
		failure = cmp.Or(failure, err)
		return plain
	}
	// Beside a password the name is shown in clear, so a key that was stored as the name must not come back there.
	if optional.Value(given.BasicPassword) != "" {
		_, failure = secret.Unmask("authConfig.basicUsername", &given.BasicUsername, "", "")
	}
	given = mapSecrets(given, unmask)
	return given, failure
}

// credentials is what an API's own origin gets with each request.
type credentials struct {
	header http.Header
	// query and cookie are a name=value pair each, or empty.
	query, cookie string
	slots         []operation.Slot
}

// newCredentials checks a config. A missing field is an error, never a request without a credential.
func newCredentials(kind api.AuthType, c api.AuthConfig) (credentials, error) {
	found := credentials{header: http.Header{}}
	var failure error
	fail := func(field, problem string) {
		if failure == nil {
			failure = tools.Invalid("authConfig."+field, problem)
		}
	}
	need := func(field string, present bool) {
		if !present {
			fail(field, "is required for the authType "+string(kind))
		}
	}
	header := func(field, name, value string) {
		if problem := egress.HeaderProblem(name, value); problem != "" {
			fail(field, problem)
		}
		found.header.Set(name, value)
		found.slots = append(found.slots, operation.Slot{In: api.ParameterLocationHeader, Name: name})
		if strings.EqualFold(name, "Cookie") {
			for pair := range strings.SplitSeq(value, ";") {
				cookie, _, _ := strings.Cut(strings.TrimSpace(pair), "=")
				found.slots = append(found.slots, operation.Slot{In: api.ParameterLocationCookie, Name: cookie})
			}
		}
	}
	switch kind {
	case api.AuthTypeBEARER:
		need("bearerToken", strings.TrimSpace(c.BearerToken) != "")
		header("bearerToken", "Authorization", "Bearer "+strings.TrimSpace(c.BearerToken))
	case api.AuthTypeBASIC:
		need("basicUsername", c.BasicUsername != "")
		need("basicPassword", c.BasicPassword != nil)
		if strings.Contains(c.BasicUsername, ":") {
			fail("basicUsername", "must not hold a colon")
		}
		header("basicUsername", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.BasicUsername+":"+optional.Value(c.BasicPassword))))
	case api.AuthTypeCUSTOMHEADER:
		need("customHeaders", len(c.CustomHeaders) > 0)
		for name, value := range c.CustomHeaders {
			header("customHeaders."+name, name, value)
		}
	case api.AuthTypeOAUTH2CLIENTCREDENTIALS:
		if _, err := egress.ParseURL(c.TokenURL); err != nil {
			fail("tokenUrl", err.Error())
		}
		need("clientId", c.ClientID != "")
		need("clientSecret", c.ClientSecret != "")
	case api.AuthTypeAPIKEY:
		need("apiKeyValue", c.APIKeyValue != "")
		need("apiKeyHeader", cmp.Or(c.APIKeyHeader, c.APIKeyQueryParam, c.APIKeyCookie) != "")
		switch {
		case c.APIKeyHeader != "":
			header("apiKeyHeader", c.APIKeyHeader, c.APIKeyValue)
		case c.APIKeyQueryParam != "":
			found.query = url.QueryEscape(c.APIKeyQueryParam) + "=" + url.QueryEscape(c.APIKeyValue)
			found.slots = []operation.Slot{{In: api.ParameterLocationQuery, Name: c.APIKeyQueryParam}}
		case !httpguts.ValidHeaderFieldName(c.APIKeyCookie) || !httpguts.ValidHeaderFieldValue(c.APIKeyValue) || strings.Contains(c.APIKeyValue, ";"):
			fail("apiKeyCookie", "and its value do not make a valid cookie")
		default:
			found.cookie = c.APIKeyCookie + "=" + c.APIKeyValue
			found.slots = []operation.Slot{{In: api.ParameterLocationCookie, Name: c.APIKeyCookie}}
		}
	}
	return found, failure
}
