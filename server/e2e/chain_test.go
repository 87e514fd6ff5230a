//go:build e2e

package e2e

import (
	"regexp"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

var connectLink = regexp.MustCompile(`http://\S+/connect/\S+`)

func TestGatewaySignsInToAnother(t *testing.T) {
	t.Parallel()
	const tool = "far__shared__" + simpleTool
	far, near, browser := startSite(t), startSite(t), startBrowser(t)
	far.share()
	browser.join(far)
	near.addLocked(rig.Remote("far", far.URL+"/mcp"))
	client := goHandshake.connect(t, near.Gateway, t.TempDir())
	askForLink := func() string {
		t.Helper()
		result := client.try(t, tool, "{}", nil)
		link := connectLink.FindString(textOf(result.Content...))
		if !result.IsError || link == "" {
			t.Fatalf("got %q, want an error with a link", textOf(result.Content...))
		}
		return link
	}

	// The link needs a session at the near gateway, which must outlive signing in to the far one on the same host.
	browser.open(askForLink())
	browser.see("Sign in", "Password")
	browser.open(near.loginLink())
	browser.see("Connect far", far.URL)
	browser.press("Sign in")
	browser.signIn(memberPassword)
	browser.allow(memberName, near.URL)
	browser.see("You are connected")
	wantText(t, client.call(t, tool, "{}"), simpleText)

	browser.open(far.URL + "/settings/clients")
	browser.confirm("Disconnect")
	browser.open(askForLink())
	browser.press("Sign in")
	browser.allow(memberName)
	wantText(t, client.call(t, tool, "{}"), simpleText)
}
