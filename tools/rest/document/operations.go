package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
)

// Sizes of schemas, in bytes. A tool's input holds a body and its parameters in 32 KB.
const (
	maxBodySchema      = 26_000
	minBodyBudget      = 4_000
	maxParameterSchema = 8_000
	// allBodies is shared out among the bodies of a very large document, to bound its memory.
	allBodies = 48 << 20
)

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

// IsSafe reports whether HTTP defines a method as one that changes nothing.
func IsSafe(method string) bool {
	return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY"}, method)
}

// IsSendable reports whether a method makes an ordinary request.
func IsSendable(method string) bool {
	return httpguts.ValidHeaderFieldName(method) && len(method) <= 30 && method != http.MethodConnect
}

// operation is one that was found and is yet to be read.
type operation struct {
	id, method, path string
	item, node       *tree.Node
}

func (p *parser) readOperations(ctx context.Context) error {
	found := p.findOperations()
	nameOperations(found)
	found = slices.DeleteFunc(found, func(o operation) bool {
		return p.source.Select != nil && !p.source.Select(Candidate{o.id, Route(o.method, o.path), tagsOf(o.node)})
	})
	bodies := 1
	for _, o := range found {
		if !IsSafe(o.method) && o.method != http.MethodDelete {
			bodies++
		}
	}
	p.bodyBudget = min(max(allBodies/bodies, minBodyBudget), maxBodySchema)
	p.result.Endpoints = slices.Grow(p.result.Endpoints, len(found))
	ids, room := map[string]bool{}, 32<<20+20*len(p.root.Raw)
	for i, o := range found {
		if err := ctx.Err(); err != nil {
			return err
		} else if p.source.Step != nil {
			p.source.Step(i, len(found))
		}
		p.turnTo(o.method+" "+o.path, o.id)
		if given := o.node.Get("operationId").Text(); given != o.id && given != "" {
			p.warn(fmt.Sprintf("an earlier operation has the id %.200q", given))
		}
		endpoint, err := p.endpoint(o)
		if err != nil {
			p.skip(err.Error())
			continue
		}
		if room -= copiedSize(endpoint); room < 0 {
			return errors.New("the document is too large: its references repeat descriptions and parameters for more than 32 MiB plus 20 times its size")
		}
		endpoint.ID = Unique(EndpointID(o.method, o.path), ids)
		p.result.Endpoints = append(p.result.Endpoints, endpoint)
	}
	return nil
}

// copiedSize returns the size of what an endpoint holds that no budget bounds, and that references can repeat.
func copiedSize(e api.Endpoint) int {
	size := len(e.Summary) + len(e.Description) + len(optional.Value(e.RequestBody).Description)
	for _, tag := range e.Tags {
		size += len(tag)
	}
	for _, parameter := range *e.Parameters {
		size += len(parameter.Name) + len(parameter.Description) + len(parameter.Schema)
	}
	return size
}

func (p *parser) findOperations() (found []operation) {
	// Azure's documents keep the paths that differ only in their query in an extension.
	for _, paths := range []*tree.Node{p.root.Get("paths"), p.root.Get("x-ms-paths")} {
		for entry := range paths.Members {
			if strings.HasPrefix(entry.Key, "x-") {
				continue
			}
			p.turnTo(entry.Key, "")
			item, err := p.references.follow(entry)
			if err != nil {
				p.skip(err.Error())
			} else if item != entry {
				found = p.appendOperations(found, entry.Key, item)
			}
			found = p.appendOperations(found, entry.Key, entry)
		}
	}
	for hook := range p.root.Get("webhooks").Members {
		p.turnTo("webhook "+hook.Key, "")
		if p.source.Select == nil {
			p.skip("a webhook is a request that the API sends, not one that it takes")
		}
	}
	if p.turnTo("", ""); len(found) == 0 {
		p.warn("the document has no operations")
	}
	return found
}

func (p *parser) appendOperations(found []operation, path string, item *tree.Node) []operation {
	add := func(method string, node *tree.Node) {
		p.turnTo(method+" "+path, "")
		switch node, err := p.references.follow(node); {
		case err != nil:
			p.skip(err.Error())
		case node.Kind() != '{':
			p.skip("the operation is not an object")
		case !IsSendable(method):
			p.skip("its method cannot be sent")
		default:
			found = append(found, operation{method: method, path: path, item: item, node: node})
		}
	}
	for member := range item.Members {
		if slices.Contains(methods, strings.ToLower(member.Key)) {
			add(strings.ToUpper(member.Key), member)
		} else if member.Key == "x-amazon-apigateway-any-method" {
			p.turnTo("ANY "+path, "")
			p.skip("it names no method")
		}
	}
	for member := range item.Get("additionalOperations").Members {
		add(strings.ToUpper(member.Key), member)
	}
	return found
}

var notWordCharacters = regexp.MustCompile(`[^\pL\pN]+`)

func joinWords(text string) string {
	return strings.Trim(notWordCharacters.ReplaceAllString(text, "_"), "_")
}

// EndpointID returns the usual id of an endpoint.
func EndpointID(method, path string) string {
	return joinWords("endpoint_" + strings.ToLower(method) + "_" + path)
}

// nameOperations gives each operation a distinct id. The first to claim one of its own keeps it.
func nameOperations(found []operation) {
	taken := map[string]bool{}
	for i, o := range found {
		if given := o.node.Get("operationId").Text(); given != "" && !taken[given] {
			found[i].id, taken[given] = given, true
		}
	}
	for i, o := range found {
		if o.id == "" {
			made := joinWords(strings.ToLower(o.method) + "_" + Template.ReplaceAllString(o.path, "_by_$1"))
			found[i].id = Unique(cmp.Or(o.node.Get("operationId").Text(), made), taken)
		}
	}
}

// Unique returns a name, with a number if it is taken, and takes it.
func Unique(name string, taken map[string]bool) string {
	unique := name
	// The first tries are the natural ones. Jumping after them keeps many equal names from taking quadratic time.
	for n := 2; taken[unique]; n++ {
		if n == 20 {
			n += len(taken)
		}
		unique = name + "_" + strconv.Itoa(n)
	}
	taken[unique] = true
	return unique
}

// DefaultTag is that of an operation with none.
const DefaultTag = "General"

func tagsOf(operation *tree.Node) []string {
	if tags := texts(operation.Get("tags")); tags != nil {
		return tags
	}
	return []string{DefaultTag}
}

func (p *parser) endpoint(o operation) (api.Endpoint, error) {
	write := !IsSafe(o.method)
	endpoint := api.Endpoint{
		OperationID: o.id, Method: o.method, Path: o.path, Tags: tagsOf(o.node), Deprecated: o.node.Get("deprecated").True(),
		Summary: cmp.Or(o.node.Get("summary").Text(), o.item.Get("summary").Text(), o.method+" "+o.path),
		Enabled: new(true), IsWrite: &write, RequiresApproval: new(write),
	}
	endpoint.Description = cmp.Or(o.node.Get("description").Text(), o.item.Get("description").Text(), endpoint.Summary)
	if err := CheckPath(o.path); err != nil {
		return endpoint, fmt.Errorf("its path %w", err)
	}
	endpoint.ServerURL = p.ownServer(o.item, o.node)
	if _, err := url.Parse(endpoint.ServerURL); err != nil || Template.MatchString(endpoint.ServerURL) {
		return endpoint, errors.New("its own server has no usable URL")
	}
	parameters, bodyParts := p.parameters(o)
	endpoint.Parameters = &parameters
	if bodyParts != nil {
		endpoint.RequestBody = p.swaggerBody(o.node, bodyParts)
	} else if body := o.node.Get("requestBody"); body != nil {
		endpoint.RequestBody = p.requestBody(body)
	}
	endpoint.Responses = p.responses(o.node)
	if o.node.Get("callbacks").Len() > 0 {
		p.warn("its callbacks are requests that the API sends, and are not tools")
	}
	return endpoint, nil
}

// CheckPath returns an error for a path that would lead out of the base URL, or that is no text for a URL.
func CheckPath(path string) error {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return errors.New("holds a control character")
	}
	path, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(path), "%2e", "."), "?")
	if slices.Contains(strings.Split(path, "/"), "..") {
		return errors.New(`has a ".." segment`)
	}
	return nil
}
