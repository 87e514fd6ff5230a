package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// maxOriginalSize keeps Microsoft Graph from kin-openapi's loader, which needs gigabytes for it.
const maxOriginalSize = 15 << 20

var (
	placeholder = regexp.MustCompile(`\{[^{}]+\}`)
	// ignoredHeaders are the header parameters whose definitions OpenAPI says to ignore.
	ignoredHeaders = []string{"accept", "content-type", "authorization"}
	// limits are kin-openapi's words for a definition that it cannot apply to any request.
	limits = []string{"unsupported content type", "cannot compile pattern", "error parsing regexp", "unsupported schema of",
		"invalid serialization method", "not implemented: decoding", "array items schema is required", "schema has non primitive type",
		"has no content schema", "content media type has no schema", "circular schema reference"}
)

// loadOriginal reads a document with kin-openapi, which follows no reference out of it.
func loadOriginal(text []byte) (original *openapi3.T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kin-openapi panicked: %v", cause)
		}
	}()
	if len(text) > maxOriginalSize {
		return nil, errors.New("it is too large for the loader")
	}
	if resolve(text, "#/swagger") == nil {
		return openapi3.NewLoader().LoadFromData(text)
	}
	var swagger openapi2.T
	if err := json.Unmarshal(text, &swagger); err != nil {
		return nil, err
	}
	return openapi2conv.ToV3(&swagger)
}

// judge validates a request against the original definition of an endpoint. It returns the first fault, and
// the first part of the definition that kin-openapi could not apply. Such a part excuses no fault elsewhere.
func judge(ctx context.Context, original *openapi3.T, endpoint api.Endpoint, r received) (fault, limit *finding) {
	defer func() {
		if cause := recover(); cause != nil {
			limit = &finding{"kin-openapi panicked", fmt.Sprint(cause)}
		}
	}()
	method := strings.ToUpper(endpoint.Method)
	item := original.Paths.Value(endpoint.Path)
	if item == nil || item.Operations()[method] == nil {
		return &finding{"the document has no such operation", endpoint.OperationID}, nil
	}
	pathValues, matches := matchPath(endpoint.Path, r.URL)
	if !matches || r.Method != method {
		return &finding{"the request has another method or path", ""}, nil
	}
	request := r.Clone(ctx)
	request.Body = io.NopCloser(bytes.NewReader(r.body))
	request.Header.Set("Host", r.Host) // net/http takes it out.
	err := openapi3filter.ValidateRequest(ctx, &openapi3filter.RequestValidationInput{
		Request:    request,
		PathParams: pathValues,
		Route:      &routers.Route{Spec: original, Path: endpoint.Path, PathItem: item, Method: method, Operation: item.Operations()[method]},
		Options:    &openapi3filter.Options{MultiError: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	})
	for _, each := range flatten(err) {
		refusal, ok := errors.AsType[*openapi3filter.RequestError](each)
		if !ok {
			return &finding{kindOf(each.Error()), each.Error()}, limit
		}
		place := "body"
		if p := refusal.Parameter; p != nil {
			if p.In == openapi3.ParameterInHeader && slices.Contains(ignoredHeaders, strings.ToLower(p.Name)) {
				continue
			}
			place = p.In + " parameter"
		}
		for _, cause := range flatten(cmp.Or(refusal.Err, errors.New(refusal.Reason))) {
			kind, detail := describe(cause)
			if refusal.Parameter != nil {
				detail = refusal.Parameter.Name + ": " + detail
			}
			if reason := inapplicable(refusal.Parameter, endpoint.Path, cause); reason != "" {
				limit = cmp.Or(limit, &finding{place + ": " + reason, detail})
			} else {
				fault = cmp.Or(fault, &finding{place + ": " + kind, detail})
			}
		}
	}
	return fault, limit
}

func flatten(err error) []error {
	several, ok := err.(openapi3.MultiError) //nolint:errorlint // A wrapped list belongs to its wrapper, which says where it arose.
	if !ok {
		return slices.DeleteFunc([]error{err}, func(err error) bool { return err == nil })
	}
	var all []error
	for _, each := range several {
		all = append(all, flatten(each)...)
	}
	return all
}

func describe(cause error) (kind, detail string) {
	detail, _, _ = strings.Cut(cause.Error(), "\nSchema:")
	if mismatch, ok := errors.AsType[*openapi3.SchemaError](cause); ok {
		return "breaks the schema's " + cmp.Or(mismatch.SchemaField, "rules"), detail
	}
	if unparsed, ok := errors.AsType[*openapi3filter.ParseError](cause); ok {
		return "does not parse: " + kindOf(cmp.Or(unparsed.Reason, fmt.Sprint(unparsed.RootCause()))), detail
	}
	return kindOf(detail), detail
}

// inapplicable returns why no request could have escaped a refusal, or nothing. The parameter is nil for a body.
func inapplicable(p *openapi3.Parameter, path string, cause error) string {
	message, _, _ := strings.Cut(cause.Error(), "\nSchema:")
	for _, limit := range limits {
		if strings.Contains(message, limit) {
			return limit
		}
	}
	switch {
	case p == nil:
	case p.In == openapi3.ParameterInPath && !strings.Contains(path, "{"+p.Name+"}"):
		return "it is not in the path"
	case errors.Is(cause, openapi3filter.ErrInvalidEmptyValue) && untyped(p.Schema):
		return "a value whose schema has no type reads as empty"
	}
	return ""
}

// untyped reports whether a schema leaves open the type of its value, or of its value's items.
func untyped(ref *openapi3.SchemaRef) bool {
	if ref == nil {
		return false
	}
	schema := ref.Value
	if schema.Type.Is(openapi3.TypeArray) && schema.Items != nil {
		schema = schema.Items.Value
	}
	return schema.Type == nil && len(schema.OneOf)+len(schema.AnyOf) == 0 &&
		(len(schema.AllOf) == 0 || slices.ContainsFunc(schema.AllOf, func(part *openapi3.SchemaRef) bool { return part.Value.Type == nil }))
}

// matchPath returns the values of a path template's placeholders in a URL. Some documents tell operations
// apart by a fragment, which is never sent, or by a fixed query, which must be.
func matchPath(template string, target *url.URL) (values map[string]string, matches bool) {
	template, _, _ = strings.Cut(template, "#")
	template, query, _ := strings.Cut(template, "?")
	fixed, _ := url.ParseQuery(query) // What parses is checked.
	values = map[string]string{}
	for key, value := range fixed {
		switch {
		case value[0] != "" && placeholder.FindString(value[0]) == value[0]:
			values[strings.Trim(value[0], "{}")] = target.Query().Get(key)
		case !placeholder.MatchString(key+value[0]) && !slices.Contains(target.Query()[key], value[0]):
			return nil, false
		}
	}
	literals := placeholder.Split(basePath+"/"+strings.TrimPrefix(template, "/"), -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(unescape(literal))
	}
	// An escaped slash is data, so it is kept apart from the slashes between segments.
	const slash = "\x00"
	path := unescape(strings.NewReplacer("%2F", slash, "%2f", slash).Replace(target.EscapedPath()))
	found := regexp.MustCompile("^" + strings.Join(literals, "([^/]*)") + "$").FindStringSubmatch(path)
	if found == nil {
		return nil, false
	}
	for i, name := range placeholder.FindAllString(template, -1) {
		values[strings.Trim(name, "{}")] = strings.ReplaceAll(found[i+1], slash, "/")
	}
	return values, true
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
