//go:build e2e

package e2e

import (
	"net/http"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func TestPagesFitEveryScreen(t *testing.T) {
	t.Parallel()
	site, browser := startSite(t), startBrowser(t)
	id := site.share()
	locked := rig.Stdio("Issue tracker", built("everything-server"))
	locked.OrganizationID, locked.Env = &site.organization.ID, &api.Env{"TOKEN": "{{user.TRACKER_TOKEN}}"}
	site.addLocked(locked)

	browser.open(site.invitation())
	browser.inspect("invitation")
	browser.join(site)

	// A client chooses its own name, which may be long and have nowhere to break.
	client := startGoOAuth(site, oauthSettings{
		Name: "A_client_whose_name_is_much_wider_than_the_screen_of_a_phone", URL: site.URL + "/mcp/servers/" + id, Redirect: startClientPage(t), Tool: simpleTool,
	})
	browser.open(client.call().SignIn)
	browser.inspect("sign-in")
	browser.signIn("not the password")
	browser.wantRefusal(http.StatusUnauthorized)
	browser.inspect("sign-in-refused")
	browser.signIn(memberPassword)
	browser.inspect("consent")
	wantText(t, client.resume(browser.allow()).Text, simpleText)

	// Only the endpoint with the built-in tools asks about hosts.
	broad := startGoOAuth(site, oauthSettings{Name: "Editor", URL: site.URL + "/mcp", Redirect: startClientPage(t), Tool: "hosts_list"})
	browser.open(broad.call().SignIn)
	if evaluate[bool](browser, `document.querySelector("input[name=hosts]").checked`) {
		t.Error("the box for hosts starts ticked")
	}
	browser.inspect("consent-hosts")
	wantText(t, broad.resume(browser.allow()).Text, "[]")

	browser.open(site.URL + "/settings/clients")
	browser.inspect("clients")
	browser.press("Account")
	browser.see(locked.Name)
	browser.inspect("account")
	browser.press("Connect")
	browser.inspect("connect")
	browser.fill("TRACKER_TOKEN", "a secret")
	browser.press("Save")
	browser.see("You are connected")
	browser.inspect("connected")

	browser.open(site.URL + "/api/auth/oauth2/authorize?client_id=unknown")
	browser.wantRefusal(http.StatusBadRequest)
	browser.see("That did not work")
	browser.inspect("error")
}
