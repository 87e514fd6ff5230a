//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func TestShellCountsWhatWaitsAndWorksByKeyboard(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	guarded := rig.Stdio("guarded", built("everything-server"))
	guarded.Approval = new(api.ApprovalLevelAll)
	addServer(t, site.Gateway, guarded)
	created, err := site.operator.CreateOrganizationWithResponse(bounded(t), api.CreateOrganizationJSONRequestBody{Name: "Second"})
	check(t, err)
	must(t, created.JSON201, created.Body)

	browser.open(site.URL + "/account")
	act(browser, chromedp.KeyEvent(kb.Tab+kb.Enter))
	browser.waitFor(`document.activeElement.id === "main"`)
	browser.click("Organization: " + site.organization.Name)
	browser.focus("control", "Approvals")
	held, err := site.HTTPClient().Post(site.URL+"/api/tools/guarded__"+simpleTool+"/call", "application/json", strings.NewReader(`{"wait":false}`))
	check(t, err)
	defer held.Body.Close()
	if held.StatusCode != http.StatusForbidden {
		t.Fatalf("the call got %s, and was to be held", held.Status)
	}
	browser.waitFor(`document.activeElement.textContent.includes("1 waiting")`)
	browser.press("Second")
	browser.waitFor(`document.querySelector(".me").innerText.includes("Second")`)
	browser.inspect("shell")

	act(browser, chromedp.EmulateViewport(phoneWidth, screenHeight))
	browser.click("Menu")
	browser.press("Approvals")
	browser.see("guarded__" + simpleTool)
}
