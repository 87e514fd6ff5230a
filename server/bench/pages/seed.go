package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	operations, servers, toolsPerServer = 22_000, 3, 1000
	heldAndFiled                        = 50
)

func largeDocument() string {
	paths := make([]string, operations)
	for i := range paths {
		paths[i] = fmt.Sprintf(`"/groups/%d/items/%d/properties":{"get":{"operationId":"readItem%[2]d","summary":"Read the properties of item %[2]d","tags":["group%[1]d"]}}`, i/10, i)
	}
	return `{"openapi":"3.1.0","info":{"title":"Large"},"paths":{` + strings.Join(paths, ",") + `}}`
}

// addSources returns the id of one large REST API, and then those of the servers.
func addSources(ctx context.Context, gateway *rig.Gateway, mcpload string) ([]string, error) {
	large, err := gateway.Import(ctx, api.NewIntegration{Name: "large", BaseURL: &gateway.URL, RawSpec: api.RawSpec(largeDocument()), Approval: new(api.ApprovalLevelAll)})
	ids := []string{large.ID}
	for i := 0; err == nil && i < servers; i++ {
		var id string
		id, err = gateway.Add(ctx, rig.Stdio("server"+strconv.Itoa(i), mcpload, "upstream", "-tools", strconv.Itoa(toolsPerServer)))
		ids = append(ids, id)
	}
	return ids, err
}

// furnish fills in forms, so that the other sections have pages too. It returns the page of an import that waits
// for its operations to be chosen.
func (b browser) furnish(ctx context.Context) (draft string, err error) {
	page, _, err := b.get(ctx, "/account")
	_, rest, _ := strings.Cut(page, `name="csrf" value="`)
	token, _, _ := strings.Cut(rest, `"`)
	post := func(path string, form url.Values) (end string) {
		if form.Set("csrf", token); err == nil {
			_, end, err = b.send(ctx, http.MethodPost, path, form)
		}
		return end
	}
	post("/toolsets/new", url.Values{"name": {"most"}, "include": {"large server*"}, "exclude": {"*99"}, "mode": {"list"}})
	post(post("/compositions/new", url.Values{"name": {"graph"}})+"/runs", url.Values{})
	post("/hosts/new", url.Values{"name": {"offline"}})
	for i := range heldAndFiled {
		post("/tools/large__readItem"+strconv.Itoa(i), url.Values{})
		post("/tasks/new", url.Values{"title": {"Task " + strconv.Itoa(i)}})
	}
	draft = post("/apis/new/paste", url.Values{"rawSpec": {largeDocument()}})
	for err == nil && strings.HasSuffix(draft, "/progress") {
		time.Sleep(250 * time.Millisecond)
		_, draft, err = b.send(ctx, http.MethodGet, draft, nil)
	}
	return draft, err
}
