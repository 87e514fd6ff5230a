package tools

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/toolyard-mcp/toolyard/tools/search"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// SearchID stands for /mcp/search where a source's id would.
const SearchID = "search"

const (
	defaultHits = 5
	// MaxHits is the most that one search returns.
	MaxHits  = 50
	callTool = "call_tool"
)

var searchListing = sync.OnceValue(func() *Listing {
	var offer Offer
	offer.Lists[Tools] = []wire.Value{
		wire.Value(`{"name":"search_tools","description":"Find tools for a job among all that you can use. It returns their names and input schemas, best first. ` +
			`Search before you say that something cannot be done, and try other words if nothing fits. Run a result with call_tool.",` +
			`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"What you want to do, in a few words, or a tool's name."},` +
			`"limit":{"type":"integer","minimum":1,"description":"The default is 5, and the most is 50."}},"required":["query"]},"annotations":{"readOnlyHint":true}}`),
		wire.Value(`{"name":"` + callTool + `","description":"Run a tool that search_tools returned.","inputSchema":{"type":"object","properties":{"name":{"type":"string"},` +
			`"arguments":{"type":"object","additionalProperties":true,"description":"As the tool's inputSchema asks."}},"required":["name"]}}`),
	}
	return NewListing("", offer)
})

// searchOver returns the view that has two tools in the place of another's.
func searchOver(behind *View) *View {
	view := &View{bySlug: map[string]Listed{}, behind: behind, about: behind.about}
	view.add(Listed{Entry: &Entry{ID: SearchID, Owner: Everyone, Source: searcher{behind}, Connected: true, Listing: searchListing()}})
	return view.finish()
}

// Unwrap returns the view and the params of the call that a call_tool stands for. Any other call stands for itself.
func (v *View) Unwrap(params wire.Object) (*View, wire.Object, error) {
	if v.behind == nil || params.Text("name") != callTool {
		return v, params, nil
	}
	inner := params.Object("arguments")
	if inner.Get("name").Kind() != '"' {
		return nil, nil, Invalid("arguments.name", "must be given once, as the name of a tool from search_tools")
	}
	if params = params.With("name", inner.Get("name")).Without("arguments"); inner.Get("arguments") != nil {
		params = params.With("arguments", inner.Get("arguments"))
	}
	return v.behind, params, nil
}

// Search returns the tools that best fit a query, as a JSON array.
func (v *View) Search(query string, limit int) wire.Value {
	return wire.Array(Map(rank(v.Sources, query, limit), func(hit Found) wire.Value {
		definition := hit.Item.Members()
		found := wire.Object{
			{Name: "name", Value: definition.Get("name")}, {Name: "description", Value: wire.String(definition.Text("description"))},
			{Name: "inputSchema", Value: definition.Get("inputSchema")},
		}
		if annotations := definition.Get("annotations"); annotations != nil {
			found = found.With("annotations", annotations)
		}
		return found.Value()
	})...)
}

// searchIndex is built at the first search, and lasts as long as the listing.
func (l *Listing) searchIndex(slug string) *search.Index {
	l.indexing.Do(func() {
		l.searched = search.NewIndex(Map(l.Items[Tools], func(item *Item) search.Document {
			definition, name := item.Members(), item.Key
			// A name that was shortened, or is an alias, must be found too.
			if item.Public != item.Key && item.Public != slug+separator+item.Key {
				name = strings.TrimPrefix(item.Public, slug+separator)
			}
			return search.Document{
				Source: slug, Name: name, Description: definition.Text("description"), Schema: definition.Get("inputSchema"),
				Title: cmp.Or(definition.Text("title"), definition.Object("annotations").Text("title")),
			}
		}))
	})
	return l.searched
}

// searcher is the source of search_tools.
type searcher struct{ behind *View }

// Call implements Source.
func (s searcher) Call(_ context.Context, request *Request) (*wire.Message, error) {
	arguments, limit := request.Params.Object("arguments"), float64(defaultHits)
	if given := arguments.Get("limit"); given != nil && given.Kind() != 'n' {
		limit, _ = strconv.ParseFloat(string(given), 64)
	}
	if strings.TrimSpace(arguments.Text("query")) == "" || limit < 1 {
		return wire.ErrorResult(string(CodeValidation) + ": query must be some text, and limit a number from 1"), nil
	}
	found := wire.Object{{Name: "tools", Value: s.behind.Search(arguments.Text("query"), int(min(limit, MaxHits)))}}.Value()
	return &wire.Message{Result: wire.Object{{Name: "content", Value: wire.Array(wire.TextBlock(found))}, {Name: "structuredContent", Value: found}}}, nil
}

// Subscribe implements Source.
func (searcher) Subscribe(context.Context, *Caller, wire.Era, string, func(wire.Object)) (func(), error) {
	return nil, wire.Errorf(wire.CodeMethodNotFound, "only tools can be searched")
}

// Listed implements Source.
func (searcher) Listed(*Caller) {}
