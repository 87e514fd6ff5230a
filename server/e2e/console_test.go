//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

// markup would run, or break the content security policy, if a page took it for more than text.
const markup = `<img src=x onerror=alert(1)>`

func TestServerPages(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	browser.open(site.URL + "/servers/new/command")
	browser.fill("Name", markup)
	browser.fill("Command", shellquote.Join("sh", "-c", "echo '"+markup+"' >&2; sleep 0.1"))
	browser.press("Add and connect")
	browser.wantRefusal(http.StatusBadRequest)
	browser.see("What it printed\n"+markup, "Nothing was added")
	browser.inspect("server-new")
	browser.fill("Command", shellquote.Join(built("everything-server")))
	browser.press("Add and connect")
	browser.see(markup+" is added", "Connected")
	browser.inspect("server")

	id := filepath.Base(browser.location())
	disconnected, err := site.operator.DisconnectServerWithResponse(bounded(t), id)
	check(t, err)
	must(t, disconnected.JSON200, disconnected.Body)
	browser.await("Disconnected")
	browser.press("Connect")

	browser.press("Tools")
	browser.fill("Search tools", "SIMPLE text")
	browser.waitFor(`document.querySelectorAll("tbody tr").length === 1`)
	browser.press("Hold its calls")
	browser.see("Calls of " + simpleTool + " now wait for approval")
	browser.inspect("server-tools")

	browser.press("Settings")
	browser.confirm("Remove")
	browser.see("No servers yet")
}

func TestPastedServersUpdateIsReviewed(t *testing.T) {
	t.Parallel()
	var description atomic.Value
	description.Store("Reads a file.")
	remote := gatewaytest.Remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		list := fmt.Sprintf(`"result":{"tools":[{"name":"read","description":%q,"inputSchema":{"type":"object"}}]}`, description.Load())
		gatewaytest.Script{Replies: map[string]string{"tools/list": list}}.ServeHTTP(w, r)
	}))
	site, browser := startConsole(t)
	browser.open(site.URL + "/servers/new/paste")
	browser.fill("Configuration", fmt.Sprintf(`{"mcpServers": {"notes": {"url": %q}}}`, *remote.EndpointURL))
	browser.press("Add and connect")
	browser.press("notes")
	browser.press("Settings")
	browser.tick("Review changes")
	browser.press("Save the rules")

	description.Store("Reads a " + markup + " file.")
	browser.press("Status")
	browser.press("Refresh lists")
	browser.press("Review the update")
	browser.see("Reads a file.", "Reads a "+markup+" file.")
	browser.inspect("update")
	browser.press("Apply 1 change")
	browser.see("Applied 1 change")
}

func TestDirectoryPages(t *testing.T) {
	t.Parallel()
	outside := gatewaytest.NewOutside(t)
	outside.Registry.List(gatewaytest.RegistryItem("com.example/papers", `"description":"Finds papers `+markup+`"`, `"remotes":[{"type":"streamable-http",
		"url":"`+outside.Registry.URL+`/{region}/mcp","variables":{"region":{"isRequired":true}},"headers":[{"name":"X-Token","isSecret":true,"isRequired":true}]}]`))
	outside.Registry.Instead(func(w http.ResponseWriter, r *http.Request) bool {
		allowed := r.URL.Path == "/eu/mcp" && r.Header.Get("X-Token") == "a secret"
		if allowed {
			gatewaytest.Script{}.ServeHTTP(w, r)
		}
		return allowed
	})
	outside.APIsGuru.List(`"example.com":{"preferred":"1","versions":{"1":{"swaggerUrl":"` + outside.APIsGuru.URL + `/desk.json","info":{"title":"Desk","description":"Tickets"}}}}`)
	outside.APIsGuru.Reply("GET /desk.json", `{"openapi":"3.0.0","info":{"title":"Desk"},"paths":{"/tickets":{"get":{"operationId":"list"}}}}`)
	site, browser := startConsole(t, outside.Variables()...)

	browser.open(site.URL + "/servers/new")
	browser.inspect("directory")
	browser.fill("Search the directory", "finds papers")
	browser.await("Finds papers " + markup)
	browser.press("papers")
	browser.fill("region", "eu")
	browser.fill("X-Token", "a secret")
	browser.press("Continue")
	browser.see("/eu/mcp\nX-Token: {X-Token}")
	browser.inspect("directory-entry")
	browser.press("Add and connect")
	browser.see("papers is added", "Connected")

	browser.open(site.URL + "/apis/new/directory")
	browser.fill("Search public APIs", "tickets")
	browser.await("Desk")
	browser.inspect("api-directory")
	browser.press("Choose example.com")
	browser.await("1 of 1 operation chosen")
}

func TestRESTAPIPages(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	document := fmt.Sprintf("openapi: 3.0.0\ninfo: {title: Shop}\nservers: [{url: %q}]\npaths:\n", startClientPage(t))
	for _, thing := range []string{"orders", "customers", "invoices"} {
		document += fmt.Sprintf("  /%s:\n    get: {operationId: list_%[1]s, summary: 'List %[1]s %s'}\n    post: {operationId: create_%[1]s}\n", thing, markup)
	}
	release := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			_, _ = io.WriteString(w, document)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)

	browser.open(site.URL + "/apis/new")
	browser.fill("URL of the document", slow.URL)
	browser.press("Read the document")
	browser.see("Fetching the document")
	close(release)
	browser.await("6 of 6 operations chosen")

	file := filepath.Join(t.TempDir(), "shop.yaml")
	check(t, os.WriteFile(file, []byte(document), 0o600))
	browser.open(site.URL + "/apis/new/upload")
	act(browser, chromedp.SetUploadFiles("//input[@type='file']", []string{file}))
	browser.press("Read the document")
	browser.await("List orders " + markup)
	browser.choose("Kind", "Writes")
	browser.click("Leave out the 3 found")
	browser.await("3 of 6 operations chosen")
	browser.click("create_orders")
	browser.waitFor(`document.activeElement.ariaChecked === "true"`)
	browser.inspect("api-operations")

	browser.press("Continue")
	browser.choose("Authentication", "Bearer")
	browser.fill("Token", "a secret")
	browser.inspect("api-settings")
	browser.press("Add 4 tools")
	browser.await("Shop is added")
	browser.tick("list_orders")
	browser.press("Turn off")
	browser.see("Turned off 1 operation", "3 tools")
	browser.inspect("api")
}

func TestSettingsActivityAndReferencePages(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	browser.open(site.URL + "/settings/keys")
	browser.fill("Name", markup)
	browser.press("Make a key")
	key := regexp.MustCompile(`ty_\w{40,}`).FindString(browser.text())
	wantStatus(t, site.URL+"/mcp", key, http.StatusOK)
	browser.click("Copy the key")
	browser.waitFor(`/Copied|Selected/.test(document.activeElement.textContent)`)
	browser.inspect("keys")
	browser.confirm("Revoke")
	wantStatus(t, site.URL+"/mcp", key, http.StatusUnauthorized)

	browser.press("Members")
	browser.choose("Role", "Admin")
	browser.press("Make an invitation link")
	browser.see(site.URL+"/join/", "As admin")
	browser.inspect("members")

	browser.press("Activity")
	created, err := site.operator.CreateOrganizationWithResponse(bounded(t), api.CreateOrganizationJSONRequestBody{Name: markup})
	check(t, err)
	must(t, created.JSON201, created.Body)
	browser.await("Create organization", markup, "Revoke key")
	browser.inspect("activity")
	browser.choose("Outcome", "Failed")
	browser.await("Nothing matches")

	browser.press("API reference")
	browser.fill("Search operations", "post keys")
	browser.waitFor(`document.querySelectorAll(".routes a").length === 1`)
	browser.press("POST")
	if browser.see("curl -X POST", "scopes"); !strings.HasSuffix(browser.location(), "/createKey") {
		t.Errorf("the search led to %s", browser.location())
	}
	browser.inspect("reference-operation")
}
