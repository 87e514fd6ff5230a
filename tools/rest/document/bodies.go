package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Format is a family of media types that are written the same way. The earlier ones suit a model better.
type Format int

// The formats.
const (
	JSON Format = iota
	Form
	Multipart
	Text
	Binary
)

// Media types that the code names.
const (
	JSONType      = "application/json"
	FormType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	BinaryType    = "application/octet-stream"
)

// FormatOf returns the format of a media type, which may have parameters.
func FormatOf(mediaType string) Format {
	base, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	base = strings.TrimSpace(base)
	_, subtype, _ := strings.Cut(base, "/")
	mentions := func(word string) bool { return strings.Contains(subtype, word) }
	switch {
	case subtype == "json", subtype == "x-json", strings.HasSuffix(subtype, "+json"), strings.HasPrefix(subtype, "x-amz-json"), strings.HasPrefix(subtype, "json-patch"):
		return JSON
	case base == FormType:
		return Form
	case strings.HasPrefix(base, "multipart/"):
		return Multipart
	case strings.HasPrefix(base, "text/"), subtype == "xml", strings.HasSuffix(subtype, "+xml"),
		slices.ContainsFunc([]string{"json", "yaml", "javascript", "graphql", "sparql", "csv", "jwt", "toml"}, mentions), subtype == "sql":
		return Text
	}
	return Binary
}

// rank orders media types by preference. One with a wildcard comes after the named ones of its format.
func rank(mediaType string) int {
	switch {
	case mediaType == JSONType:
		return -1
	case isAnyType(mediaType):
		return 2*int(Multipart) + 1
	case strings.Contains(mediaType, "*"):
		return 2*int(FormatOf(mediaType)) + 1
	}
	return 2 * int(FormatOf(mediaType))
}

func isAnyType(mediaType string) bool { return mediaType == "*/*" || mediaType == "application/*" }

func preferred(mediaTypes []string) string {
	return slices.MinFunc(mediaTypes, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

func keysOf(object *tree.Node) (keys []string) {
	for member := range object.Members {
		keys = append(keys, member.Key)
	}
	return keys
}

func (p *parser) requestBody(reference *tree.Node) *api.RequestBody {
	node, err := p.references.follow(reference)
	content := node.Get("content")
	if err != nil || firstMember(content) == nil {
		p.warn("its body is not described, and is taken as any JSON" + causeOf(err))
		return &api.RequestBody{ContentType: JSONType, Required: node.Get("required").True()}
	}
	mediaType := preferred(keysOf(content))
	media, err := p.references.follow(content.Get(mediaType))
	if err != nil {
		p.warn("its body is not described" + causeOf(err))
	}
	body := p.body(mediaType, media.Get("schema"))
	body.Description, body.Required = node.Get("description").Text(), node.Get("required").True()
	for field := range media.Get("encoding").Members {
		if body.Encoding == nil {
			body.Encoding = map[string]api.Encoding{}
		}
		body.Encoding[field.Key] = p.encoding(field)
	}
	if body.Encoding != nil && FormatOf(mediaType) == Multipart {
		markFiles(body)
	}
	return body
}

// markFiles finds the files that are written as OpenAPI 3.1 allows: with no type, and a binary encoding.
func markFiles(body *api.RequestBody) {
	root := wire.AsObject(wire.Value(body.Schema))
	fields := root.Object("properties")
	for i, field := range fields {
		described, mediaType := wire.AsObject(field.Value), body.Encoding[field.Name].ContentType
		if mediaType != "" && FormatOf(mediaType) == Binary && described.Get("type") == nil && described.Get("anyOf") == nil {
			fields[i].Value = append(wire.AsObject(wire.Value(bytesSchema)), described.Without("format", "contentEncoding")...).Value()
			body.Schema = api.RawObject(root.With("properties", fields.Value()).Value())
		}
	}
}

const bytesSchema = `{"type":"string","format":"binary","contentEncoding":"base64"}`

func causeOf(err error) string {
	if err == nil {
		return ""
	}
	return ": " + err.Error()
}

// body describes a body of one media type.
func (p *parser) body(mediaType string, described *tree.Node) *api.RequestBody {
	target, _ := p.references.follow(described)
	isBytes := target.Get("format").Text() == "binary" || target.Get("type").Text() == "file"
	switch {
	case !strings.Contains(mediaType, "/") || !httpguts.ValidHeaderFieldValue(mediaType):
		p.warn(fmt.Sprintf("%.100q is not a media type, so the body is sent as JSON", mediaType))
		mediaType = JSONType
	case isAnyType(mediaType) && (isBytes || described == nil):
		mediaType = BinaryType
	case isAnyType(mediaType), strings.Contains(mediaType, "*") && FormatOf(mediaType) == JSON:
		mediaType = JSONType
	case isBytes && FormatOf(mediaType) == Multipart:
		p.warn("its multipart body has no fields, and is sent as plain bytes")
		mediaType = BinaryType
	}
	body, format := &api.RequestBody{ContentType: mediaType}, FormatOf(mediaType)
	switch {
	case format == Binary:
		body.Schema = api.RawObject(bytesSchema)
	case format == Text && (isBytes || target.Get("type").Text() != "string"):
		if target.Get("properties") != nil || target.Get("items") != nil {
			p.warn("its body is " + schema.Shorten(mediaType, 100) + ", which the caller must write as text")
		}
		body.Schema = api.RawObject(`{"type":"string"}`)
	default:
		body.Schema = p.convert(described, schema.Options{Budget: p.bodyBudget, Limit: maxBodySchema, Files: format == Multipart})
	}
	return body
}

// swaggerBody turns a parameter in "body", or those in "formData", into a request body.
func (p *parser) swaggerBody(operation *tree.Node, parts []*tree.Node) *api.RequestBody {
	consumes := texts(cmp.Or(operation.Get("consumes"), p.root.Get("consumes")))
	whole := slices.IndexFunc(parts, func(part *tree.Node) bool { return locationOf(part) == "body" })
	if whole < 0 {
		return p.swaggerForm(parts, consumes)
	}
	if len(parts) > 1 {
		p.warn("it has several parameters for its body, and only the first in \"body\" is used")
	}
	if consumes == nil {
		consumes = []string{"*/*"}
	}
	body := p.body(preferred(consumes), parts[whole].Get("schema"))
	body.Description, body.Required = parts[whole].Get("description").Text(), parts[whole].Get("required").True()
	return body
}

func (p *parser) swaggerForm(fields []*tree.Node, consumes []string) *api.RequestBody {
	body := &api.RequestBody{ContentType: FormType, Encoding: map[string]api.Encoding{}}
	offers := func(format Format) bool {
		return slices.ContainsFunc(consumes, func(mediaType string) bool { return FormatOf(mediaType) == format })
	}
	hasFile := slices.ContainsFunc(fields, func(field *tree.Node) bool { return field.Get("type").Text() == "file" })
	if hasFile || offers(Multipart) && !offers(Form) {
		body.ContentType = multipartType
	}
	var properties wire.Object
	var required []string
	for _, field := range fields {
		name := field.Get("name").Text()
		options := schema.Options{Budget: maxParameterSchema, Files: body.ContentType == multipartType}
		properties = append(properties, wire.Member{Name: name, Value: wire.Value(p.convert(field, options))})
		if field.Get("required").True() {
			required, body.Required = append(required, name), true
		}
		if style, explode := collectionStyle(field, api.ParameterLocationQuery); style != nil && field.Get("items").Get("type").Text() != "file" {
			body.Encoding[name] = api.Encoding{Style: style, Explode: explode}
		}
	}
	object := wire.Object{{Name: "type", Value: wire.String("object")}, {Name: "properties", Value: properties.Value()}}
	if required != nil {
		object = object.With("required", wire.Marshal(required))
	}
	body.Schema = api.RawObject(object.Value())
	return body
}

// responses outlines an operation's responses. Replies are never checked against it, so it is kept small:
// each status's description and media types, and the top of a success's schema.
func (p *parser) responses(operation *tree.Node) api.RawObject {
	var all wire.Object
	for reference := range operation.Get("responses").Members {
		response, err := p.references.follow(reference)
		if err != nil || response.Kind() != '{' || strings.HasPrefix(reference.Key, "x-") {
			continue
		}
		outline := wire.Object{{Name: "description", Value: wire.String(schema.Shorten(response.Get("description").Text(), 200))}}
		if content := p.responseContent(operation, response, strings.HasPrefix(reference.Key, "2")); content != nil {
			outline = outline.With("content", content.Value())
		}
		all = append(all, wire.Member{Name: reference.Key, Value: outline.Value()})
	}
	return api.RawObject(all.Value())
}

func (p *parser) responseContent(operation, response *tree.Node, success bool) (content wire.Object) {
	mediaTypes, described := keysOf(response.Get("content")), response.Get("schema")
	if p.swagger && (success || described != nil) {
		mediaTypes = slices.Compact(slices.Sorted(slices.Values(texts(cmp.Or(operation.Get("produces"), p.root.Get("produces"))))))
		if mediaTypes == nil && described != nil {
			mediaTypes = []string{JSONType}
		}
	}
	for _, mediaType := range mediaTypes[:min(len(mediaTypes), 20)] {
		media := wire.Object{}
		if node := cmp.Or(described, response.Get("content").Get(mediaType).Get("schema")); success && node != nil && mediaType == preferred(mediaTypes) {
			media = media.With("schema", p.schemas.Convert(node, schema.Options{Budget: p.bodyBudget / 16, Response: true}).JSON)
		}
		content = append(content, wire.Member{Name: mediaType, Value: media.Value()})
	}
	return content
}
