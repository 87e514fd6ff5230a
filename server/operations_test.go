package server_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/openapi"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// operation is one of the contract's, with what a test needs to call it.
type operation struct {
	*openapi3.Operation
	method, path string
	parameters   openapi3.Parameters
	body         *openapi3.Schema
	mediaType    string
	scope        string
}

func operations() (all []operation) {
	contract := Must(openapi.Load())
	for path, item := range contract.Paths.Map() {
		for method, declared := range item.Operations() {
			o := operation{Operation: declared, method: method, path: path, parameters: slices.Concat(item.Parameters, declared.Parameters), scope: tools.ScopeManage}
			if declared.RequestBody != nil {
				for mediaType, only := range declared.RequestBody.Value.Content {
					o.mediaType, o.body = mediaType, only.Schema.Value
				}
			}
			if declared.Security != nil {
				if o.scope = ""; len(*declared.Security) > 0 {
					o.scope = strings.Join((*declared.Security)[0]["bearerAuth"], "")
				}
			}
			all = append(all, o)
		}
	}
	return all
}

func (o operation) at(id string) string {
	return strings.NewReplacer("{id}", id, "{name}", id, "{itemId}", id, "{path}", id).Replace(o.path)
}

func (o operation) validBody() string {
	if o.body == nil {
		return ""
	}
	return JSON(smallest(o.body))
}

// smallest returns the least value that a schema accepts.
func smallest(schema *openapi3.Schema) any {
	switch {
	case schema.AnyOf != nil:
		return smallest(schema.AnyOf[0].Value)
	case schema.Enum != nil:
		return schema.Enum[0]
	case schema.Type.Includes("object"):
		members := map[string]any{}
		for _, name := range schema.Required {
			members[name] = smallest(schema.Properties[name].Value)
		}
		return members
	case schema.Type.Is("boolean"):
		return false
	case schema.Type.Is("integer") && schema.Min != nil:
		return *schema.Min
	case schema.Type.Includes("array"):
		return []any{smallest(schema.Items.Value)}
	}
	return "text"
}

// breakages returns values that each break one rule of a schema, by the dotted path of the fault.
func breakages(schema *openapi3.Schema) map[string][]any {
	if schema.AnyOf != nil {
		return breakages(schema.AnyOf[0].Value)
	}
	own := []any{true}
	if schema.Type.Includes("boolean") {
		own = []any{"yes"}
	}
	add := func(applies bool, value func() any) {
		if applies {
			own = append(own, value())
		}
	}
	add(schema.Enum != nil, func() any { return "other" })
	add(schema.MinLength > 0, func() any { return strings.Repeat("x", int(schema.MinLength)-1) })
	add(schema.MaxLength != nil, func() any { return strings.Repeat("x", int(*schema.MaxLength)+1) })
	add(schema.Min != nil, func() any { return *schema.Min - 1 })
	add(schema.Max != nil, func() any { return *schema.Max + 1 })
	add(schema.MinItems > 0, func() any { return []any{} })
	add(schema.MaxItems != nil, func() any { return slices.Repeat([]any{smallest(schema.Items.Value)}, int(*schema.MaxItems)+1) })
	add(schema.MaxProps != nil, func() any {
		members := map[string]any{}
		for i := range *schema.MaxProps + 1 {
			members[fmt.Sprint("k", i)] = "v"
		}
		return members
	})
	found := map[string][]any{"": own}
	nest := func(step string, inner *openapi3.Schema, wrap func(any) any) {
		for path, values := range breakages(inner) {
			for _, value := range values {
				key := strings.TrimSuffix(step+"."+path, ".")
				found[key] = append(found[key], wrap(value))
			}
		}
	}
	with := func(name string) func(any) any {
		return func(value any) any {
			members := maps.Clone(smallest(schema).(map[string]any))
			members[name] = value
			return members
		}
	}
	for name, property := range schema.Properties {
		nest(name, property.Value, with(name))
	}
	if extra := schema.AdditionalProperties.Schema; extra != nil {
		nest("any", extra.Value, with("any"))
	}
	if schema.Items != nil {
		nest("0", schema.Items.Value, func(value any) any { return []any{value} })
	}
	for _, name := range schema.Required {
		members := smallest(schema).(map[string]any)
		delete(members, name)
		found[name] = append(found[name], members)
	}
	return found
}

func TestEveryOperationRefusesBrokenInput(t *testing.T) {
	t.Parallel()
	g := Start(t)
	added := g.Add("up", SDKChild())
	before, tried := g.Do("GET", "/api/mcp/servers", "").Body, 0
	for _, o := range operations() {
		for _, declared := range o.parameters {
			parameter := declared.Value
			for _, broken := range breakages(parameter.Schema.Value)[""] {
				if broken == true && !parameter.Schema.Value.Type.Is("integer") && !parameter.Schema.Value.Type.Is("boolean") {
					continue // Any text is a string.
				}
				text, path := fmt.Sprint(broken), o.at(added.ID)
				var header []string
				switch parameter.In {
				case "path":
					path = strings.ReplaceAll(o.path, "{"+parameter.Name+"}", text)
					path = operation{path: path}.at(added.ID)
				case "query":
					path += "?" + parameter.Name + "=" + url.QueryEscape(text)
				default:
					header = []string{parameter.Name, text}
				}
				g.Do(o.method, path, o.validBody(), header...).Want(400, parameter.Name+" ")
				tried++
			}
		}
		if o.body == nil {
			continue
		}
		if o.mediaType != "application/json" {
			required := o.body.Required[0]
			for _, form := range []string{"", "%zz", required + "=", required + "=a&" + required + "=b"} {
				g.Do(o.method, o.path, form, "Content-Type", o.mediaType).Want(400, "invalid_request")
			}
			g.Do(o.method, o.path, o.validBody()).Want(415, "invalid_request", o.mediaType)
			continue
		}
		g.Do(o.method, o.at(added.ID), `{"a":`).Want(400, "not valid JSON")
		g.Do(o.method, o.at(added.ID), o.validBody(), "Content-Type", "text/plain").Want(415)
		for field, values := range breakages(o.body) {
			for _, value := range values {
				reply := g.Do(o.method, o.at(added.ID), JSON(value)).Want(400, field)
				if o.Tags[0] != "mcp" && o.Tags[0] != "oauth" && field != "" {
					reply.Want(400, `"success":false`, "VALIDATION_ERROR", `"fields":{"`+field+`":[`)
				}
				tried++
			}
		}
	}
	if after := g.Do("GET", "/api/mcp/servers", "").Body; after != before || tried < 200 {
		t.Errorf("after %d refusals the servers are %s", tried, after)
	}
}

func TestEveryOperationChecksItsKeyAndScope(t *testing.T) {
	t.Parallel()
	g := Start(t)
	wrongScope := map[string]*User{tools.ScopeMCP: g.WithScopes(tools.ScopeManage), tools.ScopeManage: g.WithScopes(tools.ScopeMCP), tools.ScopeLink: g.User, tools.ScopeMetrics: g.User}
	anonymous := g.Anonymous()
	for _, o := range operations() {
		if o.scope == "" {
			continue
		}
		reply := anonymous.Do(o.method, o.at("x"), o.validBody())
		if reply.Want(401, "UNAUTHORIZED", "hint"); !strings.HasPrefix(reply.Header.Get("WWW-Authenticate"), "Bearer ") {
			t.Errorf("%s has no challenge", o.OperationID)
		}
		anonymous.Do(o.method, o.at("x"), o.validBody(), "X-Api-Key", "ty_unknown").Want(401, "unknown or revoked")
		wrongScope[o.scope].Do(o.method, o.at("x"), o.validBody()).Want(403, "scope")
	}
	anonymous.Do("GET", "/api/tools", "", "X-Api-Key", g.Key).Want(200)
	anonymous.Do("GET", "/api/tools", "", "Authorization", "bearer "+g.Key).Want(200)
}

func TestAnotherUsersServerLooksLikeAnUnknownOne(t *testing.T) {
	t.Parallel()
	g := Start(t)
	personal, team := g.Add("mine", SDKChild()), g.Add("ours", forTeam(g, SDKChild(), false))
	outsiders := map[*User]api.Server{g.NewUser(store.RoleAdmin): personal, g.NewStranger(): team}
	for _, o := range operations() {
		// The progress stream never ends; its own test covers it.
		if !strings.Contains(o.path, "servers/{id}") || strings.HasSuffix(o.path, "/progress") {
			continue
		}
		for outsider, hidden := range outsiders {
			unknown := outsider.Do(o.method, o.at("mcp_unknown"), o.validBody())
			foreign := outsider.Do(o.method, o.at(hidden.ID), o.validBody())
			if foreign.Status < 400 || foreign.Status != unknown.Status || strings.ReplaceAll(foreign.Body, hidden.ID, "mcp_unknown") != unknown.Body {
				t.Errorf("%s: foreign %d %s, unknown %d %s", o.OperationID, foreign.Status, foreign.Body, unknown.Status, unknown.Body)
			}
		}
	}
	for outsider, hidden := range outsiders {
		outsider.Call(hidden.Slug+"__echo", "{}").Want(404)
		outsider.Do("GET", "/api/tools", "").Lacks(hidden.Slug)
		outsider.Do("GET", "/api/mcp/servers?all=true", "").Want(200).Lacks(hidden.ID)
		outsider.Do("GET", "/api/mcp/servers/export", "").Want(200, `"servers":[]`)
		outsider.Do("POST", "/api/mcp/servers/batch", `{"action":"disconnect","serverIds":["`+hidden.ID+`"]}`).Want(200, `"data":[]`)
	}
}
