// Package document reads Swagger 2.0 and OpenAPI 3.0 to 3.2 documents into self-contained endpoints.
//
// It validates nothing: a third of real documents break some rule. It takes what it can use, and reports
// each thing that it had to change or leave out.
package document

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
)

// MaxSize is the limit on a document, together with the files that it refers to.
const MaxSize = 128 << 20

// Source is a document and the way to what it refers to. The package itself reads no file and no URL.
type Source struct {
	Text []byte
	// URL is where the document came from, if it is known.
	URL *url.URL
	// Load returns another document: by its URL, or by its path from this one's folder if URL is nil.
	// Without it, references to other documents lead nowhere.
	Load func(ctx context.Context, location string) ([]byte, error)
	// Select chooses operations. Without it, all are taken.
	Select func(Candidate) bool
	// Step, if set, is told how many of the chosen operations have been read.
	Step func(done, total int)
}

// Candidate is an operation before it is read.
type Candidate struct {
	OperationID, Route string
	Tags               []string
}

// Route names an operation by its method and path.
func Route(method, path string) string { return method + " " + path }

// Routes returns those of a document's operations, or nil if it cannot be read.
func Routes(text []byte) (routes []string) {
	note := func(c Candidate) bool {
		routes = append(routes, c.Route)
		return false
	}
	if _, err := Parse(context.Background(), Source{Text: text, Select: note}); err != nil {
		return nil
	}
	return routes
}

// Parse reads a document. The result's RawSpec is the document as JSON, and may point into the source.
// An error means that the text is no API description at all.
func Parse(ctx context.Context, source Source) (api.ParseResult, error) {
	root, err := read(source.Text)
	if err != nil {
		return api.ParseResult{}, err
	}
	if err := checkKind(root); err != nil {
		return api.ParseResult{}, err
	}
	p := &parser{root: root, source: source, swagger: root.Get("openapi") == nil && !strings.HasPrefix(root.Get("swagger").Text(), "3")}
	p.references = newReferences(ctx, root, source)
	p.schemas = schema.NewConverter(p.references.step)
	info := root.Get("info")
	p.result = api.ParseResult{
		Title: info.Get("title").Text(), Version: info.Get("version").Text(), Description: info.Get("description").Text(),
		Endpoints: []api.Endpoint{}, Warnings: []api.ImportNote{}, Skipped: []api.ImportNote{}, RawSpec: api.RawObject(root.Raw),
	}
	if version := cmp.Or(root.Get("openapi").Text(), root.Get("swagger").Text()); !knownVersion.MatchString(version) {
		p.warn(fmt.Sprintf("the version %.20q is unknown, and is read as the nearest known one", version))
	}
	p.readServers()
	if err := p.readOperations(ctx); err != nil {
		return api.ParseResult{}, err
	}
	return p.result, nil
}

var knownVersion = regexp.MustCompile(`^(2|3)($|\.[0-2]($|\.))`)

type parser struct {
	root       *tree.Node
	source     Source
	swagger    bool
	references *references
	schemas    *schema.Converter
	result     api.ParseResult
	// bodyBudget is the size that each request body's schema aims for.
	bodyBudget int
	// subject is the operation that notes are about, and noted what has been said of it.
	subject api.ImportNote
	noted   []string
}

// maxWarnings bounds those about one operation.
const maxWarnings = 50

func (p *parser) warn(reasons ...string) {
	for _, reason := range reasons {
		if len(p.noted) < maxWarnings && !slices.Contains(p.noted, reason) {
			note := p.subject
			note.Reason, p.noted = reason, append(p.noted, reason)
			p.result.Warnings = append(p.result.Warnings, note)
		}
	}
}

func (p *parser) skip(reason string) {
	note := p.subject
	note.Reason = reason
	p.result.Skipped = append(p.result.Skipped, note)
}

func (p *parser) turnTo(operation, operationID string) {
	p.subject, p.noted = api.ImportNote{Operation: operation, OperationID: operationID}, p.noted[:0]
}

// Decode returns a file's text, whichever Unicode encoding its byte-order mark names.
func Decode(data []byte) (string, error) {
	text, err := decode(data)
	return string(text), err
}

func decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// read parses JSON or YAML.
func read(data []byte) (*tree.Node, error) {
	text, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("the document is not text: %w", err)
	}
	switch text := bytes.TrimSpace(text); {
	case len(text) == 0:
		return nil, errors.New("the document is empty")
	case text[0] == '<':
		return nil, errors.New("this is an HTML page or XML, not an OpenAPI document; look on the page for a link to the JSON or YAML")
	case text[0] == '{' || text[0] == '[' || bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("/*")):
		return readJSON(text)
	}
	root, err := tree.ParseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("the document cannot be read as YAML: %.300s", err.Error())
	}
	return root, nil
}

func readJSON(text []byte) (*tree.Node, error) {
	root, err := tree.ParseJSON(text)
	cause := err
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause = fmt.Errorf("%w on line %d", broken.Err, 1+bytes.Count(text[:min(int(broken.ByteOffset), len(text))], []byte("\n")))
	}
	switch {
	case err == nil:
		return root, nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the document is cut off: its JSON ends before it is complete")
	case errors.Is(err, tree.ErrTooManyValues):
		return nil, fmt.Errorf("the document is too large: %w", err)
	case strings.Contains(cause.Error(), "max depth"):
		return nil, errors.New("the document's nesting exceeds the depth of 10000")
	}
	// It may have comments or trailing commas, or be in YAML's flow style, which begins as JSON does.
	if root, err := tree.ParseJSON(jsonc.ToJSON(text)); err == nil {
		return root, nil
	}
	if root, err := tree.ParseYAML(text); err == nil {
		return root, nil
	}
	return nil, fmt.Errorf("the document is not valid JSON: %.300s", cause.Error())
}

func checkKind(root *tree.Node) error {
	info := root.Get("info")
	switch {
	case root.Get("openapi") != nil, root.Get("swagger") != nil:
		return nil
	case info.Get("_postman_id") != nil, strings.Contains(info.Get("schema").Text(), "postman"), root.Get("collection") != nil, root.Get("item").Kind() == '[':
		return errors.New("this is a Postman collection, not an OpenAPI document; convert it to OpenAPI first")
	case root.Get("asyncapi") != nil:
		return errors.New("this is an AsyncAPI document, which describes messages and not a REST API")
	case root.Get("swaggerVersion") != nil:
		return errors.New("this is a Swagger 1 document; convert it to Swagger 2.0 or OpenAPI 3 first")
	}
	return errors.New(`this is not an OpenAPI document: it has no "openapi" or "swagger" version at its top`)
}
