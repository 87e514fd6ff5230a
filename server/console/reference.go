package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const referencePath = "/reference"

func (c *Console) referenceRoutes() []route {
	return []route{
		{path: referencePath, get: signedIn(c.showReference)},
		{path: referencePath + "/:id", get: signedIn(c.showOperation)},
		{path: referencePath + "/schemas/:name", get: signedIn(c.showSchema)},
	}
}

// operation is one of the contract's, with its path's parameters among its own.
type operation struct {
	*openapi3.Operation
	Method, Path string
	Parameters   openapi3.Parameters
}

func operationsOf(contract *openapi3.T) map[string]*operation {
	operations := map[string]*operation{}
	for route, item := range contract.Paths.Map() {
		for method, each := range item.Operations() {
			operations[each.OperationID] = &operation{each, method, route, slices.Concat(item.Parameters, each.Parameters)}
		}
	}
	return operations
}

// topic is a tag of the contract, with its operations.
type topic struct {
	*openapi3.Tag
	Operations []*operation
}

var methodOrder = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func (c *Console) showReference(v *visit) error {
	// Where a topic has routes outside /api, those are its main ones.
	place := func(o *operation) string { return strings.Replace(o.Path, "/api/", "~", 1) }
	all, matches := slices.SortedFunc(maps.Values(c.operations), func(a, b *operation) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), slices.Index(methodOrder, a.Method)-slices.Index(methodOrder, b.Method))
	}), v.queryMatcher()
	var topics []topic
	for _, tag := range c.Contract.Tags {
		found := slices.DeleteFunc(slices.Clone(all), func(o *operation) bool {
			return !slices.Contains(o.Tags, tag.Name) || cmp.Or(v.QueryParam("tag"), tag.Name) != tag.Name || !matches(o.Method, o.Path, o.Summary, o.OperationID)
		})
		if len(found) > 0 {
			topics = append(topics, topic{tag, found})
		}
	}
	return v.show(referencePage(v, topics), nil)
}

func (c *Console) showOperation(v *visit) error {
	found := c.operations[v.Param("id")]
	if found == nil {
		return tools.NotFound("operation", v.Param("id"))
	}
	return v.show(operationPage(v, found), nil)
}

func (c *Console) showSchema(v *visit) error {
	found := c.Contract.Components.Schemas[v.Param("name")]
	if found == nil {
		return tools.NotFound("schema", v.Param("name"))
	}
	return v.show(schemaPage(v, v.Param("name"), found.Value), nil)
}

func topicTitle(tag string) string {
	return cmp.Or(map[string]string{"mcp": "MCP", "oauth": "OAuth", "integrations": "REST APIs"}[tag], spaced(tag))
}

// scope returns the one that a key needs, and whether the operation needs a credential at all.
func (o *operation) scope(contract *openapi3.T) (scope string, needed bool) {
	ways := contract.Security
	if o.Security != nil {
		ways = *o.Security
	}
	if len(ways) == 0 {
		return "", false
	}
	return strings.Join(ways[0]["bearerAuth"], " "), true
}

// curl returns a request with only what is required, and a placeholder for each value.
func (o *operation) curl(c *Console) string {
	first := "curl "
	if o.Method != http.MethodGet {
		first += "-X " + o.Method + " "
	}
	lines := []string{first + "'" + c.URL.String() + o.Path + "'"}
	if _, needed := o.scope(c.Contract); needed {
		lines = append(lines, `-H "Authorization: Bearer $TOOLYARD_KEY"`)
	}
	if o.RequestBody != nil {
		for mediaType, body := range o.RequestBody.Value.Content {
			if schema := body.Schema.Value; mediaType == "application/json" {
				lines = append(lines, "-H 'Content-Type: application/json'", "-d '"+string(sampleOf(schema, 0))+"'")
			} else {
				lines = append(lines, tools.Map(schema.Required, func(name string) string { return "-d " + name + "=…" })...)
			}
		}
	}
	return strings.Join(lines, " \\\n  ")
}

func sampleOf(schema *openapi3.Schema, depth int) wire.Value {
	switch alternatives := slices.Concat(schema.OneOf, schema.AnyOf); {
	case len(schema.Enum) > 0:
		return wire.Marshal(schema.Enum[0])
	case len(alternatives) > 0 && depth < 5:
		return sampleOf(alternatives[0].Value, depth+1)
	case schema.Type.Includes("array") && schema.Items != nil && depth < 5:
		return wire.Array(sampleOf(schema.Items.Value, depth+1))
	case schema.Type.Includes("string"):
		return wire.String("…")
	case schema.Type.Includes("boolean"):
		return wire.Value("true")
	case schema.Type.Includes("integer"), schema.Type.Includes("number"):
		return wire.Int(1)
	}
	members := wire.Object{}
	for _, name := range schema.Required {
		if property := schema.Properties[name]; property != nil && depth < 5 {
			members = members.With(name, sampleOf(property.Value, depth+1))
		}
	}
	return members.Value()
}

// schemaName returns the name under which a schema has a page of its own, if it has properties worth one.
func schemaName(ref *openapi3.SchemaRef) string {
	if ref.Ref == "" || len(ref.Value.Properties)+len(ref.Value.OneOf)+len(ref.Value.AnyOf) == 0 {
		return ""
	}
	return path.Base(ref.Ref)
}

// property is a row of a schema's table.
type property struct {
	Name, Description string
	Required          bool
	Schema            *openapi3.SchemaRef
}

// propertiesOf lists the required ones first. Those of an object that has no page follow it, under dotted names.
func propertiesOf(schema *openapi3.Schema, prefix string) (rows []property) {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(schema.Properties)), func(name string) bool { return slices.Contains(schema.Required, name) })
	for i, name := range slices.Concat(schema.Required, optional) {
		ref := schema.Properties[name]
		if ref == nil {
			continue
		}
		rows = append(rows, property{prefix + name, ref.Value.Description, i < len(schema.Required), ref})
		if ref.Value.Items != nil {
			ref, name = ref.Value.Items, name+"[]"
		}
		if schemaName(ref) == "" {
			rows = append(rows, propertiesOf(ref.Value, prefix+name+".")...)
		}
	}
	return rows
}

func parameterRows(parameters openapi3.Parameters) []property {
	return tools.Map(parameters, func(p *openapi3.ParameterRef) property {
		return property{p.Value.Name, "In the " + p.Value.In + ". " + p.Value.Description, p.Value.Required, p.Value.Schema}
	})
}

// limitsOf words what a schema allows.
func limitsOf(schema *openapi3.Schema) string {
	var limits []string
	if schema.Enum != nil {
		limits = append(limits, "One of "+strings.Join(tools.Map(schema.Enum, func(each any) string { return "`" + fmt.Sprint(each) + "`" }), ", ")+".")
	}
	note := func(format string, bound *uint64) {
		if bound != nil && *bound > 0 {
			limits = append(limits, fmt.Sprintf(format, numberText(int64(*bound))))
		}
	}
	note("At most %s characters.", schema.MaxLength)
	note("At most %s items.", schema.MaxItems)
	note("At most %s members.", schema.MaxProps)
	if schema.Min != nil {
		limits = append(limits, fmt.Sprintf("At least %v.", *schema.Min))
	}
	if schema.Max != nil {
		limits = append(limits, fmt.Sprintf("At most %v.", *schema.Max))
	}
	return strings.Join(limits, " ")
}
