package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// thingsDocument has a read and a write for each of some things, the odd ones under another tag.
func thingsDocument(base string, things int) string {
	var paths []string
	for i := range things {
		tag := []string{"even", "odd"}[i%2]
		paths = append(paths, fmt.Sprintf(`"/things/%d": {"get": {"operationId": "get%[1]d", "tags": [%q], "summary": "<i>Read"}, "put": {"operationId": "put%[1]d", "tags": [%[2]q]}}`, i, tag))
	}
	return fmt.Sprintf(`{"openapi": "3.1.0", "info": {"title": "Shop"}, "servers": [{"url": %q}], "paths": {%s},
		"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "token"}}}}`, base, strings.Join(paths, ","))
}

// settled waits out an import's progress page.
func settled(t *testing.T, b *Browser, p Page) Page {
	t.Helper()
	Eventually(t, "the step ends", func() bool {
		if strings.HasSuffix(p.URL.Path, "/progress") {
			p = b.Open(p.URL.String())
		}
		return !strings.HasSuffix(p.URL.Path, "/progress")
	})
	return p
}

func TestImportTakesTheChosenOperations(t *testing.T) {
	t.Parallel()
	g, lastQuery := Start(t), new(atomic.Value)
	shop := NewAPI(t, func(_ http.ResponseWriter, r *http.Request) { lastQuery.Store(r.URL.RawQuery) })
	b := g.Browser()
	start := b.Open(g.URL + "/apis/new/paste")
	settled(t, b, start.Press("Read", "rawSpec", "<p>a page")).Want(400, "an HTML page", "&lt;p&gt;a page", "aria-invalid")
	choice := settled(t, b, start.Press("Read", "rawSpec", thingsDocument(shop.URL, 60))).Shows("<strong>120</strong>", "1 to 50 of 120", "&lt;i&gt;Read")
	g.NewUser(store.RoleAdmin).Browser().Open(choice.URL.String()).Want(410)

	choice.Press("Leave out all").Follow("Continue").Want(400, "at least one")
	b.Open(choice.URL.String() + "?tag=odd&kind=reads").Press("Choose the 30 found").Shows("<strong>30</strong>")
	settings := b.Open(choice.URL.String() + "?q=PUT+things/58").Press("Choose the 1 found").Follow("Continue").Shows(`value="token"`)
	settled(t, b, settings.Press("Add 31", "name", "Kept")).Want(400, `value="Kept"`, "aria-invalid", "apiKeyValue is required")
	page := settled(t, b, settings.Press("Add 31", "name", "Kept", "authConfig.apiKeyValue", "hush")).Shows("Kept is added", "31 tools")
	settled(t, b, settings.Press("Add 31", "name", "Kept", "authConfig.apiKeyValue", "hush")).Shows("<h1>Kept")
	if all := Data[[]api.Integration](g.Do("GET", "/api/openapi/integrations?brief=true", "")); len(all) != 1 {
		t.Fatalf("sending the form twice made %d", len(all))
	}
	g.Call("kept__get2", "{}").Want(404)
	g.Call("kept__put58", "{}").Want(403)

	page.Press("Turn off").Want(400, "at least one")
	page.Press("Turn off", "operation", "?id=get3").Shows("Turned off 1 operation", "30 tools")
	b.Open(page.URL.String()+"?kind=writes").Press("Stop holding", "scope", "found").Shows("of 1 operation")
	form := b.Open(page.URL.String() + "/settings")
	form.Lacks("hush")
	form.Press("Save", "name", "Shop").Shows("Saved")
	g.Call("kept__get3", "{}").Want(404)
	if g.Call("kept__put58", "{}").Want(200); lastQuery.Load() != "token=hush" {
		t.Errorf("the API got the query %q", lastQuery.Load())
	}
	form.Press("Save", "baseUrl", NewAPI(t, nil).URL).Shows("credentials were dropped")
	form.Press("Remove").Shows("No REST APIs yet")
	wantText(t, consoleChanges(g.User), "createIntegration refused, createIntegration ok, updateIntegration ok", "deleteIntegration ok")
}

func TestSlowImportShowsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	g, things, release, left := Start(t), new(atomic.Int64), make(chan struct{}), make(chan struct{}, 2)
	host := NewAPI(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			_, _ = io.WriteString(w, thingsDocument("/", int(things.Add(1))))
		case <-r.Context().Done():
			left <- struct{}{}
		}
	})
	b := g.Browser()
	start := b.Open(g.URL + "/apis/new")
	start.Press("Read", "specUrl", host.URL).Shows("Fetching the document").Press("Cancel").Shows("No REST APIs yet")
	Receive(t, left)
	waiting := start.Press("Read", "specUrl", host.URL).Shows("Fetching the document")
	close(release)
	page := settled(t, b, settled(t, b, waiting).Follow("Continue").Press("Add 2", "authType", "NONE")).Shows("4 tools")
	settled(t, b, page.Press("Read the document again")).Shows("Added: 2 operations", "get2, put2")
}
