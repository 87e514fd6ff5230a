package document

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
)

// managedHeaders are set from the endpoint, the credentials or HTTP itself. OpenAPI says to ignore
// parameters for the first three.
var managedHeaders = []string{
	"Accept", "Content-Type", "Authorization", "Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Te",
	"Trailer", "Expect", "Accept-Encoding", "Proxy-Authorization",
}

// CheckParameterName returns an error for a name that an argument cannot be sent under.
func CheckParameterName(in api.ParameterLocation, name string) error {
	switch {
	case in == api.ParameterLocationHeader && slices.Contains(managedHeaders, http.CanonicalHeaderKey(name)):
		return fmt.Errorf("the header %.100s is set by the gateway", name)
	case (in == api.ParameterLocationHeader || in == api.ParameterLocationCookie) && !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%.100q cannot be the name of a %s", name, in)
	}
	return nil
}

// WithoutFragment returns a path less a fragment, by which some documents tell operations apart. A # with
// more of the path after it is only a character.
func WithoutFragment(path string) string {
	if before, fragment, _ := strings.Cut(path, "#"); !strings.Contains(fragment, "/") {
		return before
	}
	return path
}

// PathVariables returns the names in a path's template. The + that Google and Amazon add to let a value
// hold slashes is not part of a name.
func PathVariables(path string) (names []string) {
	for _, match := range Template.FindAllStringSubmatch(WithoutFragment(path), -1) {
		if name := strings.Trim(match[1], "+"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func locationOf(parameter *tree.Node) string {
	return strings.ToLower(strings.TrimSpace(parameter.Get("in").Text()))
}

// declared returns an operation's parameters and those of its path that it does not override.
func (p *parser) declared(o operation) (all []*tree.Node) {
	position := map[[2]string]int{}
	for _, owner := range []*tree.Node{o.item, o.node} {
		for reference := range owner.Get("parameters").Elements {
			parameter, err := p.references.follow(reference)
			if err != nil {
				p.warn("a parameter is left out: " + err.Error())
				continue
			}
			key := [2]string{locationOf(parameter), parameter.Get("name").Text()}
			if key[0] == "header" {
				key[1] = strings.ToLower(key[1])
			}
			if i, seen := position[key]; seen {
				all[i] = parameter
			} else {
				position[key], all = len(all), append(all, parameter)
			}
		}
	}
	return all
}

// parameters returns an operation's parameters, and apart from them those by which Swagger describes a body.
func (p *parser) parameters(o operation) (parameters []api.Parameter, bodyParts []*tree.Node) {
	parameters = []api.Parameter{}
	variables := PathVariables(o.path)
	for _, node := range p.declared(o) {
		in, name := api.ParameterLocation(locationOf(node)), node.Get("name").Text()
		if in == api.ParameterLocationPath {
			name = strings.Trim(name, "+")
		}
		switch err := CheckParameterName(in, name); {
		case in == "body", in == "formdata" && name != "":
			bodyParts = append(bodyParts, node)
		case name == "" || !in.Valid():
			p.warn(fmt.Sprintf("the parameter %.100q in %.20q is left out: it needs a name and a known location", name, in))
		case err != nil:
			p.warn("a parameter is left out: " + err.Error())
		case in == api.ParameterLocationPath && !slices.Contains(variables, name):
			p.warn(fmt.Sprintf("the path parameter %.100q is left out: the path does not have it", name))
		default:
			parameters = append(parameters, p.parameter(node, in, name))
		}
	}
	for _, name := range variables {
		if !slices.ContainsFunc(parameters, func(other api.Parameter) bool { return other.Name == name && other.In == api.ParameterLocationPath }) {
			p.warn(fmt.Sprintf("the path's %.100q is not declared, and is taken as text", name))
			parameters = append(parameters, api.Parameter{Name: name, In: api.ParameterLocationPath, Required: true})
		}
	}
	return parameters, bodyParts
}

func (p *parser) parameter(node *tree.Node, in api.ParameterLocation, name string) api.Parameter {
	parameter := api.Parameter{
		Name: name, In: in, Description: node.Get("description").Text(),
		Required: node.Get("required").True() || in == api.ParameterLocationPath,
	}
	described := node.Get("schema")
	switch media := firstMember(node.Get("content")); {
	case media != nil:
		parameter.ContentType = media.Key
		media, _ = p.references.follow(media)
		described = media.Get("schema")
	case described == nil:
		described = node // In Swagger, a parameter is its own schema.
		parameter.Style, parameter.Explode = collectionStyle(node, in)
	default:
		encoding := p.encoding(node)
		parameter.Style, parameter.Explode, parameter.AllowReserved = encoding.Style, encoding.Explode, encoding.AllowReserved
	}
	parameter.Schema = p.convert(described, schema.Options{Budget: min(p.bodyBudget, maxParameterSchema), Limit: maxParameterSchema})
	return parameter
}

func (p *parser) convert(node *tree.Node, options schema.Options) api.RawObject {
	converted := p.schemas.Convert(node, options)
	p.warn(converted.Notes...)
	return api.RawObject(converted.JSON)
}

// encoding reads the fields that a parameter and a form's field have in common.
func (p *parser) encoding(node *tree.Node) api.Encoding {
	encoding := api.Encoding{ContentType: node.Get("contentType").Text(), AllowReserved: node.Get("allowReserved").True()}
	if style := api.Style(node.Get("style").Text()); style.Valid() {
		encoding.Style = &style
	} else if style != "" {
		p.warn(fmt.Sprintf("the style %.40q is unknown, and the default is used", style))
	}
	if explode := node.Get("explode"); explode != nil {
		encoding.Explode = new(explode.True())
	}
	return encoding
}

// collectionStyle translates Swagger's collectionFormat, whose default is commas.
func collectionStyle(node *tree.Node, in api.ParameterLocation) (*api.Style, *bool) {
	if node.Get("type").Text() != "array" {
		return nil, nil
	}
	switch format := node.Get("collectionFormat").Text(); {
	case format == "ssv":
		return new(api.StyleSpaceDelimited), new(false)
	case format == "tsv":
		return new(api.StyleTabDelimited), new(false)
	case format == "pipes":
		return new(api.StylePipeDelimited), new(false)
	case in == api.ParameterLocationQuery:
		return new(api.StyleForm), new(format == "multi")
	}
	return nil, nil
}

func firstMember(object *tree.Node) *tree.Node {
	for member := range object.Members {
		return member
	}
	return nil
}
