package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// A document has answerLimit to begin, and it and its files have parseLimit in all.
	answerLimit = 15 * time.Second
	parseLimit  = 5 * time.Minute
)

// Parse reads a document and stores nothing.
func (r *Registry) Parse(ctx context.Context, caller *tools.Caller, source api.DocumentSource) (api.ParseResult, error) {
	var spec store.EnteredURL
	if _, err := changeURL(caller, "specUrl", &spec, source.SpecURL); err != nil {
		return api.ParseResult{}, err
	}
	return r.parse(ctx, spec, source, nil)
}

// textOf returns the document in a rawSpec, or nil for an empty one, which is that field's default.
func textOf(raw api.RawSpec) []byte {
	switch value := wire.Value(raw); {
	case value.Kind() == '"' && len(value) > len(`""`):
		text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value) // An error only reports replaced bad UTF-8.
		return text
	case value.Kind() == '{' && bytes.Contains(value, []byte(`"`)):
		return value
	}
	return nil
}

// parse reads the source's rawSpec, or else the document at spec.
func (r *Registry) parse(ctx context.Context, spec store.EnteredURL, given api.DocumentSource, chosen func(document.Candidate) bool) (api.ParseResult, error) {
	ctx, cancel := context.WithTimeout(ctx, parseLimit)
	defer cancel()
	source := document.Source{Text: textOf(given.RawSpec), Select: chosen}
	// With no URL of the user's, the client trusts no origin.
	home, files := new(url.URL), optional.Value(given.Files)
	if spec.URL != "" {
		home, _ = egress.ParseURL(spec.URL) // It was checked when it was entered.
	}
	client := r.egress.Client(home, egress.TrustOf(spec.Operator))
	if spec.URL != "" || given.Files != nil {
		source.Load = func(ctx context.Context, location string) ([]byte, error) {
			if text, sent := files[location]; sent {
				return []byte(text), nil
			}
			text, _, err := fetch(ctx, client, location)
			return text, err
		}
	}
	var err error
	switch {
	case source.Text == nil && spec.URL == "":
		return api.ParseResult{}, tools.Invalid("rawSpec", "or specUrl is required")
	case source.Text == nil:
		enter(ctx, Fetching)
		if source.Text, source.URL, err = fetch(ctx, client, spec.URL); err != nil {
			return api.ParseResult{}, tools.Invalid("specUrl", "cannot be read: "+err.Error())
		}
	case spec.URL != "" && given.Files == nil:
		source.URL = home
	}
	source.Step = enter(ctx, Reading)
	result, err := document.Parse(ctx, source)
	if err != nil && !errors.Is(err, context.Canceled) {
		return result, tools.Errorf(tools.CodeBadRequest, "%v", err)
	}
	return result, err
}

// chooser returns the test of whether a selection chooses an operation. It may name thousands.
func chooser(selection store.Selection) func(document.Candidate) bool {
	ids := setOf(selection.OperationIDs)
	return func(c document.Candidate) bool {
		return selection.Tags == nil && selection.OperationIDs == nil || ids[c.OperationID] ||
			slices.ContainsFunc(selection.Tags, func(wanted string) bool { return hasTag(c.Tags, wanted) })
	}
}

func hasTag(tags []string, wanted string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return strings.EqualFold(wanted, tag) })
}

func setOf(texts []string) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[text] = true
	}
	return set
}

// fetch returns a document and the URL that it came from in the end. It reads nothing but http and https.
func fetch(ctx context.Context, client *egress.Client, location string) (text []byte, from *url.URL, err error) {
	target, err := egress.ParseURL(location)
	if err != nil {
		return nil, nil, errors.New("it is not among the files that were sent, and the gateway reads none of its own")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(answerLimit, func() { cancel(fmt.Errorf("no answer within %v", answerLimit)) })
	header := http.Header{"Accept": {"application/json, application/yaml, */*;q=0.8"}, "User-Agent": userAgent}
	response, err := client.Do((&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx))
	if silence.Stop(); err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, errors.New("the server answered " + statusLine(response))
	}
	body, err := wire.ReadAll(response.Body, response.ContentLength, document.MaxSize)
	if errors.Is(err, wire.ErrTooLarge) {
		return nil, nil, fmt.Errorf("it is larger than the limit of %d MiB", document.MaxSize>>20)
	} else if err != nil {
		return nil, nil, err
	}
	return body.Bytes, response.Request.URL, nil
}
