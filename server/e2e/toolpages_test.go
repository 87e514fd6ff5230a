//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const shopMarkup = `<img src=x onerror=alert(1)>`

const shopDocument = `{"openapi":"3.0.3","info":{"title":"Shop","version":"1"},"paths":{
"/orders/{id}":{"parameters":[{"name":"id","in":"path","required":true,"description":"The order's number.","schema":{"type":"integer"}}],
	"get":{"operationId":"getOrder","summary":"Read an order, with its total and its lines"},
	"delete":{"operationId":"cancelOrder","summary":"Cancel an order ` + shopMarkup + `"}},
"/orders":{"get":{"operationId":"listOrders","summary":"List the newest orders"},
	"post":{"operationId":"createOrder","summary":"Place an order for a customer","requestBody":{"required":true,"content":{"application/json":{"schema":{
		"type":"object","required":["customer","lines"],"properties":{
			"customer":{"type":"string","format":"email","description":"Who gets the receipt."},
			"lines":{"type":"array","items":{"type":"object","required":["sku"],"properties":{"sku":{"type":"string"},"price":{"type":"number"}}}},
			"shipping":{"type":"string","enum":["standard","express"],"default":"standard"},
			"address":{"type":"object","required":["city"],"properties":{"street":{"type":"string"},"city":{"type":"string"}}},
			"note":{"type":"string"},"metadata":{"type":"object"}}}}}}}}}}`

// addShop imports a REST API named shop, and returns the writes that reach it.
func (s site) addShop() <-chan string {
	s.t.Helper()
	writes := make(chan string, 100)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method != http.MethodGet {
			writes <- strings.TrimSpace(r.URL.Path + " " + string(body))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":7,"total":249.90,"state":"open","note":%q}`, shopMarkup)
	}))
	s.t.Cleanup(shop.Close)
	s.post("/api/openapi/integrations", fmt.Sprintf(`{"name":"shop","baseUrl":%q,"rawSpec":%s}`, shop.URL, shopDocument), http.StatusCreated)
	return writes
}

// post makes a request with the operator's key, and returns the id of what it made or of the approval that it needs.
func (s site) post(path, body string, status int) string {
	s.t.Helper()
	reply, err := s.HTTPClient().Post(s.URL+path, "application/json", strings.NewReader(body))
	check(s.t, err)
	defer reply.Body.Close()
	var answer struct {
		Data  struct{ ID string }
		Error api.ErrorDetail
	}
	if check(s.t, json.NewDecoder(reply.Body).Decode(&answer)); reply.StatusCode != status {
		s.t.Fatalf("%s answered %s: %s", path, reply.Status, answer.Error.Message)
	}
	return answer.Data.ID + answer.Error.ApprovalID
}

func wantWrites(t *testing.T, writes <-chan string, want ...string) {
	t.Helper()
	var got []string
	for len(writes) > 0 {
		got = append(got, <-writes)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the API got %q, want %q", got, want)
	}
}

func TestToolIsFoundTriedAndApproved(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	writes := site.addShop()
	addServer(t, site.Gateway, rig.Stdio("demo", built("everything-server")))

	browser.open(site.URL + "/tools")
	browser.fill("Search", "order")
	browser.waitFor(`!document.body.innerText.includes("demo__")`)
	browser.see(shopMarkup)
	browser.inspect("tools")
	browser.press("shop__createOrder")
	browser.fill("customer", "buyer@example.com")
	browser.fill("sku", "A-1")
	browser.fill("price", "19.90")
	browser.press("Add to lines")
	browser.waitFor(`document.activeElement.name === "arguments/lines/1/sku"`)
	act(browser, chromedp.KeyEvent("B-2"+kb.Tab+"cheap"))
	browser.navigate("pressing Enter in a field", chromedp.KeyEvent(kb.Enter))
	browser.wantRefusal(http.StatusBadRequest)
	browser.waitFor(`document.activeElement.matches("[aria-invalid]") && document.activeElement.value === "cheap"`)
	browser.inspect("tool-refused")
	evaluate[bool](browser, "document.activeElement.select(), true")
	act(browser, chromedp.KeyEvent("5.00"))
	browser.press("Run")
	browser.see("This call needs approval")
	browser.inspect("tool-held")
	wantWrites(t, writes)
	browser.press("Approve and run")
	browser.see(`"total": 249.90`, shopMarkup)
	wantWrites(t, writes, `/orders {"customer":"buyer@example.com","lines":[{"sku":"A-1","price":19.90},{"sku":"B-2","price":5.00}]}`)

	browser.open(site.URL + "/tools/demo__test_multiple_content_types")
	browser.press("Run")
	browser.waitFor(`document.querySelector("#outcome img").naturalWidth > 0`)
	browser.inspect("tool-result")
}

func TestToolsetIsPreviewedAndGetsAConfinedKey(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	site.addShop()
	browser.open(site.URL + "/toolsets")
	browser.press("New toolset")
	browser.fill("Name", "support")
	browser.click("Include shop")
	browser.await("4 tools of")
	browser.fill("Exclude", "*cancel*\nbilling")
	browser.await("3 tools of", "No tool matches billing")
	browser.click("Rename tools, or describe them anew")
	browser.fill("Tool", "shop__getOrder")
	browser.fill("New name", "order")
	browser.waitFor(`!document.getElementById("preview").innerText.includes("shop__getOrder")`)
	browser.inspect("toolset-editor")
	browser.press("Create the toolset")
	browser.press("Create a key")
	key := evaluate[string](browser, `document.querySelector(".notice .copy-line code").textContent`)
	wantStatus(t, site.URL+"/mcp/toolsets/support", key, http.StatusOK)
	browser.inspect("toolset")
	browser.press("Toolsets")
	browser.inspect("toolsets")
	browser.press("support")
	browser.confirm("Delete")
	browser.see("No toolsets yet")
	wantStatus(t, site.URL+"/mcp", key, http.StatusUnauthorized)
}

func TestQueueIsLiveAndNeverMovesAButton(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	writes := site.addShop()
	cancel := func(order, status int) string {
		return site.post("/api/tools/shop__cancelOrder/call", fmt.Sprintf(`{"wait":false,"arguments":{"id":%d}}`, order), status)
	}
	first := site.post("/api/tools/shop__createOrder/call", `{"wait":false,"arguments":{"customer":"`+shopMarkup+`","lines":[{"sku":"A-1"}]}}`, http.StatusForbidden)
	second := cancel(2, http.StatusForbidden)
	act(browser, chromedp.EmulateViewport(phoneWidth, screenHeight))
	browser.open(site.URL + "/approvals")
	browser.see(shopMarkup)
	button := func(id string) string {
		return fmt.Sprintf(`document.querySelector("#queue [data-approval=%s] [value=approve]")`, id)
	}
	top := func(id string) float64 {
		return evaluate[float64](browser, button(id)+".getBoundingClientRect().top + scrollY")
	}
	before := top(second)

	// A call that has just come takes no tap.
	evaluate[bool](browser, `new MutationObserver(([{addedNodes}]) => window.cameInert = !!addedNodes[0].querySelector("[inert] [value=approve]"))
		.observe(document.getElementById("queue"), {childList: true}), true`)
	withdrawn, err := site.operator.RevokeApprovalWithResponse(bounded(t), first)
	check(t, err)
	must(t, withdrawn.JSON200, withdrawn.Body)
	third := cancel(3, http.StatusForbidden)
	browser.await("Taken back.", `"id": 3`)
	if after := top(second); after != before || !evaluate[bool](browser, "cameInert") {
		t.Errorf("a live update moved a button from %v to %v, or brought one that worked at once", before, after)
	}

	before = top(third)
	evaluate[bool](browser, button(second)+".focus(), true")
	act(browser, chromedp.KeyEvent(kb.Enter))
	browser.waitFor(`document.activeElement.matches(".verdict.good") && !document.querySelector("[inert]")`)
	act(browser, chromedp.KeyEvent(kb.Enter))
	if after := top(third); after != before {
		t.Errorf("a decision moved the next button from %v to %v", before, after)
	}
	cancel(2, http.StatusOK)
	cancel(3, http.StatusForbidden)
	wantWrites(t, writes, "/orders/2")
	browser.inspect("approvals")

	browser.open(site.URL + "/approvals/" + third)
	browser.choose("What to approve", "For")
	browser.inspect("approval")
	browser.press("Approve")
	cancel(4, http.StatusOK)
	browser.open(site.URL + "/approvals/allowed")
	browser.inspect("approvals-allowed")
	browser.confirm("Take back")
	cancel(5, http.StatusForbidden)
	browser.press("History")
	browser.see("Taken back", "Sent")
	browser.inspect("approvals-history")
}

func TestCompositionIsBuiltPublishedAndTraced(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	writes := site.addShop()
	add := func(kind string) {
		browser.choose("Kind", kind)
		browser.press("Add the node")
	}
	save := func() {
		browser.press("Save the node")
		browser.press("Close")
	}
	browser.open(site.URL + "/compositions")
	browser.press("New composition")
	browser.fill("Name", "Cancel large")
	browser.press("Create the draft")
	browser.press("input: Input")
	browser.fill("Input schema", `{"type":"object","required":["order"],"properties":{"order":{"type":"integer"},"limit":{"type":"number"}}}`)
	save()
	add("Tool call")
	browser.fill("Tool", "read an order")
	browser.await("shop__getOrder")
	browser.audit("list of tools that fit")
	browser.click("shop__getOrder Read an order, with its total and its lines")
	browser.waitFor(`document.activeElement.value.includes('"id"')`)
	browser.fill("Arguments", `{"id":"${input.order}"}`)
	browser.fill("Id", "order")
	save()
	add("Condition")
	browser.fill("Expression", "nodes.order.total > input.limit")
	browser.fill("Label", shopMarkup)
	save()
	add("Tool call")
	browser.fill("Tool", "shop__cancelOrder")
	browser.fill("Arguments", `{"id":"${nodes.ordr.id}"}`)
	browser.press("Save the node")
	browser.press("Publish")
	browser.wantRefusal(http.StatusBadRequest)
	browser.press("call: shop__cancelOrder. It uses nodes.ordr, which does not exist")
	browser.inspect("composition-node")
	browser.fill("Arguments", `{"id":"${nodes.order.id}"}`)
	browser.press("Save the node")
	browser.press("output: Output")
	browser.tick(shopMarkup + ", if false")
	save()
	browser.press("Publish")
	browser.see("workflow__cancel-large")
	browser.inspect("composition")

	browser.press("Run")
	browser.fill("order", "7")
	browser.fill("limit", "100")
	browser.press("Run")
	browser.await("waits for approval")
	browser.inspect("composition-waiting")
	wantWrites(t, writes)
	held, _, _ := strings.Cut(evaluate[string](browser, `document.querySelector(".notice a").getAttribute("href")`), "?")
	site.post("/api"+held, `{"decision":"approve"}`, http.StatusOK)
	browser.waitFor(`document.querySelectorAll(".node.good").length === 5 && !document.querySelector("#trace[data-live]")`)
	wantWrites(t, writes, "/orders/7")
	browser.press("order: shop__getOrder. Succeeded")
	browser.see(`"total": 249.90`)
	browser.inspect("composition-trace")
	browser.press("Run again")
	browser.waitFor(`document.querySelector("[name='arguments/limit']").value === "100"`)
	browser.inspect("composition-runs")
	browser.press("Compositions")
	browser.inspect("compositions")
}
