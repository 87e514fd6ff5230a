package rest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// completeAll checks endpoints that a caller gave, and fills in their defaults.
func completeAll(endpoints []api.Endpoint, selection store.Selection) error {
	ids, operationIDs := map[string]bool{}, map[string]bool{}
	for i := range endpoints {
		e, field := &endpoints[i], fmt.Sprintf("endpoints.%d", i)
		if err := complete(e, field); err != nil {
			return err
		}
		e.RequiresApproval = cmp.Or(e.RequiresApproval, requiredBy(selection, e))
		if operationIDs[e.OperationID] {
			return tools.Invalid(field+".operationId", "is that of an earlier endpoint")
		}
		operationIDs[e.OperationID], e.ID = true, document.Unique(e.ID, ids)
	}
	return nil
}

func complete(e *api.Endpoint, field string) error {
	if e.Method = strings.ToUpper(e.Method); !document.IsSendable(e.Method) {
		return tools.Invalid(field+".method", "is not a method that can be sent")
	}
	if err := document.CheckPath(e.Path); err != nil {
		return tools.Invalid(field+".path", err.Error())
	}
	if server, err := url.Parse(e.ServerURL); err != nil || server.IsAbs() && (server.Scheme != "http" && server.Scheme != "https" || server.Host == "") {
		return tools.Invalid(field+".serverUrl", "must be an http or https URL, or a path")
	}
	if !httpguts.ValidHeaderFieldValue(optional.Value(e.RequestBody).ContentType) {
		return tools.Invalid(field+".requestBody.contentType", "holds a control character")
	}
	e.ID, e.Summary = cmp.Or(e.ID, document.EndpointID(e.Method, e.Path)), cmp.Or(e.Summary, e.Method+" "+e.Path)
	if e.Description = cmp.Or(e.Description, e.Summary); len(e.Tags) == 0 {
		e.Tags = []string{document.DefaultTag}
	}
	e.Enabled, e.IsWrite = cmp.Or(e.Enabled, new(true)), cmp.Or(e.IsWrite, new(!document.IsSafe(e.Method)))
	return nil
}

// tool is an endpoint under its own name. Its operation is laid out again on first use, to spare the
// memory of the many that are never called.
type tool struct {
	*api.Endpoint
	name      string
	operation func() *operation.Operation
}

func newTool(e *api.Endpoint, name string, slots []operation.Slot) *tool {
	return &tool{e, name, sync.OnceValue(func() *operation.Operation {
		laidOut, _, _ := operation.New(e, slots, new(schema.Standalone))
		return laidOut
	})}
}

// toolset is an integration's endpoints as tools. It does not change once it is built.
type toolset struct {
	endpoints []api.Endpoint
	// names holds each endpoint's tool's own.
	names   []string
	byName  map[string]*tool
	listing *tools.Listing
	// approvals counts the listed tools that require approval.
	approvals int
}

// newToolset takes the endpoints over and sets their public names. The notes say what their tools lack.
func newToolset(
	slug string, endpoints []api.Endpoint, names []string, slots []operation.Slot, step func(done, total int),
) (t *toolset, warnings []api.ImportNote, err error) {
	items, notes := make([]*tools.Item, len(endpoints)), make([][]string, len(endpoints))
	converters := sync.Pool{New: func() any { return new(schema.Standalone) }}
	var reporting sync.Mutex
	done := 0
	err = tools.InParallel((len(endpoints)+batchSize-1)/batchSize, func(batch int) (err error) {
		schemas := converters.Get().(*schema.Standalone)
		defer converters.Put(schemas)
		for i := batch * batchSize; err == nil && i < min((batch+1)*batchSize, len(endpoints)); i++ {
			reporting.Lock()
			step(done, len(endpoints))
			done++
			reporting.Unlock()
			e := &endpoints[i]
			if e.PublicName = tools.PublicName(slug, names[i]); *e.Enabled {
				items[i], notes[i], err = newItem(slug, e, names[i], slots, schemas)
			}
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	t = &toolset{endpoints: endpoints, names: names, byName: make(map[string]*tool, len(endpoints)), listing: tools.NewListing(slug, tools.Offer{})}
	for i, item := range items {
		e := &endpoints[i]
		if t.byName[names[i]] = newTool(e, names[i], slots); item == nil {
			continue
		}
		for _, note := range notes[i] {
			warnings = append(warnings, api.ImportNote{Operation: e.Method + " " + e.Path, OperationID: e.OperationID, Reason: note})
		}
		if err := t.listing.Add(tools.Tools, item); err != nil {
			return nil, nil, fmt.Errorf("list %s: %w", e.OperationID, err)
		} else if item.Tool.NeedsApproval {
			t.approvals++
		}
	}
	return t, warnings, nil
}

// newItem returns an endpoint's tool as it is listed, and notes on what that lacks.
func newItem(slug string, e *api.Endpoint, name string, slots []operation.Slot, schemas *schema.Standalone) (*tools.Item, []string, error) {
	_, input, notes := operation.New(e, slots, schemas)
	for _, p := range optional.Value(e.Parameters) {
		if err := document.CheckParameterName(p.In, p.Name); err != nil {
			notes = append(notes, "a parameter is left out: "+err.Error())
		}
	}
	item, err := tools.NewItem(slug, tools.Tools, definition(e, name, input))
	if err != nil {
		return nil, nil, fmt.Errorf("list %s: %w", e.OperationID, err)
	}
	item.Tool.NeedsApproval = *e.RequiresApproval
	slices.Sort(notes)
	return item, slices.Compact(notes), nil
}

// toolNames names each endpoint's tool. Names that need no change are taken first, and a name that is taken
// ends in a hash of the endpoint, so none depends on the order of the list or on which are enabled.
func toolNames(endpoints []api.Endpoint) []string {
	names, taken := make([]string, len(endpoints)), map[string]bool{}
	for _, unchanged := range []bool{true, false} {
		for i, e := range endpoints {
			wanted := cmp.Or(e.CustomName, e.OperationID)
			name := tools.ToolName(wanted)
			if (name == wanted) != unchanged {
				continue
			}
			if taken[name] {
				name = tools.HashedName(name, e.OperationID)
			}
			names[i], taken[name] = name, true
		}
	}
	return names
}

const maxToolDescription = 1000

func definition(e *api.Endpoint, name string, input wire.Value) wire.Object {
	route := e.Method + " " + schema.Shorten(e.Path, 300)
	var paragraphs []string
	if e.Deprecated {
		paragraphs = append(paragraphs, "Deprecated.")
	}
	for _, text := range []string{schema.Shorten(e.Summary, 300), schema.Shorten(e.Description, maxToolDescription), route} {
		if text != "" && !slices.Contains(paragraphs, text) {
			paragraphs = append(paragraphs, text)
		}
	}
	write := *e.IsWrite
	annotations := api.ToolAnnotations{
		Title: new(schema.Shorten(e.Summary, 80)), ReadOnlyHint: new(!write), OpenWorldHint: new(true),
		DestructiveHint: new(isDestructive(e)),
		IdempotentHint:  new(!write || e.Method == http.MethodPut || e.Method == http.MethodDelete),
	}
	return wire.Object{
		{Name: "name", Value: wire.String(name)},
		{Name: "description", Value: wire.String(strings.Join(paragraphs, "\n\n"))},
		{Name: "inputSchema", Value: input},
		{Name: "annotations", Value: wire.Marshal(annotations)},
	}
}
